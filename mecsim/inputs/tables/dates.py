"""Dates and clock readings into nanoseconds."""

import re
import warnings
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.zones import with_plain_zones

# Where each order has the year, the month and the day.
ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}

_NUMERIC_DATE = r"^(?P<day>\d\d?[/.-]\d\d?[/.-](?:\d{4}|\d\d))(?P<rest>$|[ T,].*)"
_DURATION = r"^(\d+ days?,? )?\d+:\d\d(:\d\d(\.\d+)?)?$"
_CLOCK = r"(?i)^(\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]\.?m\.?)?|\d\d? ?[ap]m)( [+-]\d\d:\d\d)?$"
_END_OF_DAY = r"([ T])24(:00(:00(\.0+)?)?($|[^\d:.]))"  # as weather records write midnight
_RESPELLINGS = {
    r"(:\d\d),(\d)": r"\1.\2",  # Python's logging
    r"(/\d{4}):": r"\1 ",  # web servers' logs
    r"^(\d{4})年(\d+)月(\d+)日 ?": r"\1-\2-\3 ",
}
_HOUR = 3600 * 10**9
_FIRST_YEAR, _LAST_YEAR = "1700", "2250"  # as nanoseconds allow


def read_dates(
    table: Table, column: str, time_format: str | None, *, is_dated: bool = False
) -> NDArray[np.int64]:
    """Return each row's time from some origin. `time_format` is a pattern or one of `ORDERS`.

    `is_dated` says that another column has the dates of these clock readings.
    """
    cells = table.cells(column)
    if time_format and "%" in time_format:
        return _by_pandas(table, column, padded(cells, time_format), [time_format])
    # Older PyArrow wraps a year that is out of range round to another, without an error.
    if all(_FIRST_YEAR <= end[:4] <= _LAST_YEAR for end in pc.min_max(cells).as_py().values()):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                return np.asarray(cells.cast(pa.timestamp("ns", zone)).cast(pa.int64()))
    cells = pc.utf8_normalize(cells, "NFKC")
    for spelling, plainer in _RESPELLINGS.items():
        cells = pc.replace_substring_regex(cells, spelling, plainer)
    cells = with_plain_zones(table, column, cells)
    if _all_match(cells, _DURATION) or _all_match(cells, _CLOCK):
        if (
            is_dated
            and (wrong := np.array(pc.match_substring_regex(cells, r":([7-9]\d|6[1-9])"))).any()
        ):
            raise _not_a_time(table, column, wrong)
        times = _from_clock(table, column, cells)
        if (
            not is_dated
            and times.max() < 24 * _HOUR
            and np.diff(times).min(initial=0) < -20 * _HOUR
        ):
            table.warn(
                f"'{column}' has no dates, so it was read as one day. Does it pass midnight?"
            )
        return times
    cells = pc.utf8_trim_whitespace(_year_first(table, column, cells, time_format))
    # With no year, pandas would take a stray word or number for a date of its own choosing.
    if (
        bare := ~np.array(pc.match_substring_regex(cells, r"\d{4}.*\d|\d.*\d{4}|\d-\pL+-\d"))
    ).any():
        raise _not_a_time(table, column, bare)
    with warnings.catch_warnings(action="ignore"):
        from pandas.tseries.api import guess_datetime_format

        guessed = guess_datetime_format(cells[0].as_py())
    return _by_pandas(table, column, cells, ["ISO8601", *filter(None, [guessed]), "mixed"])


def padded(cells: pa.Array, pattern: str) -> pa.Array:
    """Give back the zeros that a spreadsheet drops, without which 0130 is read as 13:00."""
    if not re.fullmatch(r"(%[YymdHMS]){2,}", pattern):
        return cells
    return pc.utf8_lpad(cells, len(pattern) + 2 * pattern.count("Y"), "0")


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _from_clock(table: Table, column: str, cells: pa.Array) -> NDArray[np.int64]:
    import pandas as pd  # only here, since workers import the sections and never read a table

    if _all_match(cells, _DURATION):
        encoded = cells.dictionary_encode()
        whole = pc.replace_substring_regex(encoded.dictionary, r"(^| )(\d+:\d\d)$", r"\1\2:00")
        spans = pd.to_timedelta(whole.to_pandas(), errors="coerce").to_numpy()
        return _in_nanoseconds(table, column, spans[encoded.indices.to_numpy()])
    dated = pc.binary_join_element_wise("1970-01-01", cells, " ")
    return _by_pandas(table, column, dated, ["%Y-%m-%d %I:%M:%S %p", "mixed"])


