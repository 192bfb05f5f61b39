"""The `graph` of a task type: its steps, and the bits that each needs from others."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema

from mecsim.errors import suggestion
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import Name, column_key, key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.validation import Problem, Section

if TYPE_CHECKING:
    from networkx import DiGraph

MAX_STEPS, MAX_EDGES = 2_000, 20_000  # of one graph
_SHOWN_OF_A_CYCLE = 20


def _with_sizes(after: Any) -> Any:
    if isinstance(after, str | list | tuple):
        raise ValueError("must give the bits from each step, as in {grab: 400 kbit}. They may be 0")
    return after


class Step(Section):
    cycles: units.Cycles = key(..., "The step's CPU cycles, wherever it runs.")
    pinned: bool = key(False, "Whether it must run on the device.")
    after: Annotated[dict[Name, units.Bits], BeforeValidator(_with_sizes)] = key(
        {}, "The steps that it waits for, each with the bits that it needs from it."
    )


class GraphColumns(Section):
    step: str | None = column_key("the steps' names", "step")
    cycles: str | None = column_key("their work", "cycles")
    pinned: str | None = column_key("those that must run on the device", "pinned")
    after: str | None = column_key("the steps that they wait for", "after")
    size: str | None = column_key("the bits that they need from those", "size")


class GraphFile(TableSection):
    columns: GraphColumns = key({}, "The file's own column names.")


def check_size(steps: int, edges: int) -> None:
    for count, limit, noun in ((steps, MAX_STEPS, "steps"), (edges, MAX_EDGES, "edges")):
        if count > limit:
            raise Problem(f"the graph has {count:,} {noun}, above the limit of {limit:,}")


def graph_of(steps: Mapping[str, Step]) -> "DiGraph[str]":
    """A frozen graph. Its steps keep their order, as far as each comes after those it needs."""
    import networkx as nx  # only runs with graphs pay for importing it

    listed: DiGraph[str] = nx.DiGraph()
    listed.add_nodes_from(steps)
    for name, step in steps.items():
        for before, bits in step.after.items():
            if before not in steps:
                problem = f"there is no step '{before}'. {suggestion(before, steps)}"
                raise Problem(problem, name, "after", before)
            listed.add_edge(before, name, bits=bits)
    if not nx.is_directed_acyclic_graph(listed):
        cycle = [edge[0] for edge in nx.find_cycle(listed)]
        shown = [*cycle[:_SHOWN_OF_A_CYCLE], *["…"] * (len(cycle) > _SHOWN_OF_A_CYCLE), cycle[0]]
        problem = f"the steps form a cycle, {' → '.join(shown)}, so none of them can start"
        raise Problem(problem, cycle[0], "after")
    position = {name: number for number, name in enumerate(steps)}
    graph: DiGraph[str] = nx.DiGraph()
    for name in nx.lexicographical_topological_sort(listed, key=position.__getitem__):
        graph.add_node(name, cycles=steps[name].cycles, pinned=steps[name].pinned)
    graph.add_edges_from(listed.edges(data=True))
    nx.freeze(graph)
    return graph


def _from_networkx(graph: Any) -> Any:
    nx = sys.modules.get("networkx")
    if not (nx and isinstance(graph, nx.Graph)):
        return graph
    if not graph.is_directed() or graph.is_multigraph():
        raise ValueError(f"must be a networkx.DiGraph, not a {type(graph).__name__}")
    check_size(len(graph), graph.number_of_edges())
    steps: dict[str, dict[str, Any]] = {}
    for node, values in graph.nodes(data=True):
        if str(node) in steps:
            raise ValueError(f"two steps are called '{node}'. Rename one")
        own = {name: values[name] for name in ("cycles", "pinned") if name in values}
        steps[str(node)] = {**own, "after": {}}
    for before, node, values in graph.edges(data=True):
        if "bits" not in values:
            raise ValueError(f"the edge from '{before}' to '{node}' has no attribute 'bits'")
        steps[str(node)]["after"][str(before)] = values["bits"]
    return steps


def _within_limits(steps: Any) -> Any:
    if not isinstance(steps, Mapping):
        table = steps if isinstance(steps, str) else "TABLE"
        raise ValueError(f"must map names to steps, or name a table as in {{file: {table}}}")
    afters = (step.get("after") for step in steps.values() if isinstance(step, Mapping))
    check_size(len(steps), sum(len(after) for after in afters if isinstance(after, Mapping)))
    return steps


def _in_order(steps: dict[str, Step]) -> dict[str, Step]:
    graph_of(steps)
    return steps


def _names_a_file(value: Any) -> bool:
    if isinstance(value, Mapping):  # a step may be called 'file' too
        return not isinstance(value.get("file", {}), Mapping | Step)
    return isinstance(value, GraphFile)


_Steps = Annotated[
    dict[Name, Step],
    Field(min_length=1),
    BeforeValidator(lambda value: _within_limits(_from_networkx(value))),
    AfterValidator(_in_order),
]
_Graph = one_of(_names_a_file, GraphFile, _Steps)
Graph = Annotated[
    dict[str, Step] | GraphFile,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(_Graph)),
]
