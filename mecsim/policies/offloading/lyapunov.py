"""Drift-plus-penalty control of a device's two queues, after Neely (2010)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mecsim.inputs.schema.units import Joules
from mecsim.model.jit.arrays import Floats, compiled
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.plugins.window_frame import Waiting
from mecsim.model.radio import link_rate
from mecsim.policies.blind_spots import Part, warn_of_blind_spots
from mecsim.policies.offloading.simple import lower_of
from mecsim.policies.offloading.steering import Preparations, joined_by

_LAST_PART = 0.1  # of a job's time, in which its deadline takes over


@dataclass(kw_only=True)
class Lyapunov(Policy):
    """Drift-plus-penalty control, which trades delay for energy.

    A task joins the shorter of the CPU's and the radio's queues, and a longer queue is served
    faster. Queues are measured in the device's mean tasks.
    """

    price: Annotated[Joules, Field(gt=0)] = 1e-7  # of one task in a queue; 1/V

    steers_drain = True
    takes_graphs = False

    def check_scenario(self, outline: Outline) -> None:
        spots: tuple[Part, ...] = "circuit", "shared band", "modem", "limits", "interference"
        warn_of_blind_spots(outline, "lyapunov", *spots)

    def setup(self, context: Context) -> None:
        cycles = [
            c.edge_cycles if c.local_cycles is None else c.local_cycles for c in context.costs
        ]
        self._cycles = np.maximum(context.profiles @ cycles, 1)
        self._bits = np.maximum(context.profiles @ [c.upload_bits for c in context.costs], 1e-9)
        self._preparations = Preparations(context)
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context = context

    def decide(self, window: Window) -> Decision:
        cpu = np.where(window.local_energy < np.inf, window.cpu_backlog / self._cycles, np.inf)
        radio = np.where(window.offload_energy < np.inf, window.radio_backlog / self._bits, np.inf)
        action = lower_of(cpu, np.nextafter(radio, -1, where=radio < np.inf, out=radio))
        uploads = action[0] == OFFLOAD
        cpu_queue = joined_by(
            window.cpu_queue, action[0] == LOCAL, window.cycles[0], window.deadline[0]
        )
        radio_queue, lacking = self._preparations.radio_queue(window, uploads)
        # While the last work drains, the pressure stays as if tasks still came.
        if window.start < self._context.slots:
            self._cpu_length = cpu_queue.work.sum(axis=1) / self._cycles
            self._radio_length = radio_queue.work.sum(axis=1) / self._bits
        # A preparation that waited for its last tenth would leave its upload no time.
        preparing = self._preparations.under_way(window, uploads)
        return Decision(
            action=action,
            frequency=np.where(preparing, np.nan, self._frequency(cpu_queue)),
            power=np.where(lacking, np.nan, self._context.max_power),
            max_rate=np.where(lacking, np.nan, self._rate(radio_queue, window)),
        )

    def _frequency(self, queue: Waiting) -> Floats:
        """f = √(price·Q/(3·κ·C))."""
        context, length = self._context, self._cpu_length
        wanted = np.sqrt(self.price * length / (3 * context.capacitance * self._cycles))
        return np.minimum(_bounded(wanted, *queue, context.slot), context.max_frequency)

    def _rate(self, queue: Waiting, window: Window) -> Floats:
        """What p = price·Q·W/(b·ln 2) − N₀·W/h carries. The radio itself keeps to p_max."""
        context, length = self._context, self._radio_length
        density = context.noise_power / context.bandwidth
        slope = self.price * length * window.gain[0] / (self._bits * density)
        wanted = link_rate.rate_at_slope(slope, window.bandwidth[0])
        return _bounded(wanted, *queue, context.slot)


@compiled
def _bounded(
    wanted: Floats, work: Floats, time_left: Floats, time_given: Floats, slot: float
) -> Floats:
    """No faster than empties the queue in this slot, nor slower than the pace of pressing jobs."""
    speeds = np.empty(len(wanted))
    for device in range(len(wanted)):
        due, pace = 0.0, 0.0
        for place in range(work.shape[1]):
            due, left = due + work[device, place], time_left[device, place]
            if left - slot < _LAST_PART * time_given[device, place] and left > 0:
                pace = max(pace, due / left)
        speeds[device] = max(min(wanted[device], due / slot), pace)
    return speeds
