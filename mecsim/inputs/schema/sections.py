"""The physical sections of a scenario. Their descriptions are the reference page of keys."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WrapSerializer,
    model_validator,
)

from mecsim.inputs.datasets.places import PointFile
from mecsim.inputs.datasets.replay_log import Replay
from mecsim.inputs.datasets.uplink_file import UplinkTrace
from mecsim.inputs.schema import units
from mecsim.inputs.schema.city import Chosen, Height
from mecsim.inputs.schema.keys import MAX_TYPES, key
from mecsim.inputs.schema.laws import CyclesPerBit, Size
from mecsim.inputs.schema.modem import Modem
from mecsim.inputs.schema.power import Battery, Harvest
from mecsim.inputs.schema.profiles import Profiles
from mecsim.inputs.schema.unions import one_of
from mecsim.inputs.schema.validation import Problem, Section

MAX_DEVICES = 1_000_000
MAX_DEADLINES = 1000
MAX_LEVELS = 32

Name = Annotated[str, Field(min_length=1, max_length=200)]
DeviceCount = Annotated[units.Count, Field(le=MAX_DEVICES)]
Rate = Annotated[float, Field(ge=0), units.FREQUENCY]
_RATIO = units.Dimension("a ratio", "", "3 or 5 dB", {}, {"dB": 1})
_SPREAD = units.Dimension("a spread", "", "8 dB", {"dB": Decimal(1)})  # which is kept in dB
Snr = Annotated[float, Field(gt=0), _RATIO]
Levels = Annotated[tuple[units.Hertz, ...], Field(min_length=1, max_length=MAX_LEVELS)]


class Span(Section):
    """A range of values, which may be a single one."""

    min: float
    max: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise Problem(f"min ({self.min:g}) is above max ({self.max:g})")
        return self


class Distances(Span):
    min: units.Metres = key(..., "The nearest distance.")
    max: units.Metres = key(..., "The farthest. Each device draws its own, uniformly.")


class Deadlines(Span):
    min: units.PositiveSeconds = key(..., "The shortest deadline.")
    max: units.PositiveSeconds = key(..., "The longest, which may be many slots.")
    step: units.PositiveSeconds | None = key(None, "The spacing. Without it there are 100 values.")

    @property
    def count(self) -> int:
        if self.step is None:
            return 1 if self.min == self.max else 100
        return int((self.max - self.min) / self.step + 1e-9) + 1

    @property
    def spacing(self) -> float:
        return self.step or (self.max - self.min) / 99

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.count > MAX_DEADLINES:
            raise Problem(f"gives more deadlines than the limit of {MAX_DEADLINES:,}", "step")
        return self


def _from_one_value(dimension: units.Dimension, accepted: Any) -> BeforeValidator:
    def widen(value: object) -> object:
        if isinstance(value, Mapping | Span):
            return value
        if (number := dimension.to_si(value)) <= 0:
            raise ValueError(f"must be greater than 0, not {value!r}")
        return {"min": number, "max": number}

    return BeforeValidator(widen, json_schema_input_type=accepted)


_AS_ONE_VALUE = WrapSerializer(
    lambda span, dump: span.min if dump(span) == {"min": span.min, "max": span.min} else dump(span)
)
Distance = Annotated[
    Distances, _from_one_value(units.DISTANCE, units.Metres | Distances), _AS_ONE_VALUE
]
Deadline = Annotated[
    Deadlines, _from_one_value(units.TIME, units.Seconds | Deadlines), _AS_ONE_VALUE
]

_ONE_ARRIVAL_KEY = "this and arrival_probability say the same thing. Keep one of the two"
_INHERITED = "Replaces the scenario's value for this {}."
_OF_CLASS, _OF_TYPE = _INHERITED.format("class"), _INHERITED.format("type")


class DeviceClass(Section):
    count: Annotated[units.Whole, Field(le=MAX_DEVICES)] = key(..., "Devices in this class.")
    max_frequency: units.Hertz | None = key(None, _OF_CLASS)
    frequency_levels: Levels | None = key(None, _OF_CLASS)
    capacitance: units.Positive | None = key(None, _OF_CLASS)
    max_power: units.PositiveWatts | None = key(None, _OF_CLASS)
    receive_power: units.Watts | None = key(None, _OF_CLASS)
    circuit_power: units.Watts | None = key(None, _OF_CLASS)
    modem: Modem | None = key(None, _OF_CLASS)
    idle_power: units.Watts | None = key(None, _OF_CLASS)
    battery: Battery | None = key(None, _OF_CLASS)
    harvest: Harvest | None = key(None, _OF_CLASS)
    distance: Distance | None = key(None, _OF_CLASS)
    height: Height | None = key(None, _OF_CLASS)
    phase: Literal["random", "aligned"] | None = key(None, _OF_CLASS)
    mean_gain: units.Gain | None = key(None, _OF_CLASS)
    arrival_probability: units.Share | None = key(None, _OF_CLASS)
    arrival_rate: Rate | None = key(None, _OF_CLASS)
    mobility: Chosen | None = key(None, _OF_CLASS)

    @model_validator(mode="after")
    def _one_source_of_gain(self) -> Self:
        if self.distance and self.mean_gain:
            raise Problem("distance sets the mean gain. Keep one of the two", "mean_gain")
        if self.arrival_rate is not None and self.arrival_probability is not None:
            raise Problem(_ONE_ARRIVAL_KEY, "arrival_rate")
        return self


class Devices(Section):
    count: DeviceCount | None = key(
        None, "How many. By default the classes' total, else a file's users, else 50."
    )
    max_frequency: units.Hertz = key("2 GHz", "The CPU's highest frequency, f_max.")
    frequency_levels: Levels | None = key(None, "DVFS levels. Without them, DVFS is continuous.")
    capacitance: units.Positive = key(1e-28, "κ: a cycle at frequency f costs κ·f² joules.")
    max_power: units.PositiveWatts = key("1 W", "The highest transmit power, p_max.")
    receive_power: units.Watts = key("0.1 W", "The power drawn while downloading an answer.")
    circuit_power: units.Watts = key(
        0,
        "What the radio draws while it sends, besides its signal. A modem's preset has its own "
        "default.",
    )
    modem: Modem | None = key(None, "Without one, a radio wakes at once and for nothing.")
    idle_power: units.Watts = key(0, "What a device always draws. It is reported apart.")
    battery: Battery | None = key(None, "Without one, a device never runs out.")
    harvest: Harvest | None = key(None, "What charges the battery.")
    distance: Distance | None = key(
        None, "To the access points: one value or a range. Replaces `channel.mean_gain`."
    )
    height: Height | None = key(
        None, "Above the ground. By default 0, or 1.5 m under `uma` and `umi`."
    )
    phase: Literal["random", "aligned"] = key(
        "random", "Whether each device's slots are shifted by a fixed random part of a slot."
    )
    positions: PointFile | None = key(None, "Where each device is. By default, uniform in `area`.")
    mobility: Chosen | None = key(
        None, "How devices move: `waypoint`, `commute`, `trace` or your own."
    )
    classes: dict[Name, DeviceClass] = key({}, "Devices that differ, by name.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        total = sum(members.count for members in self.classes.values())
        if self.classes and not 1 <= total <= MAX_DEVICES:
            raise Problem(f"must hold between 1 and {MAX_DEVICES:,} devices in all", "classes")
        if self.classes and self.count not in (None, total):
            raise Problem(f"the classes add up to {total}. Remove this key", "count")
        if max(self.frequency_levels or [0]) > self.max_frequency:
            raise Problem("a level is above max_frequency. Raise that too", "frequency_levels")
        for name, members in self.classes.items():
            ceiling = members.max_frequency or self.max_frequency
            # Inherited levels above a class's own ceiling are just out of its reach.
            needed = max(members.frequency_levels or [min(self.frequency_levels or [0])])
            if needed > ceiling:
                raise Problem("its max_frequency is below its levels", "classes", name)
            if members.harvest and not (members.battery or self.battery):
                raise Problem("there is no battery to charge. Add one", "classes", name, "harvest")
        if self.harvest and not self.have_batteries:
            raise Problem("there is no battery to charge. Add devices.battery", "harvest")
        return self

    @property
    def have_batteries(self) -> bool:
        return bool(self.battery) or any(members.battery for members in self.classes.values())

    @property
    def have_modems(self) -> bool:
        return bool(self.modem) or any(members.modem for members in self.classes.values())

    @property
    def move(self) -> bool:
        return bool(self.mobility) or any(members.mobility for members in self.classes.values())

    def circuit_power_of(self, members: DeviceClass | None = None) -> float:
        """A class's own, else the one that is given for all, else that of its modem's preset."""
        if members and members.circuit_power is not None:
            return members.circuit_power
        modem = (members and members.modem) or self.modem
        is_given = "circuit_power" in self.model_fields_set
        return modem.values.circuit_power if modem and not is_given else self.circuit_power


class Shadowing(Section):
    sigma: Annotated[float, Field(ge=0, le=100), _SPREAD] = key(
        8, "Its standard deviation, in dB. With 0 there is none."
    )
    distance: units.Metres = key("50 m", "Over which its correlation falls to 1/e.")


class Channel(Section):
    mean_gain: units.Gain = key("-90 dB", "The mean power gain to each access point.")
    gain_steps: Annotated[units.Count, Field(le=10**9)] | None = key(
        1000, "Gains are multiples of the mean over this. `null` leaves them unquantised."
    )
    bandwidth: units.Hertz = key("1 MHz", "W.")
    noise_density: units.NoiseDensity = key("1e-19 W/Hz", "N₀.")
    access_points: Annotated[units.Count, Field(le=10_000)] = key(
        1, "A device uses the best of this many, which fade independently."
    )
    reference_gain: units.Gain = key("-40 dB", "The mean gain at 1 m, for devices with a distance.")
    path_loss_exponent: Annotated[units.Positive, Field(le=10)] = key(
        4, "The mean gain falls as distance to this power."
    )
    propagation: Chosen | None = key(
        None, "The law of the mean gain: `power_law` (the default), `uma`, `umi` or your own."
    )
    node_height: Height | None = key(
        None, "Above the ground. By default 0, or 25 m under `uma` and 10 m under `umi`."
    )
    shadowing: Shadowing | None = key(
        None, "A random loss that belongs to the place. It replaces the propagation's own."
    )
    downlink_power: units.PositiveWatts = key("1 W", "The access point's transmit power.")
    sharing: Literal["none", "equal", "active"] = key(
        "none",
        "`equal` divides a node's band among its devices, and `active` among those that send in "
        "a slot. With `none`, each has all of it.",
    )
    fading: Literal["rayleigh", "rician", "none"] = key("rayleigh", "The law of the gain.")
    rician_k: Annotated[float, Field(ge=0, le=1e4), _RATIO] = key(
        3, "K: the direct path's power over the scattered power, with `rician`."
    )
    correlation: Annotated[float, Field(ge=0, le=1), units.NUMBER] = key(
        0, "ρ, between the complex gains of neighbouring slots."
    )
    trace: UplinkTrace | None = key(None, "A measured uplink, in place of fading and distance.")
    efficiency: Annotated[units.Share, Field(gt=0)] = key(
        1, "The share of Shannon's rate that is reached."
    )
    min_snr: Snr | None = key(None, "The signal-to-noise ratio below which no upload gets through.")
    max_snr: Snr | None = key(None, "The ratio above which more power buys an upload nothing.")
    interference: bool = key(False, "Whether each node hears the senders of the other cells.")
    interference_margin: Annotated[
        float, Field(ge=1), units.GAIN, BeforeValidator(lambda value: 1 if value == 0 else value)
    ] = key("0 dB", "By how much quotes raise the noise, to allow for that.")
    interference_reach: Annotated[units.Count, Field(le=1000)] = key(
        12, "How many other nodes hear each sender: those with the highest mean gain from it."
    )

    @property
    def law(self) -> str:
        """The propagation's name, in lower case."""
        use = self.propagation.use if self.propagation else "power_law"
        return str(getattr(use, "__name__", use)).lower()

    @property
    def has_shadowing(self) -> bool:
        """Any propagation but the power law is taken to have some of its own."""
        return self.shadowing.sigma > 0 if self.shadowing else self.law != "power_law"

    @model_validator(mode="after")
    def _ratios_in_order(self) -> Self:
        if self.min_snr and self.max_snr and self.min_snr > self.max_snr:
            raise Problem("this is above max_snr. A bare number is a ratio, not dB", "min_snr")
        return self

    @model_validator(mode="after")
    def _one_band(self) -> Self:
        if self.interference and self.sharing == "none":
            problem = "all cells use one band, which their devices must share"
            raise Problem(f"{problem}. Set channel.sharing to equal or active", "interference")
        return self


