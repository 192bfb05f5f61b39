"""Holds back an upload that is expected to cost more from here on than missing its task would."""

import math

import numpy as np

from mecsim.model.arrays import Floats, Records, in_place, read_only
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.window import Waiting
from mecsim.policies.slot_choice import Fading, chance_to_carry, fading_of, in_good_slots
from mecsim.policies.weakest import Members, constants_of, law_of, snr_for

_MOST_PERSISTENCE = 0.3  # the correlation of neighbouring slots' quantiles


class LostCauses:
    def __init__(self, context: Context) -> None:
        self._devices = Members(np.arange(context.device_count))
        self._previous = np.zeros(context.device_count)
        self._pairs, self._agreement = -context.device_count, 0.0

    def changed(self, context: Context) -> None:
        self._context = context
        self._fading = fading_of(context, law_of(context, good_slots=True))

    def plan(self, mean_gain: Floats, bandwidth: Floats) -> None:
        link = mean_gain, bandwidth
        self._radios = constants_of(self._context, self._devices, *link, in_step=False)[0]
        # A queue does not say what type an upload has, so it may be the dearest to miss.
        self._drop_cost = self._context.drop_cost.max(axis=1)

    def hold_back(self, rates: Floats, queue: Waiting, gain: Floats, quantile: Floats) -> None:
        """Set the rate to 0 for each of them. The gain is over its mean."""
        if self._fades_afresh(quantile):
            known = self._fading, self._radios, self._drop_cost, self._context.slot
            _hold_back(*known, read_only(queue.work), read_only(queue.time_left), gain, rates)

    def _fades_afresh(self, quantile: Floats) -> bool:
        """Where fades last, a good one can carry what the law of one slot calls hopeless."""
        centred = quantile - 0.5
        self._agreement += 12 * float(centred @ self._previous)
        self._previous, self._pairs = centred, self._pairs + len(centred)
        return self._agreement + 2 * math.sqrt(self._pairs) < _MOST_PERSISTENCE * self._pairs


@in_place
def _hold_back(
    fading: Fading,
    radios: Records,
    drop_cost: Floats,
    slot: float,
    bits: Floats,
    time_left: Floats,
    gains: Floats,
    rates: Floats,
) -> None:
    for device in range(len(rates)):
        # The radio serves in order of deadline, so holding one back would hold up any behind it.
        if not rates[device] or (bits.shape[1] > 1 and bits[device, 1]):
            continue
        radio, rate, later = radios[device], rates[device], time_left[device, 0] - slot
        seconds = min(bits[device, 0] / rate, time_left[device, 0], slot)
        power = snr_for(radio, rate, 1.0) / gains[device] * radio.power_for_snr
        cost, left = seconds * (power + radio.circuit_power), bits[device, 0] - rate * seconds
        if left > bits[device, 0] * (ROUNDING - 1) and later > 0:
            slots = math.ceil(later / (slot * ROUNDING))
            cost += in_good_slots(fading, radio, left, slots, later / slots)[0]
            cost += drop_cost[device] * (1 - chance_to_carry(radio, left / later, slots))
        if cost > drop_cost[device]:
            rates[device] = 0
