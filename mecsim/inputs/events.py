"""What may change while a run is under way."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mecsim.errors import InputError
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import changed
from mecsim.inputs.schema.city import Coordinate
from mecsim.inputs.schema.scenario import Event, Scenario
from mecsim.inputs.schema.validation import validated_number
from mecsim.inputs.unused_keys import require_effect

_CHANGEABLE = re.compile(
    r"(channel|edge|backhaul|cloud)\.\w+|tasks\.(arrival_(probability|rate)|repeat_probability)"
    r"|nodes\.\d+\.(cores|frequency)|handover\.(hysteresis|interruption)"
    r"|devices\.distance(\.\w+)?"
    r"|devices\.classes\..+\.(mean_gain|arrival_(probability|rate)|distance(\.\w+)?)"
)
_BAND = ("channel.bandwidth", "channel.efficiency")
_FIXED = re.compile(
    r"channel\.(propagation|shadowing|node_height|interference|interference_reach)(\..*)?"
    r"|(devices|nodes)\.(.*\.)?height|edge\.(idle|core)_power"
)
_PLACE = re.compile(r"nodes\.([0-9]{1,9})\.([xy])")


class Move(NamedTuple):
    node: int
    axis: int  # 0 for x, and 1 for y
    metres: float


def in_time_order(scenario: Scenario) -> list[tuple[Event, Key]]:
    """Return each event with the key of its changes."""
    numbered = sorted(enumerate(scenario.events), key=lambda pair: pair[1].at)
    return [(event, ("events", position, "set")) for position, event in numbered]


def moves_and_changes(
    scenario: Scenario, changes: Mapping[str, Any], source: Key, sites: int
) -> tuple[list[Move], dict[str, Any]]:
    """Set apart the moves of nodes. They may come often, and need no new scenario."""
    moves, others = [], {}
    for dotted, value in _flattened(changes):
        if not (place := _PLACE.fullmatch(dotted)):
            others[dotted] = value
        elif int(place[1]) >= sites:
            known = f"They are numbered from 0 to {sites - 1}" if sites else "Set nodes"
            raise scenario.origin.error(source, f"there is no such node to move. {known}", dotted)
        else:
            try:
                metres = validated_number(Coordinate, value, dotted)
            except InputError as error:
                raise scenario.origin.error(source, str(error)) from None
            moves.append(Move(int(place[1]), "xy".index(place[2]), metres))
    return moves, others


def after_event(scenario: Scenario, changes: Mapping[str, Any], source: Key) -> Scenario:
    """Return the scenario that holds after an event, which is found at the key `source`."""
    triples = [(dotted, value, source) for dotted, value in _flattened(changes)]
    for dotted, _, _ in triples:
        if dotted.startswith("channel.trace") or (scenario.channel.trace and dotted in _BAND):
            problem = "a trace and its band cannot change during a run. Sweep this instead"
            raise scenario.origin.error(source, problem, dotted)
        if _FIXED.fullmatch(dotted):
            problem = "cannot change during a run. Sweep it instead"
            raise scenario.origin.error(source, problem, dotted)
    # The events are left out so that validating each does not validate them all again.
    updated = changed(scenario.model_copy(update={"events": ()}), triples)
    sharing = scenario.channel.sharing, updated.channel.sharing
    fading = scenario.channel.fading, updated.channel.fading
    for dotted, _, _ in triples:
        if not _CHANGEABLE.fullmatch(dotted):
            problem = "cannot change during a run. Only the channel, arrivals and the nodes can"
            raise scenario.origin.error(source, problem, dotted)
        if getattr(scenario, section := dotted.partition(".")[0]) is None:
            raise scenario.origin.error(source, f"the scenario has no {section} section", dotted)
        if dotted == "channel.correlation" or (dotted == "channel.sharing" and "active" in sharing):
            problem = "cannot change during a run. Sweep it instead"
            raise scenario.origin.error(source, problem, dotted)
        if dotted == "channel.fading" and updated.channel.correlation and "none" in fading:
            problem = "with a correlation, the fading cannot start or stop during a run"
            raise scenario.origin.error(source, problem, dotted)
        require_effect(updated, dotted, source)
    return updated


def _flattened(changes: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in changes.items():
        if isinstance(value, Mapping) and not str(name).endswith("distance"):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
