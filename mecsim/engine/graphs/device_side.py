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

Attempt = Generator[simpy.Event, Any, Leg | None]

_NO_ERRANDS = np.empty(0, ERRAND)
_TURN = 1e-13  # slots between the releases of a graph's errands, which only sets their order
_EARLY = 1e-6  # what ends with a slot is announced within it
_REPORTED = ["task", "energy", "latency", "late", "starved", "silent"]


class DeviceSide:
    channels: Channels  # of the slots being worked

    def __init__(self, devices: QueuedDevices, clock: NodeClock, quotes: GraphQuotes) -> None:
        self._devices, self._clock, self._quotes, self._slot = devices, clock, quotes, clock.slot
        self._tickets, self._new = count(-1, -1), list[tuple[Any, ...]]()
        self._awaited: dict[int, tuple[simpy.Event, OpenGraph]] = {}
        self._boundary: tuple[int, simpy.Event] | None = None

    @property
    def next_slot(self) -> int:
        """The devices keep at most a slot ahead of the clock, so this is its next boundary."""
        return self._devices.now

    def start_of_next_slot(self) -> simpy.Event:
        if not self._boundary or self._boundary[0] != self._devices.now:
            self._boundary = slot, event = self._devices.now, self._clock.event()
            self._clock.fire_at(slot, event, None)
        return self._boundary[1]

    def compute(self, graph: OpenGraph, step: int, leg: Leg) -> Attempt:
        route, cycles = graph.route, graph.route.flow.cycles[step]
        turn, is_flat_out = route.rank[step] - len(route.order), not route.placement.frequency
        end, late, starved, _ = yield self._errand(
            graph, CPU, cycles, turn, graph.frequency, is_flat_out
        )
        graph.errands -= 1
        if late:
            return graph.fail(Leg(end, Part.DEVICE_WAIT, leg), starved=starved)
        leg = leg.served(end, cycles / (graph.frequency * self._slot), Part.DEVICE_WAIT)
        _widen(graph.computed, leg.before.end, end)  # type: ignore[union-attr]
        return leg

    def upload(self, graph: OpenGraph, edge: tuple[int, int], bits: float, leg: Leg) -> Attempt:
        route = graph.route
        turn, is_flat_out = route.uploads[edge] - len(route.uploads), not route.placement.power
        end, late, starved, node = yield self._errand(
            graph, RADIO, bits, turn, graph.power, is_flat_out
        )
        graph.errands -= 1
        if late:
            return graph.fail(Leg(end, Part.UPLOAD, leg), starved=starved)
        graph.attached = graph.heard_by = node
        graph.sent_bits += bits
        _widen(graph.uploaded, leg.end, end)
        return Leg(end, Part.UPLOAD, leg)

    def download(self, graph: OpenGraph, bits: float, leg: Leg) -> Attempt:
        """At the mean gain, like any answer that comes in a later slot."""
        device, slot = graph.arrival.device, int(self._clock.now)
        if not self.locate(graph):
            return graph.fail(Leg(leg.end, Part.DOWNLOAD, leg))
        where, step = self.channels.where, self.channels.step_at(slot)
        prices = self._quotes.prices(
            where.hardware_row[step, device], where.mean_gain[step, device]
        )
        end = leg.end + prices.download_time(bits) / self._slot
        energy = prices.download_power * max(min(end, graph.due) - leg.end, 0) * self._slot
        if not self._devices.supply.spend(device, energy, slot):
            return graph.fail(Leg(leg.end, Part.DOWNLOAD, leg), starved=True)
        graph.energy += energy
        self._clock.fire_at(
            max(min(end, graph.due + 1), self._clock.now), over := self._clock.event(), None
        )
        yield over
        return Leg(end, Part.DOWNLOAD, leg)

    def locate(self, graph: OpenGraph) -> bool:
        """Look up where a graph's device is attached now, and tell whether it is present."""
        node = int(self.channels.nodes_in(int(self._clock.now))[graph.arrival.device])
        graph.attached = graph.attached if node == NOWHERE else node
        return node != NOWHERE

    def new_errands(self) -> Records:
        errands, self._new = self._new, []
        return np.array(sorted(errands), ERRAND) if errands else _NO_ERRANDS

    def announce(self, report: Report) -> None:
        """Wake the process of each errand that has ended, at the time when it did."""
        clock, last_moment = self._clock, self._devices.now - _EARLY
        heard = {job[0]: job[1:] for job in report.jobs[["task", "elsewhere", "attached"]].tolist()}
        for ticket, energy, seconds, late, starved, silent in report.completions[
            _REPORTED
        ].tolist():
            if ticket < 0:
                event, graph = self._awaited.pop(ticket)
                seconds, node = heard.get(ticket, (seconds, NOWHERE))
                end = graph.arrival.slot + seconds / self._slot
                if late and not seconds and event.is_upload:  # type: ignore[attr-defined]
                    end = graph.due
                graph.energy += energy
                graph.has_sent |= event.is_upload and not silent  # type: ignore[attr-defined]
                time = max(min(end, last_moment), clock.now)
                clock.fire_at(time, event, (end, late, starved, node))

    def _errand(
        self, graph: OpenGraph, queue: int, work: float, turn: int, setting: float, hurries: bool
    ) -> simpy.Event:
        arrival, ticket, event = graph.arrival, next(self._tickets), simpy.Event(self._clock)
        times = turn * _TURN, 0 if hurries else graph.allowance, graph.allowance
        self._new.append(
            (arrival.device, ticket, arrival.slot, arrival.type, queue, work, *times, setting)
        )
        self._awaited[ticket] = event, graph
        event.is_upload = queue == RADIO  # type: ignore[attr-defined]
        graph.errands += 1
        return event


def _widen(span: list[float], start: float, end: float) -> None:
    span[:] = min(span[0], start), max(span[1], end)
