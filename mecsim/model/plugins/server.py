"""The base class of servers, which say what becomes of a job at the nodes, and what they use."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import simpy
from numpy.typing import ArrayLike

from mecsim.model.plugins.column import Column
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Checked


@dataclass(slots=True, eq=False)
class Job:
    """An upload that has reached the nodes, or a step of a graph. It may be a fake."""

    type: int  # its position in `context.type_names`
    cycles: float
    bits: float
    answer_bits: float
    priority: float
    pseudonym: int  # the sender's, as observers see it
    attached: int  # the node that heard it, to which the answer goes back
    node: int  # where it is now
    deadline: float  # the `now` by which it must leave that node
    is_measured: bool  # whether it came after the warm-up


class Node(Protocol):
    """A node's cores, and their queue."""

    cores: float  # infinite where there is no queue
    frequency: float  # infinite where service takes no time

    def compute(
        self, job: Job | Sequence[Job], cycles: float | None = None
    ) -> Generator[simpy.Event, Any, bool]:
        """Wait for one core, and use it for a job or a batch. By default all their cycles are run.

        Tell whether it was served. With `late_jobs: discard`, what would end too late is not.
        """


class Backhaul(Protocol):
    """The wires between the nodes."""

    def seconds(self, bits: float, source: int, target: int) -> float:
        """How long some bits take from one node to another."""

    def send(self, bits: float, source: int, target: int) -> simpy.Event:
        """Fires once they are there."""

    def forward(self, job: Job, node: int) -> Generator[simpy.Event, Any, None]:
        """Take a job to another node. The engine later brings its answer back."""


class Server(Checked, ABC):
    """Says what becomes of each job once it is routed. One server runs all the nodes."""

    env: simpy.Environment
    """The nodes' clock, which counts slots. It is there from `setup` on, like the next two."""

    nodes: Sequence[Node]
    backhaul: Backhaul
    _slot: float

    columns: ClassVar[Mapping[str, Column]] = {}
    """The title, unit and meaning of any of its results, for tables and figures."""

    @property
    def now(self) -> float:
        """In seconds."""
        return self.env.now * self._slot

    def wait(self, seconds: float) -> simpy.Event:
        """Fires after some seconds."""
        if not 0 <= seconds <= math.inf:
            raise ValueError(f"wait takes a time of at least 0 s, not {seconds}")
        return self.env.timeout(round(seconds / self._slot, 9))  # so that whole slots stay whole

    def setup(self, context: Context) -> None:
        """Prepare, before the first slot. It may start processes of its own."""

    @abstractmethod
    def serve(self, job: Job) -> Generator[simpy.Event, Any, Any]:
        """A SimPy process for one job, whose answer leaves when the process ends."""

    def result(self) -> Mapping[str, ArrayLike]:
        """Return further columns for the run's row, as a metric does."""
        return {}
