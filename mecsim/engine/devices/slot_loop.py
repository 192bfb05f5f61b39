"""The compiled loop that takes the busy devices through their slots."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine import uniforms
from mecsim.engine.devices import (
    band,
    battery,
    cpu,
    errands,
    intake,
    interference,
    lockstep,
    modem,
    pieces,
    transmitter,
)
from mecsim.engine.devices.battery import Supply
from mecsim.engine.devices.intake import Arrivals
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.orders.quotes import Orders, Steering
from mecsim.engine.pool import END
from mecsim.engine.radio.channels import Sky, Whereabouts, gain_at, step_at
from mecsim.engine.stages import CELLS_AT_ONCE
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, in_place, inlined
from mecsim.model.plugins.window_frame import CPU, RADIO
from mecsim.model.pricing.price_loops import given
from mecsim.model.pricing.prices import NONE

AIR_TYPES = ("i8", "i4", "i2", "?", "f8", "f8")


class _Aired(NamedTuple):
    slot: Integers
    device: Integers
    type: Integers
    first: Flags
    length: Floats
    bits: Floats


@in_place
def work_slots(
    slot: int,
    stop: int,
    held: Any,
    radios: Any,
    supplied: Any,
    drawn: Any,
    decided: Any,
    steered: Any,
    weather: Any,
    placed: Any,
    ether: Any,
    extras: bool | None,
    lists: Any,
) -> tuple[int, int, int]:
    """Return the slot reached, the entries of air, and any device that overfills the band.

    It stops early when the lists of air are full, or when an errand may have ended. `extras` are
    batteries, modems, errands, a shared band and lockstep. With None, Numba leaves them all out.
    """
    queues, supply, air = Queues(*held), Supply(*supplied), _Aired(*lists)
    tasks, orders, steering = Arrivals(*drawn), Orders(*decided), Steering(*steered)
    sky, where, counts, count = Sky(*weather), Whereabouts(*placed), queues.counts[0], 0
    links, by_node, modems, fellow, worst = radios
    luck = uniforms.state_at(sky.stream, slot * len(links))
    is_free = len(sky.drawn) > 0 and not len(by_node)  # whether a needless gain costs nothing
    while slot < stop and count + len(links) <= len(air.slot) and counts.segments <= CELLS_AT_ONCE:
        step, reported = step_at(where, slot), counts.completions
        if extras is not None:
            battery.open_slot(supply, queues, slot)
        intake.take_slot(queues, tasks, orders, supply.batteries, slot)
        _steer(steering, counts, slot, links)
        busy = queues.busy[0, : counts.busy]
        for device in busy:
            link = links[device]
            link.hardware = where.hardware_row[step, device]
            link.attached = where.node[step, device]
            if link.steered != slot + 1:
                link.frequency = link.power = link.band = link.min_rate = math.nan
                link.max_rate = math.inf
            if extras is not None and counts.awaits_errands:
                errands.steer(queues, device, slot, link)
            if queues.heads[CPU, device] != END:
                cpu.compute(queues, tasks.hardware[link.hardware], device, slot, link.frequency)
            sends = link.max_rate > 0 and (is_free or transmitter.has_work(queues, device, slot))
            link.gain = gain_at(sky, where, step, slot, luck, device) if sends else 0.0
            link.band = link.band if len(by_node) else 1.0
            may_wait = len(by_node) > 0 and len(modems) > 0
            if extras is not None and may_wait and modem.waits_all_slot(modems[device], slot):
                link.band = 0
        if extras is not None and len(by_node):
            greedy = band.divide(queues, busy, links, by_node)
            if greedy != NONE:
                return slot, count, greedy
        if ether is not None:
            interference.interfere(ether, queues, radios, tasks.hardware, step, slot)
        if extras is not None and len(fellow):
            lockstep.hold_to_worst(busy, links, tasks.hardware, fellow, worst)
        counts.busy = 0
        for device in busy:
            if queues.heads[RADIO, device] != END:
                link, hardware = links[device], tasks.hardware[links[device].hardware]
                sent = transmitter.send(queues, hardware, device, slot, link, modems, extras)
                air.slot[count], air.device[count] = slot, device
                air.type[count], air.length[count], air.bits[count], air.first[count] = sent
                count += sent[0] != NONE
                if ether is not None:
                    interference.tally(ether, hardware, link, device, slot, sent)
            busy[counts.busy] = device
            counts.busy += not pieces.is_idle(queues, device)
        if extras is not None:
            battery.close_slot(supply, queues, slot, reported)
        following = slot + 1
        if counts.awaits_errands and counts.completions:
            return following, count, NONE
        if not (counts.busy or len(supply.batteries)):
            following = tasks.slot[counts.entries] if counts.entries < len(tasks.slot) else stop
            following = min(following, stop)
        slot, luck = following, uniforms.ahead(sky.stream, luck, (following - slot) * len(links))
    return slot, count, NONE


@inlined
def _steer(steering: Steering, counts: Any, slot: int, links: Records) -> None:
    for entry in range(counts.steered, len(steering.slot)):
        if steering.slot[entry] > slot:
            break
        link = links[np.uint32(steering.device[entry])]
        link.steered, counts.steered = steering.slot[entry] + 1, entry + 1
        link.frequency = given(steering.frequency, entry, math.nan)
        link.power = given(steering.power, entry, math.nan)
        link.max_rate = given(steering.max_rate, entry, math.inf)
        link.band = given(steering.band, entry, math.nan)
        link.min_rate = given(steering.min_rate, entry, math.nan)
