"""Writing files so that a crash leaves no half of one and a spreadsheet runs none of it."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from mecsim.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_writable_folder(path: Path, advice: str = "Choose another --out.") -> None:
    """Refuse a folder that cannot be made or written. Only trying tells, on every file system."""
    try:
        nearest = next(p for p in (path, *path.parents) if p.exists() or p.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, not a folder. {advice}")
        with TemporaryDirectory(prefix=".", dir=nearest) as trial:
            for name in set(path.relative_to(nearest).parts) - {".."}:
                Path(trial, name).mkdir()
    except OSError as error:
        raise InputError(f"{path}: cannot write here: {error.strerror}. {advice}") from None


def require_writable(
    outputs: Sequence[Path], overwrite: bool, inputs: Sequence[Path | None]
) -> None:
    """Refuse, before any work is done, to write where something would be lost."""
    for path in outputs:
        require_writable_folder(path.parent)
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --out the name of a file.")
        if not path.exists():
            continue
        if any(source and source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input of this command. Choose another --out.")
        if not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def write_bytes(path: Path, content: bytes) -> None:
    with atomically(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Stream rows to a CSV file atomically. None and NaN become empty cells."""
    with atomically(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        put_csv(file, header, rows)


def put_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def cells_of(frame: Any) -> Iterator[Iterable[object]]:
    """A DataFrame's rows for a CSV file, with None wherever pandas has no value."""
    rows: Iterator[Iterable[object]] = (
        frame.astype(object).where(frame.notna(), None).itertuples(False)
    )
    return rows


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return "" if value != value else value


def as_typed(cell: str) -> str:
    """Remove the apostrophe that `write_csv` puts before text that looks like a formula."""
    return cell.removeprefix("'")


def file_name(text: str) -> str:
    """Turn any text into one harmless path component."""
    name = re.sub(r"[^\w.-]+", "-", text).strip(".-")
    return name.encode()[:150].decode(errors="ignore") or "unnamed"
