"""Gathers a policy's decisions into arrays, and refuses any that is impossible."""

import math
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.order_ranges import Impossible, check_range
from mecsim.errors import PluginError
from mecsim.model import physics, price_loops
from mecsim.model.arrays import (
    Flags,
    Floats,
    Integers,
    Records,
    as_grid,
    compiled,
    in_place,
    read_only,
)
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import NOT_GIVEN
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.searches import Task, energy_of
from mecsim.model.window import Window

_OPTIONAL = tuple(field.name for field in fields(Decision)[1:])
_OPTIONAL_VALUES = attrgetter(*_OPTIONAL)
_CODES: dict[str, Any] = {"action": np.int8, "fake": np.int16}
_NO_FAKES = read_only(np.empty((0, 0), np.int16))


class Orders(NamedTuple):
    """Checked decisions with their quotes, as slots × devices. What is not given is empty."""

    action: Integers
    duration: Floats
    local_energy: Floats
    offload_energy: Floats  # 0 for an upload that is never refused for its gain
    fake: Integers = _NO_FAKES
    fake_energy: Floats = NOT_GIVEN
    priority: Floats = NOT_GIVEN
    node: Floats = NOT_GIVEN
    # Any of the rest needs devices with queues.
    share: Floats = NOT_GIVEN
    frequency: Floats = NOT_GIVEN
    power: Floats = NOT_GIVEN
    max_rate: Floats = NOT_GIVEN
    band: Floats = NOT_GIVEN
    delay: Floats = NOT_GIVEN
    lead: Floats = NOT_GIVEN
    airtime: Floats = NOT_GIVEN
    padded_size: Floats = NOT_GIVEN
    fake_lead: Floats = NOT_GIVEN
    fake_duration: Floats = NOT_GIVEN
    fake_size: Floats = NOT_GIVEN
    signal_energy: Floats = NOT_GIVEN

    @property
    def need_queues(self) -> bool:
        return any(map(len, self[self._fields.index("share") :]))


class Decisions:
    """A block's decisions. Copying each slot's here lets the engine account for many at once."""

    def __init__(self, block: Block, label: str) -> None:
        self._block, self._label = block, label
        self._grids: dict[str, Any] = {}

    def add(self, decision: Decision, window: Window) -> None:
        if not isinstance(decision, Decision):
            kind = type(decision).__name__
            raise PluginError(f"policy '{self._label}' must return a Decision, not {kind}.")
        try:
            self._put("action", _codes("action", decision.action, np.int8), window)
            for position, value in enumerate(_OPTIONAL_VALUES(decision)):
                if value is not None:
                    name = _OPTIONAL[position]
                    self._put(
                        name, _codes(name, value, np.int16) if name == "fake" else value, window
                    )
        except (TypeError, ValueError) as error:
            where = f"policy '{self._label}', slot {window.start}"
            raise PluginError(f"{where}: {error} (the window is {window.shape}).") from None

    def _put(self, name: str, value: Any, window: Window) -> None:
        if name not in self._grids:
            shape, dtype = self._block.local_energy.shape, _CODES.get(name, np.float64)
            if window.shape == shape:
                self._grids[name] = as_grid(value, shape, dtype)
                return
            self._grids[name] = np.full(shape, NONE if name in _CODES else np.nan, dtype)
        row = window.start - self._block.start
        self._grids[name][row : row + window.shape[0]] = value

    def given_for(self, part: Block) -> dict[str, Any]:
        """The fields that say something about some of the slots."""
        row = part.start - self._block.start
        rows = slice(row, row + len(part))
        grids = {name: read_only(grid[rows]) for name, grid in self._grids.items()}
        return {n: grid for n, grid in grids.items() if n in _CODES or _says_something(grid)}


@in_place
def _says_something(grid: Floats) -> bool:
    for value in grid.flat:  # noqa: SIM110 (Numba takes no generators here)
        if not math.isnan(value):
            return True
    return False


def _codes(name: str, value: ArrayLike, dtype: type[np.integer]) -> Integers:
    codes = np.asarray(value)
    if codes.dtype != dtype:
        if codes.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers, not {codes.dtype}")
        # Bounded first, so that a wild value cannot wrap round into a valid one.
        highest = 100 if dtype is np.int8 else 10_000
        codes = np.maximum(np.minimum(codes.astype(np.int64, copy=False), highest), -2)
    return codes


def checked(given: dict[str, Any], part: Block, context: Context) -> Orders:
    """Quote the decisions for some slots, or raise `Impossible` for the first that is."""
    if given.keys() - _CODES:
        _check_ranges(given, part, context)
    duration, local, offload = _quoted(given, part, context)
    orders: dict[str, Any] = given | {
        "duration": duration,
        "local_energy": local,
        "offload_energy": offload,
    }
    action = given["action"]
    if (cell := _first_impossible(part.tasks.type, action, local, offload)) >= 0:
        raise Impossible(cell, _fault(action.flat[cell], duration.flat[cell], part, cell))
    if "fake" in given:
        orders["fake_energy"] = _quoted_fakes(given, part, context)
    return Orders(**orders)


def _refuse(faults: Flags, problem: str) -> None:
    if faults.any():
        raise Impossible(int(faults.argmax()), problem)


