"""Lets each member send more in its good slots, as the group's weakest radio would.

It keeps its own account of the bits that are left, from the bookings and the gains' quantiles
alone. So nothing that a radio does can depend on whose task it carries, or how far away it is.
"""

import math

import numpy as np

from mecsim.model.arrays import Flags, Floats, Integers, Records, in_place
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.policies.water_level import Radios, WaterLevels

_BITS, _TIME_LEFT, _LEAD = range(3)


class GoodSlots:
    def __init__(self, devices: int, slot: float) -> None:
        self._slot = slot
        self._open = np.zeros((3, devices, 2))  # each device's uploads, most urgent first
        self._counts = np.zeros(devices, np.int64)

    def plan(
        self, context: Context, group_of: Integers, groups: Records, needs: Records, longest: float
    ) -> None:
        peak_power = groups["peak_snr"] * groups["power_for_snr"]  # of all members
        with np.errstate(divide="ignore"):  # rounded, so that groups share their plans
            circuit = 2 ** np.rint(np.log2(groups["circuit_power"] / peak_power))
        penalty = needs["drop_cost"].mean(axis=1) / (peak_power * self._slot)
        radios = groups["bandwidth"], groups["peak_snr"], circuit, penalty
        self._levels = WaterLevels(context, Radios(*(own[group_of] for own in radios)), longest)

    def lower(self, max_rate: Floats, starts: Floats, gain: Floats) -> Flags:
        """Lower each limit to the rate to send at. Return where the usual pace applies instead."""
        paced = np.zeros(gain.shape, bool)
        for row in range(len(gain)):
            most = _admit(self._open, self._counts, starts, row, self._slot, paced[row])
            if most:
                rates = self._levels.rates(self._open[_BITS], self._open[_TIME_LEFT], gain[row])
                _send(self._open, self._counts, rates, self._slot, paced[row], max_rate[row])
            if most == self._open.shape[2]:
                self._open = np.dstack([self._open, np.zeros_like(self._open)])
        return paced


@in_place
def _admit(
    held: Floats, counts: Integers, starts: Floats, row: int, slot: float, paced: Flags
) -> int:
    """Take in the uploads that start in a slot, and return the most that any device holds."""
    most = 0
    for device in range(len(counts)):
        lead, airtime, bits = starts[0, row, device], starts[1, row, device], starts[2, row, device]
        if bits and lead + airtime > lead:
            place = counts[device]
            while place and held[_TIME_LEFT, device, place - 1] > (lead + airtime) * ROUNDING:
                for field in range(3):
                    held[field, device, place] = held[field, device, place - 1]
                place -= 1
            # A little over, so that rounding never leaves the radio with bits unknown to us.
            held[_BITS, device, place] = bits * ROUNDING**2
            held[_TIME_LEFT, device, place], held[_LEAD, device, place] = lead + airtime, lead
            counts[device] += 1
            paced[device] = lead + airtime <= slot * ROUNDING
        most = max(most, counts[device])
    return most


@in_place
def _send(
    held: Floats, counts: Integers, rates: Floats, slot: float, paced: Flags, max_rate: Floats
) -> None:
    """Go through a slot. Where the radio may have sent more than we know, it only ends sooner."""
    for device in range(len(counts)):
        rate = 0.0 if paced[device] else min(rates[device], max_rate[device])
        if not paced[device]:
            max_rate[device] = rate
        now, kept = 0.0, 0
        for place in range(counts[device]):
            bits, time_left = held[_BITS, device, place], held[_TIME_LEFT, device, place]
            now = max(now, held[_LEAD, device, place])
            needed = bits / rate if rate else math.inf
            seconds = min(needed, max(min(time_left, slot) - now, 0.0))
            now += seconds
            held[_BITS, device, place] = 0
            if seconds * ROUNDING < needed and time_left > slot * ROUNDING:
                held[_BITS, device, kept] = bits - rate * seconds
                held[_TIME_LEFT, device, kept], held[_LEAD, device, kept] = time_left - slot, 0
                kept += 1
        counts[device] = kept
