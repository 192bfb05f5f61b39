"""One time from several columns: a date and a clock, or a year, a month, a day and so on."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.dates import ORDERS, padded, read_dates
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.time_columns import CALENDAR, is_clock_pattern, kind_of
from mecsim.inputs.tables.time_values import Nanoseconds, from_numbers, read_column

_LENGTHS = {"day": 86_400 * 10**9, "h": 3600 * 10**9, "min": 60 * 10**9, "s": 10**9,
            "ms": 10**6, "us": 10**3, "ns": 1}  # fmt: skip
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"  # which a workbook adds to a date
_COMPACT_DATES = (r"^((?:19|20)\d\d)(0\d|1[012])(\d\d)$", r"^(\d\d)(\d\d)(\d\d|(?:19|20)\d\d)$")
_OF_THE_YEAR = re.compile(r"doy|day of (the )?year|julian day")


def read_parts(table: Table, columns: Sequence[str], time_format: str | None) -> Nanoseconds:
    """Add the parts up, so that 24:00 is the end of its day. A pattern reads them all as one."""
    if time_format and "%" in time_format and not is_clock_pattern(time_format):
        dates = pc.replace_substring_regex(table.cells(columns[0]), _MIDNIGHT, "")
        table = table.with_cells(columns[0], dates)
        if len(patterns := time_format.split()) == len(columns):
            for column, pattern in zip(columns, patterns, strict=True):
                table = table.with_cells(column, padded(table.cells(column), pattern))
        return read_dates(_joined(table, columns), columns[0], time_format)
    order = time_format if time_format and folded(time_format) in ORDERS else None
    parts = _by_kind(table, columns, None if order else time_format)
    times, longer = np.zeros(len(table), np.int64), None
    if "date" in parts:
        times, longer = _dates(table, parts, order), _LENGTHS["day"]
    elif "year" in parts or "month" in parts:
        times, longer = _calendar(table, parts), _LENGTHS["day"]
        parts.pop("day", None)
    elif "day" in parts:
        times, longer = _day_numbers(table, parts.pop("day")), _LENGTHS["day"]
    if "clock" in parts:
        clock = [parts[kind] for kind in ("clock", "am/pm", "zone") if kind in parts]
        own_format = time_format if is_clock_pattern(time_format) else None
        times = times + read_dates(
            _joined(table, clock), clock[0], own_format, is_dated=bool(longer)
        )
        longer = _LENGTHS["min"]
    for unit in filter(parts.__contains__, _LENGTHS):
        column = parts[unit]
        if longer:
            most = longer // _LENGTHS[unit]
            _require_range(table, column, table.numbers(column), 0, most, whole=False)
        times, longer = times + from_numbers(table, column, unit), _LENGTHS[unit]
    return times


def _by_kind(table: Table, columns: Sequence[str], time_format: str | None) -> dict[str, str]:
    """`time_format` is a clock's pattern, or the unit of a column whose name gives none."""
    parts: dict[str, str] = {}
    for column in columns:
        kind = kind_of(table, column)
        if is_clock_pattern(time_format) and kind not in ("date", "am/pm", "zone", *CALENDAR):
            kind = "clock"
        elif kind is None and time_format in _LENGTHS:
            kind = time_format
        if kind is None:
            problem = (
                f"'{table.cell(0, column)}' is no date or clock, and the column is not named for "
                "a part of a time, such as hour. Set time_format to its unit, such as s, to its "
                "pattern, such as '%H%M', or to a pattern for all the columns, such as '%Y %m %d'."
            )
            raise table.error(0, column, problem)
        if kind in parts:
            raise _unclear(table, f"'{parts[kind]}' and '{column}' both give the {kind}")
        parts[kind] = column
    for kind, rivals in (("date", CALENDAR), ("clock", ("h", "min"))):
        if rival := kind in parts and next(filter(parts.__contains__, rivals), None):
            raise _unclear(table, f"'{parts[kind]}' already holds what '{parts[rival]}' does")
    has_clock = "clock" in parts or ("date" in parts and len(parts) == 2)
    if not has_clock and (idle := parts.get("am/pm") or parts.get("zone")):
        raise _unclear(table, f"'{idle}' has no clock to go with")
    return parts


