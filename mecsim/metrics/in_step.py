"""Finds the pseudonyms that start their uploads together, and follows them over half-time."""

from typing import Any

import numpy as np

from mecsim.metrics.bins import bin_of
from mecsim.model.jit.arrays import Flags, Floats, Integers, in_place

_BUCKETS = 256
_LEAST_CORRELATION = 0.5  # between the members of a group, on average
_TRUST_IN_LUCK = 0.1  # the weight of a difference in counts that luck would explain


def blank_counts(devices: int, types: int) -> Integers:
    """Each row has a sketch of when uploads start, and then their number by type."""
    return np.zeros((devices, _BUCKETS + types), np.int32)


@in_place
def count_starts(
    slots: Integers, senders: Integers, types: Integers, first: Flags, beat: int, counts: Integers
) -> None:
    """Starts of one type within one `beat` of slots go to one bucket, with one sign."""
    for entry in range(len(slots)):
        if first[entry]:
            drawn = np.int64(bin_of(slots[entry] // beat, types[entry], 0, 2 * _BUCKETS))
            counts[senders[entry], drawn // 2] += 2 * (drawn % 2) - 1
            counts[senders[entry], _BUCKETS + types[entry]] += 1


class Groups:
    """The groups in one half of a run. A pseudonym that is in step with no other is one alone."""

    def __init__(self, counts: Integers) -> None:
        self.label = _clusters(counts[:, :_BUCKETS])
        self.sizes = np.bincount(self.label)
        of_peers = np.where(self.sizes[self.label] == 1, -1, self.label)
        self._peers = np.unique(of_peers, return_inverse=True)[1]
        starts = _means(self.label, counts[:, _BUCKETS:])
        totals = starts.sum(axis=1, keepdims=True)
        self.usual_starts = float(totals.mean())
        self.root_shares = np.sqrt(starts / np.where(totals > 0, totals, 1))  # groups × types

    def mean(self, values: Floats) -> Floats:
        """For each pseudonym, over its group. Those that are alone are compared with each other."""
        return np.asarray(_means(self._peers, values)[self._peers])

    def likeness_to(self, earlier: "Groups") -> Floats:
        """Pseudonyms × earlier ones: a log-likelihood from their groups' shares of the types."""
        later, before = self.root_shares, earlier.root_shares
        starts = (self.usual_starts + earlier.usual_starts) / 2
        squares = (later**2).sum(axis=1)[:, None] + (before**2).sum(axis=1) - 2 * later @ before.T
        chi_squared, freedom = 2 * starts * squares, later.shape[1]
        # Bursts and outages scatter the counts more than independent draws would.
        chi_squared /= max(np.median(chi_squared.min(axis=1)) / freedom, 1)
        beyond_luck = np.maximum(chi_squared - freedom - np.sqrt(2 * freedom), 0)
        # Between those that are alone, luck in the counts would drown every other sign.
        in_step = np.outer(self.sizes > 1, earlier.sizes > 1)
        scores = -np.where(in_step, chi_squared, _TRUST_IN_LUCK * chi_squared + beyond_luck) / 2
        return np.asarray(scores[np.ix_(self.label, earlier.label)])


def _clusters(sketches: Integers) -> Integers:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(sketches) == 1:
        return np.zeros(1, np.int64)
    own = sketches - sketches.mean(axis=0)  # what everybody does tells no group from another
    own /= np.linalg.norm(own, axis=1, keepdims=True).clip(1e-9)
    apart = (1 - own @ own.T)[np.triu_indices(len(own), 1)].clip(0)
    return np.asarray(fcluster(linkage(apart, "average"), 1 - _LEAST_CORRELATION, "distance") - 1)


def _means(labels: Integers, values: Any) -> Floats:
    sizes = np.bincount(labels)
    totals = np.add.reduceat(values[labels.argsort(kind="stable")], sizes.cumsum() - sizes)
    return np.asarray((totals.T / sizes).T)
