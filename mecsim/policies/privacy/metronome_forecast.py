"""What a group's schedule is expected to cost in a slot, for comparing one period with another.

The schedule prices each turn as if it were alone. This also counts how turns crowd each other, how
the tasks that find none crowd the CPU, and the price of latency.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.policies.offloading.slot_choice import Fading, fading_of
from mecsim.policies.privacy import metronome_crowding as crowding
from mecsim.policies.privacy.even_turns import loss_and_wait
from mecsim.policies.privacy.metronome_crowding import Upload
from mecsim.policies.privacy.timetable import Timetable, saving
from mecsim.policies.privacy.weakest import Members, staying_cost, upload_due

_DEADLINES = 8  # those that stand for a type's
_SIZE_EDGES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.75, 0.83, 0.9, 0.94, 0.97, 0.99, 1])
_FINE = 1000.0  # steps in a turn, at which arrivals are as good as at any time
# Sums over the tasks that a group computes in a slot. Each one's `load` is the part of its time
# that it would take at f_max.
_COMPUTED = np.dtype(
    [(n, "f8") for n in ("tasks", "energy", "seconds", "drop_cost", "load", "load2", "company")]
)


class _Traffic(NamedTuple):
    deadlines: Floats  # types × equally likely values
    sizes: Floats  # types × ranges: the largest in each
    cycles: Floats  # types × ranges: the mean in each
    edge_cycles: Floats  # by type, for a fake
    rates: Floats  # devices, in order of group, × types
    repeats: float
    latency_weight: float
    slot: float
    slots: int  # of the run


class Forecast:
    def __init__(self, context: Context, members: Members, table: Timetable, rates: Floats) -> None:
        count = min(max(map(len, context.deadlines)), _DEADLINES)
        middles = (np.arange(count) + 0.5) / count
        edges = _SIZE_EDGES if max(map(len, context.sizes)) > 1 else np.array([0.0, 1.0])
        sizes = np.array([_at(own, edges[1:]) for own in context.sizes])
        typical = np.array([_at(own, (edges[:-1] + edges[1:]) / 2) for own in context.sizes])
        cycles = [
            c.edge_cycles if c.local_cycles is None else c.local_cycles for c in context.costs
        ]
        self._traffic = _Traffic(
            np.array([_at(own, middles) for own in context.deadlines]),
            sizes,
            typical * (cycles / (typical @ np.diff(edges)))[:, None],
            np.array([cost.edge_cycles for cost in context.costs], float),
            # Rising within each group, so that no sum depends on who is who.
            np.column_stack([own[np.lexsort((own, members.groups))] for own in rates.T]),
            float(context.repeat_probability),
            float(context.latency_weight),
            float(context.slot),
            context.slots,
        )
        self._shares = np.diff(edges)
        self._constants = (
            table.groups,
            table.needs,
            table.firsts,
            crowding.cells_of(context, members),
        )
        node = context.node[members.order[members.firsts[:-1]]]
        self._band = node if context.sharing == "active" else np.arange(len(node))
        self._fading = fading_of(context, table.law)

    def costs(self, groups: Integers, periods: Integers, turns: Records) -> Floats:
        """For each of some groups, under its own period and turns. A period of 0 sends nothing.

        Groups keep out of each other's way on a shared band only if they have one period. So there
        each is given the cost of all that share with it.
        """
        known = self._fading, self._traffic, self._shares, *self._constants
        band = self._band[groups]
        return np.asarray(np.bincount(band, _costs(*known, groups, periods, turns))[band], float)


def _at(rising: Floats, quantiles: Floats) -> Floats:
    return np.asarray(rising[np.ceil(quantiles * len(rising)).astype(int) - 1])


@compiled
def _costs(
    fading: Fading,
    traffic: _Traffic,
    shares: Floats,
    constants: Records,
    needs: Records,
    firsts: Integers,
    cells: Records,
    groups: Integers,
    periods: Integers,
    turns: Records,
) -> Floats:
    costs, computed = np.zeros(len(groups)), np.zeros(len(groups), _COMPUTED)
    rows, slot = np.empty(2, constants.dtype), traffic.slot
    for row, index in enumerate(groups):
        rows[0], period, cell = constants[index], periods[row], cells[index]
        group, rates = rows[0], traffic.rates[firsts[index] : firsts[index + 1]]
        bits = cycles = busy = 0.0
        for m in range(turns.shape[1]):
            bits += turns[row, m].share * turns[row, m].bits
            cycles += turns[row, m].share * traffic.edge_cycles[m]
            for rate in rates[:, m]:
                busy += rate / group.size
        for m in range(turns.shape[1]):
            turn, own = turns[row, m], needs[index, m]
            tempo, upload, answered = (
                turn.share / period if period else 0.0,
                Upload(0.0, 0.0, 0.0, 0.0),
                0.0,
            )
            if tempo:
                interval = period * slot
                upload = crowding.upload_among_others(
                    fading, rows, cell, turn, bits / interval, period, slot
                )
                times = interval, turn.airtime, turn.airtime - upload.seconds
                answered = crowding.answered_in_time(group, cell, cycles, *times)
                costs[row] += tempo * (upload.energy + upload.chance * own.download_energy)
            offer = turn, tempo, upload, answered
            for deadline in traffic.deadlines[m]:
                costs[row] += _of_tasks(
                    group, own, offer, traffic, shares, rates, busy, m, deadline, computed[row]
                )
        costs[row] += _of_computing(group, computed[row], traffic)
    return costs


@subroutine
def _of_tasks(
    group: Any,
    needs: Any,
    offer: Any,
    traffic: _Traffic,
    shares: Floats,
    rates: Floats,
    busy: float,
    m: int,
    deadline: float,
    computed: Any,
) -> float:
    """What those of one type and deadline cost on the air or dropped. The rest join `computed`."""
    (turn, tempo, upload, answered), slot = offer, traffic.slot
    at_once = deadline <= slot * ROUNDING
    due = upload_due(group, needs, traffic.edge_cycles[m], deadline)
    patience = math.floor((due - needs.preparing - turn.airtime) / slot + 1e-9) + 1 if tempo else 0
    willing = 0.0
    for size in range(len(shares) if patience > 0 else 0):
        willing += shares[size] * _would_ride(group, needs, turn, traffic, m, size, deadline)

    tasks = seated = waited = company = 0.0
    for rate in rates[:, m]:
        own = rate / traffic.deadlines.shape[1]
        tasks += own
        if rate * willing:
            asking = willing * _in_bursts(rate, busy, traffic.repeats, patience)
            lost, wait = loss_and_wait(asking, tempo, patience)
            lost += (1 - lost) * min(wait / traffic.slots, 1.0)  # no turn starts after the run
            seated, waited = seated + own * (1 - lost), waited + own * (1 - lost) * wait * slot
            # Those that find no turn come together, while the queue is full.
            load = min(asking / tempo, 0.99)
            company += own * lost * min(load / (1 - load), asking * deadline / slot * 0.6) / 2

    # A member that cannot send within the task's own slot still computes it.
    tried = upload.tries if at_once else 1.0
    riding, done = seated * willing * tried, upload.chance * answered / (tried or 1.0)
    wait = waited / (seated or 1.0)
    latency = wait + needs.preparing + upload.seconds + deadline - due
    # A task that waits for its turn is prepared slowly, for less.
    hurried, ease = slot / (slot + 2 * wait), needs.preparing / (needs.preparing + wait + slot)
    preparing = needs.preparing_energy * (hurried + (1 - hurried) * ease**2)
    cost = riding * (preparing + needs.drop_cost * (1 - done))
    cost += riding * done * traffic.latency_weight * latency
    for size in range(len(shares)):
        rides = patience > 0 and _would_ride(group, needs, turn, traffic, m, size, deadline)
        cycles, left = traffic.cycles[m, size], shares[size] * (tasks - rides * seated * tried)
        load = cycles / (group.max_frequency * deadline)
        if not needs.runs_locally or load > ROUNDING:
            cost += left * needs.drop_cost
            continue
        computed.tasks += left
        computed.energy += left * staying_cost(group, needs, cycles, deadline)
        computed.seconds += left * deadline
        computed.drop_cost += left * needs.drop_cost
        computed.load += left * load
        computed.load2 += left * load**2
        computed.company += rides * shares[size] * company
    return float(cost)


@subroutine
def _would_ride(
    group: Any, needs: Any, turn: Any, traffic: _Traffic, m: int, size: int, deadline: float
) -> bool:
    staying = staying_cost(group, needs, traffic.cycles[m, size], deadline)
    gains = saving(staying, needs, turn.chance, deadline <= traffic.slot * ROUNDING) > 0
    return bool(gains and traffic.sizes[m, size] <= turn.bits)


@subroutine
def _in_bursts(rate: float, busy: float, repeats: float, patience: int) -> float:
    """The rate at which a type's tasks come in the slots before one of them."""
    fading_out = -math.expm1(-busy * patience * (1 - repeats)) / max(1 - repeats, 1e-9)
    return rate + repeats * max(1 - rate / busy, 0.0) * fading_out / patience


@subroutine
def _of_computing(group: Any, computed: Any, traffic: _Traffic) -> float:
    """Tasks that share a CPU each run faster, and one that finds it full is late."""
    if not computed.load2 > 0:
        return 0.0
    slots = computed.seconds / computed.tasks / traffic.slot
    # Most of the work is in the heavier tasks, which are also those that are late.
    load = min(computed.load2 / computed.load, 1.0)
    heavy = computed.load / computed.tasks / load
    late = others = 0.0
    if slots > ROUNDING:
        others = computed.tasks / group.size * (slots - 1) + computed.company / computed.tasks
        others *= heavy
    if others * load > 0:  # as if the CPU gave turns of one such task each
        late = heavy * loss_and_wait(others * load / _FINE, 1 / _FINE, (1 / load - 0.5) * _FINE)[0]
    energy = computed.energy * min(1 + others + others**2, 1 / load**2)
    finishing = energy + traffic.latency_weight * computed.seconds
    return float((1 - late) * finishing + late * computed.drop_cost)
