"""Metronome: every member uploads by one public schedule, with a task or without."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Count, PositiveSeconds
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.model.pricing.prices import NONE
from mecsim.policies.privacy import timetable
from mecsim.policies.privacy.metronome_bursts import BURST, make_bursts
from mecsim.policies.privacy.metronome_plan import make_schedule
from mecsim.policies.privacy.timetable import NewTasks, Sheet, Timetable
from mecsim.policies.privacy.together import Together
from mecsim.policies.privacy.weakest import staying_cost, upload_due


@dataclass(kw_only=True)
class Metronome(Together):
    """What a radio does depends only on the schedule and on its own gain's quantile."""

    period: PositiveSeconds | None = None  # by default, each group's of least expected cost
    # Plan from a sample of this many tasks for each device, not from its true profile.
    estimate_from: Annotated[Count, Field(le=10**12)] | None = None

    def check_scenario(self, outline: Outline) -> None:
        super().check_scenario(outline)
        slot = outline.scenario.slot
        if self.period and abs(self.period / slot - round(self.period / slot)) > 1e-9 * (
            self.period / slot
        ):
            raise InputError(f"period must be a whole number of slots of {slot:g} s")
        if not outline.tasks_wait and len(outline.types) > 1:
            outline.warn(
                "metronome: no task can wait for its type's turn, so few are offloaded. "
                "Lengthen the deadlines, or use unison."
            )

    def setup(self, context: Context) -> None:
        self._profiles = context.profiles
        if self.estimate_from:
            sample = context.rng.multinomial(self.estimate_from, context.profiles)
            self._profiles = sample / self.estimate_from
        self._next_turn: Integers | None = None
        super().setup(context)

    def changed(self, context: Context) -> None:
        super().changed(context)
        period = min(round(self.period / context.slot), 2**40) if self.period else None
        rates = context.arrival_probability[:, None] * self._profiles
        known = context, self._members, self._table, rates
        if self._has_modem and not period:
            self._periods, self._turns, self._bursts = make_bursts(*known, self._margin())
        else:
            self._periods, self._turns = make_schedule(*known, period)
            self._bursts = np.zeros(len(self._periods), BURST)
        self._credit = np.zeros(self._turns.shape)
        # Groups start apart, so that they do not all reach the node at once.
        numbers, cycles = np.arange(len(self._periods)), self._bursts["cycle"]
        staggered = np.where(
            cycles, numbers * cycles // len(numbers), numbers % self._periods.clip(1)
        )
        self._next_turn = staggered if self._next_turn is None else self._next_turn
        if not self._periods.all():
            context.warn(
                "some groups send nothing, since no turn is expected to save what it costs. "
                "Give period to send anyway."
            )

    def _profiles_to_group_by(self, context: Context) -> Floats:
        busy = context.arrival_probability
        return np.asarray(self._profiles * (busy / (busy.mean() or 1))[:, None])

    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        assert self._next_turn is not None
        schedule = self._periods, self._turns, self._bursts
        _keep_time(table, tasks, sheet, schedule, self._credit, self._next_turn)


@in_place
def _keep_time(
    table: Timetable,
    tasks: NewTasks,
    sheet: Sheet,
    schedule: Any,
    credit: Floats,
    next_turn: Integers,
) -> None:
    (periods, turns, bursts), ring = schedule, table.bookings.shape[1]
    while timetable.next_slot(table, tasks, sheet):
        now = sheet.progress[0].now
        for group in range(len(periods)):
            if table.wakes[group] > now:
                continue
            next_turn[group] = max(next_turn[group], now)
            while periods[group] and next_turn[group] < min(now + ring, table.slots):
                task_type = _most_owed(turns[group], credit[group])
                turn, booking = (
                    turns[group, task_type],
                    table.bookings[group, next_turn[group] % ring],
                )
                booking.type, booking.bits, booking.lead = task_type, turn.bits, turn.lead
                booking.airtime, booking.chance, booking.made = turn.airtime, turn.chance, now
                next_turn[group] = _after(
                    next_turn[group], periods[group], bursts[group], table.slots
                )
            for position in range(table.firsts[group], table.firsts[group + 1]):
                _seat(table, tasks, sheet, group, now, table.order[position])
            timetable.depart(table, sheet, group, now)
            if periods[group] and next_turn[group] < table.slots:
                table.wakes[group] = min(table.wakes[group], next_turn[group] - ring + 1)


@inlined
def _after(turn: int, period: int, burst: Any, slots: int) -> int:
    """The slot of the next turn. The last burst is brought forward to end with the run."""
    burst.taken += 1
    if burst.taken != burst.turns:
        return turn + period
    burst.taken, length = 0, (burst.turns - 1) * period
    following, last = turn - length + burst.cycle, slots - 1 - length
    return int(min(following, last) if turn < last else following)


@inlined
def _most_owed(turns: Records, credit: Floats) -> int:
    """Spreads each type's share of the turns evenly over time."""
    chosen = 0
    for task_type in range(len(turns)):
        credit[task_type] += turns[task_type].share
        chosen = task_type if credit[task_type] > credit[chosen] else chosen
    credit[chosen] -= 1
    return chosen


@inlined
def _seat(
    table: Timetable, tasks: NewTasks, sheet: Sheet, group: int, now: int, device: int
) -> None:
    entry = table.task_of[device]
    if entry == NONE:
        return
    task_type = np.int64(tasks.type[entry])
    needs, constants = table.needs[group, task_type], table.groups[group]
    cycles, deadline = tasks.cycles[entry], tasks.deadline[entry]
    due = upload_due(constants, needs, cycles, deadline)
    staying = staying_cost(constants, needs, cycles, deadline)
    task = task_type, tasks.size[entry]
    delay = timetable.find_seat(table, group, device, now, task, due, staying)
    if delay != NONE:
        timetable.take_seat(table, sheet, group, device, now, delay)
