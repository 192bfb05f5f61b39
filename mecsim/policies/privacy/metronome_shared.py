"""Metronome's one schedule for everybody, which groups that keep changing their members need.

A schedule of its own would show what a group uses, and so in time what each person does.
"""

from typing import NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Integers, Records, in_place
from mecsim.policies.privacy.timetable import NEVER, Timetable
from mecsim.policies.privacy.weakest import prospects


class Schedule(NamedTuple):
    """By group."""

    periods: Integers  # in slots, or 0 if it sends nothing
    turns: Records  # a `TURN` for each type
    bursts: Records

    def of(self, groups: Integers) -> "Schedule":
        return Schedule(*(values[groups] for values in self))


def typical(schedule: Schedule, table: Timetable) -> Schedule:
    """That of the group with the median radio, among those that send."""
    sending = np.flatnonzero((schedule.periods > 0) & (table.opens < NEVER))
    if not len(sending):
        return schedule.of(np.zeros(1, int))._replace(periods=np.zeros(1, np.int64))
    ranked = sending[np.argsort(table.groups["peak_snr"][sending], kind="stable")]
    return schedule.of(ranked[[(len(ranked) - 1) // 2]])


@in_place
def update_chances(table: Timetable, turns: Records) -> None:
    """So that no task rides on a turn which its own group is too weak for."""
    for group in range(len(turns)):
        for turn in turns[group]:
            if turn.airtime:
                own = table.groups[group]
                turn.chance = prospects(table.law, own, turn.bits, turn.airtime, table.slot)[0]
