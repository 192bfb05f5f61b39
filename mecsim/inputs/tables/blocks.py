"""Rows of any lengths, as Arrow holds them, into columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.notes import ABOVE, BELOW


@dataclass(frozen=True)
class RowBlock:
    """Neighbouring rows of a file."""

    rows: pa.ListArray
    lines: NDArray[np.int64]  # where each row ends

    def count(self, flags: pa.Array) -> NDArray[Any]:
        """Count each row's flagged cells, given a flag for each of `rows.values`."""
        before = np.concatenate([[0], np.cumsum(flags.to_numpy(zero_copy_only=False))])
        return np.diff(before.take(np.asarray(self.rows.offsets)))

    def where(self, kept: NDArray[np.bool_]) -> "RowBlock":
        return self if kept.all() else RowBlock(self.rows.filter(kept), self.lines[kept])

    @property
    def filled(self) -> NDArray[Any]:
        """How many cells of each row hold something."""
        flags = pc.not_equal(self.rows.values, "")
        return self.count(flags) if flags.false_count else np.diff(self.rows.offsets)


def without_empty_rows(blocks: Iterable[RowBlock]) -> Iterator[RowBlock]:
    kept = (block.where(block.filled > 0) for block in blocks)
    return (block for block in kept if len(block.rows))


def as_columns(
    path: Path, blocks: Iterable[RowBlock], width: int
) -> tuple[list[pa.Array], NDArray[np.int64]]:
    """Return each column's cells and each row's line. Only empty cells may lie past `width`."""
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = []
    for block in blocks:
        _require_width(path, block, width)
        starts = block.rows.offsets.to_numpy()[:-1]
        for position, part in enumerate(parts):
            part.append(block.rows.values.take(starts + position))
        lines.append(block.lines)
    return [pa.concat_arrays(parts.pop(0)) for _ in range(width)], np.concatenate(lines)


def _require_width(path: Path, block: RowBlock, width: int) -> None:
    lengths = np.diff(block.rows.offsets.to_numpy())
    wrong = lengths < width
    if (lengths > width).any():
        wrong |= RowBlock(pc.list_slice(block.rows, 0, width), block.lines).filled < block.filled
    if wrong.any():
        row = wrong.argmax()
        raise InputError(
            f"{path}, line {block.lines[row]}: {lengths[row]} cells, but the table has {width} "
            f"columns. Check its separators. {ABOVE} {BELOW}"
        )
