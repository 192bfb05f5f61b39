"""Quotes for an idle device: worked out task by task, or looked up where that gives the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model import price_loops
from mecsim.model.arrays import Floats, Integers, Records, as_grid, compiled, inlined, read_only
from mecsim.model.fading import Fading
from mecsim.model.hints import either
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import NOT_GIVEN

NONE = -1  # in an array of types: no task, no fake, or silence

_HUGE_GAIN = 2.0**300
_MAX_LISTED_PRICES = 1_000_000
# An offload costs `fixed` + `at_unit_gain`/h, and the second term is `ceiling` at full power.
_LISTED_PRICE = np.dtype([(name, "f8") for name in ("local", "fixed", "at_unit_gain", "ceiling")])
_NO_PRICE = np.array((np.inf, np.inf, 0, np.inf), _LISTED_PRICE)


class Work(NamedTuple):
    """What some tasks take. Tasks of a fixed size share their type's row of costs."""

    costs: Records
    position: Integers  # rows × devices: the row of costs, or NONE where there is no task

    def of(self, name: str) -> Floats:
        """One of the costs for each cell, and 0 where there is no task."""
        return _gathered(self.costs[name], self.position)

    def cycles(self) -> Floats:
        """Each task's work: on the device or, if it cannot run there, at the node."""
        return _cycles(self.costs, self.position)


@compiled
def _gathered(values: Floats, position: Integers) -> Floats:
    cells = np.empty(position.shape)
    for row in range(position.shape[0]):
        for column in range(position.shape[1]):
            cells[row, column] = (
                values[position[row, column]] if position[row, column] != NONE else 0
            )
    return cells


@compiled
def _cycles(costs: Records, position: Integers) -> Floats:
    cells = np.zeros(position.shape)
    for row in range(position.shape[0]):
        for column in range(position.shape[1]):
            cost = costs[position[row, column]]
            if position[row, column] != NONE:
                cells[row, column] = (
                    cost.local_cycles if cost.local_cycles < math.inf else cost.edge_cycles
                )
    return cells


@dataclass(frozen=True, eq=False)
class Prices:
    """Prices arrays of rows × devices. Any argument but the work may be broadcast to them."""

    hardware: Records  # by class
    classes: Integers  # by device
    mean_gain: Floats  # by device
    costs: Records  # by type, at the mean size
    fading: Fading
    slot: float

    def of_types(self, types: Integers) -> Work:
        return Work(self.costs, types)

    def of_device(self, device: int, columns: int) -> "Prices":
        """Return prices for arrays whose columns all belong to one device."""
        classes, gains = (np.full(columns, own[device]) for own in (self.classes, self.mean_gain))
        return replace(self, classes=classes, mean_gain=gains)

    def of_class(self, index: int, columns: int) -> "Prices":
        """The same for a class. Only what ends within the slot needs no mean gain."""
        return replace(self, classes=np.full(columns, index, np.int16), mean_gain=np.ones(columns))

    def local(self, work: Work, durations: ArrayLike) -> Floats:
        """The energy of computing within a duration."""
        return self.apply(price_loops.local_energy, work, durations)

    def offload(
        self,
        work: Work,
        durations: ArrayLike,
        gains: ArrayLike,
        share: ArrayLike | None = None,
        band: ArrayLike | None = None,
    ) -> Floats:
        """The energy of offloading within a duration: a share of a task, on a share of the band."""
        links = read_only(self.mean_gain), self.fading.table
        return self.apply(
            price_loops.offload_energy, work, durations, gains, share, band, more=links
        )

    def at_deadlines(
        self, work: Work, positions: Integers, deadlines: Floats, gains: Floats
    ) -> tuple[Floats, Floats]:
        """The local and the offload energy of tasks that take until their deadlines."""
        return self.local(work, deadlines), self.offload(work, deadlines, gains)

    def fake(self, types: Integers, gains: Floats) -> Floats:
        """The energy of fakes, which are offloads that have the whole slot."""
        return self.offload(self.of_types(types), self.slot, gains)

    def local_time(self, work: Work, durations: Floats) -> Floats:
        """When a task that is computed within a duration finishes."""
        if not self._has_levels:
            return durations
        return read_only(self.apply(price_loops.local_time, work, durations))

    def set_aside(self, work: Work, gains: ArrayLike) -> Floats:
        """The part of an offload's duration that is left for the queue, service and download."""
        return self.apply(price_loops.time_set_aside, work, gains)

    def shortest_local(self, work: Work) -> Floats:
        """The duration at full frequency."""
        frequencies = self.hardware["max_frequency"][self.classes]
        seconds: Floats = work.costs["local_cycles"][work.position] / frequencies
        return seconds

    def shortest_offload(self, work: Work, gains: Floats) -> Floats:
        """The duration at full frequency and power, were the gain to last."""
        sending = self.apply(price_loops.time_quickest_send, work, gains)
        # The extra keeps a very short upload from being lost in the rounding of the sum.
        return (sending + self.set_aside(work, gains)) * (1 + 1e-14)

    def least_gain(self, work: Work, durations: ArrayLike, budget: ArrayLike) -> Floats:
        """The lowest gain at which offloading takes less than `budget` joules, or infinity."""
        low, high = (
            np.full(work.position.shape, 1 / _HUGE_GAIN),
            np.full(work.position.shape, _HUGE_GAIN),
        )
        for _ in range(64):
            middle = np.sqrt(low * high)
            enough = self.offload(work, durations, middle) < np.asarray(budget)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(high < _HUGE_GAIN, high, np.inf)

    def apply(
        self, loop: Callable[..., Any], work: Work, *grids: ArrayLike | None, more: Any = ()
    ) -> Floats:
        """Run a compiled loop. Every call has one layout, so that each loop is compiled once."""
        shape = work.position.shape
        index = as_grid(work.position, shape, np.int32)
        arrays = [NOT_GIVEN if grid is None else as_grid(grid, shape, np.float64) for grid in grids]
        result: Floats = loop(self.hardware, self.classes, work.costs, index, *arrays, *more)
        return result

    def listed(self, deadlines: Floats) -> "Prices":
        """Return quicker prices, if there can be any, for fixed sizes and types × deadlines."""
        varies = self.costs["prepare_cycles"].any() or self.costs["download_bits"].any()
        too_many = len(self.hardware) * deadlines.size > _MAX_LISTED_PRICES
        if varies or too_many or deadlines.max() > self.slot * ROUNDING:
            return self
        durations = np.column_stack([deadlines, np.full(len(self.costs), self.slot)])
        work = self.of_types(np.indices(durations.shape)[0])
        listed = np.empty((len(self.hardware), *durations.shape), _LISTED_PRICE)
        signal_only = replace(self, hardware=self.hardware.copy())
        signal_only.hardware["circuit_power"] = 0
        for index, device in enumerate(self.hardware):
            prices = signal_only.of_class(index, durations.shape[1])
            airtime = durations - prices.set_aside(work, _HUGE_GAIN)
            listed["local"][index] = prices.local(work, durations)
            listed["fixed"][index] = device["circuit_power"] * airtime
            listed["at_unit_gain"][index] = prices.offload(work, durations, _HUGE_GAIN) * _HUGE_GAIN
            listed["ceiling"][index] = device["max_power"] * ROUNDING * airtime
        # Alike types share their prices, which then fit the processor's nearest cache.
        rows = np.vstack([np.full(listed.shape[2], _NO_PRICE), listed.reshape(-1, listed.shape[2])])
        firsts: dict[bytes, int] = {}
        starts = [firsts.setdefault(row.tobytes(), n) * len(row) for n, row in enumerate(rows)]
        by_type = np.reshape(starts[1:], listed.shape[:2])
        parts = self.hardware, self.classes, self.mean_gain, self.costs, self.fading, self.slot
        return _ListedPrices(*parts, rows, np.pad(by_type, ((0, 0), (1, 0))).astype(np.int32))

    @cached_property
    def _has_levels(self) -> bool:
        return bool(self.hardware["level_count"].any())


