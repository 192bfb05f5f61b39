"""Uploads that every member of a group makes together, and the tasks that ride on them."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.arrays import Flags, Floats, Integers, Records, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, LOCAL, OFFLOAD
from mecsim.policies.weakest import GainLaw, fastest_rate, snr_for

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
_SLACK = 1e-10  # of a slot, for rounding
_NO_TIME = 5e-324


class Timetable(NamedTuple):
    """The coming starts, in rings that are indexed by the slot modulo their length."""

    bookings: Records  # groups × ring
    seated: Flags  # devices × ring: whether that upload carries a task of the device's
    order: Integers  # as in `Members`
    firsts: Integers
    groups: Records  # of `GROUP`
    needs: Records  # of `NEEDS`
    law: GainLaw
    slot: float
    slots: int  # of the run. No upload starts after them
    signal_energy: float
    signal_delay: float


class NewTasks(NamedTuple):
    """A window's tasks. Nothing in it depends on a gain or on whose device it is."""

    start: int
    type: Integers
    deadline: Floats
    size: Floats
    cycles: Floats


class Sheet(NamedTuple):
    """A window's decisions, as slots × devices, and what only the device itself knows."""

    gain: Floats  # over its mean
    local_energy: Floats
    action: Integers
    fake: Integers
    delay: Floats
    upload: Floats  # the lead, the airtime and the bits of the task's upload
    start: Floats  # the same for the upload that starts in this slot, with no bits if none does
    max_rate: Floats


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
    table: Timetable, sheet: Sheet, group: int, row: int, device: int, now: int, delay: int
) -> None:
    place = (now + delay) % table.bookings.shape[1]
    booking = table.bookings[group, place]
    table.seated[device, place] = True
    sheet.action[row, device], sheet.delay[row, device] = OFFLOAD, delay
    _write(sheet.upload, row, device, booking.lead, booking.airtime, booking.bits)


@inlined
def depart(table: Timetable, sheet: Sheet, group: int, row: int, now: int) -> None:
    """Start this slot's upload, if there is one, on every member. Only here does a gain count."""
    place, constants = now % table.bookings.shape[1], table.groups[group]
    booking, least_gain = table.bookings[group, place], 0.0
    if booking.type != NONE and within_slot(table, booking):
        least_gain = snr_for(constants, booking.bits, booking.airtime) / constants.peak_snr
    for position in range(table.firsts[group], table.firsts[group + 1]):
        device = table.order[position]
        gain, seated = sheet.gain[row, device], table.seated[device, place]
        silent = gain < least_gain
        sheet.fake[row, device] = NONE if seated else booking.type
        sends = booking.type != NONE and not silent
        _write(sheet.start, row, device, booking.lead, booking.airtime, booking.bits * sends)
        if len(sheet.max_rate):
            # A task that took its seat earlier is in the radio's queue, and only this stops it.
            stopped = silent and booking.made < now
            sheet.max_rate[row, device] = 0 if stopped else fastest_rate(constants, gain)
        if silent:
            _stay_silent(table, sheet, row, device, booking, seated)
        if sheet.action[row, device] != OFFLOAD:
            sheet.action[row, device] = (
                LOCAL if sheet.local_energy[row, device] < math.inf else DROP
            )
        table.seated[device, place] = False
    booking.type = NONE


@inlined
def _stay_silent(
    table: Timetable, sheet: Sheet, row: int, device: int, booking: Any, seated: bool
) -> None:
    if sheet.action[row, device] == OFFLOAD and not sheet.delay[row, device]:
        sheet.action[row, device], seated = DROP, False
    # The signal is charged with an upload, so it takes a fake that has no time to be sent.
    pays = table.signal_energy > 0 and not seated
    sheet.fake[row, device] = booking.type if pays else NONE
    _write(sheet.start, row, device, table.slot / 2, _NO_TIME, booking.bits * pays)


@inlined
def _write(grids: Floats, row: int, device: int, lead: float, airtime: float, bits: float) -> None:
    grids[0, row, device], grids[1, row, device], grids[2, row, device] = lead, airtime, bits
