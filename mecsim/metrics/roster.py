"""Gives each pseudonym a row in an observer's tables."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Integers, read_only
from mecsim.model.plugins.uploads import Air, Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses, most_pseudonyms

_MANY_DEVICES = 20_000
_NOBODY = np.empty(0, np.int64)


class Spans(NamedTuple):
    """By row: the slots in which its pseudonym is taken to be in use."""

    start: Integers
    stop: Integers


class Roster:
    """Pseudonyms that never change are numbered from 0, and so are rows as they stand."""

    def __init__(self, size: int) -> None:
        self.size = size

    def enter(self, uploads: Uploads) -> tuple[Uploads, Integers]:
        """The uploads as a list with rows for pseudonyms, and the rows that have a new holder."""
        return uploads.as_list(with_silence=True), _NOBODY

    def guesses(self, scores: Callable[[Integers], ArrayLike]) -> Guesses:
        """From a function that scores the candidates for some rows."""
        return Guesses(scores)


class Sample(Roster):
    """Keeps the lowest pseudonyms, so that memory does not grow with the run.

    Their order says nothing, so the sample is fair. One that is left out never gets in later, so
    those that are kept have been followed from their first upload.
    """

    def __init__(self, knowledge: Knowledge, size: int, restarts: tuple[int, ...] = ()) -> None:
        """It starts afresh at each of the `restarts`, and hears nothing before the first."""
        super().__init__(size)
        self._lives, self._restarts = knowledge.lives, restarts or (0,)
        self._start = self._restarts[0]
        self.pseudonyms, self.rows = _NOBODY, _NOBODY  # in the order of the pseudonyms
        self.since, self._last_heard = np.zeros((2, size), np.int64)  # by row

    def enter(self, uploads: Uploads) -> tuple[Uploads, Integers]:
        uploads = uploads.as_list()
        start = latest_of(self._restarts, uploads)
        if start != self._start:
            self._start, self.pseudonyms, self.rows = start, _NOBODY, _NOBODY
        names, slots = uploads.pseudonym, uploads.slot
        own = np.arange(slots.searchsorted(start), len(slots))
        if len(self.rows) == self.size:
            own = own[names[own] <= self.pseudonyms[-1]]
        heard, firsts = np.unique(names[own], return_index=True)
        fresh, newcomers = self._admit(heard)
        since = slots[own[firsts[newcomers]]]
        self.since[fresh] = self._lives.start_of(since) if self._lives.are_timed else since
        self.since[fresh] = self.since[fresh].clip(start)
        self._last_heard[fresh] = since
        places = self.pseudonyms.searchsorted(names[own])
        own, rows = own[places < self.size], self.rows[places[places < self.size]]
        np.maximum.at(self._last_heard, rows, slots[own])
        return relabelled(uploads, own, rows, self.size), fresh

    def guesses(self, scores: Callable[[Integers], ArrayLike]) -> Guesses:
        rows = self.rows
        return Guesses(lambda some: scores(rows[some]), pseudonyms=self.pseudonyms)

    def spans(self, stop: int) -> Spans:
        """A life whose times are not public is taken to run from its first upload to its last."""
        until = self._last_heard + 1
        if self._lives.are_timed:
            until = np.maximum(until, self._lives.start_of(self.since, later=1).clip(max=stop))
        return Spans(self.since, until)

    def _admit(self, heard: Integers) -> tuple[Integers, Integers]:
        """Return the rows that were given out, and which of those heard got them."""
        newcomers = np.flatnonzero(~np.isin(heard, self.pseudonyms, assume_unique=True))
        if not len(newcomers):
            return _NOBODY, _NOBODY
        everybody, count = np.concatenate([self.pseudonyms, heard[newcomers]]), len(self.rows)
        order = np.argsort(everybody, kind="stable")
        kept, dropped = order[: self.size], order[self.size :]
        newcomers = newcomers[: np.count_nonzero(kept >= count)]
        fresh = np.concatenate([self.rows[dropped[dropped < count]], np.arange(count, len(kept))])
        self.pseudonyms, self.rows = everybody[kept], np.concatenate([self.rows, fresh])[kept]
        return fresh, newcomers


def relabelled(uploads: Uploads, entries: Integers, rows: Integers, size: int) -> Uploads:
    """Some entries of a list, in their order, with rows in place of their pseudonyms."""
    senders = read_only(uploads.slot[entries]), read_only(rows.astype(np.int32))
    cells = Cells(range(uploads.start, uploads.stop), size, *senders, ordered=False)
    sent = uploads.type[entries], uploads.first[entries]
    air = Air(cells, *sent, lambda: (uploads.length[entries], uploads.bits[entries]))
    return Uploads(air, lambda: uploads.node[entries], True)


def count_type(observer: object, knowledge: Knowledge) -> type[np.signedinteger[Any]]:
    """For counts of a row's slots. Narrow ones pay where the tables are larger than the cache."""
    pays = knowledge.device_count >= _MANY_DEVICES and not knowledge.lives.change
    is_ours = type(observer).__module__.startswith("mecsim.")  # an heir's own sums could overflow
    return np.int16 if pays and is_ours and knowledge.slots < 2**15 else np.int32


def whole_run(knowledge: Knowledge) -> Roster:
    if not knowledge.lives.change:
        return Roster(knowledge.device_count)
    return Sample(knowledge, most_pseudonyms(knowledge.device_count))


def second_halves(knowledge: Knowledge) -> Sample | None:
    """Of the run, and of each shorter one at whose end a guess is asked for."""
    if not knowledge.lives.change:
        return None
    return Sample(knowledge, most_pseudonyms(knowledge.device_count), half_times(knowledge))


def half_times(knowledge: Knowledge) -> tuple[int, ...]:
    return knowledge.lengths or (knowledge.slots // 2,)


def latest_of(restarts: tuple[int, ...], uploads: Uploads) -> int:
    """The last that these uploads reach, or else the first."""
    return restarts[max(bisect_left(restarts, uploads.stop) - 1, 0)]
