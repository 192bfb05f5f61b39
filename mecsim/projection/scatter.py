"""The scatter matrices of rows that carry two labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.projection.kernels import row_blocks


def pairs_of(intended: Integers, sensitive: Integers) -> Integers:
    """Number the (t, s) pairs that occur, and return each row's."""
    return np.unique(intended * (sensitive.max() + 1) + sensitive, return_inverse=True)[1]


def contrasts(labels: Integers) -> Floats:
    """Return A such that XᵀA·AᵀX is the scatter between the classes of any X."""
    counts = np.bincount(labels)
    return np.asarray((np.eye(len(counts))[labels] - counts / len(labels)) / np.sqrt(counts))


def _sum_by(labels: Integers, values: Floats, classes: int) -> Floats:
    rows = np.arange(len(labels))
    members = csr_array((np.ones(len(rows)), (labels, rows)), shape=(classes, len(rows)))
    return np.asarray(members @ values)


@dataclass(frozen=True)
class Scatter:
    """Sums of outer products, not divided by the number of rows."""

    intended: Floats  # S_t, between the intended classes
    sensitive: Floats  # S_s, between the sensitive classes
    within: Floats  # S_w, within the intended classes
    conditional: Floats  # S_c, between the sensitive classes within each intended one

    @classmethod
    def of(
        cls,
        rows: Floats,
        intended: Integers,
        sensitive: Integers,
        lift: Callable[[Floats], Floats],
    ) -> Self:
        """Measure `lift(rows)` in one pass, a block at a time. Labels count from 0."""
        # Squaring about a point among the data keeps a large offset from swamping the spread.
        origin = lift(rows[:100]).mean(axis=0)
        labellings = (intended, sensitive, pairs_of(intended, sensitive))
        counts = [np.bincount(labels) for labels in labellings]
        sums = [np.zeros((len(count), len(origin))) for count in counts]
        squares = np.zeros((len(origin), len(origin)))
        for block in row_blocks(len(rows), len(origin)):
            lifted = lift(rows[block]) - origin
            squares += lifted.T @ lifted
            for labels, total in zip(labellings, sums, strict=True):
                total += _sum_by(labels[block], lifted, len(total))
        mean = sums[0].sum(axis=0) / len(rows)
        spreads = (
            (total / count[:, None] - mean) * np.sqrt(count)[:, None]
            for total, count in zip(sums, counts, strict=True)
        )
        by_intended, by_sensitive, by_pair = (spread.T @ spread for spread in spreads)
        overall = squares - len(rows) * np.outer(mean, mean)
        return cls(by_intended, by_sensitive, overall - by_intended, by_pair - by_intended)
