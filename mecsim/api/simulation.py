"""Loading, running and sweeping scenarios."""

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from mecsim.errors import InputError, MecsimWarning, RunsFailed
from mecsim.experiment.plan import Plan, Progress, no_progress
from mecsim.experiment.running.execution import dask_executor
from mecsim.experiment.running.head_start import head_start
from mecsim.experiment.running.pools import core_count
from mecsim.experiment.running.runner import carry_out
from mecsim.experiment.storage.folder import (
    DEFAULT,
    Folder,
    default_folder,
    open_folder,
    require_usable,
)
from mecsim.experiment.storage.results import Results
from mecsim.inputs import loading
from mecsim.inputs.loading import ScenarioLike
from mecsim.inputs.schema.scenario import Scenario


def load(source: ScenarioLike, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read and validate a scenario from a path or a mapping, with overrides by dotted key."""
    return Plan(loading.load(source, overrides)).scenario


def run(
    scenario: ScenarioLike,
    jobs: int | None = 1,
    *,
    out: str | PathLike[str] | None = None,
    trace: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    plots: bool = True,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Run every policy and replication, at every point if the scenario has a sweep.

    Nothing is written unless `out` names a folder. `jobs=None` uses all cores; `executor` or a
    Dask `scheduler` address is used in their place. `progress(stage, done, total)` is called as
    work ends. If some runs fail the others still finish, and `RunsFailed` holds their results.
    """
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"jobs must be a whole number of at least 1, not {jobs!r}.")
    if resume and overwrite:
        raise InputError("choose either resume or overwrite.")
    if executor and scheduler:
        raise InputError("choose either an executor or a scheduler.")
    if out is None and (trace or resume):
        raise InputError("trace and resume need a folder. Pass out=.")
    scenario = loading.load(scenario)
    if out is not None:
        require_usable(DEFAULT if out is DEFAULT else Path(out))
    plan = Plan(scenario, progress)
    with ExitStack() as stack:
        if scheduler:
            executor = stack.enter_context(dask_executor(scheduler))
        cores = jobs or core_count()
        with head_start(plan, 1 if executor else cores):
            plan.prepare(progress)
        for text in plan.warnings:  # while there is still time to stop
            warnings.warn(text, MecsimWarning, stacklevel=2)
        if out is DEFAULT:
            out = default_folder(plan.scenario.name, resume=resume, overwrite=overwrite)
        folder = None
        if out is not None:
            opened = open_folder(Path(out), plan, trace=trace, resume=resume, overwrite=overwrite)
            folder = stack.enter_context(opened)
        meanwhile = _load_drawing if folder and plots else None
        try:
            results, failures = carry_out(plan, folder, jobs, executor, progress, meanwhile)
        except (KeyboardInterrupt, OSError) as stop:
            if folder:
                stop.add_note(f"The finished runs are kept in {folder.path}. Go on with --resume.")
            raise
        if results and folder and plots:
            progress("Drawing", 0, 1)
            _draw(folder, results, cores)
    if failures.count or results is None:
        error = RunsFailed(f"{failures.count} of {plan.runs} runs failed.\n\n{failures}")
        error.results = results
        raise error
    for text in results.warnings:
        if text not in plan.warnings:
            warnings.warn(text, MecsimWarning, stacklevel=2)
    return results


def _load_drawing() -> None:
    with suppress(Exception):  # `_draw` meets it again, and says so
        import_module("mecsim.report.publish")


def _draw(folder: Folder, results: Results, workers: int) -> None:
    """A fault in drawing neither hides a run's error nor withholds the results."""
    try:
        from mecsim.report.publish import publish

        publish(folder, results, workers=workers)
    except Exception as error:
        doubt = f"The tables are saved, but the report could not be made: {error!r}"
        warnings.warn(doubt, MecsimWarning, stacklevel=3)


def sweep(
    scenario: ScenarioLike,
    vary: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    **options: Any,
) -> Results:
    """Run a grid over dotted keys, on top of the scenario's own sweep. The options are `run`'s."""
    return run(loading.load(scenario, loading.as_sweep(vary or {})), jobs, **options)
