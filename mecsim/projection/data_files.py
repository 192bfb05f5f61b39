"""The three kinds of input behind one interface: a table, an .npz file and UCI's HAR folder."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mecsim.errors import InputError, suggestion
from mecsim.inputs.datasets.frames import StoredFrame, TableSource
from mecsim.inputs.files import read_text, require
from mecsim.inputs.tables import Table, folded, read_table
from mecsim.inputs.typed_lists import split_list
from mecsim.model.jit.arrays import Floats, Records
from mecsim.projection.archives import MAX_MEGABYTES, read_arrays
from mecsim.projection.data import as_features, default_names
from mecsim.projection.features import column_of, features_in


@dataclass(frozen=True, eq=False)
class Arrays:
    """A matrix of features with labels beside it. Its columns are asked for as a `Table`'s are."""

    path: Path
    features: Floats
    columns: tuple[str, ...]
    labels: Mapping[str, Records]

    def find(self, name: str) -> str | None:
        return next((label for label in self.labels if folded(label) == folded(name)), None)

    def text(self, name: str) -> Records:
        if (label := self.find(name)) is None:
            raise InputError(f"{self.path}: no label '{name}'. {suggestion(name, self.labels)}")
        if (size := self.labels[label].size) != len(self.features):
            raise InputError(
                f"{self.path}: '{label}' has {size} values for {len(self.features)} rows."
            )
        return self.labels[label]


DataFile = Table | Arrays


def open_data(
    source: TableSource,
    *,
    names: Sequence[str] | None,
    expect: Sequence[str],
    encoding: str | None,
    decimal: str | None,
    skip: int = 0,
    skip_footer: int = 0,
) -> DataFile:
    """Read a folder as HAR, an .npz file as arrays and anything else as a table."""
    if isinstance(source, str | PathLike) and not isinstance(source, StoredFrame):
        path = require(Path(source))
        if path.is_dir() or path.suffix.lower() == ".npz":
            if names:
                raise InputError(f"{path}: the option names is for a table that has no header.")
            if skip or skip_footer:
                raise InputError(f"{path}: skip and skip_footer are for a table that has notes.")
            return _har_folder(path) if path.is_dir() else _archive(path)
    return read_table(
        source,
        names=names,
        expect=expect,
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )


def columns_among(typed: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Split 'a,b' into names, unless it is one: HAR's names hold commas."""
    known = set(map(folded, columns))
    return [n for text in typed for n in ([text] if folded(text) in known else split_list([text]))]


def features_for(source: DataFile, names: tuple[str, ...]) -> Floats:
    """Return the features that a model was fitted on, or say which are absent."""
    count, present = len(source.columns), set(map(folded, source.columns))
    if isinstance(source, Table):
        present = {folded(name) for name in names if column_of(source, name)}
    if isinstance(source, Arrays) and source.columns == default_names(count) != names:
        raise InputError(
            f"{source.path}: it has {count} features with no names, and the model takes "
            f"{len(names)}, starting with '{names[0]}'. Save their names as 'feature_names'."
        )
    if missing := [name for name in names if folded(name) not in present]:
        raise InputError(
            f"{source.path}: it lacks {len(missing)} of the model's {len(names)} features. "
            f"The first is '{missing[0]}'."
        )
    return features_named(source, names)


def features_named(source: DataFile, names: Sequence[str]) -> Floats:
    """Return these features in this order, wherever the source has them."""
    if isinstance(source, Table):
        return features_in(source, names)
    if source.columns == tuple(names):
        return source.features
    positions = {folded(name): position for position, name in enumerate(source.columns)}
    return source.features[:, [positions[folded(name)] for name in names]]


def _archive(path: Path) -> Arrays:
    arrays = read_arrays(path)
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[1] > 1]
    if "X" not in arrays and len(matrices) != 1:
        raise InputError(f"{path}: save the features under the key 'X', as rows × columns.")
    try:
        features = as_features(arrays.pop("X" if "X" in arrays else matrices[0]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    names = arrays.pop("feature_names", np.array(default_names(features.shape[1])))
    activities = arrays.pop("activity_names", np.empty(0)).ravel()
    labels = {
        name: array.ravel().astype(str) if array.dtype.kind == "S" else array.ravel()
        for name, array in arrays.items()
    }
    if "y" in labels and set(labels["y"].tolist()) == set(range(1, len(activities) + 1)):
        labels.setdefault("activity", activities.astype(str)[labels["y"].astype(int) - 1])
    return _arrays(path, features, names.ravel().astype(str).tolist(), labels)


def _har_folder(folder: Path) -> Arrays:
    # The download unpacks into a folder of its own, and people name either one.
    found = [*folder.glob("train/X_train.txt"), *folder.glob("*/train/X_train.txt")]
    if not found:
        raise InputError(
            f"{folder}: a folder must be UCI's HAR data set, but this has no train/X_train.txt."
        )
    root = found[0].parent.parent
    features, activity, subject = [], [], []
    for part in ("train", "test"):
        matrix, y, who = (_matrix(root / part / f"{x}_{part}.txt") for x in ("X", "y", "subject"))
        if not len(matrix) == y.size == who.size:
            raise InputError(
                f"{root / part}: X has {len(matrix)} rows, y {y.size} and subject {who.size}."
            )
        features.append(matrix)
        activity += y.ravel().astype(int).tolist()
        subject += who.ravel().astype(int).tolist()
    if len({matrix.shape[1] for matrix in features}) > 1:
        raise InputError(f"{root}: X_train.txt and X_test.txt have different numbers of features.")
    activities = _numbered_names(root / "activity_labels.txt")
    labels = {
        "activity": np.array([activities.get(str(number), str(number)) for number in activity]),
        "y": np.array(activity),
        "subject": np.array(subject),
    }
    names = list(_numbered_names(root / "features.txt").values())
    return _arrays(root, np.vstack(features), names, labels)


def _matrix(path: Path) -> Floats:
    """These files are a machine's output, and NumPy reads them in a tenth of a table's memory."""
    if require(path).stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_MEGABYTES} MB.")
    try:
        with warnings.catch_warnings(action="error"):  # an empty file is only a warning
            return as_features(np.loadtxt(path, ndmin=2))
    except (UserWarning, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _numbered_names(path: Path) -> dict[str, str]:
    lines = (line.split(maxsplit=1) for line in read_text(path, max_megabytes=1).splitlines())
    return {cells[0]: cells[-1].strip() for cells in lines if cells}


def _arrays(path: Path, features: Floats, names: list[str], labels: dict[str, Records]) -> Arrays:
    if len(names) != features.shape[1]:
        raise InputError(f"{path}: {features.shape[1]} features, but {len(names)} feature names.")
    # HAR repeats some names. Number the repeats as pandas does, so that its tables match.
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        repeats = seen[folded(name)]
        distinct.append(f"{name}.{repeats}" if repeats else name)
        seen[folded(name)] += 1
    return Arrays(path, features, tuple(distinct), labels)
