"""Swept keys, and their values as result columns show them."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations, product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from mecsim.experiment.plugins.resolver import Plugin
from mecsim.inputs.datasets.frames import StoredFrame
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import changed, child
from mecsim.inputs.schema.city import Sites
from mecsim.inputs.schema.ranges import MAX_POINTS, sweep_values
from mecsim.inputs.schema.scenario import Entry, Event, Scenario
from mecsim.inputs.schema.spans import Span
from mecsim.inputs.schema.units import symbol_of

Change = tuple[str, Any, Key]  # a dotted key, its value as typed, and where the sweep is

_NOT_SWEPT = ("name", "description", "sweep", "one_at_a_time", "figures", "inputs")
_COUNTS = (
    *("count", "slots", "k", "cores", "types", "replications", "access_points", "gain_steps"),
    "random",
)


class Sweep:
    """The changes that make each point. They are made anew each time, and never held in memory."""

    def __init__(self, scenario: Scenario) -> None:
        self._base = scenario.model_copy(update={"sweep": {}})
        self._swept = swept_values(self._base, scenario.sweep, ("sweep",))

    def __len__(self) -> int:
        return _point_count(self._swept, one_at_a_time=self._base.one_at_a_time)

    def __iter__(self) -> Iterator[tuple[Change, ...]]:
        if not self._base.one_at_a_time:
            yield from product(*self._swept)
            return
        yield (firsts := tuple(changes[0] for changes in self._swept))
        for n, changes in enumerate(self._swept):
            yield from ((*firsts[:n], change, *firsts[n + 1 :]) for change in changes[1:])

    def parse(self, changes: tuple[Change, ...]) -> Scenario:
        return changed(self._base, changes)


def swept_values(
    scenario: Scenario, sweep: Mapping[str, Any], at: Key, prefix: str = ""
) -> list[list[Change]]:
    """List each swept key's changes."""
    origin = scenario.origin
    axes = []
    for name, given in sweep.items():
        if not prefix and name.partition(".")[0] in _NOT_SWEPT:
            raise origin.error((*at, name), "this key cannot be swept")
        values = sweep_values(given, origin, (*at, name))
        if isinstance(given, Mapping) and name.rpartition(".")[2] in _COUNTS:
            values = list(dict.fromkeys(round(v) if isinstance(v, float) else v for v in values))
        axes.append([(prefix + name, value, (*at, name)) for value in values])
    count = _point_count(axes, one_at_a_time=scenario.one_at_a_time and not prefix)
    if count > MAX_POINTS:
        raise origin.error(at, f"{count:,} points are more than the limit of {MAX_POINTS:,}")
    return axes


def _point_count(swept: list[list[Change]], *, one_at_a_time: bool) -> int:
    return 1 + sum(map(len, swept)) - len(swept) if one_at_a_time else math.prod(map(len, swept))


def require_apart(scenario: Scenario, changes: Iterable[Change]) -> None:
    """Refuse two swept keys of which one would overwrite the other."""
    for (outer, _, _), (inner, _, source) in permutations(changes, 2):
        if f"{inner}.".startswith(f"{outer}."):
            raise scenario.origin.error(source, f"{outer} is swept too. Keep one of the two")


def resolved(scenario: Scenario, dotted: str, plugins: Mapping[int, Plugin]) -> tuple[Any, str]:
    """Return a key's value in SI, and its unit. `plugins` are keyed by their entries' ids."""
    node: Any = scenario
    rest, unit = dotted, ""
    while rest:
        if isinstance(node, BaseModel):
            name, _, rest = rest.partition(".")
            if isinstance(node, Sites) and name.isdigit():
                node = (node.model_extra or {})[name]
            elif name in (node.model_extra or {}):
                plugin = plugins[id(node)]
                node, unit = plugin.options[name], plugin.units.get(name, "")
            elif isinstance(node, Event) and rest:  # its value is read as the key that it sets
                return resolved(changed(scenario, [(rest, node.set[rest], None)]), rest, {})
            else:
                info = type(node).model_fields[name]
                node, unit = getattr(node, name), symbol_of([info.annotation, *info.metadata])
        else:
            if isinstance(node, tuple) and isinstance(node[0], Entry):
                node = {**{str(i): e for i, e in enumerate(node)}, **{e.name: e for e in node}}
            step, rest = child(node, rest)
            node = node[step]
    return (node.min if isinstance(node, Span) and node.min == node.max else node), unit


def kind_of(value: object) -> Literal["number", "flag", "text"]:
    if isinstance(value, bool):
        return "flag"
    return "number" if isinstance(value, int | float) else "text"


def cell(value: object, typed: object) -> object:
    """Reduce a value to a number, a flag or one line of text."""
    if isinstance(value, Path):
        return str(typed)
    if isinstance(value, StoredFrame):
        return str(value)
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return cell(value.tolist(), typed)

    def plain(item: Any) -> object:
        return (
            item.model_dump()
            if isinstance(item, BaseModel)
            else getattr(item, "__name__", str(item))
        )

    return json.dumps(value, default=plain, ensure_ascii=False).strip('"')
