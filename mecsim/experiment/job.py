"""One run, and the rows that it gives."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mecsim.engine.series import ratio
from mecsim.engine.simulation import Simulation
from mecsim.errors import PluginError
from mecsim.experiment.case_grid import Case
from mecsim.experiment.snapshots import Script
from mecsim.experiment.tracebacks import Failure
from mecsim.model.arrays import Integers

Columns = dict[str, list[Any]]

_MAX_MEMBERS_SHOWN = 20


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

    @property
    def identity(self) -> dict[str, Any]:
        case = self.case
        return {**case.values, "policy": case.policy.label, "replication": case.world.replication}


def perform(job: Job) -> FinishedRun | Failure:
    try:
        with TemporaryDirectory() as scratch:
            return _simulate(job, Path(scratch))
    except (Exception, SystemExit) as error:
        return Failure.of(error)


def _simulate(job: Job, scratch: Path) -> FinishedRun:
    case = job.case
    policy = case.policy.bound(scratch)()
    metrics = [metric.bound(scratch)() for metric in case.metrics]
    with ExitStack() as stack:
        listeners = []
        if job.trace:
            from mecsim.engine.trace import tracing

            writer = tracing(job.trace, job.index, case.policy.label, case.world)
            listeners.append(stack.enter_context(writer))
        processes = [process.bound(scratch) for process in case.processes]
        simulation = Simulation(
            case.world, case.policy.label, policy, case.privacy, metrics, processes, listeners
        )
        simulation.run()

    ledger = simulation.ledger
    service = simulation.node.service if simulation.node else None
    row = {"k": case.privacy.k, **ledger.overall(service), **job.figures}
    for plugin, metric in zip(case.metrics, metrics, strict=True):
        for name, value in _values_of(metric, plugin.label).items():
            taken = name in row or name in job.identity
            row[f"{plugin.label}.{name}" if taken else name] = value
    groups = _groups_of(policy, case)
    own_series = {f"policy.{name}": means for name, means in simulation.own_series.means().items()}
    tables: dict[str, Mapping[str, Any]] = {
        "runs": {name: [value] for name, value in row.items()},
        "devices": _describe_devices(case, groups) | ledger.by_device(),
        "types": {"type": list(case.world.types), **ledger.by_type(service)},
        "series": ledger.over_time() | own_series,
        "shares": _first_group(simulation, groups) if case.world.replication == 0 else {},
    }
    as_lists = {
        table: {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in columns.items()}
        for table, columns in tables.items()
    }
    return FinishedRun(job.identity, as_lists, list(simulation.warnings))


def _values_of(metric: Any, label: str) -> dict[str, float]:
    result = metric.result()
    try:
        return {str(name): float(value) for name, value in result.items()}
    except (AttributeError, TypeError, ValueError):
        raise PluginError(f"metric '{label}' must return names with numbers: {result!r}") from None


def _groups_of(policy: Any, case: Case) -> Integers | None:
    if policy.groups is None:
        return None
    groups = np.asarray(policy.groups)
    if groups.shape != (case.world.device_count,) or groups.dtype.kind not in "iu":
        raise PluginError(f"policy '{case.policy.label}': groups must hold an integer a device.")
    return groups


def _describe_devices(case: Case, groups: Integers | None) -> dict[str, Any]:
    world, count = case.world, case.world.device_count
    return {
        "device": np.arange(count),
        **({"user": list(world.usage.users[:count])} if world.usage else {}),
        "class": np.array(list(world.classes), dtype=object)[world.device_class],
        "group": [None] * count if groups is None else groups,
        "mean_gain": world.mean_gains(),
    }


def _first_group(simulation: Simulation, groups: Integers | None) -> dict[str, Any]:
    """The upload shares of the first device's group: expected with no privacy, and as seen."""
    if groups is None:
        return {}
    members = np.flatnonzero(groups == groups[0])[:_MAX_MEMBERS_SHOWN]
    context, uploads = simulation.context, simulation.ledger.uploads()[members]
    return {
        "device": members.repeat(context.type_count),
        "type": list(context.type_names) * len(members),
        "share_before": context.upload_shares[members].ravel(),
        "share_after": ratio(uploads, uploads.sum(axis=1, keepdims=True)).ravel(),
    }
