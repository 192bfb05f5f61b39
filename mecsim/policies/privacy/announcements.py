"""What `unison` announces: the uploads that a group's new tasks are worth booking."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.pricing.prices import NONE
from mecsim.policies.offloading import holding
from mecsim.policies.privacy import timetable, wakings
from mecsim.policies.privacy.timetable import BOOKING, NewTasks, Sheet, Timetable
from mecsim.policies.privacy.weakest import prospects, staying_cost, upload_due

# A task that has no seat yet.
ASKING = np.dtype(
    [("type", "i8"), ("due", "f8"), ("bits", "f8"), ("staying", "f8"), ("device", "i8")]
)
# The best announcement that suits one of them, as a booking with its saving and its start.
OFFER = np.dtype([("saving", "f8"), ("delay", "i8"), *BOOKING.descr])
# How often a task of one type has followed another member's, within its deadline.
COMPANY = np.dtype([("latest", "i8"), ("followers", "i8"), ("slots_watched", "i8")])
_HOLDS, _LONGEST_HOLD = 6, 0.75  # the starts tried, over this part of the time that a task has


class Desk(NamedTuple):
    asking: Records
    offers: Records  # the best so far, and the one being weighed
    company: Records  # groups × types
    latest: Integers  # devices × types: the slot of its last task


class Holding(NamedTuple):
    """For groups with a modem. Given None in its place, Numba leaves their part out."""

    rates: Floats  # groups × types: the tasks a second that would share a waking; none if not held
    spare_share: float
    margin: float


@in_place
def announce(
    table: Timetable, tasks: NewTasks, sheet: Sheet, desk: Desk, held: Holding | None
) -> None:
    while timetable.next_slot(table, tasks, sheet):
        now = sheet.progress[0].now
        for group in range(len(table.groups)):
            if table.wakes[group] > now:
                continue
            if desk.company.shape[1]:
                _note_company(table, tasks, desk, group, now)
            count = _seat_riders(table, tasks, sheet, desk.asking, group, now)
            while count and _best_offer(table, desk, held, count, group, now):
                count = _book_offer(table, sheet, desk, count, group, now)
            timetable.depart(table, sheet, group, now)


@inlined
def _note_company(table: Timetable, tasks: NewTasks, desk: Desk, group: int, now: int) -> None:
    """In two passes, so that the counts do not depend on the members' order."""
    for counted in (False, True):
        for position in range(table.firsts[group], table.firsts[group + 1]):
            device = table.order[position]
            entry = table.task_of[device]
            if entry == NONE:
                continue
            task_type = tasks.type[entry]
            company = desk.company[group, task_type]
            if counted:
                company.latest = desk.latest[device, task_type] = now
                continue
            gap, patience = now - company.latest, int(tasks.deadline[entry] / table.slot)
            company.slots_watched += min(gap, patience)
            company.followers += gap < patience and desk.latest[device, task_type] < company.latest


@inlined
def _seat_riders(
    table: Timetable, tasks: NewTasks, sheet: Sheet, asking: Records, group: int, now: int
) -> int:
    """List the tasks that find no seat, in an order that says nothing of whose they are."""
    count, constants = 0, table.groups[group]
    for position in range(table.firsts[group], table.firsts[group + 1]):
        device = table.order[position]
        entry = table.task_of[device]
        if entry == NONE:
            continue
        task_type, bits = np.int64(tasks.type[entry]), tasks.size[entry]
        needs, cycles = table.needs[group, task_type], tasks.cycles[entry]
        due = upload_due(constants, needs, cycles, tasks.deadline[entry])
        due = min(due, (table.closes - now) * table.slot)
        staying = staying_cost(constants, needs, cycles, tasks.deadline[entry])
        delay = timetable.find_seat(table, group, device, now, (task_type, bits), due, staying)
        if delay != NONE:
            timetable.take_seat(table, sheet, group, device, now, delay)
            continue
        place, count = count, count + 1
        while place and _comes_after(asking[place - 1], task_type, due, bits, staying):
            asking[place], place = asking[place - 1], place - 1
        task = asking[place]
        task.type, task.due, task.bits, task.staying = task_type, due, bits, staying
        task.device = device
    return count


@inlined
def _comes_after(task: Any, task_type: Any, due: float, bits: float, staying: float) -> bool:
    if task.type != task_type:
        return bool(task.type > task_type)
    if task.due != due:
        return bool(task.due > due)
    return bool(task.bits > bits if task.bits != bits else task.staying > staying)


@inlined
def _best_offer(
    table: Timetable, desk: Desk, held: Holding | None, count: int, group: int, now: int
) -> bool:
    """Weigh each task's due time with its own size, and with the larger ones that are due later."""
    desk.offers[0].saving = 0
    for first in range(count):
        urgent = desk.asking[first]
        for other in range(first, count):
            large = desk.asking[other]
            if large.type != urgent.type:
                break
            if other == first or large.bits > urgent.bits:
                _weigh(table, desk, held, count, group, now, first, large.bits)
    return bool(desk.offers[0].saving > 0)


