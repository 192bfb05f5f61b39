"""One graph under way: a generator for each step, and for each edge that crosses the air.

Each passes on a `Leg`, which is the end of the longest path that leads to it, and returns the work
that can start because it has ended. A process follows one branch, and starts one for any other.
"""

from collections.abc import Generator
from typing import Any

import simpy

from mecsim.engine.clock import Steps
from mecsim.engine.graphs.device_side import DeviceSide
from mecsim.engine.graphs.legs import Leg
from mecsim.engine.graphs.node_side import NodeSide
from mecsim.engine.graphs.open_graph import OpenGraph

Work = Generator[simpy.Event, Any, list["Work"]]

_GRACE = 1e-7  # slots past the deadline, so that a step which ends just then is in time


class Processes:
    def __init__(self, devices: DeviceSide, nodes: NodeSide) -> None:
        self._env, self._devices, self._nodes = nodes.clock, devices, nodes

    def start(self, graph: OpenGraph) -> None:
        graph.expire_at(self._env.timeout(graph.allowance + _GRACE))
        for step in graph.route.sources:
            self._env.process(self._branch(graph, self._step(graph, step)))

    def _branch(self, graph: OpenGraph, work: Work) -> Steps:
        with graph:  # which stops it as soon as it finds that the graph is over
            while following := (yield from work):
                work = following.pop()
                for other in following:
                    self._env.process(self._branch(graph, other))

    def _step(self, graph: OpenGraph, step: int) -> Work:
        flow, at_node = graph.route.flow, graph.route.at_node
        leg = yield from self._devices.next_boundary(graph, graph.inputs[step])
        if flow.cycles[step]:
            side = self._nodes if at_node[step] else self._devices
            leg = yield from side.compute(graph, step, leg)
        graph.note_done(step, leg)
        following = []
        for target, bits in flow.outputs[step]:
            if bits and at_node[target] != at_node[step]:
                cross = self._upload if at_node[target] else self._download
                following.append(cross(graph, step, target, bits, leg))
            else:
                following += self._hand_over(graph, target, leg)
        return following

    def _upload(self, graph: OpenGraph, source: int, target: int, bits: float, leg: Leg) -> Work:
        leg = yield from self._devices.next_boundary(graph, leg)
        leg = yield from self._devices.upload(graph, (source, target), bits, leg)
        self._nodes.note_upload(graph)
        leg = yield from self._nodes.carry(graph, bits, leg)
        return self._hand_over(graph, target, leg)

    def _download(self, graph: OpenGraph, source: int, target: int, bits: float, leg: Leg) -> Work:
        self._devices.locate(graph, leg)
        leg = yield from self._nodes.carry(graph, bits, leg)
        leg = yield from self._devices.download(graph, bits, leg)
        return self._hand_over(graph, target, leg)

    def _hand_over(self, graph: OpenGraph, step: int, leg: Leg) -> list[Work]:
        return [self._step(graph, step)] if graph.note_input(step, leg) else []
