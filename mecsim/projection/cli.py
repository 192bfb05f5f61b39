"""The projection commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mecsim.flags import (
    DecimalFlag,
    EncodingFlag,
    IgnoreFlag,
    NamesFlag,
    OverwriteFlag,
    SkipFlag,
    SkipFooterFlag,
)
from mecsim.inputs.typed_lists import split_list

app = typer.Typer(
    help="Project sensor data so that one label stays predictable and another does not.",
    no_args_is_help=True,
)

_METHODS = "sp, kp, conditional, raw, pca, lda, random or label"
_FITTED = "conditional"
_COMPARED = "raw,pca,lda,sp,kp,conditional,label"

RowsFile = Annotated[
    Path | None,
    Argument(help="A table, an .npz file or UCI's HAR folder. Without it, synthetic data."),
]
Intended = Annotated[
    str | None, Option(metavar="COLUMN", help="The label to keep predictable. [default: activity]")
]
Sensitive = Annotated[
    str | None, Option(metavar="COLUMN", help="The label to hide. [default: subject]")
]
Rescale = Annotated[bool, Option(help="First map each feature's range onto [-1, 1].")]
Seed = Annotated[int, Option(min=0, help="For landmarks, random splits and synthetic data.")]

Dimensions = Annotated[
    list[str] | None,
    Option(metavar="N", help="Values in an upload. [default: intended classes - 1]"),
]
BitsFlag = Annotated[
    list[str] | None, Option(metavar="N", help="Bits for each value. [default: float32]")
]
Rho = Annotated[list[str] | None, Option(metavar="X", help="The ridge. [default: by method]")]
Gamma = Annotated[
    list[str] | None, Option(metavar="X", help="The RBF kernel's gamma. [default: 1 / features]")
]
Landmarks = Annotated[
    list[str] | None,
    Option(metavar="N", help="Run kp or conditional on this many Nystroem features."),
]
Penalty = Annotated[
    list[str] | None, Option(metavar="X", help="conditional's weight on hiding. [default: 10]")
]


@app.command()
def fit(
    data: RowsFile = None,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the model, as .npz.")],
    method: Annotated[list[str] | None, Option(help=f"{_METHODS}. [default: {_FITTED}]")] = None,
    dimensions: Dimensions = None,
    bits: BitsFlag = None,
    rho: Rho = None,
    gamma: Gamma = None,
    landmarks: Landmarks = None,
    penalty: Penalty = None,
    rescale: Rescale = True,
    seed: Seed = 0,
    intended: Intended = None,
    sensitive: Sensitive = None,
    ignore: IgnoreFlag = None,
    names: NamesFlag = None,
    encoding: EncodingFlag = None,
    decimal: DecimalFlag = None,
    skip: SkipFlag = 0,
    skip_footer: SkipFooterFlag = 0,
    overwrite: OverwriteFlag = False,
) -> None:
    """Fit a projection on every row, and save it."""
    from mecsim.projection import commands

    lists = commands.Lists(method or [_FITTED], landmarks, gamma, rho, penalty, bits, dimensions)
    options = commands.DataOptions(
        data=data,
        intended=intended,
        sensitive=sensitive,
        ignore=tuple(ignore or ()),
        names=_columns(names),
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )
    commands.fit(options, lists.settings(rescale=rescale, seed=seed), out, overwrite=overwrite)


@app.command()
def apply(
    model: Annotated[Path, Argument(help="A model saved by fit.")],
    data: Annotated[Path, Argument(help="Rows that have the model's features, in any order.")],
    *,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the uploads, as CSV.")],
    keep: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to copy across.")] = None,
    names: NamesFlag = None,
    encoding: EncodingFlag = None,
    decimal: DecimalFlag = None,
    skip: SkipFlag = 0,
    skip_footer: SkipFooterFlag = 0,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write what a device would upload for each row."""
    from mecsim.projection import commands

    commands.apply(
        model,
        data,
        out,
        keep=keep or [],
        names=_columns(names),
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
        overwrite=overwrite,
    )


@app.command()
def evaluate(
    data: RowsFile = None,
    *,
    method: Annotated[list[str] | None, Option(help=f"{_METHODS}. [default: {_COMPARED}]")] = None,
    dimensions: Dimensions = None,
    bits: BitsFlag = None,
    rho: Rho = None,
    gamma: Gamma = None,
    landmarks: Landmarks = None,
    penalty: Penalty = None,
    rescale: Rescale = True,
    seed: Seed = 0,
    split: Annotated[str, Option(help="blocks (in time order) or random.")] = "blocks",
    intended: Intended = None,
    sensitive: Sensitive = None,
    ignore: IgnoreFlag = None,
    names: NamesFlag = None,
    encoding: EncodingFlag = None,
    decimal: DecimalFlag = None,
    skip: SkipFlag = 0,
    skip_footer: SkipFooterFlag = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write a table and two figures here.")
    ] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Compare methods against the strongest of several classifiers.

    The options from --method to --penalty take lists, as in --dimensions 1,2,5 --bits none,1.
    Every combination that makes a difference is run.
    """
    from mecsim.projection import commands

    lists = commands.Lists(method or [_COMPARED], landmarks, gamma, rho, penalty, bits, dimensions)
    options = commands.DataOptions(
        data=data,
        intended=intended,
        sensitive=sensitive,
        ignore=tuple(ignore or ()),
        names=_columns(names),
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )
    settings = lists.settings(rescale=rescale, seed=seed)
    commands.compare(options, settings, split, out, overwrite=overwrite)


def _columns(typed: list[str] | None) -> tuple[str, ...] | None:
    return tuple(split_list(typed)) if typed else None
