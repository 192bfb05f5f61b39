"""Carries a job to a worker that may have neither our disk nor the user's code.

Pickles pass only between the coordinator and its own workers, and are never stored.
"""

import io
import marshal
import pickle
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle

from mecsim.experiment.plugins.resolver import Plugin
from mecsim.experiment.plugins.scripts import Script
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.running.job import FinishedRun, Job, perform
from mecsim.inputs.schema.validation import Origin


class Parcel(NamedTuple):
    scripts: tuple[Script, ...]
    job: bytes
    shared_disk: bool


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # Left to itself, cloudpickle erases the file names that a traceback needs.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def pack(job: Job, *, shared_disk: bool) -> Parcel:
    case = job.case
    if not shared_disk:
        case = replace(
            case,
            policy=_with_large_files(case.policy),
            metrics=tuple(map(_with_large_files, case.metrics)),
            processes=tuple(map(_with_large_files, case.processes)),
            city={name: _with_large_files(plugin) for name, plugin in case.city.items()},
        )
    scenario = case.world.scenario
    scenario = scenario.typed_at(Origin(scenario.origin.file))  # its line numbers are dead weight
    case = replace(case, world=replace(case.world, scenario=scenario))
    _Pickler(pickled := io.BytesIO()).dump(replace(job, case=case, scripts=()))
    return Parcel(job.scripts, pickled.getvalue(), shared_disk)


def _with_large_files(plugin: Plugin) -> Plugin:
    files = dict(plugin.files)
    for name, file in plugin.files.items():
        if file.content is None and not file.path.is_dir():
            files[name] = replace(file, content=file.path.read_bytes())
    return replace(plugin, files=files)


def perform_parcel(
    scripts: tuple[Script, ...], pickled: bytes, shared_disk: bool
) -> FinishedRun | Failure:
    try:
        for script in scripts:  # first, since the job refers to what they define
            script.module()
        job = pickle.loads(pickled)
    except Exception as error:
        return Failure.of(error)
    if shared_disk or not job.trace:
        return perform(job)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        outcome = perform(replace(job, trace=scratch / "trace"))
        if isinstance(outcome, Failure):
            return outcome
        written = (scratch / "trace").rglob("*.parquet")
        trace = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in written}
        return replace(outcome, trace=trace)
