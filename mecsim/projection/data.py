"""Rows of features, each with an intended and a sensitive label."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers, Records

MAX_FEATURES = 5_000
MAX_CLASSES = 500
MAX_MAGNITUDE = 1e30  # a raw upload has to fit float32


def numbered(labels: ArrayLike, what: str, rows: int) -> tuple[Records, Integers]:
    """Return the classes in order, and each row's position among them."""
    if np.shape(labels) != (rows,):
        raise InputError(f"There are {rows} rows, but {what} has the shape {np.shape(labels)}.")
    codes, classes = pd.factorize(np.asarray(labels), sort=True)
    if codes.min() < 0:
        raise InputError(f"Row {codes.argmin() + 1} is missing {what}.")
    if len(classes) == 1:
        raise InputError(
            f"There is only one class, '{classes[0]}', of {what}. At least two are needed."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes of {what}, past the limit of {MAX_CLASSES}. "
            "Is it a measurement rather than a label?"
        )
    return classes, codes


def as_features(values: ArrayLike) -> Floats:
    """Return a matrix of numbers, or say which value is not one."""
    try:
        features = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The features must be numbers: {error}.") from None
    if features.ndim != 2 or not features.size:
        raise InputError(f"The features must be rows × columns, not of shape {features.shape}.")
    if features.shape[1] > MAX_FEATURES:
        raise InputError(f"{features.shape[1]} features is past the limit of {MAX_FEATURES}.")
    if not -MAX_MAGNITUDE <= features.min() <= features.max() <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(features) <= MAX_MAGNITUDE))[0]
        value = features[row, column]
        problem = "is missing" if np.isnan(value) else f"is {value:g}, past ±{MAX_MAGNITUDE:g}"
        raise InputError(f"Row {row + 1}, feature {column + 1} {problem}. Fix or remove the row.")
    return features


def default_names(count: int) -> tuple[str, ...]:
    """Return the names of features that came with none."""
    return tuple(f"x{position + 1}" for position in range(count))


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Rows in the order they were recorded. Anything that NumPy turns into an array will do."""

    features: Floats
    intended: Records  # t, which should stay predictable
    sensitive: Records  # s, which should not
    feature_names: tuple[str, ...] = ()
    intended_name: str = "intended"
    sensitive_name: str = "sensitive"
    synthetic: bool = False

    def __post_init__(self) -> None:
        features = as_features(self.features)
        rows, width = features.shape
        given = self.feature_names if len(self.feature_names) else column_names(self.features)
        names = tuple(given) or default_names(width)
        if len(names) != width or len(set(names)) != width:
            raise InputError(f"There are {width} features, but {len(set(names))} different names.")
        if not np.ptp(features, axis=0).any():
            raise InputError("Every feature is constant, so there is nothing to project.")
        numbered(self.intended, f"the label '{self.intended_name}'", rows)
        numbered(self.sensitive, f"the label '{self.sensitive_name}'", rows)
        vars(self).update(
            features=features,
            feature_names=names,
            intended=np.asarray(self.intended),
            sensitive=np.asarray(self.sensitive),
        )

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Integers) -> Self:
        """Return these rows alone."""
        return replace(
            self,
            features=self.features[rows],
            intended=self.intended[rows],
            sensitive=self.sensitive[rows],
        )

    def codes(self) -> tuple[Integers, Integers]:
        """Return the intended and the sensitive labels, numbered from 0."""
        return pd.factorize(self.intended, sort=True)[0], pd.factorize(self.sensitive, sort=True)[0]


def column_names(features: object) -> tuple[str, ...]:
    """Return a data frame's column names, and none for a plain array."""
    return tuple(map(str, getattr(features, "columns", ())))
