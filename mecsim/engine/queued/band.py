"""Divides each node's band among the devices that send in a slot."""

import math

from mecsim.engine.orders import Orders
from mecsim.engine.queued import pieces, radio
from mecsim.engine.queued.pieces import Queues
from mecsim.model.arrays import Floats, Integers, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import given
from mecsim.model.window import RADIO


@inlined
def divide(
    queues: Queues,
    orders: Orders,
    row: int,
    slot: int,
    gain: Floats,
    attached: Integers,
    by_node: Floats,
    bands: Floats,
) -> int:
    """Senders with no share of their own split the rest. Return one that asks too much, or -1."""
    for node in range(len(by_node)):
        by_node[node, 0] = by_node[node, 1] = 0  # the shares asked for, and those who did not ask
    for device in range(len(bands)):
        willing = given(orders.power, row, device, 1) and given(orders.max_rate, row, device, 1)
        sends = gain[row, device] > 0 and willing and radio.has_work(queues, device, slot)
        bands[device] = 0
        if sends and not queues.budget[device]:
            pieces.mark_starved(queues.pool, queues.heads[RADIO, device])
        elif sends:
            bands[device] = asked = given(orders.band, row, device, math.nan)
            by_node[attached[device], 1] += math.isnan(asked)
            by_node[attached[device], 0] += 0 if math.isnan(asked) else asked
            if by_node[attached[device], 0] > ROUNDING:
                return device
    for device in range(len(bands)):
        if math.isnan(bands[device]):
            bands[device] = max(1 - by_node[attached[device], 0], 0) / by_node[attached[device], 1]
    return -1