class TaskType(Section):
    deadline: Deadline | None = key(None, _OF_TYPE)
    drop_cost: units.Joules | None = key(None, _OF_TYPE)
    weight: units.Positive = key(1, "How common the type is in random profiles, relatively.")


class PlainType(TaskType):
    size: Size | None = key(None, _OF_TYPE)
    cycles_per_bit: CyclesPerBit | None = key(None, _OF_TYPE)
    local: bool = key(True, "Whether it can run on the device.")
    divisible: bool = key(True, "Whether a policy may upload a share of it and compute the rest.")
    prepare_cycles: units.Cycles = key(0, "The device's work before it can upload.")
    edge_cycles: units.Cycles | None = key(None, "The node's work. By default, the device's.")
    download_size: units.Bits = key(0, "The size of the answer.")


class WorkloadType(TaskType):
    model_config = ConfigDict(extra="allow")

    workload: Any = key(
        ..., "`diagnosis`, `projection` or your own. The type's other keys are its options."
    )


_AnyType = one_of(
    lambda value: isinstance(value, WorkloadType | Mapping) and "workload" in dict(value),
    WorkloadType,
    Annotated[PlainType, BeforeValidator(lambda value: {} if value is None else value)],
)
_Types = one_of(
    lambda value: isinstance(value, Mapping | list),
    Annotated[dict[Name, _AnyType], Field(min_length=1, max_length=MAX_TYPES)],  # type: ignore[valid-type]
    Annotated[units.Count, Field(le=MAX_TYPES)],
)


