"""A book that also tells what each device has cost since it was last asked."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mecsim.engine.accounting.task_book import Book, Page
from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined, read_only
from mecsim.model.plugins.decision import DROP, LATE, LOCAL, OFFLOAD
from mecsim.model.pricing.price_loops import NOT_GIVEN, given
from mecsim.model.pricing.prices import NONE


class MeteredBook(Book):
    def __init__(self, world: World) -> None:
        super().__init__()
        self._meter = np.zeros(world.device_count)
        latency_weight = float(world.scenario.tasks.latency_weight)
        self._rates = world.drop_costs[world.device_class], latency_weight
        self._charged: dict[Page, Floats] = {}  # what each open task has cost so far
        self._quoted_slots = range(0)

    def read_meter(self) -> Floats:
        """By device. Over a run, the readings add up to its cost."""
        reading, self._meter = self._meter, np.zeros(len(self._meter))
        return reading

    def charge_quotes(self, actions: Integers, slot: int) -> bool:
        """Charge a slot of the last grid ahead of its accounts, which then put any error right.

        That is several times quicker than settling each slot. Tell whether it could be done.
        """
        if slot not in self._quoted_slots:
            return False
        row = slot - self._quoted_slots.start
        return _charge_quotes(row, actions, *self._quotes, self._rates[0], self._meter)

    def open(self, block: Block) -> None:
        super().open(block)
        self._charged[self.pages[-1]] = charged = np.zeros(len(block.gain))
        costs_more = self._rates[1] or block.tasks.chosen  # a quote leaves out latency and quality
        self._quoted_slots = range(0) if costs_more else block.cells.slots
        self._quotes = block.tasks.type, block.local_energy, block.offload_energy, charged

    def enter(self, results: Records, share: Floats, *, final: bool) -> None:
        super().enter(results, share, final=final)
        self._charge(self.pages[-1], np.arange(self.next_task - len(results), self.next_task))

    def complete(self, completions: Records) -> None:
        super().complete(completions)
        for page in self.pages if len(completions) else ():
            self._charge(page, completions["task"].copy())

    def close(self, until: float) -> Iterator[Page]:
        for page in super().close(until):
            self._charge(page, page.first + np.arange(len(page.gain)))
            del self._charged[page]
            yield page

    def _charge(self, page: Page, tasks: Integers) -> None:
        lists = page.tasks.cells.device, page.tasks.type, self.results_of(page), self._charged[page]
        _charge(tasks, page.first, lists, _losses(page, tasks), self._rates, self._meter)


def _losses(page: Page, tasks: Integers) -> Floats:
    """What each of some tasks will cost in quality if its upload is answered."""
    if not (chosen := page.tasks.chosen) or not len(page.gain):
        return NOT_GIVEN
    entries = (tasks - page.first).clip(0, len(page.gain) - 1)
    share = 1 if page.share is None else np.nan_to_num(page.share[entries], nan=1)
    losses = chosen.options.menu["loss"][page.tasks.type[entries].clip(0), chosen.variant[entries]]
    return read_only(np.where(page.tasks.type[entries] < 0, 0, losses) * share)


@in_place
def _charge(
    tasks: Integers, first: int, lists: Any, losses: Floats, rates: Any, meter: Floats
) -> None:
    """Bring up to date those of some tasks that are on a page."""
    (devices, types, results, charged), (drop_cost, latency_weight) = lists, rates
    for position, task in enumerate(tasks):
        entry = task - first
        if 0 <= entry < len(results):
            device = devices[entry]
            cost = _cost(results[entry], drop_cost[device, types[entry]], latency_weight)
            if results[entry].outcome == OFFLOAD and not results[entry].awaited:
                cost += given(losses, position, 0.0)
            meter[device] += cost - charged[entry]
            charged[entry] = cost


@in_place
def _charge_quotes(
    row: int,
    actions: Integers,
    types: Integers,
    local: Floats,
    offload: Floats,
    charged: Floats,
    drop_cost: Floats,
    meter: Floats,
) -> bool:
    """Stop at an impossible action, so that the engine can refuse it."""
    for device in range(len(meter)):
        entry = row * len(meter) + device
        if types[entry] != NONE:
            action = actions[entry]
            cost = drop_cost[device, types[entry]] if action == DROP else math.inf
            cost = (
                local[entry] if action == LOCAL else offload[entry] if action == OFFLOAD else cost
            )
            if cost == math.inf:
                return False
            meter[device] += cost
            charged[entry] = cost
    return True


@inlined
def _cost(result: Any, drop_cost: float, latency_weight: float) -> float:
    cost = float(result.energy + result.fake_energy)
    if (result.outcome == DROP) | (result.outcome == LATE):
        return cost + drop_cost
    finished = result.outcome < DROP and not result.awaited
    return cost + latency_weight * float(result.latency) if finished else cost
