"""Loading a scenario, and overriding its values by dotted key."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike, fsencode
from pathlib import Path
from typing import Any

import numpy as np

from mecsim.errors import InputError, suggestion
from mecsim.inputs import documents
from mecsim.inputs.documents import Key
from mecsim.inputs.files import read_text
from mecsim.inputs.schema.city import LAYOUTS
from mecsim.inputs.schema.instances import wrap_instances
from mecsim.inputs.schema.scenario import Scenario, default_label
from mecsim.inputs.schema.validation import Origin, validated

ScenarioLike = Scenario | Mapping[str, Any] | str | PathLike[str]

_SURROGATE = re.compile("[\ud800-\udfff]")
_ENTRY_LISTS = ("policies", "metrics", "processes")
_CHOICES = (("routing",), ("server",), ("devices", "mobility"), ("channel", "propagation"))
_SPEED = ("devices", "mobility", "speed")
# Setting one of these pairs withdraws the other, which would contradict it.
_RIVALS = {
    "file": "dirichlet",
    "dirichlet": "file",
    "mean_gain": "distance",
    "distance": "mean_gain",
    "classes": "count",
    "arrival_rate": "arrival_probability",
    "arrival_probability": "arrival_rate",
}


def load(source: ScenarioLike, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read a scenario from a file or a mapping, and apply overrides such as {"privacy.k": 10}.

    An override of a swept key fixes it at that value.
    """
    document, origin = _opened(source)
    wrap_instances(document)
    for dotted, value in (overrides or {}).items():
        target = _assign(document, dotted, value, origin, None)
        origin = origin.overriding(target, None)
        _unsweep(document, dotted, target)
        wrap_instances(document)
    return _built(document, origin)


def changed(scenario: Scenario, changes: Iterable[tuple[str, Any, Key | None]]) -> Scenario:
    """Apply (dotted key, value, the key of the sweep or event that holds it) triples."""
    document, origin = _opened(scenario)
    for dotted, value, source in changes:
        target = _assign(document, dotted, value, origin, source)
        origin = origin.overriding(target, source)
    return _built(document, origin)


