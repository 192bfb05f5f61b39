"""What the stages of a run hand to one another. Times are in slots, and latencies in seconds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.arrays import Floats, Records
from mecsim.model.records import Air

# An upload that has ended. A task's number is its slot × the number of devices + its device.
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
        ("cell", "i4"),  # row × devices + device, in the slots that are being worked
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
        ("fake", "?"),
        ("late", "?"),
        ("starved", "?"),
        ("silent", "?"),  # an upload of which nothing was sent
    ],
    align=True,
)
NO_JOBS, NO_COMPLETIONS = np.empty(0, JOB), np.empty(0, COMPLETION)


class Report(NamedTuple):
    """What the devices did in some slots."""

    entries: Records  # for the book: what is known of each task as it is taken on
    completions: Records
    jobs: Records
    air: Air


class Stage:
    """Any stage may add to the results. `columns.py` turns its tallies into columns."""

    def by_device(self) -> Mapping[str, Floats]:
        return {}

    def by_type(self) -> Mapping[str, Floats]:
        return {}

    def overall(self) -> Mapping[str, float]:
        """Tallies that hold alike for every type."""
        return {}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        """Tables of its own, or further columns of `devices`."""
        return {}
