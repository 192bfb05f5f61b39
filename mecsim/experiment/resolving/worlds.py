"""Reads each table that an experiment's scenarios name once, and makes their worlds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from mecsim.engine.radio.stepped_rates import SteppedRates, slots_in_step
from mecsim.engine.traffic.slotted_log import Schedule
from mecsim.engine.world import World
from mecsim.errors import suggestion
from mecsim.experiment.plugins.resolver import PROPAGATION, Plugin, Resolver
from mecsim.experiment.resolving.cities import Cities
from mecsim.experiment.resolving.matching import matched
from mecsim.inputs.datasets.graph_file import read_graph
from mecsim.inputs.datasets.harvest_file import read_harvest
from mecsim.inputs.datasets.replay_log import Log, Replay, read_log
from mecsim.inputs.datasets.uplink_file import read_uplink
from mecsim.inputs.datasets.usage import MAX_CELLS, Usage, read_usage
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.graph import GraphFile
from mecsim.inputs.schema.power import Harvest
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.tasks import GraphType
from mecsim.model.radio.doubts import PROPAGATION_KEY

MAX_REPLAYED_SLOTS = 100_000_000
MAX_REPLAYED_CELLS = 2_000_000_000  # slots × devices: a few minutes for each run
REPLACED_BY_LOG = (
    "this does nothing, since the log has its own. "
    "To use this value, name the log's column in tasks.replay.ignore"
)

Content = TypeVar("Content")


class Worlds:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._contents: dict[object, Any] = {}
        self._schedule: tuple[object, Schedule] | None = None
        self._deal: tuple[object, Log] | None = None
        self._steps: tuple[object, SteppedRates] | None = None
        self.usage: dict[str, Usage] = {}  # by the name of its file
        self._cities = Cities(resolver, self.read)

    def of(self, scenario: Scenario) -> tuple[World, int]:
        """The world, and the number of devices that the city's files have places for."""
        city = self._cities.city(scenario) if scenario.is_city else None
        world = self._with_tasks(World(scenario, city=city, rates=self._rates(scenario)))
        if propagation := propagation_plugin(scenario, self._resolver):
            world = replace(world, propagation=propagation.bound())
        harvests = {
            harvest.model_dump_json(): self.read(world.scenario, at, harvest, read_harvest)
            for at, harvest in recorded_harvests(scenario)
        }
        graph_files = {
            name: self.read(scenario, ("tasks", "types", name, "graph"), task.graph, read_graph)
            for name, task in world.types.items()
            if isinstance(task, GraphType) and isinstance(task.graph, GraphFile)
        }
        world = replace(world, harvests=harvests, graph_files=graph_files)
        return matched(world, self._resolver), (city and city.device_count) or 0

    def _rates(self, scenario: Scenario) -> SteppedRates | None:
        if not (trace := scenario.channel.trace):
            return None
        as_read = trace.model_copy(update={"step": None, "start": None})
        record = self.read(scenario, ("channel", "trace"), as_read, read_uplink)
        setting = record, scenario.slot, slots_in_step(scenario)
        if not self._steps or self._steps[0] != setting:
            self._steps = setting, SteppedRates.of(record, scenario)
        return self._steps[1]

    def _with_tasks(self, world: World) -> World:
        scenario, tasks = world.scenario, world.scenario.tasks
        if tasks.replay:
            log = self.read(scenario, ("tasks", "replay"), tasks.replay, read_log)
            log = self._dealt(world, log) if tasks.replay.deal else log
            return self._replaying(
                self._using(world, tasks.replay.file, log.usage), tasks.replay, log
            )
        if tasks.profiles.file:
            usage = self.read(scenario, ("tasks", "profiles"), tasks.profiles, read_usage)
            return self._using(world, tasks.profiles.file, usage)
        return world

    def read(
        self, scenario: Scenario, at: Key, section: Any, reader: Callable[[Any, Any], Content]
    ) -> Content:
        """The content of the file that a section names."""
        settings = section.model_copy(update={"speed": 1}) if hasattr(section, "speed") else section
        if settings not in self._contents:
            file = self._resolver.file(scenario, (*at, "file"), section.file)
            self._contents[settings] = reader(file.source, section)
        content: Content = self._contents[settings]
        return content

    def _dealt(self, world: World, log: Log) -> Log:
        scenario, devices = world.scenario, world.device_count
        if not (scenario.devices.count or scenario.devices.classes):
            devices = min(devices, len(log))
        if devices > (most := min(len(log), MAX_CELLS // len(log.types))):
            problem = (
                f"the log's {len(log):,} tasks of {len(log.types):,} type(s) can be dealt among at "
                f"most {most:,} devices, not {devices:,}"
            )
            raise scenario.origin.error(("devices", "count"), problem)
        if not self._deal or self._deal[0] != (log, devices):
            self._deal = (log, devices), log.dealt(devices)
        return self._deal[1]

    def _using(self, world: World, file: str, usage: Usage) -> World:
        scenario, world, self.usage[file] = world.scenario, replace(world, usage=usage), usage
        for name in () if isinstance(scenario.tasks.types, int) else scenario.tasks.types:
            if name not in usage.types:
                problem = f"{file} has no such type. {suggestion(name, usage.types)}"
                raise scenario.origin.error(("tasks", "types", name), problem)
        if (devices := world.device_count) > (users := len(usage.users)):
            problem = f"{devices} devices need more users than the {users} in {file}"
            raise scenario.origin.error(("devices", "count"), problem)
        return world

    def _replaying(self, world: World, replay: Replay, log: Log) -> World:
        scenario, devices = world.scenario, world.device_count
        seconds, given = log.nanoseconds[-1] / 1e9, "slots" in scenario.model_fields_set
        needed = seconds / (replay.speed * scenario.slot)
        most = 1e12 if given else min(MAX_REPLAYED_SLOTS, MAX_REPLAYED_CELLS // devices)
        if needed > most:
            factor = float(f"{1.5 * needed / min(most, 1e6):.1g}")
            problem = (
                f"the log's {seconds:,.0f} s need {needed:,.0f} slots, above the limit of "
                f"{most:,.0f} for {devices:,} devices. Set tasks.replay.speed to "
                f"{replay.speed * factor:g}, or slot to {scenario.slot * factor:g} s"
            )
            raise scenario.origin.error(("tasks", "replay"), problem)
        for name in (name for name in ("size", "deadline") if getattr(log, name) is not None):
            for at, sweep in dict(scenario.origin.overridden).items():
                if sweep and at[:2] == ("tasks", name):  # all its points would be one world
                    raise scenario.origin.error(at, REPLACED_BY_LOG)
        setting = replay, scenario.slot, devices
        if not self._schedule or self._schedule[0] != setting:
            self._schedule = setting, Schedule.of(log, replay.speed * scenario.slot, devices)
        schedule = self._schedule[1]
        if not given:
            scenario = scenario.model_copy(update={"slots": schedule.slots})
        return replace(world, scenario=scenario, log=schedule)


def propagation_plugin(scenario: Scenario, resolver: Resolver) -> Plugin | None:
    choice = scenario.channel.propagation
    return resolver.chosen(scenario, PROPAGATION, PROPAGATION_KEY, choice) if choice else None


def recorded_harvests(scenario: Scenario) -> list[tuple[Key, Harvest]]:
    """The harvest sections that name a file, with their keys."""
    devices = scenario.devices
    own = {("devices", "classes", n, "harvest"): c.harvest for n, c in devices.classes.items()}
    sections = {("devices", "harvest"): devices.harvest} | own
    return [(at, harvest) for at, harvest in sections.items() if harvest and harvest.file]
