"""Accuracy on held-out cases, beside a tree with no privacy and the majority class."""

import warnings
from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from mecsim.diagnosis.attributes import Categorical
from mecsim.diagnosis.cases import TEST_SHARE, Cases
from mecsim.diagnosis.model import check_alike
from mecsim.diagnosis.scores import UtilityName
from mecsim.diagnosis.tree import MAX_CELLS, TableTooLargeError, TreeSetting, grow, warn_of_caveats
from mecsim.errors import InputError, MecsimWarning
from mecsim.model.jit.arrays import Floats
from mecsim.model.student import critical_t

if TYPE_CHECKING:
    import pandas as pd

NON_PRIVATE_DEPTH = 8


def evaluate(
    cases: Cases,
    *,
    epsilon: Sequence[float] = (0.02, 0.1, 0.25, 1.0, 4.0),
    specializations: Sequence[int] = (2, 4, 8),
    utility: Sequence[UtilityName] = ("maxfs", "infogain"),
    test: Cases | None = None,
    test_share: float = TEST_SHARE,
    repeats: int = 30,
    max_cells: int = MAX_CELLS,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
) -> "pd.DataFrame":
    """Return the mean accuracy and its 95% interval for each setting and the two baselines.

    Each repeat holds out new rows, unless `test` is given, and every setting meets the same rows.
    These figures come straight from the cases: they are not private.
    """
    import pandas as pd

    axes = (dict.fromkeys(np.atleast_1d(a).tolist()) for a in (epsilon, specializations, utility))
    settings = [TreeSetting(e, h, u, max_cells) for e, h, u in product(*axes)]
    if repeats < 1 or not settings:
        raise InputError("evaluate needs at least one setting and one repeat.")
    warn_of_caveats(cases)
    if test is not None:
        check_alike(cases.index, test.index)
        warn_of_caveats(test)

    private = np.zeros((len(settings), 2, repeats))  # accuracy and cells
    baselines = np.zeros((2, repeats))
    for repeat in range(repeats):
        splitting, noise = np.random.SeedSequence([seed, repeat]).spawn(2)
        rng = np.random.default_rng(splitting)
        training, held = cases.split(rng, test_share) if test is None else (cases, test)
        baselines[:, repeat] = (
            non_private_accuracy(training, held),
            majority_accuracy(training, held),
        )
        for setting, scores in zip(settings, private, strict=True):
            if np.isnan(scores[0, 0]):
                continue
            try:
                model = grow(training, setting, np.random.default_rng(noise))
                scores[:, repeat] = model.accuracy(held), model.index.cells
            except TableTooLargeError as error:
                # The repeats that happened to fit would be a biased sample.
                scores[:] = np.nan
                which = f"{setting.utility}, ε = {setting.epsilon:g}, h = {setting.specializations}"
                warnings.warn(f"No accuracy for {which}: {error}", MecsimWarning, stacklevel=2)
        if progress:
            progress("Evaluating", repeat + 1, repeats)

    rows = [
        (
            "private",
            s.epsilon,
            s.specializations,
            s.utility,
            *_mean_and_interval(accuracy),
            cells.mean(),
        )
        for s, (accuracy, cells) in zip(settings, private, strict=True)
    ] + [
        (method, None, None, None, *_mean_and_interval(scores), None)
        for method, scores in zip(("non-private", "majority"), baselines, strict=True)
    ]
    columns = ["method", "epsilon", "specializations", "utility"]
    columns += ["accuracy", "accuracy_low", "accuracy_high", "cells"]
    return pd.DataFrame(rows, columns=columns).astype({"specializations": "Int64"})


def majority_accuracy(training: Cases, test: Cases) -> float:
    """The accuracy of always giving the commonest outcome."""
    return float(np.mean(test.outcomes == np.bincount(training.outcomes).argmax()))


def non_private_accuracy(training: Cases, test: Cases) -> float:
    """The accuracy of an ordinary CART tree."""
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    categorical = [isinstance(symptom, Categorical) for symptom in training.index.symptoms]
    encoder = (OneHotEncoder(handle_unknown="ignore"), categorical)
    tree = make_pipeline(
        make_column_transformer(encoder, remainder="passthrough"),
        DecisionTreeClassifier(max_depth=NON_PRIVATE_DEPTH, random_state=0),
    )
    return float(tree.fit(training.symptoms, training.outcomes).score(test.symptoms, test.outcomes))


def _mean_and_interval(scores: Floats) -> tuple[float, float, float]:
    mean, count = scores.mean(), len(scores)
    margin = critical_t(count - 1) * scores.std(ddof=1) / count**0.5 if count > 1 else np.nan
    return mean, np.maximum(mean - margin, 0), np.minimum(mean + margin, 1)
