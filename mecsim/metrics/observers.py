"""Three ways for the edge node to put names to pseudonyms, from types and slots alone.

Counts are kept by symbol: 0 for silence, and m + 1 for type m.
"""

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from mecsim.errors import InputError
from mecsim.metrics.rare_pairs import RareLikelihoods, RarePairs
from mecsim.metrics.scoring import halves, likelihoods, named_correctly
from mecsim.model.arrays import Flags, Floats, Integers, compiled, in_place
from mecsim.model.column import Column
from mecsim.model.outline import Outline
from mecsim.model.plugins import Observer
from mecsim.model.records import Knowledge, Uploads

MAX_PAIR_COUNTS = 100_000_000  # devices × (types + 1)²
_SMALL_TABLE = 16_000_000  # counts; up to this many, a full table of pairs is the quickest


class Frequency(Observer):
    """The paper's observer: names the device whose U is nearest, in L1, to the upload shares."""

    columns: ClassVar = {
        "reid_frequency": Column("Re-identified by frequency", "%", "The share of devices named.")
    }

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.counts = np.zeros((knowledge.device_count, knowledge.type_count + 1), np.int32)

    def observe(self, uploads: Uploads) -> None:
        _count_starts(uploads.type, uploads.first, self.counts)

    def result(self) -> dict[str, float]:
        uploads = self.counts[:, 1:]
        shares = uploads / np.maximum(uploads.sum(axis=1, keepdims=True), 1)
        expected = np.ascontiguousarray(self.knowledge.upload_shares.T)
        score = named_correctly(self.knowledge, lambda rows: -_distances(shares[rows], expected))
        return {"reid_frequency": score}


class Linking(Observer):
    """Knows who was who in the first half, and matches the second half's counts of symbols."""

    columns: ClassVar = {
        "reid_linking": Column("Re-identified by linking", "%", "Likewise. Empty under 2 slots.")
    }
    span = 1  # the slots in one counted pattern

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        patterns = (knowledge.type_count + 1) ** self.span
        self.counts = np.zeros((2, knowledge.device_count, patterns), np.int32)

    def observe(self, uploads: Uploads) -> None:
        for half, rows in halves(self.knowledge, uploads):
            _count_symbols(uploads.type[rows], self.counts[half])

    def result(self) -> dict[str, float]:
        (column,) = self.columns
        if self.knowledge.slots < 2 * self.span:
            return {column: math.nan}
        return {column: named_correctly(self.knowledge, self._likelihoods())}

    def _likelihoods(self) -> Callable[[Integers], Floats]:
        return likelihoods(*self.counts)


class Sequence(Linking):
    """Links the two halves by their counts of consecutive pairs of symbols."""

    columns: ClassVar = {
        "reid_sequence": Column("Re-identified by sequence", "%", "Likewise. Empty under 4 slots.")
    }
    span = 2

    def check_scenario(self, outline: Outline) -> None:
        if outline.device_count * (len(outline.types) + 1) ** 2 > MAX_PAIR_COUNTS:
            raise InputError(
                f"devices × (types + 1)² is above the sequence observer's limit of "
                f"{MAX_PAIR_COUNTS:,}. Set metrics: [frequency, linking]"
            )

    def setup(self, knowledge: Knowledge) -> None:
        devices, symbols = knowledge.device_count, knowledge.type_count + 1
        self.knowledge = knowledge
        self.rare: list[RarePairs] = []
        if symbols**2 > knowledge.slots and devices * symbols**2 > _SMALL_TABLE:
            self.rare = [RarePairs(devices, symbols) for _ in range(2)]
        else:
            super().setup(knowledge)
            self.latest = np.full((2, devices), -1, np.int32)

    def observe(self, uploads: Uploads) -> None:
        symbols = self.knowledge.type_count + 1
        for half, rows in halves(self.knowledge, uploads):
            types = uploads.type[rows]
            if self.rare:
                self.rare[half].add(types)
            else:
                _count_pairs(types, symbols, self.latest[half], self.counts[half])

    def _likelihoods(self) -> Callable[[Integers], Floats]:
        if self.rare:
            return RareLikelihoods(*(pairs.counts() for pairs in self.rare))
        return super()._likelihoods()


@in_place
def _count_starts(types: Integers, first: Flags, counts: Integers) -> None:
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            counts[device, np.uint32(types[row, device] + 1)] += first[row, device]


@in_place
def _count_symbols(types: Integers, counts: Integers) -> None:
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            counts[device, np.uint32(types[row, device] + 1)] += 1


@in_place
def _count_pairs(types: Integers, symbols: int, latest: Integers, counts: Integers) -> None:
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            symbol = types[row, device] + 1
            if latest[device] >= 0:
                counts[device, np.uint32(latest[device] * symbols + symbol)] += 1
            latest[device] = symbol


@compiled
def _distances(shares: Floats, expected: Floats) -> Floats:
    """L1 distances from targets × types to types × candidates."""
    distances = np.zeros((len(shares), expected.shape[1]))
    for target, task_type in np.ndindex(shares.shape):
        share = shares[target, task_type]
        for candidate in range(expected.shape[1]):
            distances[target, candidate] += abs(share - expected[task_type, candidate])
    return distances
