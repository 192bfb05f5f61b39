"""What is known of a graph between its arrival and its end. Times are in slots."""

import math
from typing import NamedTuple

from mecsim.engine.graphs.legs import Leg, Part
from mecsim.model.graphs.flow import Route
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.pricing.prices import NONE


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


class OpenGraph:
    def __init__(
        self, task: int, arrival: Arrival, route: Route, prices: GraphPrices, power: float
    ) -> None:
        self.task, self.arrival, self.route = task, arrival, route
        self.frequency, self.power = prices.frequency, power
        self.allowance = round(arrival.deadline / prices.slot, 9)
        self.due = arrival.slot + self.allowance
        self.attached, self.node = arrival.attached, NONE  # the second once it is routed
        self.inputs = [Leg(arrival.slot)] * len(route.order)  # by step: its latest so far
        self.done: dict[int, Leg] = {}
        self._missing = route.input_counts.copy()
        self.energy, self.errands = 0.0, 0  # the second are those not yet reported on
        self.last: Leg | None = None  # once it has ended, well or not
        self.is_late = self.is_starved = self.has_sent = self.is_closed = False
        # For a trace.
        self.sent_bits, self.heard_by = 0.0, NONE
        self.computed, self.uploaded = [math.inf, -math.inf], [math.inf, -math.inf]

    def note_input(self, step: int, leg: Leg) -> bool:
        """Tell whether it was the last that the step needs."""
        if leg.end >= self.inputs[step].end:
            self.inputs[step] = leg
        self._missing[step] -= 1
        return not self._missing[step]

    def note_done(self, step: int, leg: Leg) -> None:
        self.done[step] = leg
        if len(self.done) == len(self.inputs):
            self.last = max(self.done.values(), key=lambda leg: leg.end)

    def fail(self, leg: Leg, *, starved: bool = False) -> None:
        if not self.last:
            self.last, self.is_late, self.is_starved = leg, True, starved

    def give_up(self) -> None:
        """At the deadline. What held it up is what its first unfinished step is waiting for."""
        route = self.route
        step = next(step for step in route.order if step not in self.done)
        part, leg = Part.NODE_WAIT if route.at_node[step] else Part.DEVICE_WAIT, self.inputs[step]
        if self._missing[step]:
            part = Part.UPLOAD if route.at_node[step] else Part.DOWNLOAD
            legs = (self.done[source] for source, _ in route.flow.inputs[step])
            leg = max(legs, key=lambda leg: leg.end)
        self.fail(Leg(max(self.due, leg.end), part, leg))
