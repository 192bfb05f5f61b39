"""The strongest observer's score, and whether it is above 1/k by more than chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mecsim.experiment.analysis.glossary import STRONGEST
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.verdicts import MAX_TARGETS

OBSERVER = "strongest_observer"  # the column that says whose score `reid_strongest` is
LIMIT = "chance_limit"  # the column of the highest score that k-anonymity and luck would explain


def observer_columns(metrics: Sequence[str]) -> list[str]:
    scores = [name for name in metrics if name.startswith("reid_")]
    return [name for name in scores if name != STRONGEST] or scores


def strongest_at(points: Integers, scores: Floats) -> Integers:
    """Of runs × observers: for each run, the observer with the highest mean at its point.

    Taking the best of the means, and not the best in each run, keeps luck from inflating it.
    """
    sums, counts = np.zeros((2, points.max(initial=0) + 1, scores.shape[1]))
    np.add.at(sums, points, np.nan_to_num(scores))
    np.add.at(counts, points, ~np.isnan(scores))
    means = np.where(counts, sums / counts.clip(1), -1).round(12)  # so that a tie goes to the first
    return np.asarray(means.argmax(axis=1)[points])


def strongest(runs: pd.DataFrame, by: Sequence[str], observers: Sequence[str]) -> pd.DataFrame:
    """For each run, that observer's name and its `score`."""
    points = np.asarray(runs.groupby(list(by), sort=False, dropna=False).ngroup(), np.int64)
    scores = runs[list(observers)].to_numpy(float)
    best = strongest_at(points, scores)
    columns = {OBSERVER: np.array(observers)[best], "score": scores[np.arange(len(runs)), best]}
    return pd.DataFrame(columns, index=runs.index)


def chance_limit(k: Floats, devices: Floats, replications: Floats) -> Floats:
    """1/k and three binomial standard errors, since the best of several scores leans high."""
    bound, guesses = 1 / k, np.minimum(devices, MAX_TARGETS) * replications
    limit: Floats = bound + 3 * np.sqrt(bound * (1 - bound) / guesses)
    return limit
