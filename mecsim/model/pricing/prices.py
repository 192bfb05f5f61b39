"""Quotes for an idle device: worked out task by task, or looked up where that gives the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import (
    Floats,
    Integers,
    Records,
    as_grid,
    as_list,
    compiled,
    inlined,
    read_only,
)
from mecsim.model.jit.hints import either
from mecsim.model.physics import ROUNDING
from mecsim.model.pricing import price_loops
from mecsim.model.pricing.price_loops import NOT_GIVEN
from mecsim.model.radio.fading import Fading

NONE = -1  # in an array of types: no task, no fake, or silence

_HUGE_GAIN = 2.0**300
_MAX_LISTED_PRICES = 1_000_000
# An offload costs `fixed` + `at_unit_gain`/h, and the second term is `ceiling` at full power.
_LISTED_PRICE = np.dtype([(name, "f8") for name in ("local", "fixed", "at_unit_gain", "ceiling")])
_NO_PRICE = np.array((np.inf, np.inf, 0, np.inf), _LISTED_PRICE)


class Work(NamedTuple):
    """What some tasks take. Tasks of a fixed size share their type's row of costs."""

    costs: Records
    position: Integers  # by entry: the row of costs, or NONE where there is no task

    def of(self, name: str) -> Floats:
        """One of the costs for each entry, and 0 where there is no task."""
        return _gathered(self.costs[name], self._positions).reshape(self.position.shape)

    def cycles(self) -> Floats:
        """Each task's work: on the device or, if it cannot run there, at the node."""
        return _cycles(self.costs, self._positions).reshape(self.position.shape)

    @property
    def _positions(self) -> Integers:
        return read_only(self.position.reshape(-1))


@compiled
def _gathered(values: Floats, position: Integers) -> Floats:
    entries = np.empty(len(position))
    for entry, row in enumerate(position):
        entries[entry] = values[row] if row != NONE else 0
    return entries


@compiled
def _cycles(costs: Records, position: Integers) -> Floats:
    entries = np.zeros(len(position))
    for entry, row in enumerate(position):
        if row != NONE:
            local = costs[row].local_cycles
            entries[entry] = local if local < math.inf else costs[row].edge_cycles
    return entries


