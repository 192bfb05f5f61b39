"""The observer with a stopwatch."""

import math
from typing import ClassVar

import numpy as np

from mecsim.metrics.bins import EXACTLY, ROUGHLY, bin_of, rounded
from mecsim.metrics.scoring import halves, likelihoods, named_correctly
from mecsim.model.arrays import Floats, Integers, in_place
from mecsim.model.column import Column
from mecsim.model.plugins import Observer
from mecsim.model.records import Knowledge, Uploads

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

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, devices = knowledge, knowledge.device_count
        bins = min(_BINS_OF_ALL_DEVICES // devices, knowledge.slots // _SLOTS_FOR_A_BIN, _MOST_BINS)
        self.counts = np.zeros((2, devices, 2 * max(bins, _FEWEST_BINS)), np.int32)

    def observe(self, uploads: Uploads) -> None:
        for half, rows in halves(self.knowledge, uploads):
            _count(uploads.type[rows], uploads.length[rows], uploads.bits[rows], self.counts[half])

    def result(self) -> dict[str, float]:
        if self.knowledge.slots < 2:
            return {"reid_length": math.nan}
        return {"reid_length": named_correctly(self.knowledge, likelihoods(*self.counts))}


@in_place
def _count(types: Integers, lengths: Floats, sizes: Floats, counts: Integers) -> None:
    bins = counts.shape[1] // 2
    for device in range(types.shape[1]):  # so that its counts stay in the cache
        for row in range(types.shape[0]):
            shown, length, bits = types[row, device], lengths[row, device], sizes[row, device]
            rough = bin_of(shown, rounded(length, ROUGHLY), rounded(bits, ROUGHLY), bins)
            exact = bin_of(shown, rounded(length, EXACTLY), rounded(bits, EXACTLY), bins)
            counts[device, rough] += 1
            counts[device, exact + np.uint64(bins)] += 1
