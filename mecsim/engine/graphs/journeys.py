"""What a trace says of a graph: the parts of its longest path, as if it were one task."""

from collections.abc import Sequence
from typing import Any

from mecsim.engine.accounting.journal import (
    AT_ANSWER,
    AT_CPU,
    AT_NODE,
    AT_UPLOAD,
    KEPT,
    REAL,
    UPLOADED,
)
from mecsim.engine.graphs.legs import Leg, Part
from mecsim.engine.graphs.open_graph import OpenGraph
from mecsim.model.pricing.prices import NONE

_STOPPED_AT = {
    Part.DEVICE_WAIT: AT_CPU,
    Part.UPLOAD: AT_UPLOAD,
    Part.NODE_WAIT: AT_NODE,
    Part.DOWNLOAD: AT_ANSWER,
}
_AT_NODES = {
    "there": Part.BACKHAUL,
    "waiting": Part.NODE_WAIT,
    "service": Part.NODE_COMPUTE,
    "downloading": Part.DOWNLOAD,
}


def note_journey(journey: Any, graph: OpenGraph, slot: float) -> None:
    assert graph.last
    seconds, born = [slots * slot for slots in graph.last.totals()], graph.arrival.slot
    branch = UPLOADED if graph.route.placement.at_node else KEPT
    journey["ended"][branch] = sum(seconds[: Part.UPLOAD + 1])
    journey["computing"][branch] = seconds[Part.DEVICE_COMPUTE]
    journey["sending"] = seconds[Part.UPLOAD]
    for name, part in _AT_NODES.items():
        journey[name] = seconds[part]
    journey["of_graph"] = journey["served"] = True
    journey["run_by"] = graph.node if graph.run_by == NONE else graph.run_by
    journey["turn"] = graph.last.end
    if graph.computed:
        journey["compute_start"], journey["compute_end"] = _span(graph.computed, born, slot)
    if graph.uploaded:
        legs, bits, nodes = zip(*graph.uploaded, strict=True)
        journey["upload_start"][REAL], journey["upload_end"][REAL] = _span(legs, born, slot)
        journey["heard_by"][REAL], journey["sent_bits"][REAL] = nodes[-1], sum(bits)
    if graph.is_late:
        cycles = graph.route.flow.cycles
        journey["given_up_at"][branch] = _STOPPED_AT[graph.last.part]
        journey["progress"][branch] = sum(cycles[step] for step in graph.done) / (sum(cycles) or 1)


def _span(legs: Sequence[Leg], born: int, slot: float) -> tuple[float, float]:
    return (min(leg.start for leg in legs) - born) * slot, (legs[-1].end - born) * slot
