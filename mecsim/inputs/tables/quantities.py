"""Columns of quantities, whose unit is in the header or in each cell."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.inputs.schema.units import Dimension
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.table import Table

_IN_BRACKETS = re.compile(r"(.*?)[\s_]*[(\[（](?:in )?([^()\[\]]+)[)\]）]")
_LAST_WORD = re.compile(r"(?:(.*?)(?: in)?[\s_/]+)?([^\s_/]+)")
_AFTER_A_NUMBER = (
    r"^(?P<number>[+−-]?[.,]?\d.*?)[\s\x{a0}\x{202f}]*"
    r"(?P<unit>[\pL%°][\pL/]*(?:/[cm]?m\^?[2²])?)$"
)
_SPELT_OUT = {
    "second": "s", "secs": "s", "millisecond": "ms", "millis": "ms", "microsecond": "us",
    "nanosecond": "ns", "minute": "min", "mins": "min", "watt": "W", "milliwatt": "mW",
    "metre": "m", "meter": "m",
}  # fmt: skip


def split_header(column: str, dimension: Dimension) -> tuple[str, str]:
    """Separate 'power (mW)' or 'size_bytes' into a name and a unit, which may be empty."""
    if match := _IN_BRACKETS.fullmatch(column):
        return match[1], symbol(match[2])
    if match := _LAST_WORD.fullmatch(column):
        unit = symbol(match[2])
        known = {spelling.casefold() for spelling in (*dimension.factors, *dimension.decibels)}
        if unit.casefold() in known or re.fullmatch(dimension.ambiguous, unit):
            return match[1] or column, unit
    return column, ""


def find_quantity(table: Table, names: Sequence[str], dimension: Dimension) -> str | None:
    """Return the first column that has one of these names, with or without a unit."""
    stems = {folded(split_header(name, dimension)[0]): name for name in reversed(table.columns)}
    return next(filter(None, (table.find(name) or stems.get(folded(name)) for name in names)), None)


def read_quantity(
    table: Table, column: str, dimension: Dimension, *, allow_missing: bool = False, usual: str = ""
) -> NDArray[np.float64]:
    """Return a column in SI. With no unit anywhere, it is in the `usual` one, or SI already."""
    column = table.require(column)
    usual = split_header(column, dimension)[1] or usual
    bare, units = without_units(table, column)
    values = bare.numbers(column, allow_missing=allow_missing)
    spellings, codes = units.distinct(column)
    for code, unit in enumerate(spellings):
        rows = codes == code
        if unit or usual:
            try:
                values[rows] = _in_si(values[rows], symbol(unit) or usual, dimension)
            except ValueError as error:
                raise table.error(rows, column, f"{error}.".replace("?.", "?")) from None
        elif len(spellings) > 1 and (unclear := rows & (np.abs(values) > 0)).any():
            raise table.error(unclear, column, "this number has no unit, and others have one.")
    return values


def without_units(table: Table, column: str) -> tuple[Table, Table]:
    """Return the table with only the numbers in this column, and with only their units."""
    cells = table.cells(column)
    if not pc.any(pc.match_substring_regex(cells, r"[^-+.,0-9]")).as_py():  # far quicker to see
        return table, table.with_cells(column, pc.utf8_slice_codeunits(cells, 0, 0).fill_null(""))
    parts = pc.extract_regex(cells, _AFTER_A_NUMBER)
    numbers = pc.coalesce(pc.struct_field(parts, "number"), cells)
    units = pc.struct_field(parts, "unit").fill_null("")
    return table.with_cells(column, numbers), table.with_cells(column, units)


def require_positive(table: Table, column: str, values: NDArray[np.float64]) -> None:
    if (outside := (values <= 0) | (values > 1e30)).any():
        problem = f"'{table.cell(outside, column)}' must be above 0, and at most 1e30."
        raise table.error(outside, column, problem)


def symbol(unit: str) -> str:
    """Return the symbol of a unit that may be spelt out."""
    word = unit.strip().lower()
    return _SPELT_OUT.get(word) or _SPELT_OUT.get(word.removesuffix("s"), unit.strip())


def _in_si(values: NDArray[np.float64], unit: str, dimension: Dimension) -> NDArray[np.float64]:
    zero, one = (dimension.to_si(f"{number} {unit}") for number in (0, 1))
    if zero:  # decibels
        return np.asarray(zero * 10 ** (np.clip(values, -990, 990) / 10))
    # Dividing by a power of ten gives the float that 9e-3 is. Multiplying by its inverse does not.
    return values * one if one >= 1 else values / round(1 / one)
