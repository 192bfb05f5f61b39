"""Paired t-tests between policies, corrected for how many are made."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import Axis
from mecsim.experiment.analysis.statistics import paired_runs
from mecsim.experiment.analysis.watch_times import watch_columns
from mecsim.model.jit.arrays import Floats
from mecsim.model.student import critical_t

_ALPHA = 0.05
_ROUNDING = 1e-12  # of a value: sums in another order differ by this much


def compare(
    runs: pd.DataFrame, axes: Mapping[str, Axis], metrics: Sequence[str], reference: str | None
) -> pd.DataFrame:
    """A row for each metric, point and pair of policies. Without a reference, for every pair."""
    from scipy.special import stdtr

    policies = list(runs["policy"].unique())
    if len(policies) < 2:
        raise InputError(f"a comparison needs two policies, and there is only '{policies[0]}'.")
    if reference is None:
        later = (runs[runs["policy"].isin(policies[n:])] for n in range(len(policies) - 1))
        pairs = [paired_runs(rows, axes, metrics, policies[n]) for n, rows in enumerate(later)]
    else:
        pairs = [paired_runs(runs, axes, metrics, reference)]
    differences, theirs = (pd.concat(part, ignore_index=True) for part in zip(*pairs, strict=True))
    names = list(metrics)
    differences[names] = differences[names].mask(
        differences[names].abs() <= _ROUNDING * theirs[names].abs(), 0
    )
    grouped = differences.groupby([*axes, "policy", "reference"], sort=False, dropna=False)
    table = pd.concat(
        grouped[name]
        .agg(pairs="count", runs="size", difference="mean", error="sem")
        .reset_index()
        .assign(metric=name)
        for name in names
    )
    partial = table["metric"].isin(watch_columns(runs.columns)) & (table["pairs"] < table["runs"])
    table = table[(table["pairs"] > 0) & ~partial].reset_index(drop=True)
    freedom, error, difference = table["pairs"] - 1, table["error"], table["difference"]
    table["p_value"] = 2 * stdtr(freedom, -(difference / error).abs())
    table["p_adjusted"] = holm(table["p_value"].to_numpy())
    for ending, tests in (("", 1), ("_adjusted", max(table["p_value"].count(), 1))):
        half = error * critical_t(freedom, _ALPHA / tests)
        table[f"low{ending}"], table[f"high{ending}"] = difference - half, difference + half
    figures = ["pairs", "difference", "low", "high", "p_value"]
    adjusted = ["low_adjusted", "high_adjusted", "p_adjusted"]
    return pd.DataFrame(table[[*axes, "policy", "reference", "metric", *figures, *adjusted]])


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction. NaN is a test that could not be made, and is not counted."""
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted
