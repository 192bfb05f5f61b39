"""The commands that read a results folder."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()

Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=V1,V2,...", help="Use only these values of a key or of policy."),
]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", "--metrics", metavar="COLUMN,...", help="In place of the headline ones."),
]


class FigureFormat(StrEnum):
    png = "png"
    pdf = "pdf"
    svg = "svg"


class TableFormat(StrEnum):
    latex = "latex"
    markdown = "markdown"
    csv = "csv"


class ComparisonFormat(StrEnum):
    text = "text"
    latex = "latex"
    markdown = "markdown"
    csv = "csv"


Format = Annotated[FigureFormat, Option("--format", case_sensitive=False)]
Width = Annotated[
    str | None, Option(metavar="INCHES", help="The exact width, such as 3.5 or 88mm.")
]
Font = Annotated[str | None, Option(metavar="NAME", help="A font, or serif.")]
FontSize = Annotated[float | None, Option(metavar="POINTS", min=4, max=40)]
Dpi = Annotated[int | None, Option(metavar="N", min=30, max=1200, help="For PNG [160].")]
Style = Annotated[
    str | None, Option(metavar="NAME", help="A Matplotlib style, or a .mplstyle file.")
]


@app.command()
def plot(
    folder: Folder,
    x: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A swept key, a metric, time_s, latency_s or index."),
    ] = None,
    y: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A metric, a series, or a second key for a heat map."),
    ] = None,
    colour: Annotated[
        str | None, Option("--colour", "--color", metavar="COLUMN", help="A heat map's metric.")
    ] = None,
    where: Where = None,
    bound: Annotated[
        str | None, Option(metavar="COLUMN", help="A metric to draw as a dashed line on y's scale.")
    ] = None,
    node: Annotated[
        str | None,
        Option(metavar="N|cloud|all", help="One node over time, or a heat map of them all."),
    ] = None,
    suffix: Format = FigureFormat.png,
    width: Width = None,
    font: Font = None,
    font_size: FontSize = None,
    dpi: Dpi = None,
    style: Style = None,
    log_x: Annotated[bool | None, Option("--log-x/--linear-x", help="[by the range]")] = None,
    log_y: Annotated[bool | None, Option("--log-y/--linear-y", help="[by the range]")] = None,
) -> None:
    """Draw figures from saved results."""
    from mecsim.api import stored

    design = {"width": width, "font": font, "font_size": font_size, "dpi": dpi, "style": style}
    scales = {"log_x": log_x, "log_y": log_y}
    stored.plot(folder, x, y, colour, where or [], bound, node, suffix.value, **design, **scales)


@app.command()
def timeline(
    folder: Folder,
    devices: Annotated[
        list[str] | None, Option(metavar="N,...", help="The devices to draw [device 0's group].")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="Such as 2.5s [near the middle of the run].")
    ] = None,
    span: Annotated[
        str | None, Option(metavar="TIME", help="How long, such as 40ms [a few tasks].")
    ] = None,
    where: Where = None,
    replication: Annotated[int, Option(metavar="N", help="Counted from 0.")] = 0,
    suffix: Format = FigureFormat.png,
    width: Width = None,
    font: Font = None,
    font_size: FontSize = None,
    dpi: Dpi = None,
    style: Style = None,
) -> None:
    """Draw some devices' tasks, and what the node sees of them."""
    from mecsim.api import stored

    design = {"width": width, "font": font, "font_size": font_size, "dpi": dpi, "style": style}
    stored.timeline(
        folder, devices or [], start, span, where or [], replication, suffix.value, **design
    )


@app.command()
def compare(
    folder: Folder,
    reference: Annotated[
        str | None, Option(metavar="POLICY", help="Compare the others with this one [every pair].")
    ] = None,
    metrics: Metrics = None,
    where: Where = None,
    form: Annotated[
        ComparisonFormat, Option("--format", case_sensitive=False)
    ] = ComparisonFormat.text,
) -> None:
    """Test the differences between policies."""
    from mecsim.api import stored

    stored.compare(folder, reference, metrics or [], where or [], form.value)


@app.command()
def table(
    folder: Folder,
    metrics: Metrics = None,
    where: Where = None,
    form: Annotated[TableFormat, Option("--format", case_sensitive=False)] = TableFormat.markdown,
) -> None:
    """Print saved results as a table for a paper."""
    from mecsim.api import stored

    stored.table(folder, metrics or [], where or [], form.value)
