"""Coordinates in a table, in metres or in degrees, and their projection onto one plane."""

from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.inputs.schema.box import Box, box_around
from mecsim.inputs.schema.keys import column_key
from mecsim.inputs.schema.validation import Section
from mecsim.inputs.tables import Table
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, split_header

EARTH_RADIUS = 6_371_000.0
MAX_REACH = 1_000_000.0  # from the middle. There the plane stretches distances by 0.4%

LATITUDE_NAMES = ("latitude", "lat", "gps lat", "gps latitude")
LONGITUDE_NAMES = ("longitude", "lon", "lng", "long", "gps lon", "gps longitude")

Pairs = NDArray[np.float64]  # rows × (east, north)

_DEGREES = units.Dimension(
    "an angle", "°", "-37.81", dict.fromkeys(["deg", "degrees", "°"], Decimal(1))
)
_SWAPPED = "Are latitude and longitude swapped?"
_AS_METRES = "If these are metres, name the columns x and y."
_TOO_WIDE = f"Is it mistyped? An area can reach {MAX_REACH / 1000:,.0f} km from its middle."


class CoordinateColumns(Section):
    x: str | None = column_key("metres east", "x")
    y: str | None = column_key("metres north", "y")
    latitude: str | None = column_key("degrees north", "latitude")
    longitude: str | None = column_key("degrees east", "longitude")

    @property
    def expected(self) -> list[tuple[str, ...]]:
        """The names that the header is likely to hold."""
        east, north = self.x or self.longitude, self.y or self.latitude
        return [
            (east,) if east else ("x", *LONGITUDE_NAMES),
            (north,) if north else ("y", *LATITUDE_NAMES),
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class Located:
    """Places as a file gives them. `on_one_plane` turns them into metres."""

    path: Path
    coordinates: Pairs  # x and y, or longitude and latitude
    in_degrees: bool


def coordinate_columns(table: Table, chosen: CoordinateColumns) -> tuple[str, str, bool]:
    """Return the columns of east and north, and whether they hold degrees."""
    latitude = chosen.latitude or find_quantity(table, LATITUDE_NAMES, _DEGREES)
    longitude = chosen.longitude or find_quantity(table, LONGITUDE_NAMES, _DEGREES)
    x = chosen.x or find_quantity(table, ["x"], units.DISTANCE)
    y = chosen.y or find_quantity(table, ["y"], units.DISTANCE)
    if (chosen.x or chosen.y) and (chosen.latitude or chosen.longitude):
        raise InputError(f"{table.path}: columns names both metres and degrees. Keep one pair.")
    if (latitude or longitude) and not (chosen.x or chosen.y):
        east = table.column_for("longitude", longitude, ())
        return east, table.column_for("latitude", latitude, ()), True
    if not (x or y):
        raise table.lacks(
            "it needs the columns x and y in metres, or latitude and longitude. "
            f"Name them under columns. It has: {', '.join(table.columns[:20])}."
        )
    return table.column_for("x", x, ()), table.column_for("y", y, ()), False


def read_coordinates(
    table: Table, east: str, north: str, in_degrees: bool, within: Box | None
) -> tuple[Table, Pairs]:
    """Return the rows that have a place within the box, and their checked coordinates."""
    pairs = np.column_stack(
        [
            _read_degrees(table, name) if in_degrees else read_quantity(table, name, units.DISTANCE)
            for name in (east, north)
        ]
    )
    if within:
        inside = _inside(table, pairs, in_degrees, within)
        table, pairs = table.take(inside), pairs[inside]
    blank = np.asarray(~pairs.any(axis=1))
    # In metres, (0, 0) is a real corner unless the rest lies far from it.
    if blank.any() and (in_degrees or np.hypot(*_middle(pairs)) > MAX_REACH / 10):
        if blank.all():
            raise table.error(0, east, "every place is (0, 0), which stands for missing data.")
        table.warn(
            f"{blank.sum():,} row(s) at (0, 0) were skipped as missing data "
            f"(the first on {table.place(blank)})."
        )
        table, pairs = table.take(~blank), pairs[~blank]
    distances = (_check_degrees if in_degrees else _check_metres)(table, east, north, pairs)
    if not within and (apart := _outliers(distances)).any():
        table.warn(
            f"{apart.sum():,} place(s) lie up to {distances.max() / 1000:,.0f} km from the others, "
            f"and stretch the area (the first on {table.place(apart)}). "
            + _crop(pairs, distances, in_degrees)
        )
    return table, pairs


def step_lengths(pairs: Pairs, in_degrees: bool) -> NDArray[np.float64]:
    """Return the metres from each place to the next."""
    plane = _projected(pairs, _middle_of_globe(pairs)) if in_degrees else pairs
    return np.asarray(np.hypot(*np.diff(plane, axis=0).T))


def on_one_plane(*files: Located) -> list[Pairs]:
    """Return each file's places as x and y in metres.

    Metres stay as they are. Degrees are projected about their common middle (azimuthal
    equidistant, on a sphere), with the south-west corner of all the places at (0, 0).
    """
    if not files:
        return []
    first = files[0]
    for other in files[1:]:
        if other.in_degrees != first.in_degrees:
            degrees, metres = (first, other) if first.in_degrees else (other, first)
            raise InputError(
                f"{degrees.path} has latitude and longitude, but {metres.path} has x and y in "
                "metres, and nothing says how they lie to each other. Give both in one form."
            )
        _require_near(first, other)
    if not first.in_degrees:
        return [file.coordinates for file in files]
    middle = _middle_of_globe(np.concatenate([file.coordinates for file in files]))
    planes = [_projected(file.coordinates, middle) for file in files]
    corner = np.concatenate(planes).min(axis=0)
    return [plane - corner for plane in planes]


def _read_degrees(table: Table, column: str) -> NDArray[np.float64]:
    """No angle runs to thousands, so the mark in 31.231 is a decimal one."""
    marks = [mark for mark in ".," if pc.any(pc.match_substring(table.cells(column), mark)).as_py()]
    if len(marks) == 1 and not table.decimal:
        table = replace(table, decimal=marks[0])
    return read_quantity(table, column, _DEGREES)


def _inside(table: Table, pairs: Pairs, in_degrees: bool, box: Box) -> NDArray[np.bool_]:
    problem = "the box within is not in the file's units"
    if box.in_degrees == in_degrees:
        if (inside := box.holds(pairs)).any():
            return inside
        problem = "no place lies in the box within"
    raise InputError(f"{table.path}: {problem}. The places span {box_around(pairs, in_degrees)}.")


def _outliers(distances: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Flag the few places that lie much farther from the middle than the rest."""
    usual = np.quantile(distances, 0.9, method="lower")
    return np.asarray((distances > max(50_000, 20 * usual)) & (usual > 0))


def _crop(pairs: Pairs, distances: NDArray[np.float64], in_degrees: bool) -> str:
    near = pairs[~_outliers(distances) & (distances <= MAX_REACH)]
    box = box_around(near if len(near) else pairs[:1], in_degrees)
    return f"To leave out what lies so far, set within: {box}."


def _middle(pairs: Pairs) -> Pairs:
    return np.asarray(np.median(pairs, axis=0))


def _middle_of_globe(pairs: Pairs) -> Pairs:
    """A median that holds across the 180th meridian."""
    unwrapped = (pairs[:, 0] - pairs[0, 0] + 180) % 360 - 180 + pairs[0, 0]
    return np.quantile(np.column_stack([unwrapped, pairs[:, 1]]), 0.5, axis=0, method="lower")


def _projected(pairs: Pairs, middle: Pairs) -> Pairs:
    longitude, latitude = np.radians(pairs - [middle[0], 0]).T
    sine, cosine = np.sin(np.radians(middle[1])), np.cos(np.radians(middle[1]))
    meridian = np.cos(latitude) * np.cos(longitude)
    east = np.cos(latitude) * np.sin(longitude)
    north = cosine * np.sin(latitude) - sine * meridian
    angle = np.arctan2(np.hypot(east, north), sine * np.sin(latitude) + cosine * meridian)
    bearing = np.arctan2(east, north)
    return np.asarray(EARTH_RADIUS * angle * [np.sin(bearing), np.cos(bearing)]).T


def _distances(pairs: Pairs, middle: Pairs) -> NDArray[np.float64]:
    return np.asarray(np.hypot(*_projected(pairs, middle).T))


def _check_degrees(table: Table, east: str, north: str, pairs: Pairs) -> NDArray[np.float64]:
    """Return each place's distance from the middle."""
    for column, values, limit in ((north, pairs[:, 1], 90), (east, pairs[:, 0], 360)):
        if (outside := np.abs(values) > limit).any():
            longitude, latitude = np.abs(pairs[outside.argmax()])
            cause = _SWAPPED if longitude <= 90 and latitude <= 180 else _AS_METRES
            problem = f"'{table.cell(outside, column)}' is out of range for degrees. {cause}"
            raise table.error(outside, column, problem)
    middle = _middle_of_globe(pairs)
    distances = _distances(pairs, middle)
    # Where latitude and longitude are alike, as in Nigeria, a swapped row does not land far away.
    swapped = 20 * _distances(pairs[:, ::-1], middle) < distances
    swapped &= distances > max(50_000, 20 * np.quantile(distances, 0.9, method="lower"))
    if (strays := swapped | (distances > MAX_REACH)).any():
        row = int(strays.argmax())
        fits = _distances(pairs[[row], ::-1], middle)[0] < distances[row] / 5
        cause = f"{_SWAPPED if fits else _TOO_WIDE} {_crop(pairs, distances, True)}"
        raise _too_far(table, row, east, north, distances[row], cause)
    return distances


def _check_metres(table: Table, east: str, north: str, pairs: Pairs) -> NDArray[np.float64]:
    """Return each place's distance from the middle."""
    distances = np.hypot(*(pairs - np.quantile(pairs, 0.5, axis=0, method="lower")).T)
    if (strays := distances > MAX_REACH).any():
        row = int(strays.argmax())
        cause = f"{_TOO_WIDE} {_crop(pairs, distances, False)}"
        raise _too_far(table, row, east, north, distances[row], cause)
    sizes = np.abs(pairs).max(axis=0)
    is_a_speck = np.ptp(pairs, axis=0).max() < 3 < sizes.max() <= 180 and sizes.min() <= 90
    is_precise = not np.allclose(pairs, pairs.round(1), rtol=0)
    if is_a_speck and is_precise and not split_header(east, units.DISTANCE)[1]:
        problem = (
            f"({table.cell(0, east)}, {table.cell(0, north)}) looks like degrees, but x and y are "
            "metres. Name the columns latitude and longitude, or if they are metres, 'x (m)'."
        )
        raise table.error(0, east, problem)
    return np.asarray(distances)


def _too_far(
    table: Table, row: int, east: str, north: str, distance: float, cause: str
) -> InputError:
    return InputError(
        f"{table.path}, {table.place(row)}: {north} {table.cell(row, north)}, {east} "
        f"{table.cell(row, east)} lies {distance / 1000:,.0f} km from the other places. {cause}"
    )


def _require_near(first: Located, other: Located) -> None:
    if first.in_degrees:
        middle, own = (_middle_of_globe(file.coordinates) for file in (first, other))
        apart, if_swapped = _distances(np.array([own, own[::-1]]), middle)
    else:
        middle, own = (_middle(file.coordinates) for file in (first, other))
        apart, if_swapped = np.hypot(*(np.array([own, own[::-1]]) - middle).T)
    swapped = apart > max(50_000, 20 * if_swapped)
    if swapped or apart > MAX_REACH:
        raise InputError(
            f"The places in {other.path} lie {apart / 1000:,.0f} km from those in {first.path}. "
            + ("Are one file's coordinates swapped?" if swapped else "Are they of one area?")
        )
