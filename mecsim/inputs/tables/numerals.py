"""Numbers as people write them, with either decimal mark and with thousands set apart."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.errors import InputError

NUMBER_LIKE = re.compile(r"[+−-]?[.,]?\d[\d.,' \u00a0\u202f]*(?:[eE][+-]?\d+)?")
OTHER_MARK = {".": ",", ",": "."}
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_ENDS_IN_MARK = re.compile(r"[+-]?(?:\d*|\d{1,3}(?:[.,' ]\d{3})+)([.,])\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?=$|[.,]\d+$)")
_SEARCHED_AT_ONCE = 1000


def parse_number(typed: object, mark: str | None = None) -> float:
    """Read a finite number whose decimal mark is `mark`. With none, it must be evident."""
    text = unicodedata.normalize("NFKC", str(typed)).replace("−", "-").strip()
    mark = mark or next(_evident_marks([text]), None)
    if mark is None and "," in text and THOUSANDS_OR_DECIMAL.fullmatch(text):
        raise InputError(f"'{typed}' is ambiguous: the comma may be decimal or separate thousands.")
    mark = mark or "."
    if (grouped := _GROUPED.match(text)) and (grouped[1] != mark or text.count(mark) > 1):
        text = text.replace(grouped[1], "")
    if OTHER_MARK[mark] in text and NUMBER_LIKE.fullmatch(text):
        raise InputError(f"'{typed}' does not use the decimal mark '{mark}'.")
    try:
        # Python would read 1_2 as twelve.
        value = float(text.replace(mark, ".").replace("_", "?"))
    except ValueError:
        raise InputError(f"'{typed}' is not a number.") from None
    if not np.isfinite(value):
        raise InputError(f"'{typed}' is not a finite number.")
    return value


def first_evident_mark(cells: pa.Array) -> str | None:
    """Return the decimal mark of the first number in a column that can be read only one way."""
    for start in range(0, len(cells), _SEARCHED_AT_ONCE):
        part = cells.slice(start, _SEARCHED_AT_ONCE)
        marked = part.filter(pc.match_substring_regex(part, f"^{_ENDS_IN_MARK.pattern}$"))
        if mark := next(_evident_marks(marked.unique().to_pylist()), None):
            return mark
    return None


def _evident_marks(cells: Iterable[str]) -> Iterator[str]:
    """Yield the decimal mark of each number that can be read only one way."""
    for cell in cells:
        if (match := _ENDS_IN_MARK.fullmatch(cell)) and not THOUSANDS_OR_DECIMAL.fullmatch(cell):
            if cell.count(match[1]) == 1:
                yield match[1]
            elif _GROUPED.fullmatch(cell):
                yield OTHER_MARK[match[1]]
