"""The devices' queues: lists of pieces of work, by due time, in one pool."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.pool import END, USAGE, claim, free
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, inlined, subroutine
from mecsim.model.plugins.window_frame import CPU, RADIO

# A split task is two pieces, and a fake is a piece that only borrows a task's number.
# Times are in slots from the start of `origin`, so that they round alike at any point of a run.
PIECE = np.dtype(
    [
        ("left", "f8"),  # cycles or bits
        ("release", "f8"),
        ("target", "f8"),  # what the pace aims at
        ("due", "f8"),  # when it is abandoned
        ("origin", "i4"),
        ("next", "i4"),
        ("then", "i4"),  # the upload that this piece prepares
        ("born", "i4"),  # the task's slot
        ("task", "i8"),
        ("began", "i8"),  # as in `SEGMENT`, and only while those are listed
        ("energy", "f8"),
        ("setting", "f8"),  # only of an errand: its frequency or power
        ("device", "i4"),
        ("type", "i2"),
        ("fake", "?"),
        ("timed", "?"),  # its start, length and bits are fixed
        ("aired", "?"),
        ("empty", "?"),  # a timed upload whose task was not ready
        ("starved", "?"),
        ("piggybacks", "?"),  # it is released as soon as the radio sends another
        # An upload takes the rest to the node.
        ("node", "i4"),
        ("deadline", "f8"),  # the task's, in seconds from its arrival
        ("downloading", "f8"),  # seconds
        *((name, "f8") for name in ("bits", "cycles", "answer_bits", "priority")),
    ],
    align=True,
)
# The last five say how far the lists of the slots being worked are read or written.
_COUNTED = (
    "reach",
    "busy",
    "awaits_errands",
    "entries",
    "steered",
    "segments",
    "completions",
    "jobs",
)
COUNTS = np.dtype(USAGE + [(name, "i8") for name in _COUNTED])
_SAME_TIME = 1e-9


class Queues(NamedTuple):
    pool: Records
    heads: Integers  # 2 × devices: the first piece for the CPU and for the radio
    busy: Integers  # the devices that have a piece, in order, and a row of room to work in
    counts: Records  # of one row
    budget: Floats  # by device, the joules that it can still spend in this slot
    completions: Records
    jobs: Records
    journeys: Records
    segments: Records  # with no rows, unless they are to be listed


@inlined
def in_slots(seconds: float, slot: float) -> float:
    """A time that is meant to fall on a boundary does so exactly."""
    slots = seconds / slot
    whole = np.rint(slots)
    return float(whole if abs(slots - whole) <= _SAME_TIME * whole else slots)


@inlined
def make(queues: Queues, at: Any, task_type: int, fake: bool, work: float) -> int:
    """A piece of the task in a cell, which has a `task`, a `slot` and a `device`."""
    member = claim(queues.pool, queues.counts[0])
    piece = queues.pool[member]
    piece.task, piece.born, piece.origin, piece.device = at.task, at.slot, at.slot, at.device
    piece.type, piece.fake = task_type, fake
    piece.left, piece.release, piece.energy, piece.then = work, 0, 0, END
    piece.timed = piece.aired = piece.empty = piece.starved = piece.piggybacks = False
    return member


@inlined
def is_idle(queues: Queues, device: int) -> bool:
    return bool((queues.heads[CPU, device] == END) & (queues.heads[RADIO, device] == END))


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
def pay(queues: Queues, piece: Any, energy: float) -> None:
    piece.energy += energy
    queues.budget[piece.device] = max(queues.budget[piece.device] - energy, 0.0)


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
    done.device = piece.device
    free(queues.pool, counts, member)


@inlined
def seconds_since_arrival(piece: Any, slot: int, now: float, length: float) -> float:
    return float(((slot - piece.born) + now) * length)


@compiled
def backlogs(pool: Any, heads: Integers) -> Floats:
    work = np.zeros(heads.shape)
    for queue, device in np.ndindex(heads.shape):
        member = heads[queue, device]
        while member != END:
            piece = pool[member]
            work[queue, device] += piece.left
            if piece.then != END and not pool[piece.then].timed:
                work[RADIO, device] += pool[piece.then].left
            member = piece.next
    return work


@compiled
def waiting(pool: Records, heads: Integers, now: int, slot: float) -> Floats:
    longest = 0
    for member in heads:
        count = 0
        while member != END:
            count, member = count + 1, pool[member].next
        longest = max(longest, count)
    jobs = np.full((3, len(heads), longest), math.inf)
    jobs[0] = 0
    for device, member in enumerate(heads):
        place = 0
        while member != END:
            piece = pool[member]
            if piece.release - (now - piece.origin) < 1:
                jobs[0, device, place] = piece.left
                jobs[1, device, place] = (piece.due - (now - piece.origin)) * slot
                jobs[2, device, place] = (piece.due - piece.release) * slot
                place += 1
            member = piece.next
    return jobs
