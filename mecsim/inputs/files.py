"""Users' files into text, within a size limit."""

import unicodedata
import warnings
from pathlib import Path
from typing import Any

import charset_normalizer

from mecsim.errors import InputError, MecsimWarning, suggestion

# Left to weigh the content, the detector garbles short UTF-8 tables with a few accented names.
_FIRST_THAT_DECODES: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "cp1252"],
    "steps": 1,
    "chunk_size": 1,
}


def require(path: Path) -> Path:
    """Return `path` if it exists, or name the nearest file beside it."""
    if path.exists():
        return path
    neighbours = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
    hint = suggestion(path.name, neighbours) if neighbours else ""
    raise InputError(f"{path}: no such file. {hint}".strip())


def read_bytes(path: Path, *, max_megabytes: int) -> bytes:
    """Return a file's content."""
    if not require(path).is_file():
        raise InputError(f"{path}: this is not a file.")
    if path.stat().st_size > max_megabytes * 1e6:
        raise InputError(f"{path}: the file is larger than the limit of {max_megabytes} MB.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}.") from None


def read_text(path: Path, *, max_megabytes: int, encoding: str | None = None) -> str:
    """Return a file's text, as `decoded` gives it."""
    return decoded(path, read_bytes(path, max_megabytes=max_megabytes), encoding)


def decoded(path: Path, data: bytes, encoding: str | None) -> str:
    """Return text with composed accents, and with a line feed ending each line."""
    try:
        text = (
            data.decode(encoding)
            if encoding
            else charset_normalizer.from_bytes(data, **_FIRST_THAT_DECODES).best()
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}.") from None
    advice = "save it as UTF-8 text (in a spreadsheet, CSV UTF-8), or set the option encoding."
    if text is None:
        raise InputError(f"{path}: this is not text in a known encoding. Please {advice}")
    if getattr(text, "encoding", None) == "cp1252":
        doubt = f"{path} is not UTF-8, so it was read as Windows-1252."
        warnings.warn(f"{doubt} If names look wrong, {advice}", MecsimWarning, stacklevel=2)
    composed = unicodedata.normalize("NFC", str(text).removeprefix("\ufeff"))
    return composed.replace("\r\n", "\n").replace("\r", "\n")
