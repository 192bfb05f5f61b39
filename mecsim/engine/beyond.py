"""The slot after a run's last, as a longer run would show it. Looking changes no result."""

from typing import Any

from mecsim.engine.assembly import Stages
from mecsim.engine.stages import TASKS_AT_ONCE
from mecsim.engine.traffic.absence import Absence
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.plugins.window import Window
from mecsim.model.plugins.window_frame import CPU, RADIO, Present, Waiting


def window_beyond(run: Present, world: World, stages: Stages) -> Window:
    """The clock has stopped, so no device moves and no process submits a task."""
    slots = range(world.scenario.slots, world.scenario.slots + 1)
    channels = stages.links.foreseen(slots)
    tasks = Absence().of_those_present(stages.traffic.draw(world, slots, TASKS_AT_ONCE), channels)
    tasks = tasks.widened(Cells.every(slots, world.device_count), world.scenario.slot)
    block = stages.quoted(tasks, channels, world)
    return stages.one_slot_window(_Standstill(run), block, slots.start, True, False)


class _Standstill:
    """How things stood after the last slot, kept while open work drains."""

    def __init__(self, run: Present) -> None:
        self.context = run.context
        self._at_nodes, self._at_devices = run.node_backlogs(), run.device_backlogs()
        self._waiting = run.waiting(CPU), run.waiting(RADIO)
        self._battery, self._tails, self._sent = (
            run.battery(),
            run.tails_left(),
            run.upload_counts(),
        )
        self._last = run.outcomes_of(run.context.slots - 1)

    def node_backlogs(self) -> Floats:
        return self._at_nodes

    def device_backlogs(self) -> Floats:
        return self._at_devices

    def waiting(self, queue: int) -> Waiting:
        return self._waiting[queue]

    def battery(self) -> tuple[Floats, Floats]:
        return self._battery

    def tails_left(self) -> Floats:
        return self._tails

    def upload_counts(self) -> Integers:
        return self._sent

    def outcomes_of(self, slot: int) -> Outcomes | None:
        return self._last

    def record(self, name: str, slots: range, values: Floats) -> None:
        """The run's series have ended."""

    def widen(self, numbers: Integers) -> Any:
        raise PluginError("the run is over.")
