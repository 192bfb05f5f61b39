"""Holds back an upload that is expected to cost more from here on than missing its task would."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Records, in_place, inlined, read_only, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window_frame import Waiting
from mecsim.policies.offloading.slot_choice import Fading, fading_of, in_good_slots
from mecsim.policies.privacy.weakest import (
    Members,
    chance_to_carry,
    constants_of,
    fastest_rate,
    law_of,
    snr_for,
    step_of,
)

_MOST_PERSISTENCE = 0.3  # the correlation of neighbouring slots' quantiles
_DOUBTFUL = 0.1  # of E₀: the expected cost from which other rates are tried
_CLEARLY_LESS = 0.95
_EXACT_SLOTS, _STEPS = 3, 10  # the last slots, in which so many rates are tried


class _Upload(NamedTuple):
    fading: Fading
    radio: Any
    worth: float  # E₀
    bits: float
    seconds: float
    slot: float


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
        """Change the doubtful ones' rates, to 0 if need be. The gain is over its mean."""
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
        radio, gain, worth = radios[device], gains[device], drop_cost[device]
        upload = _Upload(fading, radio, worth, bits[device, 0], time_left[device, 0], slot)
        slots = math.ceil(upload.seconds / (slot * ROUNDING))
        cost = _cost_at(upload, rates[device], gain, slots)
        if cost > _DOUBTFUL * worth and 1 < slots <= _EXACT_SLOTS:
            # The water level is planned as if no upload were ever given up.
            least, most = cost * _CLEARLY_LESS, min(upload.bits / slot, fastest_rate(radio, gain))
            for step in range(_STEPS + 1):
                rate = most * step / _STEPS
                tried = _cost_at(upload, rate, gain, slots)
                if tried < least:
                    least = cost = tried
                    rates[device] = rate
        if cost > worth:
            rates[device] = 0


@subroutine
def _cost_at(upload: _Upload, rate: float, gain: float, slots: int) -> float:
    """Of sending at a rate in this slot, and of the slots that follow."""
    energy, left = _send(upload, upload.bits, rate, gain, min(upload.seconds, upload.slot))
    if not left:
        return energy
    if slots < 2:
        return energy + upload.worth
    later = upload.seconds - upload.slot
    if slots == 2:
        return energy + _in_one_slot(upload, left, later)
    if slots == _EXACT_SLOTS:
        return energy + _in_two_slots(upload, left, later)
    energy += in_good_slots(upload.fading, upload.radio, left, slots - 1, later / (slots - 1))[0]
    return energy + upload.worth * (1 - chance_to_carry(upload.radio, left / later, slots - 1))


@inlined
def _send(
    upload: _Upload, bits: float, rate: float, gain: float, time: float
) -> tuple[float, float]:
    """The energy, and the bits that are left."""
    radio, seconds = upload.radio, min(bits / rate, time) if rate else 0.0
    power = snr_for(radio, rate, 1.0) / gain * radio.power_for_snr + radio.circuit_power
    return seconds * power, bits - rate * seconds if bits > rate * seconds * ROUNDING else 0.0


@subroutine
def _in_one_slot(upload: _Upload, bits: float, seconds: float) -> float:
    """It is sent at any gain at which that is possible and worth it."""
    radio, law = upload.radio, upload.fading.law
    snr, circuit = min(snr_for(radio, bits, seconds), 1e200), radio.circuit_power * seconds
    signal = snr * radio.power_for_snr * seconds  # at the mean gain
    step = step_of(law, max(snr / radio.peak_snr, signal / max(upload.worth - circuit, 1e-300)))
    sent = signal * law.inverse_above[step] + law.chance_above[step] * (circuit - upload.worth)
    return float(upload.worth + min(sent, 0.0))


@subroutine
def _in_two_slots(upload: _Upload, bits: float, seconds: float) -> float:
    total, slot, gains = 0.0, upload.slot, upload.fading.typical_gains
    for gain in gains:
        least, most = math.inf, min(bits / slot, fastest_rate(upload.radio, gain))
        for step in range(_STEPS + 1):
            energy, left = _send(upload, bits, most * step / _STEPS, gain, slot)
            least = min(
                least, energy + (_in_one_slot(upload, left, seconds - slot) if left else 0.0)
            )
        total += least
    return total / len(gains)
