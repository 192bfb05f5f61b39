"""The gain in any cell of some slots, for NumPy and for compiled loops."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine import uniforms
from mecsim.engine.radio.uplinks import PLAYHEAD, Uplinks
from mecsim.engine.uniforms import Uniforms
from mecsim.model.block import Gains
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, compiled, inlined, read_only
from mecsim.model.pricing.price_loops import NOT_GIVEN
from mecsim.model.pricing.prices import Prices
from mecsim.model.radio.coverage import Coverage
from mecsim.model.radio.fading import relative_gain

FOREVER = 2**62  # slots
NEVER_SILENT = read_only(np.empty((0, 0), np.int64))
_NO_TRACE = read_only(np.empty(0)), read_only(np.empty(0, PLAYHEAD))


class Whereabouts(NamedTuple):
    """Arrays of handover steps × devices. The last step lasts."""

    node: Integers
    hardware_row: Integers
    mean_gain: Floats
    silent_until: Integers = NEVER_SILENT  # the slot at which a handover stops interrupting
    first: int = 0  # the slot at which the first step starts
    step: int = FOREVER  # in slots


class Sky(NamedTuple):
    """What a compiled loop needs to find the gain in any cell of some slots."""

    start: int
    drawn: Floats  # the gain in every cell from `start` on, or empty
    stream: Any
    law: Any
    traced: Floats  # a trace's gain over its mean in each step, or empty
    playheads: Records  # by device


class Channels:
    """Every device's channel in some slots. Only what is asked for is drawn."""

    places: Floats | None = None  # in a city: handover steps × devices × (x, y)
    places_before: Floats  # those of the step before the first
    step_seconds: float
    coverage: Coverage | None = None
    _trace: tuple[Floats, Records] = _NO_TRACE

    def __init__(self, prices: Prices, where: Whereabouts, luck: Uniforms) -> None:
        self.where, self._prices, self._luck = where, prices, luck
        self._last: tuple[Integers | None, Prices] = None, prices

    def gains(self, cells: Cells) -> Gains:
        if cells.device is not self._last[0] or len(self.where.node) > 1:  # grids share theirs
            tables = self.where.hardware_row, self.where.mean_gain
            self._last = cells.device, self._prices.of(*(self._at(t, cells) for t in tables))
        quantile, prices = self.quantiles(cells), self._last[1]
        gain = prices.fading.at_quantile(quantile)
        gain *= prices.mean_gain
        if (interrupted := self.interrupted(cells)) is not None:
            gain[interrupted] = 0
        return Gains(read_only(gain), read_only(quantile), prices)

    def quantiles(self, cells: Cells) -> Floats:
        """Where each gain falls in its law, independently of the slot before."""
        return self._luck.at(cells)

    def interrupted(self, cells: Cells) -> Flags | None:
        silent_until = self.where.silent_until
        return np.asarray(cells.slot < self._at(silent_until, cells)) if len(silent_until) else None

    def nodes(self, cells: Cells) -> Integers:
        return self._at(self.where.node, cells)

    def positions(self, cells: Cells) -> Floats:
        """A row of x and y for each cell, which is NaN outside a city."""
        if self.places is None:
            return read_only(np.full((len(cells), 2), np.nan))
        return read_only(np.asarray(self.places[self.step_at(cells.slot), cells.device]))

    def velocities(self, cells: Cells) -> Floats:
        """Since the step before. It is 0 for a device that has only just appeared."""
        here = self.positions(cells)
        if self.places is None:
            return here
        steps, before = self.step_at(cells.slot), self.places_before[cells.device]
        before = np.where(steps[:, None] > 0, self.places[steps - 1, cells.device], before)
        return read_only((here - np.where(np.isnan(before), here, before)) / self.step_seconds)

    def prices_in(self, slot: int) -> Prices:
        """By device, like the next two."""
        where, step = self.where, self.step_at(slot)
        return self._prices.of(where.hardware_row[step], where.mean_gain[step])

    def nodes_in(self, slot: int) -> Integers:
        return np.asarray(self.where.node[self.step_at(slot)])

    def places_in(self, slot: int) -> Floats:
        return self.positions(Cells.every(range(slot, slot + 1), self.where.node.shape[1]))

    def sky(self, cells: Cells, gain: Floats) -> tuple[Any, ...]:
        """The fields of `Sky`, given the gains that are drawn already."""
        drawn = gain if cells.is_grid else NOT_GIVEN
        law = self._prices.fading.constants
        return cells.slots.start, drawn, self._luck.stream, law, *self._trace

    def _at(self, table: Records, cells: Cells) -> Records:
        if len(table) == 1:
            return cells.spread(table[0])
        steps = self.step_at(cells.slot)
        return read_only(np.asarray(table.take(steps * cells.devices + cells.device)))

    def step_at(self, slot: Any) -> Any:
        return np.minimum((slot - self.where.first) // self.where.step, len(self.where.node) - 1)


class CorrelatedChannels(Channels):
    """Luck with a memory cannot be skipped, so it is drawn for every cell beforehand."""

    def __init__(
        self, prices: Prices, where: Whereabouts, luck: Uniforms, slots: range, quantiles: Floats
    ) -> None:
        super().__init__(prices, where, luck)
        self._start, self._quantiles = slots.start, quantiles

    def during(self, slots: range, quantiles: Floats) -> "CorrelatedChannels":
        """The same places, with the luck of later slots."""
        later = copy(self)
        vars(later).update(_start=slots.start, _quantiles=quantiles)
        return later

    def quantiles(self, cells: Cells) -> Floats:
        return np.asarray(self._quantiles[cells.slot - self._start, cells.device])

    def sky(self, cells: Cells, gain: Floats) -> tuple[Any, ...]:
        every = Cells.every(cells.slots, cells.devices)
        return super().sky(every, gain if cells.is_grid else self.gains(every).gain)


class TracedChannels(Channels):
    """A trace is looked up in any cell, so it costs nothing where nobody sends."""

    def __init__(
        self, prices: Prices, where: Whereabouts, luck: Uniforms, uplinks: Uplinks
    ) -> None:
        super().__init__(prices, where, luck)
        self._trace, self._law = (uplinks.relative_gains, uplinks.playheads), uplinks.fading

    def quantiles(self, cells: Cells) -> Floats:
        gains = _traced_in(*self._trace, cells.slot, cells.device)
        return self._law.quantile_among_ties(gains, self._luck.at(cells))


@inlined
def _traced_at(gains: Floats, playhead: Any, slot: int) -> float:
    step = (playhead.start + slot) % playhead.period // playhead.step
    return float(gains[min(playhead.first + step, playhead.last)])


@compiled
def _traced_in(gains: Floats, playheads: Records, slots: Integers, devices: Integers) -> Floats:
    found = np.empty(len(slots))
    for entry in range(len(slots)):
        found[entry] = _traced_at(gains, playheads[devices[entry]], slots[entry])
    return found


@inlined
def step_at(where: Whereabouts, slot: int) -> int:
    return min((slot - where.first) // where.step, len(where.node) - 1)


@inlined
def gain_at(sky: Sky, where: Whereabouts, step: int, slot: int, luck: Any, device: int) -> float:
    """`luck` is the stream's state in the slot's first cell."""
    if len(sky.drawn):
        return float(sky.drawn[(slot - sky.start) * where.node.shape[1] + device])
    if len(where.silent_until) and slot < where.silent_until[step, device]:
        return 0.0
    if len(sky.traced):
        traced = _traced_at(sky.traced, sky.playheads[device], slot)
        return float(traced * where.mean_gain[step, device])
    quantile = uniforms.uniform(uniforms.ahead(sky.stream, luck, device))
    return float(relative_gain(sky.law, quantile) * where.mean_gain[step, device])
