"""What each pseudonym sends just before and just after some moments of a run, its *seams*.

Each side of a seam is a few spans of slots, which are the longer the further they are from it.
"""

import math
from typing import Any

import numpy as np

from mecsim.metrics.in_step import Groups
from mecsim.model.jit.arrays import Floats, Integers, in_place
from mecsim.model.plugins.uploads import Uploads
from mecsim.model.pricing.prices import NONE

_SPANS = 7  # on each side
_SUMS = 7
_SLOTS, _STARTS, _LENGTH, _BITS, _LOG_RATE, _LOG_RATE_BY_BITS, _SLOT_BY_BITS = range(_SUMS)
_ALIKE = 1e-6  # a relative difference that may be only rounding


class Seams:
    """Keeps sums between the spans' edges, so its memory does not grow with the run."""

    def __init__(self, seams: Integers, gap: int, devices: int, slots: int) -> None:
        self._gap, shortest = gap, max(gap // 3, 1)
        longest = max(slots // 4, shortest * 2 ** (_SPANS - 1))
        self._reach = np.append(0, np.rint(np.geomspace(shortest, longest, _SPANS))).astype(int)
        edges = np.concatenate([[0, slots], *(side.ravel() for side in self._sides(seams))])
        self._edges = np.unique(edges.clip(0, slots))
        self._sums = np.zeros((len(self._edges), devices, _SUMS))  # each ends at its edge

    def add(self, uploads: Uploads) -> None:
        heard = uploads.slot, uploads.pseudonym, uploads.type, uploads.first
        _add(heard, uploads.length, uploads.bits, self._edges, self._sums)

    def traits(self, seams: Integers, half: range, groups: Groups) -> tuple[Floats, Floats]:
        """Before and after, as seams × pseudonyms × traits, from the air within one half alone."""
        first, last = self._edges.searchsorted([half.start, half.stop])
        running = np.zeros((last - first + 1, *self._sums.shape[1:]))
        np.cumsum(self._sums[first + 1 : last + 1], axis=0, out=running[1:])
        before, after = (edges.clip(half.start, half.stop) for edges in self._sides(seams))
        sides = []
        for edges in (before, after):
            sums = np.diff(running[self._edges.searchsorted(edges) - first], axis=1)
            sides.append(_traits(np.moveaxis(sums, 2, 0), edges, groups).swapaxes(0, 1))
        return sides[0], sides[1]

    def _sides(self, seams: Integers) -> tuple[Integers, Integers]:
        return seams[:, None] - self._reach[::-1], seams[:, None] + self._gap + self._reach


def _traits(sums: Floats, edges: Integers, groups: Groups) -> Floats:
    """Where each pseudonym stands among its peers, and how the peers stand among all."""
    heard = sums[..., _SLOTS] > 0
    slots, bits = sums[..., _SLOTS].clip(1), sums[..., _BITS].clip(1e-300)
    amounts = sums[..., : _BITS + 1] * heard[..., None]
    lateness = (sums[..., _SLOT_BY_BITS] / bits - edges[:, :-1] + 1) / np.diff(edges).clip(1)
    manners = np.stack(
        [sums[..., _LOG_RATE] / slots, sums[..., _LOG_RATE_BY_BITS] / bits, lateness], axis=-1
    )
    # One that was silent has no manner of sending, and gets its peers'.
    manners[~heard] = 0
    usual = groups.mean(manners) / groups.mean(heard.astype(float)).clip(1e-9)[..., None]
    values = np.concatenate([amounts, np.where(heard[..., None], manners, usual)], axis=-1)
    of_peers = groups.mean(values)
    among_peers = _standardised(values - of_peers, of_peers, groups.mean)
    of_all = values.mean(axis=0)
    among_all = _standardised(of_peers - of_all, of_all, lambda squares: squares.mean(axis=0))
    return np.concatenate([among_peers, among_all], axis=-1).reshape(*sums.shape[:2], -1)


def _standardised(excess: Floats, usual: Floats, mean: Any) -> Floats:
    spread = np.sqrt(mean(excess**2))
    return np.asarray(excess / np.where(spread > _ALIKE * np.abs(usual), spread, np.inf))


@in_place
def _add(heard: Any, lengths: Floats, sizes: Floats, edges: Integers, sums: Floats) -> None:
    slots, senders, types, first = heard
    edge = 0
    for entry in range(len(slots)):
        if types[entry] == NONE or not (lengths[entry] > 0 and sizes[entry] > 0):
            continue
        while edges[edge] <= slots[entry]:
            edge += 1
        own, bits = sums[edge, senders[entry]], sizes[entry]
        log_rate = math.log(bits) - math.log(lengths[entry])
        own[_SLOTS] += 1
        own[_STARTS] += first[entry]
        own[_LENGTH] += lengths[entry]
        own[_BITS] += bits
        own[_LOG_RATE] += log_rate
        own[_LOG_RATE_BY_BITS] += log_rate * bits
        own[_SLOT_BY_BITS] += slots[entry] * bits
