"""Tasks from a log. What the log does not say is drawn for each task, whatever the slot length."""

import numpy as np

from mecsim.engine.traffic.drawn import Traffic, drawn_deadlines
from mecsim.engine.world import World
from mecsim.model.block import Tasks
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import read_only


class ReplayedTraffic(Traffic):
    def __init__(self, world: World) -> None:
        self._streams = [world.stream(purpose) for purpose in ("deadline", "size", "cycles")]

    def draw(self, world: World, slots: range, most: int) -> Tasks:
        log, catalogue = world.log, world.catalogue
        assert log
        first = log.tasks_before(slots.start)
        if (beyond := first + most + world.device_count) < len(log.slot):
            slots = range(slots.start, min(int(log.slot[beyond]), slots.stop))
        rows = slice(first, log.tasks_before(slots.stop))
        device, types = read_only(log.device[rows].astype(np.int32)), read_only(log.type[rows])
        cells = Cells(slots, world.device_count, read_only(log.slot[rows]), device)
        deadlines, sizes, cycles = (rng.random(len(cells)) for rng in self._streams)
        if log.deadline is None:
            deadline, index = drawn_deadlines(world, types, deadlines)
        else:
            deadline = read_only(log.deadline[rows])
            index = catalogue.deadline_positions(types, deadline)
        if log.size is not None:
            work = catalogue.work_of_sizes(types, log.size[rows], cycles)
        elif catalogue.varies:
            work = catalogue.work(types, sizes, cycles)
        else:
            work = world.prices.of_types(types)
        return Tasks(cells, types, deadline, index, work, log.slipped[rows])
