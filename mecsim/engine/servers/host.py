"""Hands jobs to a server, and sees to it that no server can hang the run. Times are in slots."""

import math
from collections.abc import Generator

import simpy

from mecsim.engine.city.network import USUAL_EDGE
from mecsim.engine.clock import Steps
from mecsim.engine.servers.backhaul import Backhaul
from mecsim.engine.servers.node import Node
from mecsim.engine.servers.node_clock import NodeClock
from mecsim.engine.servers.stay import Stay, Stays
from mecsim.engine.servers.tallies import Tallies
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.server import Job, Server

_STEPS_FOR_A_JOB = 100  # of SimPy, on average. With more, a server is taken to go round in circles
_STEPS_IN_AN_INSTANT = 1_000_000


class OnlyComputes(Server):
    """Serves the steps of graphs where the scenario names no server."""

    def serve(self, job: Job) -> Generator[simpy.Event, None, bool]:
        return self.nodes[job.node].compute(job)


class Host:
    def __init__(self, world: World, tallies: Tallies) -> None:
        self.clock, self.stays = NodeClock(world.scenario.slot, self._end_circles), Stays()
        self.nodes = tuple(
            Node(n, self.clock, self.stays, tallies) for n in range(world.node_count)
        )
        self.backhaul = Backhaul(self.clock, self.nodes, self.stays)
        self.server = (world.server or OnlyComputes)()
        self._new_jobs, self._still_since, self._still_steps = 0, -1.0, 0

    def setup(self, context: Context) -> None:
        fittings = {"env": self.clock, "nodes": self.nodes, "backhaul": self.backhaul}
        vars(self.server).update(fittings, _slot=context.slot)
        self._warn = context.warn
        self.server.setup(context)

    def configure(self, world: World) -> None:
        network, edge = world.network, world.scenario.edge or USUAL_EDGE
        capacities = zip(network.cores.tolist(), network.frequency.tolist(), strict=True)
        for node, (cores, frequency) in zip(self.nodes, capacities, strict=True):
            node.configure(cores, frequency, edge)
        self.backhaul.configure(network)

    def visit(self, stay: Stay, node: int) -> Steps:
        """Take a job from the node that heard it to the one that it is routed to, and serve it."""
        job, stay.process = stay.job, self.clock.active_process
        self.stays[job] = stay
        self.nodes[stay.node].admit(stay)
        self._new_jobs += 1
        try:
            if node != stay.node:
                yield from self.backhaul.forward(job, node)
            if not hasattr(steps := self.server.serve(job), "throw"):
                raise PluginError("server: serve must yield events, as in yield self.wait(0.1).")
            yield from steps
        except simpy.Interrupt:
            if not stay.is_lost:
                raise
        self.nodes[stay.node].admit(stay, -1)
        del self.stays[job]

    def drain(self, last_arrival: float) -> None:
        """Go on while a job can be in time, and then for the work that is queued by then."""
        self.clock.advance(last_arrival + 1)
        dues = (stay.due for stay in self.stays.values())
        self._go_on_until(max(dues, default=0) + 1)
        self._go_on_until(self.clock.now + max(node.backlog() for node in self.nodes) + 1)
        for node in self.nodes:
            node.note_stranded()

    def _go_on_until(self, end: float) -> None:
        while self.stays and self.clock.peek() < end:
            self.clock.advance(math.floor(self.clock.peek()) + 1)

    def _end_circles(self, steps: int) -> None:
        now, is_circling = self.clock.now, steps > _STEPS_FOR_A_JOB * self._new_jobs
        self._still_steps = self._still_steps + steps if now == self._still_since else 0
        self._still_since, self._new_jobs = now, 0
        if self._still_steps > _STEPS_IN_AN_INSTANT + _STEPS_FOR_A_JOB * len(self.stays):
            raise PluginError(
                f"server, slot {now:.0f}: time stands still, since a process keeps waiting for 0 s "
                "or computing a job that was discarded."
            )
        for stay in self.stays.values() if is_circling else ():
            if stay.process and not (stay.queues or stay.is_in_time(now)):
                stay.process.interrupt()
                stay.is_lost, stay.process = True, None
                self._warn("the server kept working on jobs that were late, so it was interrupted.")