class Tasks(Section):
    types: Annotated[
        int | dict[str, PlainType | WorkloadType],
        GetPydanticSchema(lambda _, handler: handler.generate_schema(_Types)),
    ] = key(10, "How many alike types (`t1`, `t2`, …), or each name with what differs.")
    size: Size = key("1 kbit", "What a task uploads, b: one value, or a law.")
    cycles_per_bit: CyclesPerBit = key(1000, "Its work for each bit, β: one value, or a law.")
    deadline: Deadline = key(
        {"min": "0.01 ms", "max": "1 ms", "step": "0.01 ms"},
        "ξ: one value, or equally likely values on a grid.",
    )
    arrival_probability: units.Share = key(1, "The chance that a device gets a task in a slot.")
    arrival_rate: Rate | None = key(None, "The same, as tasks a second for each device.")
    repeat_probability: units.Share = key(0, "The chance that a task repeats the previous type.")
    drop_cost: units.Joules | None = key(
        None, "E₀, charged for a dropped or late task. By default, ten times its dearest run."
    )
    latency_weight: Annotated[float, Field(ge=0), units.POWER] = key(
        0, "The cost of a second of latency, in joules."
    )
    profiles: Profiles = key({}, "How often each device gets each type.")
    replay: Replay | None = key(None, "A log to play. It sets the devices, types and arrivals.")

    @model_validator(mode="after")
    def _one_source_of_arrivals(self) -> Self:
        if self.arrival_rate is not None and self.arrival_probability != 1:
            raise Problem(_ONE_ARRIVAL_KEY, "arrival_rate")
        if self.replay and self.profiles.file:
            raise Problem("the replayed log gives the profiles. Remove this", "profiles", "file")
        return self


