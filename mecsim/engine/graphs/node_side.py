"""What the process of a graph can ask of the nodes. Times are in slots."""

from mecsim.engine.graphs.device_side import Wait
from mecsim.engine.graphs.legs import Leg, Part
from mecsim.engine.graphs.open_graph import OpenGraph
from mecsim.engine.servers.served import ServedNodes
from mecsim.engine.servers.stay import Stay
from mecsim.model.plugins.server import Job
from mecsim.model.pricing.prices import NONE

_TURN = 1e-13  # between the ties of a graph's steps, which only sets their order


class NodeSide:
    """A graph is routed once. Each of its steps there is a job for the server."""

    def __init__(self, nodes: ServedNodes, first_measured: int) -> None:
        self._nodes, self._host, self.clock = nodes, nodes.host, nodes.host.clock
        self._first_measured = first_measured

    def compute(self, graph: OpenGraph, step: int, leg: Leg) -> Wait:
        arrival, flow, node = graph.arrival, graph.route.flow, self._node_of(graph)
        work = flow.cycles[step], flow.bits_in[step], flow.bits_out[step]
        job = self._job(graph, node, *work)
        tie = arrival.tie + graph.route.rank[step] * _TURN
        stay = Stay(job, False, arrival.is_measured, tie, leg.end, graph.due, node, job.cycles)
        stay.is_upload = False
        self._nodes.offered[int(leg.end)] += job.cycles
        yield from self._host.visit(stay, node)
        end, graph.run_by = self.clock.now, stay.node
        is_in_time = stay.is_in_time(end) and not stay.is_lost
        self._nodes.tallies.note_end(stay, end, is_in_time)
        if stay.node != job.attached and arrival.is_measured and not graph.is_forwarded:
            graph.is_forwarded = True
            self._nodes.tallies.note_forwarded(arrival.device, arrival.type)
        if stay.is_lost:
            raise graph.failure(Leg(end, Part.NODE_WAIT, leg))
        if stay.there:
            leg = Leg(leg.end + stay.there, Part.BACKHAUL, leg)
        waited = Leg(max(end - stay.computing, leg.end), Part.NODE_WAIT, leg)
        leg = Leg(end, Part.NODE_COMPUTE, waited)
        if stay.node != node:  # the server took it elsewhere, and its results come back
            yield self._host.backhaul.send(job.answer_bits, stay.node, node)
            return Leg(self.clock.now, Part.BACKHAUL, leg)
        return leg

    def carry(self, graph: OpenGraph, bits: float, leg: Leg) -> Wait:
        """Between the graph's node and the one that its device is attached to, either way."""
        graph.require_open()
        if (node := self._node_of(graph)) == graph.attached:
            return leg
        end = leg.end + self._host.backhaul.slots(bits, node, graph.attached)
        yield self.clock.at(end)
        return Leg(end, Part.BACKHAUL, leg)

    def note_upload(self, graph: OpenGraph) -> None:
        self._nodes.tallies.routed["heard"][graph.attached] += graph.arrival.is_measured

    def _node_of(self, graph: OpenGraph) -> int:
        if graph.node == NONE:
            graph.node = graph.arrival.node
        if graph.node == NONE:
            work = graph.route.node_cycles, graph.route.upload_bits, graph.route.download_bits
            time_left = (graph.due - self.clock.now) * self.clock.slot
            graph.node = self._nodes.route(self._job(graph, graph.attached, *work), time_left)
        return graph.node

    def _job(self, graph: OpenGraph, node: int, cycles: float, bits: float, answer: float) -> Job:
        arrival, clock = graph.arrival, self.clock
        sender = arrival.priority, arrival.pseudonym, graph.attached
        times = graph.due * clock.slot, clock.now >= self._first_measured
        return Job(arrival.type, cycles, bits, answer, *sender, node, *times)
