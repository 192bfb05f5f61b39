"""Where tasks come from. Each quantity has one uniform for each cell, drawn where it is used."""

from abc import ABC, abstractmethod

import numpy as np

from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.block import Tasks
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, in_place, read_only
from mecsim.model.jit.hints import entry_ahead, prefetch
from mecsim.model.pricing.prices import NONE

# Of Walker's alias table: the share of it that its own type keeps, then that type and its alias.
_COLUMN = np.dtype([("kept", "f8"), ("types", "i2", 2)])


class Traffic(ABC):
    @abstractmethod
    def draw(self, world: World, slots: range, most: int) -> Tasks:
        """The tasks of the next slots, or of as many of them as hold about `most` tasks."""


class DrawnTraffic(Traffic):
    """Tasks of random types, from each device's profile."""

    def __init__(self, world: World) -> None:
        purposes = ("arrival", "type", "repeat", "deadline", "size", "cycles")
        self._streams = {p: Uniforms(world.stream(p), world.device_count) for p in purposes}
        self._alias_table = np.empty(world.profiles.shape, _COLUMN)
        _fill_alias_table(world.profiles, self._alias_table)
        self._previous_type = np.full(world.device_count, NONE, np.int16)

    def draw(self, world: World, slots: range, most: int) -> Tasks:
        streams, chances, devices = self._streams, world.arrival_probability, world.device_count
        if world.always_busy:
            cells = Cells.every(slots[: max(most // devices, 1)], devices)
        elif chances.any():
            cells = streams["arrival"].below(slots, chances, most)
        else:
            return no_tasks(world, slots)
        types = _pick_types(streams["type"].at(cells), cells.device, self._alias_table)
        if repeating := float(world.scenario.tasks.repeat_probability):
            _repeat(
                types, cells.device, streams["repeat"].at(cells), repeating, self._previous_type
            )
        elif cells.is_grid:  # an event may yet make them repeat
            self._previous_type = types[-devices:].copy()
        else:
            self._previous_type[cells.device] = types
        types, catalogue = read_only(types), world.catalogue
        deadlines = drawn_deadlines(world, types, streams["deadline"].at(cells))
        if not catalogue.varies:
            return Tasks(cells, types, *deadlines, world.prices.of_types(types))
        sizes, cycles = (streams[name].at(cells) for name in ("size", "cycles"))
        return Tasks(cells, types, *deadlines, catalogue.work(types, sizes, cycles))


def no_tasks(world: World, slots: range) -> Tasks:
    cells = Cells.numbered(slots, world.device_count, np.empty(0, np.int64))
    types = read_only(np.empty(0, np.int16))
    return Tasks(cells, types, read_only(np.empty(0)), types, world.prices.of_types(types))


def drawn_deadlines(world: World, types: Integers, draws: Floats) -> tuple[Floats, Integers]:
    """Each task's deadline, and its position on the type's grid."""
    catalogue = world.catalogue
    index, deadline = _pick_deadlines(
        types, draws, catalogue.deadline_counts, catalogue.deadline_grid
    )
    return read_only(deadline), read_only(index)


@compiled
def _fill_alias_table(profiles: Floats, table: Records) -> None:
    """With it, a type is drawn in constant time however many there are."""
    count = profiles.shape[1]
    short, tall = np.empty(count, np.int64), np.empty(count, np.int64)
    for device in range(len(profiles)):
        columns, shorts, talls = table[device], 0, 0
        for kind in range(count):
            column = columns[kind]
            column.kept = profiles[device, kind] * count
            column.types[0] = column.types[1] = kind
            if column.kept < 1:
                short[shorts], shorts = kind, shorts + 1
            else:
                tall[talls], talls = kind, talls + 1
        while shorts and talls:
            shorts -= 1
            taker, giver = columns[short[shorts]], columns[tall[talls - 1]]
            taker.types[1] = giver.types[0]
            giver.kept -= 1 - taker.kept
            if giver.kept < 1:
                short[shorts], shorts, talls = giver.types[0], shorts + 1, talls - 1


@compiled
def _pick_types(draws: Floats, devices: Integers, table: Records) -> Integers:
    types = np.empty(len(draws), np.int16)
    for entry in range(len(draws)):
        later = entry_ahead(table, devices, entry)
        if later:
            prefetch(table, devices[later], np.int32(draws[later] * table.shape[1]))
        # Unsigned indices spare Numba a check for negative ones.
        device, scaled = np.uint32(devices[entry]), draws[entry] * table.shape[1]
        place = np.uint32(np.int32(scaled))
        column = table[device, place]
        # An index, because a branch on a coin toss is mispredicted half the time.
        types[entry] = column.types[np.uint32(scaled - place >= column.kept)]
    return types


@in_place
def _repeat(
    types: Integers, devices: Integers, draws: Floats, chance: float, previous: Integers
) -> None:
    for entry, device in enumerate(devices):
        if (previous[device] != NONE) & (draws[entry] < chance):
            types[entry] = previous[device]
        previous[device] = types[entry]


@compiled
def _pick_deadlines(
    types: Integers, draws: Floats, counts: Floats, grid: Floats
) -> tuple[Integers, Floats]:
    index, deadline = np.empty(len(types), np.int16), np.empty(len(types))
    for entry in range(len(types)):
        task_type = np.uint16(types[entry])
        index[entry] = position = np.int32(draws[entry] * counts[task_type])
        deadline[entry] = grid[task_type, np.uint32(position)]
    return index, deadline
