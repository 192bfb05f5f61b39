"""Each node's capacity, and the time that a device sets aside for it."""

import numpy as np

from mecsim.inputs.datasets.places import Points
from mecsim.inputs.schema.city import Capacity, Sites
from mecsim.inputs.schema.edge import Edge
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, read_only
from mecsim.model.plugins.city import Network

USUAL_EDGE = Edge.model_validate({})


def network_of(scenario: Scenario, sites: Floats | None, file: Points | None) -> Network:
    """A node's own values come first, then its file's, and then those of `edge`."""
    position = np.full((1, 2), np.nan) if sites is None else sites
    own = np.array([file.cores, file.frequency]) if file else np.full((2, len(position)), np.nan)
    for node, capacity in _capacities(scenario, len(position)).items():
        for row, value in enumerate((capacity.cores, capacity.frequency)):
            own[row, node] = own[row, node] if value is None else value
    edge, instant = scenario.edge or USUAL_EDGE, np.isnan(own).all(axis=0) & (not scenario.edge)
    own = np.where(np.isnan(own), np.array([[edge.cores], [edge.frequency]]), own)
    own[:, instant] = np.inf
    values = np.vstack([own, np.full(len(position), scenario.backhaul.latency)])
    if cloud := scenario.cloud:
        values = np.column_stack([values, [np.inf, cloud.frequency, cloud.latency]])
        position = np.vstack([position, [np.nan, np.nan]])
    cores, frequency, latency = read_only(values)
    return Network(
        position=read_only(position),
        cores=cores,
        frequency=frequency,
        latency=latency,
        rate=scenario.backhaul.rate or np.inf,
        cloud=len(position) - 1 if cloud else None,
    )


def node_heights(scenario: Scenario, count: int, usual: float) -> Floats:
    common = scenario.channel.node_height
    heights = np.full(count, usual if common is None else common, float)
    for node, own in _capacities(scenario, count).items():
        heights[node] = heights[node] if own.height is None else own.height
    return read_only(heights)


def set_aside(network: Network, sends_to: str, bits: float) -> tuple[Floats, float]:
    """By attached node, the frequency that a device counts on, and its time for the backhaul."""
    frequency, trips = network.frequency[network.edge], network.round_trip(bits)
    if sends_to == "cloud":
        return np.full_like(frequency, network.frequency[-1]), trips[-1]
    if sends_to == "edge" and len(frequency) > 1:
        return np.full_like(frequency, frequency.min()), trips[0]
    return frequency, 0


def _capacities(scenario: Scenario, count: int) -> dict[int, Capacity]:
    if not isinstance(scenario.nodes, Sites):
        return dict(enumerate(scenario.nodes or ()))
    numbered = scenario.nodes.model_extra or {}
    for name in numbered:
        if len(name) > 9 or int(name) >= count:
            problem = f"there is no such node. They are numbered from 0 to {count - 1}"
            raise scenario.origin.error(("nodes", name, *numbered[name].model_fields_set), problem)
    return {int(name): capacity for name, capacity in numbered.items()}
