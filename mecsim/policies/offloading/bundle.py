"""Bundle: holds uploads back, so that many share one waking of the modem.

It follows TailEnder (Balasubramanian, Balasubramanian and Venkataramani, 2009).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mecsim.inputs.schema.units import Seconds
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.radio import link_rate
from mecsim.policies.blind_spots import warn_of_blind_spots
from mecsim.policies.offloading import holding
from mecsim.policies.offloading.simple import lower_of, may_outspend

_CONSTANTS = ("promotion", "tail", "tail_power", "waking_energy")
# `release` is the slot of its latest planned sending, and `quiet` the time at which that ends.
_RADIO = np.dtype([*((name, "f8") for name in (*_CONSTANTS, "quiet")), ("release", "i8")])
_QUANTILES = (np.arange(8) + 0.5) / 8


class _Tasks(NamedTuple):
    slot: Integers
    device: Integers
    local_energy: Floats
    offload_energy: Floats
    due: Floats  # the seconds by which its upload must end
    sending: Floats  # the seconds that it should take
    company: Floats  # tasks a second


@dataclass(kw_only=True)
class Bundle(Policy):
    """Holds uploads back, so that several share one waking of the modem.

    The first task waits as long as it can, the others join it, and one that comes early in a tail
    goes at once. A task is computed if that costs less than its upload would add.
    """

    deadline_margin: Seconds | None = None  # left to spare by a held upload; by default, a little

    windowed = takes_lists = True
    takes_graphs = False

    def check_scenario(self, outline: Outline) -> None:
        if outline.scenario.devices.have_modems:
            warn_of_blind_spots(outline, "bundle", "latency")

    def setup(self, context: Context) -> None:
        self.windowed &= not may_outspend(context)
        self._radios = radios = np.empty(context.device_count, _RADIO)
        for name in _CONSTANTS:
            radios[name] = getattr(context, name)
        radios["quiet"], radios["release"] = -math.inf, -1
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context, self._holds = context, context.waking_energy.any()
        self._company = holding.company_rates(context)
        margin = math.nan if self.deadline_margin is None else self.deadline_margin
        self._terms = float(context.slot), holding.spare_share(context), float(margin)

    def decide(self, window: Window) -> Decision:
        local, offload = window.local_energy, window.offload_energy
        if not self._holds:
            return Decision(action=lower_of(local, offload))
        due, company = window.deadline - window.set_aside, self._company[window.device, window.type]
        lists = window.slot, window.device, local, offload, due, self._sending(window), company
        action, delay = _plan(tuple(own.ravel() for own in lists), self._radios, self._terms)
        delay = delay.reshape(window.shape)
        return Decision(action=action.reshape(window.shape), delay=delay, piggyback=True)

    def _sending(self, window: Window) -> Floats:
        """At full speed, with the mean rate over the fading where the device is now."""
        context, device, bandwidth = self._context, window.device, window.bandwidth
        noise = bandwidth * (context.noise_power / context.bandwidth)[device]
        snr = context.max_power[device] * window.mean_gain / noise
        limits = context.min_snr[0], context.max_snr[0]
        gains = context.relative_gain(_QUANTILES)
        rates = [link_rate.rate_within(snr * gain, bandwidth, *limits) for gain in gains]
        return np.asarray(window.size / np.mean(rates, axis=0).clip(1e-30))


@compiled
def _plan(lists: Any, radios: Records, terms: Any) -> tuple[Integers, Floats]:
    tasks, (slot, spare_share, margin) = _Tasks(*lists), terms
    action, delays = np.empty(len(tasks.slot), np.int8), np.zeros(len(tasks.slot))
    for entry, now in enumerate(tasks.slot):
        radio, company = radios[tasks.device[entry]], tasks.company[entry]
        action[entry] = LOCAL if tasks.local_energy[entry] < math.inf else DROP
        if tasks.offload_energy[entry] == math.inf:
            continue
        due = tasks.due[entry] - radio.promotion
        sending = tasks.sending[entry] * (1 + company * due)  # of the whole bundle
        delay, added = holding.longest_hold(due, sending, slot, spare_share, margin), 0.0
        if radio.release >= now:
            delay = min(delay, radio.release - now)
        else:
            modem, pause = (
                (radio.tail, radio.tail_power, radio.waking_energy),
                now * slot - radio.quiet,
            )
            at_once = holding.cost_of_pause(pause, *modem)
            added = holding.cost_of_pause(pause + delay * slot, *modem) / (
                1 + company * delay * slot
            )
            if at_once <= added and (pause <= radio.tail or not at_once):
                delay, added = 0, at_once
        if tasks.offload_energy[entry] - radio.waking_energy + added < tasks.local_energy[entry]:
            action[entry], delays[entry], starts = OFFLOAD, delay, (now + delay) * slot
            if now + delay != radio.release:
                wakes = radio.release >= now or starts > radio.quiet + radio.tail
                radio.release, radio.quiet = now + delay, starts + radio.promotion * wakes
            radio.quiet += tasks.sending[entry]
    return action, delays
