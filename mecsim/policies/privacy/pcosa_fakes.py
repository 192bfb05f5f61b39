"""When PCOSA can send a fake, and how long it gives one."""

import numpy as np

from mecsim.model.jit.arrays import Flags, Floats, Integers
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import LOCAL
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE


class Fakes:
    """A fake has the whole slot or, if tasks of its type can wait, their longest deadline.

    A long one meets many gains, so it is possible if it would be at the mean.
    """

    def __init__(self, context: Context) -> None:
        self.least_gain = context.least_fake_gain.copy()  # devices × types
        self._slot = context.slot * ROUNDING
        self._longest = np.array([deadlines[-1] for deadlines in context.deadlines])
        self._long_types = np.flatnonzero(self._longest > self._slot)
        self._airtime = np.full(self.least_gain.shape, np.nan)
        self.are_long = bool(len(self._long_types))
        self._planned_for = np.empty(0)
        self._band_varies = context.sharing == "equal" and context.node_count > 1

    def follow(self, window: Window) -> None:
        """Plan the long fakes again if the devices have moved."""
        if not self.are_long:
            return
        links = window.links
        link = np.array([links.mean_gain, links.bandwidth])
        if not np.array_equal(link, self._planned_for):
            self._planned_for = link
            for task_type in self._long_types:
                seconds = links.fake_airtime(task_type, self._longest[task_type])
                self._airtime[:, task_type] = seconds
                self.least_gain[:, task_type] = np.where(seconds < np.inf, 0, np.inf)

    def airtime(self, window: Window, fake: Integers) -> Floats | None:
        if not self.are_long:
            return None
        return np.where(fake == NONE, np.nan, self._airtime[window.device, fake])

    def withhold_impossible(self, window: Window, fake: Integers) -> None:
        """A device that moves to a fuller cell has less band than `least_gain` counts on."""
        if self._band_varies:
            fake[(self._longest[fake] <= self._slot) & np.isinf(window.price_fake(fake))] = NONE

    def unaffordable(self, window: Window, action: Integers, fake: Integers) -> Flags:
        """The fakes that the battery cannot start on, after a task that must end in this slot."""
        urgent = (action == LOCAL) & (window.deadline <= self._slot)
        reserved = np.where(urgent, window.local_energy, 0)
        is_long = self._longest[fake] > self._slot
        energy = reserved + np.where(is_long, 0, window.price_fake(fake))
        budget = window.budget
        return np.asarray((fake != NONE) & ((energy > budget * ROUNDING) | (budget == 0)))
