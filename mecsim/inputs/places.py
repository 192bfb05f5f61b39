"""Files of places: sites, fixed positions, and GPS traces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mecsim.inputs import units
from mecsim.inputs.coordinates import (
    CoordinateColumns,
    Located,
    coordinate_columns,
    read_coordinates,
)
from mecsim.inputs.frames import TableSource
from mecsim.inputs.keys import column_key, key, time_format_key
from mecsim.inputs.table_section import TableSection
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.labels import read_users
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, require_positive
from mecsim.inputs.tables.times import TIME_NAMES, read_times

MAX_CORES = 1_000_000

_MOVER_NAMES = (
    *(
        f"{noun}{end}"
        for noun in ("user", "device", "vehicle", "taxi")
        for end in ("", " id", "id")
    ),
    "id",
    "name",
)


class PointColumns(CoordinateColumns):
    cores: str | None = column_key("a site's cores, which is optional", "cores")
    frequency: str | None = column_key("its cores' speed, which is optional", "frequency")


class PointFile(TableSection):
    columns: PointColumns = key({}, "The file's own column names.")


class TrackColumns(CoordinateColumns):
    user: str | None = column_key("users or vehicles", "user")
    time: str | None = column_key("times", "time")


class TrackFile(TableSection):
    columns: TrackColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()


@dataclass(frozen=True, eq=False, kw_only=True)
class Points(Located):
    """A row for each site or device, in the file's order. NaN is a value that it does not give."""

    cores: NDArray[np.float64]
    frequency: NDArray[np.float64]  # hertz

    def __len__(self) -> int:
        return len(self.coordinates)


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracks(Located):
    """A row for each fix, by user and then by time, which strictly rises for each user."""

    users: tuple[str, ...]
    user: NDArray[np.int32]  # positions in `users`
    seconds: NDArray[np.float64]  # from the earliest fix of all

    @property
    def starts(self) -> NDArray[np.intp]:
        """User u has the fixes from starts[u] up to starts[u + 1], and at least one."""
        return np.searchsorted(self.user, np.arange(len(self.users) + 1))


def read_points(source: TableSource, settings: PointFile) -> Points:
    """Read sites, or the positions of devices."""
    columns = settings.columns
    table = settings.read(source, columns.expected)
    east, north, in_degrees = coordinate_columns(table, columns)
    table, coordinates = read_coordinates(table, east, north, in_degrees)
    return Points(
        path=table.path,
        coordinates=coordinates,
        in_degrees=in_degrees,
        cores=_cores(table, columns.cores or table.find("cores")),
        frequency=_frequency(table, columns.frequency),
    )


def read_tracks(source: TableSource, settings: TrackFile) -> Tracks:
    """Read fixes in any order. Of a user's fixes at one time, the last in the file is kept."""
    columns = settings.columns
    table = settings.read(source, [*columns.expected, columns.time or TIME_NAMES])
    mover = table.column_for("user", columns.user, _MOVER_NAMES)
    east, north, in_degrees = coordinate_columns(table, columns)
    everyone = set(table.distinct(mover)[0])
    table, left_out = complete_rows(table, {east: MISSING, north: MISSING})
    if left_out:
        table.warn(left_out)
    table, coordinates = read_coordinates(table, east, north, in_degrees)
    if lost := everyone.difference(table.distinct(mover)[0]):
        table.warn(f"{len(lost):,} user(s) with no fix were left out, such as '{min(lost)}'.")
    users = read_users(table, mover).sorted()
    nanoseconds = read_times(table, columns.time, settings.time_format)

    order = np.lexsort((nanoseconds, users.codes))
    user, seconds, coordinates = users.codes[order], nanoseconds[order] / 1e9, coordinates[order]
    repeated = (np.diff(user) == 0) & (np.diff(seconds) == 0)
    if (moved := repeated & np.diff(coordinates, axis=0).any(axis=1)).any():
        table.warn(
            f"{moved.sum():,} fix(es) were dropped for a later row that puts the user elsewhere "
            f"at the same time, such as the one on {table.place(int(order[moved.argmax()]))}."
        )
    kept = np.append(~repeated, True)
    return Tracks(
        path=table.path,
        coordinates=coordinates[kept],
        in_degrees=in_degrees,
        users=tuple(users.names),
        user=user[kept].astype(np.int32),
        seconds=seconds[kept],
    )


def _cores(table: Table, column: str | None) -> NDArray[np.float64]:
    if column is None:
        return np.full(len(table), np.nan)
    cores = table.numbers(column, allow_missing=True)
    if (wrong := (cores % 1 > 0) | (cores < 0) | (cores > MAX_CORES)).any():
        raise table.error(wrong, column, f"cores are a whole number from 0 to {MAX_CORES:,}.")
    return cores


def _frequency(table: Table, chosen: str | None) -> NDArray[np.float64]:
    column = chosen or find_quantity(table, ["frequency", "cpu frequency"], units.FREQUENCY)
    if column is None:
        return np.full(len(table), np.nan)
    hertz = read_quantity(table, column, units.FREQUENCY, allow_missing=True)
    require_positive(table, column, hertz)
    if (slow := hertz < 1e5).any():
        problem = f"a core of {hertz[slow][0]:g} Hz? Add the unit, here or as in 'frequency (GHz)'."
        raise table.error(slow, column, problem)
    return hertz
