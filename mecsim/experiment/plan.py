"""An experiment, validated whole before its first run: points × policies × replications."""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mecsim.engine.columns import COLUMNS
from mecsim.engine.limits import check_deadlines
from mecsim.engine.streams import stream
from mecsim.errors import InputError, PluginError, suggestion
from mecsim.experiment.case_grid import Case, CaseGrid
from mecsim.experiment.columns import STRONGEST
from mecsim.experiment.feasibility import doubts
from mecsim.experiment.job import Job
from mecsim.experiment.plugins import Plugin, reference_to
from mecsim.experiment.slips import PHYSICAL
from mecsim.experiment.snapshots import state_fingerprint
from mecsim.experiment.tracebacks import Failure
from mecsim.inputs.frames import StoredFrame, as_stored
from mecsim.inputs.instances import Instance
from mecsim.inputs.loading import plain
from mecsim.inputs.scenario import PolicyEntry, Scenario
from mecsim.model.workload import CostRecord, Measurement

MAX_RUNS = 1_000_000
_MAX_JUDGED = 1000
_PROFILES = ("time_s", "latency_s", "index")  # what the other tables run along

Progress = Callable[[str, int, int], None]  # the stage, and how many of how many are done


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Plan:
    def __init__(self, scenario: Scenario, progress: Progress = no_progress) -> None:
        self.scenario = scenario
        self.cases = CaseGrid(scenario)
        self.notes: dict[str, None] = {}  # the workloads' remarks
        self._impossible: dict[str, None] = {}
        self.runs = 0
        self.tasks = 0  # at most
        self._to_measure: dict[object, tuple[Case, Plugin, int]] = {}
        self._measurements: dict[object, Measurement] = {}
        self._to_judge: list[Case] = []  # the first to have each swept value
        seen: set[int] = set()
        values_seen: set[object] = set()
        for case in self.cases.checked(partial(progress, "Checking")):
            point = case.world.scenario
            self.runs += point.replications
            self.tasks += point.replications * point.slots * case.world.device_count
            if self.runs > MAX_RUNS:
                problem = f"there are more runs than the limit of {MAX_RUNS:,}"
                raise scenario.origin.error(("replications",), problem)
            if (identity := hash((case.policy.label, repr(case.values)))) in seen:
                problem = f"the point {dict(case.values)} comes twice. Remove the repeated value"
                raise scenario.origin.error(("sweep",), problem)
            seen.add(identity)
            physical = {pair for pair in case.values.items() if pair[0].startswith(PHYSICAL)}
            is_new = not (self._to_judge and physical <= values_seen)
            if is_new and len(self._to_judge) < _MAX_JUDGED:
                values_seen |= physical
                self._to_judge.append(case)
            for workload in case.workloads:
                for replication in range(point.replications):
                    key = _measurement_key(case, workload, replication)
                    self._to_measure.setdefault(key, (case, workload, replication))
        self._check_figures()
        if scenario.tasks.replay and not scenario.sweep:
            self.scenario = scenario.lasting(point.slots)

    @property
    def warnings(self) -> list[str]:
        """What is known to be doubtful before any run."""
        return list(self.cases.warnings | self._impossible)

    def prepare(self, progress: Progress = no_progress) -> None:
        """Fit the workloads, and then see what the scenario's prices make possible."""
        self._measure_workloads(progress)
        worlds = [replace(c.world, measured=self._measured(c, 0)[0]) for c in self._to_judge]
        self._impossible = dict.fromkeys(doubts(worlds))

    def _measure_workloads(self, progress: Progress) -> None:
        """Run each workload once for each distinct setting, and replication if it is random."""
        for done, (key, (case, workload, replication)) in enumerate(self._to_measure.items()):
            progress("Fitting workloads", done, len(self._to_measure))
            self._measurements[key] = measurement = _measure(case, workload, replication)
            self.notes |= dict.fromkeys(f"{workload.label}: {n}" for n in measurement.notes)
        if self._measurements:
            for job in self.jobs():
                check_deadlines(job.case.world)

    def jobs(self, finished: Container[int] = ()) -> Iterator[Job]:
        """Yield the runs that are not finished, numbered in the order of `runs.csv`."""
        scripts = tuple(self.cases.resolver.scripts.values())
        index = -1
        for case in self.cases:
            for replication in range(case.world.scenario.replications):
                index += 1
                if index not in finished:
                    costs, figures = self._measured(case, replication)
                    world = replace(case.world, replication=replication, measured=costs)
                    yield Job(index, replace(case, world=world, workloads=()), figures, scripts)

    def document(self) -> dict[str, Any]:
        """The scenario as plain values, with every default filled in."""
        document = _as_text(plain(self.scenario.model_dump()))
        document["inputs"] = {name: f.kept_at for name, f in self.cases.resolver.files.items()}
        return {key: value for key, value in document.items() if value != {}}

    def _measured(
        self, case: Case, replication: int
    ) -> tuple[dict[str, CostRecord], dict[str, float]]:
        costs: dict[str, CostRecord] = {}
        figures: dict[str, float] = {}
        for workload in case.workloads:
            name = workload.label
            measurement = self._measurements[_measurement_key(case, workload, replication)]
            costs[name] = measurement.cost
            figures |= {f"type.{name}.{n}": value for n, value in measurement.figures.items()}
        return costs, figures

    def _check_figures(self) -> None:
        scenario, swept = self.scenario, list(self.cases.axes)
        # Only the run can tell which columns a plug-in adds.
        open_ended = any(":" in str(m.use) or not isinstance(m.use, str) for m in scenario.metrics)
        for position, figure in enumerate(scenario.figures):
            for name in filter(None, (figure.x, figure.y, figure.colour, figure.bound)):
                known = [*swept, "policy", *COLUMNS, *self.cases.columns, *_PROFILES, STRONGEST]
                is_open = open_ended or figure.x in _PROFILES or name.startswith("type.")
                if name not in known and not is_open:
                    problem = f"'{name}' is no metric or swept key. {suggestion(name, known)}"
                    if not _is_scenario_key(scenario, name):
                        raise scenario.origin.error(("figures", position), problem)


def _is_scenario_key(scenario: Scenario, name: str) -> bool:
    """A figure may be of a key that an override has fixed. It is then left out."""
    return name.partition(".")[0] in type(scenario).model_fields


def _measurement_key(case: Case, workload: Plugin, replication: int) -> object:
    random = getattr(workload.definition, "random", False)
    return workload.setting, case.world.scenario.seed, replication if random else 0


def _measure(case: Case, workload: Plugin, replication: int) -> Measurement:
    scenario, name = case.world.scenario, workload.label
    rng = stream(scenario.seed, replication, "workload")
    try:
        measurement = workload.bound()().measure(rng)
        if not (isinstance(measurement, Measurement) and isinstance(measurement.cost, CostRecord)):
            raise PluginError("measure must return a Measurement that holds a CostRecord.")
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
