"""A node runs a type of task only once it has fetched that type's service."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import ClassVar, Literal

import simpy

from mecsim.engine.clock import Steps
from mecsim.inputs.schema.units import Count, Seconds
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.server import Job, Server


@dataclass
class Cache(Server):
    capacity: Count | None = None  # services at each node; by default there is room for all
    fetch: Seconds = 0.1
    evict: Literal["lru", "lfu", "fifo"] = "lru"
    keep_alive: Seconds | None = None  # how long a service that is not used stays

    columns: ClassVar = {
        "cache_hit_rate": Column(
            "Cache hits",
            "%",
            "With `cache`: the share of the edge nodes' jobs, fakes included, whose service was "
            "already at the node.",
            "hits",
        )
    }

    def setup(self, context: Context) -> None:
        self._cloud = context.network.cloud  # which has every service
        # By node, each service's last use. The first is the next to go, except under lfu.
        self._held: dict[int, dict[int, float]] = defaultdict(dict)
        self._uses: dict[int, Counter[int]] = defaultdict(Counter)
        self._fetches: dict[tuple[int, int], simpy.Process] = {}
        self._jobs = self._hits = 0

    def serve(self, job: Job) -> Steps:
        if job.node != self._cloud and not self._look_up(job):
            if (wanted := (job.node, job.type)) not in self._fetches:
                self._fetches[wanted] = self.env.process(self._fetch(*wanted))
            yield self._fetches[wanted]
        yield from self.nodes[job.node].compute(job)

    def result(self) -> dict[str, float]:
        return {"cache_hit_rate": self._hits / self._jobs if self._jobs else math.nan}

    def _look_up(self, job: Job) -> bool:
        held = self._held[job.node]
        if is_hit := job.type in held and self._is_alive(held[job.type]):
            if self.evict != "fifo":
                del held[job.type]  # so that it goes to the end
            held[job.type] = self.now
        self._uses[job.node][job.type] += 1
        self._jobs += job.is_measured
        self._hits += job.is_measured and is_hit
        return is_hit

    def _fetch(self, node: int, service: int) -> Steps:
        yield self.wait(self.fetch)
        held = {other: used for other, used in self._held[node].items() if self._is_alive(used)}
        if len(held) == self.capacity:
            uses = self._uses[node]
            del held[min(held, key=uses.__getitem__) if self.evict == "lfu" else next(iter(held))]
        self._held[node] = held | {service: self.now}
        del self._fetches[node, service]

    def _is_alive(self, used: float) -> bool:
        return self.keep_alive is None or self.now - used <= self.keep_alive
