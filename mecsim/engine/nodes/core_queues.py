"""Queues for several cores each. They decide nothing beyond the time that they are asked about."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.accounting import journal
from mecsim.engine.nodes import job_heap, load_series
from mecsim.engine.nodes.job_heap import PLACE
from mecsim.engine.pool import END, USAGE, claim, free, with_room
from mecsim.engine.stages import COMPLETION, JOB
from mecsim.model.jit.arrays import Floats, Records, in_place, inlined, subroutine

_SERVICE = [(name, "f8") for name in ("busy", "served", "waited")]
STATION = np.dtype(
    [
        ("rate", "f8"),  # one core's cycles in a slot
        ("cores", "i8"),
        ("endless", "?"),  # a job takes up no core
        ("discards", "?"),
        ("by_deadline", "?"),
        ("now", "f8"),  # no job starts before this
        ("running", "i8"),  # the entries in its heap of finishing times
        ("top", "i8"),  # of its heap of waiting jobs
        ("waiting", "i8"),
        ("waiting_cycles", "f8"),
        ("in_time", "i8"),
        *_SERVICE,
    ],
    align=True,
)
_COMMON = np.dtype(
    [
        ("slot", "f8"),
        *load_series.BINNING,
        *((name, "i8") for name in ("first_task", "newest", "answers")),
        *USAGE,
        ("notes_departures", "?"),
    ],
    align=True,
)
# How an answer leaves. The node is END if the answer is late, or is on the backhaul already.
DEPARTURE = np.dtype([("time", "f8"), ("spare", "f8"), ("bits", "f8"), ("node", "i8")])
_ROUNDING = 1e-9
# A small heap is kept sorted, since that needs no branch and so no misprediction.
_KEPT_SORTED = 24


class Stations(NamedTuple):
    nodes: Records
    finishes: Floats  # by node, a heap of its running jobs' finishing times
    common: Records  # of one row
    by_type: Records
    loads: Records  # nodes × bins of time
    pool: Records = np.empty(0, JOB)
    places: Records = np.empty(0, PLACE)
    answers: Records = np.empty(0, COMPLETION)
    departures: Records = np.empty(0, DEPARTURE)  # beside the answers
    journeys: Records = journal.NO_JOURNEYS

    @classmethod
    def idle(cls, count: int, types: int, slot: float, measured: range) -> "Stations":
        nodes, common = np.zeros(count, STATION), np.zeros(1, _COMMON)
        nodes["top"] = common["spare"] = common["newest"] = END
        common["slot"], common["first"], common["end"] = slot, measured.start, measured.stop
        common["first_task"] = 2**62  # until the warm-up is over
        common["bin_width"] = load_series.bin_width(count, measured)
        tallies = np.zeros(types, _SERVICE), load_series.no_loads(count, measured)
        return cls(nodes, np.empty((count, 0)), common, *tallies)

    def ready_for(self, jobs: int, journeys: Records = journal.NO_JOURNEYS) -> "Stations":
        """Return them with room for some more jobs and for their cores, and with no answers."""
        needed = int(self.common["held"][0]) + jobs + 1  # one may be held twice for a moment
        pool, places = (with_room(own, self.common, needed) for own in (self.pool, self.places))
        finishes = self.finishes
        if (more := self.nodes["cores"].max() - finishes.shape[1]) > 0:
            finishes = np.pad(finishes, ((0, 0), (0, more)))
        self.common["answers"] = 0
        return Stations(
            self.nodes,
            finishes,
            self.common,
            self.by_type,
            self.loads,
            pool,
            places,
            np.empty(needed, COMPLETION),
            np.empty(needed * self.common["notes_departures"][0], DEPARTURE),
            journeys,
        )

    def answered(self) -> Records:
        return self.answers[: self.common["answers"][0]]

    def backlogs(self) -> Floats:
        """By node, the slots of one core's work that are queued or in service."""
        nodes = self.nodes
        running = np.arange(self.finishes.shape[1]) < nodes["running"][:, None]
        left = np.maximum(self.finishes - nodes["now"][:, None], 0).sum(axis=1, where=running)
        return np.asarray(left + nodes["waiting_cycles"] / nodes["rate"])


