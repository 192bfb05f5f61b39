"""The range of each of a decision's numbers, and the cells in which it has an effect."""

import math

import numpy as np

from mecsim.engine.limits import MAX_OPEN_TASKS
from mecsim.model.arrays import Floats, Integers, in_place
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, OFFLOAD

_ALWAYS, _ATTEMPTS, _UPLOADS, _FAKES = 1, 2, 4, 8
_TINY, _HUGE = 5e-324, 1e300


class Impossible(Exception):
    """A decision that cannot be carried out, at a flat position in the slots being worked."""

    def __init__(self, cell: int, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def check_range(
    name: str, values: Floats, cells: tuple[Integers, ...], part: Block, context: Context
) -> None:
    """`cells` are the tasks' types, the actions and the fakes."""
    where, low, high = _range(name, part, context)
    highs, whole = np.array(high, float, ndmin=2), name in ("delay", "node")
    if (cell := _first_outside(values, where, float(low), highs, whole, *cells)) < 0:
        return
    value, most = values.flat[cell], np.broadcast_to(highs, values.shape).flat[cell]
    if whole and np.floor(value) < value:
        raise Impossible(cell, f"{name} must be a whole number")
    bounds = "above 0" if low == _TINY else f"at least {low:g}"
    bounds += (
        f" and within the deadline of {most:g} s"
        if name == "duration"
        else f" and at most {most:g}"
    )
    raise Impossible(cell, f"the {name} must be {bounds}, not {value:g}")


def _range(name: str, part: Block, context: Context) -> tuple[int, float, float | Floats]:
    slots = MAX_OPEN_TASKS // context.device_count
    match name:
        case "duration":
            return _ATTEMPTS, _TINY, part.tasks.deadline
        case "frequency" | "power":
            return _ALWAYS, 0, getattr(context, f"max_{name}")
        case "max_rate":
            return _ALWAYS, 0, math.inf
        case "band":
            return _ALWAYS, 0, 1
        case "share":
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
    values: Floats,
    where: int,
    low: float,
    highs: Floats,
    whole: bool,
    types: Integers,
    action: Integers,
    fake: Integers,
) -> int:
    """`highs` has one value, one for each device or one for each cell."""
    for row in range(values.shape[0]):
        for device in range(values.shape[1]):
            value = values[row, device]
            high = highs[min(row, highs.shape[0] - 1), min(device, highs.shape[1] - 1)]
            if value < low or value > high * ROUNDING or (whole and np.floor(value) < value):
                real, kind = types[row, device] != NONE, _ALWAYS
                kind |= _ATTEMPTS if real and action[row, device] != DROP else 0
                kind |= _UPLOADS if real and action[row, device] == OFFLOAD else 0
                kind |= _FAKES if len(fake) and fake[row, device] != NONE else 0
                if kind & where:
                    return int(row * values.shape[1] + device)
    return -1
