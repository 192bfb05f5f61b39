"""Which columns make up a table's time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.quantities import find_quantity
from mecsim.inputs.tables.table import MISSING, Table
from mecsim.inputs.tables.zones import is_zone

TIME_NAMES = (
    "time", "timestamp", "time stamp", "datetime", "date time", "date/time", "ts", "t", "epoch",
    "unix time", "arrival time", "arrival", "start time", "event time", "created at", "seconds",
    "date",
)  # fmt: skip

_LONGER = {"h": 3600, "hour": 3600, "hours": 3600, "day": 86_400, "days": 86_400}
LONG_TIME = replace(
    units.TIME, factors={**units.TIME.factors, **{u: Decimal(s) for u, s in _LONGER.items()}}
)

# The parts of a time, from the longest, with the words that name their columns.
PARTS = {
    "year": "years?|yr|yyyy|yy",
    "month": "months?|mon?|mm",
    "day": "days?|dy|dd|doy",
    "h": "hours?|hr|hh?",
    "min": "minutes?|mins?|mn",
    "s": "seconds?|secs?|ss?",
    "ms": "milliseconds?|millis|msecs?|ms",
    "us": "microseconds?|micros|usecs?|us",
    "ns": "nanoseconds?|nanos|nanosec|nsecs?|ns",
}
CALENDAR = ("year", "month", "day")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
_DATE = (
    r"(?i)^(\d{4}([/.-]\d\d?){2}|(\d\d?[/.-]){2}(\d{4}|\d\d)|(19|20)\d\d[01]\d[0-3]\d|\d\d?/\d\d?)"
    rf"($|[ T,:])|^\d+[年月]|\d[a-z]*[ ./-]*{_MONTH}\b|\b{_MONTH}[ /-]*\d|^{_WEEKDAY}$"
)
_CLOCK = r"(?i)^\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]\.?m\.?)?( ?[a-z]*([+-][\d:]+)?)$|^\d\d? ?[ap]m$"
_NAMED_FOR_DATES = re.compile(r"\b(dates?|weekday|datum|fecha|timestamp|epoch)\b|日期")
_SAMPLE = 200

Chosen = str | Sequence[str] | None


def expected_time(chosen: Chosen) -> tuple[str, ...]:
    """The names of which the header is likely to hold one."""
    return _listed(chosen) or (*TIME_NAMES, "year")


def time_columns(table: Table, chosen: Chosen, time_format: str | None) -> list[str]:
    """Return the columns that the user chose, or else the usual. A clock is given its date."""
    columns = [_required(table, name) for name in _listed(chosen)] or _usual(table)
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.path}: columns.time names a column twice.")
    if len(columns) == 1 and kind_of(table, columns[0], time_format) == "clock":
        return [*_dates_for(table, columns[0]), *columns]
    return columns


def kind_of(table: Table, column: str, time_format: str | None = None) -> str | None:
    """Tell what a column holds: 'date', 'clock', 'zone', 'am/pm' or one of `PARTS`."""
    cells = table.cells(column)[:_SAMPLE]
    cells = cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING))))
    for kind, pattern in (("clock", _CLOCK), ("date", _DATE), ("am/pm", r"(?i)^[ap]\.?m\.?$")):
        if 2 * np.sum(np.array(pc.match_substring_regex(cells, pattern))) > len(cells):
            return kind
    if len(cells) and all(map(is_zone, cells.unique().to_pylist())) and not are_numbers(cells):
        return "zone"
    if is_clock_pattern(time_format):
        return "clock"
    if _NAMED_FOR_DATES.search(words_of(column)):
        return "date"
    parts = (p for word in words_of(column).split() for p in PARTS if re.fullmatch(PARTS[p], word))
    return next(parts, None)


def is_clock_pattern(time_format: str | None) -> bool:
    directives = set(re.findall("%(.)", time_format or ""))
    return bool(directives) and directives <= set("HIMSfpzZ")


def _usual(table: Table) -> list[str]:
    parts = _calendar_columns(table)
    if (named := find_quantity(table, TIME_NAMES, LONG_TIME)) and named not in parts:
        return [named]
    index = _index(table)
    if index is not None and _holds_times(table, index):
        return [index]
    if parts:
        return parts
    advice = "Several can make up one time, as in {time: [Date, Clock]}."
    if index is not None:
        advice = "If the first column holds times and not row numbers, write {time: index}."
    raise table.lacks(
        f"no column 'time'. Name it under columns, as in columns: {{time: NAME}}. {advice} "
        f"It has: {', '.join(filter(None, table.columns[:20]))}."
    )


def _index(table: Table) -> str | None:
    """The row labels, as pandas saves them or as `reset_index` leaves them."""
    labels = [*table.index_columns, *filter(None, [table.find("index")])]
    return max(labels, key=lambda name: _holds_times(table, name), default=None)


def _holds_times(table: Table, column: str) -> bool:
    """Small whole numbers may only count the rows."""
    counts = pc.match_substring_regex(table.cells(column)[:_SAMPLE], r"^\d{1,7}$")
    starts_like_one = table.cell(0, column)[:1].isdigit() or kind_of(table, column) == "date"
    return starts_like_one and not pc.all(counts).as_py()


def _required(table: Table, name: str) -> str:
    index = _index(table) if folded(name) == "index" and not table.find(name) else None
    return table.require(name) if index is None else index


def _dates_for(table: Table, clock: str) -> list[str]:
    """`Start Time` goes with `Start Date`, and any clock with `Date` or with `Year, Month, Day`."""
    stems = {words_of(re.split(r"[(\[]", name)[0]): name for name in reversed(table.columns)}
    own = words_of(re.split(r"[(\[]", clock)[0]).replace("time", "date")
    named = (stems.get(stem, clock) for stem in (own, "date"))
    if date := next((name for name in named if name != clock), None):
        return [date]
    parts = _named_parts(table, CALENDAR)
    if (day := table.find("day")) and kind_of(table, day) == "date":
        return [day]
    return parts if _named_parts(table, ["day"]) else []


def _calendar_columns(table: Table) -> list[str]:
    """A date in parts, and the hour, minute and second for as far as they follow each other."""
    date = _named_parts(table, CALENDAR)
    if len(date) < 2 or not _named_parts(table, ["day"]):
        return []
    clock = takewhile(bool, (_named_parts(table, [part]) for part in ("h", "min", "s")))
    return [*date, *(name for (name,) in clock)]


def _named_parts(table: Table, parts: Iterable[str]) -> list[str]:
    """The first column for each part that is called nothing else. `h` may be a height."""
    names = [name for name in table.columns if len(name) > 1]
    found = ([n for n in names if re.fullmatch(PARTS[part], folded(n))] for part in parts)
    return [names[0] for names in found if names]


def are_numbers(cells: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, r"^[+-]?\d+(\.\d+)?$")).as_py())


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _listed(chosen: Chosen) -> tuple[str, ...]:
    return tuple(filter(None, [chosen] if isinstance(chosen, str) else chosen or ()))
