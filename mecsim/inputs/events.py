"""What may change while a run is under way."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mecsim.inputs.documents import Key
from mecsim.inputs.loading import changed
from mecsim.inputs.scenario import Event, Scenario
from mecsim.inputs.unused_keys import require_effect

_CHANGEABLE = re.compile(
    r"(channel|edge|backhaul|cloud)\.\w+|tasks\.(arrival_(probability|rate)|repeat_probability)"
    r"|nodes\.\d+\.(cores|frequency)|handover\.(hysteresis|interruption)"
    r"|devices\.distance(\.\w+)?"
    r"|devices\.classes\..+\.(mean_gain|arrival_(probability|rate)|distance(\.\w+)?)"
)


def in_time_order(scenario: Scenario) -> list[tuple[Event, Key]]:
    """Return each event with the key of its changes."""
    numbered = sorted(enumerate(scenario.events), key=lambda pair: pair[1].at)
    return [(event, ("events", position, "set")) for position, event in numbered]


def after_event(scenario: Scenario, changes: Mapping[str, Any], source: Key) -> Scenario:
    """Return the scenario that holds after an event, which is found at the key `source`."""
    triples = [(dotted, value, source) for dotted, value in _flattened(changes)]
    # The events are left out so that validating each does not validate them all again.
    updated = changed(scenario.model_copy(update={"events": ()}), triples)
    sharing = scenario.channel.sharing, updated.channel.sharing
    fading = scenario.channel.fading, updated.channel.fading
    for dotted, _, _ in triples:
        if not _CHANGEABLE.fullmatch(dotted):
            problem = (
                "cannot change during a run. Only the channel, arrivals and nodes' service can"
            )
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
