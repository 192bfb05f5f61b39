"""A plug-in's error, shown as its author would expect to see it."""

import functools
import importlib
import traceback
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Self

from mecsim.errors import InputError, PluginError
from mecsim.experiment.plugins import scripts

_PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]
_PLUMBING = ("<frozen importlib", importlib.__file__, scripts.__file__, functools.__file__)


@dataclass(frozen=True)
class Failure:
    """An error as plain data. Its source lines are looked up later, where a notebook has them."""

    message: str
    frames: tuple[tuple[str, int, str], ...] = ()

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """Leave out mecsim's frames above the user's, and all of them if it raised on purpose."""
        frames = [
            (f.filename, f.lineno or 0, f.name)
            for f in traceback.extract_tb(error.__traceback__)
            if not f.filename.startswith(_PLUMBING)
        ]
        users = list(dropwhile(lambda frame: frame[0].startswith(_PACKAGE), frames))
        if isinstance(error, InputError | PluginError) and not users:
            return cls(str(error))
        message = "".join(traceback.format_exception_only(error)).rstrip()
        if error.__cause__:
            message += f"\nIt was caused by {error.__cause__!r}"
        return cls(message, tuple(users or ([] if isinstance(error, SyntaxError) else frames)))

    def __str__(self) -> str:
        if not self.frames:
            return self.message
        stack = traceback.StackSummary.from_list([(*frame, None) for frame in self.frames])
        return "".join(["Traceback (most recent call last):\n", *stack.format(), self.message])
