"""The least energy plus weighted latency and loss of quality."""

import numpy as np

from mecsim.model.jit.arrays import Floats
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.window import BestDuration, Window
from mecsim.policies.offloading.simple import have_batteries


class Weighted(Policy):
    """Takes the option and the duration of least cost, under the weights of `tasks`."""

    windowed = takes_lists = True
    takes_graphs = False

    def setup(self, context: Context) -> None:
        self.windowed &= not have_batteries(context)
        self._weight, self._drop_cost = context.latency_weight, context.drop_cost
        self._quality_weight = context.quality_weight

    def decide(self, window: Window) -> Decision:
        local, offload = window.best_local(1, self._weight), window.best_offload(1, self._weight)
        staying, leaving = self._cost(local), self._cost(offload)
        if self._quality_weight:
            quality = window.as_variant(window.best_variant(offload.duration)).quality
            leaving = leaving + self._quality_weight * (1 - quality)
        action = np.where(leaving < staying, OFFLOAD, LOCAL)
        action[np.minimum(staying, leaving) > self._drop_cost[window.device, window.type]] = DROP
        duration = np.where(action == OFFLOAD, offload.duration, local.duration)
        return Decision(action=action, duration=np.where(action == DROP, np.nan, duration))

    def _cost(self, option: BestDuration) -> Floats:
        return option.energy + self._weight * option.duration if self._weight else option.energy
