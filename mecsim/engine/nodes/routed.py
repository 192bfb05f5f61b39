"""Several nodes and a cloud, with a backhaul between them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mecsim.engine.accounting.journal import Journal, note_following
from mecsim.engine.accounting.series import Series
from mecsim.engine.city import routings
from mecsim.engine.nodes import dispatch
from mecsim.engine.nodes.core_queues import DEPARTURE, Stations
from mecsim.engine.nodes.dispatch import CONTROL, DESTINATION, Dispatch
from mecsim.engine.nodes.node_table import node_table
from mecsim.engine.nodes.router import Router
from mecsim.engine.nodes.single import QueuedNode
from mecsim.engine.orders.switches import UndeclaredAttach
from mecsim.engine.pool import END
from mecsim.engine.radio.channels import FOREVER, Whereabouts, step_at
from mecsim.engine.radio.links import Links
from mecsim.engine.stages import NO_COMPLETIONS, Report
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.city import Loads, Request, Routing

_COMPILED: dict[type[Routing], int] = {
    routings.Attached: dispatch.ATTACHED,
    routings.Cloud: dispatch.CLOUD,
    routings.Random: dispatch.RANDOM,
    routings.TwoChoices: dispatch.TWO_CHOICES,
    routings.LeastWork: dispatch.LEAST_WORK,
}
_SWEEPS_IN_A_DEADLINE = 16
_UPLOAD = ["task", "fake"]  # a task that was not ready is sent as a fake, maybe beside another
_NO_LUCK = np.empty((0, 2))


class RoutedNodes(QueuedNode):
    def __init__(self, world: World, series: Series, journal: Journal, links: Links) -> None:
        super().__init__(world, series, journal, count := world.node_count)
        self._network, self._links, self._slot = world.network, links, world.scenario.slot
        self._router = Router(world, links)
        self._rule = _COMPILED.get(type(self._router.routing), dispatch.ASKED)
        control = np.zeros(1, CONTROL)
        control[["rule", "first", "last", "top"]] = self._rule, END, END, END
        control["next_sweep"] = control["between_sweeps"] = (
            math.ceil(self.reach / _SWEEPS_IN_A_DEADLINE)
            if self._rule >= dispatch.TWO_CHOICES
            else math.inf
        )
        self._dispatch = Dispatch(
            control=control,
            nodes=np.zeros(count, DESTINATION),
            working=world.network.working,
            delays=np.zeros(count, np.int64),
            clears=np.zeros(count),
            per_cycle=np.zeros(count),
            latency=np.zeros(count),
            by_device=np.zeros(world.device_count),
            by_type=np.zeros(len(world.types)),
        )
        # Answers that a handover may yet overtake, with their departures.
        self._unsent = NO_COMPLETIONS, np.empty(0, DEPARTURE)
        self._has_answered_in_place = False
        self._senders: dict[tuple[Any, ...], list[int]] = {}  # of the jobs that await the routing

    def read_senders(self, report: Report, senders_of: Callable[[Report], Integers]) -> None:
        if self._rule == dispatch.ASKED:
            uploads = report.jobs[_UPLOAD].tolist()
            for upload, pseudonym in zip(uploads, senders_of(report).tolist(), strict=True):
                self._senders.setdefault(upload, []).append(pseudonym)

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        if self._links.moves_when_asked and self._has_answered_in_place:
            raise UndeclaredAttach(slots.start)  # some of those answers may have to follow a device
        self._has_answered_in_place |= not self._links.moves
        self._stations.common["notes_departures"] = self._links.moves
        return super().serve(jobs, slots, world)

    def by_device(self) -> Mapping[str, Floats]:
        return {"forwarded": self._dispatch.by_device}

    def by_type(self) -> Mapping[str, Floats]:
        return {**super().by_type(), "forwarded": self._dispatch.by_type}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        tallies = self._dispatch.nodes, self._stations.nodes, self._capacity
        return {"nodes": node_table(self._start.network, *tallies), **super().tables()}

    def _configure(self, world: World) -> None:
        super()._configure(world)
        self._network, nodes = (network := world.network), self._stations.nodes
        self._dispatch = state = self._dispatch._replace(working=network.working)
        state.latency[:], state.per_cycle[:] = network.latency / self._slot, 1 / nodes["rate"]
        state.control["slots_per_bit"] = 1 / (network.rate * self._slot)
        state.control["fastest"] = state.per_cycle.min()
        state.control["nearest"] = state.latency.min()
        dispatch.reckon_work(self._stations, state)

    def _ordered(self, jobs: Records, arrivals: Floats) -> Integers:
        """Jobs of one instant are routed in the order of their ties."""
        order = super()._ordered(jobs, arrivals)
        if _any_equal(arrivals, order):
            return np.lexsort((np.concatenate([self._in_flight["tie"], jobs["tie"]]), arrivals))
        return order

    def _take(self, jobs: Records, order: Integers, horizon: float) -> Records:
        jobs = self._lined_up(jobs, order)
        if self._rule == dispatch.ASKED:
            self._ask_for_each(jobs, horizon)
        else:
            draws, rng = self._rule >= dispatch.RANDOM, self._router.rng
            luck = rng.random((np.count_nonzero(jobs["node"] < 0), 2)) if draws else _NO_LUCK
            dispatch.take(self._stations, self._dispatch, jobs, luck, horizon)
        dispatch.finish(self._stations, self._dispatch, horizon)
        if not self._stations.common["notes_departures"][0]:
            return self._stations.answered()
        return self._sent_after_devices(horizon)

    def _ask_for_each(self, jobs: Records, horizon: float) -> None:
        state, slot, network = self._dispatch, self._slot, self._router.with_moves(self._network)
        fields = ("arrival", "allowance", "node", *Request._fields[1:-1])
        rows = zip(*(jobs[name].tolist() for name in fields), strict=True)
        following = [*jobs["arrival"][1:].tolist(), horizon]
        senders = [self._sender_of(upload) for upload in jobs[_UPLOAD].tolist()]
        for position, (now, allowance, node, *traits) in enumerate(rows):
            if node < 0:
                counts = np.empty(len(state.nodes), np.int64)
                dispatch.count_jobs(self._stations, state, now, counts)
                loads = Loads(network, counts, np.maximum(state.clears - now, 0) * slot)
                request = Request._make([now * slot, *traits, allowance * slot])
                request.pseudonym = senders[position]
                jobs["node"][position] = self._router.route(request, loads)
            job = jobs[position : position + 1]
            dispatch.take(self._stations, state, job, _NO_LUCK, following[position])

    def _sender_of(self, upload: tuple[Any, ...]) -> int:
        first, *others = self._senders.pop(upload)
        if others:
            self._senders[upload] = others
        return first

    def _sent_after_devices(self, horizon: float) -> Records:
        held, departures = self._unsent
        state = self._stations, self._dispatch, self._links.channels.where
        sent, held, departures = _follow(held, departures, *state, horizon)
        self._unsent = held, departures
        return sent


@compiled
def _any_equal(values: Floats, order: Integers) -> bool:
    equal = False
    for position in range(1, len(order)):
        equal |= values[order[position]] == values[order[position - 1]]
    return equal


@compiled
def _follow(
    held: Records,
    held_departures: Records,
    stations: Stations,
    state: Dispatch,
    where: Whereabouts,
    horizon: float,
) -> tuple[Records, Records, Records]:
    """An answer that finds its device gone from the node follows it over the backhaul.

    Return the answers that are ready by the horizon, and the others with their departures.
    """
    common = stations.common[0]
    new = stations.answers[: common.answers]
    count, sent_count, kept_count = len(held) + len(new), 0, 0
    sent, kept = np.empty(count, new.dtype), np.empty(count, new.dtype)
    kept_departures = np.empty(count, DEPARTURE)
    for answers, departures in ((held, held_departures), (new, stations.departures)):
        for position in range(len(answers)):
            answer, departure = answers[position], departures[position]
            node = departure.node
            if node != END and departure.time >= horizon:
                kept[kept_count], kept_departures[kept_count] = answer, departure
                kept_count += 1
                continue
            step = step_at(where, int(min(departure.time, FOREVER))) if node != END else 0
            if node != END and where.node[step, answer.device] != node:
                hop = state.latency[node] + departure.bits * state.control[0].slots_per_bit
                answer.latency += hop * common.slot
                note_following(stations.journeys, answer.task, hop * common.slot)
                answer.late = hop > departure.spare + (ROUNDING - 1)
                stations.nodes[node].in_time -= answer.late & (answer.task >= common.first_task)
            sent[sent_count] = answer
            sent_count += 1
    return sent[:sent_count], kept[:kept_count], kept_departures[:kept_count]
