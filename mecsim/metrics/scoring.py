"""What the observers share: the two halves of a run, the targets, and the share that is named."""

import math
from collections.abc import Callable

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.uploads import Knowledge, Uploads

MAX_TARGETS = 2000
_SCORES_AT_ONCE = 4_000_000

Scores = Callable[[Integers], Floats]
"""Gives some targets × all candidates, the highest for the candidate that the observer names."""


def halves(knowledge: Knowledge, uploads: Uploads) -> list[tuple[int, slice]]:
    """The halves of the run that a list of uploads falls in, each with its entries."""
    middle = knowledge.slots // 2
    if uploads.start < middle < uploads.stop:
        cut = uploads.slot.searchsorted(middle)
        return [(0, slice(cut)), (1, slice(cut, None))]
    return [(int(uploads.start >= middle), slice(None))]


def half_spans(knowledge: Knowledge) -> tuple[range, range]:
    return range(knowledge.slots // 2), range(knowledge.slots // 2, knowledge.slots)


def likelihoods(before: Integers, after: Integers) -> Scores:
    """Of each target's later counts under each candidate's earlier ones, with ½ added to those."""
    law = before + 0.5
    law /= law.sum(axis=1, keepdims=True)
    np.log(law, out=law)

    def of_targets(rows: Integers) -> Floats:
        parts = np.array_split(rows, math.ceil(len(rows) * law.shape[1] / _SCORES_AT_ONCE))
        scores = [after[part] @ law.T for part in parts]
        return scores[0] if len(scores) == 1 else np.vstack(scores)

    return of_targets


def sample_of_targets(knowledge: Knowledge, most: float = math.inf) -> Integers:
    devices, count = knowledge.device_count, int(min(most, MAX_TARGETS))
    if devices <= count:
        return np.arange(devices)
    return knowledge.rng.choice(devices, count, replace=False)


def named_correctly(knowledge: Knowledge, scores_of: Scores) -> float:
    """The share of targets whose best-scoring candidate is themselves, with ties split evenly."""
    targets, named = sample_of_targets(knowledge), 0.0
    batches = min(len(targets), math.ceil(len(targets) * knowledge.device_count / _SCORES_AT_ONCE))
    for rows in np.array_split(targets, batches):
        scores = scores_of(rows)
        best = scores.max(axis=1)
        enough = best - 1e-12 * (1 + np.abs(best))
        for row in np.flatnonzero(scores[np.arange(len(rows)), rows] >= enough):
            named += 1 / np.count_nonzero(scores[row] >= enough[row])
    return named / len(targets)
