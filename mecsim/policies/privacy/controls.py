"""Joins what a policy orders in several lists of cells into one decision."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.decision import Controls, Decision
from mecsim.model.plugins.window import Window


class Part(NamedTuple):
    """Some cells, and the values of some fields of `Controls` in them."""

    slot: Integers | int
    device: Integers
    values: Mapping[str, Any]


def give_controls(decision: Decision, window: Window, parts: Sequence[Part]) -> None:
    """The parts come in order of slot. Where two share a cell, the later one holds."""
    names = {name: None for part in parts for name in part.values}
    if len(window.shape) > 1:  # for a subclass that takes grids
        for name in names:
            setattr(decision, name, np.full(window.shape, np.nan))
        for slot, device, values in parts:
            for name, value in values.items():
                getattr(decision, name)[slot - window.start, device] = value
    elif len(parts) == 1:
        decision.controls = Controls(slot=parts[0].slot, device=parts[0].device, **parts[0].values)
    elif parts:
        lists = [{"slot": part.slot, "device": part.device, **part.values} for part in parts]
        joined = {
            name: np.concatenate(
                [np.broadcast_to(own.get(name, np.nan), own["device"].shape) for own in lists]
            )
            for name in ("slot", "device", *names)
        }
        decision.controls = Controls(**joined)
