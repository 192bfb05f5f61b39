"""The only writer of outcomes. It numbers the tasks, and holds each until its fate is certain."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mecsim.engine.accounting.journal import Journal
from mecsim.model.block import Block, Channels, Tasks
from mecsim.model.jit.arrays import Floats, Records, in_place
from mecsim.model.jit.hints import either
from mecsim.model.plugins.decision import LATE, PENDING
from mecsim.model.plugins.outcomes import RESULT, Outcomes
from mecsim.model.pricing.prices import NONE


@dataclass(slots=True, eq=False)
class Page:
    """One block's tasks. Its results are filled in as it closes."""

    first: int  # the number of its first task
    tasks: Tasks
    channels: Channels
    gain: Floats
    share: Floats | None = None
    results: Records | None = None

    @property
    def slots(self) -> range:
        return self.tasks.cells.slots

    def outcomes(self, slots: range, results: Records, *, as_list: bool = False) -> Outcomes:
        """Of some of its slots, given their results."""
        own = self.tasks.cells.entries_in(slots)
        tasks, share = self.tasks.part(slots, own), None if self.share is None else self.share[own]
        return Outcomes(tasks, self.channels, self.gain[own], results, share, as_list)


class Book:
    def __init__(self) -> None:
        self.pages: deque[Page] = deque()  # the open ones
        self.journal = Journal()  # which stays empty unless the run is traced
        self._last_closed: Page | None = None
        # The open tasks' results are the first `_used`. A closed one is never written again.
        self._results: Records = np.empty(0, RESULT)
        self._used = 0
        self._first = 0  # the number of the first open task
        self._has_waited = False

    @property
    def next_task(self) -> int:
        return self._first + self._used

    def open(self, block: Block) -> None:
        self.pages.append(Page(self.next_task, block.tasks, block.channels, block.gain))

    def enter(self, results: Records, share: Floats, *, final: bool) -> None:
        """Take over the next tasks' results, which are `final` if no report on them can follow."""
        page, used = self.pages[-1], self._used + len(results)
        if len(share):
            page.share = np.full(len(page.gain), np.nan) if page.share is None else page.share
            page.share[self.next_task - page.first :][: len(share)] = share
        if not self._used and len(self._results) < used:
            self._results = results
        else:
            if len(self._results) < used:
                held, self._results = self._results[: self._used], np.empty(3 * used, RESULT)
                _bytes(self._results[: self._used])[:] = _bytes(held)
            _bytes(self._results[self._used : used])[:] = _bytes(results)
        self._used = used
        self._has_waited |= not final

    def complete(self, completions: Records) -> None:
        if len(completions):
            _complete(completions, self._first, self._results)

    def close(self, until: float) -> Iterator[Page]:
        """Yield the pages that end by a slot. A task still unanswered by then is late."""
        while self.pages and (page := self.pages[0]).slots.stop <= until:
            count = len(page.gain)
            page.results, self._results = self._results[:count], self._results[count:]
            self._first, self._used = self._first + count, self._used - count
            if self._has_waited:
                _mark_awaited(page.results, LATE)
            self._last_closed = self.pages.popleft()
            yield page

    def results_of(self, page: Page) -> Records:
        """As far as they are entered and known."""
        if page.results is not None:
            return page.results
        return self._results[page.first - self._first : self._used][: len(page.gain)]

    def outcomes_of(self, slot: int) -> Outcomes | None:
        """A copy of what is known of a slot that is open or has just closed."""
        for page in (*reversed(self.pages), self._last_closed):
            if page and slot in page.slots:
                slots = range(slot, slot + 1)
                held = self.results_of(page)[page.tasks.cells.entries_in(slots)]
                _mark_awaited(results := _bytes(held).copy().view(RESULT), PENDING)
                return page.outcomes(slots, results)
        return None


def _bytes(results: Records) -> Records:
    """NumPy copies records field by field, which is many times slower."""
    return results.view(np.uint8)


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
    for entry in range(len(results)):
        result = results[entry]
        if (result.awaited > 0) & (result.outcome != LATE):
            result.outcome, result.latency = outcome, math.nan
