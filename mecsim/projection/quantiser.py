"""Uniform quantisation, as a scikit-learn transformer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers

MAX_BITS = 32


def to_codes(values: Floats, bounds: Floats, bits: int) -> Integers:
    """Return which of 2^bits equal steps between the two rows of `bounds` each value is in."""
    low, high = bounds
    position = (np.clip(values, low, high) - low) / np.where(high > low, high - low, 1)
    return np.asarray(np.minimum(position * 2**bits, 2**bits - 1), dtype=np.int64)


def from_codes(codes: Integers, bounds: Floats, bits: int) -> Floats:
    """Return the middle of each step."""
    low, high = bounds
    return np.asarray(low + (codes + 0.5) * (high - low) / 2**bits)


class Quantiser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rounds each column to one of 2^bits levels between its 0.5 and 99.5 percentiles."""

    def __init__(self, *, bits: int = 8) -> None:
        self.bits = bits

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find each column's bounds."""
        if self.bits not in range(1, MAX_BITS + 1):
            raise InputError(f"bits must be a whole number from 1 to {MAX_BITS}, not {self.bits}.")
        rows = validate_data(self, X, dtype=np.float64)
        self.bounds_: Floats = np.percentile(rows, [0.5, 99.5], axis=0)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the values that the receiver reconstructs."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return from_codes(to_codes(rows, self.bounds_, self.bits), self.bounds_, self.bits)
