"""Fitting any method, the baselines too, into one kind of model."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.random_projection import GaussianRandomProjection

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.projection.data import Dataset
from mecsim.projection.model import FittedProjection
from mecsim.projection.quantiser import Quantiser
from mecsim.projection.setting import Setting, effective
from mecsim.projection.transformers import (
    ConditionalProjection,
    KernelProjection,
    SubspaceProjection,
    warn_of_useless_dimensions,
)

Parts = dict[str, Any]  # some of a model's fields

_TRANSFORMERS = {
    "sp": SubspaceProjection,
    "kp": KernelProjection,
    "conditional": ConditionalProjection,
}


def fit_model(data: Dataset, setting: Setting) -> FittedProjection:
    """Fit a method on every row of `data`."""
    setting = effective(setting)
    low, high = data.features.min(axis=0), data.features.max(axis=0)
    centre, scale = np.zeros_like(low), np.ones_like(low)
    if setting.rescale and setting.method != "raw":
        # HAR is published on [−1, 1]. On that scale, ρ and γ mean the same whatever the units.
        centre, scale = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
    model = FittedProjection(
        method=setting.method,
        feature_names=data.feature_names,
        centre=centre,
        scale=scale,
        synthetic=data.synthetic,
        **_fit(setting, (data.features - centre) / scale, data),
    )
    return quantised(model, data, setting.bits)


def quantised(model: FittedProjection, data: Dataset, bits: int | None) -> FittedProjection:
    """Make a float32 model send `bits` a dimension, with bounds taken from `data`."""
    if bits is None:
        return model
    quantiser = Quantiser(bits=bits).fit(model.transform(data.features))
    return replace(model, bits=bits, bounds=quantiser.bounds_)


def _fit(setting: Setting, rows: Floats, data: Dataset) -> Parts:
    intended, sensitive = data.codes()
    if setting.method == "raw":
        return {}
    if setting.method == "label":
        classes = tuple(map(str, np.unique(data.intended)))
        return {"classes": classes, **_classifier(rows, intended)}
    if setting.method in _TRANSFORMERS:
        return _private(setting, rows, intended, sensitive)
    return _baseline(setting, rows, intended)


def _private(setting: Setting, rows: Floats, intended: Integers, sensitive: Integers) -> Parts:
    transformer = _TRANSFORMERS[setting.method]()
    options = vars(setting) | {"random_state": setting.seed}
    transformer.set_params(**{name: options[name] for name in options.keys() & vars(transformer)})
    transformer.fit(rows, intended, sensitive=sensitive)
    return {
        "anchors": transformer.anchors_,
        "gamma": transformer.gamma_,
        "weights": transformer.weights_,
        "offset": np.zeros(transformer.weights_.shape[1]),
    }


def _baseline(setting: Setting, rows: Floats, intended: Integers) -> Parts:
    useful, most = int(intended.max()), min(rows.shape)
    dimensions = setting.dimensions or min(useful, most)
    if dimensions > most:
        raise InputError(
            f"dimensions is {dimensions}, but these rows and features give only {most}."
        )
    if setting.method == "pca":
        weights = PCA(dimensions, random_state=setting.seed).fit(rows).components_.T
    elif setting.method == "random":
        random = GaussianRandomProjection(dimensions, random_state=setting.seed)
        weights = random.fit(rows).components_.T
    else:
        if dimensions > useful:
            warn_of_useless_dimensions(useful)
        weights = _discriminants(rows, intended)[:, :dimensions]
    return {"weights": weights, "offset": -rows.mean(axis=0) @ weights}


def _discriminants(rows: Floats, intended: Integers) -> Floats:
    if len(np.unique(rows, axis=0)) > intended.max() + 1:
        with np.errstate(invalid="ignore"):  # 0/0 if the class means coincide
            directions: Floats = LinearDiscriminantAnalysis().fit(rows, intended).scalings_
        if directions.size:
            return directions
    raise InputError("lda needs features that vary both within and between the intended classes.")


def _classifier(rows: Floats, intended: Integers) -> Parts:
    fitted = LogisticRegression(max_iter=2000).fit(rows, intended)
    weights, offset = fitted.coef_.T, fitted.intercept_
    if len(offset) == 1:  # of two classes, scikit-learn scores only the second
        weights, offset = np.hstack([-weights, weights]), np.hstack([-offset, offset])
    return {"weights": weights, "offset": offset}
