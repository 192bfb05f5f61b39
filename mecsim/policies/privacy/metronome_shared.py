"""Metronome's one schedule for everybody, which groups that keep changing their members need.

A schedule of its own would show what a group uses, and so in time what each person does.
"""

import math
from typing import NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Integers, Records, in_place
from mecsim.policies.privacy.timetable import NEVER, Timetable
from mecsim.policies.privacy.weakest import prospects

# Planning is slow, so the schedule stays until one of these grows or shrinks by such a factor.
_DEVICES_FACTOR, _SNR_FACTOR = 1.5, 4
_TURNS_IN_A_PERIOD = 3  # at least, if they were laid end to end


class Crowd(NamedTuple):
    """What a schedule is planned for."""

    devices: float
    peak_snr: float  # the median group's

    @staticmethod
    def of(table: Timetable) -> "Crowd":
        groups = table.groups[table.opens < NEVER]
        return Crowd(groups["size"].sum(), np.median(groups["peak_snr"]) if len(groups) else 0)

    def is_like(self, other: "Crowd") -> bool:
        pairs = zip(self, other, (_DEVICES_FACTOR, _SNR_FACTOR), strict=True)
        return all(max(one, two) <= factor * min(one, two) for one, two, factor in pairs)


class Schedule(NamedTuple):
    """By group."""

    periods: Integers  # in slots, or 0 if it sends nothing
    turns: Records  # a `TURN` for each type
    bursts: Records

    def of(self, groups: Integers) -> "Schedule":
        return Schedule(*(values[groups] for values in self))


def typical(schedule: Schedule, table: Timetable) -> Schedule:
    """That of the group with the median rate, among those that send."""
    sending = np.flatnonzero((schedule.periods > 0) & (table.opens < NEVER))
    if not len(sending):
        return schedule.of(np.zeros(1, int))._replace(periods=np.zeros(1, np.int64))
    ranked = sending[np.argsort(table.groups["capacity"][sending], kind="stable")]
    return schedule.of(ranked[[(len(ranked) - 1) // 2]])


def shorten_turns(schedule: Schedule, table: Timetable, seconds: float) -> None:
    """No turn starts that would outlast the `seconds` of a period, so long ones would leave it
    silent."""
    promotion, turns = table.groups["promotion"].max(), schedule.turns
    slots = math.ceil((promotion + (seconds - promotion) / _TURNS_IN_A_PERIOD) / table.slot)
    turns["airtime"] = np.minimum(turns["airtime"], max(slots, 1) * table.slot - turns["lead"])


@in_place
def update_chances(table: Timetable, turns: Records) -> None:
    """So that no task rides on a turn which its own group is too weak for."""
    for group in range(len(turns)):
        for turn in turns[group]:
            if turn.airtime:
                own = table.groups[group]
                turn.chance = prospects(table.law, own, turn.bits, turn.airtime, table.slot)[0]
