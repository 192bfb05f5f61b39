"""The diagnosis commands."""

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

app = typer.Typer(
    help="Train a differentially private tree, and query it by oblivious transfer.",
    no_args_is_help=True,
)

CasesFile = Annotated[
    Path | None,
    Argument(help="A table with a row for each patient. Without it, the breast-cancer data."),
]
Saved = Annotated[Path, Argument(help="A model saved by train.")]
LabelsFlag = Annotated[list[str] | None, Option(metavar="A,B", help="The diagnosis columns.")]
DomainsFlag = Annotated[
    Path | None, Option(metavar="FILE", help="Public bounds, categories and taxonomies, in YAML.")
]
MaxCells = Annotated[int | None, Option(min=1, help="The cap on the table. [default: 100000]")]


@app.command()
def train(
    data: CasesFile = None,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save it.")] = Path("model.json"),
    labels: LabelsFlag = None,
    domains: DomainsFlag = None,
    epsilon: Annotated[float, Option(help="The privacy budget.")] = 1.0,
    specializations: Annotated[int, Option(help="How many values to refine.")] = 4,
    utility: Annotated[str, Option(help="maxfs or infogain.")] = "maxfs",
    max_cells: MaxCells = None,
    seed: Annotated[
        int | None, Option(min=0, help="Fixes the noise: for simulations only.")
    ] = None,
    names: NamesFlag = None,
    ignore: IgnoreFlag = None,
    encoding: EncodingFlag = None,
    decimal: DecimalFlag = None,
    skip: SkipFlag = 0,
    skip_footer: SkipFooterFlag = 0,
    overwrite: OverwriteFlag = False,
) -> None:
    """Fit a private tree to every row, print it and save it as JSON."""
    from mecsim.diagnosis import commands

    commands.train_and_save(
        commands.TypedTable(
            data, labels, domains, names, ignore, encoding, decimal, skip, skip_footer
        ),
        out,
        overwrite=overwrite,
        epsilon=epsilon,
        specializations=specializations,
        utility=utility.lower(),
        max_cells=max_cells,
        seed=seed,
    )


@app.command()
def show(model: Saved) -> None:
    """Print a model's whole tree, and the symptoms that a query needs."""
    from mecsim.diagnosis import commands

    commands.show(model)


@app.command()
def query(
    model: Saved,
    symptoms: Annotated[list[str] | None, Argument(help="Each as NAME=VALUE.")] = None,
    *,
    protocol: Annotated[str, Option(help="ot, or plain to send the index in the clear.")] = "ot",
    reuse_key: Annotated[
        bool, Option("--reuse-key", help="Seal the table beforehand, not for each query.")
    ] = False,
) -> None:
    """Answer one patient through the protocol, and show its bytes and times."""
    from mecsim.diagnosis import commands

    commands.answer(model, symptoms or [], protocol=protocol.lower(), reuse_key=reuse_key)


@app.command()
def evaluate(
    data: CasesFile = None,
    *,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write accuracy.csv and accuracy.png here.")
    ] = None,
    labels: LabelsFlag = None,
    domains: DomainsFlag = None,
    epsilon: Annotated[
        list[str] | None, Option(metavar="X,Y", help="Budgets. [default: 0.02,0.1,0.25,1,4]")
    ] = None,
    specializations: Annotated[
        list[str] | None, Option(metavar="M,N", help="Numbers of refinements. [default: 2,4,8]")
    ] = None,
    utility: Annotated[
        list[str] | None, Option(metavar="A,B", help="Utilities. [default: maxfs,infogain]")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Test on this table, not on held-out rows.")
    ] = None,
    test_share: Annotated[float | None, Option(help="The rows to hold out. [default: 1/6]")] = None,
    repeats: Annotated[int, Option(min=1, help="Trees for each setting.")] = 30,
    max_cells: MaxCells = None,
    seed: Annotated[int, Option(min=0, help="For the splits and the noise.")] = 0,
    names: NamesFlag = None,
    ignore: IgnoreFlag = None,
    encoding: EncodingFlag = None,
    decimal: DecimalFlag = None,
    skip: SkipFlag = 0,
    skip_footer: SkipFooterFlag = 0,
    overwrite: OverwriteFlag = False,
) -> None:
    """Measure each setting's accuracy, beside a non-private tree and the majority class."""
    from mecsim.diagnosis import commands

    commands.compare(
        commands.TypedTable(
            data, labels, domains, names, ignore, encoding, decimal, skip, skip_footer
        ),
        test,
        out,
        overwrite=overwrite,
        epsilon=commands.listed("--epsilon", epsilon, float),
        specializations=commands.listed("--specializations", specializations, int),
        utility=commands.listed("--utility", utility, str.lower),
        test_share=test_share,
        repeats=repeats,
        max_cells=max_cells,
        seed=seed,
    )
