"""Chooses what a timeline shows: a run of each policy, a few devices, and a span of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mecsim.engine.accounting.trace_columns import column_of_key
from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.experiment.storage.trace_files import HOW_TO_TRACE, TraceFiles
from mecsim.inputs.schema import units
from mecsim.inputs.schema.validation import validated_number
from mecsim.report.figures.curves import describe, fix_at_first

Time = float | str | None  # in seconds, or with a unit

MARGIN = 0.03  # of the span, shown before its start

_USUAL_DEVICES, _MOST_OF_A_GROUP, _MAX_DEVICES = 5, 10, 30
_MAX_ROWS = 5000  # of tasks and fakes in one panel
# The usual span holds so many tasks, but no more deadlines or fewer slots than these.
_USUAL_TASKS, _MOST_DEADLINES, _FEWEST_SLOTS = 12, 15, 6


@dataclass(frozen=True)
class Scene:
    """What some devices did under one policy."""

    policy: str
    devices: list[int]
    tasks: pd.DataFrame
    fakes: pd.DataFrame


@dataclass(frozen=True)
class Scenes:
    by_policy: list[Scene]
    start: float
    span: float
    fixed: str  # the values at which the swept keys were held


def chosen_scenes(
    results: Results,
    devices: Sequence[int] | None,
    start: Time,
    span: Time,
    replication: int,
    where: Where,
) -> Scenes:
    tasks, fakes = results.trace_files(), results.trace_files(fakes=True)
    runs, fixed = _runs(results, replication, where)
    shown = _devices(results, runs, devices)
    arrivals = [_arrivals(tasks, run, own) for run, own in zip(runs, shown, strict=True)]
    slot = float(runs[0].get(column_of_key("slot"), results.scenario["slot"]))
    begins, lasts = _span(pd.concat(arrivals), start, span, slot)
    # What arrives just as the span ends would be a sliver at the edge.
    visible, scenes = (begins - MARGIN * lasts, begins + 0.999 * lasts), []
    for run, own in zip(runs, shown, strict=True):
        rows = [files.read(run, own, visible) for files in (tasks, fakes)]
        if (count := sum(map(len, rows))) > _MAX_ROWS:
            problem = f"{count:,} tasks and fakes are too many to draw"
            raise InputError(f"{problem}. Choose a shorter span, or fewer devices.")
        scenes.append(Scene(run["policy"], own, *rows))
    return Scenes(scenes, begins, lasts, fixed)


def _runs(results: Results, replication: int, where: Where) -> tuple[list[dict[str, Any]], str]:
    """One for each policy, as the values that its rows of the trace have."""
    rows, fixed = rows_at(results.runs, results.axes, where), {}
    if replication not in (done := rows["replication"].tolist()):
        raise InputError(f"there is no replication {replication}. They go from 0 to {max(done)}.")
    rows = rows[rows["replication"] == replication]
    for key in results.axes:
        if rows[key].notna().any():
            rows, fixed[key] = fix_at_first(rows, key)
    runs = rows[["policy", "replication", *results.axes]].rename(
        columns={key: column_of_key(key) for key in results.axes}
    )
    known = [{str(k): v for k, v in run.items() if pd.notna(v)} for run in runs.to_dict("records")]
    return known, describe(results, fixed)


def _devices(
    results: Results, runs: list[dict[str, Any]], asked: Sequence[int] | None
) -> list[list[int]]:
    """By run. A policy that forms no groups borrows another's, so that they can be compared."""
    table = results.devices.rename(columns={key: column_of_key(key) for key in results.axes})
    groups = [table.loc[(table[list(r)] == list(r.values())).all(axis=1), "group"] for r in runs]
    count = min(map(len, groups))
    if asked is not None:
        for device in asked:
            if not isinstance(device, int | np.integer) or not 0 <= device < count:
                raise InputError(f"there is no device {device!r}. They go from 0 to {count - 1}.")
        if not 0 < len(asked := list(dict.fromkeys(map(int, asked)))) <= _MAX_DEVICES:
            raise InputError(f"a timeline shows 1 to {_MAX_DEVICES} devices, not {len(asked)}.")
        return [asked] * len(runs)
    members: list[list[int]] = [
        np.flatnonzero(own == own.iloc[0])[:_MOST_OF_A_GROUP].tolist() if own.notna().all() else []
        for own in groups
    ]
    borrowed = next(filter(None, members), list(range(min(count, _USUAL_DEVICES))))
    return [own or borrowed for own in members]


def _arrivals(tasks: TraceFiles, run: dict[str, Any], devices: list[int]) -> pd.DataFrame:
    columns = ["time_s", "device", "deadline_s", "upload_start_s"]
    unkeyed = {name: run[name] for name in ("policy", "replication")}
    if "time_s" in tasks.columns:
        rows = tasks.read(run, devices, columns=columns)
        known = rows if len(rows) else tasks.read(unkeyed, devices, columns=["time_s"])
        if known["time_s"].notna().all():
            return rows
    raise InputError(f"this trace is from an earlier release, and has no times. {HOW_TO_TRACE}")


def _span(arrivals: pd.DataFrame, start: Time, span: Time, slot: float) -> tuple[float, float]:
    """By default from the first upload after the middle, for long enough to show a few tasks."""
    if arrivals.empty:
        raise InputError("these devices have no task in the trace. Choose others.")
    times = arrivals["time_s"]
    if start is None:
        sent = times[arrivals["upload_start_s"].notna()]
        firsts = sent if len(sent) else times
        later = firsts[firsts >= (times.min() + times.max()) / 2]
        begins = float(later.min() if len(later) else firsts.max())
    else:
        begins = validated_number(units.Seconds, start, "start")
        if begins > (last := (times + arrivals["deadline_s"]).max()):
            raise InputError(f"start: these devices' last task is over by {last:g} s.")
    if span is not None:
        return begins, validated_number(units.PositiveSeconds, span, "span")
    coming = arrivals[times >= begins].drop_duplicates(["time_s", "device"])
    coming = coming.nsmallest(_USUAL_TASKS, "time_s")
    first = coming["time_s"].min() - begins
    longest = first + _MOST_DEADLINES * coming["deadline_s"].max()
    lasts = min((coming["time_s"] + coming["deadline_s"]).max() - begins, longest)
    return begins, float(np.fmax(lasts, _FEWEST_SLOTS * slot))
