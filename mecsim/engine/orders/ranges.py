"""The range of each of a decision's numbers, and the cells in which it has an effect."""

import math
from typing import Any

import numpy as np

from mecsim.engine.limits import MAX_OPEN_TASKS
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, in_place
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, OFFLOAD
from mecsim.model.pricing.prices import NONE

UNKNOWN_ACTION = "the action must be Action.LOCAL, Action.OFFLOAD or Action.DROP"

_ALWAYS, _ATTEMPTS, _UPLOADS, _FAKES = 1, 2, 4, 8
_TINY, _HUGE = 5e-324, 1e300


class Impossible(Exception):
    """A decision that cannot be carried out."""

    def __init__(self, slot: int, device: int, problem: str) -> None:
        super().__init__(f"slot {slot}, device {device}: {problem}")


def impossible(cells: Cells, entry: int, problem: str) -> Impossible:
    return Impossible(cells.slot[entry], cells.device[entry], problem)


def check_range(
    name: str,
    values: Floats,
    cells: Cells,
    part: Block,
    decided: tuple[Integers, ...],
    context: Context,
) -> None:
    """`decided` are the actions and the fakes."""
    where, low, high = _range(name, part, context)
    highs, whole = np.array(high, float, ndmin=1), name in ("delay", "node")
    if name in ("frequency", "power"):
        highs = highs[:1] if highs.min() == highs.max() else highs.take(cells.device)
    limits = where, float(low), highs, whole
    if (entry := _first_outside(values, limits, part.tasks.type, *decided)) < 0:
        return
    value, most = values[entry], highs[min(entry, len(highs) - 1)]
    if whole and np.floor(value) < value:
        raise impossible(cells, entry, f"{name} must be a whole number")
    bounds = "above 0" if low == _TINY else f"at least {low:g}"
    bounds += (
        f" and within the deadline of {most:g} s"
        if name == "duration"
        else f" and at most {most:g}"
    )
    raise impossible(cells, entry, f"the {name} must be {bounds}, not {value:g}")


def _range(name: str, part: Block, context: Context) -> tuple[int, float, float | Floats]:
    slots = MAX_OPEN_TASKS // context.device_count
    match name:
        case "duration":
            return _ATTEMPTS, _TINY, part.tasks.deadline
        case "frequency" | "power":
            return _ALWAYS, 0, getattr(context, f"max_{name}")
        case "max_rate" | "min_rate":
            return _ALWAYS, 0, math.inf
        case "band":
            return _ALWAYS, 0, 1
        case "share" | "piggyback":
            return _UPLOADS, 0, 1
        case "delay":
            return _UPLOADS, 0, slots
        case "node":
            return _UPLOADS | _FAKES, -1, context.node_count - 1
        case "lead" | "airtime":
            return _UPLOADS, _TINY * (name == "airtime"), slots * context.slot
        case "fake_lead" | "fake_duration":
            return _FAKES, _TINY * (name == "fake_duration"), slots * context.slot
        case "padded_size" | "fake_size":
            return _UPLOADS if name == "padded_size" else _FAKES, _TINY, _HUGE
        case _:
            return _UPLOADS | _FAKES, -_HUGE if name == "priority" else 0, _HUGE


@in_place
def _first_outside(
    values: Floats, limits: Any, types: Integers, action: Integers, fake: Integers
) -> int:
    where, low, highs, whole = limits  # there is one high, or one for each entry
    for entry, value in enumerate(values):
        high = highs[min(entry, len(highs) - 1)]
        if value < low or value > high * ROUNDING or (whole and np.floor(value) < value):
            if where == _ALWAYS:
                return entry
            kind = _ATTEMPTS if types[entry] != NONE and action[entry] != DROP else 0
            kind |= _UPLOADS if types[entry] != NONE and action[entry] == OFFLOAD else 0
            kind |= _FAKES if len(fake) and fake[entry] != NONE else 0
            if kind & where:
                return entry
    return -1
