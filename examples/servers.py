"""Servers to copy and change: batches on an accelerator, and processor sharing."""

from dataclasses import dataclass

import mecsim


@dataclass
class Batching(mecsim.Server):
    """Jobs of one type at one node run together, and each after the first costs only a share."""

    size: int = 8
    patience: mecsim.Seconds = 0.01  # how long the first job of a batch waits for company
    extra: mecsim.Share = 0.2

    def setup(self, context):
        self.gathering = {}  # by node and type: the jobs, when they are enough, and their process

    def serve(self, job):
        if (place := (job.node, job.type)) not in self.gathering:
            jobs, full = [], self.env.event()
            self.gathering[place] = jobs, full, self.env.process(self.run(place, jobs, full))
        jobs, full, batch = self.gathering[place]
        jobs.append(job)
        if len(jobs) == self.size:
            del self.gathering[place]
            full.succeed()
        yield batch

    def run(self, place, jobs, full):
        yield full | self.wait(self.patience)
        if not full.triggered:
            del self.gathering[place]
        cycles = [job.cycles for job in jobs]
        work = max(cycles) + self.extra * (sum(cycles) - max(cycles))
        yield from self.nodes[place[0]].compute(jobs, work)


@dataclass
class Sharing(mecsim.Server):
    """The jobs take turns of a few cycles each, so a short one never waits behind a long one."""

    turn: mecsim.Cycles = 2e6

    def serve(self, job):
        left = job.cycles
        while left > 0 and (yield from self.nodes[job.node].compute(job, min(left, self.turn))):
            left -= self.turn
