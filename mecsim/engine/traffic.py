"""Where tasks come from. Each quantity takes one uniform for each slot and device, in order."""

from abc import ABC, abstractmethod

import numpy as np

from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, Integers, compiled, read_only
from mecsim.model.block import Arrivals
from mecsim.model.prices import NONE

_UNUSED = np.empty((0, 0))


class Traffic(ABC):
    @abstractmethod
    def draw(self, world: World, slots: range) -> Arrivals:
        """The tasks of the next slots."""


class DrawnTraffic(Traffic):
    """Tasks of random types, from each device's profile."""

    def __init__(self, world: World) -> None:
        purposes = ("arrival", "type", "repeat", "deadline", "size", "cycles")
        self._streams = {purpose: Uniforms(world.stream(purpose)) for purpose in purposes}
        self._kept, self._alias = _alias_tables(world.profiles)
        self._previous_type = np.full(world.device_count, NONE, np.int16)

    def draw(self, world: World, slots: range) -> Arrivals:
        shape, repeating = (len(slots), world.device_count), world.scenario.tasks.repeat_probability
        types = _pick_types(self._uniforms("type", shape), self._kept, self._alias)
        _thin_and_repeat(
            types,
            self._uniforms("arrival", shape, needed=world.arrival_probability.min() < 1),
            world.arrival_probability,
            self._uniforms("repeat", shape, needed=repeating > 0),
            float(repeating),
            self._previous_type,
        )
        types, catalogue = read_only(types), world.catalogue
        deadlines = drawn_deadlines(world, types, self._uniforms("deadline", shape))
        if not catalogue.varies:
            return Arrivals(types, *deadlines, world.prices.of_types(types))
        sizes, cycles = (self._uniforms(name, shape)[types != NONE] for name in ("size", "cycles"))
        return Arrivals(types, *deadlines, catalogue.work(types, sizes, cycles))

    def _uniforms(self, purpose: str, shape: tuple[int, int], *, needed: bool = True) -> Floats:
        if needed:
            return self._streams[purpose].draw(shape)
        self._streams[purpose].skip(shape[0] * shape[1])  # an event may yet make them matter
        return _UNUSED


def no_arrivals(world: World, slots: range) -> Arrivals:
    types = read_only(np.full((len(slots), world.device_count), NONE, np.int16))
    deadlines = drawn_deadlines(world, types, np.zeros(types.shape))
    return Arrivals(types, *deadlines, world.prices.of_types(types))


def drawn_deadlines(world: World, types: Integers, draws: Floats) -> tuple[Floats, Integers]:
    """Each task's deadline, and its position on the type's grid."""
    counts, grid = world.catalogue.deadlines_by_symbol
    index, deadline = _pick_deadlines(types, draws, counts, grid, world.scenario.slot)
    return read_only(deadline), read_only(index)


@compiled
def _alias_tables(profiles: Floats) -> tuple[Floats, Integers]:
    """Walker's tables, which draw a type in constant time however many there are."""
    count = profiles.shape[1]
    kept = profiles * count
    alias = np.empty((len(profiles), count, 2), np.int16)  # the column itself, and its alias
    short, tall = np.empty(count, np.int64), np.empty(count, np.int64)
    for device in range(len(profiles)):
        shorts = talls = 0
        for column in range(count):
            alias[device, column] = column
            if kept[device, column] < 1:
                short[shorts], shorts = column, shorts + 1
            else:
                tall[talls], talls = column, talls + 1
        while shorts and talls:
            shorts -= 1
            taker, giver = short[shorts], tall[talls - 1]
            alias[device, taker, 1] = giver
            kept[device, giver] -= 1 - kept[device, taker]
            if kept[device, giver] < 1:
                short[shorts], shorts, talls = giver, shorts + 1, talls - 1
    return kept, alias


@compiled
def _pick_types(draws: Floats, kept: Floats, alias: Integers) -> Integers:
    types = np.empty(draws.shape, np.int16)
    for row in range(draws.shape[0]):
        for device in range(draws.shape[1]):
            scaled = draws[row, device] * kept.shape[1]
            column = np.uint32(np.int32(scaled))
            # An index, because a branch on a coin toss is mispredicted half the time.
            moved = np.uint32(scaled - column >= kept[device, column])
            types[row, device] = alias[device, column, moved]
    return types


@compiled
def _thin_and_repeat(
    types: Integers,
    arrival_draws: Floats,
    arrival_probability: Floats,
    repeat_draws: Floats,
    repeat_probability: float,
    previous: Integers,
) -> None:
    for row in range(len(arrival_draws)):
        for device in range(types.shape[1]):
            arrives = arrival_draws[row, device] < arrival_probability[device]
            types[row, device] = types[row, device] if arrives else NONE
    for row in range(len(types)):
        for device in range(types.shape[1] if len(repeat_draws) else 0):
            known = (types[row, device] != NONE) & (previous[device] != NONE)
            if known & (repeat_draws[row, device] < repeat_probability):
                types[row, device] = previous[device]
        for device in range(types.shape[1]):
            latest = types[row, device]
            previous[device] = previous[device] if latest == NONE else latest


@compiled
def _pick_deadlines(
    types: Integers, draws: Floats, counts: Floats, grid: Floats, slot: float
) -> tuple[Integers, Floats]:
    index, deadline = np.empty(types.shape, np.int16), np.empty(types.shape)
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            # A negative index would cost Numba a check, and a branch could not be predicted.
            symbol = np.uint16(types[row, device] + 1)
            position = np.int32(draws[row, device] * counts[symbol])
            index[row, device] = position
            deadline[row, device] = grid[symbol, np.uint32(position)] + slot * (symbol == 0)
    return index, deadline
