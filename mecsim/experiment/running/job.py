"""One run, and the rows that it gives."""

import gc
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from operator import contains
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mecsim.engine.accounting.columns import columns_of
from mecsim.engine.accounting.task_book import Book
from mecsim.engine.city.coverage_grid import coverage_grid
from mecsim.engine.context import context_of
from mecsim.engine.orders.switches import UndeclaredAttach
from mecsim.engine.playing import play
from mecsim.engine.simulation import Simulation
from mecsim.engine.watching.pseudonyms import UndeclaredRenames
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.experiment.plugins.scripts import Script
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.resolving.cases import Case
from mecsim.experiment.resolving.cities import makers_of
from mecsim.experiment.running.exposure import add_exposure
from mecsim.experiment.running.metric_results import Tables, add_results
from mecsim.model.jit.arrays import Integers, ratio
from mecsim.model.plugins.bases import Policy

Columns = dict[str, list[Any]]

_MAX_MEMBERS_SHOWN = 20
_NO_GROUP = -1
_WORTH_COLLECTING = 20_000  # devices; a full collection takes about a tenth of a second
_UNDECLARED = {UndeclaredAttach: "attaches", UndeclaredRenames: "renames"}


@dataclass(frozen=True)
class FinishedRun:
    """What a finished run adds to each table."""

    identity: dict[str, Any]  # the swept values, the policy and the replication
    tables: dict[str, Columns]
    warnings: list[str]
    trace: dict[str, bytes] = field(default_factory=dict)  # from a worker with its own disk


@dataclass(frozen=True)
class Job:
    index: int
    case: Case
    figures: Mapping[str, float]  # the workloads'
    scripts: tuple[Script, ...]
    trace: Path | None = None
    swept_kinds: Mapping[str, str] = field(default_factory=dict)  # by key, for the trace
    maps_coverage: bool = False

    @property
    def identity(self) -> dict[str, Any]:
        case = self.case
        return {**case.values, "policy": case.policy.label, "replication": case.world.replication}


def perform(job: Job) -> FinishedRun | Failure:
    try:
        with TemporaryDirectory() as scratch:
            tables, warnings = _simulate(job, Path(scratch))
        return FinishedRun(job.identity, _as_lists(tables), warnings)
    except (Exception, SystemExit) as error:
        return Failure.of(error)
    finally:
        # A simulation's parts refer to one another, so its arrays would outlive it by many runs.
        gc.collect(2 if job.case.world.device_count >= _WORTH_COLLECTING else 1)


class Trial:
    """A job's simulation with its metrics, for a policy or an agent to step."""

    def __init__(
        self,
        job: Job,
        scratch: Path | None = None,
        book: Book | None = None,
        policy: Policy | None = None,
    ) -> None:
        case, world = job.case, replace(job.case.world)  # a copy, whose arrays end with the run
        if world.city:
            world = replace(world, city=replace(world.city, **makers_of(case.city, scratch)))
        if case.propagation:
            world = replace(world, propagation=case.propagation.bound(scratch))
        if case.server:
            world = replace(world, server=case.server.bound(scratch))
        if policy and world.catalogue.variants:
            world = _with_fixed_variants(world, case, policy)
        self._job, self._case = job, replace(case, world=world)
        self._metrics = [metric.bound(scratch)() for metric in case.metrics]
        processes = [process.bound(scratch) for process in case.processes]
        self.simulation = Simulation(
            world, case.policy.label, case.privacy, self._metrics, processes, book
        )

    @property
    def warnings(self) -> list[str]:
        return [*self.simulation.warnings, *self._case.world.radio_doubts]

    def tables(
        self, groups: Integers | None = None, extra: Mapping[str, float] | None = None
    ) -> dict[str, dict[str, Any]]:
        """The finished run's columns, by table. `extra` are the policy's own."""
        job, case, tables = self._job, self._case, self.simulation.tables()
        tables |= {
            "runs": {
                "k": [case.privacy.k],
                **tables["runs"],
                **_describe_groups(groups, case.privacy.k),
                **{n: [v] for n, v in (extra or {}).items()},
                **{n: [v] for n, v in job.figures.items()},
            },
            "devices": _describe_devices(case, groups) | tables["devices"],
            "types": {"type": list(case.world.types), **tables["types"]},
            "shares": _first_group(self.simulation, groups) if case.world.replication == 0 else {},
            "coverage": coverage_grid(case.world) if job.maps_coverage else {},
        }
        labels, slots = {}, len(case.world.measured_slots)
        for plugin, metric in zip(case.metrics, self._metrics, strict=True):
            labels[id(metric)] = plugin.label
            add_results(tables, plugin.label, metric.result(), slots, job.identity)
        if case.server:
            result = self.simulation.server_result()
            add_results(tables, "server", result, slots, job.identity, "server: result")
        watches = [(labels[id(watch.observer)], watch) for watch in self.simulation.watches]
        add_exposure(tables, watches, case.world)
        return tables


