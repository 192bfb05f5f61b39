"""Where tasks come from. Each quantity has one uniform for each cell, drawn where it is used."""

from abc import ABC, abstractmethod

import numpy as np

from mecsim.engine.traffic.alias_table import AliasTable
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.block import Tasks
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place, read_only
from mecsim.model.pricing.prices import NONE


class Traffic(ABC):
    @abstractmethod
    def draw(self, world: World, slots: range, most: int) -> Tasks:
        """The tasks of the next slots, or of as many of them as hold about `most` tasks."""


class DrawnTraffic(Traffic):
    """Tasks of random types, from each device's profile."""

    def __init__(self, world: World) -> None:
        purposes = ("arrival", "type", "repeat", "deadline", "size", "cycles")
        self._streams = {p: Uniforms(world.stream(p), world.device_count) for p in purposes}
        self._alias_table = AliasTable(world.profiles)
        self._previous_type = np.full(world.device_count, NONE, np.int16)

    def draw(self, world: World, slots: range, most: int) -> Tasks:
        streams, chances, devices = self._streams, world.arrival_probability, world.device_count
        if world.always_busy:
            cells = Cells.every(slots[: max(most // devices, 1)], devices)
        elif chances.any():
            cells = streams["arrival"].below(slots, chances, most)
        else:
            return no_tasks(world, slots)
        types = self._alias_table.types(streams["type"].at(cells), cells.device)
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
