"""Expands a scenario into its points and policies, validating each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mecsim.engine.world import World
from mecsim.errors import InputError, suggestion
from mecsim.experiment import axes
from mecsim.experiment.columns import Axis
from mecsim.experiment.plugins import METRIC, POLICY, PROCESS, WORKLOAD, Kind, Plugin, Resolver
from mecsim.inputs.documents import Key
from mecsim.inputs.effect import require_effect, unused_settings
from mecsim.inputs.events import after_event, first_slot, in_time_order
from mecsim.inputs.loading import changed
from mecsim.inputs.scenario import Scenario
from mecsim.inputs.sections import Privacy, Profiles, WorkloadType
from mecsim.inputs.usage import MAX_CELLS, Usage, read_usage
from mecsim.model.outline import Outline, TooFewDevices

_DEFAULT_K = Privacy.model_fields["k"].default


@dataclass(frozen=True)
class Case:
    """One policy at one point."""

    values: Mapping[str, Any]  # by swept key
    world: World
    privacy: Privacy
    policy: Plugin
    metrics: tuple[Plugin, ...]
    processes: tuple[Plugin, ...]
    workloads: tuple[Plugin, ...]  # labelled with their types' names


class CaseGrid:
    """Can be iterated again and again, so that a long sweep is never held in memory."""

    def __init__(self, scenario: Scenario) -> None:
        self.resolver = Resolver()
        self.axes: dict[str, Axis] = {}
        self.warnings: dict[str, None] = {}
        self._scenario = scenario
        self.usage: dict[Profiles, Usage] = {}

    def __iter__(self) -> Iterator[Case]:
        base = self._scenario.model_copy(update={"sweep": {}})
        for changes in axes.grid(base, self._scenario.sweep, ("sweep",)):
            try:
                yield from self._at_point(changed(base, changes), changes)
            except InputError as error:
                if changes:
                    point = ", ".join(f"{key}={value}" for key, value, _ in changes)
                    error.add_note(f"This is at the point {point}.")
                raise

    def _at_point(self, point: Scenario, changes: tuple[axes.Change, ...]) -> Iterator[Case]:
        for key, _, source in changes:
            require_effect(point, key, source)
        self.warnings |= dict.fromkeys(unused_settings(point))
        if point.channel.mean_gain > 1:
            self.warnings["channel.mean_gain is above 0 dB. Is its minus sign missing?"] = None
        self._check_events(point)
        without_sweeps = tuple(entry.model_copy(update={"sweep": {}}) for entry in point.policies)
        base = point.model_copy(update={"policies": without_sweeps})
        for position, entry in enumerate(point.policies):
            at, prefix = ("policies", position, "sweep"), f"policies.{entry.name}."
            for name in entry.sweep:
                if name in ("use", "label", "sweep"):
                    raise point.origin.error((*at, name), "this key cannot be swept here")
            for own in axes.grid(base, entry.sweep, at, prefix):
                yield self._case(changed(base, own) if own else base, position, changes, own)

    def _case(
        self,
        scenario: Scenario,
        position: int,
        shared: tuple[axes.Change, ...],
        own: tuple[axes.Change, ...],
    ) -> Case:
        axes.require_apart(scenario, (*shared, *own))
        plugins: dict[int, Plugin] = {}

        def resolve(kind: Kind, section: str) -> tuple[Plugin, ...]:
            entries = getattr(scenario, section)
            for index, entry in enumerate(entries):
                privacy = entry.privacy if kind is POLICY else None
                plugins[id(entry)] = self.resolver.plugin(
                    scenario,
                    kind,
                    (section, index),
                    entry.name,
                    entry.use,
                    entry.model_extra,
                    privacy,
                )
            return tuple(plugins[id(entry)] for entry in entries)

        world = World(scenario, self._usage_of(scenario))
        workloads = []
        for name, task in world.types.items():
            if isinstance(task, WorkloadType):
                at, options = ("tasks", "types", name), task.model_extra or {}
                workloads.append(
                    self.resolver.plugin(scenario, WORKLOAD, at, name, task.workload, options)
                )
                plugins[id(task)] = workloads[-1]
        policy = resolve(POLICY, "policies")[position]
        metrics, processes = resolve(METRIC, "metrics"), resolve(PROCESS, "processes")

        values = {}
        for key, typed, source in (*shared, *own):
            try:
                value, unit = axes.resolved(scenario, key, plugins)
            except LookupError:
                problem = "this would rename what it sweeps. List each under policies instead"
                raise scenario.origin.error(source, problem) from None
            values[key] = axes.cell(value, typed)
            owner = policy.label if any(key == change[0] for change in own) else None
            axis = Axis(unit, axes.kind_of(values[key]), owner)
            if self.axes.setdefault(key, axis).kind != axis.kind:
                self.axes[key] = Axis(unit, "text", owner)
        privacy = scenario.privacy_of(scenario.policies[position])
        self.warnings |= dict.fromkeys(_shadowed_privacy(policy, privacy))
        case = Case(values, world, privacy, policy, metrics, processes, tuple(workloads))
        _check_sizes(world)
        _consult_plugins(case, position, lambda text: self.warnings.setdefault(text))
        return case

    def _usage_of(self, scenario: Scenario) -> Usage | None:
        settings = scenario.tasks.profiles
        if settings.file is None:
            return None
        if settings not in self.usage:
            file = self.resolver.file(scenario, ("tasks", "profiles", "file"), settings.file)
            self.usage[settings] = read_usage(file.path, settings)
        usage = self.usage[settings]
        for name in () if isinstance(scenario.tasks.types, int) else scenario.tasks.types:
            if name not in usage.types:
                problem = f"{settings.file} has no such type. {suggestion(name, usage.types)}"
                raise scenario.origin.error(("tasks", "types", name), problem)
        return usage

    def _check_events(self, scenario: Scenario) -> None:
        current = scenario
        for event, source in in_time_order(scenario):
            current = after_event(current, event.set, source)
            if first_slot(scenario, event.at) >= scenario.slots:
                self.warnings[f"The event at {event.at:g} s comes after the end of the run."] = None


def _shadowed_privacy(policy: Plugin, privacy: Privacy) -> Iterator[str]:
    for name, value in privacy:
        if (default := policy.defaults.get(name, value)) != value:
            yield (
                f"{policy.label}: its option {name} is {default!r}, whatever privacy.{name} is. "
                f"Read context.privacy.{name}, or set {name} in the policy's entry."
            )


def _check_sizes(world: World) -> None:
    refuse, devices, types = world.scenario.origin.error, world.device_count, len(world.types)
    if world.usage and devices > len(world.usage.users):
        problem = (
            f"{devices} devices need more users than the profile file's {len(world.usage.users)}"
        )
        raise refuse(("devices", "count"), problem)
    if devices * types > MAX_CELLS:
        problem = f"{devices:,} devices × {types} types is more than the limit of {MAX_CELLS:,}"
        raise refuse(("devices", "count"), problem)


def _consult_plugins(case: Case, position: int, warn: Callable[[str], None]) -> None:
    """Let each plug-in refuse the point. The error then points at the plug-in's entry."""
    world, scenario = case.world, case.world.scenario
    outline = Outline(
        scenario=scenario,
        privacy=case.privacy,
        device_count=world.device_count,
        types=world.types,
        warn=warn,
    )
    entries: list[tuple[Key, Plugin]] = [
        *((("metrics", index), metric) for index, metric in enumerate(case.metrics)),
        *((("tasks", "types", workload.label), workload) for workload in case.workloads),
        (("policies", position), case.policy),
    ]
    for at, plugin in entries:
        try:
            plugin.bound()().check_scenario(outline)
            if case.privacy.k != _DEFAULT_K:
                outline.require_groups()
        except TooFewDevices as error:
            own = scenario.policies[position].k is not None
            key: Key = ("policies", position, "k") if own else ("privacy", "k")
            raise scenario.origin.error(key, str(error)) from None
        except InputError as error:
            raise scenario.origin.error(at, str(error)) from None