@subroutine
def _weigh(
    table: Timetable,
    desk: Desk,
    held: Holding | None,
    count: int,
    group: int,
    now: int,
    first: int,
    bits: float,
) -> None:
    """Find the best start for an upload that ends as a task is due, and keep it if it leads."""
    urgent, offer, slot = desk.asking[first], desk.offers[1], table.slot
    needs, constants = table.needs[group, urgent.type], table.groups[group]
    ready, ring = table.signal_delay + needs.preparing, table.bookings.shape[1]
    earliest = int(min(max(ready / slot * ROUNDING, table.opens[group] - now), ring))
    stop = min(math.ceil(urgent.due / (slot * ROUNDING)), table.slots - now, ring)
    offer.type, offer.bits, offer.made = urgent.type, bits, now
    if held is not None and constants.has_modem:
        _weigh_wakings(table, desk, held, count, group, now, first, (earliest, stop))
        return
    others, hazard = constants.size - 1, 0.0
    if desk.company.shape[1] and others:
        company = desk.company[group, urgent.type]
        hazard = company.followers / max(company.slots_watched, 1)
    delay, highest, leading = earliest, -math.inf, desk.offers[0].saving
    for hold in range(_HOLDS if hazard else 1):
        delay = max(delay, earliest + int(hold * _LONGEST_HOLD / _HOLDS * (stop - earliest)))
        while delay < stop and table.bookings[group, (now + delay) % ring].type != NONE:
            delay += 1
        avoided, energy = _try_start(table, desk, count, group, urgent.due, delay)
        if delay >= stop or offer.airtime <= 0:
            return
        riders = -others * math.expm1(-hazard * delay / others) if hazard else 0.0
        offer.saving, with_riders = avoided - energy, avoided - energy / (1 + riders)
        if offer.saving > leading and with_riders > highest:
            desk.offers[0], highest = offer, with_riders
        delay += 1


@subroutine
def _weigh_wakings(
    table: Timetable,
    desk: Desk,
    held: Holding,
    count: int,
    group: int,
    now: int,
    first: int,
    delays: Any,
) -> None:
    """With a modem, try the earliest start, one in a booked waking, and the latest safe one."""
    urgent, offer, constants = desk.asking[first], desk.offers[1], table.groups[group]
    earliest, stop = now + delays[0], now + delays[1]
    if earliest >= stop:
        return
    soonest = wakings.first_free(table, group, earliest, stop, 1)
    booked = wakings.first_booked(table, group, soonest, stop, 1)
    latest, rate = stop, held.rates[group, urgent.type] if len(held.rates) else 0.0
    if len(held.rates):
        due = urgent.due - constants.promotion
        sending = offer.bits / constants.capacity * (1 + rate * due)
        hold = holding.longest_hold(due, sending, table.slot, held.spare_share, held.margin)
        latest = min(max(now + hold, earliest), stop - 1)
        latest = wakings.first_free(table, group, latest, earliest - 1, -1)
    for start in (soonest, wakings.first_free(table, group, booked, stop, 1), latest):
        if earliest <= start < stop:
            avoided, energy = _try_start(table, desk, count, group, urgent.due, start - now)
            sharers = 1 + rate * (start - now) * table.slot
            offer.saving = avoided - energy - wakings.added_by(table, group, now, start) / sharers
            if offer.airtime > 0 and offer.saving > desk.offers[0].saving:
                desk.offers[0] = offer


@inlined
def _try_start(
    table: Timetable, desk: Desk, count: int, group: int, due: float, delay: int
) -> tuple[float, float]:
    """Time the offer that is being weighed. Return the cost that it avoids, and its energy."""
    offer, constants, slot = desk.offers[1], table.groups[group], table.slot
    needs, avoided = table.needs[group, offer.type], 0.0
    offer.delay, offer.lead = delay, max(table.signal_delay + needs.preparing - delay * slot, 0.0)
    offer.airtime = due - delay * slot - offer.lead
    if offer.airtime <= 0:
        return 0.0, 0.0
    offer.chance, energy = prospects(table.law, constants, offer.bits, offer.airtime, slot)
    energy += offer.chance * needs.download_energy + constants.size * table.signal_energy
    for position in range(count):
        avoided += _spared(table, needs, offer, desk.asking[position])
    return avoided, energy


@inlined
def _spared(table: Timetable, needs: Any, offer: Any, task: Any) -> float:
    """The expected cost that a task avoids by riding on an offer, or 0 if it would not."""
    if task.type != offer.type:
        return 0.0
    if not timetable.fits(table, offer, offer.delay, task.bits, 0.0, task.due):
        return 0.0
    at_once = not offer.delay and timetable.within_slot(table, offer)
    return max(timetable.saving(task.staying, needs, offer.chance, at_once), 0.0)


@inlined
def _book_offer(
    table: Timetable, sheet: Sheet, desk: Desk, count: int, group: int, now: int
) -> int:
    """Seat the tasks that fit the best offer, and return how many are left."""
    offer, left = desk.offers[0], 0
    booking = table.bookings[group, (now + offer.delay) % table.bookings.shape[1]]
    booking.type, booking.bits, booking.lead = offer.type, offer.bits, offer.lead
    booking.airtime, booking.chance, booking.made = offer.airtime, offer.chance, offer.made
    for position in range(count):
        task = desk.asking[position]
        if _spared(table, table.needs[group, offer.type], offer, task):
            timetable.take_seat(table, sheet, group, task.device, now, offer.delay)
        else:
            desk.asking[left], left = task, left + 1
    return left if table.bookings.shape[1] > 1 else 0