@dataclass(frozen=True, eq=False)
class _ListedPrices(Prices):
    """With nothing to prepare or download, the gain only divides an offload's energy. Looking the
    rest up is several times quicker than the exponential."""

    price_list: Records  # a row of deadlines, and then the whole slot, for each class and type
    starts: Integers  # classes × (no task, and each type): where its row is in the flat list

    def at_deadlines(
        self, work: Work, positions: Integers, deadlines: Floats, gains: Floats
    ) -> tuple[Floats, Floats]:
        listed = self.price_list.reshape(-1), self.starts, self.classes
        return _look_up(*listed, work.position, positions, gains)

    def fake(self, types: Integers, gains: Floats) -> Floats:
        listed = self.price_list.reshape(-1)[self.price_list.shape[1] - 1 :], self.starts
        return _look_up_fakes(*listed, self.classes, read_only(types), gains)


@inlined
def _listed_offload(price: Any, gain: float) -> float:
    signal = price.at_unit_gain / gain
    return float(either(signal <= price.ceiling, signal + price.fixed, math.inf))


@compiled
def _look_up(
    listed: Records,
    starts: Integers,
    classes: Integers,
    types: Integers,
    positions: Integers,
    gains: Floats,
) -> tuple[Floats, Floats]:
    local, offload = np.empty(types.shape), np.empty(types.shape)
    for row in range(types.shape[0]):
        for column in range(types.shape[1]):
            start = starts[np.uint16(classes[column]), np.uint16(types[row, column] + 1)]
            price: Any = listed[np.uint32(start + positions[row, column])]
            local[row, column] = price.local
            offload[row, column] = _listed_offload(price, gains[row, column])
    return local, offload


@compiled
def _look_up_fakes(
    listed: Records, starts: Integers, classes: Integers, types: Integers, gains: Floats
) -> Floats:
    energy = np.empty(types.shape)
    for row in range(types.shape[0]):
        for column in range(types.shape[1]):
            start = starts[np.uint16(classes[column]), np.uint16(types[row, column] + 1)]
            energy[row, column] = _listed_offload(listed[np.uint32(start)], gains[row, column])
    return energy
