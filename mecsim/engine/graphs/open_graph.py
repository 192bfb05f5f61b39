"""What is known of a graph between its arrival and its end. Times are in slots."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import simpy

from mecsim.engine.graphs.legs import Leg, Part
from mecsim.model.graphs.flow import Route
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.pricing.prices import NONE

_END = attrgetter("end")


class Arrival(NamedTuple):
    entry: int
    slot: int
    device: int
    type: int
    deadline: float  # seconds
    action: int
    priority: float
    node: int  # that the policy asked for, or NONE
    row: int  # of its hardware
    mean_gain: float
    attached: int
    pseudonym: int
    tie: float  # orders steps that reach a node together
    is_measured: bool  # whether it came after the warm-up


class Over(Exception):
    """Ends a process whose graph has ended."""


class OpenGraph:
    def __init__(
        self,
        task: int,
        arrival: Arrival,
        route: Route,
        prices: GraphPrices,
        close: Callable[["OpenGraph"], None],
    ) -> None:
        self.task, self.arrival, self.route, self.prices = task, arrival, route, prices
        self.allowance = round(arrival.deadline / prices.slot, 9)
        self.due = arrival.slot + self.allowance
        self.attached, self.node = arrival.attached, NONE  # the second once it is routed
        self.run_by = NONE  # the node of its latest job to end, which a server may have chosen
        self.inputs = [Leg(arrival.slot)] * len(route.order)  # by step: its latest so far
        self.done: dict[int, Leg] = {}
        self.energy, self.errands = 0.0, 0  # the second are those not yet reported on
        self.last: Leg | None = None  # once it has ended, well or not
        self.is_late = self.is_starved = self.has_sent = self.is_forwarded = False
        self.computed: list[Leg] = []  # on the device
        self.uploaded: list[tuple[Leg, float, int]] = []  # with the bits, and who heard them
        self._missing, self._close, self._is_closed = route.input_counts.copy(), close, False

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        # Its energy is known only once the device has reported on all its errands.
        if self.last and not (self.errands or self._is_closed):
            self._is_closed = True
            self._alarm.clear()  # or it would be kept in memory until its deadline
            self._close(self)
        return kind is Over

    def require_open(self) -> None:
        if self.last:
            raise Over

    def note_input(self, step: int, leg: Leg) -> bool:
        """Tell whether it was the last that the step needs."""
        if leg.end >= self.inputs[step].end:
            self.inputs[step] = leg
        self._missing[step] -= 1
        return not self._missing[step]

    def note_done(self, step: int, leg: Leg) -> None:
        self.require_open()
        self.done[step] = leg
        if len(self.done) == len(self.inputs):
            self.last = max(self.done.values(), key=_END)

    def failure(self, leg: Leg, *, starved: bool = False) -> Over:
        if not self.last:
            self.last, self.is_late, self.is_starved = leg, True, starved
        return Over()

    def expire_at(self, deadline: simpy.Event) -> None:
        self._alarm = deadline.callbacks
        self._alarm.append(self._expire)

    def _expire(self, _: simpy.Event) -> None:
        """What held it up is what its first unfinished step is waiting for."""
        if self.last:
            return
        route = self.route
        step = next(step for step in route.order if step not in self.done)
        part, leg = Part.NODE_WAIT if route.at_node[step] else Part.DEVICE_WAIT, self.inputs[step]
        if self._missing[step]:
            part = Part.UPLOAD if route.at_node[step] else Part.DOWNLOAD
            leg = max((self.done[source] for source, _ in route.flow.inputs[step]), key=_END)
        with self:
            raise self.failure(Leg(max(self.due, leg.end), part, leg))
