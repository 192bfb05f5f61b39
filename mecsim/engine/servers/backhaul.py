"""The wires between the nodes, for SimPy."""

import math
from collections.abc import Sequence

import numpy as np
import simpy

from mecsim.engine.clock import Steps
from mecsim.engine.servers.node import Node
from mecsim.engine.servers.node_clock import NodeClock
from mecsim.engine.servers.stay import Stays
from mecsim.model.plugins.city import Network
from mecsim.model.plugins.server import Job


class Backhaul:
    def __init__(self, clock: NodeClock, nodes: Sequence[Node], stays: Stays) -> None:
        self._clock, self._nodes, self._stays = clock, nodes, stays

    def configure(self, network: Network) -> None:
        self._latency: list[float] = (network.latency / self._clock.slot).tolist()
        self._slots_per_bit = 1 / (network.rate * self._clock.slot)

    def seconds(self, bits: float, source: int, target: int) -> float:
        return self.slots(bits, source, target) * self._clock.slot

    def slots(self, bits: float, source: int, target: int) -> float:
        for node in (source, target):
            if not (isinstance(node, int | np.integer) and 0 <= node < len(self._nodes)):
                raise ValueError(f"a node's number is 0 to {len(self._nodes) - 1}, not {node!r}")
        if not 0 <= bits < math.inf:
            raise ValueError(f"the bits to send must be finite and not negative, not {bits}")
        return self.hop(bits, max(source, target)) if source != target else 0.0

    def hop(self, bits: float, node: int) -> float:
        """The slots between a node and any edge node. A cloud has the highest number."""
        return self._latency[node] + bits * self._slots_per_bit

    def send(self, bits: float, source: int, target: int) -> simpy.Event:
        return self._clock.timeout(self.slots(bits, source, target))

    def forward(self, job: Job, node: int) -> Steps:
        stay = self._stays[job]
        trip = self.slots(job.bits, stay.node, node)
        self._nodes[stay.node].admit(stay, -1)
        self._nodes[node].admit(stay)
        job.node = stay.node = int(node)
        stay.there += trip
        stay.back = self.slots(job.answer_bits, node, job.attached)
        job.deadline = (stay.due - stay.back) * self._clock.slot
        yield self._clock.timeout(trip)
