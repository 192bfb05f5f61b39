"""The prices of graphs, and the quotes that a window shows for them."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.graphs.estimate import Estimate, estimate
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.jit.arrays import Integers, Records, read_only
from mecsim.model.physics import HARDWARE, ROUNDING

_LUCK = (np.arange(256) + 0.5) / 256  # the quantiles of fading that stand for all
_REMEMBERED = 4096


class GraphQuotes:
    def __init__(self, world: World) -> None:
        self._flows = world.catalogue.graphs
        self._world: World | None = None
        self._hardware: Records = np.empty(0, HARDWARE)
        self._is_graph = np.isin(np.arange(len(world.types) + 1), list(self._flows))  # and NONE
        self._goes_to_cloud = bool(world.city and world.city.routing().sends_to == "cloud")
        self._prices = lru_cache(_REMEMBERED)(self._work_out)
        self._estimates = lru_cache(_REMEMBERED)(self._both_ways)

    def entries(self, types: Integers) -> Integers:
        """Of the tasks that are graphs."""
        return np.flatnonzero(self._is_graph[types])

    def use(self, world: World, hardware: Records) -> None:
        """From now on, rows are those of this table."""
        if hardware is not self._hardware:
            self._hardware, self._rows = hardware, lru_cache(None)(lambda n: hardware[n].tobytes())
        if world is not self._world:
            self._world, self._luck = world, world.fading.at_quantile(_LUCK.copy())
            self._margin = world.scenario.edge.queue_margin if world.scenario.edge else 0.0
            cores = world.network.cores.tolist()
            self._cores = [cores[-1] if self._goes_to_cloud else max(own, 1) for own in cores]
            self._prices.cache_clear()

    def prices(
        self,
        row: int,
        mean_gain: float,
        node: int = 0,
        frequency: float | None = None,
        power: float | None = None,
    ) -> GraphPrices:
        return self._prices(self._rows(row), mean_gain, self._cores[node], frequency, power)

    def limits(self, row: int) -> tuple[float, float]:
        """The highest frequency and power."""
        return self._hardware["max_frequency"].item(row), self._hardware["max_power"].item(row)

    def for_graphs(self, block: Block, world: World) -> Block:
        """Computing is all steps on the device, and offloading is all that can be at the node."""
        if not len(entries := self.entries(block.tasks.type)):
            return block
        self.use(world, block.prices.hardware)
        cells, tasks = block.cells.part(block.cells.slots, entries), block.tasks
        senders = block.prices.classes[entries], block.prices.mean_gain[entries]
        lists = tasks.type[entries], *senders, block.channels.nodes(cells)
        rows = zip(*(values.tolist() for values in lists), strict=True)
        both = np.array([self._estimates(kind, self.prices(*own)) for kind, *own in rows])
        is_in_time = both[..., 0] <= tasks.deadline[entries, None] * ROUNDING
        local, offload = block.local_energy.copy(), block.offload_energy.copy()
        local[entries], offload[entries] = np.where(is_in_time, both[..., 1], math.inf).T
        return replace(block, local_energy=read_only(local), offload_energy=read_only(offload))

    def _work_out(self, row: bytes, mean_gain: float, cores: float, *settings: Any) -> GraphPrices:
        hardware = np.frombuffer(row, HARDWARE)
        return GraphPrices.of(hardware, mean_gain, self._luck, (cores, self._margin), *settings)

    def _both_ways(self, task_type: int, prices: GraphPrices) -> tuple[Estimate, Estimate]:
        flow = self._flows[task_type]
        routes = flow.routes(flow.computed), flow.routes(flow.offloaded)
        return estimate(routes[0], prices), estimate(routes[1], prices)
