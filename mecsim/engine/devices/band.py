"""Divides each node's band among the devices that send in a slot."""

import math

from mecsim.engine.devices import pieces
from mecsim.engine.devices.pieces import Queues
from mecsim.model.jit.arrays import Floats, Integers, Records, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.pricing.prices import NONE


@inlined
def divide(queues: Queues, busy: Integers, links: Records, by_node: Floats) -> int:
    """Senders with no share of their own split the rest. Return one that asks too much, or NONE."""
    for device in busy:
        node = links[device].attached
        by_node[node, 0] = by_node[node, 1] = 0  # the shares asked for, and those who did not ask
    for device in busy:
        link = links[device]
        sends = link.gain > 0 and link.power != 0
        if sends and not queues.budget[device]:
            pieces.mark_starved(queues.pool, queues.heads[RADIO, device])
        link.band = link.band if sends and queues.budget[device] else 0
        by_node[link.attached, 1] += math.isnan(link.band)
        by_node[link.attached, 0] += 0 if math.isnan(link.band) else link.band
        if by_node[link.attached, 0] > ROUNDING:
            return int(device)
    for device in busy:
        link = links[device]
        if math.isnan(link.band):
            link.band = max(1 - by_node[link.attached, 0], 0) / by_node[link.attached, 1]
    return NONE
