"""Expands a scenario into its points and policies, validating each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from mecsim.engine.columns import COLUMNS
from mecsim.engine.limits import check_deadlines, check_nodes, check_sizes
from mecsim.engine.world import World
from mecsim.errors import InputError, PluginError
from mecsim.experiment import axes
from mecsim.experiment.city_files import PLUGIN_KEYS, city_plugins
from mecsim.experiment.columns import Axis
from mecsim.experiment.data_files import DataFiles
from mecsim.experiment.metric_results import YIELDING_COLUMNS
from mecsim.experiment.plugins import (
    METRIC,
    POLICY,
    PROCESS,
    WORKLOAD,
    Plugin,
    Resolver,
    declared_columns,
)
from mecsim.experiment.tracebacks import Failure
from mecsim.inputs.documents import Key
from mecsim.inputs.effect import blank_settings, require_effect, unused_settings
from mecsim.inputs.events import after_event, in_time_order
from mecsim.inputs.loading import changed
from mecsim.inputs.scenario import Scenario
from mecsim.inputs.sections import Privacy, WorkloadType
from mecsim.model.column import Column
from mecsim.model.outline import Outline, TooFewDevices

_DEFAULT_K = Privacy.model_fields["k"].default
_KINDS = {"policies": POLICY, "metrics": METRIC, "processes": PROCESS}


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
    city: Mapping[str, Plugin]  # the routing and the mobility


class CaseGrid:
    """Can be iterated again and again, so that a long sweep is never held in memory."""

    def __init__(self, scenario: Scenario) -> None:
        self.resolver = Resolver()
        self.axes: dict[str, Axis] = {}
        self.columns: dict[str, Column] = {}  # as the metrics declare them
        self.warnings: dict[str, None] = dict.fromkeys(blank_settings(scenario))
        self.files = DataFiles(self.resolver, self.warnings.setdefault)
        self._base = scenario.model_copy(update={"sweep": {}})
        self._sweep = axes.swept_values(self._base, scenario.sweep, ("sweep",))

    def __iter__(self) -> Iterator[Case]:
        for changes in axes.points(self._sweep, one_at_a_time=self._base.one_at_a_time):
            yield from self._at_point(changed(self._base, changes), changes)

    def checked(self, progress: Callable[[int, int], None]) -> Iterator[Case]:
        """The same cases, each validated, which also fills in the axes, columns and warnings."""
        points = axes.point_count(self._sweep, one_at_a_time=self._base.one_at_a_time)
        for done, changes in enumerate(
            axes.points(self._sweep, one_at_a_time=self._base.one_at_a_time)
        ):
            progress(done, points)
            try:
                point = changed(self._base, changes)
                self._check_point(point, changes)
                for case in self._at_point(point, changes):
                    self._check_case(case)
                    yield case
            except InputError as error:
                if changes:
                    values = ", ".join(f"{key}={value}" for key, value, _ in changes)
                    error.add_note(f"This is at the point {values}.")
                raise

    def _at_point(self, point: Scenario, shared: tuple[axes.Change, ...]) -> Iterator[Case]:
        base = point
        if point.has_sweep:
            unswept = tuple(entry.model_copy(update={"sweep": {}}) for entry in point.policies)
            base = point.model_copy(update={"policies": unswept})
        world = self.files.world(base)
        workloads = tuple(
            self.resolver.plugin(
                base,
                WORKLOAD,
                ("tasks", "types", name),
                name,
                task.workload,
                task.model_extra or {},
            )
            for name, task in world.types.items()
            if isinstance(task, WorkloadType)
        )
        metrics, processes = (
            tuple(self._plugin(base, (section, n)) for n in range(len(getattr(base, section))))
            for section in ("metrics", "processes")
        )
        by_entry = {id(world.types[workload.label]): workload for workload in workloads}
        entries = (*base.metrics, *base.processes)
        by_entry |= dict(zip(map(id, entries), (*metrics, *processes), strict=True))
        city = city_plugins(base, self.resolver)
        choices = {"routing": base.routing, "mobility": base.devices.mobility}
        by_entry |= {id(choices[name]): plugin for name, plugin in city.items()}
        if any(key.startswith("policies") for key, _, _ in shared):
            by_entry |= {
                id(entry): self._plugin(base, ("policies", position))
                for position, entry in enumerate(base.policies)
            }
        values = self._values(base, shared, by_entry, None)

        for position, entry in enumerate(point.policies):
            at, prefix = ("policies", position, "sweep"), f"policies.{entry.name}."
            for name in entry.sweep:
                if name in ("use", "label", "sweep"):
                    raise point.origin.error((*at, name), "this key cannot be swept here")
            for own in product(*axes.swept_values(base, entry.sweep, at, prefix)):
                scenario = changed(base, own) if own else base
                policy = self._plugin(scenario, ("policies", position))
                axes.require_apart(scenario, (*shared, *own) if own else ())
                its_entry = {id(scenario.policies[position]): policy}
                yield Case(
                    values=values | self._values(scenario, own, its_entry, policy.label),
                    world=self.files.world(scenario) if own else world,
                    privacy=scenario.privacy_of(scenario.policies[position]),
                    policy=policy,
                    metrics=metrics,
                    processes=processes,
                    workloads=workloads,
                    city=city,
                )

    def _plugin(self, scenario: Scenario, at: tuple[str, int]) -> Plugin:
        kind, entry = _KINDS[at[0]], getattr(scenario, at[0])[at[1]]
        shared = entry.privacy if kind is POLICY else None
        options = entry.model_extra
        return self.resolver.plugin(scenario, kind, at, entry.name, entry.use, options, shared)

    def _values(
        self,
        scenario: Scenario,
        changes: tuple[axes.Change, ...],
        plugins: Mapping[int, Plugin],
        owner: str | None,
    ) -> dict[str, Any]:
        """The swept keys' cells. `owner` is the one policy that they apply to."""
        values = {}
        for key, typed, source in changes:
            try:
                value, unit = axes.resolved(scenario, key, plugins)
            except LookupError:
                problem = "this would rename what it sweeps. List each under policies instead"
                raise scenario.origin.error(source, problem) from None
            values[key] = axes.cell(value, typed)
            axis = Axis(unit, axes.kind_of(values[key]), owner)
            if self.axes.setdefault(key, axis).kind != axis.kind:
                self.axes[key] = Axis(unit, "text", owner)
        return values

    def _check_point(self, point: Scenario, changes: tuple[axes.Change, ...]) -> None:
        axes.require_apart(point, changes)
        for key, _, source in changes:
            require_effect(point, key, source)
        self.warnings |= dict.fromkeys(unused_settings(point))
        world = self.files.world(point)
        check_sizes(world)
        check_deadlines(world)
        try:
            self.warnings |= world.layout.doubts if world.layout else {}
        except (InputError, PluginError):
            raise
        except Exception as error:
            raise PluginError(f"devices.mobility failed.\n{Failure.of(error)}") from error
        self._check_events(world)

    def _check_case(self, case: Case) -> None:
        """Let each plug-in refuse the point. The error then points at the plug-in's entry."""
        world, scenario = case.world, case.world.scenario
        position = [entry.name for entry in scenario.policies].index(case.policy.label)
        self.warnings |= dict.fromkeys(_shadowed_privacy(case.policy, case.privacy))
        outline = Outline(
            scenario=scenario,
            privacy=case.privacy,
            device_count=world.device_count,
            types=world.types,
            longest_deadline=world.catalogue.longest_deadline,
            warn=self.warnings.setdefault,
        )
        metrics: list[Key] = [("metrics", index) for index in range(len(case.metrics))]
        workloads: list[Key] = [("tasks", "types", workload.label) for workload in case.workloads]
        for at in (
            *metrics,
            *workloads,
            *map(PLUGIN_KEYS.__getitem__, case.city),
            ("policies", position),
        ):
            try:
                self.resolver.sample(at).check_scenario(outline)
                if case.privacy.k != _DEFAULT_K:
                    outline.require_groups()
            except TooFewDevices as error:
                own = scenario.policies[position].k is not None
                key: Key = ("policies", position, "k") if own else ("privacy", "k")
                raise scenario.origin.error(key, str(error)) from None
            except InputError as error:
                raise scenario.origin.error(at, str(error)) from None
            except Exception as error:
                shown = ".".join(map(str, at))
                raise PluginError(
                    f"{shown}: check_scenario failed.\n{Failure.of(error)}"
                ) from error
        if position == 0:
            self._note_columns(case.metrics)

    def _note_columns(self, metrics: tuple[Plugin, ...]) -> None:
        taken = set(COLUMNS) - YIELDING_COLUMNS
        for index, metric in enumerate(metrics):
            for name, column in declared_columns(self.resolver.sample(("metrics", index))).items():
                if name in taken:  # as in runs.csv, the metric's label then goes in front
                    title = f"{metric.label}: {column.title}"
                    name, column = f"{metric.label}.{name}", column._replace(title=title, short="")
                taken.add(name)
                self.columns.setdefault(name, column)

    def _check_events(self, world: World) -> None:
        current = scenario = world.scenario
        check_nodes(world)
        for event, source in in_time_order(scenario):
            current = after_event(current, event.set, source)
            check_nodes(world.under(current))
            if scenario.first_slot(event.at) >= scenario.slots:
                doubt = (
                    f"the event at {event.at:g} s comes after the end of the run, so it does "
                    "nothing. A bare number is in seconds, and the run lasts slots × slot"
                )
                self.warnings[str(scenario.origin.error((*source[:-1], "at"), doubt))] = None


def _shadowed_privacy(policy: Plugin, privacy: Privacy) -> Iterator[str]:
    for name, value in privacy:
        if (default := policy.defaults.get(name, value)) != value:
            yield (
                f"{policy.label}: its option {name} is {default!r}, whatever privacy.{name} is. "
                f"Read context.privacy.{name}, or set {name} in the policy's entry."
            )
