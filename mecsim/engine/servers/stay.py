"""What the engine knows of a job at the nodes, and a server does not. Times are in slots."""

from dataclasses import dataclass

import simpy

from mecsim.errors import PluginError
from mecsim.model.plugins.server import Job


@dataclass(slots=True, eq=False)
class Stay:
    job: Job
    is_fake: bool
    is_counted: bool  # it belongs to a task that came after the warm-up
    tie: float  # orders equal arrivals
    start: float
    due: float  # when its answer must be back where it was heard
    node: int  # whose load it counts towards
    owed: float  # the cycles that it still counts with
    there: float = 0  # on the backhaul so far
    back: float = 0  # the way from its node
    computing: float = 0
    queues: int = 0  # in how many it waits or is served
    is_upload: bool = True  # or else it is a step of a graph
    is_lost: bool = False
    process: simpy.Process | None = None

    def is_in_time(self, end: float) -> bool:
        """If it leaves its node then. Late in a long run, times are rounded more coarsely."""
        return end + self.back <= self.due + 1e-9 + 1e-15 * self.due


class Stays(dict[Job, Stay]):
    """The jobs whose processes have not ended."""

    def __missing__(self, job: object) -> Stay:
        raise PluginError(
            f"only a job whose serve has not yet ended can be computed or forwarded, not {job!r}."
        )
