"""The variants of a scenario's types, as cost records for plug-ins and as a menu for the prices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mecsim.inputs.schema.tasks import PlainType
from mecsim.inputs.schema.variants import names_of
from mecsim.model.jit.arrays import Flags, Floats, Records
from mecsim.model.physics import COST
from mecsim.model.plugins.workload import CostRecord, Costs, table_of
from mecsim.model.pricing.variants import NOT_ON_OFFER


class Way(NamedTuple):
    """One variant, with what follows each task's own size and work."""

    cost: CostRecord  # for a task of the mean size
    size_ratio: float | None = None  # unless its size is fixed
    follows_cycles: bool = False  # whether the node's work is the task's


def listed_by(task: PlainType, own: CostRecord) -> list[Way]:
    variants, ways = task.variants or (), []
    for name, variant in zip(names_of([v.name for v in variants]), variants, strict=True):
        ratio = None if variant.size else variant.size_ratio or 1
        given = {
            "upload_bits": variant.size or (ratio or 1) * own.upload_bits,
            "prepare_cycles": variant.prepare_cycles,
            "edge_cycles": variant.edge_cycles,
            "download_bits": variant.download_size,
        }
        costs = {key: getattr(own, key) if value is None else value for key, value in given.items()}
        cost = replace(own, name=name, quality=variant.quality, **costs)
        ways.append(Way(cost, ratio, variant.edge_cycles is None and task.edge_cycles is None))
    return ways


def measured_by(costs: Costs) -> list[Way]:
    """A lone record of full quality is a type with no variants."""
    if isinstance(costs, CostRecord):
        return [] if costs.quality == 1 else measured_by([costs])
    names = names_of([cost.name for cost in costs])
    return [Way(replace(cost, name=name)) for name, cost in zip(names, costs, strict=True)]


@dataclass(frozen=True, eq=False)
class Variants:
    ways: Sequence[Sequence[Way]]  # by type, and none for a type that lists none
    own: Sequence[CostRecord]  # by type, before any variant changes it
    quality_weight: float
    fixed: Sequence[int | None] | None  # by type: the only one on offer, or None for all

    @cached_property
    def listed(self) -> Flags:
        """By type, whether it has any."""
        return np.array([bool(ways) for ways in self.ways])

    @cached_property
    def costs(self) -> tuple[tuple[CostRecord, ...], ...]:
        """By type. One that lists none is its own only variant."""
        pairs = zip(self.ways, self.own, strict=True)
        return tuple(tuple(way.cost for way in ways) or (own,) for ways, own in pairs)

    @property
    def usual_costs(self) -> tuple[CostRecord, ...]:
        return tuple(way.cost for way in self._usual)

    @cached_property
    def own_table(self) -> Records:
        return table_of(self.own)

    @cached_property
    def dearest(self) -> Records:
        tables = [table_of(costs) for costs in self.costs]
        return np.array([tuple(t[n].max() for n in COST.names or ()) for t in tables], COST)

    def sizes(self, own: Sequence[Floats]) -> list[Floats]:
        """By type, the usual variant's bits for tasks of some sizes."""
        return [
            sizes * way.size_ratio if way.size_ratio else np.array([way.cost.upload_bits], float)
            for way, sizes in zip(self._usual, own, strict=True)
        ]

    @cached_property
    def _usual(self) -> list[Way]:
        """Each type's first on offer, which stands for it in fakes and plans."""
        known = zip(self.ways, self.own, self.fixed or [0] * len(self.own), strict=True)
        return [ways[number or 0] if ways else Way(own, 1) for ways, own, number in known]

    @cached_property
    def menu(self) -> Records:
        menu = np.full((len(self.ways), max(map(len, self.ways))), NOT_ON_OFFER)
        menu[~self.listed, 0] = (*[math.nan] * 4, 1, 1, 0)
        for task_type, ways in enumerate(self.ways):
            for number, (cost, size_ratio, follows_cycles) in enumerate(ways):
                if not self.fixed or self.fixed[task_type] in (None, number):
                    menu[task_type, number] = (
                        cost.prepare_cycles,
                        math.nan if size_ratio else cost.upload_bits,
                        math.nan if follows_cycles else cost.edge_cycles,
                        cost.download_bits,
                        size_ratio or 1,
                        cost.quality,
                        self.quality_weight * (1 - cost.quality),
                    )
        return menu
