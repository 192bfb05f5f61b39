"""From a user's file to a data set: which columns are labels, and which are features."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.inputs.tables import MISSING, Table, folded
from mecsim.model.arrays import Floats, Records
from mecsim.projection.data import Dataset
from mecsim.projection.sources import Arrays, Source, features_named, open_source
from mecsim.projection.synthetic import synthetic_data


def read_data(
    path: Path | str,
    *,
    intended: str | None = None,
    sensitive: str | None = None,
    ignore: Sequence[str] = (),
    encoding: str | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read a table, an .npz file or UCI's HAR folder.

    The labels default to `activity` (or else `y`) and `subject`. Every other column that is not in
    `ignore` is a feature.
    """
    expect = [intended or "activity", sensitive or "subject"]
    source = open_source(Path(path), expect=expect, encoding=encoding, decimal=decimal)
    # In a table, a column y beside a column x is an axis of a sensor, not a label.
    if isinstance(source, Arrays) and not source.find("activity"):
        intended = intended or "y"
    intended = _label_name(source, "intended", intended or "activity")
    sensitive = _label_name(source, "sensitive", sensitive or "subject")
    if intended == sensitive:
        raise InputError(
            f"{path}: '{intended}' cannot be both the intended and the sensitive label."
        )
    names = _feature_names(source, [intended, sensitive], ignore)
    features = features_named(source, names)
    _warn_of_clocks(source, names, features)
    kept, hidden = _labels(source, intended), _labels(source, sensitive)
    try:
        return Dataset(
            features=features,
            feature_names=names,
            intended=kept,
            sensitive=hidden,
            intended_name=intended,
            sensitive_name=sensitive,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@dataclass(kw_only=True)
class Origin:
    """Where the rows come from, as a command or a scenario says it."""

    data: Path | None = None  # a table, an .npz file or UCI's HAR folder; None is synthetic
    intended: str | None = None
    sensitive: str | None = None
    ignore: tuple[str, ...] = ()
    encoding: str | None = None
    decimal: str | None = None

    def load(self, seed: int) -> Dataset:
        """Read the data, or with none make some up."""
        if self.data is not None:
            return read_data(
                self.data,
                intended=self.intended,
                sensitive=self.sensitive,
                ignore=self.ignore,
                encoding=self.encoding,
                decimal=self.decimal,
            )
        if (
            self.ignore
            or self.intended not in (None, "activity")
            or self.sensitive not in (None, "subject")
        ):
            raise InputError(
                "Columns are named, but there is no data to find them in. Give a file."
            )
        return synthetic_data(seed=seed)


def _label_name(source: Source, role: str, name: str) -> str:
    if found := source.find(name):
        return found
    choices = source.columns if isinstance(source, Table) else source.labels
    raise InputError(
        f"{source.path}: there is no '{name}' to use as the {role} label. "
        f"Name it with the option {role}. {suggestion(name, choices)}"
    )


def _feature_names(source: Source, labels: list[str], ignore: Sequence[str]) -> tuple[str, ...]:
    known = set(map(folded, source.columns))
    for name in ignore:
        if folded(name) not in known:
            hint = suggestion(name, source.columns)
            raise InputError(f"{source.path}: no column '{name}' to ignore. {hint}")
    # A column with no name is the row index that pandas and R write.
    left_out = set(map(folded, ["", *labels, *ignore]))
    names = tuple(name for name in source.columns if folded(name) not in left_out)
    if isinstance(source, Table):
        names = tuple(name for name in names if _holds_numbers(source, name))
    if not names:
        raise InputError(f"{source.path}: there are no features beside the two labels.")
    return names


def _holds_numbers(table: Table, name: str) -> bool:
    """A column of words is left out. One such as dates or '5 kg' may be meant, so ask."""
    if table.is_numeric(name):
        return True
    if not re.search(r"\d", "".join(table.text(name))):
        _warn(f"{table.path}: the column '{name}' holds no numbers, so it is left out.")
        return False
    try:
        table.numbers(name)
    except InputError as error:
        error.add_note("If the column is not a feature, name it in the option ignore.")
        raise
    return True


def _warn_of_clocks(source: Source, names: Sequence[str], features: Floats) -> None:
    rising = (features[1:] > features[:-1]).all(axis=0)
    if len(features) >= 20 and rising.any():
        _warn(
            f"{source.path}: the column '{names[int(rising.argmax())]}' rises in every row. "
            "If it is a time or a row number, name it in the option ignore."
        )


def _labels(source: Source, name: str) -> Records:
    values = source.text(name)
    if not isinstance(source, Table):
        return values
    if (values == "").any():
        raise source.error(int((values == "").argmax()), name, "the label is missing.")
    first_spelling: dict[str, str] = {}
    classes = {}
    for value in dict.fromkeys(values):
        key = unicodedata.normalize("NFKC", value).casefold().removesuffix(".0").removesuffix(".")
        classes[value] = first_spelling.setdefault(key, value)
        if classes[value] != value:
            _warn(f"{source.path}: in '{name}', '{value}' is taken to be '{classes[value]}'.")
        elif key in MISSING - {"none"}:
            _warn(f"{source.path}: in '{name}', '{value}' is taken to be a class, not a gap.")
    return np.array([classes[value] for value in values], dtype=object)


def _warn(message: str) -> None:
    warnings.warn(message, MecsimWarning, stacklevel=4)
