"""The placement of a graph that takes the least energy and is expected to be in time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from mecsim.model.graphs.estimate import SAME_SLOT, estimate
from mecsim.model.graphs.flow import Flow, Route, remembered
from mecsim.model.graphs.placement import Placement
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.jit.arrays import Flags, Floats
from mecsim.model.physics import ROUNDING
from mecsim.policies.offloading.heft import earliest_finish

MOST_TRIED = 12  # with up to so many steps that are not pinned, no placement is left out
_MOST_WORK = 2**20  # unless all placements together have more steps and edges than this
_WEIGHTS_OF_TIME = (0, 1 / 16, 1 / 4, 1, 4, 16)  # as multiples of the CPU's power
_PATIENCE = 100_000  # the most steps and edges that are gone through in hastening a placement


@remembered
def least_energy(
    flow: Flow, prices: GraphPrices, deadline: float
) -> tuple[Placement | None, float]:
    """The placement, or None, and its energy."""
    is_small = len(flow.free) <= MOST_TRIED and 2 ** len(flow.free) * flow.size <= _MOST_WORK
    candidates = _every_one if is_small else _promising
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
    margin = prices.queue_margin
    for step, cycles in enumerate(flow.cycles):
        for source, bits in flow.inputs[step]:
            there = ends[source]
            if bits:
                rises, falls = at_node[step] > at_node[source], at_node[step] < at_node[source]
                up, down = rises * prices.upload_time(bits), falls * prices.download_time(bits)
                sending, receiving = sending + up, receiving + down
                there = np.maximum(there, rises * prices.promotion) + up + down
                there += (rises | falls) * prices.hop
            ends[step] = np.maximum(ends[step], there)
        here = ~at_node[step] * (cycles / prices.frequency)
        ends[step] = np.ceil(ends[step] / prices.slot - SAME_SLOT) * prices.slot
        if cycles:
            ends[step] += here + at_node[step] * (cycles / prices.node_frequency + margin)
        computing = computing + here
    energy = computing * (prices.frequency * prices.cycle_energy) + sending * prices.upload_power
    energy += receiving * prices.download_power + (sending > 0) * prices.waking_energy
    serving = np.dot(flow.cycles, at_node) / prices.node_frequency / prices.node_cores
    return np.max([ends.max(axis=0), computing, sending, serving], axis=0), energy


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
    latency, in_vain = _latency(flow, prices, placement), 0
    for step in islice(cycle(flow.free), _PATIENCE // flow.size):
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


@remembered
def _cheapest_cut(flow: Flow, prices: GraphPrices, weight: float) -> Placement:
    """Of least energy + weight × the sum of all times, as a minimum cut."""
    import networkx as nx

    cpu_power = prices.frequency * prices.cycle_energy
    watts, device, node = weight * cpu_power, -1, -2
    costs = defaultdict[tuple[int, int], float](float)  # of the first here and the second there
    vertex = [device if pinned else step for step, pinned in enumerate(flow.pinned)]
    for step in flow.free:
        costs[step, node] = (cpu_power + watts) * flow.cycles[step] / prices.frequency
        costs[device, step] = watts * flow.cycles[step] / prices.node_frequency
    dearest = 2 * sum(costs[step, node] for step in flow.free) or 1  # is never paid
    for source, target, bits in flow.edges:
        if (before := vertex[source]) != (after := vertex[target]):
            costs[before, after] += (prices.upload_power + watts) * prices.upload_time(bits)
            costs[after, before] += (prices.download_power + watts) * prices.download_time(bits)
    network: nx.DiGraph[int] = nx.DiGraph()
    for edge, cost in costs.items():  # networkx's cuts are only exact for whole numbers
        network.add_edge(*edge, capacity=round(min(cost / dearest, 1) * 2**50))
    _, (_, at_node) = nx.minimum_cut(network, device, node)
    return Placement(flow.names[step] for step in at_node if step >= 0)