@dataclass(slots=True, eq=False)
class Prices:
    """Prices work of any shape. Each argument, `classes` and `mean_gain` are broadcast to it."""

    hardware: Records
    classes: Integers  # by device or by entry: the row of `hardware`
    mean_gain: Floats  # likewise
    costs: Records  # by type, at the mean size
    fading: Fading
    slot: float
    has_levels: bool  # of DVFS
    listed: "_PriceList | None" = None

    def of(self, classes: Integers, mean_gain: Floats) -> "Prices":
        """The same prices for other senders."""
        common = self.costs, self.fading, self.slot, self.has_levels, self.listed
        return Prices(self.hardware, classes, mean_gain, *common)

    def part(self, index: Any) -> "Prices":
        """For some of the senders, or for one."""
        return self.of(self.classes[index], self.mean_gain[index])

    def of_class(self, index: int) -> "Prices":
        """Only what ends within the slot needs no mean gain."""
        return self.of(np.array(index), np.ones(()))

    def awake(self) -> "Prices":
        """For radios that need no promotion. What a tail adds is left out."""
        hardware = self.hardware.copy()
        hardware["promotion"] = hardware["waking_energy"] = 0
        return replace(self, hardware=hardware)

    def of_types(self, types: Integers) -> Work:
        return Work(self.costs, types)

    def fake_types(self, types: ArrayLike, shape: tuple[int, ...]) -> Integers:
        """A plug-in's types, checked, since the compiled loops do not check."""
        types, count = np.asarray(types), len(self.costs)
        whole = types.dtype.kind in "iu"
        if not whole or (types.size and (types.min() < NONE or types.max() >= count)):
            raise ValueError(f"a fake's type must be an integer, -1 to {count - 1}")
        return as_grid(types, shape, np.int16)

    @property
    def bandwidth(self) -> Floats:
        return np.asarray(self.hardware["bandwidth"][self.classes])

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
        return self.apply(price_loops.offload_energy, work, durations, gains, share, band)

    def at_deadlines(
        self, work: Work, positions: Integers, deadlines: Floats, gains: Floats
    ) -> tuple[Floats, Floats]:
        """The local and the offload energy of a list of tasks that take until their deadlines."""
        if self.listed and work.costs is self.costs:
            return _look_up(*self.listed[:2], self.classes, work.position, positions, gains)
        return self.local(work, deadlines), self.offload(work, deadlines, gains)

    def fake(self, types: Integers, gains: Floats) -> Floats:
        """The energy of fakes, which are offloads that have the whole slot."""
        if not self.listed:
            return self.offload(self.of_types(types), self.slot, gains)
        prices, starts, whole_slot = self.listed
        lists = self.classes.reshape(-1), types.reshape(-1), gains.reshape(-1)
        return _look_up_fakes(prices[whole_slot:], starts, *lists).reshape(types.shape)

    def fake_airtime(self, types: Integers, duration: ArrayLike) -> Floats:
        """The time to send that has a fake answered within a duration, at the mean gain."""
        work, gain = self.of_types(types), self.mean_gain
        lead = work.of("prepare_cycles") / self.hardware["max_frequency"][self.classes]
        seconds = np.asarray(duration) - self.set_aside(work, gain) - lead
        return np.where(np.isfinite(self.offload(work, duration, gain)), seconds, np.inf)

    def local_time(self, work: Work, durations: Floats) -> Floats:
        """When a task that is computed within a duration finishes."""
        if not self.has_levels:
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

    def apply(self, loop: Callable[..., Any], work: Work, *values: ArrayLike | None) -> Floats:
        """Run a compiled loop. Every call has one layout, so that each loop is compiled once."""
        shape = work.position.shape
        lists = [NOT_GIVEN if v is None else as_list(v, shape, np.float64) for v in values]
        result: Floats = loop(self.priced(work), *lists)
        return result.reshape(result.shape[:-1] + shape)

    def priced(self, work: Work) -> tuple[Any, ...]:
        """The fields of `Priced`."""
        shape = work.position.shape
        classes = as_list(self.classes, shape, np.int16)
        position = as_list(work.position, shape, np.int32)
        mean_gain = as_list(self.mean_gain, shape, np.float64)
        return self.hardware, classes, work.costs, position, mean_gain, self.fading.table

    def with_list(self, deadlines: Floats) -> "Prices":
        """Return quicker prices, if there can be any, for fixed sizes and types × deadlines."""
        varies = self.costs["prepare_cycles"].any() or self.costs["download_bits"].any()
        varies |= self.hardware["has_modem"].any() or self.hardware["min_snr"].any()
        too_many = len(self.hardware) * deadlines.size > _MAX_LISTED_PRICES
        if varies or too_many or deadlines.max() > self.slot * ROUNDING:
            return self
        durations = np.column_stack([deadlines, np.full(len(self.costs), self.slot)])
        work = self.of_types(np.indices(durations.shape)[0])
        listed = np.empty((len(self.hardware), *durations.shape), _LISTED_PRICE)
        signal_only = replace(self, hardware=self.hardware.copy())
        signal_only.hardware["circuit_power"] = 0
        for index, device in enumerate(self.hardware):
            prices = signal_only.of_class(index)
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
        by_symbol = np.pad(by_type, ((0, 0), (1, 0))).astype(np.int32)
        return replace(self, listed=_PriceList(rows.reshape(-1), by_symbol, rows.shape[1] - 1))


class _PriceList(NamedTuple):
    """With nothing to prepare or download, the gain only divides an offload's energy. Looking the
    rest up is several times quicker than the exponential."""

    prices: Records  # a row of deadlines, and then the whole slot, for each class and type
    starts: Integers  # classes × (no task, and each type): where its row starts
    whole_slot: int  # the last place in a row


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
    local, offload = np.empty(len(types)), np.empty(len(types))
    for entry in range(len(types)):
        start = starts[np.uint16(classes[entry]), np.uint16(types[entry] + 1)]
        price: Any = listed[np.uint32(start + positions[entry])]
        local[entry], offload[entry] = price.local, _listed_offload(price, gains[entry])
    return local, offload


@compiled
def _look_up_fakes(
    listed: Records, starts: Integers, classes: Integers, types: Integers, gains: Floats
) -> Floats:
    energy = np.empty(len(types))
    for entry in range(len(types)):
        start = starts[np.uint16(classes[entry]), np.uint16(types[entry] + 1)]
        energy[entry] = _listed_offload(listed[np.uint32(start)], gains[entry])
    return energy
