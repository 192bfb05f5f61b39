"""A scenario as arrays: the devices and task types of one replication."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mecsim.engine.city.layout import City, Layout
from mecsim.engine.city.network import network_of, set_aside
from mecsim.engine.devices.hardware import Hardware
from mecsim.engine.radio.stepped_rates import SteppedRates
from mecsim.engine.radio.surroundings import link_gains_of, starting_gains
from mecsim.engine.radio.uplinks import Uplinks, users_of
from mecsim.engine.streams import stream
from mecsim.engine.traffic import habits
from mecsim.engine.traffic.catalogue import Catalogue
from mecsim.engine.traffic.drop_costs import drop_costs_of
from mecsim.engine.traffic.slotted_log import Schedule
from mecsim.inputs.datasets.harvest_file import PowerRecord
from mecsim.inputs.datasets.usage import Usage
from mecsim.inputs.schema.devices import DeviceClass
from mecsim.inputs.schema.graph import Step
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.tasks import PlainType, TaskType
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.city import Network
from mecsim.model.plugins.propagation import Propagation
from mecsim.model.plugins.server import Server
from mecsim.model.plugins.workload import Costs
from mecsim.model.pricing.prices import Prices
from mecsim.model.radio.coverage import NOWHERE, Coverage
from mecsim.model.radio.coverage_by_distance import CoverageByDistance
from mecsim.model.radio.coverage_by_gain import CoverageByGain
from mecsim.model.radio.doubts import Doubts
from mecsim.model.radio.fading import Fading, fading_of
from mecsim.model.radio.link_gains import LinkGains
from mecsim.model.radio.propagation import PowerLaw

_DEFAULT_DEVICES = 50
_PLAIN = PlainType.model_validate({})


@dataclass(frozen=True, eq=False)
class World:
    """All that one run needs besides its plug-ins. An event makes a new one."""

    scenario: Scenario
    usage: Usage | None = None
    replication: int = 0
    measured: Mapping[str, Costs] = field(default_factory=dict)  # the workloads' types
    log: Schedule | None = None
    harvests: Mapping[str, PowerRecord] = field(default_factory=dict)  # by their sections' JSON
    city: City | None = None
    rates: SteppedRates | None = None  # of `channel.trace`
    propagation: Callable[[], Propagation] = PowerLaw
    server: Callable[[], Server] | None = None
    fixed_variants: tuple[int | None, ...] | None = None  # by type, as a policy may ask
    graph_files: Mapping[str, Mapping[str, Step]] = field(default_factory=dict)  # by type

    def __getstate__(self) -> dict[str, Any]:
        """A worker works the arrays out for itself."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def under(self, scenario: Scenario) -> Self:
        """The same world after an event."""
        world = replace(self, scenario=scenario)
        lasting: tuple[str, ...] = ("layout", "catalogue", "uplinks", "attached", "radio_doubts")
        lasting += ("link_gains",) if scenario.channel == self.scenario.channel else ()
        vars(world).update({name: getattr(self, name) for name in lasting})
        return world

    def stream(self, purpose: str, *more: int) -> np.random.Generator:
        return stream(self.scenario.seed, self.replication, purpose, *more)

    @cached_property
    def classes(self) -> dict[str, DeviceClass]:
        devices = self.scenario.devices
        users = len(self.usage.users) if self.usage else None
        places = self.city.device_count if self.city else None
        traced = len(self.rates.users) if self.rates else 1
        usual = traced if traced > 1 else _DEFAULT_DEVICES
        count = devices.count or min(filter(None, (users, places)), default=usual)
        return devices.classes or {"all": DeviceClass.model_construct(count=count)}

    @cached_property
    def device_count(self) -> int:
        return sum(members.count for members in self.classes.values())

    @cached_property
    def device_class(self) -> Integers:
        counts = [members.count for members in self.classes.values()]
        return np.repeat(np.arange(len(counts), dtype=np.int16), counts)

    @cached_property
    def types(self) -> Mapping[str, TaskType]:
        declared = self.scenario.tasks.types
        if self.usage:
            special = {} if isinstance(declared, int) else declared
            return {name: special.get(name, _PLAIN) for name in self.usage.types}
        if isinstance(declared, int):
            return {f"t{number + 1}": _PLAIN for number in range(declared)}
        return declared

    def phases(self) -> Floats:
        """The part of a slot by which each device's slots are shifted."""
        shifted = np.array([phase == "random" for phase in self.by_class("phase")])
        return np.where(
            shifted[self.device_class], self.stream("phase").random(self.device_count), 0
        )

    @cached_property
    def catalogue(self) -> Catalogue:
        known = self.measured, self.log, self.fixed_variants, self.graph_files
        return Catalogue(self.scenario.tasks, self.types, *known)

    @cached_property
    def measured_slots(self) -> range:
        """The run's slots after its warm-up."""
        return range(self.scenario.first_slot(self.scenario.warmup), self.scenario.slots)

    @property
    def measured_seconds(self) -> float:
        return len(self.measured_slots) * self.scenario.slot

    @cached_property
    def longest_deadline_slots(self) -> int:
        return math.ceil(self.catalogue.longest_deadline / (self.scenario.slot * ROUNDING))

    @cached_property
    def needs_queues(self) -> bool:
        """Whether a quote may not be the whole story of a task."""
        devices, channel = self.scenario.devices, self.scenario.channel
        has_state = devices.have_batteries or devices.have_modems or channel.sharing == "active"
        may_stall = channel.min_snr or channel.interference
        may_wait = self.catalogue.graphs or self.longest_deadline_slots > 1
        return bool(has_state or may_stall or may_wait)

    @cached_property
    def profiles(self) -> Floats:
        return habits.profiles_of(self)

    @cached_property
    def arrival_probability(self) -> Floats:
        return habits.arrival_probabilities_of(self)

    @cached_property
    def always_busy(self) -> bool:
        return bool(self.arrival_probability.min() == 1)

    @property
    def idle_power(self) -> Floats:
        return self.by_device(self.by_class("idle_power"))

    def battery(self, key: str, without: float = math.inf) -> Floats:
        """One value of each device's battery."""
        values = (getattr(battery, key, None) for battery in self.by_class("battery"))
        return self.by_device([without if value is None else value for value in values])

    @cached_property
    def layout(self) -> Layout | None:
        if self.city and self.scenario.has_places:
            return Layout(self.scenario, self.city, self.device_class, self.stream)
        return None

    @property
    def comes_and_goes(self) -> bool:
        """Whether a device can be absent."""
        return bool(self.layout and self.layout.comes_and_goes)

    @property
    def homes(self) -> Floats | None:
        return self.layout.homes if self.layout else None

    @cached_property
    def network(self) -> Network:
        sites = self.layout.sites if self.layout else None
        return network_of(self.scenario, sites, self.city.sites if self.city else None)

    @property
    def node_count(self) -> int:
        return len(self.network)

    @property
    def site_count(self) -> int:
        """The nodes that have a place."""
        return len(self.layout.sites) if self.layout else 0

    @cached_property
    def radio_doubts(self) -> Doubts:
        return Doubts(self.scenario.origin)

    @cached_property
    def link_gains(self) -> LinkGains | None:
        """None where the gain is a power of the distance on the ground, or is a trace's."""
        return None if self.rates else link_gains_of(self)

    @cached_property
    def coverage(self) -> Coverage | None:
        """With the nodes where they start."""
        if not self.layout:
            return None
        if self.link_gains:
            return CoverageByGain(self.link_gains, self.layout.sites)
        return CoverageByDistance(self.scenario.channel, self.layout.site_map)

    @cached_property
    def attached(self) -> Integers:
        """The node that each device starts at, or would if it were present."""
        if not (self.layout and self.coverage):
            return read_only(np.zeros(self.device_count, "i4"))
        none = read_only(np.full(self.device_count, NOWHERE, np.int32))
        return np.asarray(self.coverage.follow(self.layout.start[None], none, none, 1)[0][0])

    @property
    def attached_if_present(self) -> Integers:
        if self.layout and self.layout.comes_and_goes:
            return read_only(np.where(self.layout.present, self.attached, np.int32(NOWHERE)))
        return self.attached

    @property
    def user_names(self) -> tuple[str, ...]:
        """By device, if a file of tasks names them."""
        replay = self.scenario.tasks.replay
        is_dealt = replay and replay.deal
        return tuple(self.usage.users[: self.device_count]) if self.usage and not is_dealt else ()

    @cached_property
    def uplink_users(self) -> Integers:
        assert self.rates
        return users_of(self.rates, self.user_names, self.device_count)

    @cached_property
    def uplinks(self) -> Uplinks | None:
        if not self.rates:
            return None
        return Uplinks(self.rates, self.scenario, self.uplink_users, self.stream("uplink"))

    @property
    def fading(self) -> Fading:
        return self.uplinks.fading if self.uplinks else fading_of(self.scenario.channel)

    @cached_property
    def mean_gains(self) -> Floats:
        return starting_gains(self)

    @cached_property
    def prices(self) -> Prices:
        scenario, catalogue = self.scenario, self.catalogue
        hardware, classes = self._hardware.rows(self.attached, self.attached_if_present)
        has_levels = bool(hardware["level_count"].any())
        common = catalogue.cost_table, self.fading, scenario.slot, has_levels
        exact = Prices(hardware, classes, self.mean_gains, *common)
        return exact if catalogue.varies else exact.with_list(catalogue.deadline_grid)

    def prices_at(self, attached: Integers, mean_gains: Floats) -> Prices:
        """The prices once devices have moved, for steps × devices."""
        hardware, classes = self._hardware.rows(attached, attached)
        listed = None if self._hardware.is_shared else self.prices.listed
        return replace(
            self.prices, hardware=hardware, classes=classes, mean_gain=mean_gains, listed=listed
        )

    @cached_property
    def drop_costs(self) -> Floats:
        """Classes × types."""
        return drop_costs_of(self.catalogue, self._hardware.by_class)

    def by_class(self, key: str) -> list[Any]:
        """Each class's value of a key of `devices`."""
        inherited = getattr(self.scenario.devices, key)
        own = (getattr(members, key) for members in self.classes.values())
        return [inherited if value is None else value for value in own]

    def by_device(self, by_class: list[float]) -> Floats:
        return read_only(np.array(by_class, float)[self.device_class])

    @cached_property
    def _hardware(self) -> Hardware:
        costs = self.catalogue.dearest
        sends_to = self.city.routing().sends_to if self.city else "attached"
        aside = set_aside(
            self.network, sends_to, (costs["upload_bits"] + costs["download_bits"]).max()
        )
        return Hardware(self.scenario, self.by_class, self.device_class, *aside, self.fading)
