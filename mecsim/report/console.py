"""The terminal. Users' text is never read as markup or as control codes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from mecsim.model.jit import compiling

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Only the console that draws a bar can print above it, and not on its line.
_bar_console: ContextVar[Console | None] = ContextVar("bar_console", default=None)


def _plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: repr(match[0])[1:-1], text), style=style)


def say(text: str = "", style: str = "") -> None:
    """Print a line on standard output, unbroken so that paths can be copied."""
    Console().print(_plain(text, style), soft_wrap=True)


def complain(kind: str, text: str) -> None:
    """Print a note, a warning or an error on standard error."""
    style = "bold red" if kind == "error" else "bold yellow"
    console = _bar_console.get() or Console(stderr=True)
    console.print(Text.assemble((f"{kind}: ", style), _plain(text)), soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, label_columns: int = 1
) -> None:
    """Print labels on the left and right-aligned figures after them. Nothing is cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(header):
        is_label = position < label_columns
        table.add_column(_plain(name), justify="left" if is_label else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    Console().print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `advance(stage, done, total)`, which draws on standard error if it is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:  # some versions of rich print a blank line even when disabled
        yield lambda stage, done, total: None
        return
    token = _bar_console.set(console)
    try:
        with _Bar(console) as bar, compiling.heard_by(bar.count_compiled):
            yield bar.show
    finally:
        _bar_console.reset(token)


class _Bar(Progress):
    """It is drawn as things happen. A thread to draw it would keep the process from forking."""

    def __init__(self, console: Console) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left{task.fields[aside]}"),
        )
        super().__init__(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._bar, self._compiled = self.add_task("Starting", total=None, aside=""), 0
        self._drawn: object = None

    def show(self, stage: str, done: int, total: int) -> None:
        if stage != self.tasks[0].description:
            self.reset(self._bar, description=stage, total=total, completed=done, aside="")
        now = stage, 100 * done // max(total, 1), int(10 * self.get_time())
        self.update(self._bar, completed=done, total=total, refresh=now != self._drawn)
        self._drawn = now

    def count_compiled(self) -> None:
        _explain_compiling()
        self._compiled += 1
        self.update(self._bar, aside=f", compiling loop {self._compiled}", refresh=True)


@cache
def _explain_compiling() -> None:
    text = "mecsim is compiling its loops for this machine. It keeps them, so only this run waits."
    complain("note", text)
