"""The scenario: everything that decides a result."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from mecsim.errors import InputError
from mecsim.inputs.documents import Key
from mecsim.inputs.files import require
from mecsim.inputs.schema import units
from mecsim.inputs.schema.channel import Channel
from mecsim.inputs.schema.city import Area, Backhaul, Chosen, CloudNode, Handover, Nodes
from mecsim.inputs.schema.devices import Devices
from mecsim.inputs.schema.edge import Edge
from mecsim.inputs.schema.keys import Name, key
from mecsim.inputs.schema.privacy import Privacy, PseudonymLife
from mecsim.inputs.schema.tasks import Tasks
from mecsim.inputs.schema.validation import Origin, Problem, Section

Sweep = dict[str, Any]

_OBSERVERS = ["frequency", "linking", "sequence", "length", "timing"]
_USUAL_CITY = {
    "handover": Handover.model_validate({}).model_dump(),
    "backhaul": Backhaul.model_validate({}).model_dump(),
    "routing": "attached",
}


def default_label(use: object) -> str:
    """Name a plug-in after its class or function."""
    return getattr(use, "__name__", None) or str(use).rpartition(":")[2]


def _names_a_trace(values: Mapping[str, Any]) -> bool:
    channel, sweep = values.get("channel"), values.get("sweep")
    if isinstance(sweep, Mapping) and any(str(key).startswith("channel.trace") for key in sweep):
        return True
    return isinstance(channel, Mapping) and channel.get("trace") is not None


class Entry(Section):
    model_config = ConfigDict(extra="allow")

    use: Any = key(..., "A built-in name, `file.py:Name`, `module:Name` or, in Python, the object.")
    label: Name | None = key(None, "Its name in results. Any other key is one of its options.")

    @property
    def name(self) -> str:
        return self.label or default_label(self.use)


class PolicyEntry(Entry):
    k: units.Count | None = key(None, "Replaces `privacy.k` for this policy.")
    tolerance: units.Share | None = key(None, "Replaces `privacy.tolerance`.")
    protect_above: units.Share | None = key(None, "Replaces `privacy.protect_above`.")
    pseudonym_life: PseudonymLife = key(None, "Replaces `privacy.pseudonym_life`.")
    sweep: Sweep = key({}, "Options to vary for this policy alone, each with a list or a range.")

    @property
    def privacy(self) -> dict[str, Any]:
        """The privacy values that this entry replaces."""
        values = {name: getattr(self, name) for name in Privacy.model_fields}
        return {name: value for name, value in values.items() if value is not None}


def _from_name(entry: type[Entry]) -> BeforeValidator:
    def as_mapping(value: object) -> object:
        if isinstance(value, Mapping) and "use" not in value:
            raise Problem("this key is required, as in {use: pcosa, strict: true}", "use")
        return value if isinstance(value, Mapping | Entry) else {"use": value}

    return BeforeValidator(as_mapping, json_schema_input_type=str | entry)


Entries = tuple[Annotated[Entry, _from_name(Entry)], ...]
PolicyEntries = tuple[Annotated[PolicyEntry, _from_name(PolicyEntry)], ...]


class Event(Section):
    at: units.Seconds = key(
        ..., "The time of the event. It takes effect at the next slot boundary."
    )
    set: Annotated[dict[str, Any], Field(min_length=1)] = key(
        ..., "Dotted keys of the channel, the arrivals or the nodes, with their new values."
    )


class Figure(Section):
    x: str = key(..., "The horizontal axis: a swept key or a metric.")
    y: str = key(..., "The vertical axis: a metric or, with `colour`, a second swept key.")
    colour: str | None = key(None, "The metric that a heat map shows as colour.")
    bound: str | None = key(None, "A metric to draw as a dashed line on the scale of `y`.")
    where: dict[str, Any] = key({}, "Show only these values of other swept keys or of `policy`.")


class Scenario(Section):
    """A frozen, validated scenario in SI units. Make one with `mecsim.load`."""

    name: Name = key(
        "scenario", "The name of the results folder. By default, the scenario file's name."
    )
    description: str = key("", "A few sentences for the top of the report.")
    seed: units.Whole = key(1, "The seed from which all random numbers are derived.")
    slot: units.PositiveSeconds = key(
        "1 ms", "The length of a slot, which is one step of simulated time."
    )
    slots: Annotated[units.Count, Field(le=10**9)] = key(
        20_000, "The number of slots in a run. With `replay`, by default as many as the log needs."
    )
    warmup: units.Seconds = key(
        0, "A time at the start of the run that is simulated, but left out of the results."
    )
    replications: Annotated[units.Count, Field(le=100_000)] = key(
        5,
        "How many independent runs each policy gets. Their spread gives the confidence intervals.",
    )
    window: units.Count | None = key(
        None,
        "The most slots that are simulated at once. It should change no result, so vary it to "
        "test a policy of your own.",
    )
    devices: Devices = key({}, "The number of devices, and their hardware.")
    channel: Channel = key({}, "The radio channel.")
    tasks: Tasks = key({}, "The tasks' types, sizes, deadlines and arrivals.")
    privacy: Privacy = key({}, "The anonymity that the defences aim for.")
    edge: Edge | None = key(
        None, "Each node's computing capacity. Without it, nodes answer instantly."
    )
    area: Area | None = key(
        None, "The size of the city. By default it spans the places that are given, or else 1 km²."
    )
    nodes: Nodes | None = key(None, "Several nodes: a layout, or a list of them.")
    handover: Handover = key({}, "How moving devices change nodes.")
    backhaul: Backhaul = key({}, "The wired links between nodes. By default they take no time.")
    cloud: CloudNode | None = key(
        None, "Adds a cloud, which is one more node with no radio and no queue."
    )
    routing: Chosen = key(
        "attached",
        "The rule that picks the node for each job: `attached`, `random`, `two_choices`, "
        "`least_work`, `cloud` or your own.",
    )
    server: Chosen | None = key(
        None, "What a node does with a job besides computing it: `cache`, `follow` or your own."
    )
    policies: Annotated[PolicyEntries, Field(min_length=1)] = key(
        ["greedy", "pcosa"], "The policies to compare: names, or mappings with `use`."
    )
    metrics: Entries = key(
        _OBSERVERS,
        "The observers and other metrics: names, or mappings with `use`. With `nodes` the default "
        "has `places` and `sightings` too, and with `channel.trace` it has `continuity`.",
    )
    processes: Entries = key([], "Your own SimPy processes: names, or mappings with `use`.")
    events: Annotated[tuple[Event, ...], Field(max_length=10_000)] = key(
        [], "Changes that happen at given times during a run."
    )
    sweep: Sweep = key(
        {}, "The keys to vary, such as `privacy.k`, each with a list or a range of values."
    )
    one_at_a_time: bool = key(
        False, "Vary each swept key alone, with the others at their first value."
    )
    figures: tuple[Figure, ...] = key([], "Figures to draw in place of a sweep's usual ones.")
    inputs: dict[str, str] = key({}, "Written by mecsim: where the copy of each input file is.")

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @model_validator(mode="before")
    @classmethod
    def _with_further_observers(cls, values: object) -> object:
        if isinstance(values, Mapping) and values.get("nodes"):
            return {"metrics": [*_OBSERVERS, "places", "sightings"], **values}
        if isinstance(values, Mapping) and _names_a_trace(values):
            return {"metrics": [*_OBSERVERS, "continuity"], **values}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for place, rate in self._arrival_rates():
            if rate and rate * self.slot > 1 + 1e-12:
                problem = f"a device gets at most one task in a slot, not {rate * self.slot:g}"
                raise Problem(f"{problem}. Shorten slot to {1e3 / rate:g} ms or less", *place)
        for section in ("policies", "metrics"):
            for name, count in Counter(entry.name for entry in getattr(self, section)).items():
                if count > 1:
                    raise Problem(f"'{name}' appears {count} times. Give each a label", section)
        return self

    @model_validator(mode="after")
    def _one_source_of_gains(self) -> Self:
        owners: dict[Key, Any] = {("devices",): self.devices}
        owners |= {("devices", "classes", n): own for n, own in self.devices.classes.items()}
        for at, owner in owners.items() if self.has_places else ():
            for name in ("distance", "mean_gain"):
                if getattr(owner, name, None):
                    problem = "in a city, a device's gain follows from its position. Remove this"
                    raise Problem(f"{problem}, or nodes, area, positions and mobility", *at, name)
        return self

    @model_validator(mode="after")
    def _trace_or_city(self) -> Self:
        if self.channel.trace and self.has_places:
            problem = "in a city, a device's gain follows from its position. Remove this"
            raise Problem(f"{problem}, or nodes, area, positions and mobility", "channel", "trace")
        return self

    @property
    def has_places(self) -> bool:
        """Whether devices and nodes are somewhere."""
        return bool(self.nodes or self.area or self.devices.positions or self.devices.move)

    @property
    def is_city(self) -> bool:
        return self.has_places or self.cloud is not None

    @property
    def lasting_luck(self) -> tuple[str, ...]:
        """The keys that make one device's radio luck outlast a slot."""
        channel = self.channel
        causes = {
            "channel.correlation": channel.correlation and channel.fading != "none",
            "devices.modem": self.devices.have_modems,
            "channel.trace": channel.trace,
            "channel.shadowing": channel.has_shadowing,
            "channel.interference": channel.interference,
        }
        return tuple(name for name, is_set in causes.items() if is_set)

    def _arrival_rates(self) -> Iterator[tuple[Key, float | None]]:
        yield ("tasks", "arrival_rate"), self.tasks.arrival_rate
        for name, members in self.devices.classes.items():
            yield ("devices", "classes", name, "arrival_rate"), members.arrival_rate

    def first_slot(self, seconds: float) -> int:
        """Return the first slot that starts at or after a time."""
        return math.ceil(seconds / self.slot * (1 - 1e-12))

    def lasting(self, slots: int) -> Self:
        """Return a copy with the slots that its log needs. They stay the log's to set."""
        copy = self.model_copy(update={"slots": slots})
        copy.model_fields_set.intersection_update(self.model_fields_set)
        return copy

    @model_serializer(mode="wrap")
    def _without_absent_keys(self, dump: SerializerFunctionWrapHandler) -> Any:
        values = self.without_absent(dump(self))
        if self.tasks.replay and "slots" not in self.model_fields_set:
            values.pop("slots", None)
        may_have_modem = self.devices.have_modems or "modem" in repr(self.sweep)
        if may_have_modem and "circuit_power" not in self.devices.model_fields_set:
            values.get("devices", {}).pop("circuit_power", None)  # or it would replace a preset's
        for name, usual in () if self.is_city else _USUAL_CITY.items():
            if values.get(name) == usual:
                del values[name]
        return values

    @property
    def origin(self) -> Origin:
        """Where the values were typed, for messages and for relative paths."""
        return self._origin

    def typed_at(self, origin: Origin) -> Self:
        """Return a copy that has another origin."""
        copy = self.model_copy()
        copy._origin = origin
        return copy

    @property
    def has_sweep(self) -> bool:
        return bool(self.sweep) or any(policy.sweep for policy in self.policies)

    def privacy_of(self, policy: PolicyEntry) -> Privacy:
        """Return the privacy values that hold for one policy."""
        return self.privacy.model_copy(update=policy.privacy)

    def locate(self, at: Key, typed: str) -> Path:
        """Find the existing file that the value at a key names."""
        in_file = self._origin.place(at) is not None
        folder = self._origin.folder if in_file else self._origin.working_folder
        path = folder / Path(self.inputs.get(typed, typed) if in_file else typed).expanduser()
        try:
            return require(path.resolve())
        except (InputError, OSError, ValueError) as error:
            raise self._origin.error(at, str(error)) from None