def _simulate(job: Job, scratch: Path, declared: tuple[str, ...] = ()) -> tuple[Tables, list[str]]:
    """A run starts again if its policy does what the engine had to be told of beforehand."""
    policy = job.case.policy.bound(scratch)()
    vars(policy).update(dict.fromkeys(declared, True))
    try:
        return _played(job, policy, scratch)
    except (UndeclaredAttach, UndeclaredRenames) as surprise:
        if (flag := _UNDECLARED[type(surprise)]) in declared:
            raise
    return _simulate(job, scratch, (*declared, flag))


def _played(job: Job, policy: Policy, scratch: Path) -> tuple[Tables, list[str]]:
    case = job.case
    with _book_for(job) as book:
        trial = Trial(job, scratch, book, policy)
        play(trial.simulation, policy)
        tables = trial.tables(_groups_of(policy, case), policy.extra_columns())
    return tables, trial.warnings


def _as_lists(tables: Tables) -> dict[str, Columns]:
    return {
        table: {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in columns.items()}
        for table, columns in tables.items()
    }


def _with_fixed_variants(world: World, case: Case, policy: Policy) -> World:
    context = context_of(world, case.privacy, world.stream("policy"), lambda _: None)
    if (asked := policy.fixed_variants(context)) is None:
        return world
    allowed = [(None, *range(len(own))) for own in context.variants]
    if len(asked) != len(allowed) or not all(map(contains, allowed, asked)):
        raise PluginError(
            f"policy '{case.policy.label}': fixed_variants must give a variant's number or None "
            f"for each type, not {asked!r}."
        )
    return replace(world, fixed_variants=tuple(n if n is None else int(n) for n in asked))


def _book_for(job: Job) -> AbstractContextManager[Book]:
    if not job.trace:
        return nullcontext(Book())
    from mecsim.engine.accounting.trace import tracing

    case = job.case
    swept = {key: (kind, case.values.get(key)) for key, kind in job.swept_kinds.items()}
    return tracing(job.trace, job.index, case.policy.label, swept, case.world)


def _groups_of(policy: Any, case: Case) -> Integers | None:
    if policy.groups is None:
        return None
    groups = np.asarray(policy.groups)
    if groups.shape != (case.world.device_count,) or groups.dtype.kind not in "iu":
        raise PluginError(f"policy '{case.policy.label}': groups must hold an integer a device.")
    return groups


def _describe_groups(groups: Integers | None, k: int) -> dict[str, Any]:
    if groups is None:  # empty, so that the order of the columns is the same for any policies
        return {"smallest_group": [np.nan], "undersized_share": [np.nan]}
    return columns_of({"group_sizes": np.unique(groups, return_counts=True)[1], "k": k})


def _describe_devices(case: Case, groups: Integers | None) -> dict[str, Any]:
    world, count = case.world, case.world.device_count
    labels = [_NO_GROUP] * count if groups is None else groups.tolist()
    named = world.usage or (world.city and world.city.tracks)
    return {
        "device": np.arange(count),
        **({"user": list(named.users[:count])} if named else {}),
        "class": np.array(list(world.classes), dtype=object)[world.device_class],
        "group": [None if label == _NO_GROUP else label for label in labels],
        "mean_gain": world.mean_gains,
    }


def _first_group(simulation: Simulation, groups: Integers | None) -> dict[str, Any]:
    """The upload shares of the first device's group: expected with no privacy, and as seen."""
    if groups is None or not len(grouped := groups[groups != _NO_GROUP]):
        return {}
    members = np.flatnonzero(groups == grouped[0])[:_MAX_MEMBERS_SHOWN]
    context, uploads = simulation.context, simulation.totals.uploads()[members]
    return {
        "device": members.repeat(context.type_count),
        "type": list(context.type_names) * len(members),
        "share_before": context.upload_shares[members].ravel(),
        "share_after": ratio(uploads, uploads.sum(axis=1, keepdims=True)).ravel(),
    }
