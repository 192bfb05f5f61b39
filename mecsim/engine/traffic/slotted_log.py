"""A log laid out in slots, with at most one task for a device in each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mecsim.inputs.datasets.replay_log import Log
from mecsim.model.jit.arrays import Flags, Floats, Integers

_DEADLINES_KEPT = 100


@dataclass(frozen=True, eq=False)
class Schedule:
    """A row for each task, in order of slot and then of device."""

    slot: Integers
    device: Integers
    type: Integers
    slipped: Flags
    size: Floats | None
    deadline: Floats | None

    @classmethod
    def of(cls, log: Log, seconds_in_slot: float, devices: int) -> Self:
        """Lay out the first users' tasks. One that finds its slot taken slips to a free one."""
        rows = np.argsort(log.user, kind="stable")
        rows = rows[log.user[rows] < devices]
        user = log.user[rows]
        wanted = np.floor(log.nanoseconds[rows] / (1e9 * seconds_in_slot) * (1 + 1e-14))
        # A task's slot less its rank never falls. The offset keeps one user's apart from the next.
        ranked = wanted.astype(np.int64) - np.arange(len(rows))
        offset = user.astype(np.int64) * (np.ptp(ranked) + 1)
        slot = np.maximum.accumulate(ranked + offset) - offset + np.arange(len(rows))
        order = np.argsort(slot, kind="stable")
        size, deadline = (None if v is None else v[rows[order]] for v in (log.size, log.deadline))
        return cls(
            slot[order], user[order], log.type[rows[order]], (slot > wanted)[order], size, deadline
        )

    @property
    def slots(self) -> int:
        return int(self.slot[-1]) + 1

    def tasks_before(self, slot: int) -> int:
        """This is also the first row at or after that slot."""
        return int(self.slot.searchsorted(slot))

    def mean_size(self, task_type: int) -> float | None:
        own = self.type == task_type
        if self.size is None or not own.any():
            return None
        return float(np.sort(self.size[own]).mean())  # rounded alike, whoever owns the tasks

    def sizes(self, task_type: int, quantiles: Floats) -> Floats | None:
        if self.size is None or not (own := self.type == task_type).any():
            return None
        sizes = np.quantile(self.size[own], quantiles, method="inverted_cdf")
        return np.asarray(sizes if sizes[0] < sizes[-1] else sizes[:1])

    def deadlines(self, task_type: int) -> Floats | None:
        """Some equally likely deadlines of a type, with its shortest and its longest."""
        if self.deadline is None or not (own := self.type == task_type).any():
            return None
        ordered = np.sort(self.deadline[own])
        count = min(len(ordered), _DEADLINES_KEPT) if ordered[0] < ordered[-1] else 1
        return np.asarray(ordered[np.linspace(0, len(ordered) - 1, count).round().astype(int)])
