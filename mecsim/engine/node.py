"""The edge node: jobs in, answers out."""

import math
from collections.abc import Mapping

import numpy as np

from mecsim.engine import stations
from mecsim.engine.series import Series
from mecsim.engine.stages import COMPLETION, JOB, NO_COMPLETIONS, NO_JOBS, Stage
from mecsim.engine.stations import Stations
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.inputs.sections import Edge
from mecsim.model.arrays import Floats, Integers, Records, compiled, in_place


class InstantNode(Stage):
    """The paper's node, which takes no time. Any other answers the same questions."""

    answers_at_once = True
    reach = 0  # the most slots after its own in which a task can still be answered in time

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        """Take in the uploads that ended in some slots, and answer what can be by their end."""
        if not len(jobs):
            return NO_COMPLETIONS
        real = ~jobs["fake"]
        answers = np.zeros(np.count_nonzero(real), COMPLETION)
        answers["task"], answers["latency"] = jobs["task"][real], jobs["elsewhere"][real]
        answers["late"] = jobs["allowance"][real] < -1e-9
        return answers

    def drain(self, world: World) -> Records:
        """Answer what is left at the end of the run."""
        return NO_COMPLETIONS

    def backlogs(self, world: World) -> Floats:
        """By node, the seconds of one core's work that are queued or in service."""
        return np.zeros(1)

    def align(self, leaders: Integers) -> None:
        """Give each device the slot phase of another."""


class QueuedNode(InstantNode):
    """One queue for several cores."""

    answers_at_once = False

    def __init__(self, world: World, series: Series, count: int = 1) -> None:
        self.reach = world.longest_deadline_slots
        sizes = count, len(world.types), world.device_count
        self._stations = Stations.idle(*sizes, world.scenario.slot, world.measured_slots)
        self._phases, self._ties = world.phases(), Uniforms(world.stream("ties"))
        self._in_flight = NO_JOBS  # handed over, but arriving after the last horizon
        self._series = series
        self._capacity = np.zeros(count)  # in core-slots
        self._cores, self._mean_rate = np.zeros(count), 0.0  # of the nodes that have a queue
        self._configured_for: World | None = None

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        self._configure_once(world)
        ties = self._ties.draw((len(slots), len(self._phases)))
        cycles = _stamp(jobs, slots.start, self._phases, ties)
        if self._mean_rate and slots.start in world.measured_slots:
            self._capacity += self._cores * len(slots)
            self._series.record("offered_cores", slots.start, cycles / self._mean_rate)
            self._series.record("cores", slots.start, np.full(len(slots), self._cores.sum()))
        return self._advance(jobs, float(slots.stop))

    def drain(self, world: World) -> Records:
        return self._advance(NO_JOBS, math.inf)

    def backlogs(self, world: World) -> Floats:
        self._configure_once(world)
        return self._stations.backlogs() * world.scenario.slot

    def align(self, leaders: Integers) -> None:
        self._phases = self._phases[leaders]

    def by_type(self) -> Mapping[str, Floats]:
        return {name: self._stations.by_type[name] for name in ("busy", "served", "waited")}

    def overall(self) -> Mapping[str, float]:
        return {"capacity": self._capacity.sum()}

    def _configure_once(self, world: World) -> None:
        if world is not self._configured_for:
            self._configure(world)
            self._configured_for, nodes = world, self._stations.nodes
            self._cores = np.where(nodes["endless"], 0.0, nodes["cores"])
            rates = nodes["rate"][~nodes["endless"]]
            self._mean_rate = rates.mean() if len(rates) else 0

    def _configure(self, world: World) -> None:
        edge, nodes = world.scenario.edge, self._stations.nodes
        assert edge
        nodes["cores"], nodes["rate"] = edge.cores, edge.frequency * world.scenario.slot
        self._set_discipline(edge)

    def _set_discipline(self, edge: Edge) -> None:
        self._stations.nodes["discards"] = edge.late_jobs == "discard"
        self._stations.nodes["by_deadline"] = edge.discipline == "edf"

    def _advance(self, jobs: Records, horizon: float) -> Records:
        order = self._ordered(jobs, np.concatenate([self._in_flight["arrival"], jobs["arrival"]]))
        arrived, self._in_flight = _lined_up(self._in_flight, jobs, order, horizon)
        self._stations = self._stations.ready_for(len(arrived))
        return self._take(arrived, horizon)

    def _ordered(self, jobs: Records, arrivals: Floats) -> Integers:
        """The order of those in flight and the new jobs. A station settles ties by itself."""
        return np.argsort(arrivals)

    def _take(self, jobs: Records, horizon: float) -> Records:
        _take_in_order(self._stations, jobs, horizon)
        return self._stations.answered()


@compiled
def _stamp(jobs: Records, start: int, phases: Floats, ties: Floats) -> Floats:
    """Put the jobs on the node's clock, and return the cycles offered in each slot."""
    cycles = np.zeros(len(ties))
    for job in jobs:
        row, device = divmod(np.uint32(job.cell), np.uint32(len(phases)))
        job.arrival = (start + row) + (phases[device] + job.arrival)
        job.tie = ties[row, device]
        cycles[row] += job.cycles
    return cycles


@compiled
def _lined_up(
    in_flight: Records, jobs: Records, order: Integers, horizon: float
) -> tuple[Records, Records]:
    """The jobs that arrive before the horizon, in order, and the others."""
    line, carried, arrived = np.empty(len(order), JOB), len(in_flight), 0
    for position, index in enumerate(order):
        line[position] = in_flight[index] if index < carried else jobs[index - carried]
        arrived += line[position].arrival < horizon
    return line[:arrived], line[arrived:]


@in_place
def _take_in_order(state: Stations, jobs: Records, horizon: float) -> None:
    for position in range(len(jobs)):
        job = jobs[position]
        alone = position + 1 == len(jobs) or jobs[position + 1].arrival > job.arrival
        stations.arrive(state, 0, job, alone)
    stations.serve_all(state, horizon)
    stations.discard_overdue(state, horizon)
