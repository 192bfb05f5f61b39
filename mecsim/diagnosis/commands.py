"""What the diagnosis commands do."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mecsim.diagnosis import Model, evaluate, query, read_cases, report, train
from mecsim.diagnosis.cases import Cases, load_cases
from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.tables import folded
from mecsim.inputs.typed_lists import split_list
from mecsim.outputs import require_writable
from mecsim.report.console import progress_bar, say

Item = TypeVar("Item")

_TREE_LINES = 40


def listed(
    option: str, typed: Sequence[str] | None, read: Callable[[str], Item]
) -> list[Item] | None:
    """Read an option that is repeated or has commas."""
    if not typed:
        return None
    try:
        return [read(word) for word in split_list(typed)]
    except ValueError:
        raise InputError(
            f"{option} takes {'whole ' * (read is int)}numbers, not '{','.join(typed)}'."
        ) from None


class TypedTable(NamedTuple):
    """A table and how to read it, as typed."""

    data: Path | None
    labels: list[str] | None
    domains: Path | None
    names: list[str] | None
    ignore: list[str] | None
    encoding: str | None
    decimal: str | None
    skip: int
    skip_footer: int

    def cases(self) -> Cases:
        """Read the training table."""
        return load_cases(
            self.data,
            labels=listed("--labels", self.labels, str) or (),
            ignore=listed("--ignore", self.ignore, str) or (),
            domains=self.domains,
            **self.layout(),
        )

    def layout(self) -> dict[str, Any]:
        """The options that a test table shares with it."""
        names = listed("--names", self.names, str)
        return {
            "names": names,
            "encoding": self.encoding,
            "decimal": self.decimal,
            "skip": self.skip,
            "skip_footer": self.skip_footer,
        }


def train_and_save(source: TypedTable, out: Path, *, overwrite: bool, **options: Any) -> None:
    """Train on every row, save the model and print the top of its tree."""
    require_writable([out], overwrite, inputs=[source.data, source.domains])
    cases = source.cases()
    model = train(cases, **_given(options))
    model.save(out, overwrite=True)
    _warn_if_seeded(model)
    say(f"Trained on {len(cases):,} cases from {cases.source}.")
    report.print_model(model, max_lines=_TREE_LINES)
    say(f"Saved the model in {out}")


def show(path: Path) -> None:
    """Print a saved model in full."""
    model = Model.load(path)
    _warn_if_seeded(model)
    report.print_model(model)


def answer(path: Path, pairs: Sequence[str], **options: Any) -> None:
    """Query a saved model with symptoms typed as NAME=VALUE."""
    model = Model.load(path)
    # Either side may hold '=', as in 'age>=50=yes' and 'income=<=50K'.
    names = {folded(symptom.name) for symptom in model.index.symptoms}
    symptoms: dict[str, str] = {}
    for pair in pairs:
        signs = [at for at, character in enumerate(pair) if character == "="]
        if not signs:
            raise InputError(f"'{pair}' has no value. Write each symptom as NAME=VALUE.")
        at = next((at for at in signs if folded(pair[:at]) in names), signs[0])
        if pair[:at] in symptoms:
            raise InputError(f"the symptom '{pair[:at]}' is given twice.")
        symptoms[pair[:at]] = pair[at + 1 :]
    report.print_answer(query(model, symptoms, **options), model.index.cells, **options)


def compare(
    source: TypedTable, test: Path | None, out: Path | None, *, overwrite: bool, **options: Any
) -> None:
    """Evaluate every setting, print the accuracies and save them if asked."""
    if test and options["test_share"] is not None:
        raise InputError("give --test or --test-share, not both.")
    if out:
        require_writable(
            [out / name for name in report.FILES], overwrite, [source.data, source.domains, test]
        )
    cases = source.cases()
    held = read_cases(test, like=cases.index, **source.layout()) if test else None
    with progress_bar() as advance:
        scores = evaluate(cases, test=held, progress=advance, **_given(options))
    tested = held.source if held else "held-out rows"
    title = f"Trained on {cases.source}, tested on {tested}; mean of {options['repeats']} trees"
    report.print_accuracy(scores, title)
    if out:
        report.save_accuracy(scores, title, out)
        say(f"Wrote {' and '.join(report.FILES)} in {out}")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _warn_if_seeded(model: Model) -> None:
    if model.training.seeded:
        message = "This model's noise was seeded, so it is for simulations only. Do not publish it."
        warnings.warn(message, MecsimWarning, stacklevel=2)
