"""The observer that times each upload."""

from typing import Any, ClassVar

import numpy as np

from mecsim.metrics.bins import EXACTLY, ROUGHLY, bin_of, rounded
from mecsim.metrics.halves import HalvesObserver, likelihoods
from mecsim.metrics.roster import Spans
from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place, inlined
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

_FEWEST_BINS, _MOST_BINS = 24, 512
_BINS_OF_ALL_DEVICES = 64_000
_SLOTS_FOR_A_BIN = 16


class Length(HalvesObserver):
    """Links the two halves of the run by their counts of (type, length, bits).

    A slot counts twice: by its rough values, which shows their spread, and by its exact ones, so
    that a value that is repeated piles up in one bin while the others scatter.
    """

    columns: ClassVar = {
        "reid_length": Column(
            "Re-identified by length",
            "%",
            "The share that `length` names. Empty if the run has under 2 slots.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.counts = self._blank_counts(knowledge, 2 * self._bins_for(knowledge.slots))

    def observe(self, uploads: Uploads) -> None:
        for half, heard, own in self._parts(uploads):
            sent = heard.type[own], heard.length[own], heard.bits[own]
            _count(heard.pseudonym[own], *sent, self.counts[half])

    def guess(self, slots: int) -> Guesses | None:
        counts = self._both_halves(slots)
        bins, fewer = self.counts[0].shape[1], 2 * self._bins_for(slots)
        if fewer < bins:  # as few as a run this short would have
            counts = _merged(counts[0], fewer), _merged(counts[1], fewer)
        return self._guesses(likelihoods(*counts)) if slots >= 2 else None

    def _table(self, half: int, slots: range | Spans) -> Any:
        counts = self.counts[half]
        _count_silence(np.full(len(counts), slots.stop - slots.start), counts)
        return counts

    def _clear(self, rows: Integers) -> None:
        self.counts[1][rows] = 0

    def _bins_for(self, slots: int) -> int:
        affordable = _BINS_OF_ALL_DEVICES // self.knowledge.device_count
        return max(min(affordable, slots // _SLOTS_FOR_A_BIN, _MOST_BINS), _FEWEST_BINS)


@inlined
def _bins(shown: int, length: float, bits: float, bins: int) -> tuple[Any, Any]:
    rough = bin_of(shown, rounded(length, ROUGHLY), rounded(bits, ROUGHLY), bins)
    exact = bin_of(shown, rounded(length, EXACTLY), rounded(bits, EXACTLY), bins)
    return rough, exact + np.uint64(bins)


@compiled
def _count(
    senders: Integers, types: Integers, lengths: Floats, sizes: Floats, counts: Integers
) -> None:
    rough, exact = np.empty(len(types), np.uint16), np.empty(len(types), np.uint16)
    for entry in range(len(types)):  # alone, this is done for many entries side by side
        heard = types[entry], lengths[entry], sizes[entry]
        rough[entry], exact[entry] = _bins(*heard, counts.shape[1] // 2)
    # A list that is a grid is read a device at a time, whose counts then stay in the cache.
    stride = 1 if len(types) % len(counts) else len(counts)
    for first in range(stride):
        for place in range(np.uint64(first), np.uint64(len(types)), np.uint64(stride)):
            counts[np.uint32(senders[place]), rough[place]] += 1
            counts[np.uint32(senders[place]), exact[place]] += 1


def _merged(counts: Integers, bins: int) -> Integers:
    places = np.arange(counts.shape[1]) * bins // counts.shape[1]
    merged = np.zeros((len(counts), bins), np.int32)
    _add_columns(counts, places.astype(np.uint32), merged)
    return merged


@in_place
def _add_columns(counts: Integers, places: Integers, merged: Integers) -> None:
    for device in range(len(counts)):
        for old in range(len(places)):
            merged[device, places[old]] += counts[device, old]


@in_place
def _count_silence(slots: Integers, counts: Integers) -> None:
    bins = counts.shape[1] // 2
    rough, exact = _bins(NONE, 0.0, 0.0, bins)
    for row in range(len(counts)):
        own, silent = counts[row], slots[row]
        for place in range(bins):  # loading Numba's `sum` would import SciPy's linear algebra
            silent -= own[place]
        own[rough] += silent
        own[exact] += silent
