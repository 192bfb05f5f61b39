"""The built-in ways to move. Within this file a place is a complex number, x + iy."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableFile
from mecsim.inputs.datasets.places import TrackColumns, TrackFile
from mecsim.inputs.schema import units
from mecsim.inputs.schema.box import Box
from mecsim.inputs.schema.city import SPEED
from mecsim.inputs.schema.keys import ColumnNames
from mecsim.inputs.schema.sections import Span
from mecsim.model.jit.arrays import Floats, Records, compiled
from mecsim.model.plugins.city import Mobility, Terrain

MAX_LEGS = 1e9  # in one run

_LEG = np.dtype([("origin", "c16"), ("goal", "c16"), ("leaves", "f8"), ("arrives", "f8")])
_Speed = Annotated[float, Field(gt=0), SPEED]


class Speeds(Span):
    min: _Speed
    max: _Speed


_SpeedRange = Annotated[
    Speeds,
    BeforeValidator(
        lambda value: value if isinstance(value, Mapping | Span) else {"min": value, "max": value},
        json_schema_input_type=_Speed | Speeds,
    ),
]
_USUAL_SPEEDS = Speeds(min=1, max=10)


def _as_complex(places: Floats) -> Any:
    return places[..., 0] + 1j * places[..., 1]


def _as_rows(places: Any) -> Floats:
    return np.column_stack([places.real, places.imag])


@dataclass
class Waypoint(Mobility):
    """Each device goes straight to a random place at a random speed, pauses, and starts again."""

    speed: _SpeedRange = _USUAL_SPEEDS
    pause: units.Seconds = 0

    def setup(self, terrain: Terrain) -> None:
        low, high, speed = _as_complex(terrain.low), _as_complex(terrain.high), self.speed
        if low == high:
            raise InputError("there is no room to move, since all the places are one. Set area")
        quickest_leg = abs(high - low) / 3 / speed.max + self.pause
        if len(terrain.homes) * terrain.duration / quickest_leg > MAX_LEGS:
            raise InputError(f"this needs over {MAX_LEGS:,.0f} legs. Check the speed and the area")
        self._law = low, high, float(speed.min), float(speed.max), float(self.pause), terrain.rng
        self._legs = np.zeros(len(terrain.homes), _LEG)
        if terrain.homes_are_given:  # as if each had just ended a pause there
            self._legs["goal"], self._legs["arrives"] = _as_complex(terrain.homes), -self.pause
        else:
            _start_stationary(self._legs, *self._law)

    def positions(self, time: float) -> Floats:
        return _as_rows(_walk(self._legs, float(time), *self._law))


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


@dataclass
class Trace(Mobility):
    """Each device goes straight from one GPS fix to the next, and stands still outside them."""

    file: TableFile
    start: units.Seconds = 0  # how long after the file's earliest fix the run starts
    columns: TrackColumns | None = None
    time_format: str | None = None
    names: ColumnNames | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    skip: units.Whole = 0
    skip_footer: units.Whole = 0
    ignore: ColumnNames = ()
    within: Box | None = None

    def recording(self) -> TrackFile:
        given = {name: getattr(self, name) for name in TrackFile.model_fields}
        return TrackFile(**{name: value for name, value in given.items() if value is not None})

    def setup(self, terrain: Terrain) -> None:
        assert terrain.tracks
        tracks, starts = terrain.tracks, terrain.tracks.starts
        self._first, self._last = tracks.seconds[starts[:-1]], tracks.seconds[starts[1:] - 1]
        # Laid end to end, all the tracks take one interpolation.
        self._offsets = np.arange(len(tracks.users)) * (np.ceil(self._last.max()) + 1)
        self._times = tracks.seconds + self._offsets[tracks.user]
        self._places = _as_complex(tracks.coordinates)
        recorded = (self._first < self.start + terrain.duration) & (self._last > self.start)
        if recorded.mean() < 0.5:
            terrain.warn(
                f"only {recorded.sum():,} of the {len(recorded):,} tracks overlap the run's "
                f"{terrain.duration:g} s, and the other devices stand still. The file spans "
                f"{self._last.max():,.0f} s: set start, or lengthen the run"
            )

    def positions(self, time: float) -> Floats:
        times = np.clip(self.start + time, self._first, self._last) + self._offsets
        return _as_rows(np.interp(times, self._times, self._places))