def _check_ranges(given: dict[str, Any], part: Block, context: Context) -> None:
    """Each field is checked only where it has an effect."""
    cells = part.tasks.type, given["action"], given.get("fake", _NO_FAKES)
    for name, values in given.items():
        if name not in _CODES:
            check_range(name, values, cells, part, context)
    if "band" in given and context.sharing != "active":
        _refuse(~np.isnan(given["band"]), "band needs channel.sharing: active")
    if not given.keys() & {"share", "padded_size"}:
        return
    work, share = part.tasks.work, np.nan_to_num(given.get("share", 1), nan=1)
    uploads = (part.tasks.type != NONE) & (given["action"] == OFFLOAD)
    if "share" in given:
        whole = uploads & ~context.divisible[part.tasks.type]
        _refuse(whole & (share > 0) & (share < 1), "a task of this type cannot be split")
        stays = uploads & (share < 1) & np.isinf(work.of("local_cycles"))
        _refuse(stays, "no part of this task can be computed on the device")
    if "padded_size" in given:
        cut = given["padded_size"] < share / ROUNDING * work.of("upload_bits")
        _refuse(uploads & cut, "padded_size is less than the task's own size")


def _quoted(given: dict[str, Any], part: Block, context: Context) -> tuple[Floats, Floats, Floats]:
    """The durations, and each option's energy in them."""
    prices, work, deadline = part.channels.prices, part.tasks.work, part.tasks.deadline
    duration, local, offload = deadline, part.local_energy, part.offload_energy
    if "duration" in given or "share" in given:
        asked = given.get("duration", NOT_GIVEN), given.get("share", NOT_GIVEN)
        more = (
            given["action"],
            *asked,
            deadline,
            part.channels.gain,
            prices.mean_gain,
            prices.fading.table,
        )
        quotes = read_only(prices.apply(_requoted, work, more=more))
        duration, local, offload = quotes[0], quotes[1], quotes[2]
    if "airtime" in given or "delay" in given:
        delay = given.get("delay", 0)
        unquoted = ~np.isnan(given.get("airtime", math.nan))
        unquoted = unquoted | ((delay > 0) & (delay * context.slot * ROUNDING < deadline))
        requoted = np.where(unquoted, 0, np.where(delay > 0, np.inf, offload))
        offload = read_only(np.where(given["action"] == OFFLOAD, requoted, offload))
    return duration, local, offload


@compiled
def _requoted(
    hardware: Records,
    classes: Integers,
    costs: Records,
    index: Integers,
    action: Integers,
    durations: Floats,
    shares: Floats,
    deadline: Floats,
    gain: Floats,
    mean_gain: Floats,
    law: Floats,
) -> Floats:
    quotes = np.full((3, *index.shape), math.inf)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            due, device = deadline[row, column], hardware[classes[column]]
            quotes[0, row, column] = seconds = price_loops.given(durations, row, column, due)
            if index[row, column] >= 0:
                # For a task that can wait, a duration is only a target for the pace.
                dropped = action[row, column] == DROP
                seconds = due if dropped or physics.outlives_slot(device, due) else seconds
                cost = costs[index[row, column]]
                task = Task(device, cost, gain[row, column], mean_gain[column], law)
                quotes[1, row, column] = energy_of(task, 0.0, seconds)
                share = 1.0 if dropped else price_loops.given(shares, row, column, 1.0)
                quotes[2, row, column] = energy_of(task, share, seconds)
    return quotes


def _quoted_fakes(given: dict[str, Any], part: Block, context: Context) -> Floats:
    fake = given["fake"]
    if fake.min() < NONE or fake.max() >= context.type_count:
        unknown = (fake < NONE) | (fake >= context.type_count)
        _refuse(unknown, f"a fake's type must be -1 to {context.type_count - 1}")
    energy = part.channels.prices.fake(fake, part.channels.gain)
    for name in given.keys() & {"fake_duration", "fake_size"}:
        energy[~np.isnan(given[name])] = 0
    if _clear_and_check(part.tasks.type, given["action"], fake, energy):
        twice = (fake != NONE) & (given["action"] == OFFLOAD) & (part.tasks.type != NONE)
        problem = "a device starts at most one upload in a slot, so an offload leaves no fake"
        _refuse(twice & ~(given.get("delay", np.zeros(1)) >= 1), problem)
        _refuse(
            energy == np.inf, "that fake is impossible at this gain (window.price_fake is infinite)"
        )
    return read_only(energy)


@in_place
def _clear_and_check(types: Integers, action: Integers, fake: Integers, energy: Floats) -> bool:
    """Make the quote 0 where there is no fake, and tell whether any fake needs a closer look."""
    doubtful: Any = False
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            faked, quote = fake[row, device] != NONE, energy[row, device]
            uploads = (action[row, device] == OFFLOAD) & (types[row, device] != NONE)
            doubtful |= faked & (uploads | (quote == math.inf))
            energy[row, device] = quote if faked else 0.0
    return bool(doubtful)


def _fault(action: np.integer, duration: float, part: Block, cell: int) -> str:
    times = f"in {duration:g} s, with a deadline of {part.tasks.deadline.flat[cell]:g} s"
    if action == LOCAL:
        return f"the task cannot be computed {times} (its local energy is infinite)"
    if action == OFFLOAD:
        return f"the task cannot be offloaded {times} (its offload energy is infinite)"
    return "the action must be Action.LOCAL, Action.OFFLOAD or Action.DROP"


@in_place
def _first_impossible(types: Integers, action: Integers, local: Floats, offload: Floats) -> int:
    first = types.size
    for row in range(types.shape[0] - 1, -1, -1):
        for device in range(types.shape[1]):
            chosen = action[row, device]
            possible = (chosen == LOCAL) & (local[row, device] < math.inf)
            possible |= (chosen == OFFLOAD) & (offload[row, device] < math.inf)
            possible |= (chosen == DROP) | (types[row, device] == NONE)
            first = min(first, types.size if possible else row * types.shape[1] + device)
    return first if first < types.size else -1
