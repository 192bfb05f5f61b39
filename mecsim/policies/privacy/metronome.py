"""Metronome: every member uploads by one public schedule, with a task or without."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Count, PositiveSeconds
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.model.pricing.prices import NONE
from mecsim.policies.blind_spots import warn_of_blind_spots
from mecsim.policies.privacy import timetable
from mecsim.policies.privacy.metronome_bursts import BURST, make_bursts
from mecsim.policies.privacy.metronome_plan import make_schedule
from mecsim.policies.privacy.metronome_shared import (
    Crowd,
    Schedule,
    shorten_turns,
    typical,
    update_chances,
)
from mecsim.policies.privacy.regrouping import Period
from mecsim.policies.privacy.timetable import NEVER, NewTasks, Sheet, Timetable
from mecsim.policies.privacy.together import Together
from mecsim.policies.privacy.weakest import staying_cost, upload_due


@dataclass(kw_only=True)
class Metronome(Together):
    """All the members of a group upload on one fixed schedule, with fakes in unused turns.

    What a radio does depends only on the schedule and on its own gain's quantile.
    """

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
        if self.period and self.regroup and self.period > self.regroup * ROUNDING:
            raise InputError(
                f"period ({self.period:g} s) must be at most regroup ({self.regroup:g} s), since "
                "the turns start afresh at each regrouping"
            )
        if not self.period:
            warn_of_blind_spots(outline, "metronome without a period", "interference", "server")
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
        self._credit = np.zeros((1, context.type_count))
        super().setup(context)

    def changed(self, context: Context) -> None:
        super().changed(context)
        self._planned_for: Crowd | None = None
        if not self.regroup:
            self._adopt(self._planned(), np.zeros(context.type_count))

    def _begin(self, period: Period) -> None:
        super()._begin(period)
        self._next_turn = None

    def _place(self, mean_gain: Floats, bandwidth: Floats) -> None:
        super()._place(mean_gain, bandwidth)
        if self.regroup and self._next_turn is not None:
            update_chances(self._table, self._schedule.turns)

    def _planned(self) -> Schedule:
        context = self._context
        period = min(round(self.period / context.slot), 2**40) if self.period else None
        rates = context.arrival_probability[:, None] * self._profiles
        if self.regroup:  # everybody's mean, added up in an order that is nobody's
            rates = np.tile(np.sort(rates, axis=0).mean(axis=0), (len(rates), 1))
        known = context, self._members, self._table, rates
        if self._has_modem and not period:
            schedule = Schedule(*make_bursts(*known, self._margin()))
        else:
            periods, turns = make_schedule(*known, period)
            schedule = Schedule(periods, turns, np.zeros(len(periods), BURST))
        if self.regroup:
            schedule = typical(schedule, self._table)
            shorten_turns(schedule, self._table, self.regroup - context.handover.interruption)
        if not schedule.periods.all() and self._opens.min() < NEVER:
            context.warn(
                "some groups send nothing, since no turn is expected to save what it costs. "
                "Give period to send anyway."
            )
        return schedule

    def _regrouped(self) -> None:
        """A schedule lasts while it suits the crowd, and so does its credit, for rare types."""
        crowd, credit = Crowd.of(self._table), self._credit[0]
        if not (self._planned_for and self._planned_for.is_like(crowd)):
            self._shared, self._planned_for, credit = self._planned(), crowd, 0 * credit
        self._adopt(self._shared.of(np.zeros(len(self._opens), int)), credit)
        update_chances(self._table, self._schedule.turns)

    def _adopt(self, schedule: Schedule, credit: Floats) -> None:
        self._schedule, self._credit = schedule, np.tile(credit, (len(schedule.periods), 1))
        turns, table = schedule.turns[schedule.turns["share"] > 0], self._table
        lengths = np.ceil((turns["lead"] + turns["airtime"]) / (table.slot * ROUNDING)).clip(1)
        longest, shortest = int(lengths.max(initial=1)), int(lengths.min(initial=NEVER))
        self._stop = min(table.slots, table.closes + 1 - longest)
        self._ends = table.closes - max(longest - shortest, 0)
        if self._next_turn is None:
            self._next_turn = self._first_turns(schedule)

    def _first_turns(self, schedule: Schedule) -> Integers:
        """Groups start apart, so that they do not all reach the node at once."""
        numbers, cycles = np.arange(len(schedule.periods)), schedule.bursts["cycle"]
        staggered = np.where(
            cycles, numbers * cycles // len(numbers), numbers % schedule.periods.clip(1)
        )
        if self.regroup:  # but none so late that its first burst does not fit
            burst = (schedule.bursts["turns"] - 1).clip(0) * schedule.periods
            staggered = np.minimum(staggered, (self._stop - 1 - burst - self._period.opens).clip(0))
        return np.asarray(self._period.opens + staggered)

    def _profiles_to_group_by(self, context: Context) -> Floats:
        busy = context.arrival_probability
        return np.asarray(self._profiles * (busy / (busy.mean() or 1))[:, None])

    def _book(self, table: Timetable, tasks: NewTasks, sheet: Sheet) -> None:
        assert self._next_turn is not None
        _keep_time(table, tasks, sheet, self._schedule, self._credit, self._next_turn, self._stop)


@in_place
def _keep_time(
    table: Timetable,
    tasks: NewTasks,
    sheet: Sheet,
    schedule: Schedule,
    credit: Floats,
    next_turn: Integers,
    stop: int,
) -> None:
    """No turn starts from `stop` on."""
    (periods, turns, bursts), ring = schedule, table.bookings.shape[1]
    while timetable.next_slot(table, tasks, sheet):
        now = sheet.progress[0].now
        for group in range(len(periods)):
            if table.wakes[group] > now:
                continue
            next_turn[group] = max(next_turn[group], now, table.opens[group])
            while periods[group] and next_turn[group] < min(now + ring, stop):
                task_type = _most_owed(turns[group], credit[group])
                turn, booking = (
                    turns[group, task_type],
                    table.bookings[group, next_turn[group] % ring],
                )
                booking.type, booking.bits, booking.lead = task_type, turn.bits, turn.lead
                booking.airtime, booking.chance, booking.made = turn.airtime, turn.chance, now
                next_turn[group] = _after(next_turn[group], periods[group], bursts[group], stop)
            for position in range(table.firsts[group], table.firsts[group + 1]):
                _seat(table, tasks, sheet, group, now, table.order[position])
            timetable.depart(table, sheet, group, now)
            if periods[group] and next_turn[group] < stop:
                table.wakes[group] = min(table.wakes[group], next_turn[group] - ring + 1)


@inlined
def _after(turn: int, period: int, burst: Any, slots: int) -> int:
    """The slot of the next turn. The last burst is brought forward to end at `slots`."""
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
