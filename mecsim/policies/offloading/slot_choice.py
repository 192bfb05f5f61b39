"""Estimates for an upload that can wait for good slots. A group may be one device."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, subroutine
from mecsim.model.plugins.context import Context
from mecsim.policies.privacy.weakest import GainLaw, snr_for, without_outages

_GAINS = 256
_FEWEST_SLOTS, _SLOTS_STEP = 1 / 64, 1.3  # the times on the air that are tried


class Fading(NamedTuple):
    law: GainLaw
    inverse_of_best: Floats  # 1/g in the best parts of the time, as a geometric mean
    typical_gains: Floats  # equally likely
    steered: bool  # whether uploads wait for good slots


def fading_of(context: Context, law: GainLaw) -> Fading:
    falling = context.relative_gain(1 - (np.arange(_GAINS) + 0.5) / _GAINS)
    inverse = np.exp(-np.log(without_outages(falling)).cumsum() / np.arange(1, _GAINS + 1))
    falling = falling.clip(1e-300)
    return Fading(
        law, inverse, falling[_GAINS // 32 :: _GAINS // 16].copy(), len(law.inverse_of_chosen) > 1
    )


@subroutine
def in_good_slots(
    fading: Fading, group: Any, bits: float, slots: int, slot: float
) -> tuple[float, float, float]:
    """The least energy for some bits, the number of best slots that it uses, and their 1/g."""
    best, chosen = fading.inverse_of_best, fading.law.inverse_of_chosen
    # Slots are chosen as they come, and not with hindsight.
    blind = chosen[min(slots, len(chosen)) - 1] - best[(len(best) - 1) // slots]
    least, used = (math.inf, 0.0, 0.0), float(slots)
    while used > _FEWEST_SLOTS:
        inverse = best[int((len(best) - 1) * max(used, 1.0) / slots)] + blind
        snr = snr_for(group, bits, used * slot) * inverse
        if snr > group.peak_snr and least[0] < math.inf:
            break
        power = min(snr, group.peak_snr) * group.power_for_snr + group.circuit_power
        if used * slot * power < least[0]:
            least = used * slot * power, used, inverse
        used /= _SLOTS_STEP
    return least
