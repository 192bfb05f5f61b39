"""The parts of a decision that last: a device's node, and its pseudonym."""

from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.orders.ranges import impossible
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Integers

NAMES = frozenset({"attach", "rename"})


class Switches(NamedTuple):
    attaching: Cells
    nodes: Integers  # by cell of `attaching`
    renaming: Cells


def taken_from(given: dict[str, Any], cells: Cells, sites: int) -> Switches:
    """Remove and check them. `cells` are those that `given` speaks of."""
    attach, rename = (given.pop(name, np.empty(0)) for name in ("attach", "rename"))
    asks = np.flatnonzero(~np.isnan(attach))
    if len(unknown := asks[~np.isin(attach[asks], np.arange(-1, sites))]):
        known = f"Those with a radio are 0 to {sites - 1}" if sites else "Set nodes"
        problem = f"there is no node {attach[unknown[0]]:g} to attach to. {known}"
        raise impossible(cells, unknown[0], problem)
    renaming = cells.part(cells.slots, np.flatnonzero(rename > 0))
    return Switches(cells.part(cells.slots, asks), attach[asks].astype(np.int32), renaming)
