"""Tells where latency says more about the deadlines than about the policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mecsim.experiment.storage.results import Results

_MOST = 0.9  # of the time that a task has


def whole_deadline_note(results: Results) -> str:
    """Name the policies whose mean and 99th percentile of latency are the deadlines' own."""
    tasks = results.scenario["tasks"]
    types = tasks["types"] if isinstance(tasks["types"], Mapping) else {}
    own = {name: task["deadline"] for name, task in types.items() if "deadline" in task}
    rows = results.types if own else results.runs
    rows = rows[rows["latency_mean_s"].notna()]
    mean, longest = np.empty((2, len(rows)))
    for name, given in {None: tasks["deadline"], **own}.items():
        key = "tasks.deadline" if name is None else f"tasks.types.{name}.deadline"
        its = np.ones(len(rows), bool) if name is None else (rows["type"] == name).to_numpy()
        ends = given if isinstance(given, Mapping) else {"min": given, "max": given}
        least, most = (
            _swept(rows[its], f"{key}.{end}", _swept(rows[its], key, ends[end]))
            for end in ("min", "max")
        )
        mean[its], longest[its] = (least + most) / 2, most
    margin = (results.scenario.get("edge") or {}).get("queue_margin", 0)
    margin = _swept(rows, "edge.queue_margin", margin)
    is_whole = (rows["latency_mean_s"] >= _MOST * (mean - margin)) & rows["latency_p99_s"].between(
        _MOST * (longest - margin), longest / _MOST
    )
    always = is_whole.groupby(rows["policy"], sort=False).all()
    if not always.any():
        return ""
    names = ", ".join(map(str, always.index[always]))
    who = "Devices" if always.all() else f"Under {names}, devices"
    return (
        f"{who} use their whole deadline, since slower is cheaper. So latency follows the "
        "deadlines, and differs mostly by which tasks finish."
    )


def _swept(rows: pd.DataFrame, key: str, otherwise: Any) -> Any:
    return pd.to_numeric(rows[key], errors="coerce").to_numpy() if key in rows else otherwise