def _no_other_word(life: object) -> object:
    if isinstance(life, str) and life != "upload" and not units.split(life):
        raise ValueError(
            f"{life!r} is neither a time, such as 1 min, nor 'upload'. Leave it out for no changes"
        )
    return life


_Life = one_of(lambda value: value == "upload", Literal["upload"], units.PositiveSeconds)
PseudonymLife = Annotated[
    float | Literal["upload"] | None,
    GetPydanticSchema(lambda _, handler: handler.generate_schema(_Life | None)),
    BeforeValidator(_no_other_word),
]


class Privacy(Section):
    k: units.Count = key(5, "Groups have between k and 2k − 1 devices.")
    tolerance: units.Share = key(0.01, "θ: how far a share of uploads may exceed its group's.")
    protect_above: units.Share = key(0.05, "θ_p: PCOSA protects a type from this share up.")
    pseudonym_life: PseudonymLife = key(
        None, "A time, at whose multiples all pseudonyms change, or `upload`. By default, never."
    )


class Edge(Section):
    cores: Annotated[units.Whole, Field(le=1_000_000)] = key(8, "Jobs served at once.")
    frequency: units.Hertz = key("10 GHz", "The cycles that one core serves in a second.")
    queue_margin: units.Seconds = key(0, "The time that a device sets aside for waiting.")
    discipline: Literal["fifo", "edf"] = key(
        "fifo", "Among jobs of one priority: the first to come, or the earliest deadline."
    )
    late_jobs: Literal["discard", "finish"] = key(
        "discard", "What the node does with a real job that can no longer be in time."
    )
