"""The random waypoint model, started in its stationary state."""

import heapq
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mecsim.engine.city.mobilities.plane import as_complex, as_rows, require_room
from mecsim.engine.city.mobilities.speeds import SpeedRange, Speeds
from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.model.jit.arrays import Floats, Records, compiled
from mecsim.model.plugins.city import Mobility, Terrain

MAX_LEGS = 1e9  # in one run

_LEG = np.dtype([("origin", "c16"), ("goal", "c16"), ("leaves", "f8"), ("arrives", "f8")])
_USUAL_SPEEDS = Speeds(min=1, max=10)


@dataclass
class Waypoint(Mobility):
    """Each device goes straight to a random place at a random speed, pauses, and starts again."""

    speed: SpeedRange = _USUAL_SPEEDS
    pause: units.Seconds = 0

    def setup(self, terrain: Terrain) -> None:
        require_room(terrain)
        low, high, speed = as_complex(terrain.low), as_complex(terrain.high), self.speed
        quickest_leg = abs(high - low) / 3 / speed.max + self.pause
        if len(terrain.homes) * terrain.duration / quickest_leg > MAX_LEGS:
            raise InputError(f"this needs over {MAX_LEGS:,.0f} legs. Check the speed and the area")
        self._law = low, high, float(speed.min), float(speed.max), float(self.pause), terrain.rng
        self._legs = np.zeros(len(terrain.homes), _LEG)
        if terrain.homes_are_given:  # as if each had just ended a pause there
            self._legs["goal"], self._legs["arrives"] = as_complex(terrain.homes), -self.pause
        else:
            _start_stationary(self._legs, *self._law)

    def positions(self, time: float) -> Floats:
        return as_rows(_walk(self._legs, float(time), *self._law))


@compiled
def _anywhere(low: complex, high: complex, rng: np.random.Generator) -> complex:
    return low + complex((high - low).real * rng.random(), (high - low).imag * rng.random())


@compiled
def _start_stationary(
    legs: Records,
    low: complex,
    high: complex,
    slowest: float,
    fastest: float,
    pause: float,
    rng: np.random.Generator,
) -> None:
    """A given instant falls in a leg and its pause in proportion to how long the two last."""
    spread, diagonal = math.log(fastest / slowest), abs(high - low)
    longest = diagonal * (spread / (fastest - slowest) if spread else 1 / slowest)  # on average
    for leg in legs:
        while True:
            leg.origin, leg.goal = _anywhere(low, high, rng), _anywhere(low, high, rng)
            length, drawn = abs(leg.goal - leg.origin), rng.random() * (longest + pause)
            if drawn < pause:
                speed = rng.uniform(slowest, fastest)
                break
            if drawn - pause < longest * length / diagonal:
                speed = slowest * math.exp(spread * rng.random())
                break
        leg.leaves = -rng.random() * (length / speed + pause)
        leg.arrives = leg.leaves + length / speed


@compiled
def _walk(
    legs: Records,
    time: float,
    low: complex,
    high: complex,
    slowest: float,
    fastest: float,
    pause: float,
    rng: np.random.Generator,
) -> Any:
    """Legs are drawn in the order that they start, so no path depends on when it is asked for."""
    due = [(leg.arrives + pause, n) for n, leg in enumerate(legs) if leg.arrives + pause <= time]
    heapq.heapify(due)
    while due:
        leaves, device = heapq.heappop(due)
        leg = legs[device]
        leg.origin, leg.goal, leg.leaves = leg.goal, _anywhere(low, high, rng), leaves
        leg.arrives = leaves + abs(leg.goal - leg.origin) / rng.uniform(slowest, fastest)
        if leg.arrives + pause <= time:
            heapq.heappush(due, (leg.arrives + pause, device))
    places = np.empty(len(legs), np.complex128)
    for device, leg in enumerate(legs):
        done = (time - leg.leaves) / (leg.arrives - leg.leaves) if time < leg.arrives else 1.0
        places[device] = leg.origin + done * (leg.goal - leg.origin)
    return places
