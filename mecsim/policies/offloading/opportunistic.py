"""Greedy's choices, with a radio that waits for good slots."""

import numpy as np

from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.policies.blind_spots import Part, warn_of_blind_spots, warn_of_longer_deadlines
from mecsim.policies.offloading.lost_causes import LostCauses
from mecsim.policies.offloading.simple import lower_of, may_outspend
from mecsim.policies.offloading.steering import Preparations
from mecsim.policies.offloading.water_level import Radios, WaterLevels


class Opportunistic(Policy):
    """Decides like greedy, and sends more in good slots and less in bad ones."""

    steers_drain = takes_lists = True
    takes_graphs = False

    def check_scenario(self, outline: Outline) -> None:
        if outline.tasks_wait:
            spots: tuple[Part, ...] = "slow fading", "shared band", "modem", "limits"
            warn_of_blind_spots(outline, "opportunistic", *spots, "interference")

    def setup(self, context: Context) -> None:
        self.windowed = not (context.tasks_wait or may_outspend(context))
        self._preparations = Preparations(context, sliver=0.25)
        self._lost_causes = LostCauses(context)
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context, self._planned_for = context, np.empty(0)
        if context.tasks_wait:
            self._lost_causes.changed(context)

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        action = lower_of(window.local_energy, window.offload_energy)
        if not self._context.tasks_wait:
            return Decision(action=action)
        queue, lacking = self._preparations.radio_queue(window, action[0] == OFFLOAD)
        relative_gain = (window.gain / window.mean_gain)[0]
        rate = self._levels_for(window).rates(queue.work, queue.time_left, relative_gain)
        self._lost_causes.hold_back(rate, queue, relative_gain, window.gain_quantile[0])
        # A cap on the rate, unlike a power, holds on whatever share of the band the device gets.
        power = np.where(lacking, np.nan, self._context.max_power)
        return Decision(action=action, power=power, max_rate=np.where(lacking, np.nan, rate))

    def _levels_for(self, window: Window) -> WaterLevels:
        context, link = self._context, np.vstack([window.mean_gain, window.bandwidth])
        if not np.array_equal(link, self._planned_for):  # devices may move
            mean_gain, bandwidth = self._planned_for = link
            noise = context.noise_power * bandwidth / context.bandwidth
            drop_cost = (context.profiles * context.drop_cost).sum(axis=1)
            radios = Radios(
                bandwidth=bandwidth,
                peak_snr=context.max_power * mean_gain / noise,
                circuit=context.circuit_power / context.max_power,
                penalty=drop_cost / (context.max_power * context.slot),
            )
            longest = max(deadlines[-1] for deadlines in context.deadlines)
            self._levels = WaterLevels(context, radios, longest)
            self._lost_causes.plan(mean_gain, bandwidth)
        return self._levels
