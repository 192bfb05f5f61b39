"""Metronome's schedule: the period, and each type's share of the turns, size and length.

Any schedule is anonymous, so the expected costs here can be rough.
"""

import math
from typing import NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.policies.privacy.metronome_forecast import Forecast
from mecsim.policies.privacy.timetable import Timetable, saving
from mecsim.policies.privacy.weakest import GainLaw, Members, prospects, staying_cost, upload_due

TURN = np.dtype([(name, "f8") for name in ("share", "bits", "lead", "airtime", "chance")])

_TEMPOS = 32  # the rates of turns that are tried for each type
_DEADLINES = 12  # those that stand for a type's
_SIZE_QUANTILES = np.array([0.5, 0.75, 0.9, 0.97, 1])
_PARTS_OF_THE_TIME = (3 / 4, 1 / 2, 1 / 3, 1 / 4, 1 / 8)
_GROUPS_AT_ONCE = 1000
_PERIOD_STEP, _LONGEST_TRIED = 1.2, 32  # or six times the longest deadline, in slots
_CLEARLY_LESS = 0.9  # a smaller difference is within the forecast's error


class _Demand(NamedTuple):
    """One type's tasks."""

    deadlines: Floats  # equally likely
    sizes: Floats  # to pad to
    fitting: Floats  # the share of the tasks that each holds
    cycles: float
    arrivals: Floats  # by group, in a slot
    load: Floats  # by group: the rate of the member that a typical task belongs to


def make_schedule(
    context: Context, members: Members, table: Timetable, rates: Floats, period: int | None
) -> tuple[Integers, Records]:
    """Each group's period in slots, or 0 if it sends nothing, and its `TURN` for each type."""
    slowest = 1 / (2 * max(table.bookings.shape[1], period or 1))
    tempos = np.append(0, np.geomspace(slowest, 1, _TEMPOS - 1))
    arrivals = members.total(rates)
    load = members.total(rates**2) / arrivals.clip(1e-300)
    periods, turns = np.empty(len(arrivals), np.int64), np.empty(arrivals.shape, TURN)
    forecast = Forecast(context, members, table, rates)
    for first in range(0, len(arrivals), _GROUPS_AT_ONCE):
        part = slice(first, first + _GROUPS_AT_ONCE)
        options = np.zeros((*arrivals[part].shape, _TEMPOS), TURN)
        costs = np.empty(options.shape)
        for m in range(context.type_count):
            demand = _demand(context, m, arrivals[part, m].copy(), load[part, m].copy())
            constants = table.law, table.groups[part], table.needs[part, m].copy(), table.slot
            costs[:, m], options[:, m] = _price(*constants, demand, tempos)
        if period:
            periods[part], turns[part] = _arranged(
                costs, options, tempos, np.full(len(costs), period)
            )
        else:
            groups = np.arange(len(arrivals))[part]
            periods[part], turns[part] = _cheapest(forecast, groups, costs, options, tempos)
    return periods, turns


def _arranged(
    costs: Floats, options: Records, tempos: Floats, periods: Integers
) -> tuple[Integers, Records]:
    """The turns under given periods, and those periods, or 0 where no turn is possible."""
    chosen, _ = _fill(costs, tempos, 1 / periods.clip(1))
    nearest = np.searchsorted(tempos, chosen / ROUNDING).clip(1)
    turns = np.take_along_axis(options, nearest[..., None], axis=2)[..., 0]
    chosen *= turns["airtime"] > 0
    turns["share"] = chosen / chosen.sum(axis=1, keepdims=True).clip(1e-300)
    return periods * chosen.any(axis=1), turns


def _cheapest(
    forecast: Forecast, groups: Integers, costs: Floats, options: Records, tempos: Floats
) -> tuple[Integers, Records]:
    """Keep the period that lone turns call for, unless another is forecast to do clearly better."""
    periods, turns = _arranged(costs, options, tempos, _period_of_lone_turns(costs, tempos))
    own, silent = forecast.costs(groups, periods, turns), forecast.costs(groups, 0 * periods, turns)
    periods[silent < own] = 0
    least = np.minimum(own * _CLEARLY_LESS, silent)
    steps = np.arange(math.log(max(3 / tempos[1], _LONGEST_TRIED), _PERIOD_STEP) + 1)
    for period in np.unique(np.rint(_PERIOD_STEP**steps).astype(int)):
        possible, its_turns = _arranged(costs, options, tempos, np.full(len(groups), period))
        cost = forecast.costs(groups, possible, its_turns)
        better = cost < least
        least[better], periods[better] = cost[better], possible[better]
        turns[better] = its_turns[better]
    return periods, turns


def _demand(context: Context, task_type: int, arrivals: Floats, load: Floats) -> _Demand:
    deadlines, sizes = context.deadlines[task_type], context.sizes[task_type]
    cost, count = context.costs[task_type], min(len(deadlines), _DEADLINES)
    typical = deadlines[((np.arange(count) + 0.5) / count * len(deadlines)).astype(int)]
    padded = np.unique(sizes[np.ceil(_SIZE_QUANTILES * len(sizes)).astype(int) - 1])
    fitting = np.searchsorted(sizes, padded, side="right") / len(sizes)
    cycles = cost.edge_cycles if cost.local_cycles is None else cost.local_cycles
    return _Demand(typical, padded, fitting, float(cycles), arrivals, load)


