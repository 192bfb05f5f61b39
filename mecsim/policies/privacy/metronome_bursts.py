"""Metronome's schedule on a modem: the turns come in bursts, so that many share one waking."""

import math
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.policies.offloading import holding
from mecsim.policies.privacy.metronome_plan import TURN
from mecsim.policies.privacy.timetable import Timetable, saving
from mecsim.policies.privacy.wakings import pause_cost
from mecsim.policies.privacy.weakest import Members, prospects, staying_cost, upload_due

# Every `cycle` slots come `turns` turns, a period apart. `taken` counts those of this burst.
BURST = np.dtype([(name, "i8") for name in ("cycle", "turns", "taken")])
_DEADLINES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9])  # quantiles. The first only suggests a cycle
_SIZES = np.array([0.5, 0.9, 0.99, 1])
_MOST_TYPES_TRIED = 16


def make_bursts(
    context: Context, members: Members, table: Timetable, rates: Floats, margin: float
) -> tuple[Integers, Records, Records]:
    """Each group's period in slots, or 0 if it sends nothing, its `TURN`s and its `BURST`."""
    deadlines, sizes = (
        np.array([np.quantile(own, quantiles, method="inverted_cdf") for own in by_type])
        for by_type, quantiles in ((context.deadlines, _DEADLINES), (context.sizes, _SIZES))
    )
    cycles = [c.edge_cycles if c.local_cycles is None else c.local_cycles for c in context.costs]
    # Rising within each group, so that no sum depends on who is who.
    rising = np.column_stack([own[np.lexsort((own, members.groups))] for own in rates.T])
    traffic = deadlines, sizes, np.array(cycles, float), rising
    tried = np.unique(context.first_alike_type())[:_MOST_TYPES_TRIED]
    return _cheapest(table, traffic, tried, holding.spare_share(context), margin)


@compiled
def _cheapest(
    table: Timetable, traffic: Any, tried: Integers, spare_share: float, margin: float
) -> tuple[Integers, Records, Records]:
    """Each cycle that is tried is the longest that all tasks with some deadline can wait."""
    (deadlines, sizes, cycles, rates), slot, groups = traffic, table.slot, len(table.groups)
    periods, bursts = np.zeros(groups, np.int64), np.zeros(groups, BURST)
    best, turns = np.zeros((groups, len(sizes)), TURN), np.zeros(len(sizes), TURN)
    for index, group in enumerate(table.groups):
        least, own = 0.0, rates[table.firsts[index] : table.firsts[index + 1]]
        bits_a_second = (own.sum(axis=0) * sizes[:, -2]).sum() / group.size / slot
        for m in tried:
            needs = table.needs[index, m]
            for deadline in np.unique(deadlines[m]):
                due = upload_due(group, needs, cycles[m], deadline) - needs.preparing
                sending = (sizes[m, -2] + bits_a_second * due) / group.capacity
                hold = holding.longest_hold(
                    due - group.promotion, sending, slot, spare_share, margin
                )
                timing = hold + 1, due - hold * slot
                cost, period, count = _fill(table, index, traffic, own, timing, turns)
                if cost < least:
                    least, periods[index], best[index] = cost, period, turns
                    bursts[index].cycle, bursts[index].turns = hold + 1, count
    return periods, best, bursts


@subroutine
def _fill(
    table: Timetable, index: int, traffic: Any, rates: Floats, timing: Any, turns: Records
) -> tuple[float, int, int]:
    """Write the turns that pay in a cycle. Return what they add to a slot's cost, their period,
    and their number."""
    (cycle, airtime), group, slot = timing, table.groups[index], table.slot
    gained = count = bits = 0.0
    for m in range(len(turns)):
        turn, needs, most = turns[m], table.needs[index, m], 0.0
        turn.share, turn.lead, turn.airtime = 0, needs.preparing % slot, airtime
        for size in range(len(_SIZES)):
            padded = traffic[1][m, size]
            chance, energy = prospects(table.law, group, padded, airtime, slot)
            energy += chance * needs.download_energy + group.tail_power * slot
            served, spared = _served(table, index, traffic, m, timing, chance)
            gain, number = _worthwhile(rates[:, m], cycle * served * _SIZES[size], spared, energy)
            if gain > most:
                most, turn.share, turn.bits, turn.chance = gain, number, padded, chance
        gained, count, bits = gained + most, count + turn.share, bits + turn.share * turn.bits
    if not count:
        return 0.0, 0, 0
    for m in range(len(turns)):
        turns[m].share /= count
    period = min(max(math.ceil(bits / count / group.capacity / slot), 1), cycle)
    fitting = min(int(count), cycle // period)
    waking = pause_cost(group, (cycle - (fitting - 1) * period) * slot)
    return (waking - gained * fitting / count) / cycle, period, fitting


@subroutine
def _served(
    table: Timetable, index: int, traffic: Any, m: int, timing: Any, chance: float
) -> tuple[float, float]:
    """The share of a type's tasks that can wait for a burst and gain by it, and their mean gain."""
    (cycle, airtime), group, needs = timing, table.groups[index], table.needs[index, m]
    deadlines, cycles, served, spared = traffic[0][m, 1:], traffic[2][m], 0.0, 0.0
    for deadline in deadlines:
        spare = upload_due(group, needs, cycles, deadline) - needs.preparing - airtime
        staying = staying_cost(group, needs, cycles, deadline)
        gain = saving(staying, needs, chance, deadline <= table.slot * ROUNDING)
        share = min(max(math.floor(spare / table.slot + 1e-9) + 1, 0) / cycle, 1.0) * (gain > 0)
        served, spared = served + share, spared + share * gain
    return served / len(deadlines), spared / served if served else 0.0


@subroutine
def _worthwhile(rates: Floats, slots: float, spared: float, energy: float) -> tuple[float, int]:
    """The net gain of the turns that pay, and their number. Each member's tasks are Poisson."""
    gain, number, needing = 0.0, 0, float(len(rates))
    while number < slots:
        for rate in rates:  # leave out the members that have just this many tasks
            mean = rate * slots
            logarithm = (number * math.log(mean) if number else 0.0) - math.lgamma(number + 1)
            needing -= math.exp(logarithm - mean)
        if needing * spared <= energy:
            break
        gain, number = gain + needing * spared - energy, number + 1
    return gain, number
