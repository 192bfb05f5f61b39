"""Lines of notes above and below a table, which the options `skip` and `skip_footer` count."""

import re
from dataclasses import dataclass
from pathlib import Path

from mecsim.errors import InputError

ABOVE = "If there are notes above the table, set the option skip to their number of lines."
BELOW = "If there are notes below the table, set the option skip_footer to their number of lines."

_EMPTY = "\n \t,;|\0"  # a spreadsheet pads its empty rows with separators


@dataclass(frozen=True)
class Notes:
    """Empty lines count, except those that end the file."""

    skip: int = 0
    skip_footer: int = 0

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if isinstance(count, bool) or not hasattr(count, "__index__") or count < 0:
                raise InputError(f"{name} must be a whole number of lines, not {count!r}.")

    def __bool__(self) -> bool:
        return bool(self.skip or self.skip_footer)

    def kept(self, path: Path, lines: int) -> range:
        """Return the positions of the table's own lines."""
        if self and self.skip + self.skip_footer >= lines:
            given = " and ".join(f"{name}: {n}" for name, n in vars(self).items() if n)
            raise InputError(f"{path}: with {given}, none of its {lines:,} lines is left.")
        return range(self.skip, lines - self.skip_footer)

    def cut_from(self, path: Path, text: str) -> str:
        """Return the text with its notes blank, so that every line keeps its number."""
        if not self:
            return text
        end = len(text.rstrip(_EMPTY))
        self.kept(path, text.count("\n", 0, end) + 1)
        for _ in range(self.skip_footer):
            end = text.rfind("\n", 0, end)
        above = re.match(rf"(?:.*\n){{{self.skip}}}", text)
        assert above
        return "\n" * self.skip + text[above.end() : end if self.skip_footer else None]
