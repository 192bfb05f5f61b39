"""Files of places: sites, fixed positions, and GPS traces."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.datasets.capacities import read_cores, read_frequency
from mecsim.inputs.datasets.coordinates import (
    CoordinateColumns,
    Located,
    coordinate_columns,
    read_coordinates,
    step_lengths,
)
from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.schema.box import Box
from mecsim.inputs.schema.keys import TimeColumns, column_key, key, time_format_key, time_key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.labels import like_labels, one_label, read_users, warn_of_row_ids
from mecsim.inputs.tables.time_columns import expected_time
from mecsim.inputs.tables.times import read_times

_TOP_SPEED = 350  # m/s: an airliner's
_GPS_ERROR = 100  # metres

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
    within: Box | None = key(None, "A box of coordinates. Rows outside it are left out.")


class TrackColumns(CoordinateColumns):
    user: str | None = column_key("users or vehicles", "user")
    time: TimeColumns | None = time_key()


class TrackFile(TableSection):
    columns: TrackColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()
    within: Box | None = key(None, "A box of coordinates. Rows outside it are left out.")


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
    delay: float = 0  # from the file's earliest row to that fix, if rows were left out

    @property
    def starts(self) -> NDArray[np.intp]:
        """User u has the fixes from starts[u] up to starts[u + 1], and at least one."""
        return np.searchsorted(self.user, np.arange(len(self.users) + 1))


def read_points(source: TableSource, settings: PointFile, *, are_sites: bool = True) -> Points:
    """Read sites, or the positions of devices, which have no cores."""
    columns = settings.columns
    table = settings.read(source, columns.expected)
    east, north, in_degrees = coordinate_columns(table, columns)
    table, coordinates = read_coordinates(table, east, north, in_degrees, settings.within)
    cores = frequency = np.full(len(table), np.nan)
    if are_sites:
        cores = read_cores(table, columns.cores)
        frequency = read_frequency(table, columns.frequency, has_cores=not np.isnan(cores).all())
    return Points(
        path=table.path,
        coordinates=coordinates,
        in_degrees=in_degrees,
        cores=cores,
        frequency=frequency,
    )


def read_tracks(source: TableSource, settings: TrackFile) -> Tracks:
    """Read fixes in any order. Of a user's fixes at one time, the last in the file is kept."""
    columns = settings.columns
    whole = table = settings.read(source, [*columns.expected, expected_time(columns.time)])
    mover = table.require(columns.user) if columns.user else table.find(*_MOVER_NAMES)
    east, north, in_degrees = coordinate_columns(table, columns)
    everyone = set(table.distinct(mover)[0] if mover and not settings.within else ())
    table, left_out = complete_rows(table, {east: MISSING, north: MISSING})
    if left_out:
        table.warn(left_out)
    table, coordinates = read_coordinates(table, east, north, in_degrees, settings.within)
    if mover and (lost := everyone.difference(table.distinct(mover)[0])):
        table.warn(f"{len(lost):,} user(s) with no fix were left out, such as '{min(lost)}'.")
    users = read_users(table, mover).sorted() if mover else one_label(table, "1")
    if mover and not columns.user:
        warn_of_row_ids(table, mover, users, f"If it is one track, set ignore: ['{mover}'].")
    nanoseconds, times = read_times(table, columns.time, settings.time_format)

    order = np.lexsort((nanoseconds, users.codes))
    user, seconds, coordinates = users.codes[order], nanoseconds[order] / 1e9, coordinates[order]
    if not mover:
        others = like_labels(table, {east, north, *times})
        _require_one_mover(table, np.diff(seconds), step_lengths(coordinates, in_degrees), others)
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
        delay=_delay(whole, table, settings) if len(table) < len(whole) else 0,
    )


def _delay(whole: Table, kept: Table, settings: TrackFile) -> float:
    """Where the file is also a log, a row with no place is a task, and may start its clock."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MecsimWarning)
        try:
            nanoseconds, _ = read_times(whole, settings.columns.time, settings.time_format)
        except InputError:  # so it is no log
            return 0
    return float(nanoseconds[np.isin(whole.lines, kept.lines)].min() / 1e9)


def _require_one_mover(
    table: Table, seconds: NDArray[np.float64], metres: NDArray[np.float64], others: list[str]
) -> None:
    """Given each step of a track with no users, check that one device could have made it."""
    advice = (
        f"If '{others[0]}' tells devices apart, name it in columns.user, and otherwise in ignore."
        if others
        else "Add a column user."
    )
    leaps = metres > _GPS_ERROR + _TOP_SPEED * seconds
    if 5 * leaps.sum() > len(leaps):
        raise InputError(
            f"{table.path}: there is no column 'user', but the fixes are not of one device: "
            f"{leaps.sum():,} of {len(leaps):,} steps are faster than {_TOP_SPEED} m/s. {advice}"
        )
    if others:
        table.warn(f"there is no column 'user', so all fixes were read as one device's. {advice}")
