"""The one stage between the air and the observers. It says what the nodes make of each sender."""

from dataclasses import replace
from functools import partial

from mecsim.engine.world import World
from mecsim.model.block import Channels
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import read_only
from mecsim.model.plugins.uploads import Air, Uploads


class Pseudonyms:
    """Each device keeps one pseudonym. It is its own number, which is how observers score."""

    def __init__(self, world: World) -> None:
        self._watch_starts = world.measured_slots.start

    def uploads(self, air: Air, channels: Channels, *, as_list: bool) -> Uploads:
        """An observer's watch starts as the warm-up ends, and it counts slots from there."""
        cells, before = air.cells, self._watch_starts
        if before:
            slots = range(cells.slots.start - before, cells.slots.stop - before)
            heard = Cells(slots, cells.devices, read_only(cells.slot - before), cells.device)
            air = replace(air, cells=heard)
        return Uploads(air, partial(channels.nodes, cells), as_list)
