"""A book that follows each task to its end, even past its deadline, and then hands it on."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mecsim.engine.accounting.latency_parts import time_to_spare
from mecsim.engine.accounting.task_book import Book, Page
from mecsim.engine.accounting.trace_columns import OF_VARIANTS
from mecsim.engine.stages import TASKS_AT_ONCE
from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.jit.arrays import Flags, Integers, Records
from mecsim.model.pricing.prices import NONE

# Rows keep their order, so a late job that still waits holds up all those behind it. It is followed
# until so many further entries have arrived.
MAX_HELD = 250_000

_OUTCOMES = {
    **dict.fromkeys(("gain", "deadline", "energy", "latency", "size", "cycles", "share"), "f8"),
    "fake_energy": "f8",
    "slot": "i8",
    "device": "i4",
    "type": "i2",
    "fake": "i2",
    "outcome": "i1",
    "starved": "?",
}
# An entry with a task or a fake, once the book has closed on it.
ENTRY = np.dtype(
    [("task", "i8"), ("quality", "f8"), *_OUTCOMES.items(), ("hopeless", "?"), ("variant", "i2")],
    align=True,
)


class TracedBook(Book):
    def __init__(self, world: World, write: Callable[[Records, Records], None]) -> None:
        """`write` gets the measured entries in order, some at a time, with their journeys."""
        super().__init__()
        self._measured, self._write = world.measured_slots, write
        self._hopeless: dict[Page, Flags] = {}
        self._held = [np.empty(0, ENTRY)]
        self._closed = self._looked_at = 0  # the numbers of the first entries that are not

    def open(self, block: Block) -> None:
        super().open(block)
        cheapest = np.minimum(block.local_energy, block.offload_energy)
        self._hopeless[self.pages[-1]] = np.isinf(cheapest)
        self.journal.add(self.next_task, block.cells.slot)

    def close(self, until: float) -> Iterator[Page]:
        for page in super().close(until):
            hopeless, self._closed = self._hopeless.pop(page), page.first + len(page.gain)
            if page.slots.start in self._measured and len(page.gain):
                self._held.append(_entries_on(page, hopeless))
            yield page
        if until == math.inf or self._closed - self._looked_at >= TASKS_AT_ONCE:
            self._hand_on(is_over=until == math.inf)

    def _hand_on(self, *, is_over: bool) -> None:
        """Write the entries before the first whose job is still followed."""
        rows = self.journal.rows
        first = int(rows["task"][0]) if len(rows) else self._closed
        entries = np.concatenate([part.view(np.uint8) for part in self._held]).view(ENTRY)
        places = entries["task"] - first
        followed = rows["awaited"][places] & (places + MAX_HELD >= len(rows)) & (not is_over)
        ready = int(followed.argmax()) if followed.any() else len(entries)
        for start in range(0, max(ready, 1), TASKS_AT_ONCE):  # even no rows make a file
            some = slice(start, min(start + TASKS_AT_ONCE, ready))
            self._write(entries[some], self._journeys_at(places[some], entries[some]))
        self._held, self._looked_at = [entries[ready:]], self._closed
        self.journal.forget(places[ready] if ready < len(entries) else self._closed - first)

    def _journeys_at(self, places: Integers, entries: Records) -> Records:
        """A turn that came after the limit is left out even if it is known, since whether it is
        known depends on the length of the blocks."""
        rows, journeys = self.journal.rows, self.journal.copies(places)
        limits = rows["slot"][places[places + MAX_HELD < len(rows)] + MAX_HELD]
        oldest, deadline = journeys[: len(limits)], entries["deadline"][: len(limits)]
        overdue = oldest["waiting"] > np.maximum(time_to_spare(oldest, deadline), 0)
        oldest["served"] &= ~(overdue & (oldest["turn"] >= limits))
        return journeys


def _entries_on(page: Page, hopeless: Flags) -> Records:
    assert page.results is not None
    outcomes = page.outcomes(page.slots, page.results, as_list=True)
    used = np.flatnonzero((page.tasks.type != NONE) | (page.results["fake"] != NONE))
    entries = np.empty(len(used), ENTRY)
    entries["task"], entries["hopeless"] = page.first + used, hopeless[used]
    for name in (*_OUTCOMES, *(OF_VARIANTS if page.tasks.chosen else ())):
        entries[name] = getattr(outcomes, name)
    return entries
