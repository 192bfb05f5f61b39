"""Each pseudonym has a service of its own at one node, which may move after its user."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import ClassVar, Literal

import simpy

from mecsim.engine.clock import Steps
from mecsim.inputs.schema.units import Bits
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.server import Job, Server

_SPARE_SERVICES = 100_000  # no node learns that a pseudonym has ended, so the stalest are forgotten


@dataclass
class _Service:
    node: int  # where it lives, or is on its way to
    move: simpy.Process | None = None  # the latest
    detours: float = 0  # the seconds that they have cost since


@dataclass
class Follow(Server):
    state: Bits = 8e6
    migrate: Literal["never", "always", "break_even"] = "break_even"

    columns: ClassVar = {
        "migration_rate": Column(
            "Migrations per job",
            "",
            "With `follow`: the moves of a service to another node for each job, fakes included.",
            "migrations",
        )
    }

    def setup(self, context: Context) -> None:
        self._services: OrderedDict[int, _Service] = OrderedDict()
        self._room = context.device_count + _SPARE_SERVICES
        self._jobs = self._migrations = 0

    def serve(self, job: Job) -> Steps:
        service = self._service_of(job)
        self._jobs += job.is_measured
        if service.node != job.node and self._should_move(service, job):
            service.move = self.env.process(self._move(service.move, service.node, job.node))
            service.node, service.detours = job.node, 0
            self._migrations += job.is_measured
        while (is_moving := service.move and service.move.is_alive) or job.node != service.node:
            if service.move and is_moving:
                yield service.move
            else:
                yield from self.backhaul.forward(job, service.node)
        yield from self.nodes[job.node].compute(job)

    def result(self) -> dict[str, float]:
        return {"migration_rate": self._migrations / self._jobs if self._jobs else math.nan}

    def _service_of(self, job: Job) -> _Service:
        """A new one starts where its first job is."""
        service = self._services.pop(job.pseudonym, None) or _Service(job.node)
        self._services[job.pseudonym] = service
        if len(self._services) > self._room:
            self._services.popitem(last=False)
        return service

    def _should_move(self, service: _Service, job: Job) -> bool:
        if self.migrate != "break_even":
            return self.migrate == "always"
        seconds, there, here = self.backhaul.seconds, service.node, job.node
        if service.detours >= seconds(self.state, there, here) * (1 - 1e-9):
            return True
        service.detours += seconds(job.bits, here, there) + seconds(job.answer_bits, there, here)
        return False

    def _move(self, earlier: simpy.Process | None, source: int, target: int) -> Steps:
        if earlier:
            yield earlier
        yield self.backhaul.send(self.state, source, target)
