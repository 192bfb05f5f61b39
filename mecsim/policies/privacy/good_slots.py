"""Lets each member send more in its good slots, as the group's weakest radio would.

It keeps its own account of the bits that are left, from the bookings and the gains' quantiles
alone. So nothing that a radio does can depend on whose task it carries, or how far away it is.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.policies.offloading.water_level import Radios, WaterLevels, rate_for

_BITS, _TIME_LEFT, _LEAD = range(3)


class _Account(NamedTuple):
    held: Floats  # devices × fields × its uploads, most urgent first
    counts: Integers  # by device
    paced_in: Integers  # by device: the last slot in which it sent an upload of that slot alone
    slot: float


class GoodSlots:
    def __init__(self, devices: int, ring: int, slot: float) -> None:
        held = np.empty((devices, 3, ring + 1))  # what is never written takes no memory
        self._account = _Account(held, np.zeros(devices, np.int64), np.full(devices, -1), slot)

    def plan(
        self, context: Context, group_of: Integers, groups: Records, needs: Records, longest: float
    ) -> None:
        peak_power = groups["peak_snr"] * groups["power_for_snr"]  # of all members
        with np.errstate(divide="ignore"):  # rounded, so that groups share their plans
            circuit = 2 ** np.rint(np.log2(groups["circuit_power"] / peak_power))
        penalty = needs["drop_cost"].mean(axis=1) / (peak_power * context.slot)
        radios = groups["bandwidth"], groups["peak_snr"], circuit, penalty
        self._levels = WaterLevels(context, Radios(*(own[group_of] for own in radios)), longest)
        self._max_power = context.max_power

    def lower(self, starts: Records, on_air: tuple[Any, ...], max_rate: Floats) -> Floats:
        """Lower the limit in each cell on the air to the rate to send at. Return the power, which
        is NaN where the usual pace applies instead."""
        power: Floats = self._max_power.take(on_air[1])
        _lower(self._account, self._levels.plans, starts, on_air, max_rate, power)
        return power


@in_place
def _lower(
    account: _Account, plans: Any, starts: Records, on_air: Any, max_rate: Floats, power: Floats
) -> None:
    (slots, devices, gains), counts = on_air, account.counts
    holders, started, slot, anyone = 0, 0, -1, False
    for count in counts:
        holders += count > 0
    for cell in range(np.uint64(len(devices))):
        device = np.uint32(devices[cell])
        if slots[cell] > slot:
            slot = slots[cell]
            while started < len(starts) and starts[started].slot == slot:
                holders, started = holders + _admit(account, starts[started]), started + 1
            anyone = holders > 0
        held, count, rate = account.held[device], counts[device], 0.0
        if account.paced_in[device] == slot:
            power[cell] = math.nan
        elif anyone:
            if count:
                uploads = held[_BITS, :count], held[_TIME_LEFT]
                rate = rate_for(plans, device, *uploads, gains[cell], max_rate[cell])
            max_rate[cell] = rate
        counts[device] = _send(held, count, rate, account.slot)
        holders -= count > 0 and not counts[device]


@inlined
def _admit(account: _Account, start: Any) -> bool:
    """Take in an upload that starts, and tell whether its device held none."""
    lead, ends, held = start.lead, start.lead + start.airtime, account.held[start.device]
    if not (start.bits and ends > lead):
        return False
    place = account.counts[start.device]
    while place and held[_TIME_LEFT, place - 1] > ends * ROUNDING:
        for field in range(3):
            held[field, place] = held[field, place - 1]
        place -= 1
    # A little over, so that rounding never leaves the radio with bits unknown to us.
    held[_BITS, place] = start.bits * ROUNDING**2
    held[_TIME_LEFT, place], held[_LEAD, place] = ends, lead
    account.counts[start.device] += 1
    account.paced_in[start.device] = start.slot if ends <= account.slot * ROUNDING else -1
    return bool(account.counts[start.device] == 1)


@inlined
def _send(held: Floats, count: int, rate: float, slot: float) -> int:
    """Go through a slot, and return how many uploads are left. Where the radio may have sent more
    than we know, it only ends sooner."""
    now, kept = 0.0, 0
    for place in range(count):
        bits, time_left = held[_BITS, place], held[_TIME_LEFT, place]
        now = max(now, held[_LEAD, place])
        needed = bits / rate if rate else math.inf
        seconds = min(needed, max(min(time_left, slot) - now, 0.0))
        now += seconds
        if seconds * ROUNDING < needed and time_left > slot * ROUNDING:
            held[_BITS, kept] = bits - rate * seconds
            held[_TIME_LEFT, kept], held[_LEAD, kept] = time_left - slot, 0
            kept += 1
    return kept
