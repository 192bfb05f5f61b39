"""Synthetic people who go to work and come home. Times in this file are on their 24-hour clock."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from mecsim.engine.city.mobilities.plane import as_complex, as_rows, require_room
from mecsim.engine.city.mobilities.speeds import SpeedRange, Speeds
from mecsim.inputs.schema import units
from mecsim.model.jit.arrays import Floats, compiled
from mecsim.model.plugins.city import Mobility, Terrain

_HOUR, _DAY = 3600.0, 86_400.0
_LEAVING, _WORKING = (6.5 * _HOUR, 9.5 * _HOUR), (7 * _HOUR, 9 * _HOUR)  # people's own hours
_ERRAND = 0.25 * _HOUR, 0.75 * _HOUR
_MOST_ERRANDS = 4
_USUAL_SPEEDS = Speeds(min=1, max=10)


@dataclass
class Commute(Mobility):
    """Each day a person goes from home to work, runs a few errands, and goes home again."""

    day: units.PositiveSeconds = _DAY  # how long 24 hours take in the run
    start: units.Seconds = 0  # the time of day at which the run starts
    jitter: Annotated[units.Seconds, Field(le=2 * _HOUR)] = _HOUR / 4  # a standard deviation
    errands: Annotated[float, Field(ge=0, le=_MOST_ERRANDS)] = 1  # in a day, on average
    speed: SpeedRange = _USUAL_SPEEDS
    centres: Annotated[units.Count, Field(le=100_000)] = 3  # round which workplaces cluster
    spread: units.Share = 0.08  # their standard deviation, as a share of the area's sides

    def setup(self, terrain: Terrain) -> None:
        require_room(terrain)
        self._low, self._high = terrain.low, terrain.high
        rng, count = terrain.rng, len(terrain.homes)
        self._seed = int(rng.integers(2**63))
        middles = rng.uniform(0.2, 0.8, (self.centres, 2))
        centres = as_complex(self._low + middles * (self._high - self._low))
        self._homes = as_complex(terrain.homes)
        self._workplaces = self._near(rng.choice(centres, count), rng)
        self._hours = np.array([rng.uniform(*span, count) for span in (_LEAVING, _WORKING)])
        self._speeds = rng.uniform(self.speed.min, self.speed.max, count)
        self._plan(int(self.start // _DAY))
        ends = self.start % _DAY + terrain.duration * _DAY / self.day
        if ends < _DAY and not ((self.start % _DAY < self._times) & (self._times < ends)).any():
            terrain.warn(
                f"nobody sets out or arrives in the run's {terrain.duration:g} s of a day of "
                f"{self.day:g} s. Shorten day, set start (such as 8 h), or lengthen the run"
            )

    def positions(self, time: float) -> Floats:
        date, clock = divmod(self.start + time * (_DAY / self.day), _DAY)
        if date != self._date:
            self._plan(int(date))
        return as_rows(_on_the_way(self._times, self._stops, float(clock)))

    def home_positions(self, terrain: Terrain) -> Floats:
        return terrain.homes

    def _plan(self, date: int) -> None:
        """Each day has a generator of its own, so no path depends on when it is asked for."""
        rng, homes = np.random.default_rng([self._seed, date]), self._homes
        leaving, working = (self._hours + rng.normal(0, self.jitter, self._hours.shape)).clip(0)
        stops, stays = [homes, self._workplaces], [leaving, working]
        for _ in range(_MOST_ERRANDS):
            goes = rng.random(len(homes)) < self.errands / _MOST_ERRANDS
            on_the_way = stops[-1] + rng.random(len(homes)) * (homes - stops[-1])
            stops.append(np.where(goes, self._near(on_the_way, rng), stops[-1]))
            stays.append(goes * rng.uniform(*_ERRAND, len(homes)))
        self._date, self._stops = date, np.column_stack([*stops, homes])
        trips = np.abs(np.diff(self._stops)) / self._speeds[:, None]
        # By person and trip: when it starts, and when it ends.
        times = np.stack([np.column_stack(stays), trips], axis=2).reshape(len(homes), -1).cumsum(1)
        # A day that would run past midnight is hurried, so that the next starts at home.
        self._times = (times * np.minimum(_DAY / times[:, -1:], 1)).reshape(len(homes), -1, 2)

    def _near(self, places: Any, rng: np.random.Generator) -> Any:
        """A normal scatter, reflected at the edges of the area."""
        sides = self._high - self._low
        offsets = as_rows(places) - self._low + rng.normal(0, self.spread * sides, (len(places), 2))
        folded = np.mod(offsets, 2 * sides, out=np.zeros_like(offsets), where=sides > 0)
        return as_complex(self._high - np.abs(folded - sides))


@compiled
def _on_the_way(times: Floats, stops: Any, clock: float) -> Any:
    places = stops[:, -1].copy()
    for person in range(len(stops)):
        for trip in range(times.shape[1]):
            leaves, arrives = times[person, trip, 0], times[person, trip, 1]
            if clock < arrives:
                done = (clock - leaves) / (arrives - leaves) if clock > leaves else 0.0
                origin = stops[person, trip]
                places[person] = origin + done * (stops[person, trip + 1] - origin)
                break
    return places
