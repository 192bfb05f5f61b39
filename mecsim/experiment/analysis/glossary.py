"""What the result columns mean, and the units that people read them in."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.accounting.columns import COLUMNS, OTHER_COLUMNS
from mecsim.experiment.analysis.watch_times import WATCH, WATCHED
from mecsim.model.plugins.column import Column


@dataclass(frozen=True)
class Axis:
    """What a reader needs to know about a swept key's column."""

    unit: str
    kind: Literal["number", "flag", "text"]
    policy: str | None = None  # the one policy that it applies to


ENERGY = "energy_per_task_j"
STRONGEST = "reid_strongest"  # the `reid_` column with the highest mean at each point

# Over all of a run's observers.
PRIVACY_COLUMNS = {
    STRONGEST: Column(
        "Re-identified by the strongest observer",
        "%",
        "The share named by the observer whose mean over the replications is highest.",
        "re-id",
    ),
    WATCH: Column(
        "Time to be named",
        "s",
        "The time to be named, which is the least of the columns `watch_<observer>_s`. Each is "
        "how long that observer must watch to name three devices in four, and is empty if it "
        "never does.",
        "named after",
    ),
    WATCHED: Column("Time watched", "s", "The length of the run without its warm-up.", "watched"),
}
_OTHERS = {
    **PRIVACY_COLUMNS,
    "index": Column("Position in the array"),
    # `share` is drawn only as the law of latency, and a user's metric may well have that name.
    **{name: column for name, column in OTHER_COLUMNS.items() if name != "share"},
}
_KEY_TITLES = {
    "slots": "Number of slots",
    "devices.count": "Number of devices",
    "devices.distance": "Distance",
    "devices.harvest.power": "Harvested power",
    "tasks.replay.speed": "Speed of the replay",
    "tasks.arrival_rate": "Arrival rate",
    "channel.mean_gain": "Mean gain",
    "channel.bandwidth": "Bandwidth",
    "tasks.deadline": "Deadline",
    "tasks.arrival_probability": "Arrival probability",
    "channel.shadowing.sigma": "Shadowing (dB)",
    "channel.propagation": "Propagation",
    "channel.propagation.carrier": "Carrier",
    "privacy.pseudonym_life": "Life of a pseudonym",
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
_TAKE_PREFIXES = ("s", "J", "W", "Hz", "bit", "m", "W/Hz", "bit/s", "cycles")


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


def scale_of(column: Column, values: ArrayLike) -> Scale:
    title, unit = column[:2]
    if unit not in _TAKE_PREFIXES:
        return Scale(title, unit, 100 if unit == "%" else 1)
    sizes = np.abs(np.asarray(values, dtype=float))
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    exponent = 3 * math.floor(math.log10(largest) / 3 + 1e-9) if largest else 0
    if exponent not in _PREFIXES or (unit in ("m", "s") and exponent > 0):
        return Scale(title, unit)
    return Scale(title, _PREFIXES[exponent] + unit, 10.0**-exponent)


@dataclass(frozen=True)
class Glossary:
    """What each column of some results means."""

    axes: Mapping[str, Axis]
    declared: Mapping[str, Column]  # by the metrics that were used

    def __getitem__(self, name: str) -> Column:
        if axis := self.axes.get(name):
            return Column(_KEY_TITLES.get(name, name), axis.unit if axis.kind == "number" else "")
        known = COLUMNS.get(name) or self.declared.get(name) or _OTHERS.get(name)
        return known or _from_its_name(name)

    def heading(self, name: str) -> str:
        """A column's title where room is tight."""
        if short := self[name].short:
            return short
        title = self[name].title
        if name.startswith("reid_"):
            return name.removeprefix("reid_")
        return title.lower() if title[1:].islower() else title

    def scale(self, name: str, values: ArrayLike) -> Scale:
        return scale_of(self[name], values)


def _from_its_name(column: str) -> Column:
    """For a column that nothing declares, as in results that were stored without declarations."""
    if column == "policy":
        return Column("Policy")
    if column.startswith("reid_"):
        return Column(f"Re-identified by {column.removeprefix('reid_')}", "%")
    if watcher := re.fullmatch("watch_(.+)_s", column):
        return Column(f"Time to be named by {watcher[1]}", "s", short=f"{watcher[1]} names after")
    suffix = next((suffix for suffix in _SUFFIXES if column.endswith(suffix)), "")
    name = column.removesuffix(suffix) if suffix.startswith("_") else column
    if figure := re.fullmatch(r"type\.(.*)\.(.*)", name):
        name = f"{figure[1]}: {figure[2]}"
    return Column(name.removeprefix("policy.").replace("_", " "), _SUFFIXES.get(suffix, ""))
