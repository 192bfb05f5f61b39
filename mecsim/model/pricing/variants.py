"""A task's variants, and the search for the one of least cost."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Integers, Records, as_list, compiled, inlined, read_only
from mecsim.model.physics import COST, ROUNDING
from mecsim.model.pricing.price_loops import NOT_GIVEN, Priced, given, task_at
from mecsim.model.pricing.prices import NONE, Prices, Work
from mecsim.model.pricing.searches import Task, energy_of

# A *menu* holds these, as types × variants. Where a cost is NaN, it is the task's own.
VARIANT = np.dtype(
    [
        *((name, "f8") for name in (COST.names or ())[1:]),
        ("size_ratio", "f8"),
        ("quality", "f8"),
        ("loss", "f8"),  # what its lack of quality costs, or infinity if it is not on offer
    ]
)
NOT_ON_OFFER = np.array((0, math.inf, 0, 0, 1, 0, math.inf), VARIANT)


class _Cost(NamedTuple):
    """A row of `COST` that is in no table."""

    local_cycles: float
    prepare_cycles: float
    upload_bits: float
    edge_cycles: float
    download_bits: float


class Options(NamedTuple):
    """The ways to upload some tasks. Arrays may have any shape."""

    menu: Records
    type: Integers
    own: Work  # as the tasks were drawn

    def part(self, entries: Any) -> "Options":
        own = Work(self.own.costs, self.own.position[entries])
        return Options(self.menu, self.type[entries], own)

    def least_costly(
        self,
        prices: Prices,
        durations: ArrayLike,
        gains: ArrayLike,
        shares: ArrayLike | None = None,
        most_energy: ArrayLike | None = None,
    ) -> tuple[Integers, Floats]:
        """Each task's variant and its energy. Where none is possible, it is the quickest."""
        shape, terms = self.type.shape, (durations, gains, shares, most_energy)
        lists = [NOT_GIVEN if v is None else as_list(v, shape, np.float64) for v in terms]
        types = as_list(self.type, shape, np.int16)
        variant, energy = _least_costly(prices.priced(self.own), self.menu, types, *lists)
        return variant.reshape(shape), energy.reshape(shape)

    def work(self, variant: ArrayLike) -> Work:
        """With a row for each entry, so that the engine can change one task's variant."""
        shape = self.type.shape
        types, variant = (as_list(values, shape, np.int16) for values in (self.type, variant))
        own = self.own.costs, as_list(self.own.position, shape, np.int32)
        costs, position = _rows(self.menu, types, variant, *own)
        return Work(costs, read_only(position.reshape(shape)))

    def of(self, name: str, variant: Integers) -> Floats:
        """A field of the menu for each entry."""
        values: Floats = self.menu[name][self.type, variant]
        return values


@inlined
def _or_own(value: float, own: float) -> float:
    return own if math.isnan(value) else value


@inlined
def _cost_of(variant: Any, own: Any) -> _Cost:
    return _Cost(
        own.local_cycles,
        _or_own(variant.prepare_cycles, own.prepare_cycles),
        _or_own(variant.upload_bits, variant.size_ratio * own.upload_bits),
        _or_own(variant.edge_cycles, own.edge_cycles),
        _or_own(variant.download_bits, own.download_bits),
    )


@compiled
def _rows(
    menu: Records, types: Integers, variant: Integers, own: Records, position: Integers
) -> tuple[Records, Integers]:
    # One more row, so that NONE is a valid index.
    rows, places = np.zeros(len(types) + 1, COST), np.full(len(types), NONE, np.int32)
    for entry, task_type in enumerate(types):
        if task_type != NONE:
            cost, row = _cost_of(menu[task_type, variant[entry]], own[position[entry]]), rows[entry]
            row.local_cycles, row.prepare_cycles, row.upload_bits = cost[:3]
            row.edge_cycles, row.download_bits, places[entry] = cost[3], cost[4], entry
    return rows, places


@compiled
def _least_costly(
    priced: Any,
    menu: Records,
    types: Integers,
    durations: Floats,
    gains: Floats,
    shares: Floats,
    most_energy: Floats,
) -> tuple[Integers, Floats]:
    """Prices the most promising variant first, and then only those that might still beat it."""
    tasks, floors = Priced(*priced), np.empty(menu.shape[1])
    chosen, energies = np.zeros(len(types), np.int16), np.full(len(types), math.inf)
    for entry, seconds in enumerate(durations):
        if types[entry] == NONE:
            continue
        device, own, gain, mean, law = task_at(tasks, entry, gains[entry])
        share, most = given(shares, entry, 1.0), given(most_energy, entry, math.inf) * ROUNDING
        for number in range(len(floors)):
            variant = menu[types[entry], number]
            least_energy = _floor(device, _cost_of(variant, own), share, seconds, gain)
            floors[number] = share * variant.loss + least_energy
        least = math.inf
        for _ in range(len(floors)):
            number = _lowest(floors, least)
            if number == NONE:
                break
            variant, floors[number] = menu[types[entry], number], math.inf
            task = Task(device, _cost_of(variant, own), gain, mean, law)
            energy = energy_of(task, share, seconds)
            cost = energy + share * variant.loss if energy <= most else math.inf
            if cost < least or (cost == least < math.inf and number < chosen[entry]):
                least, chosen[entry], energies[entry] = cost, number, energy
        if least == math.inf:
            usual = mean if physics.outlives_slot(device, seconds) or not gain else gain
            chosen[entry] = _quickest(device, menu[types[entry]], own, usual)
    return chosen, energies


@inlined
def _lowest(floors: Floats, at_most: float) -> int:
    found, lowest = NONE, math.inf
    for number in range(len(floors)):
        if floors[number] < lowest:
            found, lowest = number, floors[number]
    return found if lowest <= at_most else NONE


@inlined
def _floor(device: Any, cost: _Cost, share: float, seconds: float, gain: float) -> float:
    """Less than an offload's energy: as if preparing and sending could each take all the time."""
    cycles = share * cost.prepare_cycles
    energy = physics.compute_energy(device, cycles, cycles / seconds)
    if share and not physics.outlives_slot(device, seconds):
        power = physics.power_for(device, share * cost.upload_bits / seconds, gain, 1.0)
        energy += power * seconds if power <= device.max_power * ROUNDING else math.inf
    return energy / ROUNDING


@inlined
def _quickest(device: Any, variants: Records, own: Any, gain: float) -> int:
    """A policy may still send it: on a radio that is awake, or in slots of its own choosing."""
    rate = max(physics.rate_at(device, device.max_power, gain, 1.0), 1e-30)
    found, shortest = NONE, math.inf
    for number in range(len(variants)):
        cost = _cost_of(variants[number], own)
        seconds = cost.prepare_cycles / device.max_frequency + cost.upload_bits / rate
        seconds += physics.time_at_edge(device, cost.edge_cycles)
        seconds += physics.download_time(device, cost.download_bits, gain)
        if variants[number].loss < math.inf and (seconds < shortest or found == NONE):
            found, shortest = number, seconds
    return found
