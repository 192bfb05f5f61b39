"""Columns of sunlight, which a panel turns into power."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.inputs.tables import Table, folded
from mecsim.inputs.tables.quantities import read_quantity

# G(i) and G(h) are PVGIS's names. Light on a tilted panel comes before light on the ground.
SUNLIGHT_NAMES = (
    "poa",
    "g(i)",
    "ghi",
    "g(h)",
    "irradiance",
    "solar irradiance",
    "solar radiation",
    "sunlight",
)

_IRRADIANCE = units.Dimension(
    "an irradiance",
    "W/m²",
    "800 W/m^2",
    {
        f"{watt}/{surface}": watts / square_metres
        for watt, watts in units.POWER.factors.items()
        for surface, square_metres in units.SURFACE.factors.items()
    },
)
_PER_AREA = re.compile(
    r"(?i)[\s_(\[]*(?<![a-z])(?P<amount>[kmuμ]?(?:wh?|j)|watts?)[\s_·.]*(?:/|per)?[\s_]*"
    r"(?P<length>[cm]?m)(?:\^|\*\*)?[-−]?2(?P<more>/\w+)?[)\]]?$"
)


def sunlight_column(table: Table) -> str | None:
    """The column with a usual name, or else the only one with a unit such as W/m²."""
    stems = {folded(_split(name)[0]): name for name in reversed(table.columns)}
    usual = next(filter(None, map(stems.get, SUNLIGHT_NAMES)), None)
    with_unit = [name for name in table.columns if unit_of_sunlight(table, name)]
    return usual or (with_unit[0] if len(with_unit) == 1 else None)


def is_sunlight(table: Table, column: str) -> bool:
    named = folded(column) in (*SUNLIGHT_NAMES, "dni", "dhi")
    return bool(unit_of_sunlight(table, column)) or (named and table.is_numeric(column))


def unit_of_sunlight(table: Table, column: str) -> str:
    """The unit for each area that the header or the first cell gives, or ''."""
    return _split(column)[1] or _split(table.cell(0, column))[1]


def read_sunlight(table: Table, column: str) -> NDArray[np.float64]:
    """Return W/m², which is also what bare numbers are."""
    stem, unit = _split(column)
    if re.match(r"(?i).?(wh|j)/", unit) or unit.count("/") > 1:
        raise InputError(
            f"{table.path}: column '{column}' is in {unit}, which is energy over some period and "
            "not power. Divide it by that period, and write W/m^2 in the header."
        )
    if unit or folded(column) in SUNLIGHT_NAMES:
        renamed = f"{stem} ({unit or 'W/m2'})"
        columns = tuple(renamed if name == column else name for name in table.columns)
        stored = {renamed} if column in table.stored_as_numbers else set()
        table = replace(table, columns=columns, stored_as_numbers=frozenset(stored))
        column = renamed
    return read_quantity(table, column, _IRRADIANCE)


def _split(text: str) -> tuple[str, str]:
    """Separate 'GHI [W m-2]' into 'GHI' and 'W/m2'."""
    plain = unicodedata.normalize("NFKC", text)
    if not (match := _PER_AREA.search(plain)):
        return text, ""
    amount = re.sub(r"(?i)^watts?$", "W", match["amount"])
    return plain[: match.start()], f"{amount}/{match['length']}2{match['more'] or ''}"
