"""A node's cores for SimPy, under the rules of `nodes/core_queues.py`. Times are in slots."""

import math
from collections.abc import Generator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any

import simpy

from mecsim.engine.servers.node_clock import NodeClock
from mecsim.engine.servers.stay import Stay, Stays
from mecsim.engine.servers.tallies import Tallies
from mecsim.inputs.schema.edge import Edge
from mecsim.model.plugins.server import Job


class _Turn(simpy.Event):
    """One use of a core. It fires as that ends, or as its jobs are discarded."""

    stays: list[Stay]
    cycles: float
    asked: float


class Node:
    def __init__(self, number: int, clock: NodeClock, stays: Stays, tallies: Tallies) -> None:
        self.cores = self.frequency = self._rate = math.inf
        self.jobs, self.owed = 0, 0.0  # that are here or on their way, and their cycles to start
        self._number, self._clock, self._stays, self._tallies = number, clock, stays, tallies
        self._discards = self._by_deadline = self._is_woken = False
        self._waiting: list[tuple[float, float, float, int, _Turn]] = []
        self._order = count()
        self._ends: dict[simpy.Event, float] = {}  # of the turns that hold a core

    def configure(self, cores: float, frequency: float, edge: Edge) -> None:
        self.cores, self.frequency, self._rate = cores, frequency, frequency * self._clock.slot
        self._discards, self._by_deadline = edge.late_jobs == "discard", edge.discipline == "edf"
        self._wake()

    def compute(
        self, job: Job | Sequence[Job], cycles: float | None = None
    ) -> Generator[simpy.Event, Any, bool]:
        turn = _Turn(self._clock)
        if isinstance(job, Job):
            turn.stays, whole = [self._stays[job]], job.cycles
        else:
            turn.stays, whole = [self._stays[own] for own in job], sum(own.cycles for own in job)
        turn.cycles, turn.asked = whole if cycles is None else cycles, self._clock.now
        if not (turn.stays and 0 <= turn.cycles < math.inf):
            raise ValueError(f"compute takes at least one job, and cycles from 0 up, not {cycles}")
        for stay in turn.stays:
            stay.queues += 1
        first = turn.stays[0]
        key = first.due - first.back if self._by_deadline else turn.asked
        heappush(self._waiting, (-first.job.priority, key, first.tie, next(self._order), turn))
        self._wake()
        return bool((yield turn))

    def admit(self, stay: Stay, sign: int = 1) -> None:
        """Count a job towards this node's load, or with -1 no longer."""
        self.jobs += sign
        self.owed = self.owed + sign * stay.owed if self.jobs else 0.0

    def work(self) -> float:
        """For each core, with that of the jobs which have not yet asked for one."""
        work = self.owed / self._rate + self._in_service()
        return work / self.cores if self.cores else math.inf

    def backlog(self) -> float:
        """One core's work that is in service, or that is queued and can still be served."""
        now, turns = self._clock.now, (entry[-1] for entry in self._waiting)
        queued = sum(turn.cycles for turn in turns if not self._is_hopeless(turn, now))
        return queued / self._rate + self._in_service()

    def note_stranded(self) -> None:
        """The run is over, so the jobs that still wait are never served."""
        while self._waiting:
            turn = heappop(self._waiting)[-1]
            self._note(turn, math.inf, turn.cycles / self._rate, False)

    def _in_service(self) -> float:
        return sum(self._ends.values()) - len(self._ends) * self._clock.now

    def _wake(self) -> None:
        """A free core is given away once all who ask at this instant have done so."""
        if self._waiting and len(self._ends) < self.cores and not self._is_woken:
            self._is_woken = True
            self._clock.last_of_all(self._start_turns)

    def _start_turns(self, _: simpy.Event) -> None:
        self._is_woken, now = False, self._clock.now
        while self._waiting and len(self._ends) < self.cores:
            turn = heappop(self._waiting)[-1]
            service = turn.cycles / self._rate
            is_served = not self._is_hopeless(turn, now + service)
            self._note(turn, now, service, is_served)
            for stay in turn.stays:
                stay.computing += service * is_served
                stay.is_lost |= not is_served
                if stay.node == self._number:
                    paid = min(stay.owed, turn.cycles)
                    stay.owed, self.owed = stay.owed - paid, self.owed - paid
            if is_served and self.cores < math.inf:
                self._ends[turn] = now + service
            turn.callbacks.insert(0, self._end_turn)
            self._clock.fire_at(now + service * is_served, turn, is_served)

    def _end_turn(self, turn: Any) -> None:
        self._ends.pop(turn, None)
        for stay in turn.stays:
            stay.queues -= 1
        self._wake()

    def _is_hopeless(self, turn: _Turn, end: float) -> bool:
        for stay in turn.stays:
            if stay.is_fake or stay.is_in_time(end):
                return False
        return self._discards

    def _note(self, turn: _Turn, start: float, service: float, is_served: bool) -> None:
        first = turn.stays[0]
        if not is_served and self._discards and not first.is_fake:  # it left once it was overdue
            start = min(start, max(first.due - first.back, turn.asked))
        self._tallies.note_turn(self._number, first.job.type, turn.asked, start, service, is_served)
