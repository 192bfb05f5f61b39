"""The edge node: jobs in, answers out."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mecsim.engine import uniforms
from mecsim.engine.accounting.journal import Journal, note_awaited
from mecsim.engine.accounting.series import Series
from mecsim.engine.city.network import USUAL_EDGE
from mecsim.engine.nodes import core_queues, load_series
from mecsim.engine.nodes.arrival_order import rising_order
from mecsim.engine.nodes.core_queues import Stations
from mecsim.engine.stages import COMPLETION, JOB, NO_COMPLETIONS, NO_JOBS, Report, Stage
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, in_place, inlined
from mecsim.model.plugins.context import Context
from mecsim.model.pricing.prices import NONE


class InstantNode(Stage):
    """The paper's node, which takes no time. Any other answers the same questions."""

    answers_at_once = True
    reach = 0  # the most slots after its own in which a task can still be answered in time

    def setup(self, context: Context) -> None:
        """Prepare, before the first slot."""

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        """Take in the uploads that ended in some slots, and answer what can be by their end."""
        return _answered_at_once(jobs) if len(jobs) else NO_COMPLETIONS

    def read_senders(self, report: Report, senders_of: Callable[[Report], Integers]) -> None:
        """Note the pseudonyms of the jobs that it is about to be given, if it needs them."""

    def drain(self, world: World) -> Records:
        """Answer what is left at the end of the run."""
        return NO_COMPLETIONS

    def backlogs(self, world: World) -> Floats:
        """By node, the seconds of one core's work that are queued or in service."""
        return np.zeros(1)

    def align(self, leaders: Integers) -> None:
        """Give each device the slot phase of another."""

    def count_from(self, task: int) -> None:
        """Take in which is the first task after the warm-up."""

    def result(self) -> object:
        """The server's own columns, which are not checked yet."""
        return {}


class QueuedNode(InstantNode):
    """One queue for several cores."""

    answers_at_once = False

    def __init__(self, world: World, series: Series, journal: Journal, count: int = 1) -> None:
        self._start, self.reach = world, world.longest_deadline_slots
        sizes = count, len(world.types)
        self._stations = Stations.idle(*sizes, world.scenario.slot, world.measured_slots)
        self._phases = world.phases()
        self._is_shifted, self._later_phases = self._phases > 0, world.stream("phase", 1)
        self._was_aligned = False
        self._ties = Uniforms(world.stream("ties"), world.device_count).stream
        self._in_flight = NO_JOBS  # handed over, but arriving after the last horizon
        self._series, self._journal = series, journal
        self._capacity = np.zeros(count)  # in core-slots
        self._capacities = load_series.Capacities(count, world.measured_slots)
        self._cores, self._mean_rate = np.zeros(count), 0.0  # of the nodes that have a queue
        self._has_priorities = False
        self._configured_for: World | None = None

    def serve(self, jobs: Records, slots: range, world: World) -> Records:
        self.configure_once(world)
        arrivals = np.empty(len(self._in_flight) + len(jobs))
        arrivals[: len(self._in_flight)] = self._in_flight["arrival"]
        edges = self._series.edges(slots)
        self._count_slots(edges, self._stamp(jobs, edges, arrivals[len(self._in_flight) :]))
        return self._advance(jobs, arrivals, float(slots.stop))

    def drain(self, world: World) -> Records:
        answers = self._advance(NO_JOBS, self._in_flight["arrival"].copy(), math.inf)
        core_queues.note_stranded(self._stations)
        return answers

    def backlogs(self, world: World) -> Floats:
        self.configure_once(world)
        return self._stations.backlogs() * world.scenario.slot

    def align(self, leaders: Integers) -> None:
        if self._was_aligned:  # a phase that carried over would link the old group to the new
            self._phases = self._later_phases.random(len(leaders)) * self._is_shifted
        self._phases, self._was_aligned = self._phases[leaders], True

    def count_from(self, task: int) -> None:
        self._stations.common["first_task"] = task

    def by_type(self) -> Mapping[str, Floats]:
        return {name: self._stations.by_type[name] for name in ("busy", "served", "waited")}

    def overall(self) -> Mapping[str, float]:
        return {"capacity": self._capacity.sum()}

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        slot = float(self._stations.common["slot"][0])
        return {"node_series": load_series.table(self._stations.loads, self._capacities, slot)}

    def of_run(self) -> Mapping[str, float]:
        edge, network = self._start.scenario.edge, self._start.network
        if not edge or (edge.idle_power, edge.core_power) == (None, None):
            return {}
        idle = len(network.cores[network.edge]) * self._start.measured_seconds
        busy = self._stations.nodes["busy"].sum() * self._start.scenario.slot
        return {"edge_energy": (edge.idle_power or 0) * idle + (edge.core_power or 0) * busy}

    def configure_once(self, world: World) -> None:
        if world is not self._configured_for:
            self._configure(world)
            self._configured_for, nodes = world, self._stations.nodes
            self._cores = np.where(nodes["endless"], 0.0, nodes["cores"])
            rates = nodes["rate"][~nodes["endless"]]
            self._mean_rate = rates.mean() if len(rates) else 0

    def _stamp(self, jobs: Records, edges: Integers, arrivals: Floats) -> Floats:
        """Put jobs on the node's clock, and return their cycles between some edges of time."""
        tallies = self._stations.loads, self._stations.common
        cycles, ranked = _stamp(jobs, edges, self._phases, self._ties, arrivals, *tallies)
        self._has_priorities |= ranked
        if len(self._journal.rows):
            note_awaited(self._journal.rows, jobs)
        return cycles

    def _count_slots(self, edges: Integers, cycles: Floats) -> None:
        self._capacities.set_from(start := int(edges[0]), self._cores)
        if self._mean_rate and start in self._start.measured_slots:
            self._capacity += self._cores * (edges[-1] - start)
            sums = cycles * (1 / self._mean_rate), (edges[1:] - edges[:-1]) * self._cores.sum()
            self._series.add(("offered_cores", "cores"), edges, np.array(sums))

    def _configure(self, world: World) -> None:
        network, nodes = world.network, self._stations.nodes
        edge = world.scenario.edge or USUAL_EDGE
        nodes["endless"] = endless = network.cores == np.inf
        nodes["cores"] = np.where(endless, 1, network.cores)
        nodes["rate"] = network.frequency * world.scenario.slot
        nodes["discards"] = edge.late_jobs == "discard"
        nodes["by_deadline"] = edge.discipline == "edf"

    def _advance(self, jobs: Records, arrivals: Floats, horizon: float) -> Records:
        order = self._ordered(jobs, arrivals)
        arrived = int(np.count_nonzero(arrivals < horizon))
        self._stations = self._stations.ready_for(arrived, self._journal.rows)
        answers = self._take(jobs, order[:arrived], horizon)
        self._in_flight = self._lined_up(jobs, order[arrived:])
        return answers

    def _lined_up(self, jobs: Records, order: Integers) -> Records:
        return _copied_in_order(self._in_flight, jobs, order)

    def _ordered(self, jobs: Records, arrivals: Floats) -> Integers:
        """The order of those in flight and the new jobs. A station settles ties by itself."""
        return rising_order(arrivals)

    def _take(self, jobs: Records, order: Integers, horizon: float) -> Records:
        _take_in_order(self._stations, self._in_flight, jobs, order, horizon, self._has_priorities)
        return self._stations.answered()


