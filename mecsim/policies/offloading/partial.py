"""Partial offloading: the radio and the CPU work on one task at the same time."""

import numpy as np

from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.window import Window
from mecsim.policies.offloading.simple import have_batteries


class Partial(Policy):
    """Uploads the share of least energy, and drops only when no share is possible."""

    windowed = takes_lists = True
    takes_graphs = False

    def setup(self, context: Context) -> None:
        self.windowed &= not have_batteries(context)

    def decide(self, window: Window) -> Decision:
        share, energy = window.best_split()
        action = np.where(energy == np.inf, DROP, np.where(share > 0, OFFLOAD, LOCAL))
        return Decision(action=action, share=np.where((share > 0) & (share < 1), share, np.nan))
