"""Three ways for the edge node to put names to pseudonyms, from types and slots alone.

Counts are kept by symbol: 0 for silence, and m + 1 for type m. A list of uploads may leave silence
out, so it is counted from what is left of the slots.
"""

from typing import Any, ClassVar

import numpy as np

from mecsim.errors import InputError
from mecsim.metrics.halves import HalvesObserver, likelihoods
from mecsim.metrics.rare_pairs import LAST_HEARD, RareLikelihoods, RarePairs, pairs_ending
from mecsim.metrics.roster import Spans, count_type, whole_run
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, in_place, read_only
from mecsim.model.jit.hints import entry_ahead, prefetch
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

MAX_PAIR_COUNTS = 100_000_000  # devices × (types + 1)²
_SMALL_TABLE = 16_000_000  # counts; up to this many, a full table of pairs is the quickest
_CANDIDATES_AT_ONCE = 1024  # whose shares stay in the cache from one target to the next


class Frequency(NamingObserver):
    """The paper's observer: names the device whose U is nearest, in L1, to the upload shares."""

    columns: ClassVar = {
        "reid_frequency": Column(
            "Re-identified by frequency",
            "%",
            "The share of devices that `frequency` names. Where pseudonyms change, this and the "
            "other `reid_` columns are shares of the pseudonyms.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, self._roster = knowledge, whole_run(knowledge)
        shape = self._roster.size, knowledge.type_count + 1
        self.counts = np.zeros(shape, count_type(self, knowledge))

    def observe(self, uploads: Uploads) -> None:
        uploads, fresh = self._roster.enter(uploads)
        self.counts[fresh] = 0
        count_starts(uploads.pseudonym, uploads.type, uploads.first, self.counts)

    def guess(self, slots: int) -> Guesses:
        uploads = self.counts[:, 1:]
        shares = uploads / np.maximum(uploads.sum(axis=1, keepdims=True), 1)
        expected = np.ascontiguousarray(self.knowledge.upload_shares.T)

        def scores_of(rows: Integers) -> Floats:
            scores = np.zeros((len(rows), expected.shape[1]))
            _subtract_distances(shares[rows], expected, scores)
            return scores

        return self._roster.guesses(scores_of)


class Linking(HalvesObserver):
    """Knows who was who in the first half, and matches the second half's counts of symbols."""

    columns: ClassVar = {
        "reid_linking": Column(
            "Re-identified by linking",
            "%",
            "The share that `linking` names. Empty if the run has under 2 slots.",
        )
    }
    takes_lists = honours_pseudonyms = True
    span = 1  # the slots in one counted pattern

    def setup(self, knowledge: Knowledge) -> None:
        self.counts = self._blank_counts(knowledge, (knowledge.type_count + 1) ** self.span)

    def observe(self, uploads: Uploads) -> None:
        for half, heard, own in self._parts(uploads):
            _count_symbols(heard.pseudonym[own], heard.type[own], self.counts[half])

    def guess(self, slots: int) -> Guesses | None:
        counts = self._both_halves(slots)
        return self._guesses(likelihoods(*counts)) if slots >= 2 * self.span else None

    def score_column(self) -> str:
        (column,) = self.columns
        return column

    def _table(self, half: int, slots: range | Spans) -> Any:
        counts = self.counts[half]
        counts[:, 0] = slots.stop - slots.start - (self.span - 1) - counts[:, 1:].sum(axis=1)
        return counts

    def _clear(self, rows: Integers) -> None:
        self.counts[1][rows] = 0


class Sequence(Linking):
    """Links the two halves by their counts of consecutive pairs of symbols."""

    columns: ClassVar = {
        "reid_sequence": Column(
            "Re-identified by sequence",
            "%",
            "The share that `sequence` names. Empty if the run has under 4 slots.",
        )
    }
    takes_lists = honours_pseudonyms = True
    span = 2

    def check_scenario(self, outline: Outline) -> None:
        if outline.device_count * (len(outline.types) + 1) ** 2 > MAX_PAIR_COUNTS:
            raise InputError(
                f"devices × (types + 1)² is above the sequence observer's limit of "
                f"{MAX_PAIR_COUNTS:,}. Set metrics: [frequency, linking]"
            )

    def setup(self, knowledge: Knowledge) -> None:
        rows, symbols = self._prepare(knowledge), knowledge.type_count + 1
        self.rare: list[RarePairs] = []
        # As if each half began with a silent slot. No pair ends in that one.
        self.latest = np.zeros((2, max(rows)), LAST_HEARD)
        self.latest["slot"][1] = knowledge.slots // 2
        are_rare = symbols**2 > knowledge.slots or knowledge.lives.change
        if are_rare and max(rows) * symbols**2 > _SMALL_TABLE:
            self.rare = [RarePairs(count, symbols) for count in rows]
        else:
            super().setup(knowledge)

    def observe(self, uploads: Uploads) -> None:
        for half, heard, own in self._parts(uploads):
            self._add(half, heard.slot[own], heard.pseudonym[own], heard.type[own])

    def guess(self, slots: int) -> Guesses | None:
        counts, scores = self._both_halves(slots), RareLikelihoods if self.rare else likelihoods
        return self._guesses(scores(*counts)) if slots >= 2 * self.span else None

    def _add(self, half: int, *heard: Integers) -> None:
        if self.rare:
            self.rare[half].add(heard, self.latest[half])
        else:
            _count_pairs(heard, self.knowledge.type_count + 1, self.latest[half], self.counts[half])

    def _table(self, half: int, slots: range | Spans) -> Any:
        rows = len(slots.stop) if isinstance(slots, Spans) else self.knowledge.device_count
        last = np.full(rows, slots.stop - 1)  # a silence there closes the pairs that are open
        senders = np.flatnonzero(self.latest[half]["slot"][:rows] < last).astype(np.int32)
        silence = np.full(len(senders), NONE, np.int16)
        self._add(half, read_only(last[senders]), read_only(senders), read_only(silence))
        if self.rare:
            return self.rare[half].counts(slots.stop - slots.start - 1)
        return super()._table(half, slots)

    def _clear(self, rows: Integers) -> None:
        assert self._sample
        self.latest[1]["slot"][rows], self.latest[1]["symbol"][rows] = self._sample.since[rows], 0
        if self.rare:
            self.rare[1].clear(rows)
        else:
            super()._clear(rows)


@in_place
def count_starts(senders: Integers, types: Integers, first: Flags, counts: Integers) -> None:
    """Add the uploads that start to senders × symbols."""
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
        later = entry_ahead(counts, senders, entry)
        if later:
            coming = np.uint32(senders[later])
            prefetch(counts, coming, latest[coming].symbol * symbols + types[later] + 1)
        sender = np.uint32(senders[entry])
        one, other = pairs_ending(latest[sender], slots[entry], types[entry] + 1, symbols)
        counts[sender, np.uint32(one)] += 1
        if other:
            counts[sender, np.uint32(other)] += 1


@in_place
def _subtract_distances(shares: Floats, expected: Floats, scores: Floats) -> None:
    """The L1 distances from targets × types to types × candidates."""
    for first in range(0, scores.shape[1], _CANDIDATES_AT_ONCE):
        stop = min(first + _CANDIDATES_AT_ONCE, scores.shape[1])
        for target in range(len(shares)):
            for task_type in range(len(expected)):
                share = shares[target, task_type]
                for candidate in range(np.uint64(first), np.uint64(stop)):
                    scores[target, candidate] -= abs(share - expected[task_type, candidate])
