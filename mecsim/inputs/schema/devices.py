"""The `devices` section of a scenario."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from mecsim.inputs.datasets.places import PointFile
from mecsim.inputs.schema import units
from mecsim.inputs.schema.city import Chosen, Height
from mecsim.inputs.schema.keys import INHERITED, ONE_ARRIVAL_KEY, Name, Rate, key
from mecsim.inputs.schema.modem import Modem
from mecsim.inputs.schema.power import Battery, Harvest
from mecsim.inputs.schema.spans import Distance
from mecsim.inputs.schema.validation import Problem, Section

MAX_DEVICES = 1_000_000
MAX_LEVELS = 32

DeviceCount = Annotated[units.Count, Field(le=MAX_DEVICES)]
Levels = Annotated[tuple[units.Hertz, ...], Field(min_length=1, max_length=MAX_LEVELS)]
_OF_CLASS = INHERITED.format("class")


class DeviceClass(Section):
    count: Annotated[units.Whole, Field(le=MAX_DEVICES)] = key(
        ..., "The number of devices in this class."
    )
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
            raise Problem(ONE_ARRIVAL_KEY, "arrival_rate")
        return self


class Devices(Section):
    count: DeviceCount | None = key(
        None,
        "The number of devices. By default, the classes' total, or else the number of users in a "
        "data file, or else 50.",
    )
    max_frequency: units.Hertz = key("2 GHz", "The CPU's highest frequency, f_max.")
    frequency_levels: Levels | None = key(
        None,
        "The frequencies at which the CPU can run (DVFS levels). Without them, it can take any up "
        "to its highest.",
    )
    capacitance: units.Positive = key(
        1e-28, "The CPU's effective capacitance κ: a cycle at frequency f costs κ·f² joules."
    )
    max_power: units.PositiveWatts = key("1 W", "The highest transmit power, p_max.")
    receive_power: units.Watts = key("0.1 W", "The power drawn while downloading an answer.")
    circuit_power: units.Watts = key(
        0,
        "The power that the radio's circuits draw while it sends, besides the transmit power. A "
        "modem's preset has its own default.",
    )
    modem: Modem | None = key(
        None, "A modem that sleeps when idle. Without one, waking takes no time or energy."
    )
    idle_power: units.Watts = key(
        0, "The power that a device always draws. It is reported separately."
    )
    battery: Battery | None = key(
        None, "A battery. Without one, a device never runs out of energy."
    )
    harvest: Harvest | None = key(None, "The harvested power that charges the battery.")
    distance: Distance | None = key(
        None,
        "The distance to the access points: one value or a range. The mean gain then follows from "
        "it, in place of `channel.mean_gain`.",
    )
    height: Height | None = key(
        None, "A device's height above the ground. By default 0, or 1.5 m under `uma` and `umi`."
    )
    phase: Literal["random", "aligned"] = key(
        "random",
        "`random` shifts each device's slots by a fixed random part of a slot. With `aligned`, "
        "all devices' slots start together.",
    )
    positions: PointFile | None = key(
        None, "A file of the devices' places. By default they are uniformly random in `area`."
    )
    mobility: Chosen | None = key(
        None, "How devices move: `waypoint`, `commute`, `trace` or your own."
    )
    classes: dict[Name, DeviceClass] = key(
        {}, "Named classes of devices, each with its own values."
    )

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
