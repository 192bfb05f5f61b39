"""Keys that do nothing in a scenario, because more particular values replace them."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import Sites
from mecsim.inputs.schema.privacy import Privacy
from mecsim.inputs.schema.scenario import PolicyEntry, Scenario
from mecsim.inputs.schema.tasks import TaskType, WorkloadType

_USUAL = Scenario.model_validate({})
_ARRIVALS = ("arrival_probability", "arrival_rate")
_USUAL_CHANNEL = dict(_USUAL.channel)
_WIRING = ("handover", "backhaul", "routing")
_REPLACED_BY_TRACE = (
    *("mean_gain", "gain_steps", "noise_density", "access_points", "reference_gain"),
    *("path_loss_exponent", "fading", "rician_k", "correlation"),
    *("propagation", "shadowing", "node_height"),
)
_OF_VARIANTS = ("prepare_cycles", "edge_cycles", "download_size")
_OF_POWER_LAW = ("reference_gain", "path_loss_exponent")
_OF_PLACES = re.compile(
    r"channel\.(reference_gain|path_loss_exponent|propagation|shadowing|node_height)(\..*)?"
    r"|devices\.(classes\..+\.)?height"
)
_GAIN_OF_DEVICES = re.compile(r"devices\.(classes\..+\.)?(mean_gain|height|distance(\.min|\.max)?)")


def require_effect(scenario: Scenario, dotted: str, source: Key) -> None:
    """Refuse a sweep or an event of a key that would change nothing."""
    if problem := _why_unused(scenario, dotted):
        raise scenario.origin.error(source, problem, dotted)


def unused_settings(scenario: Scenario) -> Iterator[str]:
    """Warn of overrides that do nothing, and of channel values that are not the default either."""
    overridden = scenario.origin.overridden
    keys = [".".join(map(str, target)) for target, source in overridden if source is None]
    keys += [f"channel.{name}" for name, value in scenario.channel if value != _USUAL_CHANNEL[name]]
    keys += [name for name in _WIRING if getattr(scenario, name) != getattr(_USUAL, name)]
    of_gains = ("distance", "mean_gain") if scenario.channel.trace else ()
    keys += _given_for_devices(scenario, "height", *of_gains)
    for dotted in keys:
        if problem := _why_unused(scenario, dotted):
            yield f"{dotted}: {problem}."


def blank_settings(scenario: Scenario) -> Iterator[str]:
    """Warn of a key with nothing after it, which looks as if it turned something on."""
    origin = scenario.origin
    for key in origin.blank:
        if origin.place(key) == key and _is_off(scenario, key):
            advice = "Give it a value ({} for a section's defaults), or write null if that is meant"
            yield str(origin.error(key, f"nothing follows this key, so it is off. {advice}"))


def _given_for_devices(scenario: Scenario, *names: str) -> list[str]:
    owners: dict[str, object] = {"devices": scenario.devices}
    owners |= {f"devices.classes.{name}": own for name, own in scenario.devices.classes.items()}
    return [f"{at}.{n}" for at, owner in owners.items() for n in names if getattr(owner, n, None)]


def _is_off(node: Any, key: Key) -> bool:
    for step in key:
        if isinstance(node, BaseModel) and step in type(node).model_fields:
            node = getattr(node, str(step))
        elif isinstance(node, Mapping) and step in node:
            node = node[step]
        else:
            return False
    return node is None


def _why_unused(scenario: Scenario, dotted: str) -> str | None:
    section, name, *_ = [*dotted.split("."), ""]
    devices, tasks = scenario.devices, scenario.tasks
    classes = list(devices.classes.values())
    gains = [
        (c.mean_gain, None if c.mean_gain else c.distance or devices.distance) for c in classes
    ]
    gains = gains or [(None, devices.distance)]
    # A profile file may hold types that the scenario does not name.
    from_file = tasks.profiles.file or tasks.replay
    types = [] if isinstance(tasks.types, int) or from_file else [*tasks.types.values()]
    declared = {} if isinstance(tasks.types, int) else tasks.types
    channel, has_distances = scenario.channel, scenario.has_places or any(d for _, d in gains)
    is_urban = channel.law in ("uma", "umi")
    listed_nodes = scenario.nodes if isinstance(scenario.nodes, tuple) else ()
    sets_gain = section == "channel" and name in _REPLACED_BY_TRACE

    match section, name:
        case _ if scenario.channel.trace and (sets_gain or _GAIN_OF_DEVICES.fullmatch(dotted)):
            reason = "channel.trace sets the rate that each device's full power gives"
        case "handover", "hysteresis" | "interruption" | "" if _nodes_may_move(scenario):
            return None
        case "handover", _ if not (devices.move or _policies_may_attach(scenario)):
            reason = "no device moves. Set devices.mobility"
        case "backhaul" | "routing", _ if not (scenario.nodes or scenario.cloud):
            reason = "there is only one node. Set nodes or cloud"
        case "channel", _ if name in _OF_POWER_LAW and is_urban:
            reason = f"{channel.law} has a path loss of its own"
        case "channel", "mean_gain" if scenario.has_places:
            instead = "propagation" if is_urban else "reference_gain"
            reason = f"each gain follows from a distance. Change channel.{instead}"
        case "channel", "mean_gain" if all(own or distance for own, distance in gains):
            reason = "every device has a distance or a gain of its own. Change those"
        case _ if _OF_PLACES.fullmatch(dotted) and not has_distances:
            reason = "no device has a distance. Set devices.distance"
        case "channel", "node_height" if _all_replace(listed_nodes, "height"):
            reason = "every node has its own height. Change nodes.NUMBER.height"
        case "channel", "interference_margin" | "interference_reach" if not channel.interference:
            reason = "there is no interference. Set channel.interference to true"
        case "channel", "interference" if channel.interference and _has_one_cell(scenario):
            reason = "there is only one cell. Set nodes"
        case "channel", "rician_k" if scenario.channel.fading != "rician":
            reason = "the fading is not Rician. Set channel.fading to rician"
        case "channel", "correlation" if scenario.channel.fading == "none":
            reason = "there is no fading"
        case "tasks", _ if tasks.replay and name.startswith(("arrival_", "repeat_", "profiles")):
            reason = "the replayed log sets the arrivals. Change tasks.replay.speed"
        case "tasks", _ if name in _ARRIVALS and _all_replace(classes, *_ARRIVALS):
            reason = f"every class has its own arrivals. Change devices.classes.NAME.{name}"
        case "devices", _ if _all_replace(classes, name):
            reason = f"every class has its own {name}. Change devices.classes.NAME.{name}"
        case "tasks", _ if _all_replace(types, name):
            reason = f"every type has its own {name}. Change tasks.types.NAME.{name}"
        case "tasks", "size" | "cycles_per_bit" if _all_replace(types, "graph"):
            reason = "every type is a graph. Change tasks.types.NAME.graph"
        case "tasks", "quality_weight" if not any(map(_may_have_variants, declared.values())):
            reason = "no type has variants. Set tasks.types.NAME.variants"
        case "tasks", "types" if cost := _replaced_by_variants(declared, dotted):
            reason = f"every variant has its own {cost}. Change variants.NUMBER.{cost}"
        case "tasks", "types" if from_file and isinstance(tasks.types, int):
            reason = "the file sets the types"
        case "privacy", _ if name in Privacy.model_fields and _all_replace(scenario.policies, name):
            reason = f"every policy has its own {name}. Change policies.LABEL.{name}"
        case _:
            return None
    return f"this does nothing, since {reason}"


def _may_have_variants(task: TaskType) -> bool:
    return isinstance(task, WorkloadType) or bool(getattr(task, "variants", None))


def _replaced_by_variants(types: Mapping[str, TaskType], dotted: str) -> str | None:
    name, _, cost = dotted.removeprefix("tasks.types.").rpartition(".")
    variants = getattr(types.get(name), "variants", None) or ()
    return cost if cost in _OF_VARIANTS and _all_replace(variants, cost) else None


def _has_one_cell(scenario: Scenario) -> bool:
    if isinstance(nodes := scenario.nodes, Sites):
        return nodes.grid == (1, 1) or nodes.random == 1
    return len(nodes or ()) < 2


def _nodes_may_move(scenario: Scenario) -> bool:
    keys = (str(key) for event in scenario.events for key in event.set)
    can_change = bool(scenario.processes) or any(key.startswith("nodes") for key in keys)
    return scenario.has_places and can_change


def _policies_may_attach(scenario: Scenario) -> bool:
    """A user's own may, so it is given the benefit of the doubt."""

    def may(entry: PolicyEntry) -> bool:
        is_own = not isinstance(entry.use, str) or ":" in entry.use
        options = (*(entry.model_extra or ()), *entry.sweep)
        return is_own or entry.use.lower() == "blur" or "regroup" in options

    return bool(scenario.nodes) and any(map(may, scenario.policies))


def _all_replace(parts: Collection[object], *names: str) -> bool:
    own = (any(getattr(part, name, None) is not None for name in names) for part in parts)
    return "count" not in names and bool(parts) and all(own)
