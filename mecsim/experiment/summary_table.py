"""The summary as a short table of text, for the terminal, the page and the notebook."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mecsim.engine.columns import COLUMNS
from mecsim.experiment.columns import STRONGEST, Axis, Glossary, Scale


def observer_columns(metrics: Sequence[str]) -> list[str]:
    return [name for name in metrics if name.startswith("reid_")]


def with_strongest(summary: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Add the best observer's score. Taking the best of the means keeps luck from inflating it."""
    observers = observer_columns(metrics)
    if not observers:
        return summary
    rows, best = np.arange(len(summary)), summary[observers].fillna(-1).to_numpy().argmax(axis=1)
    ends = {end: summary[[o + end for o in observers]].to_numpy() for end in ("", "_low", "_high")}
    return summary.assign(**{STRONGEST + end: values[rows, best] for end, values in ends.items()})


def short_key(key: str, axes: Mapping[str, Axis]) -> str:
    """The last part of a swept key, or as many parts as tell it from the others."""
    parts = key.split(".")
    rivals = [o for o in axes if o != key and not (axes[key].policy and axes[o].policy)]
    for start in range(len(parts) - 1 - (parts[-1] in ("count", "min", "max")), 0, -1):
        if not any(other.endswith(ending := ".".join(parts[start:])) for other in rivals):
            return ending if rivals else ".".join(parts[start:])
    return key


def labels(rows: pd.DataFrame, glossary: Glossary) -> dict[str, list[str]]:
    """The columns that say which point and policy each row is."""
    columns, axes = {}, glossary.axes
    policies = list(rows["policy"])
    for key, axis in axes.items():
        scale, name = glossary.scale(key, rows[key]), short_key(key, axes)
        texts = ["" if pd.isna(value) else scale.text(value) for value in rows[key]]
        if axis.policy is None:
            columns[name] = texts
        else:
            pairs = zip(policies, texts, strict=True)
            policies = [f"{policy} {name}={text}" if text else policy for policy, text in pairs]
    return columns | {"policy": policies}


def intervals(
    rows: pd.DataFrame, glossary: Glossary, metrics: Sequence[str]
) -> dict[str, list[str]]:
    """A column of 'mean ±half' for each metric, headed by its name and, below that, its unit."""
    columns = {}
    for name in metrics:
        scale = glossary.scale(name, rows[name])
        if name == "fake_rate":
            scale = Scale("", "%", 100)
        means, halves = scale(rows[name]), scale(rows[f"{name}_high"] - rows[name])
        decimals = 0 if name.startswith("reid_") else 1 if scale.unit == "%" else None
        texts = [_interval(*pair, decimals) for pair in zip(means, halves, strict=True)]
        columns[f"{glossary.heading(name)}\n{scale.unit}"] = texts
    return columns


def _interval(mean: float, half: float, decimals: int | None) -> str:
    if not math.isfinite(mean):
        return "–"
    if decimals is None:
        decimals = max(2 - math.floor(math.log10(abs(mean))), 0) if mean else 0
    form = f".{decimals}f" if decimals < 6 and abs(mean) < 1e9 else ".3g"
    return f"{mean:{form}} ±{half:{form}}" if math.isfinite(half) else f"{mean:{form}}"


def headline(
    summary: pd.DataFrame, glossary: Glossary, metrics: Sequence[str], *, brief: bool = False
) -> pd.DataFrame:
    """A row for each point and policy. `brief` merges columns to make room for swept keys."""
    observers = observer_columns(metrics)
    if brief:
        summary = with_strongest(summary, metrics)
        shown = ["energy_per_task_j", "miss_rate", *([STRONGEST] if observers else [])]
    else:
        late = ["late_rate"] if summary["late_rate"].gt(0).any() else []
        shown = ["energy_per_task_j", "drop_rate", *late, "fake_rate", *observers]
    bound = {"1/k\n%": [f"{100 / k:.3g}" for k in summary["k"]]} if observers else {}
    return pd.DataFrame(labels(summary, glossary) | intervals(summary, glossary, shown) | bound)


def added_metrics(metrics: Sequence[str]) -> list[str]:
    """The columns that users' metrics and workloads added, other than observers' scores."""
    return [name for name in metrics if name not in COLUMNS and not name.startswith("reid_")]
