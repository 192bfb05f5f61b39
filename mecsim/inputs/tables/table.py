"""A table whose cells stay as typed until a column is asked for as numbers."""

import re
import warnings
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.notes import ABOVE, BELOW
from mecsim.inputs.tables.numerals import (
    NUMBER_LIKE,
    OTHER_MARK,
    THOUSANDS_OR_DECIMAL,
    first_evident_mark,
    parse_number,
)

# What people, pandas, R, SAS, databases and spreadsheets write for no value, in lower case.
MISSING = frozenset({
    "", "?", "-", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n",
    "(null)", "(blank)", "#n/a", "#na", "#null!", "#value!", "#ref!", "#div/0!", "#num!", "#name?",
})  # fmt: skip
# These mark a missing number, but are real answers to 'pain' or 'test result', or a real name.
NO_CATEGORY = MISSING - {"none", "-", "nat"} | {"NaT"}

_ID_NAME = re.compile(
    r"(?i:(^[ups]?|uu|[\W_])id$|^(n[or]\.?|#|index|unnamed: \d+|user|subject|participant|patient)$)"
    r"|[a-z]I[dD]$"
)

_NOTE_LINES = 20

Rows = int | NDArray[np.bool_]  # a row, or flags of which the first is meant


@dataclass(frozen=True, eq=False)
class Table:
    """Column names match whatever their letter case, spaces, hyphens and underscores."""

    path: Path
    columns: tuple[str, ...]
    arrays: Sequence[pa.Array]  # each column's stripped text
    lines: NDArray[np.int64]  # each row's line in the file
    separator: str = ","
    decimal: str | None = None
    stored_as_numbers: frozenset[str] = frozenset()  # columns that mecsim wrote out, with points
    line_word: str = "line"
    _encoded: dict[str, pa.DictionaryArray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def index_columns(self) -> list[str]:
        """The row labels that pandas and R write with no name, and that pandas reads back."""
        return [name for name in self.columns if re.fullmatch(r"|Unnamed: 0(\.\d+)?", name)]

    def find(self, *names: str) -> str | None:
        """Return the file's spelling of the first of these columns that it has."""
        positions = (self._positions.get(folded(name)) for name in names)
        return next((self.columns[at] for at in positions if at is not None), None)

    def require(self, name: str) -> str:
        """Return the file's spelling of a column's name, or say which columns there are."""
        if (spelling := self.find(name)) is None:
            raise self.lacks(f"no column '{name}'. {suggestion(name, self.columns)}")
        return spelling

    def column_for(self, role: str, chosen: str | None, usual: Sequence[str]) -> str:
        """Return the column that the user chose for a role, or else one with a usual name."""
        if found := self.require(chosen) if chosen else self.find(*usual):
            return found
        raise self.lacks(
            f"no column '{role}'. Name it under columns, as in "
            f"columns: {{{role}: NAME}}. {suggestion(role, filter(None, self.columns))}"
        )

    def cells(self, name: str) -> pa.Array:
        return self.arrays[self._positions[folded(self.require(name))]]

    def cell(self, row: Rows, name: str) -> str:
        return str(self.cells(name)[_first(row)].as_py())

    def encoded(self, name: str) -> pa.DictionaryArray:
        if name not in self._encoded:
            self._encoded[name] = self.cells(name).dictionary_encode()
        return self._encoded[name]

    def distinct(self, name: str) -> tuple[list[str], NDArray[Any]]:
        """Return a column's values in order of first appearance, and each row's place in them."""
        encoded = self.encoded(name)
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def text(self, name: str) -> NDArray[Any]:
        """Return a column as typed, so that '007' and 'NA' stay what they are."""
        values, codes = self.distinct(name)
        return np.array(values, dtype=object).take(codes)

    def gaps(self, name: str, markers: frozenset[str] = MISSING) -> NDArray[np.bool_]:
        """Flag the cells that are a marker, as typed or in lower case."""
        cells, known = self.cells(name), pa.array(markers, pa.string())
        flags = pc.or_(pc.is_in(cells, known), pc.is_in(pc.ascii_lower(cells), known))
        return np.array(flags)

    def is_numeric(self, name: str) -> bool:
        """Tell whether most filled cells are numbers. `numbers` then names any that is not."""
        cells = self.cells(name)
        sample = cells.filter(pc.not_equal(cells, ""))[:1000]
        with suppress(pa.ArrowInvalid):
            if len(sample) and pc.all(pc.is_finite(sample.cast(pa.float64()))).as_py():
                return True
        filled = [cell for cell in sample.to_pylist() if cell.casefold() not in MISSING]
        return 2 * sum(bool(NUMBER_LIKE.fullmatch(cell)) for cell in filled) > len(filled)

    def numbers(self, name: str, *, allow_missing: bool = False) -> NDArray[np.float64]:
        """Return a column as finite numbers, with NaN for missing cells if they are allowed."""
        cells = self.cells(name)
        present = [mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py()]
        mark = self._decimal_mark(name) if present else "."
        if mark and OTHER_MARK[mark] not in present:
            gaps = self.gaps(name) if allow_missing else np.zeros(len(self), dtype=bool)
            with suppress(pa.ArrowInvalid):
                plain = pc.if_else(gaps, None, pc.replace_substring(cells, ",", "."))
                values = np.array(plain.cast(pa.float64()))
                if (np.isfinite(values) | gaps).all():
                    return values
        distinct, codes = self.distinct(name)
        values = np.empty(len(distinct))
        for code, cell in enumerate(distinct):
            try:
                values[code] = self._number(cell, mark, allow_missing)
            except InputError as error:
                raise self.error(codes == code, name, str(error)) from None
        return np.asarray(values[codes])

    def holds_distinct_integers(self, name: str) -> bool:
        if not self.is_numeric(name):
            return False
        values = self.numbers(name, allow_missing=True)
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)

    def looks_like_ids(self, name: str) -> bool:
        """Tell whether a column's numbers probably name the rows, and measure nothing."""
        if not self.holds_distinct_integers(name):
            return False
        counts_rows = len(self) >= 10 and bool((np.diff(self.numbers(name)) == 1).all())
        return counts_rows or bool(_ID_NAME.search(name))

    def take(self, kept: NDArray[np.bool_]) -> "Table":
        """Return some of the rows, each still knowing its line."""
        mask = pa.array(kept)
        return replace(self, arrays=[a.filter(mask) for a in self.arrays], lines=self.lines[kept])

    def without(self, names: Container[str]) -> "Table":
        """Return the table less some columns, named as the file spells them."""
        if not names:
            return self
        kept = [position for position, name in enumerate(self.columns) if name not in names]
        columns = tuple(self.columns[position] for position in kept)
        return replace(self, columns=columns, arrays=[self.arrays[position] for position in kept])

    def with_cells(self, name: str, cells: pa.Array) -> "Table":
        """Return the table with one column rewritten."""
        arrays = list(self.arrays)
        arrays[self.columns.index(self.require(name))] = cells
        return replace(self, arrays=arrays)

    def place(self, row: Rows) -> str:
        """Name a row as the user would find it."""
        return f"{self.line_word} {self.lines[_first(row)]}"

    def error(self, row: Rows, name: str, problem: str) -> InputError:
        """Return an error that points at one cell."""
        where = f"{self.path}, {self.place(row)}, column '{name}'"
        return InputError(f"{where}: {problem} {self._advice_on_notes(_first(row))}".strip())

    def lacks(self, problem: str) -> InputError:
        """Return an error for an absent column. The header may be a line of notes."""
        return InputError(
            f"{self.path}: {problem} {ABOVE if self.line_word == 'line' else ''}".strip()
        )

    def warn(self, doubt: str) -> None:
        """Say what was assumed in reading."""
        warnings.warn(f"{self.path}: {doubt}", MecsimWarning, stacklevel=3)

    def _advice_on_notes(self, row: int) -> str:
        """Notes that are padded to the table's width show as a first or last row of words."""
        row %= len(self)
        if any(re.match(r"[+−-]?\d", self.cell(row, name)) for name in self.columns):
            return ""
        if row >= max(1, len(self) - _NOTE_LINES):
            return BELOW
        return ABOVE if row < _NOTE_LINES else ""

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {folded(name): position for position, name in enumerate(self.columns)}

    def _decimal_mark(self, name: str) -> str | None:
        """The mark that the user gave, or a column shows, or else the whole table agrees on."""
        if self.require(name) in self.stored_as_numbers:
            return "."
        return self.decimal or first_evident_mark(self.cells(name)) or self._common_mark

    @cached_property
    def _common_mark(self) -> str | None:
        marks = set(map(first_evident_mark, self.arrays)) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _number(self, cell: str, mark: str | None, allow_missing: bool) -> float:
        if cell.casefold() in MISSING:
            if allow_missing:
                return np.nan
            raise InputError(f"a number is missing (the cell holds '{cell}').")
        # Spreadsheets that write 1.234 for a thousand do not separate cells by commas or spaces.
        usual_point = "." in cell and self.separator in ", "
        if not mark and THOUSANDS_OR_DECIMAL.fullmatch(cell) and not usual_point:
            raise InputError(
                f"'{cell}' is ambiguous: the mark may be a decimal one or separate thousands. "
                "Set the option decimal to '.' or ','."
            )
        return parse_number(cell, mark)


def _first(rows: Rows) -> int:
    return int(rows.argmax()) if isinstance(rows, np.ndarray) else rows
