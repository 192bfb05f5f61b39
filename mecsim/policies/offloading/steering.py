"""What a policy needs to know of the queues, if it sets their speed slot by slot."""

import numpy as np

from mecsim.model.jit.arrays import Flags, Floats, compiled, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window import Window
from mecsim.model.plugins.window_frame import Waiting


def joined_by(queue: Waiting, joins: Flags, work: Floats, time_given: Floats) -> Waiting:
    """A queue as it will be once this slot's tasks are in it. Arguments are by device."""
    return Waiting(*_joined(*queue, joins, read_only(work), read_only(time_given)))


@compiled
def _joined(
    old: Floats, left: Floats, given: Floats, joins: Flags, work: Floats, time_given: Floats
) -> Floats:
    devices, places = old.shape
    longer = np.full((3, devices, places + 1), np.inf)
    longer[0] = 0
    for device in range(devices):
        due, own = time_given[device] if joins[device] else np.inf, 0
        for place in range(places):
            behind = left[device, place] > due
            own += not behind
            for field, values in enumerate((old, left, given)):
                longer[field, device, place + behind] = values[device, place]
        if joins[device]:
            longer[0, device, own] = work[device]
            longer[1, device, own] = longer[2, device, own] = due
    return longer


class Preparations:
    """An upload is in no radio queue until the CPU has prepared it, which may be in mid-slot."""

    def __init__(self, context: Context, sliver: float = 0) -> None:
        """An upload with only `sliver` of the next slot left to it counts as due in this one."""
        self._any = any(cost.prepare_cycles for costs in context.variants for cost in costs)
        self._slot = context.slot * (ROUNDING + sliver)

    def under_way(self, window: Window, uploads: Flags) -> Flags:
        """By device, whether its CPU has an upload to prepare, counting this slot's."""
        if not self._any:
            return np.zeros(len(uploads), bool)
        earlier = window.radio_backlog[0] > window.radio_queue.work.sum(axis=1) * ROUNDING
        return np.asarray(earlier | (uploads & (window.prepare_cycles[0] > 0)))

    def radio_queue(self, window: Window, uploads: Flags) -> tuple[Waiting, Flags]:
        """The queue with this slot's uploads, and where it lacks one that is due in this slot."""
        old, time_given = window.radio_queue, (window.deadline - window.set_aside)[0]
        lacking = self.under_way(window, uploads)
        if self._any:
            pressing = (window.cpu_queue.time_left <= self._slot).any(axis=1)
            lacking &= pressing | (uploads & (time_given <= self._slot))
            uploads = uploads & (window.prepare_cycles[0] == 0)
        return joined_by(old, uploads, window.size[0], time_given), lacking
