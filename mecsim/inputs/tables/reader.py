"""Opening a table: a file as people and programs save it, or a DataFrame."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import StoredFrame, TableSource, as_cells, flattened
from mecsim.inputs.files import decoded, read_bytes
from mecsim.inputs.tables import formats, layout
from mecsim.inputs.tables.blocks import RowBlock, as_columns, without_empty_rows
from mecsim.inputs.tables.delimited import split_text
from mecsim.inputs.tables.layout import Expected, folded
from mecsim.inputs.tables.notes import ABOVE, Notes
from mecsim.inputs.tables.numerals import NUMBER_LIKE
from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.totals import refuse_totals

if TYPE_CHECKING:
    import pandas as pd

_FRAME = Path("DataFrame")  # what messages call it
_QUOTED_ROW_NAMES = re.compile(r'\n*"[^\n]*\n"')


def read_table(
    source: TableSource,
    *,
    names: Sequence[str] | None = None,
    expect: Expected = (),
    encoding: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    skip_footer: int = 0,
) -> Table:
    """Read delimited text, a workbook, Parquet or a DataFrame. A file may be compressed.

    `names` gives the columns of a file that has no header. `expect` lists names that the header
    is likely to hold, which tells it from a title of the same width. `skip` and `skip_footer`
    count the lines of notes above and below the table.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    notes = Notes(skip, skip_footer)
    if isinstance(source, StoredFrame):
        table = _from_frame(_FRAME, formats.read_parquet(_FRAME, source.content), names, notes)
    elif isinstance(source, str | PathLike):
        table = _from_file(Path(source), names, expect, encoding, notes)
    else:
        table = _from_frame(_FRAME, source, names, notes)
    table = replace(_with_named_columns(table), decimal=decimal)
    if not len(table):
        raise InputError(f"{table.path}: the table has a header but no rows.")
    _refuse_repeated_header(table)
    refuse_totals(table)
    return table


def _from_file(
    path: Path, names: Sequence[str] | None, expect: Expected, encoding: str | None, notes: Notes
) -> Table:
    data = formats.unpacked(path, read_bytes(path, max_megabytes=formats.MAX_MEGABYTES))
    if data.startswith(b"PAR1\x15"):
        return _from_frame(path, formats.read_parquet(path, data), names, notes)
    if formats.is_workbook(data):
        return _from_sheet(path, formats.read_sheet(path, data), names, expect, notes)
    formats.refuse_foreign(path, data)
    text = notes.cut_from(path, decoded(path, data, encoding))
    del data
    formats.refuse_foreign(path, text)
    separator, blocks = split_text(path, text, expect)
    return _from_rows(path, blocks, names, expect, separator, bool(_QUOTED_ROW_NAMES.match(text)))


def _from_rows(
    path: Path,
    blocks: Iterable[RowBlock],
    names: Sequence[str] | None,
    expect: Expected,
    separator: str = ",",
    quoted: bool = False,
) -> Table:
    blocks = without_empty_rows(blocks)
    if (top := next(blocks, None)) is None:
        raise InputError(f"{path}: the file is empty.")
    head = list(zip(top.lines, top.rows[: layout.SAMPLE_ROWS].to_pylist(), strict=False))
    if names is None:
        position, header = layout.find_header(path, head, expect)
        below = [cells for _, cells in head[position + 1 :]]
        if layout.lacks_row_names(header, below, separator, quoted):
            header = ["", *header]
    else:
        position, header = layout.named_header(path, head, list(names))
    body = top.where(np.arange(len(top.rows)) > position)
    arrays, lines = as_columns(path, chain([body], blocks), len(header))
    return Table(path, tuple(header), arrays, lines, separator)


def _from_sheet(
    path: Path, sheet: "pd.DataFrame", names: Sequence[str] | None, expect: Expected, notes: Notes
) -> Table:
    rows = sheet.fillna("").to_numpy().tolist()
    text = pa.array([str(cell) for row in rows for cell in row], pa.string())
    starts = np.arange(len(rows) + 1) * sheet.shape[1]
    tidy = pa.ListArray.from_arrays(starts, as_cells(text.to_pandas()))
    block = RowBlock(tidy, np.arange(len(rows)) + 1)
    kept = notes.kept(path, int(block.lines[block.filled > 0].max(initial=0)))
    table = _from_rows(path, [block.where(np.isin(block.lines - 1, kept))], names, expect)
    stored = frozenset(
        name
        for position, name in enumerate(table.columns)
        if any(isinstance(rows[line - 1][position], float) for line in table.lines)
    )
    return replace(table, stored_as_numbers=stored, line_word="row")


def _from_frame(
    path: Path, frame: "pd.DataFrame", names: Sequence[str] | None, notes: Notes
) -> Table:
    if names is not None and set(map(folded, names)) != {folded(str(n)) for n in frame.columns}:
        if len(names) != frame.shape[1]:
            raise InputError(f"{path}: {len(names)} names, but {frame.shape[1]} columns.")
        frame = frame.set_axis(list(names), axis="columns")
    frame = flattened(frame)
    table = Table(
        path,
        tuple(frame.columns),
        [as_cells(column) for _, column in frame.items()],
        np.arange(len(frame)) + 1,
        stored_as_numbers=frozenset(frame.select_dtypes("number").columns),
        line_word="row",
    )
    if notes:
        table.warn("it has no lines of notes, so skip and skip_footer left nothing out.")
    filled = np.zeros(len(table), dtype=bool)
    for name, cells in zip(table.columns, table.arrays, strict=True):
        filled |= bool(name) & np.array(pc.not_equal(cells, ""))
    return table if filled.all() else table.take(filled)


def _with_named_columns(table: Table) -> Table:
    """Drop the columns that have neither a name nor a value, and refuse a name used twice."""
    kept = [
        (name, cells)
        for name, cells in zip(table.columns, table.arrays, strict=True)
        if name or pc.any(pc.not_equal(cells, "")).as_py()
    ]
    for name, count in Counter(folded(name) for name, _ in kept).items():
        if count > 1:
            problem = f"are named '{name}'" if name else "have no name"
            advice = f"Give each its own name. {ABOVE}"
            raise InputError(f"{table.path}: {count} columns {problem}. {advice}")
    return replace(table, columns=tuple(n for n, _ in kept), arrays=[cells for _, cells in kept])


def _refuse_repeated_header(table: Table) -> None:
    if len(table.columns) < 2 or all(map(NUMBER_LIKE.fullmatch, table.columns)):
        return
    same = np.ones(len(table), dtype=bool)
    for name, cells in zip(table.columns, table.arrays, strict=True):
        same &= np.array(pc.equal(cells, name))
    if same.any():
        where = f"{table.path}, {table.place(same)}"
        raise InputError(f"{where}: the header is repeated. Remove this line.")
