"""How well a refinement separates the classes. Counts are candidates × children × classes."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers

UtilityName = Literal["maxfs", "infogain"]


class Utility(NamedTuple):
    score: Callable[[Integers], Floats]
    sensitivity: Callable[[int], float]  # the most that one row can change it, given the classes


def max_frequency_sum(children: Integers) -> Floats:
    """Sum each child's largest class count."""
    return np.asarray(children.max(axis=2).sum(axis=1), dtype=np.float64)


def information_gain(children: Integers) -> Floats:
    """The parent's entropy less its children's mean entropy, in bits. It is 0 with no rows."""
    parent = children.sum(axis=1)
    gain = _rows_times_entropy(parent) - _rows_times_entropy(children).sum(axis=1)
    return np.asarray(gain / np.maximum(parent.sum(axis=1), 1))


def _rows_times_entropy(counts: Integers) -> Floats:
    rarity = np.maximum(counts.sum(axis=-1, keepdims=True), 1) / np.maximum(counts, 1)
    return np.asarray((counts * np.log2(rarity)).sum(axis=-1))


UTILITIES = {
    "maxfs": Utility(max_frequency_sum, lambda classes: 1),
    "infogain": Utility(information_gain, math.log2),
}
