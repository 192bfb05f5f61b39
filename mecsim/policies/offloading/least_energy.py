"""The placement of a graph that takes the least energy and is expected to be in time."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle, islice

import numpy as np

from mecsim.model.graphs.estimate import SAME_SLOT, estimate
from mecsim.model.graphs.flow import Flow, Route
from mecsim.model.graphs.placement import Placement
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.model.physics import ROUNDING
from mecsim.policies.offloading.heft import earliest_finish

MOST_TRIED = 12  # with up to so many steps that are not pinned, no placement is left out
_WEIGHTS_OF_TIME = (0, 1 / 16, 1 / 4, 1, 4, 16)  # as multiples of the CPU's power
_PATIENCE = 100_000  # the most steps and edges that are gone through in hastening a placement


@lru_cache(maxsize=4096)
def least_energy(
    flow: Flow, prices: GraphPrices, deadline: float
) -> tuple[Placement | None, float]:
    """The placement, or None, and its energy."""
    candidates = _every_one if len(flow.free) <= MOST_TRIED else _promising
    best, least = None, math.inf
    for at_least, placement in candidates(flow, prices, deadline):
        if at_least >= least:
            break
        latency, energy = estimate(Route(flow, placement), prices)
        if latency <= deadline * ROUNDING and energy < least:
            best, least = placement, energy
    return best, least


def _every_one(
    flow: Flow, prices: GraphPrices, deadline: float
) -> Iterator[tuple[float, Placement]]:
    """By rising bound on the energy, without those that are late even if no step had to queue."""
    choices = np.arange(2 ** len(flow.free))
    at_node = np.zeros((len(flow.names), len(choices)), bool)
    at_node[flow.free] = choices >> np.arange(len(flow.free))[:, None] & 1
    latency, energy = _bounds(flow, prices, at_node)
    possible = np.flatnonzero(latency <= deadline * ROUNDING)
    for choice in possible[energy[possible].argsort(kind="stable")]:
        steps = np.flatnonzero(at_node[:, choice])
        yield energy[choice], Placement(flow.names[step] for step in steps)


def _bounds(flow: Flow, prices: GraphPrices, at_node: Flags) -> tuple[Floats, Floats]:
    """The least latency and energy of each placement, given steps × placements."""
    ends, (computing, sending, receiving) = np.zeros(at_node.shape), np.zeros((3, at_node.shape[1]))
    for step, cycles in enumerate(flow.cycles):
        for source, bits in flow.inputs[step]:
            up = (at_node[step] > at_node[source]) * prices.upload_time(bits)
            down = (at_node[step] < at_node[source]) * prices.download_time(bits)
            sending, receiving = sending + up, receiving + down
            ends[step] = np.maximum(ends[step], ends[source] + up + down)
        here = ~at_node[step] * (cycles / prices.frequency)
        ends[step] = np.ceil(ends[step] / prices.slot - SAME_SLOT) * prices.slot
        ends[step] += here + at_node[step] * (cycles / prices.node_frequency)
        computing = computing + here
    energy = computing * (prices.frequency * prices.cycle_energy) + sending * prices.upload_power
    energy += receiving * prices.download_power + (sending > 0) * prices.waking_energy
    return np.max([ends.max(axis=0), computing, sending], axis=0), energy


def _promising(
    flow: Flow, prices: GraphPrices, deadline: float
) -> Iterator[tuple[float, Placement]]:
    """The cheapest cut, or if that is late, cuts that give time ever more weight, and HEFT's."""
    yield 0, flow.computed
    yield 0, flow.offloaded
    for weight in _WEIGHTS_OF_TIME:
        yield 0, (cut := _cheapest_cut(flow, prices, weight))
        if _latency(flow, prices, cut) <= deadline * ROUNDING:
            break
    if weight:
        yield 0, (quick := earliest_finish(flow, prices))
        for start in (cut, quick):
            yield 0, _hastened(flow, prices, start, deadline)


def _hastened(flow: Flow, prices: GraphPrices, placement: Placement, deadline: float) -> Placement:
    """Move single steps to the other side, for as long as it is late and that helps."""
    latency, tries = (
        _latency(flow, prices, placement),
        _PATIENCE // (len(flow.names) + len(flow.edges)),
    )
    in_vain = 0
    for step in islice(cycle(flow.free), tries):
        if latency <= deadline * ROUNDING or in_vain == len(flow.free):
            break
        moved = Placement(placement.at_node ^ {flow.names[step]})
        if (sooner := _latency(flow, prices, moved)) < latency:
            placement, latency, in_vain = moved, sooner, 0
        else:
            in_vain += 1
    return placement


def _latency(flow: Flow, prices: GraphPrices, placement: Placement) -> float:
    return estimate(Route(flow, placement), prices).latency


@lru_cache(maxsize=1024)
def _cheapest_cut(flow: Flow, prices: GraphPrices, weight: float) -> Placement:
    """Of least energy + weight × the sum of all times, as a minimum cut."""
    import networkx as nx

    cpu_power = prices.frequency * prices.cycle_energy
    watts, device, node = weight * cpu_power, -1, -2
    costs = {}  # of having the first on the device and the second at the node
    for step, cycles in enumerate(flow.cycles):
        costs[step, node] = (cpu_power + watts) * cycles / prices.frequency
        costs[device, step] = watts * cycles / prices.node_frequency
    dearest = 2 * sum(costs[step, node] for step in range(len(flow.names))) or 1  # is never paid
    for source, target, bits in flow.edges:
        costs[source, target] = (prices.upload_power + watts) * prices.upload_time(bits)
        costs[target, source] = (prices.download_power + watts) * prices.download_time(bits)
    costs |= {(device, step): dearest for step, pinned in enumerate(flow.pinned) if pinned}
    network: nx.DiGraph[int] = nx.DiGraph()
    for edge, cost in costs.items():  # networkx's cuts are only exact for whole numbers
        network.add_edge(*edge, capacity=round(min(cost / dearest, 1) * 2**50))
    _, (_, at_node) = nx.minimum_cut(network, device, node)
    return Placement(flow.names[step] for step in at_node if step >= 0)
