"""Where a person or a track spends its time, and what that says of a home."""

from itertools import pairwise
from typing import Any

import numpy as np

from mecsim.metrics.following.stays import Stays, lengths_of
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.pricing.prices import NONE

_MOST_HAUNTS = 64


class Haunts:
    """Each holder's nodes, from that of its longest time in all to that of its shortest."""

    def __init__(self, stays: Stays, stop: int, holders: int) -> None:
        from scipy.sparse import coo_array

        lengths, present = lengths_of(stays, stop), stays.node != NONE
        cells: Any = stays.holder[present], stays.node[present]
        totals = coo_array((lengths[present], cells), (holders, stays.node.max(initial=0) + 1))
        totals.sum_duplicates()
        order = np.lexsort((-totals.data, totals.row))
        self._nodes, self._times = totals.col[order], totals.data[order]
        self._firsts = totals.row[order].searchsorted(np.arange(holders + 1))

    def ranked(self, rank: int) -> Integers:
        """By holder: the node with so many before it, or NONE."""
        places = self._firsts[:-1] + rank
        return np.append(self._nodes, NONE)[np.where(places < self._firsts[1:], places, -1)]

    def behind_holes(self, sites: Floats, radius: float, spacing: float) -> Floats:
        """By holder: the centre of a hole in its uploads, as a row of x and y.

        The long silences gather at the hole's edge, on the side of the other places that it visits.
        """
        centres = np.zeros((len(self._firsts) - 1, 2))
        for holder, (first, stop) in enumerate(pairwise(self._firsts)):
            if first < stop:
                own = slice(first, min(stop, first + _MOST_HAUNTS))
                centres[holder] = _centre(
                    sites[self._nodes[own]], self._times[own], radius, spacing
                )
        return centres


def _centre(places: Floats, times: Integers, radius: float, spacing: float) -> Floats:
    is_near = np.linalg.norm(places[:, None] - places, axis=2) <= radius + 1.5 * spacing
    at_edge = is_near[(is_near @ times).argmax()]
    # A haunt that is near the edge, such as a workplace, must not pass for part of it.
    edge = places[(times * at_edge).argmax()]
    others = times * (np.linalg.norm(places - edge, axis=1) > 1.5 * spacing)
    if not others.any():
        return np.asarray(edge)
    heading = edge - places[others.argmax()]
    return np.asarray(edge + radius * heading / np.linalg.norm(heading))
