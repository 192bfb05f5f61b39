"""What the process of a graph can ask of its device. Times are in slots."""

from collections.abc import Generator
from itertools import count
from typing import Any

import numpy as np
import simpy

from mecsim.engine.devices.errands import ERRAND
from mecsim.engine.devices.queued import QueuedDevices
from mecsim.engine.graphs.legs import Leg, Part
from mecsim.engine.graphs.open_graph import OpenGraph
from mecsim.engine.graphs.quotes import GraphQuotes
from mecsim.engine.radio.channels import Channels
from mecsim.engine.servers.node_clock import NodeClock
from mecsim.engine.stages import Report
from mecsim.model.jit.arrays import Records
from mecsim.model.plugins.window_frame import CPU, RADIO
from mecsim.model.radio.coverage import NOWHERE

Wait = Generator[simpy.Event, Any, Leg]

_NO_ERRANDS = np.empty(0, ERRAND)
_TURN = 1e-13  # slots between the releases of a graph's errands, which only sets their order
_EARLY = 1e-6  # what ends with a slot is announced within it
_REPORTED = ["task", "energy", "latency", "late", "starved", "silent"]


class DeviceSide:
    channels: Channels  # of the slots being worked

    def __init__(self, devices: QueuedDevices, clock: NodeClock, quotes: GraphQuotes) -> None:
        self._devices, self._clock, self._quotes, self._slot = devices, clock, quotes, clock.slot
        self._tickets, self._new = count(-1, -1), list[tuple[Any, ...]]()
        self._awaited: dict[int, tuple[simpy.Event, OpenGraph, int]] = {}
        self._boundary = -1, clock.event()

    def next_boundary(self, graph: OpenGraph, leg: Leg) -> Wait:
        """The devices are never more than a slot ahead of a process, so it is where they stand."""
        if (slot := self._devices.now) > self._clock.now:
            if self._boundary[0] != slot:
                self._boundary = slot, self._clock.at(slot)
            yield self._boundary[1]
        graph.require_open()
        return Leg(slot, Part.ROUNDING, leg)

    def compute(self, graph: OpenGraph, step: int, leg: Leg) -> Wait:
        route, frequency = graph.route, graph.prices.frequency
        cycles = route.flow.cycles[step]
        turn, hurries = route.rank[step] - len(route.order), not route.placement.frequency
        end, late, starved, _ = yield self._errand(graph, CPU, cycles, turn, frequency, hurries)
        graph.errands -= 1
        if late:
            raise graph.failure(Leg(end, Part.DEVICE_WAIT, leg), starved=starved)
        waited = Leg(max(end - cycles / (frequency * self._slot), leg.end), Part.DEVICE_WAIT, leg)
        graph.computed.append(leg := Leg(end, Part.DEVICE_COMPUTE, waited))
        return leg

    def upload(self, graph: OpenGraph, edge: tuple[int, int], bits: float, leg: Leg) -> Wait:
        route, power = graph.route, graph.prices.power
        turn, hurries = route.uploads[edge] - len(route.uploads), not route.placement.power
        end, late, starved, node = yield self._errand(graph, RADIO, bits, turn, power, hurries)
        graph.errands -= 1
        if late:
            raise graph.failure(Leg(graph.due, Part.UPLOAD, leg), starved=starved)
        graph.attached, leg = node, Leg(end, Part.UPLOAD, leg)
        graph.uploaded.append((leg, bits, node))
        return leg

    def download(self, graph: OpenGraph, bits: float, leg: Leg) -> Wait:
        """At the mean gain, like any answer that comes in a later slot."""
        cell, slot, where = self.locate(graph, leg), int(self._clock.now), self.channels.where
        prices = self._quotes.prices(where.hardware_row.item(cell), where.mean_gain.item(cell))
        end = min(leg.end + prices.download_time(bits) / self._slot, graph.due + 1)
        energy = prices.download_power * max(min(end, graph.due) - leg.end, 0) * self._slot
        if not self._devices.supply.spend(graph.arrival.device, energy, slot):
            raise graph.failure(Leg(leg.end, Part.DOWNLOAD, leg), starved=True)
        graph.energy += energy
        yield self._clock.at(end)
        return Leg(end, Part.DOWNLOAD, leg)

    def locate(self, graph: OpenGraph, leg: Leg) -> tuple[int, int]:
        """Look up the node that the device is attached to now. An absent one hears nothing.

        Return its place in the tables of `Whereabouts`.
        """
        graph.require_open()
        nodes = self.channels.where.node
        step = self.channels.step_at(int(self._clock.now)) if len(nodes) > 1 else 0
        if (node := nodes.item(step, graph.arrival.device)) == NOWHERE:
            raise graph.failure(Leg(leg.end, Part.DOWNLOAD, leg))
        graph.attached = node
        return step, graph.arrival.device

    def new_errands(self) -> Records:
        errands, self._new = self._new, []
        return np.array(sorted(errands), ERRAND) if errands else _NO_ERRANDS

    def announce(self, report: Report) -> None:
        """Wake the process of each errand that has ended, at the time when it did."""
        clock, last_moment = self._clock, self._devices.now - _EARLY
        heard = {job[0]: job[1:] for job in report.jobs[["task", "elsewhere", "attached"]].tolist()}
        completions = report.completions[_REPORTED].tolist()
        for ticket, energy, seconds, late, starved, silent in completions:
            if ticket < 0:
                event, graph, queue = self._awaited.pop(ticket)
                if queue == RADIO:
                    seconds, node = heard.get(ticket, (graph.arrival.deadline, NOWHERE))
                    graph.has_sent |= not silent
                graph.energy += energy
                end = graph.arrival.slot + seconds / self._slot
                outcome = end, late, starved, node if queue == RADIO else NOWHERE
                clock.fire_at(max(min(end, last_moment), clock.now), event, outcome)

    def _errand(
        self, graph: OpenGraph, queue: int, work: float, turn: int, setting: float, hurries: bool
    ) -> simpy.Event:
        """One that `hurries` also speeds up any more urgent work that it has to wait for."""
        arrival, ticket, event = graph.arrival, next(self._tickets), simpy.Event(self._clock)
        order = arrival.device, arrival.slot, turn * _TURN
        times = 0 if hurries else graph.allowance, graph.allowance
        self._new.append((*order, ticket, arrival.type, queue, work, *times, setting))
        self._awaited[ticket] = event, graph, queue
        graph.errands += 1
        return event
