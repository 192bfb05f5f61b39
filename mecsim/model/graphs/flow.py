"""A graph as plain lists, which are quicker to walk. A step's number is its place in the graph."""

from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from mecsim.errors import suggestion
from mecsim.model.graphs.placement import Placement
from mecsim.model.plugins.workload import CostRecord

if TYPE_CHECKING:
    from networkx import DiGraph

Edges = list[list[tuple[int, float]]]  # by step: the step at each edge's other end, and the bits
Planner = TypeVar("Planner", bound=Callable[..., Any])

_MOST_PLANS, _MOST_PLANNED_STEPS = 4096, 2**20  # that one planner remembers of one graph


class Flow:
    def __init__(self, graph: "DiGraph[str]") -> None:
        """The graph lists each step after those that it needs."""
        self.graph, self.names = graph, list(graph)
        self.numbers = numbers = {name: number for number, name in enumerate(graph)}
        self.cycles: list[float] = [graph.nodes[name]["cycles"] for name in graph]
        self.pinned: list[bool] = [graph.nodes[name]["pinned"] for name in graph]
        self.edges = [(numbers[a], numbers[b], graph[a][b]["bits"]) for a, b in graph.edges]
        self.inputs: Edges = [[] for _ in graph]
        self.outputs: Edges = [[] for _ in graph]
        for source, target, bits in self.edges:
            self.inputs[target].append((source, bits))
            self.outputs[source].append((target, bits))
        self.bits_in = [sum(bits for _, bits in edges) for edges in self.inputs]
        self.bits_out = [sum(bits for _, bits in edges) for edges in self.outputs]
        self.free = [step for step, pinned in enumerate(self.pinned) if not pinned]
        self.computed, self.offloaded = Placement(), Placement(self.names[n] for n in self.free)
        self.routes = lru_cache(maxsize=64)(partial(Route, self))
        self.size = len(self.names) + len(self.edges)
        self.planners: dict[object, Callable[..., Any]] = {}  # see `remembered`

    @property
    def cost(self) -> CostRecord:
        """The graph as if it were one piece, with all that is not pinned at the node."""
        route, total = self.routes(self.offloaded), sum(self.cycles)
        return CostRecord(
            local_cycles=total,
            prepare_cycles=max(total - route.node_cycles, 0),
            upload_bits=route.upload_bits or 1,
            edge_cycles=route.node_cycles,
            download_bits=route.download_bits,
        )


def remembered(planner: Planner) -> Planner:
    """Cache a function of a flow in the flow itself, so that its plans go when the run does."""

    @wraps(planner)
    def plan(flow: Flow, *given: object) -> Any:
        if planner not in flow.planners:
            room = min(_MOST_PLANS, _MOST_PLANNED_STEPS // len(flow.names))
            flow.planners[planner] = lru_cache(room)(partial(planner, flow))
        return flow.planners[planner](*given)

    return cast(Planner, plan)


class Route:
    """A placement that has been checked against its graph. One that does not fit raises."""

    def __init__(self, flow: Flow, placement: Placement) -> None:
        for name in (*sorted(placement.at_node), *placement.order):
            if name not in flow.numbers:
                raise ValueError(f"there is no step '{name}'. {suggestion(name, flow.names)}")
        self.flow, self.placement = flow, placement
        self.at_node = at_node = [name in placement.at_node for name in flow.names]
        for name, pinned, is_sent in zip(flow.names, flow.pinned, at_node, strict=True):
            if pinned and is_sent:
                raise ValueError(f"step '{name}' is pinned, so it cannot run at the node")
        self.order = _in_turn(flow, placement.order)
        self.rank = rank = {step: place for place, step in enumerate(self.order)}
        self.sources = [step for step in self.order if not flow.inputs[step]]
        self.input_counts = list(map(len, flow.inputs))
        rising = [edge for edge in flow.edges if at_node[edge[1]] > at_node[edge[0]] and edge[2]]
        rising.sort(key=lambda edge: (rank[edge[1]], rank[edge[0]]))
        self.uploads = {(source, target): n for n, (source, target, _) in enumerate(rising)}
        self.upload_bits = sum(bits for *_, bits in rising)
        self.download_bits = sum(bits for a, b, bits in flow.edges if at_node[a] > at_node[b])
        self.node_cycles = sum(c for c, sent in zip(flow.cycles, at_node, strict=True) if sent)
        movable = sum(flow.cycles[step] for step in flow.free)
        self.share = self.node_cycles / movable if movable else float(any(at_node))


def _in_turn(flow: Flow, wanted: tuple[str, ...]) -> list[int]:
    """The order that was asked for, but with no step before one that it needs."""
    if len(set(wanted)) < len(wanted):
        twice = next(name for name in wanted if wanted.count(name) > 1)
        raise ValueError(f"step '{twice}' comes twice in the order")
    if not wanted:
        return list(range(len(flow.names)))
    import networkx as nx

    place = {name: n for n, name in enumerate(dict.fromkeys([*wanted, *flow.names]))}
    in_turn = nx.lexicographical_topological_sort(flow.graph, key=place.__getitem__)
    return [flow.numbers[name] for name in in_turn]