def as_sweep(vary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the overrides that add keys to a scenario's sweep."""
    return {f"sweep.{dotted}": values for dotted, values in vary.items()}


def parse_assignments(assignments: Iterable[str], *, lists: bool = False) -> dict[str, Any]:
    """Read KEY=VALUE texts, where VALUE is YAML. With `lists`, it may be V1,V2,… as well."""
    values = {}
    for assignment in assignments:
        dotted, equals, text = map(str.strip, assignment.partition("="))
        if not (dotted and equals):
            raise InputError(f"'{assignment}' must look like KEY=VALUE, such as privacy.k=10.")
        if not text:
            raise InputError(f"'{assignment}' has no value. To remove the key, give it null.")
        if dotted in values:
            raise InputError(f"'{dotted}' is given twice on the command line. Keep one.")
        value = documents.parse(f"[{text}]" if lists else text, assignment)[0]
        if lists and isinstance(value, list) and len(value) == 1 and text.startswith(("[", "{")):
            value = value[0]
        values[dotted] = value
    return values


def child(node: Any, dotted: str, is_entry_list: bool = False) -> tuple[str | int | None, str]:
    """Split off the first step of a dotted key. Names may hold dots, so the longest one wins."""
    if isinstance(node, Mapping):
        steps: dict[str, str | int] = {str(name): name for name in node}
    else:
        steps = {str(position): position for position in range(len(node))}
        if is_entry_list:
            steps |= {_label(entry): position for position, entry in enumerate(node)}
    for name in sorted(steps, key=len, reverse=True):
        if f"{dotted}.".startswith(f"{name}."):
            return steps[name], dotted[len(name) + 1 :]
    return None, dotted


def _opened(source: ScenarioLike) -> tuple[dict[str, Any], Origin]:
    if isinstance(source, Scenario):
        dumped = plain(source.model_dump())
        if "circuit_power" not in source.devices.model_fields_set:  # a preset may yet fill it
            dumped["devices"].pop("circuit_power", None)
        return dumped, replace(source.origin, working_folder=Path.cwd())
    if isinstance(source, Mapping):
        return plain(source), Origin()
    path = Path(source)
    text = read_text(path, max_megabytes=documents.MAX_MEGABYTES)
    document, lines, blank = documents.read(text, str(path))
    if not isinstance(document, dict):
        found = "the file is empty" if document is None else "this is not a scenario"
        raise InputError(f"{path}: {found}. Expected lines such as 'slots: 1000'.")
    name = fsencode(path.stem).decode(errors="replace")  # a file's name need not be valid text
    return {"name": name, **document}, Origin(path, path.resolve().parent, lines=lines, blank=blank)


def _built(document: dict[str, Any], origin: Origin) -> Scenario:
    return validated(Scenario, document, origin).typed_at(origin)


def plain(value: Any) -> Any:
    """Copy into dicts, lists and Python scalars, which can be edited and written as YAML."""
    if isinstance(value, Mapping):
        return {_whole(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, PathLike) else _whole(value)


def _whole(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise InputError(f"{value!a} holds half of a character, or bytes that are not text.")
    return value


def _label(entry: object) -> str:
    if isinstance(entry, Mapping):
        return str(entry.get("label") or default_label(entry.get("use")))
    return default_label(entry)


def _default(at: Key) -> Any:
    """What an absent key stands for, so that one value inside it can be changed alone."""
    if at == ("tasks", "deadline") or (len(at) == 1 and at[0] in _ENTRY_LISTS):
        document = Scenario.model_validate({}).model_dump()
        return plain(document[str(at[0])] if len(at) == 1 else document["tasks"]["deadline"])
    return {}


def _assign(
    document: dict[str, Any], dotted: str, value: Any, origin: Origin, source: Key | None
) -> Key:
    def refuse(problem: str) -> InputError:
        return origin.overriding(("",), source).error(("",), problem, dotted)

    node: Any = document
    at: Key = ()
    rest = dotted
    while True:
        in_entries = len(at) == 1 and at[0] in _ENTRY_LISTS
        step, rest = child(node, rest, in_entries)
        if at[-1:] in (("sweep",), ("set",)):  # the keys in these are dotted themselves
            step, rest = ".".join(filter(None, [str(step or ""), rest])), ""
        elif step is None:
            step, _, rest = rest.partition(".")
            in_steps = at[:2] + at[3:] == ("tasks", "types", "graph") and "file" not in node
            has_names = in_steps or at[-1:] in (("classes",), ("types",))
            if isinstance(node, list) or (rest and has_names):
                names = map(_label, node) if in_entries else node
                choices = names if in_entries or isinstance(node, dict) else range(len(node))
                raise refuse(f"there is no '{step}'. {suggestion(step, map(str, choices))}")
        at = (*at, step)
        if not rest:
            break
        if in_entries and not isinstance(node[step], dict):
            node[step] = {"use": node[step]}
        if isinstance(node, dict) and node.get(step) is None:
            node[step] = _default(at)
        is_range = step in ("deadline", "distance") or _of_all(at) == _SPEED
        if is_range and isinstance(node[step], str | int | float):
            node[step] = {"min": node[step], "max": node[step]}
        if step == "modem" and isinstance(node[step], str):
            node[step] = {"preset": node[step]}
        if _of_all(at) in _CHOICES and not isinstance(node[step], dict):
            node[step] = {"use": node[step]}
        node = node[step]
        if not isinstance(node, dict | list):
            raise refuse(f"{'.'.join(map(str, at))} is a single value here. Set it whole")
    node[step] = plain(value)
    has_rivals = isinstance(node, dict) and at[0] in ("devices", "tasks") and "types" not in at[1:2]
    if has_rivals and value is not None and step in _RIVALS:
        node.pop(_RIVALS[str(step)], None)
    if at[:-1] == ("nodes",) and value is not None and step in LAYOUTS:
        document["nodes"] = {n: v for n, v in node.items() if n == step or n not in LAYOUTS}
    return at


def _of_all(at: Key) -> Key:
    """For a class's key, the one of `devices` that it replaces."""
    return ("devices", *at[3:]) if at[:2] == ("devices", "classes") else at


def _unsweep(document: dict[str, Any], dotted: str, target: Key) -> None:
    sweeps = [(document.get("sweep"), dotted)]
    if target[0] == "policies" and len(target) > 2:
        option = ".".join(map(str, target[2:]))
        sweeps.append((document["policies"][target[1]].get("sweep"), option))
    for sweep, name in sweeps:
        if isinstance(sweep, dict):
            sweep.pop(name, None)
