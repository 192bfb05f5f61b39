"""What the result columns mean, and the units that people read them in."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.columns import COLUMNS
from mecsim.metrics import Frequency, Linking, Sequence


@dataclass(frozen=True)
class Axis:
    """What a reader needs to know about a swept key's column."""

    unit: str
    kind: Literal["number", "flag", "text"]
    policy: str | None = None  # the one policy that it applies to


METRICS = {**COLUMNS, **Frequency.columns, **Linking.columns, **Sequence.columns}
STRONGEST = "reid_strongest"  # for figures: the `reid_` column with the highest mean at each point

_OTHERS = {
    STRONGEST: ("Re-identified by the strongest observer", "%"),
    "time_s": ("Time", "s"),
    "uploads_per_slot": ("Uploads per slot", ""),
    "offered_cores": ("Load offered", "cores"),
}
_KEY_TITLES = {
    "slots": "Number of slots",
    "devices.count": "Number of devices",
    "channel.mean_gain": "Mean gain",
    "channel.bandwidth": "Bandwidth",
    "tasks.deadline": "Deadline",
    "tasks.arrival_probability": "Arrival probability",
    "privacy.k": "Group size k",
    "privacy.tolerance": "Tolerance θ",
    "edge.cores": "Cores at the node",
}
_SUFFIXES = {
    "_j": "J",
    "_s": "s",
    "_w": "W",
    "_hz": "Hz",
    "_bits": "bit",
    "accuracy": "%",
    "chance": "%",
}
_PREFIXES = dict(zip(range(-15, 13, 3), [*"fpnµm", "", *"kMGT"], strict=True))


@dataclass(frozen=True)
class Scale:
    """How one column is shown: in decibels, in per cent, or with a prefix that suits its size."""

    title: str
    unit: str
    factor: float = 1

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def __call__(self, values: ArrayLike) -> Any:
        values = np.asarray(values, dtype=float)
        return 10 * np.log10(values) if self.unit == "dB" else values * self.factor

    def text(self, value: Any) -> str:
        """One value with its unit."""
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        return value if isinstance(value, str) else f"{self(value):.6g} {self.unit}".strip()


def scale_of(column: str, values: ArrayLike, swept_units: Mapping[str, str]) -> Scale:
    title, unit = _title_and_unit(column, swept_units)
    if unit in ("", "dB", "%", "cores"):
        return Scale(title, unit, 100 if unit == "%" else 1)
    sizes = np.abs(np.asarray(values, dtype=float))
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    exponent = 3 * math.floor(math.log10(largest) / 3 + 1e-9) if largest else 0
    if exponent not in _PREFIXES or (unit in ("m", "s") and exponent > 0):
        return Scale(title, unit)
    return Scale(title, _PREFIXES[exponent] + unit, 10.0**-exponent)


def _title_and_unit(column: str, swept_units: Mapping[str, str]) -> tuple[str, str]:
    if column in swept_units:
        return _KEY_TITLES.get(column, column), swept_units[column]
    if column in METRICS:
        return METRICS[column][:2]
    if column in _OTHERS:
        return _OTHERS[column]
    if column.startswith("reid_"):
        return f"Re-identified by {column.removeprefix('reid_')}", "%"
    suffix = next((suffix for suffix in _SUFFIXES if column.endswith(suffix)), "")
    name = column.removesuffix(suffix) if suffix.startswith("_") else column
    if figure := re.fullmatch(r"type\.(.*)\.(.*)", name):
        name = f"{figure[1]}: {figure[2]}"
    return name.removeprefix("policy.").replace("_", " "), _SUFFIXES.get(suffix, "")