def _period_of_lone_turns(costs: Floats, tempos: Floats) -> Integers:
    """One of the two whole periods around what each type's own best tempo adds up to."""
    wanted = tempos[costs.argmin(axis=2)].sum(axis=1)
    shorter = np.floor(1 / wanted.clip(tempos[1])).clip(1).astype(np.int64)
    totals = [_fill(costs, tempos, 1 / period)[1] for period in (shorter, shorter + 1)]
    return np.asarray((shorter + np.argmin(totals, axis=0)) * (np.min(totals, axis=0) < 0))


def _fill(costs: Floats, tempos: Floats, total: Floats) -> tuple[Floats, Floats]:
    """The types' tempos that add up to a total at the least cost, and that cost.

    It bisects on a price for a turn, on a scale that reaches tiny prices of either sign.
    """
    steepest = np.abs(costs).max(axis=(1, 2)) / tempos[1] + 1e-300

    def bought(level: Floats) -> tuple[Floats, Floats]:
        price = steepest * np.sinh(level) / math.sinh(39)
        best = (costs + price[:, None, None] * tempos).argmin(axis=2)
        return tempos[best], np.take_along_axis(costs, best[..., None], axis=2).sum(axis=(1, 2))

    cheap, dear = np.full(len(costs), -40.0), np.full(len(costs), 40.0)
    for _ in range(20):
        middle = (cheap + dear) / 2
        enough = bought(middle)[0].sum(axis=1) >= total
        cheap, dear = np.where(enough, middle, cheap), np.where(enough, dear, middle)
    (more, cost_of_more), (fewer, cost_of_fewer) = bought(cheap), bought(dear)
    part = (total - fewer.sum(axis=1)) / (more - fewer).sum(axis=1).clip(1e-300)
    mixed = fewer + part[:, None] * (more - fewer)
    return mixed, cost_of_fewer + part * (cost_of_more - cost_of_fewer)


@compiled
def _price(
    law: GainLaw, groups: Records, needs: Records, slot: float, demand: _Demand, tempos: Floats
) -> tuple[Floats, Records]:
    """For each group and tempo, the best turn of one type and what it adds to a slot's cost."""
    costs, turns = np.empty((len(groups), len(tempos))), np.zeros((len(groups), len(tempos)), TURN)
    count = len(demand.deadlines)
    served = np.empty((len(tempos), count))
    for position in range(len(groups)):
        group, own = groups[position], needs[position]
        lead, waited = own.preparing % slot, own.preparing // slot * slot
        for index in range(len(tempos)):  # for a type that has no time to upload
            costs[position, index] = tempos[index] * own.drop_cost
        for trial in range(count + len(_PARTS_OF_THE_TIME)):
            deadline = demand.deadlines[trial if trial < count else count // 4]
            ends = upload_due(group, own, demand.cycles, deadline) - waited
            ends *= 1 if trial < count else _PARTS_OF_THE_TIME[trial - count]
            ends = ends if ends < slot else math.floor(ends / slot * ROUNDING) * slot
            if ends <= lead:
                continue
            for kind in range(count):
                spare = (
                    upload_due(group, own, demand.cycles, demand.deadlines[kind]) - waited - ends
                )
                patience = max(math.floor(spare / slot + 1e-9) + 1, 0)
                for index in range(len(tempos)):
                    served[index, kind] = _served(demand.load[position], tempos[index], patience)
            for size in range(len(demand.sizes)):
                chance, energy = prospects(law, group, demand.sizes[size], ends - lead, slot)
                energy += chance * own.download_energy
                tasks = demand.arrivals[position] * demand.fitting[size] / count
                for index in range(len(tempos)):
                    cost = tempos[index] * energy
                    for kind in range(count):
                        deadline = demand.deadlines[kind]
                        staying = staying_cost(group, own, demand.cycles, deadline)
                        spared = saving(staying, own, chance, deadline <= slot * ROUNDING)
                        cost -= tasks * served[index, kind] * max(spared, 0.0)
                    turn = turns[position, index]
                    if chance and (cost < costs[position, index] or not turn.airtime):
                        costs[position, index], turn.chance = cost, chance
                        turn.bits, turn.lead, turn.airtime = demand.sizes[size], lead, ends - lead
    return costs, turns


@compiled
def _served(rate: float, tempo: float, patience: int) -> float:
    """Roughly the share of tasks that find a free turn within some slots.

    It is that of a queue with random service and few places, given more of them because turns
    come evenly.
    """
    turns = tempo * patience
    if not turns:
        return 0.0
    load, places = rate / tempo * min(turns, 1.0), max(1.6 * turns - 0.6, 1.0)
    if load > 1:
        return float(min(turns, 1.0) * (1 - load**-places) / (load - load**-places))
    load = min(load, 1 - 1e-9)
    return float(min(turns, 1.0) * (1 - load**places) / (1 - load ** (places + 1)))
