"""Takes each point through parse, resolve, check and plan, all before the first run."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from mecsim.engine.streams import stream
from mecsim.errors import InputError, PluginError
from mecsim.experiment.checking import checklist
from mecsim.experiment.checking.unit_mistakes import PHYSICAL
from mecsim.experiment.plugins.resolver import Plugin, reference_to
from mecsim.experiment.plugins.snapshots import state_fingerprint
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.resolving.cases import Case, Cases
from mecsim.experiment.resolving.swept_keys import Change, Sweep
from mecsim.experiment.running.job import Job
from mecsim.inputs.datasets.frames import StoredFrame, as_stored
from mecsim.inputs.loading import plain
from mecsim.inputs.schema.instances import Instance
from mecsim.inputs.schema.scenario import PolicyEntry, Scenario
from mecsim.model.plugins.workload import CostRecord, Costs, Measurement

_MAX_JUDGED = 1000
_MAX_MAPS = 6
_CHANGES_COVERAGE = re.compile(
    r"(channel\.(propagation|shadowing|node_height|reference_gain|path_loss_exponent)|area"
    r"|seed|devices\.(.*\.)?height|nodes(?!\..*(cores|frequency)$))(\..*)?"
)

Progress = Callable[[str, int, int], None]  # the stage, and how many of how many are done


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Plan:
    def __init__(self, scenario: Scenario, progress: Progress = no_progress) -> None:
        self.scenario = scenario
        self.cases = Cases()
        self.notes: dict[str, None] = {}  # the workloads' remarks
        self.runs = 0
        self.tasks = 0  # at most
        self._warnings = dict.fromkeys(checklist.check_text(scenario))
        self._sweep = Sweep(scenario)
        self._planned: set[int] = set()
        self._to_measure: dict[object, tuple[Scenario, Plugin, int]] = {}
        self._measurements: dict[object, Measurement] = {}
        self._to_judge: list[Case] = []  # the first to have each swept value
        self._judged_values: set[object] = set()
        for done, changes in enumerate(self._sweep):
            progress("Checking", done, len(self._sweep))
            try:
                self._take(changes)
            except InputError as error:
                if changes and not isinstance(error, checklist.WholeSweepError):
                    values = ", ".join(f"{key}={value}" for key, value, _ in changes)
                    error.add_note(f"This is at the point {values}.")
                raise
        checklist.check_figures(scenario, self.cases)
        if scenario.tasks.replay and not scenario.sweep:
            self.scenario = scenario.lasting(self._latest_slots)

    def _take(self, changes: tuple[Change, ...]) -> None:
        """The way of every point. Each thing is checked before the next is built on it."""
        scenario = self._sweep.parse(changes)
        self._warn(checklist.check_keys(scenario, changes))
        point = self.cases.resolve(scenario, changes)
        self._warn(checklist.check_point(point))
        for case in point.cases:
            self._warn(checklist.check_case(case, self.cases.resolver))
            self._plan(case)

    def _warn(self, warnings: Iterable[str]) -> None:
        self._warnings |= dict.fromkeys(warnings)

    def _plan(self, case: Case) -> None:
        """Count a case's runs, and note what `prepare` must do for them."""
        point = case.world.scenario
        if case.policy.label == point.policies[0].name:
            self.cases.note_columns(case)
        self.runs += point.replications
        log, cells = case.world.log, point.slots * case.world.device_count
        self.tasks += point.replications * (log.tasks_before(point.slots) if log else cells)
        self._latest_slots = point.slots
        checklist.check_runs(self.scenario, case, self.runs, self._planned)
        physical = {pair for pair in case.values.items() if pair[0].startswith(PHYSICAL)}
        is_new = not (self._to_judge and physical <= self._judged_values)
        if is_new and len(self._to_judge) < _MAX_JUDGED:
            self._judged_values |= physical
            self._to_judge.append(replace(case, world=replace(case.world)))  # without its arrays
        for workload, replication in product(case.workloads, range(point.replications)):
            key = _measurement_key(case, workload, replication)
            self._to_measure.setdefault(key, (point, workload, replication))

    @property
    def warnings(self) -> list[str]:
        """What is known to be doubtful before any run."""
        return list(self._warnings)

    def prepare(self, progress: Progress = no_progress) -> None:
        """Fit a workload for each setting, and replication if it is random. Then check prices."""
        for done, (key, (point, workload, replication)) in enumerate(self._to_measure.items()):
            progress("Fitting workloads", done, len(self._to_measure))
            self._measurements[key] = measurement = _measure(point, workload, replication)
            self.notes |= dict.fromkeys(f"{workload.label}: {n}" for n in measurement.notes)
        fitted = (job.case.world for job in self.jobs()) if self._measurements else ()
        judged = [replace(c.world, measured=self._measured(c, 0)[0]) for c in self._to_judge]
        self._warn(checklist.check_prices(fitted, judged))

    def jobs(self, finished: Container[int] = ()) -> Iterator[Job]:
        """Yield the runs that are not finished, numbered in the order of `runs.csv`."""
        scripts = tuple(self.cases.resolver.scripts.values())
        index, mapped = -1, set[object]()
        points = (self.cases.resolve(self._sweep.parse(c), c) for c in self._sweep)
        for case in (case for point in points for case in point.cases):
            radio = tuple(p for p in case.values.items() if _CHANGES_COVERAGE.fullmatch(p[0]))
            if is_new := len(mapped) < _MAX_MAPS and radio not in mapped:
                mapped.add(radio)
            for replication in range(case.world.scenario.replications):
                index += 1
                if index not in finished:
                    costs, figures = self._measured(case, replication)
                    world = replace(case.world, replication=replication, measured=costs)
                    own, maps = replace(case, world=world, workloads=()), is_new and not replication
                    yield Job(index, own, figures, scripts, maps_coverage=maps)

    def document(self) -> dict[str, Any]:
        """The scenario as plain values, with every default filled in."""
        document = _as_text(plain(self.scenario.model_dump()))
        document["inputs"] = {name: f.kept_at for name, f in self.cases.resolver.files.items()}
        return {key: value for key, value in document.items() if value != {}}

    def _measured(self, case: Case, replication: int) -> tuple[dict[str, Costs], dict[str, float]]:
        costs: dict[str, Costs] = {}
        figures: dict[str, float] = {}
        for workload in case.workloads:
            name = workload.label
            measurement = self._measurements[_measurement_key(case, workload, replication)]
            costs[name] = measurement.cost
            figures |= {f"type.{name}.{n}": value for n, value in measurement.figures.items()}
        return costs, figures