def _year_first(table: Table, column: str, cells: pa.Array, chosen: str | None) -> pa.Array:
    """Rewrite dates such as 13/11/2014 as 2014-11-13, in the one order that the column allows."""
    parts = pc.extract_regex(cells, _NUMERIC_DATE)
    days = pc.struct_field(parts, "day").dictionary_encode()
    if not (typed := days.dictionary.to_pylist()):
        return cells
    orders = [folded(chosen)] if chosen else list(ORDERS)
    if not chosen and "-" not in typed[0]:
        orders.remove("year first")
    readings = {order: [_day(text, order) for text in typed] for order in orders}
    best = max(readings.values(), key=lambda read: sum(map(bool, read)))
    if None in best:
        raise _not_a_time(table, column, np.array(days.indices) == best.index(None))
    valid = {order: list(filter(None, read)) for order, read in readings.items() if all(read)}
    # Only differences matter, so orders that agree on them are equally right.
    spacings = {tuple(day - read[0] for day in read) for read in valid.values()}
    if len(spacings) > 1 or (len(valid) > 1 and days.null_count):
        row = np.array(days.indices) == len(typed) - 1
        problem = (
            f"'{table.cell(row, column)}' is ambiguous: it may be {' or '.join(valid)}. "
            "Set time_format to one of these."
        )
        raise table.error(row, column, problem)
    rewritten = pa.array(map(str, best)).take(days.indices)
    rest = pc.utf8_ltrim(pc.struct_field(parts, "rest"), " T,")
    return pc.coalesce(pc.binary_join_element_wise(rewritten, rest, " "), cells)


def _day(text: str, order: str) -> date | None:
    parts = re.split(r"\D", text)
    year, month, day = (int(parts[position]) for position in ORDERS[order])
    try:
        return date(year if year > 99 else 1969 + (year - 69) % 100, month, day)
    except ValueError:
        return None


def _by_pandas(
    table: Table, column: str, cells: pa.Array, patterns: list[str]
) -> NDArray[np.int64]:
    """Read each distinct text by the first pattern that fits it. The later ones are slower."""
    import pandas as pd

    encoded = cells.dictionary_encode()
    ends_day = np.array(pc.match_substring_regex(encoded.dictionary, _END_OF_DAY))
    texts = pc.replace_substring_regex(encoded.dictionary, _END_OF_DAY, r"\100\2").to_pandas()
    times = np.full(len(texts), np.datetime64("NaT", "ns"))
    for pattern in patterns:
        unread = np.isnat(times)
        try:
            with warnings.catch_warnings(action="ignore"):
                read = pd.to_datetime(texts[unread], format=pattern, utc=True, errors="coerce")
        except (ValueError, re.error) as error:
            raise InputError(f"{table.path}: time_format '{pattern}' is wrong: {error}.") from None
        in_range = read.dt.year.between(int(_FIRST_YEAR), int(_LAST_YEAR))
        times[unread] = read.where(in_range).dt.tz_localize(None).to_numpy()
    times[ends_day] += np.timedelta64(1, "D")
    return _in_nanoseconds(table, column, times[encoded.indices.to_numpy()])


def _in_nanoseconds(table: Table, column: str, times: NDArray[Any]) -> NDArray[np.int64]:
    if (unread := np.isnat(times)).any():
        raise _not_a_time(table, column, unread)
    return times.astype(f"{times.dtype.kind}8[ns]").astype(np.int64)


def _not_a_time(table: Table, column: str, rows: NDArray[np.bool_]) -> InputError:
    problem = (
        f"'{table.cell(rows, column)}' is not a time. Write it like 2024-01-31 14:05:00, "
        "or set time_format to a pattern that fits every row, such as '%d/%m/%Y %H:%M'."
    )
    return table.error(rows, column, problem)
