"""What a reader of the summary must be told about its costs and its times to be named."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mecsim.experiment.analysis import watch_times
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import ENERGY, Glossary

COST = "cost_per_task_j"


def cost_note(rows: pd.DataFrame, glossary: Glossary, scenario: Mapping[str, Any]) -> str:
    """Say what a cost holds besides energy, where it holds anything."""
    tasks, swept = scenario["tasks"], {key.rpartition(".")[2] for key in glossary.axes}
    parts = []
    if rows["miss_rate"].gt(0).any():
        types = tasks["types"].values() if isinstance(tasks["types"], Mapping) else [{}]
        penalty, *others = {own.get("drop_cost", tasks.get("drop_cost")) for own in types}
        is_one = penalty is not None and not others and "drop_cost" not in swept
        size = f" of {glossary.scale(COST, [penalty]).text(penalty)}" if is_one else ""
        parts.append(f"a penalty{size} for each task that is dropped or late (tasks.drop_cost)")
    if tasks.get("latency_weight") or "latency_weight" in swept:
        parts.append("a price on latency (tasks.latency_weight)")
    if "quality_mean" in rows and (tasks.get("quality_weight") or "quality_weight" in swept):
        parts.append("a price on lost quality (tasks.quality_weight)")
    shares = 1 - rows[ENERGY] / rows[COST]
    if not parts or not shares.gt(0).any():
        return ""
    most = f"{100 * shares.max():.3g}%"
    return f"Cost is energy plus {' and '.join(parts)}. That makes up as much as {most} of it here."


def who_is_named(scenario: Mapping[str, Any]) -> str:
    """What the share named is a share of, as far as the scenario shows it."""
    parts = [scenario.get(name) for name in ("privacy", "policies", "sweep")]
    may_change = any(key in repr(parts) for key in ("pseudonym_life'", "regroup'"))
    return "pseudonyms" if may_change else "devices"


def watch_note(metrics: Sequence[str]) -> str:
    if not watch_times.watch_columns(metrics):
        return ""
    note = (
        "Named after is the time until any observer names three devices in four. "
        "> marks a lower bound, where a run was too short for that."
    )
    if left_out := watch_times.unwatched(observer_columns(metrics), metrics):
        note += f" It leaves out {', '.join(left_out)}, which can be scored only at the end."
    return note
