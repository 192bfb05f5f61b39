"""The parts of a decision that last: a device's node, and its pseudonym."""

from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.orders.ranges import impossible
from mecsim.errors import PluginError
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.city import Network

NAMES = frozenset({"attach", "rename"})


class UndeclaredAttach(PluginError):
    """Slots were drawn or served as if no device would change its node, so the run starts again."""

    def __init__(self, slot: int) -> None:
        super().__init__(
            f"slot {slot}: a decision attaches a device, but the engine was not told to expect "
            "that. Set attaches = True on the policy's class."
        )


class Switches(NamedTuple):
    attaching: Cells
    nodes: Integers  # by cell of `attaching`
    renaming: Cells


def taken_from(given: dict[str, Any], cells: Cells, network: Network) -> Switches:
    """Remove and check them. `cells` are those that `given` speaks of."""
    attach, rename = (given.pop(name, np.empty(0)) for name in ("attach", "rename"))
    asks, radios = np.flatnonzero(~np.isnan(attach)), len(network.cores[network.edge])
    nodes = attach[asks]
    if len(unknown := asks[(nodes < -1) | (nodes >= radios) | (nodes != np.floor(nodes))]):
        raise impossible(cells, unknown[0], _why_not(attach[unknown[0]], radios, network.cloud))
    renaming = cells.part(cells.slots, np.flatnonzero(rename > 0))
    return Switches(cells.part(cells.slots, asks), nodes.astype(np.int32), renaming)


def _why_not(node: float, radios: int, cloud: int | None) -> str:
    if node == cloud:
        cause = f"node {cloud} is the cloud, which has no radio to attach to"
        return f"{cause}. To run a job there, give Decision.node"
    known = f"The nodes are 0 to {radios - 1}" if radios > 1 else "The only one is 0: set nodes"
    return f"there is no node {node:g} to attach to. {known}"
