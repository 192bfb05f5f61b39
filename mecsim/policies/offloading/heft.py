"""Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu 2002)."""

import math
from bisect import insort
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from mecsim.model.graphs.flow import Flow, remembered
from mecsim.model.graphs.placement import Placement
from mecsim.model.graphs.prices import GraphPrices

if TYPE_CHECKING:
    from networkx import DiGraph

_DEVICE, _NODE = 0, 1
Spans = list[tuple[float, float]]  # in which one core is busy


class Booking(NamedTuple):
    end: float
    processor: int
    start: float


def heft_schedule(
    graph: "DiGraph[Any]",
    times: Mapping[Any, Sequence[float]],
    transfer: Callable[[float, int, int], float] = lambda bits, source, target: bits,
    cores: Sequence[float] | None = None,
) -> dict[Any, Booking]:
    """Book each step, in order of upward rank, on the processor that finishes it first.

    `times` gives each step's time on each processor, which is infinite where it cannot run.
    `transfer` gives the time of an edge's `bits` between two processors. Each has one core, unless
    `cores` says otherwise.
    """
    processors = range(len(next(iter(times.values()))))
    cores, busy = cores or [1] * len(processors), [list[Spans]() for _ in processors]
    bookings: dict[Any, Booking] = {}
    for step in _by_upward_rank(graph, times, transfer, processors):
        offers = []
        for here in processors:
            ready, seconds = 0.0, times[step][here]
            for source, edge in graph.pred[step].items():
                end, there, _ = bookings[source]
                ready = max(ready, end + (transfer(edge["bits"], there, here) * (there != here)))
            if len(busy[here]) < cores[here] and all(busy[here]):  # one idle core stands for all
                busy[here].append([])
            for core, spans in enumerate(busy[here]):
                start = _first_gap(spans, ready, seconds)
                offers.append((Booking(start + seconds, here, start), core))
        booking, core = min(offers)
        bookings[step] = booking
        insort(busy[booking.processor][core], (booking.start, booking.end))
    return bookings


def _by_upward_rank(
    graph: "DiGraph[Any]",
    times: Mapping[Any, Sequence[float]],
    transfer: Callable[[float, int, int], float],
    processors: range,
) -> list[Any]:
    """A step's rank is the longest way from it to the end, in mean times."""
    import networkx as nx

    links, rank = list(permutations(processors, 2)), dict[Any, float]()
    for step in reversed(list(nx.topological_sort(graph))):
        ways = (
            rank[target] + sum(transfer(edge["bits"], *link) for link in links) / (len(links) or 1)
            for target, edge in graph.succ[step].items()
        )
        rank[step] = fmean(filter(math.isfinite, times[step])) + max(ways, default=0)
    return list(nx.lexicographical_topological_sort(graph, key=lambda step: -rank[step]))


def _first_gap(spans: Spans, ready: float, seconds: float) -> float:
    for start, end in spans:
        if ready + seconds <= start:
            break
        ready = max(ready, end)
    return ready


@remembered
def earliest_finish(flow: Flow, prices: GraphPrices) -> Placement:
    """HEFT on two processors: the device, and the node with its cores."""

    def transfer(bits: float, source: int, target: int) -> float:
        on_air = prices.upload_time if target == _NODE else prices.download_time
        return on_air(bits) + prices.hop + prices.promotion * (target == _NODE) if bits else 0.0

    times = {
        name: (
            cycles / prices.frequency,
            math.inf if pinned else cycles / prices.node_frequency + prices.queue_margin,
        )
        for name, cycles, pinned in zip(flow.names, flow.cycles, flow.pinned, strict=True)
    }
    bookings = heft_schedule(flow.graph, times, transfer, (1, prices.node_cores))
    at_node = (name for name, booking in bookings.items() if booking.processor != _DEVICE)
    return Placement(at_node, order=bookings)