@inlined
def arrive(stations: Stations, node: int, job: Any, alone: bool) -> None:
    """Take in a job. Unless it comes `alone`, it waits for those that come at the same instant."""
    station = stations.nodes[node]
    if station.top != END or station.running > station.cores:
        serve_until(stations, node, job.arrival)
    if alone and station.top == END and _free_at(stations, node) <= job.arrival:
        _start(stations, node, job, job.arrival)
        return
    member = hold(stations, job)
    place, common = stations.places[member], stations.common[0]
    place.rank, place.tie, place.node = -job.priority, job.tie, node
    place.key = job.arrival + job.allowance if station.by_deadline else job.arrival
    station.top = job_heap.push(stations.places, station.top, member)
    station.waiting += 1
    station.waiting_cycles += job.cycles
    if not job.fake:
        place.previous, place.next = common.newest, END
        if common.newest != END:
            stations.places[common.newest].next = member
        common.newest = member


@inlined
def start_in_turn(stations: Stations, node: int, job: Any, until: float) -> bool:
    """Give a job the next free core, if none waits and that is before a time."""
    start = max(job.arrival, _free_at(stations, node))
    starts = stations.nodes[node].top == END and start < until
    if starts:
        _start(stations, node, job, start)
    return bool(starts)


@subroutine
def serve_until(stations: Stations, node: int, until: float) -> None:
    """Start or discard every job whose turn comes before a time."""
    station, finishes = stations.nodes[node], stations.finishes[node]
    # After the cores are cut, the jobs in service finish before any other starts.
    while station.running > station.cores and finishes[0] < until:
        station.now = max(station.now, finishes[0])
        _retire_earliest(station, finishes)
    while station.top != END:
        member = station.top
        job = stations.pool[member]
        start = max(job.arrival, _free_at(stations, node))
        if start >= until:
            break
        _start(stations, node, job, start)
        _leave(stations, member)


@inlined
def jobs_at(stations: Stations, node: int, now: float) -> int:
    """The jobs that wait or are in service. Nothing earlier can be asked afterwards."""
    station, finishes = stations.nodes[node], stations.finishes[node]
    if station.top != END:
        serve_until(stations, node, now)
    station.now = now
    while station.running and finishes[0] <= now:
        _retire_earliest(station, finishes)
    return int(station.waiting + station.running)


@subroutine
def serve_all(stations: Stations, horizon: float) -> None:
    for node in range(len(stations.nodes)):
        serve_until(stations, node, horizon)
        stations.nodes[node].now = horizon


@subroutine
def discard_overdue(stations: Stations, horizon: float) -> None:
    """Discard the waiting real jobs whose own time is up, once all are served up to the horizon."""
    member = stations.common[0].newest if stations.nodes[0].discards else END
    while member != END:
        job, place = stations.pool[member], stations.places[member]
        older = place.previous
        if horizon - job.arrival > job.allowance + _ROUNDING:
            _answer(stations, place.node, job, math.inf)
            service = job.cycles / stations.nodes[place.node].rate
            _note_stay(stations, place.node, job, math.inf, service, False)
            _leave(stations, member)
        member = older


@in_place
def note_stranded(stations: Stations) -> None:
    """Take out the jobs that no core will ever serve, once the run has drained."""
    for node in range(len(stations.nodes)):
        while stations.nodes[node].top != END:
            member = stations.nodes[node].top
            job = stations.pool[member]
            _note_stay(stations, node, job, math.inf, job.cycles / stations.nodes[node].rate, False)
            _leave(stations, member)


@inlined
def hold(stations: Stations, job: Any) -> int:
    """Copy a job into the pool."""
    member = claim(stations.places, stations.common[0])
    stations.pool[member] = job
    return member


@inlined
def _free_at(stations: Stations, node: int) -> float:
    station = stations.nodes[node]
    if station.running < station.cores:
        return float(station.now)
    return float(max(station.now, stations.finishes[node, 0])) if station.cores else math.inf


