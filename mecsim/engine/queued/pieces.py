"""The devices' queues: lists of pieces of work, by due time, in one pool."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.arrays import Floats, Integers, Records, inlined, subroutine

END = -1
# A split task is two pieces, and a fake is a piece that only borrows the number of its cell.
# Times are in slots from the start of `origin`, so that they round alike at any point of a run.
PIECE = np.dtype(
    [
        ("left", "f8"),  # cycles or bits
        ("release", "f8"),
        ("target", "f8"),  # what the pace aims at
        ("due", "f8"),  # when it is abandoned
        ("origin", "i8"),
        ("next", "i4"),
        ("then", "i4"),  # the upload that this piece prepares
        ("task", "i8"),
        ("energy", "f8"),
        ("type", "i2"),
        ("fake", "?"),
        ("timed", "?"),  # its start, length and bits are fixed
        ("aired", "?"),
        ("empty", "?"),  # a timed upload whose task was not ready
        ("starved", "?"),
        # An upload takes the rest to the node.
        ("node", "i4"),
        ("deadline", "f8"),  # the task's, in seconds from its arrival
        ("downloading", "f8"),  # seconds
        *((name, "f8") for name in ("bits", "cycles", "answer_bits", "priority")),
    ],
    align=True,
)
COUNTS = np.dtype([(n, "i8") for n in ("spare", "used", "held", "reach", "completions", "jobs")])
_SAME_TIME = 1e-9


class Queues(NamedTuple):
    pool: Records
    heads: Integers  # 2 × devices: the first piece for the CPU and for the radio
    counts: Records  # of one row
    budget: Floats  # by device, the joules that it can still spend in this slot
    completions: Records
    jobs: Records


@inlined
def in_slots(seconds: float, slot: float) -> float:
    """A time that is meant to fall on a boundary does so exactly."""
    slots = seconds / slot
    whole = np.rint(slots)
    return float(whole if abs(slots - whole) <= _SAME_TIME * whole else slots)


@inlined
def make(queues: Queues, task: int, task_type: int, fake: bool, origin: int, work: float) -> int:
    counts = queues.counts[0]
    member = counts.spare
    if member == END:
        member, counts.used = counts.used, counts.used + 1
    else:
        counts.spare = queues.pool[member].next
    counts.held += 1
    piece = queues.pool[member]
    piece.task, piece.type, piece.fake, piece.origin = task, task_type, fake, origin
    piece.left, piece.release, piece.energy, piece.then = work, 0, 0, END
    piece.timed = piece.aired = piece.empty = piece.starved = False
    return int(member)


@inlined
def free(queues: Queues, member: int) -> None:
    counts = queues.counts[0]
    queues.pool[member].next, counts.spare, counts.held = counts.spare, member, counts.held - 1


@inlined
def _goes_before(one: Any, other: Any) -> bool:
    apart = other.origin - one.origin
    sooner = apart + (other.due - one.due)
    if abs(sooner) > _SAME_TIME * min(one.due, 1.0):
        return bool(sooner > 0)
    return bool(apart + (other.release - one.release) > 0)


@subroutine
def insert(queues: Queues, queue: int, device: int, member: int) -> None:
    """By due time, and then in order of release."""
    pool, before, after = queues.pool, END, queues.heads[queue, device]
    while after != END and not _goes_before(pool[member], pool[after]):
        before, after = after, pool[after].next
    pool[member].next = after
    if before == END:
        queues.heads[queue, device] = member
    else:
        pool[before].next = member


@inlined
def unlink(queues: Queues, queue: int, device: int, member: int) -> None:
    pool, before = queues.pool, queues.heads[queue, device]
    if before == member:
        queues.heads[queue, device] = pool[member].next
        return
    while pool[before].next != member:
        before = pool[before].next
    pool[before].next = pool[member].next


@inlined
def pace(pool: Records, member: int, slot: int, now: float) -> float:
    """The slowest speed, in work a slot, that meets the targets of all the released pieces."""
    work, most_work, in_time = 0.0, 0.0, 1.0
    while member != END:
        piece = pool[member]
        age = slot - piece.origin
        if piece.release - age <= now:
            work += piece.left
            time_left = piece.target - age - now
            if time_left <= 0:
                return math.inf
            if work * in_time > most_work * time_left:
                most_work, in_time = work, time_left
        member = piece.next
    return most_work / in_time


@inlined
def mark_starved(pool: Records, member: int) -> None:
    while member != END:
        pool[member].starved, member = True, pool[member].next


@inlined
def complete(queues: Queues, member: int, latency: float, late: bool, silent: bool) -> None:
    """Tell the book that a piece, which is in no queue now, is over."""
    piece, counts = queues.pool[member], queues.counts[0]
    done = queues.completions[counts.completions]
    counts.completions += 1
    done.task, done.energy, done.latency, done.fake = piece.task, piece.energy, latency, piece.fake
    done.late, done.starved, done.silent = late, late & piece.starved, silent
    free(queues, member)


@inlined
def seconds_since_arrival(
    queues: Queues, piece: Any, slot: int, now: float, length: float
) -> float:
    return float(((slot - piece.task // queues.heads.shape[1]) + now) * length)
