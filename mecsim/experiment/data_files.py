"""Reads each table that an experiment's scenarios name once, and makes their worlds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from mecsim.engine.schedule import Schedule
from mecsim.engine.world import World
from mecsim.errors import suggestion
from mecsim.experiment.city_files import CityFiles
from mecsim.experiment.plugins import Resolver
from mecsim.experiment.replaced_values import replaced_by_log
from mecsim.inputs.documents import Key
from mecsim.inputs.harvest_file import PowerRecord, read_harvest
from mecsim.inputs.replay import Log, Replay, read_log
from mecsim.inputs.scenario import Scenario
from mecsim.inputs.usage import MAX_CELLS, Usage, read_usage

MAX_REPLAYED_SLOTS = 100_000_000
MAX_REPLAYED_CELLS = 2_000_000_000  # slots × devices: a few minutes for each run

Content = TypeVar("Content")


class DataFiles:
    def __init__(self, resolver: Resolver, warn: Callable[[str], None]) -> None:
        self._resolver, self._warn = resolver, warn
        self._contents: dict[object, Any] = {}
        self._schedule: tuple[object, Schedule] | None = None
        self._deal: tuple[object, Log] | None = None
        self.usage: dict[str, Usage] = {}  # by the name of its file
        self._city_files = CityFiles(resolver, self.read, warn)

    def world(self, scenario: Scenario) -> World:
        city = self._city_files.city(scenario) if scenario.is_city else None
        world = self._with_tasks(World(scenario, city=city))
        return self._city_files.matched(replace(world, harvests=self._harvests(world.scenario)))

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
        devices, users, at = world.device_count, len(usage.users), ("devices", "count")
        if devices > users:
            problem = f"{devices} devices need more users than the {users} in {file}"
            raise scenario.origin.error(at, problem)
        if devices < users:
            doubt = f"only the first {devices:,} of the {users:,} users in {file} are simulated"
            self._warn(str(scenario.origin.error(at, doubt)))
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
        for doubt in replaced_by_log(scenario, log):
            self._warn(doubt)
        setting = replay, scenario.slot, devices
        if not self._schedule or self._schedule[0] != setting:
            self._schedule = setting, Schedule.of(log, replay.speed * scenario.slot, devices)
        schedule = self._schedule[1]
        if not given:
            scenario = scenario.model_copy(update={"slots": schedule.slots})
        elif cut := int((schedule.slot >= scenario.slots).sum()):
            doubt = (
                f"the run ends before {cut:,} of the log's tasks. It needs {schedule.slots:,} slots"
            )
            self._warn(str(scenario.origin.error(("slots",), doubt)))
        return replace(world, scenario=scenario, log=schedule)

    def _harvests(self, scenario: Scenario) -> dict[str, PowerRecord]:
        devices, records = scenario.devices, {}
        owners = {("devices",): devices} | {
            ("devices", "classes", n): c for n, c in devices.classes.items()
        }
        for at, harvest in ((at, owner.harvest) for at, owner in owners.items()):
            if harvest and harvest.file:
                record = self.read(scenario, (*at, "harvest"), harvest, read_harvest)
                records[harvest.model_dump_json()] = record
                if 0 < (end := record.seconds[-1]) < 0.9 * scenario.slots * scenario.slot:
                    doubt = (
                        f"the record ends after {end:g} s, and its last reading holds from then on"
                    )
                    self._warn(str(scenario.origin.error((*at, "harvest"), doubt)))
        return records
