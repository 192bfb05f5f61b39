"""Takes jobs from the nodes that heard them to those that run them. Times are in slots."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.accounting.journal import note_forwarding
from mecsim.engine.nodes import core_queues, job_heap
from mecsim.engine.nodes.core_queues import Stations
from mecsim.engine.pool import END, free
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined, subroutine

ATTACHED, CLOUD, RANDOM, TWO_CHOICES, LEAST_WORK, ASKED = range(6)

# What is known of a node besides its queue. The tallies are of the measured real jobs.
DESTINATION = np.dtype(
    [
        ("coming", "i8"),  # the jobs that are on their way to it
        ("coming_cycles", "f8"),
        *((name, "i8") for name in ("heard", "jobs", "forwarded")),
    ]
)
CONTROL = np.dtype(
    [
        ("rule", "i8"),
        ("slots_per_bit", "f8"),
        ("fastest", "f8"),  # the least time for a cycle at any node
        ("nearest", "f8"),  # the lowest latency
        # What a routing sees must not depend on where blocks end, so for one that looks at the
        # queues, overdue jobs are swept out at fixed times.
        ("next_sweep", "f8"),
        ("between_sweeps", "f8"),
        # Jobs in transit wait in a line, or in a heap if they would overtake the last in that.
        *((name, "i8") for name in ("first", "last", "top")),
    ]
)


class Dispatch(NamedTuple):
    control: Records  # of one row
    nodes: Records
    working: Integers
    delays: Integers  # room for `least_work` to work in
    clears: Floats  # by node: when it would run out of work, with all its cores busy
    per_cycle: Floats  # by node: the time to serve one
    latency: Floats  # by node
    by_device: Floats  # the forwarded tasks
    by_type: Floats


@in_place
def take(state: Stations, dispatch: Dispatch, jobs: Records, luck: Floats, until: float) -> None:
    """Route some jobs, in order. No other comes before `until`."""
    rule, drawn = dispatch.control[0].rule, 0
    for position in range(len(jobs)):
        job = jobs[position]
        _run_to(state, dispatch, job.arrival)
        node = job.node
        if node < 0 and rule <= CLOUD:
            node = job.attached if rule == ATTACHED else len(dispatch.nodes) - 1
        elif node < 0:
            node = _choose(state, dispatch, job, luck[drawn, 0], luck[drawn, 1])
            drawn += 1
        following = jobs[position + 1].arrival if position + 1 < len(jobs) else until
        _send(state, dispatch, job, node, following)


@in_place
def finish(state: Stations, dispatch: Dispatch, horizon: float) -> None:
    """Let all happen that comes before the horizon."""
    control = dispatch.control[0]
    control.next_sweep = math.inf if horizon == math.inf else control.next_sweep
    _run_to(state, dispatch, horizon)
    core_queues.serve_all(state, horizon)
    if control.next_sweep == math.inf:
        core_queues.discard_overdue(state, horizon)


@in_place
def count_jobs(state: Stations, dispatch: Dispatch, now: float, counts: Integers) -> None:
    _run_to(state, dispatch, now)
    for node in range(len(counts)):
        counts[node] = _jobs_at(state, dispatch, node, now)


@in_place
def reckon_work(state: Stations, dispatch: Dispatch) -> None:
    """Set `clears` from the queues themselves, which must all be served up to one time."""
    _reckon_work(state, dispatch)


@subroutine
def _reckon_work(state: Stations, dispatch: Dispatch) -> None:
    for node in range(len(state.nodes)):
        station = state.nodes[node]
        work = (station.waiting_cycles + dispatch.nodes[node].coming_cycles) / station.rate
        for core in range(station.running):
            work += max(state.finishes[node, core] - station.now, 0.0)
        share = 0.0 if station.endless else work / station.cores
        dispatch.clears[node] = station.now + share if station.cores else math.inf


@inlined
def _jobs_at(state: Stations, dispatch: Dispatch, node: int, now: float) -> int:
    return int(core_queues.jobs_at(state, node, now) + dispatch.nodes[node].coming)


@inlined
def _choose(state: Stations, dispatch: Dispatch, job: Any, one: float, other: float) -> int:
    rule, working, count = dispatch.control[0].rule, dispatch.working, len(dispatch.working)
    place = int(one * count)
    first = int(working[place] if count else job.attached)
    if rule == LEAST_WORK:
        return _least_busy(dispatch, job, first)
    if rule == RANDOM or count < 2:
        return first
    place += 1 + int(other * (count - 1))
    second, now = int(working[place - count * (place >= count)]), job.arrival
    fewer = _jobs_at(state, dispatch, second, now) < _jobs_at(state, dispatch, first, now)
    return second if fewer else first


@inlined
def _least_busy(dispatch: Dispatch, job: Any, first: int) -> int:
    control, clears, per_cycle = dispatch.control[0], dispatch.clears, dispatch.per_cycle
    attached, now, cycles, latency = int(job.attached), job.arrival, job.cycles, dispatch.latency
    crossing = (job.bits + job.answer_bits) * control.slots_per_bit
    own = max(clears[attached] - now, 0.0) + cycles * per_cycle[attached]
    if own <= cycles * control.fastest + (2 * control.nearest + crossing):
        return attached
    # The bits of times are in the order of the times, and the least of integers is found side by
    # side, which that of floats is not.
    delays, lowest = dispatch.delays, _bits(own)
    for node in range(len(clears)):
        trip = 2 * latency[node] + crossing
        delays[node] = _bits(max(clears[node] - now, 0.0) + cycles * per_cycle[node] + trip)
        lowest = min(lowest, delays[node])
    if lowest == _bits(own):
        return attached
    for node in range(first, len(clears)):
        if delays[np.uint32(node)] == lowest:
            return node
    node = 0
    while delays[np.uint32(node)] != lowest:
        node += 1
    return node


@inlined
def _bits(time: float) -> int:
    return int(np.float64(time).view(np.int64))


@inlined
def _send(state: Stations, dispatch: Dispatch, job: Any, node: int, following: float) -> None:
    control, target, station = dispatch.control[0], dispatch.nodes[node], state.nodes[node]
    away, there = node != job.attached, 0.0
    if not job.fake and job.task >= state.common[0].first_task:
        dispatch.nodes[job.attached].heard += 1
        target.jobs += 1
        if away:
            target.forwarded += 1
            dispatch.by_device[job.device] += 1
            dispatch.by_type[job.type] += 1
    if control.rule >= LEAST_WORK and not station.endless:
        share = job.cycles / station.rate / station.cores if station.cores else 0.0
        dispatch.clears[node] = max(dispatch.clears[node], job.arrival) + share
    if away:
        there = dispatch.latency[node] + job.bits * control.slots_per_bit
        both_ways = there + dispatch.latency[node] + job.answer_bits * control.slots_per_bit
        job.arrival, job.allowance = job.arrival + there, job.allowance - both_ways
        slot, back, service = state.common[0].slot, both_ways - there, job.cycles / station.rate
        job.elsewhere += both_ways * slot
        note_forwarding(state.journeys, job, node, there * slot, back * slot, service * slot)
    if not there:
        alone = min(following, _next_due(state, control)[1]) > job.arrival
        core_queues.arrive(state, node, job, alone)
        return
    member = core_queues.hold(state, job)
    place = state.places[member]
    place.rank, place.key, place.tie, place.node = 0, job.arrival, job.tie, node
    target.coming += 1
    target.coming_cycles += job.cycles
    if control.first != END and state.places[control.last].key > place.key:
        control.top = job_heap.push(state.places, control.top, member)
        return
    if control.first == END:
        control.first = member
    else:
        state.places[control.last].next = member
    place.next, control.last = END, member


@inlined
def _next_due(state: Stations, control: Any) -> tuple[int, float]:
    """The job in transit that arrives first, and when."""
    in_line = state.places[control.first].key if control.first != END else math.inf
    if control.top != END and state.places[control.top].key < in_line:
        return control.top, state.places[control.top].key
    return control.first, in_line


@inlined
def _run_to(state: Stations, dispatch: Dispatch, until: float) -> None:
    control = dispatch.control[0]
    member, due = _next_due(state, control)
    while due < until or control.next_sweep <= until < math.inf:
        if control.next_sweep <= due:
            _sweep(state, dispatch)
            continue
        if member == control.first:
            control.first = state.places[member].next
        else:
            control.top = job_heap.remove(state.places, control.top, member)
        node, job = state.places[member].node, state.pool[member]
        target, following = dispatch.nodes[node], _next_due(state, control)
        target.coming -= 1
        target.coming_cycles = target.coming_cycles - job.cycles if target.coming else 0
        core_queues.arrive(state, node, job, following[1] > due)
        free(state.places, state.common[0], member)
        member, due = following


@subroutine
def _sweep(state: Stations, dispatch: Dispatch) -> None:
    control = dispatch.control[0]
    core_queues.serve_all(state, control.next_sweep)
    core_queues.discard_overdue(state, control.next_sweep)
    if control.rule >= LEAST_WORK:
        _reckon_work(state, dispatch)
    control.next_sweep += control.between_sweeps
