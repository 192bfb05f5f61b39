"""What a start adds to the wakings of a group's modems, as far as its bookings tell."""

from typing import Any

from mecsim.model.jit.arrays import inlined
from mecsim.model.pricing.prices import NONE
from mecsim.policies.offloading.holding import cost_of_pause
from mecsim.policies.privacy.timetable import Timetable


@inlined
def is_free(table: Timetable, group: int, slot: int) -> bool:
    return bool(table.bookings[group, slot % table.bookings.shape[1]].type == NONE)


@inlined
def first_free(table: Timetable, group: int, slot: int, stop: int, step: int) -> int:
    """The nearest free start from a slot on, forwards or backwards, or else `stop`."""
    while slot != stop and not is_free(table, group, slot):
        slot += step
    return slot


@inlined
def first_booked(table: Timetable, group: int, slot: int, stop: int, step: int) -> int:
    while slot != stop and is_free(table, group, slot):
        slot += step
    return slot


@inlined
def added_by(table: Timetable, group: int, now: int, start: int) -> float:
    """A start divides the pause between its neighbours in two."""
    constants, horizon = table.groups[group], now + table.bookings.shape[1]
    before = first_booked(table, group, start - 1, now - 1, -1)
    before = before if before >= now else table.last_start[group]
    after = first_booked(table, group, start + 1, horizon, 1)
    added = pause_cost(constants, (start - before) * table.slot)
    if after < horizon:
        added += pause_cost(constants, (after - start) * table.slot)
        added -= pause_cost(constants, (after - before) * table.slot)
    return max(added, 0.0)


@inlined
def pause_cost(group: Any, between_starts: float) -> float:
    """A promotion may have delayed the first of the two."""
    pause = between_starts - group.promotion
    return cost_of_pause(pause, group.tail, group.tail_power, group.waking_energy)
