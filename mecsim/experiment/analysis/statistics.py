"""Means over replications, with 95% Student-t intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mecsim.errors import InputError, suggestion
from mecsim.experiment.analysis import watch_times
from mecsim.experiment.analysis.glossary import Axis
from mecsim.model.student import critical_t


def summarise(
    rows: pd.DataFrame, by: Sequence[str], metrics: Sequence[str], *, differences: bool = False
) -> pd.DataFrame:
    """Give each metric's mean, `_low` and `_high`. With one value, the interval is empty.

    A time to be named has a mean only if every run reached it. It also gets the share that did, as
    `_reached`, and the least that the mean can be, as `_at_least`.
    """
    points = rows.groupby(list(by), sort=False, dropna=False)
    grouped, times = points[list(metrics)], watch_times.watch_columns(rows.columns)
    size = grouped.size()
    # As arrays, since pandas takes longer over each of a hundred columns than over all the rows.
    runs, counts = size.to_numpy(), grouped.count().to_numpy(float).T
    means = grouped.mean().to_numpy(float).T
    columns: dict[str, Any] = {"runs": runs}
    halves = grouped.std().to_numpy(float).T / np.sqrt(counts) * critical_t(counts - 1)
    for name, mean, count, half in zip(metrics, means, counts, halves, strict=True):
        columns[name] = np.where(count == runs, mean, np.nan) if name in times else mean
        with np.errstate(invalid="ignore"):  # an infinite mean has no interval
            columns[f"{name}_low"] = columns[name] - half
            columns[f"{name}_high"] = columns[name] + half
        if name in times and not differences:
            least = watch_times.at_least(rows, name).groupby(points.ngroup()).mean()
            columns[f"{name}_reached"] = count / runs
            columns[f"{name}_at_least"] = least.to_numpy()
    return pd.DataFrame(columns, index=size.index).reset_index()


def paired_differences(
    runs: pd.DataFrame, axes: Mapping[str, Axis], metrics: Sequence[str], reference: str
) -> pd.DataFrame:
    """Summarise each policy's runs minus the reference's runs on the same tasks and channels."""
    differences, _ = paired_runs(runs, axes, metrics, reference)
    return summarise(differences, [*axes, "policy", "reference"], metrics, differences=True)


def paired_runs(
    runs: pd.DataFrame, axes: Mapping[str, Axis], metrics: Sequence[str], reference: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each other run minus the reference's run with the same luck, and that run's own values."""
    is_reference = runs["policy"] == reference
    if not is_reference.any():
        choices = runs["policy"].unique()
        raise InputError(f"no policy '{reference}'. {suggestion(reference, choices)}")
    pairing = [*(key for key, axis in axes.items() if axis.policy is None), "replication"]
    its_own = [key for key, axis in axes.items() if axis.policy == reference]
    theirs = runs.loc[is_reference, [*pairing, *its_own, *metrics]]
    others = runs[~is_reference].drop(columns=its_own)
    pairs = others.merge(theirs, on=pairing, suffixes=("", "\0"))
    theirs = pairs[[f"{name}\0" for name in metrics]].set_axis(list(metrics), axis=1)
    names = pairs[[*axes, "policy"]].assign(reference=reference)
    return pd.concat([names, pairs[list(metrics)] - theirs], axis=1), theirs


def jain_index(rows: pd.DataFrame, by: Sequence[str], column: str) -> "pd.Series[float]":
    """(Σx)²/(n·Σx²) in each group: 1 where all are equal, and 1/n where one has it all."""
    powers = rows[list(by)].assign(first=rows[column], second=rows[column] ** 2)
    means = powers.groupby(list(by), sort=False, dropna=False).mean()
    return (means["first"] ** 2 / means["second"]).mask(means["second"] == 0, 1)
