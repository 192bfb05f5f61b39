"""MDAV, maximum distance to average vector: the standard method of microaggregation."""

import numpy as np

from mecsim.grouping.neighbours import squared_distances
from mecsim.model.jit.arrays import Floats, Integers


def mdav(points: Floats, k: int) -> Integers:
    """Peel off groups of k around outlying points; the last k to 2k − 1 points form a group.

    The outlier is by turns the farthest from the mean, and the farthest from the last outlier.
    """
    left = len(points)
    labels = np.full(left, left // k - 1)
    # The points still to be grouped are kept at the front of these three.
    rows, columns, distances = np.arange(left), points.T.copy(), np.empty(left)
    total = points.sum(axis=0)
    for label in range(left // k - 1):
        distances = distances[:left]
        if label % 2 == 0:
            squared_distances(columns, total / left, distances)
        squared_distances(columns, points[rows[distances.argmax()]], distances)
        taken = _smallest(distances, k)
        labels[rows[taken]] = label
        total -= points[rows[taken]].sum(axis=0)

        left -= k
        holes = taken[taken < left]
        fillers = left + np.flatnonzero(labels[rows[left : left + k]] != label)
        rows[holes], distances[holes] = rows[fillers], distances[fillers]
        columns[:, holes] = columns[:, fillers]
    return labels


def _smallest(values: Floats, count: int) -> Integers:
    """Like argpartition, whose choice among ties differs from one processor to another."""
    sample = values[: max(count, len(values) // 16)]
    candidates = np.flatnonzero(values <= np.partition(sample, count - 1)[count - 1])
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]
