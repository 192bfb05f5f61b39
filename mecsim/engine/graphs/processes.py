"""One graph under way: a process for each step, and for each edge that crosses the air.

Each process carries a `Leg`, which is the end of the longest path that leads to it. Inside
`with graph`, it stops as soon as anything that it waits for finds the graph over.
"""

from mecsim.engine.clock import Steps
from mecsim.engine.graphs.device_side import DeviceSide
from mecsim.engine.graphs.legs import Leg
from mecsim.engine.graphs.node_side import NodeSide
from mecsim.engine.graphs.open_graph import OpenGraph

_GRACE = 1e-7  # slots past the deadline, so that a step which ends just then is in time


class Processes:
    def __init__(self, devices: DeviceSide, nodes: NodeSide) -> None:
        self._env, self._devices, self._nodes = nodes.clock, devices, nodes

    def start(self, graph: OpenGraph) -> None:
        for step in graph.route.sources:
            self._env.process(self._step(graph, step))
        self._env.timeout(graph.allowance + _GRACE).callbacks.append(graph.expire)

    def _step(self, graph: OpenGraph, step: int) -> Steps:
        flow, at_node = graph.route.flow, graph.route.at_node
        with graph:
            leg = yield from self._devices.next_boundary(graph, graph.inputs[step])
            if flow.cycles[step]:
                side = self._nodes if at_node[step] else self._devices
                leg = yield from side.compute(graph, step, leg)
            graph.note_done(step, leg)
            for target, bits in flow.outputs[step]:
                if bits and at_node[target] != at_node[step]:
                    cross = self._upload if at_node[target] else self._download
                    self._env.process(cross(graph, step, target, bits, leg))
                else:
                    self._hand_over(graph, target, leg)

    def _upload(self, graph: OpenGraph, source: int, target: int, bits: float, leg: Leg) -> Steps:
        with graph:
            leg = yield from self._devices.next_boundary(graph, leg)
            leg = yield from self._devices.upload(graph, (source, target), bits, leg)
            self._nodes.note_upload(graph)
            leg = yield from self._nodes.carry(graph, bits, leg)
            self._hand_over(graph, target, leg)

    def _download(self, graph: OpenGraph, source: int, target: int, bits: float, leg: Leg) -> Steps:
        with graph:
            self._devices.locate(graph, leg)
            leg = yield from self._nodes.carry(graph, bits, leg)
            leg = yield from self._devices.download(graph, bits, leg)
            self._hand_over(graph, target, leg)

    def _hand_over(self, graph: OpenGraph, step: int, leg: Leg) -> None:
        if graph.note_input(step, leg):
            self._env.process(self._step(graph, step))
