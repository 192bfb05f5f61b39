"""The observer with a stopwatch."""

import math
from typing import Any, ClassVar

import numpy as np

from mecsim.metrics.bins import EXACTLY, ROUGHLY, bin_of, rounded
from mecsim.metrics.scoring import half_spans, halves, likelihoods, named_correctly
from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place, inlined
from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.pricing.prices import NONE

_FEWEST_BINS, _MOST_BINS = 24, 512
_BINS_OF_ALL_DEVICES = 64_000
_SLOTS_FOR_A_BIN = 16


class Length(Observer):
    """Links the two halves of the run by their counts of (type, length, bits).

    A slot counts twice: by its rough values, which shows their spread, and by its exact ones, so
    that a value that is repeated piles up in one bin while the others scatter.
    """

    columns: ClassVar = {
        "reid_length": Column("Re-identified by length", "%", "Likewise. Empty under 2 slots.")
    }
    takes_lists = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, devices = knowledge, knowledge.device_count
        bins = min(_BINS_OF_ALL_DEVICES // devices, knowledge.slots // _SLOTS_FOR_A_BIN, _MOST_BINS)
        self.counts = np.zeros((2, devices, 2 * max(bins, _FEWEST_BINS)), np.int32)

    def observe(self, uploads: Uploads) -> None:
        for half, own in halves(self.knowledge, uploads := uploads.as_list(with_silence=True)):
            heard = uploads.type[own], uploads.length[own], uploads.bits[own]
            _count(uploads.pseudonym[own], *heard, self.counts[half])

    def result(self) -> dict[str, float]:
        if self.knowledge.slots < 2:
            return {"reid_length": math.nan}
        for counts, slots in zip(self.counts, half_spans(self.knowledge), strict=True):
            _count_silence(len(slots), counts)
        return {"reid_length": named_correctly(self.knowledge, likelihoods(*self.counts))}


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


@in_place
def _count_silence(slots: int, counts: Integers) -> None:
    bins = counts.shape[1] // 2
    rough, exact = _bins(NONE, 0.0, 0.0, bins)
    for own in counts:
        silent = slots - own[:bins].sum()
        own[rough] += silent
        own[exact] += silent
