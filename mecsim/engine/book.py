"""The only writer of outcomes. It holds each task until its fate is certain."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mecsim.model.arrays import Floats, Records, in_place
from mecsim.model.block import Arrivals, Block
from mecsim.model.hints import either
from mecsim.model.prices import NONE
from mecsim.model.records import LATE, PENDING, RESULT, Outcomes


@dataclass(slots=True, eq=False)
class Page:
    """One block's tasks. Its results are filled in as it closes."""

    start: int
    tasks: Arrivals
    gain: Floats
    share: Floats | None = None
    results: Records | None = None

    @property
    def stop(self) -> int:
        return self.start + len(self.gain)

    def outcomes(self) -> Outcomes:
        assert self.results is not None
        return Outcomes(self.start, self.gain, self.tasks, self.results, self.share)


class Book:
    def __init__(self, devices: int) -> None:
        self._pages: deque[Page] = deque()
        self._last_closed: Page | None = None
        # The open slots' results are the first `_used` rows. A closed row is never written again.
        self._rows: Records = np.empty((0, devices), RESULT)
        self._used = 0
        self._first = 0  # the slot of the first row
        self._has_waited = False

    def open(self, block: Block) -> None:
        self._pages.append(Page(block.start, block.tasks, block.channels.gain))

    def enter(self, entries: Records, share: Floats, *, final: bool) -> None:
        """Take over the next slots' entries, which are `final` if no report on them can follow."""
        page, used = self._pages[-1], self._used + len(entries)
        if len(share):
            page.share = np.full(page.gain.shape, np.nan) if page.share is None else page.share
            page.share[self._first + self._used - page.start :][: len(share)] = share
        if not self._used and len(self._rows) < used:
            self._rows = entries
        else:
            if len(self._rows) < used:
                held, self._rows = self._rows, np.empty((3 * used, entries.shape[1]), RESULT)
                _bytes(self._rows)[: self._used] = _bytes(held)[: self._used]
            _bytes(self._rows)[self._used : used] = _bytes(entries)
        self._used = used
        self._has_waited |= not final

    def complete(self, completions: Records) -> None:
        if len(completions):
            _complete(completions, self._first * self._rows.shape[1], self._rows.reshape(-1))

    def close(self, until: float) -> Iterator[Page]:
        """Yield the pages that end by a slot. A task still unanswered by then is late."""
        while self._pages and (page := self._pages[0]).stop <= until:
            count = page.stop - page.start
            page.results, self._rows = self._rows[:count], self._rows[count:]
            self._first, self._used = page.stop, self._used - count
            if self._has_waited:
                _mark_awaited(page.results, LATE)
            self._last_closed = self._pages.popleft()
            yield page

    def outcomes_of(self, slot: int) -> Outcomes | None:
        """A copy of what is known of a slot that is open or has just closed."""
        for page in (*reversed(self._pages), self._last_closed):
            if page and page.start <= slot < min(page.stop, self._first + self._used):
                rows = slice(slot - page.start, slot - page.start + 1)
                held = (
                    self._rows[slot - self._first :][:1]
                    if page.results is None
                    else page.results[rows]
                )
                _mark_awaited(results := _bytes(held).copy().view(RESULT), PENDING)
                share = None if page.share is None else page.share[rows]
                return Outcomes(slot, page.gain[rows], page.tasks.rows(rows), results, share)
        return None


def _bytes(rows: Records) -> Records:
    """NumPy copies records field by field, which is many times slower."""
    return rows.view(np.uint8)


@in_place
def _complete(completions: Records, first_task: int, results: Records) -> None:
    for position in range(len(completions)):
        done = completions[position]
        if done.task < first_task:  # long overdue, and on the books as late
            continue
        result = results[np.uint64(done.task - first_task)]
        if done.fake:
            result.fake_energy += done.energy
            result.fake = NONE if done.silent and not result.fake_energy else result.fake
            continue
        result.energy += done.energy
        result.awaited -= 1
        result.sent &= not done.silent
        result.starved |= done.starved
        result.outcome = either(done.late, LATE, result.outcome)
        result.latency = either(result.outcome == LATE, math.nan, max(result.latency, done.latency))


@in_place
def _mark_awaited(results: Records, outcome: np.int8) -> None:
    for row in range(results.shape[0]):
        for device in range(results.shape[1]):
            result = results[row, device]
            if (result.awaited > 0) & (result.outcome != LATE):
                result.outcome, result.latency = outcome, math.nan
