"""Arguments in, exit status out. Commands import what they need, so `--help` stays quick."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

import mecsim
from mecsim.cli import simulate
from mecsim.diagnosis import cli as diagnosis
from mecsim.errors import InputError, MecsimWarning, PluginError
from mecsim.projection import cli as projection

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Simulate what offloading policies cost, and how much they hide.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(simulate.app)
app.add_typer(diagnosis.app, name="diagnosis")
app.add_typer(projection.app, name="projection")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mecsim {mecsim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit 2 on bad input, and 1 if the work itself failed."""
    if arguments is None:
        _own_the_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warned: set[str] = set()

    def warn_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in warned:
            warned.add(str(message))
            _complain("warning", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", MecsimWarning)
        warnings.showwarning = warn_once
        try:
            app(arguments, prog_name="mecsim")
        except (InputError, PluginError, OSError) as error:
            _complain("error", error)
            sys.exit(2 if isinstance(error, InputError) else 1)


def _own_the_process() -> None:
    """What only a program may do, and not a library."""
    from mecsim.experiment.running.pools import allow_copies

    allow_copies(allowed=True)
    # Importing makes a million lasting objects, which Python's collector would
    # search for garbage again and again, and once more on the way out.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _complain(kind: str, problem: object) -> None:
    from mecsim.report.console import complain

    complain(kind, "\n".join([str(problem), *getattr(problem, "__notes__", [])]))
