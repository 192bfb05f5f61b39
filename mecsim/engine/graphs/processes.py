"""One graph under way: a process for each step, and for each edge that crosses the air."""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from mecsim.engine.clock import Steps
from mecsim.engine.graphs.device_side import DeviceSide
from mecsim.engine.graphs.legs import Leg, Part
from mecsim.engine.graphs.node_side import NodeSide
from mecsim.engine.graphs.open_graph import OpenGraph

_GRACE = 1e-7  # slots past the deadline, so that a step which ends just then is in time


class Processes:
    """Each process carries a `Leg`, the end of the longest path so far. A failed one gives None."""

    def __init__(
        self, devices: DeviceSide, nodes: NodeSide, close: Callable[[OpenGraph], None]
    ) -> None:
        self._env, self._devices, self._nodes, self._close = nodes.clock, devices, nodes, close

    def start(self, graph: OpenGraph) -> None:
        for step in graph.route.sources:
            self._env.process(self._step(graph, step, graph.inputs[step]))
        self._env.process(self._expiry(graph))

    def _step(self, graph: OpenGraph, step: int, leg: Leg) -> Steps:
        route, side = graph.route, self._nodes if graph.route.at_node[step] else self._devices
        done = yield from self._next_boundary(graph, leg)
        if done and route.flow.cycles[step]:
            done = yield from side.compute(graph, step, done)
        if done and not graph.last:
            graph.note_done(step, done)
            for target, bits in route.flow.outputs[step]:
                if not bits or route.at_node[target] == route.at_node[step]:
                    self._hand_over(graph, target, done)
                else:
                    cross = self._upload if route.at_node[target] else self._download
                    self._env.process(cross(graph, (step, target), bits, done))
        self._close_if_over(graph)

    def _upload(self, graph: OpenGraph, edge: tuple[int, int], bits: float, leg: Leg) -> Steps:
        if (ready := (yield from self._next_boundary(graph, leg))) and (
            heard := (yield from self._devices.upload(graph, edge, bits, ready))
        ):
            self._hand_over(graph, edge[1], (yield from self._nodes.carry(graph, bits, heard)))
        self._close_if_over(graph)

    def _download(self, graph: OpenGraph, edge: tuple[int, int], bits: float, leg: Leg) -> Steps:
        self._devices.locate(graph)
        leg = yield from self._nodes.carry(graph, bits, leg)
        if not graph.last and (received := (yield from self._devices.download(graph, bits, leg))):
            self._hand_over(graph, edge[1], received)
        self._close_if_over(graph)

    def _expiry(self, graph: OpenGraph) -> Steps:
        yield self._env.timeout(graph.due - self._env.now + _GRACE)
        if not graph.last:
            graph.give_up()
            self._close_if_over(graph)

    def _hand_over(self, graph: OpenGraph, step: int, leg: Leg) -> None:
        if graph.note_input(step, leg) and not graph.last:
            self._env.process(self._step(graph, step, graph.inputs[step]))

    def _next_boundary(self, graph: OpenGraph, leg: Leg) -> Generator[simpy.Event, Any, Leg | None]:
        if (slot := self._devices.next_slot) > self._env.now:
            yield self._devices.start_of_next_slot()
        return None if graph.last else Leg(slot, Part.ROUNDING, leg)

    def _close_if_over(self, graph: OpenGraph) -> None:
        """Its energy is known only once the device has reported on all its errands."""
        if graph.last and not (graph.errands or graph.is_closed):
            graph.is_closed = True
            self._close(graph)
