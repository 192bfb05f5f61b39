"""What a policy needs to know of the queues, if it sets their speed slot by slot."""

import numpy as np

from mecsim.model.arrays import Flags, Floats
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.window import Waiting, Window


def joined_by(queue: Waiting, joins: Flags, work: Floats, time_given: Floats) -> Waiting:
    """A queue as it will be once this slot's tasks are in it. Arguments are by device."""
    time_given = np.where(joins, time_given, np.inf)
    new = np.where(joins, work, 0), time_given, time_given
    longer = np.concatenate([np.array(queue), np.array(new)[..., None]], axis=2)
    order = np.argsort(longer[1], axis=1, kind="stable")
    return Waiting(*longer[:, np.arange(len(order))[:, None], order])


class Preparations:
    """An upload is in no radio queue until the CPU has prepared it, which may be in mid-slot."""

    def __init__(self, context: Context) -> None:
        self.cycles = np.array([cost.prepare_cycles for cost in context.costs])  # by type
        self._slot = context.slot * ROUNDING

    def radio_queue(self, window: Window, uploads: Flags) -> tuple[Waiting, Flags]:
        """The queue with this slot's uploads, and where it lacks one that is due in this slot."""
        old, time_given = window.radio_queue, (window.deadline - window.set_aside)[0]
        ready = self.cycles[window.type[0]] == 0
        lacking = uploads & ~ready & (time_given <= self._slot)
        if self.cycles.any():
            preparing = window.radio_backlog[0] > old.work.sum(axis=1) * ROUNDING
            lacking |= preparing & (window.cpu_queue.time_left <= self._slot).any(axis=1)
        return joined_by(old, uploads & ready, window.size[0], time_given), lacking
