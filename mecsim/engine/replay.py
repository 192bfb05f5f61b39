"""Tasks from a log. What the log does not say is drawn for each task, whatever the slot length."""

import numpy as np

from mecsim.engine.traffic import Traffic, drawn_deadlines
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, Integers, Records, read_only
from mecsim.model.block import Arrivals
from mecsim.model.prices import NONE


class ReplayedTraffic(Traffic):
    def __init__(self, world: World) -> None:
        self._streams = [world.stream(purpose) for purpose in ("deadline", "size", "cycles")]

    def draw(self, world: World, slots: range) -> Arrivals:
        log, catalogue = world.log, world.catalogue
        assert log
        rows = slice(*np.searchsorted(log.slot, [slots.start, slots.stop]))

        def laid_out(values: Records, elsewhere: float) -> Records:
            grid = np.full((len(slots), world.device_count), elsewhere, values.dtype)
            grid[log.slot[rows] - slots.start, log.device[rows]] = values
            return read_only(grid)

        types = laid_out(log.type[rows], NONE)
        deadlines, sizes, cycles = (rng.random(rows.stop - rows.start) for rng in self._streams)
        if log.deadline is None:
            deadline, index = drawn_deadlines(world, types, laid_out(deadlines, 0))
        else:
            deadline = laid_out(log.deadline[rows], world.scenario.slot)
            index = laid_out(_positions(world, log.type[rows], log.deadline[rows]), 0)
        if log.size is not None:
            work = catalogue.work_of_sizes(types, log.size[rows], cycles)
        elif catalogue.varies:
            work = catalogue.work(types, sizes, cycles)
        else:
            work = world.prices.of_types(types)
        return Arrivals(types, deadline, index, work, laid_out(log.slipped[rows], False))


def _positions(world: World, types: Integers, deadlines: Floats) -> Integers:
    """Of the first of each type's listed deadlines that is as long."""
    shorter = world.catalogue.deadline_grid[types] < deadlines[:, None]
    return np.asarray(shorter.sum(axis=1), np.int16)
