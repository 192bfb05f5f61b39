"""What the stages of a run hand to one another. Times are in slots, and latencies in seconds.

Each task has a number of its own, in order of arrival, which a fake beside it shares.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Records, inlined
from mecsim.model.plugins.uploads import Air

TASKS_AT_ONCE = 32_768  # about what the processor's cache holds
CELLS_AT_ONCE = 4 * TASKS_AT_ONCE  # of those that take less room than a task

# An upload that has ended.
JOB = np.dtype(
    [
        ("arrival", "f8"),  # into its slot, until a node adds that slot and the device's phase
        ("allowance", "f8"),  # the longest that it may stay at the nodes and be in time
        ("elsewhere", "f8"),  # the seconds of its latency that are not spent at the nodes
        ("cycles", "f8"),
        ("bits", "f8"),
        ("answer_bits", "f8"),
        ("priority", "f8"),
        ("tie", "f8"),  # orders equal arrivals
        ("task", "i8"),
        ("slot", "i8"),  # in which the upload ended
        ("device", "i4"),
        ("attached", "i4"),  # the node that heard it
        ("node", "i4"),  # the node that the policy asked for, or NONE
        ("type", "i2"),
        ("fake", "?"),
    ],
    align=True,
)
# A report that a device or a node is done with its part of a task, or of the fake beside it.
COMPLETION = np.dtype(
    [
        ("task", "i8"),
        ("energy", "f8"),
        ("latency", "f8"),  # 0 if this part does not end the task
        ("device", "i4"),
        ("fake", "?"),
        ("late", "?"),
        ("starved", "?"),
        ("silent", "?"),  # an upload of which nothing was sent
    ],
    align=True,
)
NO_JOBS, NO_COMPLETIONS = np.empty(0, JOB), np.empty(0, COMPLETION)


def slots_in_grid(world: World) -> int:
    """How many slots are worked at once where every cell has an entry."""
    return max(TASKS_AT_ONCE // world.device_count, 1)


class Cargo(NamedTuple):
    """What an upload takes to the node. A queued piece has the same fields."""

    task: int
    device: int
    type: int
    fake: bool
    bits: float
    cycles: float
    answer_bits: float
    priority: float
    node: int
    deadline: float  # in seconds from the task's arrival
    downloading: float  # seconds


class Ending(NamedTuple):
    """When and where an upload ends."""

    slot: int
    part: float  # of that slot
    elapsed: float  # seconds since the task arrived
    attached: int


@inlined
def fill_job(job: Any, cargo: Any, ending: Ending, slot_length: float) -> None:
    job.task, job.device, job.type, job.fake = cargo.task, cargo.device, cargo.type, cargo.fake
    job.bits, job.cycles, job.answer_bits = cargo.bits, cargo.cycles, cargo.answer_bits
    job.priority, job.node, job.attached = cargo.priority, cargo.node, ending.attached
    job.slot, job.arrival = ending.slot, ending.part
    job.elsewhere = ending.elapsed + cargo.downloading
    job.allowance = (cargo.deadline - job.elsewhere) / slot_length


class Report(NamedTuple):
    """What the devices did in some slots."""

    results: Records  # for the book: what is known of each task as it is taken on
    completions: Records
    jobs: Records
    air: Air
    share: Floats | None = None  # of each task's work at the node, if the orders do not say


class Stage:
    """Any stage may add to the results. `columns.py` turns its tallies into columns."""

    def furthest(self, world: World, start: int) -> float:
        """The slot at which a block must end, if this stage holds something for every cell."""
        return math.inf

    def by_device(self) -> Mapping[str, Floats]:
        return {}

    def by_type(self) -> Mapping[str, Floats]:
        return {}

    def overall(self) -> Mapping[str, float]:
        """Tallies that hold alike for every type."""
        return {}

    def of_run(self) -> Mapping[str, float]:
        """Tallies that no type has a part of."""
        return {}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        """Tables of its own, or further columns of `devices`."""
        return {}
