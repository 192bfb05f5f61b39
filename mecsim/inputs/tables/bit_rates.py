"""Columns of bit rates. People mean anything from bit/s to MB/s, so a bare number is refused."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from mecsim.inputs.schema import units
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.quantities import without_units
from mecsim.inputs.tables.table import Table

_UNIT = (
    r"(?P<prefix>[kmg]i?|kilo|mega|giga)?(?P<amount>bits?|bytes?|b)"
    r"(?:ps|[\s_]*(?:/|per|_)[\s_]*s(?:ec(?:ond)?)?)"
)
_IN_HEADER = re.compile(rf"(?i)(?P<name>.*?)(?:^|[\s_(\[/]+)(?:in )?(?P<unit>{_UNIT})[)\]]?")
_IN_BRACKETS = re.compile(r"(.*?)\s*[(\[](.*)[)\]]")
_EXAMPLES = "bit/s, kbit/s, Mbps or MB/s"


def parse_rate_unit(unit: str) -> float:
    """Return the bits a second in one of a unit. As is usual in rates, b is a bit and B a byte."""
    if not (match := re.fullmatch(f"(?i){_UNIT}", unit.strip())):
        raise ValueError(f"'{unit}' is not a unit of a rate, such as {_EXAMPLES}")
    prefix, amount = (match["prefix"] or "").lower(), match["amount"]
    if amount == "B" and (unit.isupper() or match["prefix"] == "K"):
        raise ValueError(f"'{unit}' is ambiguous. Write it like kbit/s, kB/s or KiB/s")
    power = " kmg".index(prefix[:1] or " ")
    is_byte = amount == "B" or amount.lower().startswith("byte")
    return float((1024 if prefix[1:] == "i" else 1000) ** power * (8 if is_byte else 1))


def find_bit_rate(table: Table, names: Sequence[str]) -> str | None:
    """The first column with one of these names, or else the only one with a rate's unit."""
    stems = {folded(_split(column)[0]): column for column in reversed(table.columns)}
    with_unit = [column for column in table.columns if _IN_HEADER.fullmatch(column)]
    usual = next(filter(None, (stems.get(folded(name)) for name in names)), None)
    return usual or (with_unit[0] if len(with_unit) == 1 else None)


def read_bit_rate(table: Table, column: str, given_unit: str | None) -> NDArray[np.float64]:
    """In bits a second. A cell's own unit comes first, then the given one, then the header's."""
    in_header = _split(column)[1]
    if given_unit and in_header:
        with suppress(ValueError):  # a header that is not understood is the reason to give one
            if parse_rate_unit(in_header) != parse_rate_unit(given_unit):
                table.warn(f"'{column}' was read in {given_unit}, as the option unit says.")
    bare, typed_units = without_units(table, column)
    rates = bare.numbers(column)
    spellings, codes = typed_units.distinct(column)
    for code, own in enumerate(spellings):
        rows = codes == code
        if unit := own or given_unit or in_header:
            try:
                rates[rows] *= parse_rate_unit(unit)
            except ValueError as error:
                advice = "" if own else " The option unit replaces the header's."
                raise table.error(rows, column, f"{error}.{advice}") from None
        elif (unclear := rows & (rates != 0)).any():
            problem = (
                f"'{table.cell(unclear, column)}' has no unit. Put one in the header, as in "
                f"'{column} (kbit/s)', or set the option unit to {_EXAMPLES}."
            )
            raise table.error(unclear, column, problem)
    if (outside := (rates < 0) | (rates > units.LARGEST)).any():
        problem = f"'{table.cell(outside, column)}' must be 0 or more, and at most 1e30 bit/s."
        raise table.error(outside, column, problem)
    return rates


def _split(column: str) -> tuple[str, str]:
    column = unicodedata.normalize("NFKC", column)
    if match := _IN_HEADER.fullmatch(column):
        return match["name"], match["unit"]
    match = _IN_BRACKETS.fullmatch(column)
    return (match[1], match[2]) if match else (column, "")
