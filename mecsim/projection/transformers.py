"""The three projections, as scikit-learn transformers.

`fit(X, y, sensitive=s)` takes the intended labels as y. Features are used as they are given.
"""

import warnings
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from mecsim.errors import InputError, MecsimWarning
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.projection.data import MAX_FEATURES, numbered
from mecsim.projection.kernels import project, whitener
from mecsim.projection.scatter import Scatter, contrasts

MAX_EXACT_ROWS = 50_000


class _Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Once fitted, it maps x to x·`weights_`, or to k(x, `anchors_`)·`weights_`."""

    __metadata_request__fit: ClassVar = {"sensitive": True}

    dimensions: int | None
    anchors_: Floats | None
    gamma_: float | None

    def fit(self, X: ArrayLike, y: ArrayLike, *, sensitive: ArrayLike | None = None) -> Self:
        """Find the directions that keep `y` predictable and hide `sensitive`."""
        self._check_options()
        rows, y = validate_data(self, X, y, dtype=np.float64)
        if sensitive is None:
            raise InputError(
                "The sensitive labels are missing. Call fit(X, y, sensitive=labels), or in a "
                "Pipeline fit(X, y, <step>__sensitive=labels)."
            )
        if rows.shape[1] > MAX_FEATURES:
            raise InputError(f"{rows.shape[1]} features is past the limit of {MAX_FEATURES}.")
        classes, intended = numbered(y, "the intended label", len(rows))
        _, hidden = numbered(sensitive, "the sensitive label", len(rows))
        useful = len(classes) - 1
        self.anchors_, self.gamma_ = None, None
        directions = self._directions(rows, intended, hidden)
        if self.dimensions and self.dimensions > directions.shape[1]:
            raise InputError(
                f"dimensions is {self.dimensions}, but these features, landmarks and labels give "
                f"only {directions.shape[1]}."
            )
        if self.dimensions and self.dimensions > useful:
            warn_of_useless_dimensions(useful)
        weights = directions[:, : self.dimensions or useful]
        # An eigenvector's sign is arbitrary, and differs between linear algebra libraries.
        largest = np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0)
        self.weights_: Floats = weights * np.sign(largest)
        self._n_features_out = weights.shape[1]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return what is uploaded in place of each row."""
        check_is_fitted(self, "weights_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return project(rows, self.weights_, self.anchors_, self.gamma_)

    @abstractmethod
    def _directions(self, rows: Floats, intended: Integers, sensitive: Integers) -> Floats:
        """Return every solution as a column, best first. Set the anchors if there are any."""

    def _check_options(self) -> None:
        options = self.get_params()
        for name in ("dimensions", "landmarks", "rho", "gamma"):
            value = options.get(name)
            kind, noun = (
                (Real, "number") if name in ("rho", "gamma") else (Integral, "whole number")
            )
            if value is not None and not (isinstance(value, kind) and 0 < float(value) < np.inf):
                raise InputError(f"{name} must be a {noun} greater than 0, not {value!r}.")

    def _nystroem(
        self, rows: Floats, intended: Integers, sensitive: Integers
    ) -> tuple[Scatter, Floats]:
        """Draw the landmarks. Return the scatter of the Nyström features, and their basis."""
        if self.landmarks > MAX_FEATURES:
            raise InputError(f"{self.landmarks} landmarks is past the limit of {MAX_FEATURES}.")
        chosen = check_random_state(self.random_state).permutation(len(rows))[: self.landmarks]
        anchors, gamma = rows[chosen], self.gamma or 1 / rows.shape[1]
        self.anchors_, self.gamma_ = anchors, gamma
        basis = whitener(rbf_kernel(anchors, gamma=gamma))
        scatter = Scatter.of(
            rows, intended, sensitive, lambda block: project(block, basis, anchors, gamma)
        )
        return scatter, basis

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class SubspaceProjection(_Projection):
    """`sp`: the top solutions of (S_t + ρI)w = λ(S_s + ρI)w.

    S_t and S_s are the scatter between the intended and between the sensitive classes.
    `dimensions` defaults to one less than the number of intended classes.
    """

    def __init__(self, *, dimensions: int | None = None, rho: float | None = None) -> None:
        self.dimensions = dimensions
        self.rho = rho

    def _directions(self, rows: Floats, intended: Integers, sensitive: Integers) -> Floats:
        scatter = Scatter.of(rows, intended, sensitive, np.asarray)
        return _best_first(scatter.intended, scatter.sensitive, self.rho or 1.0)


class KernelProjection(_Projection):
    """`kp`: `SubspaceProjection` in a kernel's space, (TK + ρI)α = λ(SK + ρI)α.

    It is exact and keeps every fitting row, unless `landmarks` asks for that many Nyström
    features. `gamma` defaults to 1 / features.
    """

    def __init__(
        self,
        *,
        dimensions: int | None = None,
        rho: float | None = None,
        kernel: Literal["rbf", "linear"] = "rbf",
        gamma: float | None = None,
        landmarks: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.rho = rho
        self.kernel = kernel
        self.gamma = gamma
        self.landmarks = landmarks
        self.random_state = random_state

    def _directions(self, rows: Floats, intended: Integers, sensitive: Integers) -> Floats:
        if self.kernel not in ("rbf", "linear"):
            raise InputError(f"kernel must be 'rbf' or 'linear', not {self.kernel!r}.")
        rho = self.rho or 1e-4
        if self.kernel == "rbf" and self.landmarks:
            scatter, basis = self._nystroem(rows, intended, sensitive)
            return basis @ _best_first(scatter.intended, scatter.sensitive, rho)
        if len(rows) > MAX_EXACT_ROWS:
            raise InputError(
                f"Exact kp takes at most {MAX_EXACT_ROWS:,} rows, not {len(rows):,}. "
                "Set landmarks, for example to 1000."
            )
        # Every solution with λ ≠ 1 lies in the span of U = [A B], so solve it there.
        span = np.hstack([contrasts(intended), contrasts(sensitive)])
        if self.kernel == "linear":
            weights = rows.T @ span
        else:
            weights = span
            self.anchors_, self.gamma_ = rows.copy(), self.gamma or 1 / rows.shape[1]
        gram = span.T @ project(rows, weights, self.anchors_, self.gamma_)
        basis = whitener(gram)
        if not basis.size:
            raise InputError("The features do not differ between any of the classes.")
        kept, hidden = np.hsplit(basis.T @ gram, [intended.max() + 1])
        return weights @ basis @ _best_first(kept @ kept.T, hidden @ hidden.T, rho)


class ConditionalProjection(_Projection):
    """`conditional`: the top solutions of S_t w = λ(S_w + penalty·S_c + ρI)w.

    S_w is the scatter within the intended classes, and S_c that between the sensitive classes
    within each of them. It is linear, unless `landmarks` asks for that many Nyström features.
    """

    def __init__(
        self,
        *,
        dimensions: int | None = None,
        rho: float | None = None,
        penalty: float = 10.0,
        gamma: float | None = None,
        landmarks: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.rho = rho
        self.penalty = penalty
        self.gamma = gamma
        self.landmarks = landmarks
        self.random_state = random_state

    def _directions(self, rows: Floats, intended: Integers, sensitive: Integers) -> Floats:
        if not 0 <= self.penalty < np.inf:
            raise InputError(f"penalty must be 0 or more, not {self.penalty!r}.")
        if self.landmarks:
            scatter, basis = self._nystroem(rows, intended, sensitive)
            return basis @ self._solve(scatter, self.rho or 1e-3)
        return self._solve(Scatter.of(rows, intended, sensitive, np.asarray), self.rho or 1.0)

    def _solve(self, scatter: Scatter, rho: float) -> Floats:
        unwanted = scatter.within + self.penalty * scatter.conditional
        return _best_first(scatter.intended, unwanted, rho, ridge_on_both=False)


def warn_of_useless_dimensions(useful: int) -> None:
    """Say that the means of n classes span only n − 1 dimensions."""
    warnings.warn(
        f"With {useful + 1} intended classes, only {useful} dimensions are useful. "
        "More can only add noise, or give the sensitive label away.",
        MecsimWarning,
        stacklevel=3,
    )


def _best_first(
    wanted: Floats, unwanted: Floats, rho: float, *, ridge_on_both: bool = True
) -> Floats:
    ridge = rho * np.eye(len(wanted))
    try:
        vectors = eigh(wanted + ridge if ridge_on_both else wanted, unwanted + ridge)[1]
    except np.linalg.LinAlgError:
        raise InputError(
            f"rho = {rho:g} is lost in rounding beside features this large. "
            "Raise it, or rescale the features."
        ) from None
    return np.asarray(vectors[:, ::-1])
