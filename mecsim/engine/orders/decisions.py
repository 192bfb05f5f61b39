"""Gathers a policy's decisions on a block into lists."""

import math
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import PluginError
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, as_list, in_place, read_only
from mecsim.model.plugins.decision import Controls, Decision
from mecsim.model.plugins.variant_window import usual_variants
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE

CODES: dict[str, Any] = {"action": np.int8, "fake": np.int16}
CONTROLS = tuple(field.name for field in fields(Controls)[2:])
_OPTIONAL = tuple(field.name for field in fields(Decision)[1:-1])
_OPTIONAL_VALUES = attrgetter(*_OPTIONAL)


class Decisions:
    """Copying each slot's here lets the engine account for many at once."""

    def __init__(self, cells: Cells, label: str) -> None:
        self._cells, self._start, self._label = cells, cells.slots.start, label
        self._lists: dict[str, Any] = {}
        self.controlled: Cells | None = None  # the cells of the controls, if not the tasks'

    @property
    def attaches(self) -> bool:
        return "attach" in self._lists

    @property
    def bare_actions(self) -> Integers | None:
        """By entry, if nothing but actions has been given."""
        is_bare = len(self._lists) == 1 and self.controlled is None
        return self._lists["action"].reshape(-1) if is_bare else None

    def add_blank(self) -> None:
        """Allow for slots of a grid that have no task, and get no decision."""
        if "action" not in self._lists:
            self._lists["action"] = np.full(self._cells.shape, NONE, CODES["action"])

    def add(self, decision: Decision, window: Window) -> None:
        if not isinstance(decision, Decision):
            kind = type(decision).__name__
            raise PluginError(f"policy '{self._label}' must return a Decision, not {kind}.")
        try:
            self._put("action", _codes("action", decision.action), window)
            for position, value in enumerate(_OPTIONAL_VALUES(decision)):
                if value is not None:
                    name = _OPTIONAL[position]
                    self._put(name, _codes(name, value) if name == "fake" else value, window)
            if (variants := usual_variants(decision, window)) is not None:
                self._put("variant", variants, window)
            if decision.controls is not None:
                self._control(decision.controls, window)
        except (TypeError, ValueError) as error:
            where = f"policy '{self._label}', slot {window.start}"
            raise PluginError(f"{where}: {error} (the window is {window.shape}).") from None

    def given_for(self, slots: range) -> dict[str, Any]:
        """The fields that say something about some of the slots."""
        own = slice(None) if slots == self._cells.slots else self._cells.entries_in(slots)
        lists = {name: read_only(values.reshape(-1)[own]) for name, values in self._lists.items()}
        return {n: values for n, values in lists.items() if n in CODES or _says_something(values)}

    def _put(self, name: str, value: Any, window: Window) -> None:
        if name not in self._lists:
            dtype = CODES.get(name, np.float64)
            if window.stop - window.start == len(self._cells.slots):
                self._lists[name] = as_list(value, window.shape, dtype)
                return
            self._lists[name] = np.full(self._cells.shape, NONE if name in CODES else np.nan, dtype)
        self._lists[name][window.start - self._start : window.stop - self._start] = value

    def _control(self, controls: Controls, window: Window) -> None:
        if len(window.shape) > 1 or self._lists.keys() & CONTROLS:
            raise ValueError(
                f"controls go with a window of lists, in place of {', '.join(CONTROLS)}"
            )
        cells = Cells.asked(self._cells.slots, self._cells.devices, controls.slot, controls.device)
        if (cells.slot[1:] < cells.slot[:-1]).any():
            raise ValueError("the controls must come in order of slot")
        self.controlled = cells
        for name in CONTROLS:
            if (value := getattr(controls, name)) is not None:
                self._lists[name] = as_list(value, cells.slot.shape, np.float64)


@in_place
def _says_something(values: Floats) -> bool:
    for value in values:  # noqa: SIM110 (Numba takes no generators here)
        if not math.isnan(value):
            return True
    return False


def _codes(name: str, value: ArrayLike) -> Integers:
    codes = np.asarray(value)
    if codes.dtype != CODES[name]:
        if codes.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers, not {codes.dtype}")
        # Bounded first, so that a wild value cannot wrap round into a valid one.
        highest = 100 if name == "action" else 10_000
        codes = np.maximum(np.minimum(codes.astype(np.int64, copy=False), highest), -2)
    return codes
