"""Finding the header among a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mecsim.errors import InputError
from mecsim.inputs.tables.notes import ABOVE
from mecsim.inputs.tables.numerals import NUMBER_LIKE

SAMPLE_ROWS = 200

Row = tuple[int, list[str]]  # the line it ends on, and its cells
Expected = Sequence[str | tuple[str, ...]]  # column names, each perhaps one of several


def folded(name: str) -> str:
    """Reduce a column name to what does not change between ways of typing it."""
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip()


def holds(cells: Sequence[str], expect: Expected) -> bool:
    """Tell whether a row has every expected name."""
    return bool(expect) and matches(cells, expect) == len(expect)


def matches(cells: Sequence[str], expect: Expected) -> int:
    """Count the expected names in a row, with or without a unit in brackets."""
    given = {folded(text) for cell in cells for text in (cell, re.split(r"[(\[]", cell)[0])}
    choices = ([names] if isinstance(names, str) else names for names in expect)
    return sum(not given.isdisjoint(map(folded, names)) for names in choices)


def find_header(path: Path, head: list[Row], expect: Expected) -> tuple[int, list[str]]:
    """Return the header's position among the rows, and its cells."""
    for position, (_, cells) in enumerate(head):
        if holds(cells, expect):
            return position, cells
    widths = Counter(_filled(cells) for _, cells in head)
    width = max(widths, key=lambda filled: (widths[filled], filled))
    # Some of the expected columns may be optional, so the row with the most of them will do.
    found = [matches(cells, expect) if _like_names(cells, width) else 0 for _, cells in head]
    if any(found):
        position = found.index(max(found))
        return position, head[position][1]
    for position, (line, cells) in enumerate(head):
        below = [row for _, row in head[position + 1 :] if row != cells]
        # pandas leaves the name of its index empty, and R leaves it out.
        unnamed_index = not cells[0] or (position == 0 and _names_numbers(cells, below))
        if _filled(cells) + unnamed_index < width and _filled(cells) <= max(2, width // 2):
            continue
        if _is_data(cells, below):
            raise InputError(
                f"{path}, line {line}: expected column names, but found data. Add a header, or "
                f"list the columns with --names (in a scenario or in Python, names). {ABOVE}"
            )
        return position, cells
    raise AssertionError("the commonest width is some row's")


def lacks_row_names(
    header: list[str], below: list[list[str]], separator: str, quoted: bool
) -> bool:
    """Tell R's write.table, whose header is a cell short, from a stray separator in each row."""
    firsts = [cells[0] for cells in below]
    if any(len(cells) != len(header) + 1 or not cells[-1] for cells in below):
        return False
    counted = [str(number + 1) for number in range(len(firsts))]
    is_plain = firsts == counted or _names_numbers(header, below)
    return len(set(firsts)) == len(firsts) > 0 and (quoted or (separator != "," and is_plain))


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _like_names(cells: list[str], width: int) -> bool:
    """Tell whether a row has a word for each column, but for an index with no name."""
    is_full = _filled(cells) + ("" in cells) >= width
    return is_full and not any(re.match(r"[+−-]?\d", cell) for cell in cells)


def _names_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether the rows below have a name, and then a number for each of these cells."""
    rests = [row[1:] for row in below]
    return all(len(rest) == len(cells) and all(map(NUMBER_LIKE.fullmatch, rest)) for rest in rests)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether each cell is a number or recurs in its column. 0, 1, 2 … can be names."""
    numbers = [cell for cell in cells if NUMBER_LIKE.fullmatch(cell)]
    if len(numbers) == _filled(cells):
        return all(numbers != [str(start + i) for i in range(len(numbers))] for start in (0, 1))
    return all(
        not cell or NUMBER_LIKE.fullmatch(cell) or any(row[at : at + 1] == [cell] for row in below)
        for at, cell in enumerate(cells)
    )


def named_header(path: Path, head: list[Row], names: list[str]) -> tuple[int, list[str]]:
    """Pass over one-cell titles. A header of the same names, in any order, is the file's own."""
    wanted = set(map(folded, names))
    for position, (line, cells) in enumerate(head):
        given = [folded(cell) for cell in cells if cell]
        if sorted(given) == sorted(wanted):
            return position, cells
        if len(given) > 1 and 2 * len(wanted.intersection(given)) >= len(wanted):
            raise InputError(
                f"{path}, line {line}: the file has its own header, which differs from the "
                f"names given. Leave the names out. {ABOVE}"
            )
        if len(given) > 1 or len(names) == 1:
            return position - 1, names
    return -1, names
