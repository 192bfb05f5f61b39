"""Under interference or on a shared band, only the engine knows what the worst-off can send."""

import math

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Integers, Records, inlined


@inlined
def hold_to_worst(
    busy: Integers, links: Records, hardware: Records, fellow: Integers, worst: Floats
) -> None:
    """`fellow` is the first member of each device's group, and `worst` is room to work in."""
    for device in busy:
        worst[fellow[device]] = math.inf
    for device in busy:
        link = links[device]
        if link.band * link.gain:
            own = hardware[link.hardware]
            rate = physics.rate_at(own, own.max_power / physics.ROUNDING, link.gain, link.band)
            worst[fellow[device]] = min(worst[fellow[device]], rate)
    for device in busy:
        links[device].max_rate = min(links[device].max_rate, worst[fellow[device]])
