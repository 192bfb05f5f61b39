"""One column of times, as numbers, dates or clock readings, into nanoseconds from some origin."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.dates import ORDERS, read_dates
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.quantities import split_header, symbol, without_units
from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.time_columns import LONG_TIME

Nanoseconds = NDArray[np.int64]

_COMPACT_DATES = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Since 1973, the time since 1970 has been above each of these in its unit.
_EPOCH_UNITS = {1e17: "ns", 1e14: "us", 1e11: "ms", 1e8: "s"}
_SPREADSHEET_DAYS = (36_526, 54_789)  # the years 2000 to 2049
_LONGEST = 9e18  # nanoseconds, which int64 holds


def read_column(table: Table, column: str, time_format: str | None) -> Nanoseconds:
    if time_format and ("%" in time_format or folded(time_format) in ORDERS):
        return read_dates(table, column, time_format)
    if time_format or _holds_numbers(table, column):
        return from_numbers(table, column, time_format)
    return read_dates(table, column, None)


def _holds_numbers(table: Table, column: str) -> bool:
    sample = replace(table, arrays=[cells[:1000] for cells in table.arrays])
    if pc.any(
        pc.match_substring_regex(sample.cells(column), r"^\d\d?\.\d\d?\.\d|^\d{4}\.\d+\.")
    ).as_py():
        return False  # 31.1.2024
    return without_units(sample, column)[0].is_numeric(column)


def from_numbers(table: Table, column: str, time_format: str | None) -> Nanoseconds:
    table, typed_units = without_units(table, column)
    values = table.numbers(column)
    spellings, codes = typed_units.distinct(column)
    stated = time_format or split_header(column, LONG_TIME)[1]
    if spellings == [""] and not stated:
        if pattern := _compact_date_pattern(table, column, values):
            with suppress(InputError):
                return read_dates(table, column, pattern)
        stated = _evident_unit(table, column, values)
    elif (
        "" in spellings
        and not stated
        and (bare := (codes == spellings.index("")) & (values != 0)).any()
    ):
        raise table.error(bare, column, "this time has no unit, and others have one.")
    scales = np.array([_nanoseconds_in(table, column, unit or stated or "s") for unit in spellings])
    require_span(table, column, np.clip(values, -1e30, 1e30) * scales[codes])
    if len(set(scales)) > 1:
        return np.asarray(np.rint(values * scales[codes]), dtype=np.int64)
    whole, fraction = _in_parts(table.cells(column), values)
    return np.asarray(whole * scales[0] + np.rint(fraction * scales[0]).astype(np.int64))


def _in_parts(
    cells: pa.Array, values: NDArray[np.float64]
) -> tuple[Nanoseconds, NDArray[np.float64]]:
    """Return whole units from the least, and fractions. One float can't hold an epoch's digits."""
    with suppress(pa.ArrowInvalid):
        whole = cells.cast(pa.int64()).to_numpy()
        return whole - whole.min(), np.zeros(len(whole))
    digits = pc.struct_field(pc.extract_regex(cells, r"^\d{5,}[.,](?P<digits>\d+)$"), "digits")
    typed = np.array(pc.binary_join_element_wise("0.", digits, "").cast(pa.float64()))
    fraction = np.where(np.isnan(typed), values % 1, typed)
    whole = np.rint(values - fraction)
    return (whole - whole.min()).astype(np.int64), fraction


def _compact_date_pattern(table: Table, column: str, values: NDArray[np.float64]) -> str | None:
    digits = len(table.cell(0, column))
    if digits not in _COMPACT_DATES:
        return None
    years = values // 10 ** (digits - 4)
    return _COMPACT_DATES[digits] if ((years >= 1990) & (years < 2100)).all() else None


def _evident_unit(table: Table, column: str, values: NDArray[np.float64]) -> str:
    """Times since 1970 show their unit by their size. Any other number is seconds."""
    typical = np.median(values)
    least, unit = next(((n, u) for n, u in _EPOCH_UNITS.items() if typical >= n), (0, "s"))
    strays = (values < least) | (values >= 1000 * least)
    if strays.any() and least >= 1e8 and typical >= 5 * least:
        problem = (
            f"'{table.cell(strays, column)}' is far from the other times, which count {unit} "
            "since 1970. Is it missing, or in another unit? If it is right, set time_format."
        )
        raise table.error(strays, column, problem)
    first, last = _SPREADSHEET_DAYS
    if first <= values.min() and values.max() <= last and np.ptp(values) < 1000:
        if "date" in folded(column):
            return "days"
        problem = (
            f"'{table.cell(0, column)}' is ambiguous: it may be seconds, or a spreadsheet's date, "
            "which counts days. Set time_format to s or days."
        )
        raise table.error(0, column, problem)
    return unit


def _nanoseconds_in(table: Table, column: str, unit: str) -> int:
    try:
        return round(LONG_TIME.to_si(f"1 {symbol(unit)}") * 1e9)
    except ValueError:
        raise InputError(
            f"{table.path}, column '{column}': '{unit}' is not a unit of time. Set time_format to "
            "ns, us, ms, s, min, h, days, 'day first', 'month first' or a pattern like '%d/%m/%y'."
        ) from None


def require_span(table: Table, column: str, nanoseconds: NDArray[np.float64]) -> None:
    if np.ptp(nanoseconds) > _LONGEST:
        farthest = int(np.abs(nanoseconds - np.median(nanoseconds)).argmax())
        problem = f"'{table.cell(farthest, column)}' is centuries away from the other times."
        raise table.error(farthest, column, problem)
