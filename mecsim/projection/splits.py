"""Which rows fit the projection, which train the classifiers and which test them."""

import warnings
from typing import Literal, NamedTuple, get_args

import numpy as np

from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.model.jit.arrays import Integers
from mecsim.projection.data import Dataset
from mecsim.projection.scatter import pairs_of

SplitName = Literal["blocks", "random"]

_SHORTEST_RUN = 5  # a row for each part and for each gap


class Split(NamedTuple):
    """Row numbers, each part in the data's order."""

    fit: Integers
    train: Integers
    test: Integers


def split_rows(data: Dataset, name: SplitName, seed: int) -> Split:
    """Split 40/30/30 in time order (`blocks`), or 70/30 with one part to fit and to train."""
    if name not in get_args(SplitName):
        raise InputError(f"There is no split '{name}'. {suggestion(name, get_args(SplitName))}")
    split = _blocks(data) if name == "blocks" else _random(len(data), seed)
    for label, values in (data.intended_name, data.intended), (data.sensitive_name, data.sensitive):
        if min(len(np.unique(values[part])) for part in split) < 2:
            advice = (
                f"It needs {_SHORTEST_RUN} or more rows for each pair of {data.sensitive_name} "
                f"and {data.intended_name}. If the rows are not a time series, use split random."
            )
            raise InputError(
                f"Too few rows: the {name} split leaves a part with under two classes of "
                f"'{label}'. {advice if name == 'blocks' else ''}".strip()
            )
        unscored = np.setdiff1d(values, np.intersect1d(values[split.train], values[split.test]))
        if len(unscored):
            others = f" and {len(unscored) - 1} more" if len(unscored) > 1 else ""
            warnings.warn(
                f"Too few rows both to train and to test on {label} '{unscored[0]}'{others}, "
                "so the scores say nothing about them.",
                MecsimWarning,
                stacklevel=3,
            )
    return split


def _blocks(data: Dataset) -> Split:
    """Neighbouring windows can overlap, so one row is left out between the parts."""
    pairs = pairs_of(*data.codes())
    runs = np.split(np.argsort(pairs, kind="stable"), np.cumsum(np.bincount(pairs))[:-1])
    fit, train, test = [], [pairs[:0]], [pairs[:0]]
    for run in runs:
        if len(run) < _SHORTEST_RUN:
            fit.append(run)
            continue
        share = round(0.3 * (len(run) - 2))
        fit.append(run[: -2 * share - 2])
        train.append(run[-2 * share - 1 : -share - 1])
        test.append(run[-share:])
    return Split(*(np.sort(np.concatenate(part)) for part in (fit, train, test)))


def _random(rows: int, seed: int) -> Split:
    shuffled = np.random.default_rng(seed).permutation(rows)
    train, test = map(np.sort, np.split(shuffled, [round(0.7 * rows)]))
    return Split(train, train, test)
