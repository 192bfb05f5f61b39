"""Telling a file's format by its first bytes, and opening those that are not text."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from pyarrow import parquet

from mecsim.errors import InputError, MecsimWarning

if TYPE_CHECKING:
    import pandas as pd

MAX_MEGABYTES = 500
MAX_PARQUET_CELLS = 100_000_000

_PACKINGS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_FOREIGN_BYTES = {
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis": "an OpenDocument file",
    rb"PK\x03\x04.{26}\w+\.npy|\x93NUMPY": "a NumPy file",
    rb"PK\x03\x04": "a zip archive",
    rb".{257}ustar": "a tar archive",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a 7z, RAR or Zstandard archive",
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    rb"SQLite format 3": "an SQLite database",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"ARROW1": "a Feather file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[AX]\d\n|X\n\0\0\0": "an R data file",
    rb"%PDF-": "a PDF",
}
_FOREIGN_TEXT = {
    r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[': "JSON",
    r"(?i)(\s|%[^\n]*\n)*+@relation\s": "ARFF",
    r"(?i)\s*<(\?xml|!doctype|html|table)": "XML or HTML",
}


def unpacked(path: Path, data: bytes) -> bytes:
    """Undo gzip, bzip2 or xz."""
    for start, packing in _PACKINGS.items():
        if re.match(start, data):
            with _as_damaged(path, "compressed file"), packing.open(io.BytesIO(data)) as file:
                data = file.read(MAX_MEGABYTES * 10**6 + 1)
            _require_size(path, len(data))
    return data


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def refuse_foreign(path: Path, content: bytes | str) -> None:
    """Name a format that is known and not read."""
    if isinstance(content, bytes):
        kinds = (kind for start, kind in _FOREIGN_BYTES.items() if re.match(start, content, re.S))
    else:
        kinds = (kind for start, kind in _FOREIGN_TEXT.items() if re.match(start, content))
    if kind := next(kinds, None):
        raise InputError(
            f"{path}: this is {kind}, which mecsim does not read as a table. "
            "Give it CSV, .csv.gz, .xlsx or Parquet, or in Python a DataFrame."
        )


def read_parquet(path: Path, data: bytes) -> "pd.DataFrame":
    with _as_damaged(path, "Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_PARQUET_CELLS:
            raise InputError(f"{path}: it has more cells than the limit of {MAX_PARQUET_CELLS:,}.")
        frame: pd.DataFrame = file.read().to_pandas(integer_object_nulls=True)
        return frame


def read_sheet(path: Path, data: bytes) -> "pd.DataFrame":
    """Return the cells of the fullest visible sheet, since a cover sheet may come first."""
    import pandas as pd

    with _as_damaged(path, "workbook"), warnings.catch_warnings(action="ignore"):  # of styles
        _require_size(path, sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        book = pd.ExcelFile(io.BytesIO(data), engine="openpyxl")
        sizes = {
            sheet.title: sum(cell is not None for row in sheet.values for cell in row)
            for sheet in book.book.worksheets
            if sheet.sheet_state == "visible"
        }
        fullest = max(sizes, key=sizes.__getitem__)
        cells: pd.DataFrame = pd.read_excel(
            book, fullest, header=None, dtype=object, na_filter=False
        )
    if others := [title for title, size in sizes.items() if size and title != fullest]:
        doubt = f"{path}: only the fullest sheet, '{fullest}', was read, and not '{others[0]}'."
        warnings.warn(doubt, MecsimWarning, stacklevel=2)
    return cells


def _require_size(path: Path, size: int) -> None:
    if size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path}: unpacked, it is larger than the limit of {MAX_MEGABYTES} MB.")


@contextmanager
def _as_damaged(path: Path, kind: str) -> Iterator[None]:
    damage = (OSError, EOFError, ValueError, LookupError, SyntaxError, TypeError)
    try:
        yield
    except InputError:
        raise
    except (*damage, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path}: this {kind} is damaged or cut short: {error}") from None
