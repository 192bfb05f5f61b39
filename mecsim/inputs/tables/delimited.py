"""Delimited text into rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mecsim.errors import InputError
from mecsim.inputs.tables.blocks import RowBlock
from mecsim.inputs.tables.layout import SAMPLE_ROWS, Expected, holds, matches
from mecsim.inputs.tables.notes import ABOVE, BELOW

# On a tie the rarer character wins, since commas also appear inside numbers and spaces in names.
_SEPARATORS = "\t;,| "
_RULE = re.compile(r":?[-=]{3,}:?|")  # a lone dash is data: a test's negative result
_BLOCK_CHARACTERS = 8_000_000
_BLOCK_BATCHES = 100
_BATCH_ROWS = 500  # few enough to be freed before the garbage collector walks them


def split_text(path: Path, text: str, expect: Expected) -> tuple[str, Iterator[RowBlock]]:
    """Return the separator, and the rows a block at a time."""
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text.replace("\0", ""))
    if "```" in text:
        text = re.sub(r"(?m)^```\w*$", "", text)
    sample = list(islice(_lines(text[:1_000_000]), 50 * SAMPLE_ROWS))
    separator = max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate, expect))
    if separator == " " or _needs_quotes(text, separator):
        blocks = _quoted_blocks(path, text, separator)
    else:
        blocks = _plain_blocks(text, separator)
    has_rules = "---" in text or "===" in text
    return separator, (_tidied(block, has_rules) for block in blocks)


def _fit(lines: Iterable[str], separator: str, expect: Expected) -> tuple[bool, float]:
    """Whether a separator reveals the expected header, and the share of rows that it cuts alike."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    filled = (row for row in rows if not all(_RULE.fullmatch(cell.strip()) for cell in row))
    try:
        sample = list(islice(filled, SAMPLE_ROWS))
    except csv.Error:
        return False, 0
    widths = Counter(map(len, sample))
    width = max(widths.keys() - {1}, key=lambda n: (widths[n], n), default=0)
    share = widths[width] / max(len(sample), 1)
    # Titles hold spaces too, and a single column of names must not be cut at them.
    if separator == " ":
        if sample and len(sample[0]) == 1 and matches(sample[0], expect):
            return False, -1
        lacks_row_names = width > 2 and len(sample[0]) == width - 1
        is_even = share > 0.9 or (lacks_row_names and widths[width] == len(sample) - 1)
        return False, share / 2 if is_even else -1
    return any(len(cells) == width and holds(cells, expect) for cells in sample), share


def _pieces(text: str) -> Iterator[str]:
    """Cut at line ends, so that no step holds a second copy of a long file."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS)
        end = len(text) if end < 0 else end
        yield text[start:end]
        start = end + 1


def _lines(text: str) -> Iterator[str]:
    return (line.strip(" ") + "\n" for piece in _pieces(text) for line in piece.split("\n"))


def _needs_quotes(text: str, separator: str) -> bool:
    """Tell whether any quotation mark does more than wrap a plain cell, as R wraps every word."""
    cell = f'(?:[^"{separator}\n]*|"[^"{separator}\n]*")'
    plain = f"^{cell}(?:[{separator}\n]{cell})*$"
    quoted = (piece for piece in _pieces(text) if '"' in piece)
    return not all(pc.match_substring_regex(piece, plain).as_py() for piece in quoted)


def _plain_blocks(text: str, separator: str) -> Iterator[RowBlock]:
    done = 0
    for piece in _pieces(text):
        rows = pc.split_pattern(pc.split_pattern(piece.replace('"', ""), "\n").values, separator)
        yield RowBlock(rows, done + 1 + np.arange(len(rows)))
        done += len(rows)


def _quoted_blocks(path: Path, text: str, separator: str) -> Iterator[RowBlock]:
    """Arrow's own CSV reader takes neither rows of unequal length nor a space before a quote."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    batches = iter(lambda: list(islice(reader, _BATCH_ROWS)), [])
    arrays = (pa.array(batch, pa.list_(pa.string())) for batch in batches)
    done = 0
    try:
        while parts := list(islice(arrays, _BLOCK_BATCHES)):
            rows = pa.concat_arrays(parts)
            breaks = pc.count_substring(pc.binary_join(rows, ""), "\n").to_numpy()
            yield RowBlock(rows, done + np.cumsum(1 + breaks))
            done = reader.line_num
    except csv.Error as error:
        message = f"{path}, line {reader.line_num}: {error}. Is a quotation mark unpaired?"
        raise InputError(f"{message} {ABOVE} {BELOW}") from None


def _tidied(block: RowBlock, has_rules: bool) -> RowBlock:
    """Trim each cell, and drop the rows that only draw a line."""
    rows = pa.ListArray.from_arrays(block.rows.offsets, pc.utf8_trim_whitespace(block.rows.values))
    block = RowBlock(rows, block.lines)
    if not has_rules:
        return block
    drawn = pc.match_substring_regex(rows.values, f"^(?:{_RULE.pattern})$")
    return block.where(block.count(pc.invert(drawn)) > 0)