@compiled
def _answered_at_once(jobs: Records) -> Records:
    answers, count = np.zeros(len(jobs), COMPLETION), 0
    for job in jobs:
        answer = answers[count]
        answer.task, answer.latency, answer.late = job.task, job.elsewhere, job.allowance < -1e-9
        count += not job.fake
    return answers[:count]


@compiled
def _stamp(
    jobs: Records,
    edges: Integers,
    phases: Floats,
    ties: Any,
    arrivals: Floats,
    loads: Records,
    common: Records,
) -> tuple[Floats, bool]:
    """Count jobs as heard, and put them on the node's clock. Return the cycles between the
    edges, and whether any job has a priority."""
    sums, ranked, point = np.zeros(len(edges) - 1), False, 0
    slot, luck = edges[0], uniforms.state_at(ties, edges[0] * len(phases))
    heard_in = load_series.bin_of_slot(loads, common[0], slot)
    for position in range(len(jobs)):
        job = jobs[position]
        if job.slot > slot:  # they come slot by slot
            slot, luck = job.slot, uniforms.ahead(ties, luck, (job.slot - slot) * len(phases))
            heard_in = load_series.bin_of_slot(loads, common[0], slot)
            while slot >= edges[point + 1]:
                point += 1
        job.arrival = arrivals[position] = slot + (phases[np.uint32(job.device)] + job.arrival)
        job.tie = uniforms.uniform(uniforms.ahead(ties, luck, job.device))
        sums[point] += job.cycles
        if heard_in != NONE:
            loads[np.uint32(job.attached), np.uint32(heard_in)].heard += 1
        ranked |= job.priority != 0
    return sums, ranked


@inlined
def _job(in_flight: Records, jobs: Records, index: int) -> Any:
    return in_flight[index] if index < len(in_flight) else jobs[index - len(in_flight)]


@compiled
def _copied_in_order(in_flight: Records, jobs: Records, order: Integers) -> Records:
    line = np.empty(len(order), JOB)
    for position in range(len(order)):
        line[position] = _job(in_flight, jobs, order[position])
    return line


@in_place
def _take_in_order(
    state: Stations,
    in_flight: Records,
    jobs: Records,
    order: Integers,
    horizon: float,
    ranked: bool,
) -> None:
    # Where no later job can overtake it, a job's turn is known as it comes.
    foreseeable = not (ranked or state.nodes[0].by_deadline)
    if foreseeable:
        core_queues.serve_until(state, 0, horizon)
    for position in range(len(order)):
        job, last = _job(in_flight, jobs, order[position]), position + 1 == len(order)
        alone = last or _job(in_flight, jobs, order[position + 1]).arrival > job.arrival
        if not (foreseeable and alone and core_queues.start_in_turn(state, 0, job, horizon)):
            core_queues.arrive(state, 0, job, alone)
            if foreseeable and alone:
                core_queues.serve_until(state, 0, horizon)
    core_queues.serve_all(state, horizon)
    core_queues.discard_overdue(state, horizon)