def _dates(table: Table, parts: dict[str, str], order: str | None) -> Nanoseconds:
    column = parts["date"]
    if "clock" not in parts:
        table = _joined(table, [parts[k] for k in ("date", "am/pm", "zone") if k in parts])
    if _all_match(table, column, r"^\d{1,5}$"):  # a spreadsheet's, or counted by hand
        return _day_numbers(table, column)
    if compact := next((p for p in _COMPACT_DATES if _all_match(table, column, p)), None):
        apart = pc.replace_substring_regex(table.cells(column), compact, r"\1-\2-\3")
        table = table.with_cells(column, apart)
    times = read_column(table, column, order)
    timed = (times - times[0]) % _LENGTHS["day"] != 0
    clock = parts.get("clock") or parts.get("h")
    if clock and timed.any() and not _all_match(table, column, "[ T]00:00:00"):
        problem = f"this has a time of day, and so has '{clock}'. Name only one in columns.time."
        raise table.error(timed, column, problem)
    return times


def _day_numbers(table: Table, column: str) -> Nanoseconds:
    days = table.numbers(column)
    if days.max() <= 31 and (wraps := np.diff(days, prepend=days[0]) <= -27).any():
        table.warn(
            f"'{column}' was read as the days of one month. Does another start on "
            f"{table.place(wraps)}? Then add a column of months."
        )
    return from_numbers(table, column, "days")


def _all_match(table: Table, column: str, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(table.encoded(column).dictionary, pattern)).as_py())


def _calendar(table: Table, parts: dict[str, str]) -> Nanoseconds:
    of_the_year = "day" in parts and _OF_THE_YEAR.fullmatch(folded(parts["day"]))
    names_a_day = "day" in parts and ("month" in parts) != bool(of_the_year)
    if not (names_a_day or parts.keys() <= {"year", "month"}):
        raise _unclear(table, "a date needs a month and a day, or a year and its day, named doy")
    ones = np.ones(len(table))
    month = _months(table, parts["month"]) if "month" in parts else ones
    day = table.numbers(parts["day"]) if "day" in parts else ones
    if "year" in parts:
        year = table.numbers(parts["year"])
        year = np.where((year >= 0) & (year < 100), 1969 + (year - 69) % 100, year)
        _require_range(table, parts["year"], year, 1700, 2250)
    else:
        year = ones * (2024 if ((month == 2) & (day == 29)).any() else 2023)
    start = (12 * (year - 1970) + month - 1).astype(np.int64).astype("M8[M]")
    first, following = (
        m.astype("M8[D]").astype(np.int64) for m in (start, start + (12 if of_the_year else 1))
    )
    if "day" in parts:
        _require_range(table, parts["day"], day, 1, following - first)
    return np.asarray((first + day.astype(np.int64) - 1) * _LENGTHS["day"])


def _months(table: Table, column: str) -> NDArray[np.float64]:
    names = pc.utf8_slice_codeunits(pc.utf8_lower(table.cells(column)), 0, 3)
    numbers = pc.add(pc.index_in(names, pa.array(_MONTHS)), 1).cast(pa.string())
    months = table.with_cells(column, pc.coalesce(numbers, table.cells(column))).numbers(column)
    _require_range(table, column, months, 1, 12)
    return months


def _require_range(
    table: Table,
    column: str,
    values: NDArray[np.float64],
    least: int,
    most: int | NDArray[np.int64],
    *,
    whole: bool = True,
) -> None:
    if (wrong := (values < least) | (values > most) | (whole & (values % 1 > 0))).any():
        limit = np.broadcast_to(most, len(values))[wrong][0]
        problem = f"must be a {'whole ' * whole}number from {least} to {limit}."
        raise table.error(wrong, column, f"'{table.cell(wrong, column)}' {problem}")


def _joined(table: Table, columns: Sequence[str]) -> Table:
    """Return the table with all of these columns' text in the first."""
    cells = map(table.cells, columns)
    return table.with_cells(columns[0], pc.binary_join_element_wise(*cells, " "))


def _unclear(table: Table, cause: str) -> InputError:
    return InputError(
        f"{table.path}: the time cannot be put together, since {cause}. Change columns.time, "
        "or set time_format to a pattern for all the columns, such as '%Y %m %d %H'."
    )
