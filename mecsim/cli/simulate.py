"""The simulator's commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mecsim.cli import stored

app = typer.Typer()
app.add_typer(stored.app)

ScenarioPath = Annotated[
    Path, Argument(metavar="SCENARIO", help="A scenario file, or a folder of them.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a dotted key. VALUE is YAML."),
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The results folder [results/<name>].")]
Jobs = Annotated[int | None, Option(metavar="N", help="Runs at once [all cores].")]
Trace = Annotated[bool, Option("--trace", help="Also save each task's journey.")]
Resume = Annotated[bool, Option("--resume", help="Do only the runs that are missing.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what mecsim wrote in the folder.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
NoPlots = Annotated[bool, Option("--no-plots", help="Skip the figures and report.html.")]


@app.command("sweep", help="Run a scenario at every point of a grid.")
@app.command("run", help="Run a scenario, and compare its policies.")
def simulate(
    context: typer.Context,
    scenario: ScenarioPath,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=V1,V2,...", help="Sweep a key over values, or {from, to, step}."),
    ] = None,
    settings: Settings = None,
    out: Out = None,
    jobs: Jobs = None,
    trace: Trace = False,
    resume: Resume = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    no_plots: NoPlots = False,
) -> None:
    from mecsim.api.commands import run_scenarios

    run_scenarios(
        scenario,
        settings or [],
        vary or ([] if context.info_name == "sweep" else None),
        out,
        jobs=jobs,
        trace=trace,
        resume=resume,
        overwrite=overwrite,
        scheduler=scheduler,
        plots=not no_plots,
    )


@app.command()
def validate(scenario: ScenarioPath, settings: Settings = None) -> None:
    """Check a scenario at every point, without running it."""
    from mecsim.api import commands

    commands.validate(scenario, settings or [])


@app.command()
def examples(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path()) -> None:
    """Copy the example scenarios and plug-ins into a folder."""
    from mecsim.api.commands import copy_examples

    copy_examples(folder)


@app.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from mecsim.api.schema import schema_text

    typer.echo(schema_text())
