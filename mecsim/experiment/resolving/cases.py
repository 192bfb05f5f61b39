"""Resolves a point: its world, and a case for each policy."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from mecsim.engine.accounting.columns import COLUMNS
from mecsim.engine.world import World
from mecsim.experiment.analysis.glossary import Axis
from mecsim.experiment.plugins.resolver import (
    METRIC,
    POLICY,
    PROCESS,
    SERVER,
    WORKLOAD,
    Plugin,
    Resolver,
    declared_columns,
)
from mecsim.experiment.resolving import swept_keys
from mecsim.experiment.resolving.cities import city_choices, city_plugins
from mecsim.experiment.resolving.swept_keys import Change
from mecsim.experiment.resolving.worlds import Worlds, propagation_plugin
from mecsim.experiment.running.metric_results import YIELDING_COLUMNS
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import changed
from mecsim.inputs.schema.privacy import Privacy
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.tasks import WorkloadType
from mecsim.model.plugins.column import Column

SERVER_KEY: Key = ("server",)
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
    city: Mapping[Key, Plugin]  # the routing and the mobilities
    propagation: Plugin | None
    server: Plugin | None


class Point(NamedTuple):
    """One combination of the sweep's values, with its files read."""

    world: World
    places: int  # for devices, in the city's files
    cases: Iterator[Case]  # each is resolved when it is asked for


class Cases:
    """Resolves one point after another, and notes the axes and columns that they have."""

    def __init__(self) -> None:
        self.resolver = Resolver()
        self.worlds = Worlds(self.resolver)
        self.axes: dict[str, Axis] = {}
        self.columns: dict[str, Column] = {}  # as the metrics and servers declare them
        self._by_entry: dict[int, Plugin] = {}  # the latest point's, by their entries' ids

    def resolve(self, scenario: Scenario, changes: tuple[Change, ...]) -> Point:
        base = scenario
        if scenario.has_sweep:
            unswept = tuple(entry.model_copy(update={"sweep": {}}) for entry in scenario.policies)
            base = scenario.model_copy(update={"policies": unswept})
        world, places = self.worlds.of(base)
        return Point(world, places, self._cases(scenario, base, changes, world))

    def _cases(
        self, point: Scenario, base: Scenario, shared: tuple[Change, ...], world: World
    ) -> Iterator[Case]:
        """`base` is the point without its policies' own sweeps."""
        self._by_entry = {}
        fitted = {n: task for n, task in world.types.items() if isinstance(task, WorkloadType)}
        workloads = tuple(self._workload(base, name, task) for name, task in fitted.items())
        metrics, processes = self._section(base, "metrics"), self._section(base, "processes")
        city = city_plugins(base, self.resolver)
        self._by_entry |= {id(choice): city[at] for at, choice in city_choices(base).items()}
        if propagation := propagation_plugin(base, self.resolver):
            self._by_entry[id(base.channel.propagation)] = propagation
        server = self._server(base)
        if any(key.startswith("policies") for key, _, _ in shared):
            self._section(base, "policies")
        values = self._values(base, shared, None)

        for position, entry in enumerate(point.policies):
            at, prefix = ("policies", position, "sweep"), f"policies.{entry.name}."
            for name in entry.sweep:
                if name in ("use", "label", "sweep"):
                    raise base.origin.error((*at, name), "this key cannot be swept here")
            for own in product(*swept_keys.swept_values(base, entry.sweep, at, prefix)):
                scenario = changed(base, own) if own else base
                policy = self._plugin(scenario, ("policies", position))
                swept_keys.require_apart(scenario, (*shared, *own) if own else ())
                yield Case(
                    values=values | self._values(scenario, own, policy.label),
                    world=self.worlds.of(scenario)[0] if own else world,
                    privacy=scenario.privacy_of(scenario.policies[position]),
                    policy=policy,
                    metrics=metrics,
                    processes=processes,
                    workloads=workloads,
                    city=city,
                    propagation=propagation,
                    server=server,
                )

    def _section(self, scenario: Scenario, name: str) -> tuple[Plugin, ...]:
        return tuple(self._plugin(scenario, (name, n)) for n in range(len(getattr(scenario, name))))

    def _plugin(self, scenario: Scenario, at: tuple[str, int]) -> Plugin:
        kind, entry = _KINDS[at[0]], getattr(scenario, at[0])[at[1]]
        shared, options = entry.privacy if kind is POLICY else None, entry.model_extra
        plugin = self.resolver.plugin(scenario, kind, at, entry.name, entry.use, options, shared)
        self._by_entry[id(entry)] = plugin
        return plugin

    def _workload(self, scenario: Scenario, name: str, task: WorkloadType) -> Plugin:
        at, options = ("tasks", "types", name), task.model_extra or {}
        plugin = self.resolver.plugin(scenario, WORKLOAD, at, name, task.workload, options)
        self._by_entry[id(task)] = plugin
        return plugin

    def _server(self, scenario: Scenario) -> Plugin | None:
        if not (choice := scenario.server):
            return None
        plugin = self.resolver.chosen(scenario, SERVER, SERVER_KEY, choice)
        self._by_entry[id(choice)] = plugin
        return plugin

    def _values(
        self, scenario: Scenario, changes: tuple[Change, ...], owner: str | None
    ) -> dict[str, Any]:
        """The swept keys' cells. `owner` is the one policy that they apply to."""
        values = {}
        for key, typed, source in changes:
            try:
                value, unit = swept_keys.resolved(scenario, key, self._by_entry)
            except LookupError:
                problem = "this would rename what it sweeps. List each under policies instead"
                raise scenario.origin.error(source, problem) from None
            values[key] = swept_keys.cell(value, typed)
            axis = Axis(unit, swept_keys.kind_of(values[key]), owner)
            if self.axes.setdefault(key, axis).kind != axis.kind:
                self.axes[key] = Axis(unit, "text", owner)
        return values

    def note_columns(self, case: Case) -> None:
        taken = set(COLUMNS) - YIELDING_COLUMNS
        metrics: dict[Key, Plugin] = {("metrics", n): own for n, own in enumerate(case.metrics)}
        for at, metric in (metrics | ({SERVER_KEY: case.server} if case.server else {})).items():
            for name, column in declared_columns(self.resolver.sample(at)).items():
                if name in taken:  # as in runs.csv, the metric's label then goes in front
                    title = f"{metric.label}: {column.title}"
                    name, column = f"{metric.label}.{name}", column._replace(title=title, short="")
                taken.add(name)
                self.columns.setdefault(name, column)
