"""The task types of a scenario: what each costs, and when it is due."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mecsim.engine.traffic.slotted_log import Schedule
from mecsim.engine.traffic.variants import Variants, listed_by, measured_by
from mecsim.inputs.schema.graph import GraphFile, Step, graph_of
from mecsim.inputs.schema.laws import Law, mean_of
from mecsim.inputs.schema.tasks import GraphType, PlainType, Tasks, TaskType
from mecsim.model.graphs.flow import Flow
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.plugins.workload import CostRecord, Costs, table_of
from mecsim.model.pricing.prices import Work

_SIZE_QUANTILES = np.arange(1, 101) / 100
_LAST_QUANTILE = 1 - 1e-4  # of a law with no largest size


@dataclass(frozen=True, eq=False)
class Catalogue:
    defaults: Tasks
    types: Mapping[str, TaskType]
    measured: Mapping[str, Costs]  # the workloads' types
    log: Schedule | None  # whose own sizes and deadlines replace the scenario's
    fixed_variants: Sequence[int | None] | None = None  # by type, as a policy may ask
    graph_files: Mapping[str, Mapping[str, Step]] = field(default_factory=dict)  # by type

    @cached_property
    def graphs(self) -> dict[int, Flow]:
        """By the position of each type that is one."""
        return {
            position: Flow(
                graph_of(
                    self.graph_files[name] if isinstance(task.graph, GraphFile) else task.graph
                )
            )
            for position, (name, task) in enumerate(self.types.items())
            if isinstance(task, GraphType)
        }

    @cached_property
    def costs(self) -> tuple[CostRecord, ...]:
        """At the mean size, and of each type's usual variant."""
        return self.variants.usual_costs if self.variants else self._own_costs

    @cached_property
    def cost_table(self) -> Records:
        return table_of(self.costs)

    @cached_property
    def variants(self) -> Variants | None:
        """None unless a type has any."""
        ways = [
            listed_by(task, own)
            if isinstance(task, PlainType)
            else measured_by(self.measured.get(name, own))
            for (name, task), own in zip(self.types.items(), self._own_costs, strict=True)
        ]
        known = self._own_costs, self.defaults.quality_weight, self.fixed_variants
        return Variants(ways, *known) if any(ways) else None

    @property
    def dearest(self) -> Records:
        """By type, the most of each cost that any variant has."""
        return self.variants.dearest if self.variants else self.cost_table

    @cached_property
    def deadlines(self) -> tuple[Floats, ...]:
        """Each type's equally likely deadlines, rising."""
        return tuple(self._deadlines(n, *entry) for n, entry in enumerate(self.types.items()))

    @cached_property
    def deadline_counts(self) -> Floats:
        return np.array(list(map(len, self.deadlines)), float)

    @cached_property
    def deadline_grid(self) -> Floats:
        """Types × positions, padded with each type's longest."""
        grid = np.empty((len(self.types), max(map(len, self.deadlines))))
        for row, values in zip(grid, self.deadlines, strict=True):
            row[:], row[: len(values)] = values[-1], values
        return grid

    @cached_property
    def sizes(self) -> tuple[Floats, ...]:
        """The upper bounds of each type's equally likely ranges of size, rising."""
        own = [self._sizes(n, task) for n, task in enumerate(self.types.values())]
        return tuple(map(read_only, self.variants.sizes(own) if self.variants else own))

    @cached_property
    def longest_deadline(self) -> float:
        return float(self.deadline_grid.max())

    @cached_property
    def divisible(self) -> Flags:
        return read_only(np.array([getattr(t, "divisible", False) for t in self.types.values()]))

    @cached_property
    def varies(self) -> bool:
        """Whether tasks of one type can differ in more than their place on its deadline grid."""
        if self.log and not (self.log.size is None and self.log.deadline is None):
            return True
        return any(isinstance(value, Law) for laws in self._kinds for value in laws)

    def deadline_positions(self, types: Integers, deadlines: Floats) -> Integers:
        """Of the first of each type's listed deadlines that is as long, or else of the last."""
        shorter = (self.deadline_grid[types] < deadlines[:, None]).sum(axis=1)
        return read_only(np.asarray(np.minimum(shorter, self.deadline_counts[types] - 1), np.int16))

    def work(self, types: Integers, size_draws: Floats, cycle_draws: Floats) -> Work:
        """The work of tasks, given two uniform draws for each."""
        return self.work_of_sizes(types, self.drawn_sizes(types, size_draws), cycle_draws)

    def drawn_sizes(self, types: Integers, draws: Floats) -> Floats:
        sizes: Floats = self.cost_table["upload_bits"][types]
        for (size, _), members in self._kinds.items():
            own = members[types]
            sizes[own] = size.at_quantile(draws[own]) if isinstance(size, Law) else size
        return sizes

    def work_of_sizes(self, types: Integers, sizes: Floats, cycle_draws: Floats) -> Work:
        # One more row, so that NONE is a valid index even where there is no task at all.
        costs = self.cost_table.take(np.append(types, 0))
        local, bits, edge = (costs[n][:-1] for n in ("local_cycles", "upload_bits", "edge_cycles"))
        for (_, per_bit), members in self._kinds.items():
            own = members[types]
            bits[own] = sizes[own]
            drawn = per_bit.at_quantile(cycle_draws[own]) if isinstance(per_bit, Law) else per_bit
            cycles = sizes[own] * drawn
            local[own] = np.where(np.isfinite(local[own]), cycles, np.inf)
            edge[own] = np.where(self.fixed_at_edge[types[own]], edge[own], cycles)
        return Work(costs, read_only(np.arange(len(types), dtype=np.int32)))

    @cached_property
    def _kinds(self) -> dict[tuple[float | Law, float | Law], Flags]:
        """The plain types, marked by their size and their cycles for each bit."""
        kinds: dict[tuple[float | Law, float | Law], Flags] = {}
        for position, task in enumerate(self.types.values()):
            if isinstance(task, PlainType):
                kinds.setdefault(self._laws(task), np.zeros(len(self.types), bool))[position] = True
        return kinds

    @cached_property
    def fixed_at_edge(self) -> Flags:
        """By type, whether the node's work is its own, and not the task's cycles."""
        return np.array(
            [
                task.edge_cycles is not None
                if isinstance(task, PlainType)
                else cost.local_cycles not in (None, cost.edge_cycles)
                for task, cost in zip(self.types.values(), self.costs, strict=True)
            ]
        )

    @cached_property
    def _own_costs(self) -> tuple[CostRecord, ...]:
        return tuple(self._cost(n, *entry) for n, entry in enumerate(self.types.items()))

    def _measured(self, name: str) -> CostRecord:
        costs = self.measured[name]
        return costs if isinstance(costs, CostRecord) else costs[0]

    def _laws(self, task: PlainType) -> tuple[float | Law, float | Law]:
        return task.size or self.defaults.size, task.cycles_per_bit or self.defaults.cycles_per_bit

    def _cost(self, position: int, name: str, task: TaskType) -> CostRecord:
        if not isinstance(task, PlainType):
            return self.graphs[position].cost if position in self.graphs else self._measured(name)
        bits = (self.log and self.log.mean_size(position)) or mean_of(self._laws(task)[0])
        cycles = bits * mean_of(self._laws(task)[1])
        return CostRecord(
            local_cycles=cycles if task.local else None,
            prepare_cycles=task.prepare_cycles,
            upload_bits=bits,
            edge_cycles=cycles if task.edge_cycles is None else task.edge_cycles,
            download_bits=task.download_size,
        )

    def _sizes(self, position: int, task: TaskType) -> Floats:
        if isinstance(task, PlainType):
            if self.log and (logged := self.log.sizes(position, _SIZE_QUANTILES)) is not None:
                return logged
            if isinstance(law := self._laws(task)[0], Law):
                return law.at_quantile(_SIZE_QUANTILES.clip(0, 1 if law.max else _LAST_QUANTILE))
        return np.array([self._own_costs[position].upload_bits], float)

    def _deadlines(self, position: int, name: str, task: TaskType) -> Floats:
        if self.log and (logged := self.log.deadlines(position)) is not None:
            return read_only(logged)
        own = self._measured(name).deadline if name in self.measured else None
        if own and not task.deadline:
            return read_only(np.array([own], float))
        span = task.deadline or self.defaults.deadline
        return read_only(np.minimum(span.min + span.spacing * np.arange(span.count), span.max))
