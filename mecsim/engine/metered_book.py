"""A book that also tells what each device has cost since it was last asked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mecsim.engine.book import Book, Page
from mecsim.engine.stages import NO_COMPLETIONS
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, Integers, Records, in_place, inlined
from mecsim.model.block import Block
from mecsim.model.records import DROP, LATE


class MeteredBook(Book):
    def __init__(self, world: World) -> None:
        super().__init__(world.device_count)
        self._drop_cost = world.drop_costs[world.device_class]
        self._latency_weight = float(world.scenario.tasks.latency_weight)
        self._charged: dict[Page, Floats] = {}  # what each open task has cost so far
        self._meter = np.zeros(world.device_count)

    def read_meter(self) -> Floats:
        """By device. Over a run, the readings add up to its cost."""
        reading, self._meter = self._meter, np.zeros(len(self._meter))
        return reading

    def open(self, block: Block) -> None:
        super().open(block)
        self._charged[self._pages[-1]] = np.zeros(block.local_energy.shape)

    def enter(self, entries: Records, share: Floats, *, final: bool) -> None:
        super().enter(entries, share, final=final)
        page = self._pages[-1]
        self._charge(page, len(entries), NO_COMPLETIONS)

    def complete(self, completions: Records) -> None:
        super().complete(completions)
        for page in self._pages if len(completions) else ():
            self._charge(page, 0, completions)

    def close(self, until: float) -> Iterator[Page]:
        for page in super().close(until):
            self._charge(page, page.stop - page.start, NO_COMPLETIONS)
            del self._charged[page]
            yield page

    def _charge(self, page: Page, last_rows: int, completions: Records) -> None:
        results = page.results
        if results is None:
            results = self._rows[
                page.start - self._first : min(page.stop - self._first, self._used)
            ]
        rates = self._drop_cost, self._latency_weight
        tasks = page.start, page.tasks.type, results, self._charged[page]
        _charge(*tasks, last_rows, completions, *rates, self._meter)


@in_place
def _charge(
    start: int,
    types: Integers,
    results: Records,
    charged: Floats,
    last_rows: int,
    completions: Records,
    drop_cost: Floats,
    latency_weight: float,
    meter: Floats,
) -> None:
    """Bring up to date a page's last rows, and those of its tasks that have been reported on."""
    devices = results.shape[1]
    cells = last_rows * devices
    for position in range(cells + len(completions)):
        if position < cells:
            cell = results.size - 1 - position
        else:
            cell = completions[position - cells].task - start * devices
        if 0 <= cell < results.size:
            row, device = divmod(cell, devices)
            cost = _cost(
                results[row, device], drop_cost[device, types[row, device]], latency_weight
            )
            meter[device] += cost - charged[row, device]
            charged[row, device] = cost


@inlined
def _cost(result: Any, drop_cost: float, latency_weight: float) -> float:
    cost = float(result.energy + result.fake_energy)
    if (result.outcome == DROP) | (result.outcome == LATE):
        return cost + drop_cost
    finished = result.outcome < DROP and not result.awaited
    return cost + latency_weight * float(result.latency) if finished else cost
