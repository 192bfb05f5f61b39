"""From a user's file to a data set: which columns are labels, and which are features."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.inputs.datasets.frames import TablePath, TableSource
from mecsim.inputs.schema.units import Whole
from mecsim.inputs.tables import MISSING, NO_CATEGORY, Table, folded
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.model.jit.arrays import Floats, Records
from mecsim.projection.data import Dataset
from mecsim.projection.data_files import Arrays, DataFile, columns_among, features_named, open_data
from mecsim.projection.features import classes_in, feature_names, markers_of_features
from mecsim.projection.synthetic import synthetic_data


def read_data(
    path: TableSource,
    *,
    intended: str | None = None,
    sensitive: str | None = None,
    ignore: Sequence[str] | str = (),
    names: Sequence[str] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    skip_footer: int = 0,
) -> Dataset:
    """Read a table, a DataFrame, an .npz file or UCI's HAR folder.

    The labels default to `activity` (or else `y`) and `subject`. Every other column that is not in
    `ignore` is a feature. Rows of a table that lack a value are left out. `names` are the columns
    of a file with no header, and `skip` and `skip_footer` count its lines of notes.
    """
    expect = [intended or "activity", sensitive or "subject"]
    source = open_data(
        path,
        names=names,
        expect=expect,
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )
    # In a table, a column y beside a column x is an axis of a sensor, not a label.
    if isinstance(source, Arrays) and not source.find("activity"):
        intended = intended or "y"
    intended = _label_name(source, "intended", intended or "activity")
    sensitive = _label_name(source, "sensitive", sensitive or "subject")
    if intended == sensitive:
        raise InputError(
            f"{source.path}: '{intended}' cannot be both the intended and the sensitive label."
        )
    ignore = [ignore] if isinstance(ignore, str) else ignore
    columns = _feature_columns(source, [intended, sensitive], ignore)
    if isinstance(source, Table):
        source, names = _complete(source, columns, intended, sensitive)
    else:
        names = tuple(columns)
    if not names:
        raise InputError(f"{source.path}: there are no features beside the two labels.")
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
        raise InputError(f"{source.path}: {error}") from None


@dataclass(kw_only=True)
class DataOptions:
    """Where the rows come from, as a command or a scenario says it."""

    data: TablePath | None = None  # a table, an .npz file or UCI's HAR folder; None is synthetic
    intended: str | None = None
    sensitive: str | None = None
    ignore: tuple[str, ...] | str = ()
    names: tuple[str, ...] | None = None
    encoding: str | None = None
    decimal: str | None = None
    skip: Whole = 0
    skip_footer: Whole = 0

    def load(self, seed: int) -> Dataset:
        """Read the data, or with none make some up."""
        if self.data is not None:
            return read_data(
                self.data,
                intended=self.intended,
                sensitive=self.sensitive,
                ignore=self.ignore,
                names=self.names,
                encoding=self.encoding,
                decimal=self.decimal,
                skip=self.skip,
                skip_footer=self.skip_footer,
            )
        if (
            self.ignore
            or self.names
            or self.intended not in (None, "activity")
            or self.sensitive not in (None, "subject")
        ):
            raise InputError(
                "Columns are named, but there is no data to find them in. Give a file."
            )
        return synthetic_data(seed=seed)


def _label_name(source: DataFile, role: str, name: str) -> str:
    if found := source.find(name):
        return found
    choices = source.columns if isinstance(source, Table) else source.labels
    raise InputError(
        f"{source.path}: there is no '{name}' to use as the {role} label. "
        f"Name it with the option {role}. {suggestion(name, choices)}"
    )


def _feature_columns(source: DataFile, labels: list[str], ignore: Sequence[str]) -> list[str]:
    known = set(map(folded, source.columns))
    ignore = columns_among(ignore, source.columns)
    for name in ignore:
        if folded(name) not in known:
            hint = suggestion(name, source.columns)
            raise InputError(f"{source.path}: no column '{name}' to ignore. {hint}")
    index = source.index_columns if isinstance(source, Table) else []
    left_out = set(map(folded, [*index, *labels, *ignore]))
    return [name for name in source.columns if folded(name) not in left_out]


def _complete(
    table: Table, columns: list[str], intended: str, sensitive: str
) -> tuple[Table, tuple[str, ...]]:
    """Return the rows that lack no value, and the names of their features."""
    markers = markers_of_features(table, columns)
    # Among people's initials, NA is as likely to be someone as to be a gap.
    no_one = NO_CATEGORY if table.is_numeric(sensitive) else NO_CATEGORY - {"na"}
    table, left_out = complete_rows(table, markers | {intended: NO_CATEGORY, sensitive: no_one})
    if left_out:
        table.warn(left_out)
    for name in (intended, sensitive):
        if (doubtful := table.gaps(name, MISSING - {"none"})).any():
            table.warn(
                f"in '{name}', '{table.cell(doubtful, name)}' is taken to be a class, not a gap."
            )
    return table, feature_names(table, list(markers))


def _warn_of_clocks(source: DataFile, names: Sequence[str], features: Floats) -> None:
    rising = (features[1:] > features[:-1]).all(axis=0)
    if len(features) >= 20 and rising.any():
        warnings.warn(
            f"{source.path}: the column '{names[int(rising.argmax())]}' rises in every row. "
            "If it is a time or a row number, name it in the option ignore.",
            MecsimWarning,
            stacklevel=3,
        )


def _labels(source: DataFile, name: str) -> Records:
    return classes_in(source, name) if isinstance(source, Table) else source.text(name)
