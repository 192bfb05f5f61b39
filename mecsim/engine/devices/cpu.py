"""A device's CPU: earliest deadline first, at the slowest speed that meets them all."""

import math
from typing import Any

from mecsim.engine.accounting import journal
from mecsim.engine.devices import pieces
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.pool import END, free
from mecsim.model import physics
from mecsim.model.jit.arrays import inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window_frame import CPU, RADIO


@subroutine
def admit(queues: Queues, hardware: Any, device: int, slot: int, member: int) -> None:
    """Queue a piece, unless that would make it or a later one need more than f_max."""
    pieces.insert(queues, CPU, device, member)
    fastest = hardware.max_frequency * hardware.slot * ROUNDING
    other, work, affected = queues.heads[CPU, device], 0.0, False
    while other != END:
        piece = queues.pool[other]
        work += piece.left
        affected |= other == member
        if affected and work > fastest * (piece.due - (slot - piece.origin)):
            queues.pool[member].starved = queues.pool[queues.heads[CPU, device]].starved
            _end(queues, hardware, device, slot, member, 0.0, False)
            return
        other = piece.next


@inlined
def compute(queues: Queues, hardware: Any, device: int, slot: int, setting: float) -> None:
    """Work through one slot, at a frequency or, if `setting` is NaN, at the pace."""
    now = 0.0
    while queues.heads[CPU, device] != END:
        member = queues.heads[CPU, device]
        piece = queues.pool[member]
        due = piece.due - (slot - piece.origin)
        if due <= now:
            _end(queues, hardware, device, slot, member, now, False)
            continue
        if now >= 1:
            return
        wanted = setting
        if math.isnan(setting):
            wanted = pieces.pace(queues.pool, member, slot, now) / hardware.slot
        frequency = physics.frequency_for(hardware, wanted)
        frequency = frequency if frequency < math.inf else hardware.max_frequency
        stop, speed = min(due, 1.0), frequency * hardware.slot if wanted else 0.0
        cycles, per_cycle = speed * (stop - now), physics.compute_energy(hardware, 1.0, frequency)
        if min(cycles, piece.left) * per_cycle > queues.budget[device] * ROUNDING:
            cycles = queues.budget[device] / per_cycle
            pieces.mark_starved(queues.pool, member)
        finishes = piece.left <= cycles * ROUNDING
        cycles = piece.left if finishes else cycles
        start = pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
        journal.note_computing(queues.journeys, piece, start, cycles / frequency, cycles)
        piece.left -= cycles
        piece.energy += cycles * per_cycle
        queues.budget[device] = max(queues.budget[device] - cycles * per_cycle, 0.0)
        if finishes:
            now = min(now + cycles / speed, stop) if cycles else now
            _end(queues, hardware, device, slot, member, now, True)
        else:
            now = stop


@subroutine
def _end(
    queues: Queues, hardware: Any, device: int, slot: int, member: int, now: float, finished: bool
) -> None:
    pieces.unlink(queues, CPU, device, member)
    piece = queues.pool[member]
    then, elapsed = piece.then, pieces.seconds_since_arrival(piece, slot, now, hardware.slot)
    journal.note_computing_over(queues.journeys, piece, elapsed, finished)
    if then == END:
        pieces.complete(queues, member, elapsed, not finished, False)
        return
    upload = queues.pool[then]
    upload.energy += piece.energy
    upload.starved |= piece.starved
    free(queues.pool, queues.counts[0], member)
    if upload.timed:  # it is queued already, and goes out whatever it holds
        upload.empty = not finished
    elif finished:
        upload.release = max(upload.release, (slot - upload.origin) + now)
        pieces.insert(queues, RADIO, device, then)
    else:
        pieces.complete(queues, then, 0.0, True, True)
