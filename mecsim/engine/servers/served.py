"""The stage of the nodes, where each job is a SimPy process. Times are in slots."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.series import Series
from mecsim.engine.city.routings import Attached
from mecsim.engine.clock import Steps
from mecsim.engine.nodes.node_table import node_table
from mecsim.engine.nodes.router import Router
from mecsim.engine.nodes.single import QueuedNode
from mecsim.engine.radio.links import Links
from mecsim.engine.servers.host import Host
from mecsim.engine.servers.stay import Stay
from mecsim.engine.servers.tallies import Tallies
from mecsim.engine.stages import COMPLETION, Report
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, Records
from mecsim.model.plugins.city import Loads, Request
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.server import Job

_OF_JOB = ["type", "cycles", "bits", "answer_bits", "priority"]
_OF_UPLOAD = ["arrival", "allowance", "elsewhere", "tie", "task", "device", "attached", "node"]


class ServedNodes(QueuedNode):
    def __init__(self, world: World, series: Series, journal: Journal, links: Links) -> None:
        super().__init__(world, series, journal, world.node_count)
        self.tallies = Tallies(world, self._stations)
        self.host, self._router = Host(world, self.tallies), Router(world, links)
        self._links, self._slot = links, world.scenario.slot
        self.offered: dict[int, float] = defaultdict(float)  # cycles, by slot, since `serve`
        self._senders: Integers = np.empty(0, np.int64)
        self._answers: list[tuple[Any, ...]] = []  # rows of `COMPLETION`
        self._first_task, self._last_arrival = math.inf, 0.0

    def setup(self, context: Context) -> None:
        self.configure_once(self._start)
        self.host.setup(replace(context, rng=self._start.stream("server")))

    def read_senders(self, report: Report, senders_of: Callable[[Report], Integers]) -> None:
        self._senders = senders_of(report) if len(report.jobs) else self._senders[:0]

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        self.configure_once(world)
        self.admit(jobs, self._senders, slots)
        self.host.clock.advance(slots.stop)
        edges, offered = self._series.edges(slots), self.offered
        bins = edges.searchsorted(list(offered), "right") - 1
        self._count_slots(
            edges, np.bincount(bins, list(offered.values()), len(edges) - 1).astype(float)
        )
        offered.clear()
        return self._answered()

    def admit(self, jobs: Records, senders: Integers, slots: range) -> None:
        """Start a process for each upload that ended in some slots which the clock has not left."""
        arrivals = self.count_as_heard(jobs, slots)
        order = np.lexsort((jobs["tie"], arrivals))
        lists = jobs[_OF_JOB], senders, jobs["fake"], jobs[_OF_UPLOAD]
        rows = zip(*(values[order].tolist() for values in lists), strict=True)
        for traits, pseudonym, is_fake, upload in rows:
            self.host.clock.process(self._job(traits, pseudonym, is_fake, *upload))
        self._last_arrival = arrivals.max(initial=self._last_arrival)

    def count_as_heard(self, jobs: Records, slots: range) -> Floats:
        """Add jobs to the nodes' load over time, and return their arrivals."""
        arrivals, edges = np.empty(len(jobs)), self._series.edges(slots)
        for slot, cycles in zip(edges.tolist(), self._stamp(jobs, edges, arrivals), strict=False):
            self.offered[slot] += cycles
        return arrivals

    def route(self, job: Job, time_left: float) -> int:
        if type(self._router.routing) is Attached:
            return job.attached
        nodes, now = self.host.nodes, self.host.clock.now * self._slot
        request = Request(
            now, job.attached, job.type, job.cycles, job.bits, job.answer_bits, time_left
        )
        request.pseudonym = job.pseudonym
        jobs, work = np.array([n.jobs for n in nodes]), np.array([n.work() for n in nodes])
        network = self._router.with_moves(self._network)
        return self._router.route(request, Loads(network, jobs, work * self._slot))

    def drain(self, world: World) -> Records:
        self.host.drain(max(self._last_arrival, self.host.clock.now))
        for stay in self.host.stays.values():
            if not stay.is_fake:
                self.tallies.note_end(stay, math.inf, False)
        self.tallies.add_up()
        return self._answered()

    def backlogs(self, world: World) -> Floats:
        self.configure_once(world)
        return np.array([node.backlog() * self._slot for node in self.host.nodes])

    def count_from(self, task: int) -> None:
        self._first_task = task

    def result(self) -> object:
        return self.host.server.result()

    def by_device(self) -> Mapping[str, Floats]:
        return {"forwarded": self.tallies.forwarded[0]} if self._start.city else {}

    def by_type(self) -> Mapping[str, Floats]:
        forwarded = {"forwarded": self.tallies.forwarded[1]} if self._start.city else {}
        return {**super().by_type(), **forwarded}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        tallies = self.tallies.routed, self._stations.nodes, self._capacity
        nodes = {"nodes": node_table(self._start.network, *tallies)} if self._start.city else {}
        return {**nodes, **super().tables()}

    def _configure(self, world: World) -> None:
        super()._configure(world)
        self._network = world.network
        self.host.configure(world)

    def _job(self, traits: Any, pseudonym: int, is_fake: bool, *upload: Any) -> Steps:
        arrival, allowance, elsewhere, tie, task, device, attached, node = upload
        clock, due, is_counted = self.host.clock, arrival + allowance, task >= self._first_task
        yield clock.timeout(arrival - clock.now)
        is_measured = arrival >= self._start.measured_slots.start
        job = Job(*traits, pseudonym, attached, attached, due * self._slot, is_measured)  # type: ignore[call-arg]
        stay = Stay(job, is_fake, is_counted, tie, arrival, due, attached, job.cycles)
        node = self.route(job, allowance * self._slot) if node < 0 else node
        yield from self.host.visit(stay, node)
        if is_fake:
            return
        following = self._way_after(device, stay)
        is_in_time = stay.is_in_time(clock.now + following) and not stay.is_lost
        latency = elsewhere + (clock.now - arrival + stay.back + following) * self._slot
        self._answers.append((task, 0, latency, device, False, not is_in_time, False, False))
        self.tallies.note_end(stay, clock.now, is_in_time)
        if is_counted and stay.node != attached:
            self.tallies.note_forwarded(device, job.type)
        if (journey := self._journal.journey_of(task)) is not None:
            self._note_journey(journey, stay, following)

    def _way_after(self, device: int, stay: Stay) -> float:
        """The time for which an answer follows a device that has left the job's node."""
        job, now = stay.job, self.host.clock.now
        if not self._links.moves or stay.node != job.attached or now == stay.start:
            return 0.0
        if not stay.is_in_time(now) or self._links.channels.nodes_in(int(now))[device] == stay.node:
            return 0.0
        return self.host.backhaul.hop(job.answer_bits, stay.node)

    def _note_journey(self, journey: Any, stay: Stay, following: float) -> None:
        now, rate = self.host.clock.now, self.host.nodes[stay.node].frequency * self._slot
        service = stay.job.cycles / rate if stay.is_lost else stay.computing
        waiting = max(now - stay.start - stay.there - stay.computing, 0)
        times = {"there": stay.there, "back": stay.back, "following": following}
        for name, slots in (times | {"waiting": waiting, "service": service}).items():
            journey[name] = slots * self._slot
        journey["turn"], journey["run_by"] = now, stay.node
        journey["awaited"], journey["served"] = False, not stay.is_lost

    def _answered(self) -> Records:
        answers, self._answers = self._answers, []
        return np.array(answers, COMPLETION)