def _measurement_key(case: Case, workload: Plugin, replication: int) -> object:
    random = getattr(workload.definition, "random", False)
    return workload.setting, case.world.scenario.seed, replication if random else 0


def _measure(scenario: Scenario, workload: Plugin, replication: int) -> Measurement:
    name, rng = workload.label, stream(scenario.seed, replication, "workload")
    try:
        measurement: Measurement = workload.bound()().measure(rng)
        cost = measurement.cost if isinstance(measurement, Measurement) else None
        if not all(isinstance(c, CostRecord) for c in (cost if type(cost) is tuple else [cost])):
            raise PluginError(
                "measure must return a Measurement that holds a CostRecord, or a list of them."
            )
        return replace(measurement, figures={n: float(v) for n, v in measurement.figures.items()})
    except InputError as error:
        raise scenario.origin.error(("tasks", "types", name), str(error)) from None
    except Exception as error:
        raise PluginError(f"the workload of type '{name}' failed.\n{Failure.of(error)}") from error


def _written_out(entry: dict[str, Any], key: str) -> dict[str, Any]:
    """An instance's entry as its class and options, if these say all that there is to it."""
    instance = entry[key]
    options, kind = instance.options, type(instance.original)
    # In an entry, `k` would also set privacy.k, and `label` would rename it.
    written = {name: v for name, v in options.items() if name not in PolicyEntry.model_fields}
    if all(isinstance(value, bool | int | float | str | None) for value in written.values()):
        with suppress(Exception):
            if state_fingerprint(kind(**written)) == state_fingerprint(instance.original):
                return {key: kind, **written, **entry} | {key: kind}
    return entry


def _as_text(value: Any) -> Any:
    """Name the classes and other objects that a scenario built in Python may hold."""
    if isinstance(value, dict):
        for key in ("use", "workload"):
            if isinstance(value.get(key), Instance):
                value = _written_out(value, key)
        return {name: _as_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    if isinstance(value := as_stored(value), StoredFrame):
        return str(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    return reference_to(value) if hasattr(value, "__qualname__") else repr(value)
