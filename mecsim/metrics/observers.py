"""Three ways for the edge node to put names to pseudonyms, from types and slots alone.

Counts are kept by symbol: 0 for silence, and m + 1 for type m. A list of uploads may leave silence
out, so it is counted from what is left of the slots.
"""

from typing import Any, ClassVar

import numpy as np

from mecsim.errors import InputError
from mecsim.metrics.halves import HalvesObserver, halves, likelihoods
from mecsim.metrics.rare_pairs import LAST_HEARD, RareLikelihoods, RarePairs, pairs_ending
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, compiled, in_place, read_only
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

MAX_PAIR_COUNTS = 100_000_000  # devices × (types + 1)²
_SMALL_TABLE = 16_000_000  # counts; up to this many, a full table of pairs is the quickest


class Frequency(NamingObserver):
    """The paper's observer: names the device whose U is nearest, in L1, to the upload shares."""

    columns: ClassVar = {
        "reid_frequency": Column("Re-identified by frequency", "%", "The share of devices named.")
    }
    takes_lists = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.counts = np.zeros((knowledge.device_count, knowledge.type_count + 1), np.int32)

    def observe(self, uploads: Uploads) -> None:
        uploads = uploads.as_list(with_silence=True)
        _count_starts(uploads.pseudonym, uploads.type, uploads.first, self.counts)

    def guess(self, slots: int) -> Guesses:
        uploads = self.counts[:, 1:]
        shares = uploads / np.maximum(uploads.sum(axis=1, keepdims=True), 1)
        expected = np.ascontiguousarray(self.knowledge.upload_shares.T)
        return Guesses(lambda rows: -_distances(shares[rows], expected))


class Linking(HalvesObserver):
    """Knows who was who in the first half, and matches the second half's counts of symbols."""

    columns: ClassVar = {
        "reid_linking": Column("Re-identified by linking", "%", "Likewise. Empty under 2 slots.")
    }
    takes_lists = True
    span = 1  # the slots in one counted pattern

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        patterns = (knowledge.type_count + 1) ** self.span
        self.counts = np.zeros((2, knowledge.device_count, patterns), np.int32)

    def observe(self, uploads: Uploads) -> None:
        for half, own in halves(self.knowledge, uploads := uploads.as_list(with_silence=True)):
            _count_symbols(uploads.pseudonym[own], uploads.type[own], self.counts[half])

    def guess(self, slots: int) -> Guesses | None:
        counts = self._both_halves(slots)
        return Guesses(likelihoods(*counts)) if slots >= 2 * self.span else None

    def score_column(self) -> str:
        (column,) = self.columns
        return column

    def _table(self, half: int, slots: range) -> Any:
        counts = self.counts[half]
        counts[:, 0] = len(slots) - (self.span - 1) - counts[:, 1:].sum(axis=1)
        return counts


class Sequence(Linking):
    """Links the two halves by their counts of consecutive pairs of symbols."""

    columns: ClassVar = {
        "reid_sequence": Column("Re-identified by sequence", "%", "Likewise. Empty under 4 slots.")
    }
    takes_lists = True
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
        # As if each half began with a silent slot. No pair ends in that one.
        self.latest = np.zeros((2, devices), LAST_HEARD)
        self.latest["slot"][1] = knowledge.slots // 2
        if symbols**2 > knowledge.slots and devices * symbols**2 > _SMALL_TABLE:
            self.rare = [RarePairs(devices, symbols) for _ in range(2)]
        else:
            super().setup(knowledge)

    def observe(self, uploads: Uploads) -> None:
        for half, own in halves(self.knowledge, uploads := uploads.as_list(with_silence=True)):
            self._add(half, uploads.slot[own], uploads.pseudonym[own], uploads.type[own])

    def guess(self, slots: int) -> Guesses | None:
        counts, scores = self._both_halves(slots), RareLikelihoods if self.rare else likelihoods
        return Guesses(scores(*counts)) if slots >= 2 * self.span else None

    def _add(self, half: int, *heard: Integers) -> None:
        if self.rare:
            self.rare[half].add(heard, self.latest[half])
        else:
            _count_pairs(heard, self.knowledge.type_count + 1, self.latest[half], self.counts[half])

    def _table(self, half: int, slots: range) -> Any:
        last = slots.stop - 1  # a silence there closes the pairs that are open
        senders = np.flatnonzero(self.latest[half]["slot"] < last).astype(np.int32)
        slot, silence = np.full(len(senders), last), np.full(len(senders), NONE, np.int16)
        self._add(half, read_only(slot), read_only(senders), read_only(silence))
        return self.rare[half].counts(len(slots) - 1) if self.rare else super()._table(half, slots)


@in_place
def _count_starts(senders: Integers, types: Integers, first: Flags, counts: Integers) -> None:
    for entry in range(len(types)):
        counts[np.uint32(senders[entry]), np.uint32(types[entry] + 1)] += first[entry]


@in_place
def _count_symbols(senders: Integers, types: Integers, counts: Integers) -> None:
    for entry in range(len(types)):
        counts[np.uint32(senders[entry]), np.uint32(types[entry] + 1)] += 1


@in_place
def _count_pairs(heard: Any, symbols: int, latest: Records, counts: Integers) -> None:
    slots, senders, types = heard
    for entry in range(np.uint64(len(types))):
        sender = np.uint32(senders[entry])
        one, other = pairs_ending(latest[sender], slots[entry], types[entry] + 1, symbols)
        counts[sender, np.uint32(one)] += 1
        if other:
            counts[sender, np.uint32(other)] += 1


@compiled
def _distances(shares: Floats, expected: Floats) -> Floats:
    """L1 distances from targets × types to types × candidates."""
    distances = np.zeros((len(shares), expected.shape[1]))
    for target, task_type in np.ndindex(shares.shape):
        share = shares[target, task_type]
        for candidate in range(expected.shape[1]):
            distances[target, candidate] += abs(share - expected[task_type, candidate])
    return distances
