"""A device's radio: earliest deadline first, at the power that this slot's gain needs."""

import math
from typing import Any

import numpy as np

from mecsim.engine.accounting import journal
from mecsim.engine.devices import modem, pieces
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.pool import END
from mecsim.engine.stages import Ending, fill_job
from mecsim.model import physics, segments
from mecsim.model.jit.arrays import Records, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.pricing.prices import NONE

# One device in the slot that is being worked. NaN is "as usual".
LINK = np.dtype(
    [
        *((name, "f8") for name in ("gain", "band", "power", "max_rate", "min_rate")),
        ("frequency", "f8"),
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
    queues: Queues,
    hardware: Any,
    device: int,
    slot: int,
    link: Any,
    modems: Records,
    extras: bool | None,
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
        if extras is not None and len(modems) and member != END and link.gain and link.power != 0:
            ready = modem.wake(modems[device], queues, pool[member], slot, now)
            if ready > now:
                now = min(ready, stop)
                continue
        rate, power, duty = _rate_and_power(queues, hardware, member, slot, now, link)
        if not rate or (
            extras is not None
            and len(modems)
            and not modem.resume(modems[device], queues, pool[member], slot + now)
        ):
            now = stop
            continue
        piece = pool[member]
        seconds = whole = (stop - now) * hardware.slot
        if min(seconds, piece.left / rate) * power > queues.budget[device] * ROUNDING:
            seconds = queues.budget[device] / power
            pieces.mark_starved(pool, queues.heads[RADIO, device])
        finishes = piece.left <= rate * seconds * ROUNDING
        # Short of the end only by rounding, it takes the whole time, so that equal lengths are.
        early = piece.left * ROUNDING < rate * seconds
        seconds = piece.left / rate if early else seconds
        bits = piece.left if finishes else rate * seconds
        if len(queues.segments) and (seconds or finishes):
            counts, sending = queues.counts[0], (seconds * duty, bits, finishes)
            segments.note(queues.segments, counts.segments, piece, slot, *sending)
            counts.segments += 1
        if seconds:
            shown, starts = piece.type if shown == NONE else shown, starts | (not piece.aired)
            if extras is not None and len(modems):
                until = now + seconds / hardware.slot if seconds < whole else stop
                modem.note_sending(modems[device], piece, slot + until, (until - now) * (1 - duty))
                _release_riders(queues, device, slot, now)
            length, sent, piece.aired = length + seconds * duty, sent + bits, True
            start = pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
            journal.note_sending(queues.journeys, piece, start, seconds, bits, link.attached)
        piece.left -= bits
        pieces.pay(queues, piece, power * seconds)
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
def _release_riders(queues: Queues, device: int, slot: int, now: float) -> None:
    member = queues.heads[RADIO, device]
    while member != END:
        piece = queues.pool[member]
        if piece.piggybacks:
            piece.release = min(piece.release, (slot - piece.origin) + now)
        member = piece.next


@inlined
def _rate_and_power(
    queues: Queues, hardware: Any, member: int, slot: int, now: float, link: Any
) -> tuple[float, float, float]:
    """The mean rate and power, and the share of the time on the air.

    That is below 1 where a policy's limit is under the slowest rate, which then goes in bursts.
    """
    if member == END or not link.gain * link.band:
        return 0.0, 0.0, 1.0
    slowest = physics.slowest_rate(hardware, link.band)
    if link.power > 0 and slowest <= link.max_rate < math.inf:  # the limit usually binds
        power = physics.power_for(hardware, link.max_rate, link.gain, link.band)
        if power <= link.power:
            return link.max_rate, _drawn(hardware, power, link.max_rate), 1.0
    if math.isnan(link.power):
        rate = paced_rate(queues, hardware, member, slot, now, link)
        if hardware.has_modem and math.isnan(link.min_rate):
            rate = max(rate, physics.efficient_rate(hardware, link.gain, link.band))
    else:
        rate = physics.rate_at(hardware, link.power, link.gain, link.band)
    rate = min(rate, link.max_rate)
    power = physics.power_for(hardware, max(rate, slowest), link.gain, link.band)
    if not power <= hardware.max_power * ROUNDING:
        power = min(hardware.max_power, hardware.max_snr * link.band * hardware.noise / link.gain)
        rate = physics.rate_at(hardware, power, link.gain, link.band)
    if rate * ROUNDING < slowest:
        duty = rate / slowest
        resting = (1 - duty) * hardware.tail_power
        return rate, duty * _drawn(hardware, power, slowest) + resting, duty
    return rate, _drawn(hardware, power, rate), 1.0


@inlined
def paced_rate(
    queues: Queues, hardware: Any, member: int, slot: int, now: float, link: Any
) -> float:
    """The lowest rate that meets the targets, and that the link and the policy allow."""
    rate = pieces.pace(queues.pool, member, slot, now) / hardware.slot
    rate = max(rate, physics.slowest_rate(hardware, link.band))
    return float(rate if math.isnan(link.min_rate) else max(rate, link.min_rate))


@inlined
def _drawn(hardware: Any, signal: float, rate: float) -> float:
    return float(signal + hardware.circuit_power + hardware.bit_energy * rate)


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
    pieces.pay(queues, piece, 0.0 if deaf else listening)
    job = queues.jobs[counts.jobs]
    elapsed = pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
    fill_job(job, piece, Ending(slot, now, elapsed, link.attached), hardware.slot)
    journal.note_delivery(queues.journeys, piece, elapsed, link.attached, deaf)
    job.fake |= piece.empty
    counts.jobs += 1
    pieces.complete(queues, member, 0.0, piece.empty | deaf, False)
