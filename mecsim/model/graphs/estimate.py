"""The time and energy that a placement should take, on an idle device and an idle node."""

import math
from bisect import bisect_right
from heapq import heappush, heapreplace
from typing import NamedTuple

from mecsim.model.graphs.flow import Route
from mecsim.model.graphs.prices import GraphPrices

SAME_SLOT = 1e-9  # a time this far past a slot boundary is on it


class Estimate(NamedTuple):
    latency: float
    energy: float


def estimate(route: Route, prices: GraphPrices) -> Estimate:
    """Steps take their turns in order, so each gets the time that the earlier ones have left."""
    flow, at_node, slot = route.flow, route.at_node, prices.slot
    cpu, radio, cores = _Timeline(), _Timeline(), list[float]()
    ends, energy, awake = [0.0] * len(at_node), 0.0, math.inf

    def boundary(time: float) -> float:
        return math.ceil(time / slot - SAME_SLOT) * slot

    for step in route.order:
        ready, cycles = 0.0, flow.cycles[step]
        for source, bits in sorted(flow.inputs[step], key=lambda edge: route.rank[edge[0]]):
            there = ends[source]
            if bits and at_node[step] > at_node[source]:
                seconds, start = prices.upload_time(bits), boundary(there)
                awake = min(awake, start + prices.promotion)
                there = radio.fill(max(start, awake), seconds) + prices.hop
                energy += seconds * prices.upload_power
            elif bits and at_node[step] < at_node[source]:
                there += prices.hop + (seconds := prices.download_time(bits))
                energy += seconds * prices.download_power
            ready = max(ready, there)
        ends[step] = start = boundary(ready)
        if cycles and at_node[step]:
            is_full, service = len(cores) >= prices.node_cores, cycles / prices.node_frequency
            ends[step] = max(start + prices.queue_margin, cores[0] if is_full else 0) + service
            (heapreplace if is_full else heappush)(cores, ends[step])
        elif cycles:
            ends[step] = cpu.fill(start, cycles / prices.frequency)
            energy += cycles * prices.cycle_energy
    if radio.ends:  # a pause is spent in the tail, or else ends with another waking
        pauses = (start - end for start, end in zip(radio.starts[1:], radio.ends, strict=False))
        waking = prices.waking_energy
        energy += waking + sum(min(pause * prices.tail_power, waking) for pause in pauses)
    return Estimate(max(ends), energy)


class _Timeline:
    """The spans in which something is busy."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []

    def fill(self, start: float, seconds: float) -> float:
        """Use the first free seconds from a time on, and return when they end."""
        first = last = bisect_right(self.ends, start)
        time = start
        while last < len(self.starts) and self.starts[last] - time < seconds * (1 - SAME_SLOT):
            seconds -= max(self.starts[last] - time, 0)
            start, time, last = min(start, self.starts[last]), self.ends[last], last + 1
        self.starts[first:last], self.ends[first:last] = [start], [time + seconds]
        return time + seconds
