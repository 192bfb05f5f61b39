"""LODCO: Mao, Zhang and Letaief, IEEE JSAC 34(12), 2016, arXiv 1605.05488."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Joules, Positive, Seconds
from mecsim.model.jit.arrays import Floats, Integers, in_place
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.policies.blind_spots import warn_of_longer_deadlines
from mecsim.policies.offloading.simple import require_one_slot_tasks


@dataclass(kw_only=True)
class Lodco(Policy):
    """LODCO, for devices that harvest energy: the fuller the battery, the faster tasks run."""

    v: Positive = 1.6e-4  # V, in J²/s
    min_energy: Annotated[Joules, Field(gt=0)] = 2e-5  # E_min: a task spends at least this
    drop_penalty: Seconds = 2e-3  # φ

    takes_graphs = False

    def check_scenario(self, outline: Outline) -> None:
        if not outline.scenario.devices.have_batteries:
            raise InputError("lodco steers by the battery's level. Add devices.battery")
        require_one_slot_tasks(outline, "lodco")

    def setup(self, context: Context) -> None:
        self._context = context
        cycles = max(cost.local_cycles or 0 for cost in context.costs)
        computing = context.capacitance * cycles * context.max_frequency**2
        dearest = np.maximum(computing, context.max_power * context.slot)
        reserve = np.minimum(dearest, context.max_draw)
        self._target = reserve + self.v * self.drop_penalty / self.min_energy  # θ
        if (short := context.battery_capacity < self._target * (1 - 1e-6)).any():
            context.warn(
                f"it aims at a level of {self._target[short].max() * 1e3:.3g} mJ, which is above "
                "the battery's capacity, so it spends less than it could. Lower v"
            )

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        weight = self._target - window.battery
        local = window.best_local(weight, self.v, min_energy=self.min_energy)
        offload = window.best_offload(weight, self.v, min_energy=self.min_energy)
        action, duration = np.empty(window.shape, np.int8), np.empty(window.shape)
        _take_lowest(*local, *offload, weight, self.v, self.drop_penalty, action, duration)
        return Decision(action=action, duration=duration)


@in_place
def _take_lowest(
    local_time: Floats,
    local_energy: Floats,
    offload_time: Floats,
    offload_energy: Floats,
    weight: Floats,
    v: float,
    drop_penalty: float,
    action: Integers,
    duration: Floats,
) -> None:
    for device in range(weight.shape[1]):
        cell = 0, device
        lowest, action[cell], duration[cell] = v * drop_penalty, DROP, math.nan
        per_joule = (
            float(weight[cell]) if weight[cell] > -math.inf else 0.0
        )  # free, with no battery
        for choice, seconds, energy in (
            (LOCAL, local_time[cell], local_energy[cell]),
            (OFFLOAD, offload_time[cell], offload_energy[cell]),
        ):
            score = float(per_joule * energy + v * seconds)
            if energy < math.inf and score < lowest:
                lowest, action[cell], duration[cell] = score, choice, seconds
