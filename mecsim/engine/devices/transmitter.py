"""A device's radio: earliest deadline first, at the power that this slot's gain needs."""

import math
from typing import Any

import numpy as np

from mecsim.engine.accounting import journal
from mecsim.engine.devices import pieces
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.pool import END
from mecsim.engine.stages import Ending, fill_job
from mecsim.model import physics
from mecsim.model.jit.arrays import inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.pricing.prices import NONE

# One device in the slot that is being worked. NaN is "as usual".
LINK = np.dtype(
    [
        *((name, "f8") for name in ("gain", "band", "power", "max_rate", "frequency")),
        ("steered", "i8"),  # one more than the last slot for which the policy set any of those
        ("attached", "i4"),
        ("hardware", "u4"),  # its row
    ]
)


@inlined
def has_work(queues: Queues, device: int, slot: int) -> bool:
    """Whether an upload is released by the end of a slot."""
    member = queues.heads[RADIO, device]
    while member != END and queues.pool[member].release - (slot - queues.pool[member].origin) >= 1:
        member = queues.pool[member].next
    return bool(member != END)


@inlined
def send(
    queues: Queues, hardware: Any, device: int, slot: int, link: Any
) -> tuple[int, float, float, bool]:
    """Work through one slot. Return the air: the first type, the length, the bits and a start."""
    pool, now = queues.pool, 0.0
    shown, length, sent, starts = NONE, 0.0, 0.0, False
    while queues.heads[RADIO, device] != END:
        member = queues.heads[RADIO, device]
        if pool[member].due - (slot - pool[member].origin) <= now:
            elapsed = pieces.seconds_since_arrival(pool[member], slot, now, hardware.slot)
            journal.note_upload_abandoned(queues.journeys, pool[member], elapsed)
            pieces.unlink(queues, RADIO, device, member)
            pieces.complete(queues, member, 0.0, True, not pool[member].aired)
            continue
        if now >= 1:
            break
        member, stop = _next_up(queues, member, slot, now)
        rate, power = _rate_and_power(queues, hardware, member, slot, now, link)
        if not rate:
            now = stop
            continue
        piece, seconds = pool[member], (stop - now) * hardware.slot
        if min(seconds, piece.left / rate) * power > queues.budget[device] * ROUNDING:
            seconds = queues.budget[device] / power
            pieces.mark_starved(pool, queues.heads[RADIO, device])
        finishes = piece.left <= rate * seconds * ROUNDING
        # Short of the end only by rounding, it takes the whole time, so that equal lengths are.
        early = piece.left * ROUNDING < rate * seconds
        seconds = piece.left / rate if early else seconds
        bits = piece.left if finishes else rate * seconds
        if seconds:
            shown, starts = piece.type if shown == NONE else shown, starts | (not piece.aired)
            length, sent, piece.aired = length + seconds, sent + bits, True
            start = pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
            journal.note_sending(queues.journeys, piece, start, seconds, bits, link.attached)
        piece.left -= bits
        _pay(queues, device, piece, power * seconds)
        now = now + seconds / hardware.slot if early else stop
        if finishes:
            _deliver(queues, hardware, device, slot, member, now, link)
    return shown, length, sent, starts


@inlined
def _next_up(queues: Queues, member: int, slot: int, now: float) -> tuple[int, float]:
    """The most urgent released piece, and when the slot ends or a piece is next released or due."""
    chosen, stop = END, min(queues.pool[member].due - (slot - queues.pool[member].origin), 1.0)
    while member != END:
        piece = queues.pool[member]
        release = piece.release - (slot - piece.origin)
        if release > now:
            stop = min(stop, release)
        elif chosen == END:
            chosen = member
        member = piece.next
    return chosen, stop


@inlined
def _rate_and_power(
    queues: Queues, hardware: Any, member: int, slot: int, now: float, link: Any
) -> tuple[float, float]:
    if member == END or not link.gain * link.band:
        return 0.0, 0.0
    if link.power > 0 and link.max_rate < math.inf:  # the limit usually binds
        power = physics.power_for(hardware, link.max_rate, link.gain, link.band)
        if power <= link.power:
            return link.max_rate, power + hardware.circuit_power
    if math.isnan(link.power):
        rate = pieces.pace(queues.pool, member, slot, now) / hardware.slot
    else:
        rate = physics.rate_at(hardware, link.power, link.gain, link.band)
    rate = min(rate, link.max_rate)
    power = physics.power_for(hardware, rate, link.gain, link.band)
    if not power <= hardware.max_power * ROUNDING:
        power = hardware.max_power
        rate = physics.rate_at(hardware, power, link.gain, link.band)
    return rate, power + hardware.circuit_power


@inlined
def _pay(queues: Queues, device: int, piece: Any, energy: float) -> None:
    piece.energy += energy
    queues.budget[device] = max(queues.budget[device] - energy, 0.0)


@inlined
def _deliver(
    queues: Queues, hardware: Any, device: int, slot: int, member: int, now: float, link: Any
) -> None:
    """Hand a finished upload to the node, and pay for its download."""
    pieces.unlink(queues, RADIO, device, member)
    piece, counts = queues.pool[member], queues.counts[0]
    listening = hardware.receive_power * piece.downloading
    deaf = listening > queues.budget[device] * ROUNDING
    piece.starved |= deaf
    _pay(queues, device, piece, 0.0 if deaf else listening)
    job = queues.jobs[counts.jobs]
    elapsed = pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
    fill_job(job, piece, Ending(slot, now, elapsed, link.attached), hardware.slot)
    journal.note_delivery(queues.journeys, piece, elapsed, link.attached, deaf)
    job.fake |= piece.empty
    counts.jobs += 1
    pieces.complete(queues, member, 0.0, piece.empty | deaf, False)
