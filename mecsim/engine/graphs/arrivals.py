"""Finds the graphs among some decided tasks, and refuses orders that make no sense for one."""

import math
from typing import Any

import numpy as np

from mecsim.engine.graphs.open_graph import Arrival
from mecsim.engine.orders.ranges import UNKNOWN_ACTION, check_range, impossible
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.watching.pseudonyms import Pseudonyms
from mecsim.model.block import Block
from mecsim.model.jit.arrays import Integers, read_only
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD
from mecsim.model.pricing.prices import NONE

# What each of these is where it changes nothing, besides NaN.
_OF_ONE_UPLOAD = {"share": 1, "delay": 0, "piggyback": 0} | dict.fromkeys(
    ("lead", "airtime", "padded_size"), math.nan
)


def arrivals_of(
    given: dict[str, Any], part: Block, entries: Integers, pseudonyms: Pseudonyms, ties: Uniforms
) -> list[Arrival]:
    cells, tasks, prices = part.cells.part(part.cells.slots, entries), part.tasks, part.prices

    def ordered(name: str, usual: int) -> Any:
        values = given[name][entries] if name in given else np.full(len(entries), usual)
        return np.nan_to_num(values, nan=usual)

    lists = (
        *(entries, cells.slot, cells.device, tasks.type[entries], tasks.deadline[entries]),
        *(given["action"][entries], ordered("priority", 0), ordered("node", NONE).astype(int)),
        *(prices.classes[entries], prices.mean_gain[entries], part.channels.nodes(cells)),
        *(pseudonyms.at(cells), ties.at(cells), cells.slot >= pseudonyms.lives.warmup),
    )
    return list(map(Arrival, *(values.tolist() for values in lists)))


def check_orders(given: dict[str, Any], part: Block, entries: Integers, context: Context) -> None:
    action = given["action"][entries]
    if (unknown := (action != LOCAL) & (action != OFFLOAD) & (action != DROP)).any():
        raise impossible(part.cells, entries[unknown.argmax()], UNKNOWN_ACTION)
    for name, usual in _OF_ONE_UPLOAD.items():
        if name in given:
            values = given[name][entries]
            if (faults := (action == OFFLOAD) & (values != usual) & ~np.isnan(values)).any():
                problem = f"{name} is for a task of one piece, and this one is a graph"
                raise impossible(part.cells, entries[faults.argmax()], problem)
    if names := given.keys() & {"node", "priority"}:  # `place` may offload, whatever the action
        offloading = np.full(len(part.cells), LOCAL, np.int8)
        offloading[entries] = OFFLOAD
        decided = read_only(offloading), read_only(np.empty(0, np.int16))
        for name in sorted(names):
            check_range(name, given[name], part.cells, part, decided, context)
