"""Carries a plan out: runs what is missing, keeps each run as it ends, and reports failures."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from warnings import warn

from mecsim.errors import MecsimWarning
from mecsim.experiment.analysis.remarks import unseen_waits, unused_cloud, unused_modem
from mecsim.experiment.plan import Plan, Progress
from mecsim.experiment.running.execution import execute
from mecsim.experiment.running.finished_runs import FinishedRuns, RunsInMemory, as_frame
from mecsim.experiment.running.job import FinishedRun
from mecsim.experiment.running.pools import core_count
from mecsim.experiment.storage.folder import Folder
from mecsim.experiment.storage.manifest import results_in
from mecsim.experiment.storage.results import Results
from mecsim.outputs import write_bytes

_POINTS_NAMED = 10
_ERRORS_SHOWN = 5


class Failures:
    """The failed runs, grouped by their error, in bounded space."""

    def __init__(self) -> None:
        self.count = 0
        self._counts: Counter[str] = Counter()
        self._points: dict[str, list[str]] = {}

    def add(self, point: str, error: str) -> None:
        self.count += 1
        if error in self._points or len(self._points) < _ERRORS_SHOWN:
            self._counts[error] += 1
            if self._counts[error] <= _POINTS_NAMED:
                self._points.setdefault(error, []).append(point)

    def __str__(self) -> str:
        paragraphs = []
        for error, points in self._points.items():
            lines = [f"At {point}" for point in sorted(points)]
            if unnamed := self._counts[error] - len(points):
                lines.append(f"and {unnamed} more")
            paragraphs.append("\n".join([*lines, error]))
        if others := self.count - self._counts.total():
            paragraphs.append(f"{others} more failed in other ways.")
        return "\n\n".join(paragraphs)


def carry_out(
    plan: Plan,
    folder: Folder | None,
    workers: int | None,
    executor: Executor | None,
    progress: Progress,
    meanwhile: Callable[[], None] | None = None,
) -> tuple[Results | None, Failures]:
    """Return the results of the runs that finished, if any did, and the failures.

    `meanwhile` is called once, when the workers are busy and this process has only to wait.
    """
    failures = Failures()
    if folder and folder.manifest.finished == plan.runs:
        return results_in(folder.path, folder.manifest), failures
    records = _finished_in(folder) if folder else RunsInMemory()
    trace = folder.path.resolve() / "trace" if folder and folder.manifest.trace else None
    kinds = {key: axis.kind for key, axis in plan.cases.axes.items()}
    jobs = (replace(job, trace=trace, swept_kinds=kinds) for job in plan.jobs(records))
    if executor is None:
        workers = max(min(workers or core_count(), plan.runs - len(records)), 1)

    progress("Running", len(records), plan.runs)
    with closing(execute(jobs, workers, executor)) as outcomes:
        for done, (job, outcome) in enumerate(outcomes, start=len(records) + 1):
            if isinstance(outcome, FinishedRun):
                if trace:
                    for name, content in outcome.trace.items():
                        write_bytes(trace.parent / name, content)
                records.add(job.index, outcome)
            else:
                point = ", ".join(f"{key}={value}" for key, value in job.identity.items())
                failures.add(point, str(outcome))
            progress("Running", done, plan.runs)
            if meanwhile:
                meanwhile()
                meanwhile = None

    if not records:
        return None, failures
    remarks = chain(
        unseen_waits(plan.scenario, records.parts("runs")),
        unused_modem(plan.scenario, records.parts("runs")),
        unused_cloud(plan.scenario),
    )
    warnings = list(dict.fromkeys(chain(plan.warnings, records.warnings(), remarks)))
    if failures.count:
        warnings.append(f"{failures.count} of {plan.runs} runs failed and are missing here.")
    if folder:
        progress("Writing tables", 0, 1)
        return folder.write_tables(records, warnings), failures
    read = partial(as_frame, records, list(plan.cases.axes))
    axes, columns = plan.cases.axes, plan.cases.columns
    return Results(plan.document(), axes, list(plan.notes), warnings, None, read, columns), failures


def _finished_in(folder: Folder) -> FinishedRuns:
    records = folder.finished_runs()
    if records.unusable:
        doubt = f"{records.unusable} saved runs are damaged, or are another experiment's"
        warn(f"{folder.checkpoints}: {doubt}. They are run again.", MecsimWarning, stacklevel=4)
    return records
