"""Runs the devices and the nodes' clock in turns, so that each can wait for the other.

The devices work until one of them ends something, or until the clock's next event. The clock then
catches up, and its processes leave new errands for the next slot.
"""

import inspect
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.accounting.journal import Journal
from mecsim.engine.devices.queued import QueuedDevices, Shift
from mecsim.engine.graphs.arrivals import arrivals_of, check_orders
from mecsim.engine.graphs.device_side import DeviceSide
from mecsim.engine.graphs.journeys import note_journey
from mecsim.engine.graphs.legs import Part
from mecsim.engine.graphs.node_side import NodeSide
from mecsim.engine.graphs.open_graph import Arrival, OpenGraph
from mecsim.engine.graphs.processes import Processes
from mecsim.engine.graphs.quotes import GraphQuotes
from mecsim.engine.orders.quotes import Orders, Steering
from mecsim.engine.orders.ranges import Impossible
from mecsim.engine.radio.channels import Channels
from mecsim.engine.servers.served import ServedNodes
from mecsim.engine.stages import COMPLETION, JOB, NO_JOBS, Report
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.watching.pseudonyms import Pseudonyms
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.block import Block
from mecsim.model.graphs.placement import Placement
from mecsim.model.jit.arrays import Floats, Records, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD
from mecsim.model.plugins.graph_task import GraphTask, as_decided
from mecsim.model.plugins.uploads import Air
from mecsim.model.pricing.prices import NONE

_MOST_ROUNDING = 0.05  # of the latency


