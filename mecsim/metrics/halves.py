"""What the observers share that know who was who in a run's first half, and match its second."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mecsim.metrics.roster import Sample, Spans, count_type, second_halves
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import SCORES_AT_ONCE, Guesses

_CHANCES_AT_ONCE = 65_536  # those of all candidates would take far more room than their counts
_SHORTEST_SLICE = 32  # rows; a product of thinner tables is slow


class HalvesObserver(NamingObserver):
    """A shorter run needs no counts of its own, since its first half is the length before it.

    Where pseudonyms change, the first half is counted by device and the second by pseudonym.
    """

    _until_last_guess: Any = None
    _sample: Sample | None = None

    @abstractmethod
    def _table(self, half: int, slots: range | Spans) -> Any:
        """Rows × patterns: the counts in a half, of which these slots have been seen."""

    @abstractmethod
    def _clear(self, rows: Integers) -> None:
        """Make some rows of the second half ready for other pseudonyms."""

    def _prepare(self, knowledge: Knowledge) -> tuple[int, int]:
        """Return the rows that each half needs."""
        self.knowledge, self._sample = knowledge, second_halves(knowledge)
        return knowledge.device_count, self._sample.size if self._sample else knowledge.device_count

    def _blank_counts(self, knowledge: Knowledge, patterns: int) -> Any:
        """Halves × rows × patterns."""
        rows = self._prepare(knowledge)
        if self._sample:
            return [np.zeros((count, patterns), np.int32) for count in rows]
        return np.zeros((2, knowledge.device_count, patterns), count_type(self, knowledge))

    def _parts(self, uploads: Uploads) -> Iterator[tuple[int, Uploads, slice]]:
        """Each half that is heard, with a list that has rows for pseudonyms, and its entries."""
        known = self.knowledge.truth.uploads if self._sample else uploads
        for half, own in halves(self.knowledge, known := known.as_list(with_silence=True)):
            if not (half and self._sample):
                yield half, known, own
        if self._sample:
            sampled, fresh = self._sample.enter(uploads)
            if len(fresh):
                self._clear(fresh)
            yield 1, sampled, slice(None)

    def _guesses(self, scores: Callable[[Integers], Floats]) -> Guesses:
        return self._sample.guesses(scores) if self._sample else Guesses(scores)

    def _both_halves(self, slots: int) -> tuple[Any, Any]:
        later = self._sample.spans(slots) if self._sample else range(slots // 2, slots)
        if slots == self.knowledge.slots:
            self._until_last_guess = None
            return self._table(0, range(slots // 2)), self._table(1, later)
        before, whole = self._until_last_guess, self._table(0, range(slots)).copy()
        self._until_last_guess = whole
        if before is None:
            return whole, whole
        return before, self._table(1, later) if self._sample else whole - before


def halves(knowledge: Knowledge, uploads: Uploads) -> list[tuple[int, slice]]:
    """The halves of the run that a list of uploads falls in, each with its entries."""
    middle = knowledge.slots // 2
    if uploads.start < middle < uploads.stop:
        cut = uploads.slot.searchsorted(middle)
        return [(0, slice(cut)), (1, slice(cut, None))]
    return [(int(uploads.start >= middle), slice(None))]


def likelihoods(before: Integers, after: Integers) -> Callable[[Integers], Floats]:
    """Of each target's later counts under each candidate's earlier ones, with ½ added to those."""
    patterns = before.shape[1]
    totals = before.sum(axis=1, keepdims=True) + patterns / 2

    def of_targets(rows: Integers) -> Floats:
        scores = np.empty((len(rows), len(before)))
        for targets in _slices(len(rows), SCORES_AT_ONCE // patterns):
            later = after[rows[targets]].astype(float)
            for candidates in _slices(len(before), _CHANCES_AT_ONCE // patterns):
                law = before[candidates] + 0.5
                law /= totals[candidates]
                np.matmul(later, np.log(law, out=law).T, out=scores[targets, candidates])
        return scores

    return of_targets


def _slices(count: int, most: int) -> Iterator[slice]:
    each = max(most, _SHORTEST_SLICE)
    return (slice(first, first + each) for first in range(0, count, each))
