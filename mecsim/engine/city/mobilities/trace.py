"""Recorded movement: GPS tracks and check-ins."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.city.mobilities.plane import as_complex, as_rows
from mecsim.inputs.datasets.frames import TableFile
from mecsim.inputs.datasets.places import TrackColumns, TrackFile, Tracks
from mecsim.inputs.schema import units
from mecsim.inputs.schema.box import Box
from mecsim.inputs.schema.keys import ColumnNames
from mecsim.model.jit.arrays import Floats, Integers, compiled
from mecsim.model.plugins.city import Mobility, Terrain

_MOST_STILL = 0.1  # of the devices' time, before a warning
_HAIR = 1e-6  # of a step, so that rounding moves no fix into the step before its own


@dataclass
class Trace(Mobility):
    """Each device follows its fixes in a file."""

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
    between: Literal["straight", "stay"] = "straight"  # from one fix to the next
    outside: Literal["still", "absent"] = "still"  # before a device's first fix and after its last

    def recording(self) -> TrackFile:
        given = {name: getattr(self, name) for name in TrackFile.model_fields}
        return TrackFile(**{name: value for name, value in given.items() if value is not None})

    def beginning(self, tracks: Tracks) -> float:
        """When the run starts, on the tracks' clock. Check-ins keep that of their file as a log."""
        return self.start - tracks.delay * (self.between == "stay")

    def setup(self, terrain: Terrain) -> None:
        assert terrain.tracks
        self._tracks = tracks = terrain.tracks
        self._begins = self.beginning(tracks)
        self._starts = starts = tracks.starts
        self._first, self._last = tracks.seconds[starts[:-1]], tracks.seconds[starts[1:] - 1]
        # Laid end to end, all the tracks take one interpolation.
        self._offsets = np.arange(len(tracks.users)) * (np.ceil(self._last.max()) + 1)
        self._times = tracks.seconds + self._offsets[tracks.user]
        self._places = as_complex(tracks.coordinates)
        self._hair = terrain.step * _HAIR
        # A check-in counts for the whole of its step, so a task logged with it is sent from there.
        self._lead = terrain.step - self._hair if self.between == "stay" else self._hair
        self._warn_of_time_outside(terrain)

    def positions(self, time: float) -> Floats:
        if self.between == "stay":
            until = float(self._begins + time + self._lead)
            return self._tracks.coordinates[_latest(self._tracks.seconds, self._starts, until)]
        times = np.clip(self._begins + time, self._first, self._last) + self._offsets
        return as_rows(np.interp(times, self._times, self._places))

    @property
    def comes_and_goes(self) -> bool:
        return self.outside == "absent" or type(self).is_present is not Trace.is_present

    def is_present(self, time: float) -> ArrayLike:
        if self.outside == "still":
            return True
        now, lingers = self._begins + time, self._hair if self.between == "stay" else -self._hair
        return (self._first <= now + self._lead) & (now <= self._last + lingers)

    def home_positions(self, terrain: Terrain) -> Floats | None:
        return _longest_stays(self._tracks) if self.between == "stay" else None

    def _warn_of_time_outside(self, terrain: Terrain) -> None:
        start, end = self._begins, self._begins + terrain.duration
        recorded = (self._first < end) & (self._last > start)
        inside = self._last.clip(start, end) - self._first.clip(start, end)
        outside = 1 - inside.mean() / terrain.duration
        if recorded.mean() < 0.5:
            others = "stand still" if self.outside == "still" else "are absent"
            terrain.warn(
                f"only {recorded.sum():,} of the {len(recorded):,} tracks overlap the run's "
                f"{terrain.duration:g} s, and the other devices {others}. The file spans "
                f"{self._last.max():,.0f} s: set start, or lengthen the run"
            )
        if self.outside == "still" and outside > _MOST_STILL:
            terrain.warn(
                f"{outside:.0%} of the devices' time is before their first fix or after their "
                "last, where they stand still and go on having tasks. If they are not there then, "
                "set outside: absent"
            )


@compiled
def _latest(seconds: Floats, starts: Integers, until: float) -> Integers:
    """Each user's last fix by some time, or else the first."""
    fixes = np.empty(len(starts) - 1, np.int64)
    for user in range(len(fixes)):
        later = seconds[starts[user] + 1 : starts[user + 1]]
        fixes[user] = starts[user] + np.searchsorted(later, until, side="right")
    return fixes


def _longest_stays(tracks: Tracks) -> Floats:
    """The place at which each user spends the most time, over the whole file."""
    stays = np.append(np.diff(tracks.seconds) * (np.diff(tracks.user) == 0), 0)
    visits = np.column_stack([tracks.user, tracks.coordinates])
    haunts, haunt = np.unique(visits, axis=0, return_inverse=True)
    ranked = haunts[np.lexsort((-np.bincount(haunt.ravel(), stays), haunts[:, 0]))]
    return np.asarray(ranked[np.diff(ranked[:, 0], prepend=-1) > 0, 1:])
