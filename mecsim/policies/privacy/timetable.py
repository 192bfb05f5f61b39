"""Uploads that every member of a group makes together, and the tasks that ride on them."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.pricing.prices import NONE
from mecsim.policies.privacy.weakest import GainLaw, least_gain

BOOKING = np.dtype(
    [
        ("type", "i8"),  # NONE where the start is free
        ("bits", "f8"),
        ("lead", "f8"),  # the seconds from the start of its slot, less than a slot
        ("airtime", "f8"),
        ("chance", "f8"),  # that a member completes it
        ("made", "i8"),  # the slot from which tasks could ride on it
    ]
)
_TIMING = [(name, "f8") for name in ("lead", "airtime", "bits")]
SEAT = np.dtype([("delay", "f8"), *_TIMING])  # a task's upload, with no bits if it has none
# One member's part in an upload.
START = np.dtype(
    [
        ("slot", "i8"),
        *_TIMING,
        ("least_gain", "f8"),  # over its mean; below it, the member stays silent
        ("device", "i4"),
        ("type", "i2"),
        ("seated", "?"),  # whether it carries a task
        ("stopped", "?"),  # whether silence must stop a task that is in the radio's queue already
    ]
)
PROGRESS = np.dtype([(name, "i8") for name in ("now", "tasks", "starts")])
NEVER = 2**62
_SLACK = 1e-10  # of a slot, for rounding


class Timetable(NamedTuple):
    """The coming starts, in rings that are indexed by the slot modulo their length."""

    bookings: Records  # groups × ring
    seated: Flags  # devices × ring: whether that upload carries a task of the device's
    wakes: Integers  # by group: the next slot in which it has anything to do
    last_start: Integers  # by group
    opens: Integers  # by group: the first slot in which an upload may start, or NEVER
    task_of: Integers  # by device: the entry of its task in this slot, or NONE
    group_of: Integers
    order: Integers  # as in `Members`
    firsts: Integers
    groups: Records  # of `GROUP`
    needs: Records  # of `NEEDS`
    law: GainLaw
    slot: float
    slots: int  # of the run. No upload starts after them
    closes: int  # the slot by whose start every upload must have ended, or NEVER
    signal_energy: float
    signal_delay: float


class NewTasks(NamedTuple):
    """A window's tasks. Nothing in it depends on a gain or on whose device it is."""

    stop: int
    slot: Integers
    device: Integers
    type: Integers
    deadline: Floats
    size: Floats
    cycles: Floats


class Sheet(NamedTuple):
    """What is booked in a window."""

    seats: Records  # by task
    starts: Records
    progress: Records  # of one row


@inlined
def next_slot(table: Timetable, tasks: NewTasks, sheet: Sheet) -> bool:
    """Go on to a slot in which a group has anything to do, unless the window or the sheet ends."""
    progress, soonest = sheet.progress[0], tasks.stop
    for wakes in table.wakes:
        soonest = min(soonest, wakes)
    if progress.tasks < len(tasks.slot):
        soonest = min(soonest, tasks.slot[progress.tasks])
    progress.now = now = max(progress.now, soonest)
    if now == tasks.stop or progress.starts + len(table.task_of) > len(sheet.starts):
        return False
    for task in range(progress.tasks, len(tasks.slot)):
        if tasks.slot[task] > now:
            break
        if tasks.type[task] != NONE:
            table.task_of[tasks.device[task]] = task
            table.wakes[table.group_of[tasks.device[task]]] = now
        progress.tasks += 1
    return True


@inlined
def saving(staying: float, needs: Any, chance: float, at_once: bool) -> float:
    """The expected cost that an upload spares a task.

    If the upload lies within the task's own slot, a member that cannot send it can still compute.
    """
    if at_once:
        return float(chance * (staying - needs.preparing_energy))
    return float(staying - needs.preparing_energy - (1 - chance) * needs.drop_cost)


@inlined
def within_slot(table: Timetable, booking: Any) -> bool:
    return bool(booking.lead + booking.airtime <= table.slot * ROUNDING)


@inlined
def fits(table: Timetable, booking: Any, delay: int, bits: float, ready: float, due: float) -> bool:
    """Whether a task of the booking's type can ride on it. Times are from the task's arrival."""
    starts, slack = delay * table.slot + booking.lead, _SLACK * table.slot
    in_time = (ready <= starts + slack) & (starts + booking.airtime <= due + slack)
    return bool(in_time & (bits <= booking.bits))


@inlined
def find_seat(
    table: Timetable, group: int, device: int, now: int, task: Any, due: float, staying: float
) -> int:
    """The slots until the first booked upload that a task fits and gains by, or NONE."""
    task_type, bits = task
    needs, ring = table.needs[group, task_type], table.bookings.shape[1]
    place = now % ring
    for delay in range(min(math.ceil(due / table.slot), ring)):
        booking = table.bookings[group, place]
        if (
            booking.type == task_type
            and not table.seated[device, place]
            and fits(table, booking, delay, bits, needs.preparing, due)
            and saving(staying, needs, booking.chance, not delay and within_slot(table, booking))
            > 0
        ):
            return delay
        place = place + 1 if place + 1 < ring else 0
    return NONE


@inlined
def take_seat(
    table: Timetable, sheet: Sheet, group: int, device: int, now: int, delay: int
) -> None:
    place = (now + delay) % table.bookings.shape[1]
    booking, seat = table.bookings[group, place], sheet.seats[table.task_of[device]]
    table.seated[device, place] = True
    seat.delay = delay
    seat.lead, seat.airtime, seat.bits = booking.lead, booking.airtime, booking.bits


@inlined
def depart(table: Timetable, sheet: Sheet, group: int, now: int) -> None:
    """Start this slot's upload, if there is one, on every member, and sleep until the next."""
    ring, constants, progress = table.bookings.shape[1], table.groups[group], sheet.progress[0]
    place = now % ring
    booking, needed = table.bookings[group, place], 0.0
    if booking.type != NONE:
        table.last_start[group] = now
        if within_slot(table, booking):
            needed = least_gain(constants, booking.bits, booking.airtime)
    for device in table.order[table.firsts[group] : table.firsts[group + 1]]:
        start = sheet.starts[progress.starts]
        start.slot, start.device = now, device
        start.type, start.least_gain = booking.type, needed
        start.lead, start.airtime, start.bits = booking.lead, booking.airtime, booking.bits
        start.seated, start.stopped = table.seated[device, place], booking.made < now
        table.seated[device, place], table.task_of[device] = False, NONE
        progress.starts += booking.type != NONE
    booking.type, table.wakes[group] = NONE, NEVER
    for delay in range(1, ring):
        place = place + 1 if place + 1 < ring else 0
        if table.bookings[group, place].type != NONE:
            table.wakes[group] = now + delay
            break
