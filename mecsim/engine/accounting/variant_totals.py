"""Running totals of the uploads by variant, and of the quality that they lose."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mecsim.engine.accounting.task_book import Page
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Records, in_place, ratio
from mecsim.model.plugins.decision import OFFLOAD
from mecsim.model.pricing.price_loops import NOT_GIVEN, given

_BY_CELL = np.dtype([(name, "f8") for name in ("lost_quality", "kept", "extra_load")])
_BY_VARIANT = np.dtype([(name, "f8") for name in ("tasks", "finished", "energy", "latency")])


class VariantTotals:
    def __init__(self, world: World) -> None:
        assert world.catalogue.variants
        self._world, self._variants = world, world.catalogue.variants
        self._cells = np.zeros((world.device_count, len(world.types)), _BY_CELL)
        self._sums = np.zeros(self._variants.menu.shape, _BY_VARIANT)

    def add(self, page: Page) -> None:
        tasks, shares = page.tasks, NOT_GIVEN if page.share is None else page.share
        assert tasks.chosen
        lists = tasks.cells.device, tasks.type, tasks.chosen.variant, *tasks.work
        tables = self._variants.menu, self._world.prices.costs
        _enter(lists, page.results, shares, tables, self._cells, self._sums)

    def tallies(self) -> Mapping[str, Floats]:
        """Arrays of devices × types."""
        return {name: self._cells[name] for name in _BY_CELL.names or ()}

    def table(self, tasks_by_type: Floats) -> dict[str, Any]:
        """A row for each variant of the types that list any."""
        ways, names = self._variants.ways, list(self._world.types)
        types, numbers = np.array([(t, n) for t, own in enumerate(ways) for n in range(len(own))]).T
        costs, sums = [way.cost for own in ways for way in own], self._sums[types, numbers]
        return {
            "type": [names[task_type] for task_type in types],
            "variant": numbers,
            "variant_name": [cost.name for cost in costs],
            "size_bits": [float(cost.upload_bits) for cost in costs],
            "quality": [float(cost.quality) for cost in costs],
            "tasks": sums["tasks"].astype(np.int64),
            "share": ratio(sums["tasks"], tasks_by_type[types]),
            "late_rate": ratio(sums["tasks"] - sums["finished"], sums["tasks"]),
            "energy_per_task_j": ratio(sums["energy"], sums["tasks"]),
            "latency_mean_s": ratio(sums["latency"], sums["finished"]),
        }


@in_place
def _enter(
    lists: Any, results: Any, shares: Floats, tables: Any, cells: Records, sums: Records
) -> None:
    (devices, types, variants, costs, position), (menu, type_costs) = lists, tables
    for entry in range(len(types)):
        result, kind, number = results[entry], types[entry], variants[entry]
        if not result.sent:
            continue
        share, cell, own = (
            given(shares, entry, 1.0),
            cells[devices[entry], kind],
            sums[kind, number],
        )
        cell.kept += 1 - share
        cell.extra_load += share * costs[position[entry]].edge_cycles - type_costs[kind].edge_cycles
        own.tasks += 1
        own.energy += result.energy
        if result.outcome == OFFLOAD:
            cell.lost_quality += share * (1 - menu[kind, number].quality)
            own.finished += 1
            own.latency += result.latency