@inlined
def _start(stations: Stations, node: int, job: Any, start: float) -> None:
    station, common, totals = stations.nodes[node], stations.common[0], stations.by_type[job.type]
    wait, service = start - job.arrival, job.cycles / station.rate
    if not job.fake:
        in_time = _answer(stations, node, job, wait + service)
        if station.discards and not in_time:
            _note_stay(stations, node, job, start, service, False)
            return
        if job.task >= common.first_task:
            totals.served += 1
            totals.waited += wait * common.slot
            station.served += 1
            station.waited += wait * common.slot
    _note_stay(stations, node, job, start, service, True)
    if station.endless:
        return
    busy = max(min(service, common.end - start) - max(common.first - start, 0), 0)
    totals.busy += busy
    station.busy += busy
    if station.running < station.cores:
        station.running += 1
        _push(stations.finishes[node], station.running, start + service)
    else:
        _replace_earliest(stations.finishes[node], station.running, start + service)


@inlined
def _note_stay(
    stations: Stations, node: int, job: Any, turn: float, service: float, served: bool
) -> None:
    """Each job comes here once, as it leaves its queue."""
    station, common = stations.nodes[node], stations.common[0]
    waiting = (turn - job.arrival) * common.slot
    journal.note_turn(stations.journeys, job, turn, waiting, service * common.slot, served)
    if not served and station.discards and not job.fake:
        # When an overdue job is swept out depends on the blocks, but not when it became so.
        turn = min(turn, job.arrival + max(job.allowance, 0.0))
    load_series.note_stay(stations.loads, common, node, job.arrival, turn, service, served)


@inlined
def _answer(stations: Stations, node: int, job: Any, stay: float) -> bool:
    common = stations.common[0]
    answer = stations.answers[common.answers]
    common.answers += 1
    answer.task, answer.energy, answer.latency = job.task, 0, job.elsewhere + stay * common.slot
    answer.late = not stay <= job.allowance + _ROUNDING or stay == math.inf
    answer.device, answer.fake, answer.starved, answer.silent = job.device, False, False, False
    stations.nodes[node].in_time += (not answer.late) & (job.task >= common.first_task)
    if common.notes_departures:
        departure = stations.departures[common.answers - 1]
        departure.time, departure.spare = job.arrival + stay, job.allowance - stay
        departure.bits, direct = job.answer_bits, stay > 0 and node == job.attached
        departure.node = node if direct and not answer.late else END
    return not answer.late


@inlined
def _leave(stations: Stations, member: int) -> None:
    job, place = stations.pool[member], stations.places[member]
    station = stations.nodes[place.node]
    station.top = job_heap.remove(stations.places, station.top, member)
    station.waiting -= 1
    station.waiting_cycles = station.waiting_cycles - job.cycles if station.waiting else 0
    if not job.fake:
        if place.previous != END:
            stations.places[place.previous].next = place.next
        if place.next != END:
            stations.places[place.next].previous = place.previous
        else:
            stations.common[0].newest = place.previous
    free(stations.places, stations.common[0], member)


@inlined
def _retire_earliest(station: Any, finishes: Floats) -> None:
    station.running -= 1
    _replace_earliest(finishes, station.running, finishes[station.running])


@inlined
def _push(heap: Floats, size: int, value: float) -> None:
    child, spread = size - 1, 1 if len(heap) <= _KEPT_SORTED else 2
    while child and heap[(child - 1) // spread] > value:
        heap[child] = heap[(child - 1) // spread]
        child = (child - 1) // spread
    heap[child] = value


@inlined
def _replace_earliest(heap: Floats, size: int, value: float) -> None:
    if len(heap) <= _KEPT_SORTED:
        for position in range(1, size):
            later = heap[np.uint64(position)]
            heap[np.uint64(position - 1)], value = min(later, value), max(later, value)
        heap[max(size - 1, 0)] = value
        return
    parent = 0
    while 2 * parent + 1 < size:
        left = 2 * parent + 1
        child = left + (heap[min(left + 1, size - 1)] < heap[left])
        if heap[child] >= value:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = value
