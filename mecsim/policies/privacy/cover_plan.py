"""Cover's plan: the shares q and the silence α that cost each group least.

Exact anonymity needs only that a group agrees on q and α, and that α is at least its floor. So
the expected costs here can be approximate: an error in them costs energy, never privacy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.policies.privacy.cover_symbols import Symbols, Types

# Cells of the gain's quantile, finest in the tails, where uploads become possible or very dear.
_LOGITS = 1.6 * np.sinh(np.linspace(-2.8, 2.5, 127))
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-_LOGITS)), [1]])
# Devices within half a decibel share their expected costs, or more if the tables would not fit.
_GAIN_BANDS_PER_DECADE = (20, 10, 5, 2, 1, 0)
_SEGMENTS_AT_ONCE = 1_000_000
ABOVE_FLOOR = 1 + 1e-12
MAX_PLAN_ROWS = 200_000  # kinds of device × the deadlines of unlike types; a row takes 2.3 kB


@dataclass(frozen=True)
class CoverPlan:
    """Arrays of devices × symbols, but for `ranks`."""

    shares: Floats  # q
    silence: Floats  # α
    ranks: Integers  # of deadlines, from the one most worth showing; many rankings end to end
    ranking: Integers  # where in `ranks` each device's ranking for each symbol starts


class _Savings:
    """What showing one symbol is expected to save, by kind of device and by candidate α."""

    def __init__(self, context: Context, symbols: Symbols, symbol: int, examples: Integers) -> None:
        by_deadline = np.empty((len(examples), len(_EDGES) - 1, symbols.deadline_counts[symbol]))
        self.filler = np.empty(by_deadline.shape[:2])  # the expected cost of showing with no task
        for kind, device in enumerate(examples):
            gains = context.gain_at(device, (_EDGES[:-1] + _EDGES[1:]) / 2)
            saved, fake = symbols.prices(symbol, device, gains)
            by_deadline[kind] = _expected_above_each_edge(saved)
            self.filler[kind] = _expected_above_each_edge(fake)[:, 0]
        order = np.argsort(-by_deadline, axis=2, kind="stable")
        self.ranks = np.argsort(order, axis=2).astype(np.int16)
        self.ranked = np.take_along_axis(by_deadline, order, axis=2)
        self._running = np.cumsum(self.ranked, axis=2) - self.ranked

    def cheapest_silence(
        self, kinds: Integers, rates: Floats, share: Floats, lowest: Integers
    ) -> Integers:
        """For each group, the candidate α from `lowest` up that costs least at its share."""
        count = self.ranked.shape[2]
        shown = count * shown_part(share[:, None], rates)
        whole = np.minimum(shown.astype(int), count - 1)
        partly = (shown - whole)[..., None] * self.ranked[kinds, :, whole]
        saved = (rates / count)[..., None] * (self._running[kinds, :, whole] + partly)
        spent = np.maximum(share[:, None] - rates, 0)[..., None] * self.filler[kinds]
        cost = (spent - saved).sum(axis=1)
        cost[np.arange(cost.shape[1]) < lowest[:, None]] = np.inf
        cheapest: Integers = cost.argmin(axis=1)
        return cheapest


def _expected_above_each_edge(by_cell: Floats) -> Floats:
    """Where even a fake is impossible the device is silent, which costs and saves nothing."""
    weighted = np.where(np.isfinite(by_cell), by_cell, 0) * np.diff(_EDGES)[:, None]
    return np.cumsum(weighted[::-1], axis=0)[::-1]


def shown_part(shares: Floats, rates: Floats) -> Floats:
    """The part of its tasks that a device does not hold back: min(q/r, 1)."""
    return np.divide(shares, rates, out=np.ones(rates.shape), where=rates > shares)


def water_fill(rates: Floats, savings: Sequence[Floats], fillers: Floats) -> Floats:
    """Return the shares, groups × types, with the least total cost and a sum of at most 1.

    `rates` and `fillers` are groups × members × types. For each type, `savings` is groups ×
    members × equally likely deadlines, largest first. A member's cost is piecewise linear and
    convex in the share, so the steepest descents of all types are taken first.
    """
    groups = len(rates)
    slopes, widths = [], []
    for task_type, saved in enumerate(savings):
        count = saved.shape[2]
        own_slopes = np.concatenate([-saved, fillers[:, :, task_type, None]], axis=2)
        corners = (rates[:, :, task_type, None] * np.arange(1, count + 1) / count).reshape(
            groups, -1
        )
        order = np.argsort(corners, axis=1, kind="stable")
        rises = np.take_along_axis(np.diff(own_slopes).reshape(groups, -1), order, axis=1)
        slopes.append(np.cumsum(np.column_stack([own_slopes[:, :, 0].sum(axis=1), rises]), axis=1))
        widths.append(np.diff(np.take_along_axis(corners, order, axis=1), prepend=0, append=1))
    slope, width = np.hstack(slopes), np.hstack(widths)
    order = np.argsort(slope, axis=1, kind="stable")
    wanted = np.take_along_axis(np.where(slope < 0, width, 0), order, axis=1)
    taken = np.diff(np.minimum(np.cumsum(wanted, axis=1), 1), prepend=0)
    np.put_along_axis(width, order, taken, axis=1)
    starts = np.cumsum([0] + [part.shape[1] for part in widths[:-1]])
    shares: Floats = np.add.reduceat(width, starts, axis=1)
    return shares


def require_small_plan(outline: Outline) -> None:
    scenario = outline.scenario
    unlike = {repr(task.model_copy(update={"weight": 1})): task for task in outline.types.values()}
    deadlines = sum((task.deadline or scenario.tasks.deadline).count for task in unlike.values())
    if max(len(scenario.devices.classes), 1) * deadlines > MAX_PLAN_ROWS:
        raise InputError(
            f"classes × the deadlines of unlike types is above cover's limit of {MAX_PLAN_ROWS:,}. "
            "Give the deadlines a wider step"
        )


def make_plan(
    context: Context, groups: Integers, rates: Floats, symbols: Symbols | None = None
) -> CoverPlan:
    """Plan every group for the context as it is now."""
    symbols = symbols or Types(context)
    alike, counts = symbols.first_alike, symbols.deadline_counts
    kinds, examples = _device_kinds(context, MAX_PLAN_ROWS // counts[list(set(alike))].sum())
    tables = {first: _Savings(context, symbols, first, examples) for first in dict.fromkeys(alike)}
    savings = [tables[first] for first in alike]
    floors = symbols.floors(context.mean_gain, context.bandwidth)
    shares, silence = np.empty((2, *rates.shape))
    cells = np.empty(rates.shape, np.int64)
    segments = int((counts + len(_EDGES)).sum())
    for members in _batches(groups, segments):
        floor = floors[members].max(axis=1)
        share, cell = _plan_groups(savings, kinds[members], rates[members], floor)
        shares[members], cells[members] = share[:, None], cell[:, None]
        silence[members] = np.maximum(_EDGES[cell], floor * ABOVE_FLOOR)[:, None]

    starts = np.cumsum([0] + [table.ranks.size for table in tables.values()])
    start_of = dict(zip(tables, starts, strict=False))
    ranking = (kinds[:, None] * (len(_EDGES) - 1) + cells) * counts + [start_of[m] for m in alike]
    ranks = np.concatenate([table.ranks.ravel() for table in tables.values()])
    return CoverPlan(shares, silence, ranks, ranking)


def _plan_groups(
    savings: list[_Savings], kinds: Integers, rates: Floats, floor: Floats
) -> tuple[Floats, Integers]:
    """Take turns to choose α for the shares and the shares for α, from the mean rates on."""
    lowest = np.searchsorted(_EDGES[:-1], floor, side="right") - 1
    shares, cells = rates.mean(axis=1), np.full(lowest.shape, -1)
    for _ in range(3):
        chosen = [
            table.cheapest_silence(kinds, rates[:, :, m], shares[:, m], lowest[:, m])
            for m, table in enumerate(savings)
        ]
        previous, cells = cells, np.column_stack(chosen)
        if np.array_equal(previous, cells):
            break
        at = [(kinds, cell[:, None]) for cell in chosen]
        saved = [table.ranked[index] for table, index in zip(savings, at, strict=True)]
        fillers = [table.filler[index] for table, index in zip(savings, at, strict=True)]
        shares = water_fill(rates, saved, np.stack(fillers, axis=2))
    return shares, cells


def _device_kinds(context: Context, most: int) -> tuple[Integers, Integers]:
    """Sort devices by class and band of mean gain, and give each kind's best-placed device."""
    by_gain = np.argsort(-context.mean_gain, kind="stable")
    for per_decade in _GAIN_BANDS_PER_DECADE:
        bands = np.floor(per_decade * np.log10(context.mean_gain))
        traits = np.column_stack([context.device_class, bands])[by_gain]
        _, firsts, kinds = np.unique(traits, axis=0, return_index=True, return_inverse=True)
        if len(firsts) <= most:
            break
    return kinds.ravel()[np.argsort(by_gain)], by_gain[firsts]


def _batches(groups: Integers, segments_per_member: int) -> list[Integers]:
    """Arrays of groups × members, each of one group size and small enough to plan at once."""
    sizes = np.bincount(groups)[groups]
    order = np.argsort(groups, kind="stable")
    batches = []
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        parts = math.ceil(members.size * segments_per_member / _SEGMENTS_AT_ONCE)
        batches += np.array_split(members, min(parts, len(members)))
    return batches