class Graphs:
    def __init__(
        self, world: World, devices: QueuedDevices, nodes: ServedNodes, journal: Journal
    ) -> None:
        self._place: Callable[[GraphTask], Placement | None] = as_decided
        self.quotes, self._flows = GraphQuotes(world), world.catalogue.graphs
        self._devices, self._nodes, self._journal = devices, nodes, journal
        self._clock = nodes.host.clock
        self._device_side = DeviceSide(devices, self._clock, self.quotes)
        self._node_side = NodeSide(nodes, world.measured_slots.start)
        self._processes = Processes(self._device_side, self._node_side)
        self._ties = Uniforms(world.stream("ties"), world.device_count)
        self._arrivals: deque[Arrival] = deque()
        self._placed: list[tuple[Any, ...]] = []  # entry, outcome, share, starved
        self._closed: list[tuple[Any, ...]] = []  # rows of `COMPLETION`
        self._open, self._is_working = 0, False
        self._rounding = self._latency = 0.0  # in slots, of the graphs that were in time

    @property
    def busy(self) -> bool:
        return self._open > 0

    def place_with(self, place: Callable[[GraphTask], Placement | None]) -> None:
        try:
            inspect.signature(place).bind("task")
        except TypeError:
            raise PluginError(
                "the scenario has a graph, so a policy's place must be a method place(self, task). "
                "If yours means something else by that name, rename it."
            ) from None
        self._place = place

    def arrive_in(self, block: Block, start: int, stop: int) -> bool:
        types = block.tasks.type[block.cells.entries_in(range(start, stop))]
        return len(self.quotes.entries(types)) > 0

    def take_over(
        self, given: dict[str, Any], part: Block, world: World, context: Context, names: Pseudonyms
    ) -> Block:
        """Note the graphs among some decided tasks, and return the others."""
        if self._is_working:
            raise PluginError(
                "place cannot read a window's queues or outcomes. "
                "Use task.node_backlog, task.cpu_backlog and task.battery."
            )
        self._nodes.configure_once(world)
        self.quotes.use(world, part.prices.hardware)
        self._pseudonyms, self._part = names, part
        if not len(entries := self.quotes.entries(part.tasks.type)):
            return part
        check_orders(given, part, entries, context)
        self._arrivals += arrivals_of(given, part, entries, names, self._ties)
        others = part.tasks.type.copy()
        others[entries] = NONE
        return replace(part, tasks=replace(part.tasks, type=read_only(others)))

    def work(
        self, part: Block, channels: Channels, orders: Orders, steering: Steering, first_task: int
    ) -> Report:
        devices, slots, arrivals = self._devices, part.cells.slots, self._arrivals
        shift = devices.begin(part, channels, orders, steering, first_task)
        self._device_side.channels, self._is_working = channels, True
        airs, completions, uploads = [], [], []
        while devices.now < slots.stop:
            while arrivals and arrivals[0].slot == devices.now:
                self._start(arrivals.popleft(), first_task)
            report = self._take_turns(shift, arrivals[0].slot if arrivals else slots.stop)
            airs.append(report.air)
            completions.append(report.completions.tobytes())
            uploads.append(report.jobs.tobytes())
        devices.end(shift)
        heard = _joined(uploads, JOB)
        self._nodes.count_as_heard(heard[heard["task"] < 0], slots)
        completions.append(np.array(self._closed, COMPLETION).tobytes())
        self._closed, self._is_working = [], False
        share = self._enter(shift.results, orders.share)
        return Report(
            shift.results, _joined(completions, COMPLETION), NO_JOBS, Air.joined(airs), share
        )

    def warn_of_rounding(self, warn: Callable[[str], None]) -> None:
        if self._rounding > _MOST_ROUNDING * self._latency:
            warn(
                f"over {_MOST_ROUNDING:.0%} of the graphs' latency is rounding, since a step or an "
                "upload starts only at a slot boundary. Shorten slot."
            )

    def level_of(self, device: int) -> float:
        return self._devices.supply.level_of(device)

    def cycles_queued(self, device: int) -> float:
        return self._devices.cycles_queued(device)

    def node_backlog(self, node: int) -> float:
        return self._nodes.host.nodes[node].backlog() * self._clock.slot

    def _take_turns(self, shift: Shift, stop: int) -> Report:
        devices, clock, start = self._devices, self._clock, self._devices.now
        clock.catch_up()
        if self.busy and clock.peek() < stop:
            stop = math.ceil(clock.peek())
        devices.take_errands(shift, self._device_side.new_errands(), awaited=self.busy)
        report = devices.work_until(shift, stop)
        if self.busy and len(report.completions):
            self._device_side.announce(report)
        if len(report.jobs) and (plain := report.jobs["task"] >= 0).any():
            senders = self._pseudonyms.senders(report)[plain]
            self._nodes.admit(report.jobs[plain], senders, range(start, devices.now))
        clock.advance(devices.now)
        return report

    def _start(self, arrival: Arrival, first_task: int) -> None:
        entry, slot, device, kind, deadline, action = arrival[:6]
        prices_at = partial(self.quotes.prices, arrival.row, arrival.mean_gain, arrival.attached)
        flow, known = self._flows[kind], (kind, device, slot, arrival.attached, deadline, action)
        if (placement := self._place(GraphTask(*known, flow, prices_at, self))) is None:
            self._drop(arrival)
            return
        try:
            _check(placement, *self.quotes.limits(arrival.row))
            route = flow.routes(placement)
        except ValueError as error:
            raise Impossible(slot, device, str(error).rstrip(".")) from None
        prices = prices_at(placement.frequency, placement.power)
        self._processes.start(OpenGraph(first_task + entry, arrival, route, prices, self._close))
        self._placed.append((entry, OFFLOAD if placement.at_node else LOCAL, route.share, False))
        self._open += 1

    def _drop(self, arrival: Arrival) -> None:
        quotes = self._part.local_energy[arrival.entry], self._part.offload_energy[arrival.entry]
        if is_starved := self.level_of(arrival.device) * ROUNDING < min(quotes) < math.inf:
            self._devices.supply.note_starved(arrival.device, arrival.slot)
        self._placed.append((arrival.entry, DROP, 0.0, is_starved))

    def _close(self, graph: OpenGraph) -> None:
        assert graph.last
        arrival, slots = graph.arrival, graph.last.end - graph.arrival.slot
        latency = min(slots * self._clock.slot, arrival.deadline)
        flags = False, graph.is_late, graph.is_starved, graph.is_late and not graph.has_sent
        self._closed.append((graph.task, graph.energy, latency, arrival.device, *flags))
        self._open -= 1
        if not graph.is_late and arrival.is_measured:
            self._rounding += graph.last.totals()[Part.ROUNDING]
            self._latency += slots
        if (journey := self._journal.journey_of(graph.task)) is not None:
            note_journey(journey, graph, self._clock.slot)

    def _enter(self, results: Records, share: Floats) -> Floats | None:
        """Fill in the results of the graphs that were placed, and return all tasks' shares."""
        if not self._placed:
            return None
        entries, outcome, shares, starved = map(np.array, zip(*self._placed, strict=True))
        self._placed, share = [], share.copy() if len(share) else np.full(len(results), np.nan)
        results["outcome"][entries], results["starved"][entries] = outcome, starved
        results["awaited"][entries], results["sent"][entries] = outcome != DROP, outcome == OFFLOAD
        results["latency"][entries], share[entries] = np.where(outcome == DROP, np.nan, 0), shares
        return share


def _joined(parts: list[bytes], kind: np.dtype[Any]) -> Records:
    """NumPy joins records field by field, which is many times slower."""
    return np.frombuffer(bytearray().join(parts), kind)


def _check(placement: object, max_frequency: float, max_power: float) -> None:
    if not isinstance(placement, Placement):
        raise ValueError(f"place must return a Placement or None, not {type(placement).__name__}")
    for name, most in (("frequency", max_frequency), ("power", max_power)):
        if (value := getattr(placement, name)) and value > most * ROUNDING:
            raise ValueError(f"the {name} must be at most {most:g}, not {value:g}")
