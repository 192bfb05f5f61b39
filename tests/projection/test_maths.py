"""The transformers against the problems as written, and against scikit-learn's rules."""

import tracemalloc

import numpy as np
import pytest
import sklearn
from scipy.linalg import eig, eigh, subspace_angles
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from mecsim.errors import InputError, MecsimWarning
from mecsim.projection import (
    ConditionalProjection,
    KernelProjection,
    Quantiser,
    SubspaceProjection,
    kernels,
    transformers,
)

EVERY_KIND = [
    SubspaceProjection(),
    KernelProjection(),
    KernelProjection(landmarks=30),
    ConditionalProjection(),
    ConditionalProjection(landmarks=30),
]


def labelled(seed, rows=90, features=12):
    """Four intended and five sensitive classes of unequal sizes."""
    rng = np.random.default_rng(seed)
    t, s = rng.choice(4, rows, p=[0.4, 0.3, 0.15, 0.15]), rng.integers(5, size=rows)
    means = rng.normal(size=(4, features))[t] + rng.normal(size=(5, features))[s]
    return means + rng.normal(size=(rows, features)), t, s


def between(X, labels):
    offsets = [(np.sum(labels == c), X[labels == c].mean(0) - X.mean(0)) for c in set(labels)]
    return sum(count * np.outer(offset, offset) for count, offset in offsets)


def literal_conditional(X, t, s, penalty, rho):
    within = sum(np.cov(X[t == c].T, bias=True) * np.sum(t == c) for c in set(t))
    people = sum(between(X[t == c], s[t == c]) for c in set(t))
    return eigh(between(X, t), within + penalty * people + rho * np.eye(X.shape[1]))[1][:, ::-1]


def same_span(a, b):
    return a.shape == b.shape and subspace_angles(a, b).max() < 1e-5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("d", [1, 3])
class TestLiteralProblems:
    def test_sp(self, seed, d):
        X, t, s = labelled(seed)
        ridge = 2 * np.eye(12)
        expected = eigh(between(X, t) + ridge, between(X, s) + ridge)[1][:, ::-1][:, :d]
        fitted = SubspaceProjection(dimensions=d, rho=2).fit(X, t, sensitive=s)
        assert same_span(fitted.weights_, expected)

    def test_kp_solved_at_n_by_n(self, seed, d):
        X, t, s = labelled(seed)
        K, ridge = np.exp(-0.02 * cdist(X, X, "sqeuclidean")), 0.01 * np.eye(len(X))
        T, S = between(np.eye(len(X)), t), between(np.eye(len(X)), s)
        values, vectors = eig(T @ K + ridge, S @ K + ridge)
        alpha = vectors[:, np.argsort(-values.real)[:d]].real
        fitted = KernelProjection(dimensions=d, rho=0.01, gamma=0.02).fit(X, t, sensitive=s)
        assert same_span(fitted.weights_, alpha)
        assert same_span(fitted.transform(X), K @ alpha)

    def test_a_linear_kernel_gives_sp(self, seed, d):
        X, t, s = labelled(seed)
        linear = KernelProjection(dimensions=d, rho=2, kernel="linear").fit(X, t, sensitive=s)
        plain = SubspaceProjection(dimensions=d, rho=2).fit(X, t, sensitive=s)
        np.testing.assert_allclose(linear.transform(X), plain.transform(X), atol=1e-7)

    def test_kp_with_every_row_a_landmark_is_exact(self, seed, d):
        X, t, s = labelled(seed)
        exact = KernelProjection(dimensions=d, rho=0.01).fit_transform(X, t, sensitive=s)
        sampled = KernelProjection(dimensions=d, rho=0.01, landmarks=500)
        assert same_span(sampled.fit_transform(X, t, sensitive=s), exact)

    def test_conditional(self, seed, d):
        X, t, s = labelled(seed)
        fitted = ConditionalProjection(dimensions=d, rho=2, penalty=7).fit(X, t, sensitive=s)
        assert same_span(fitted.weights_, literal_conditional(X, t, s, 7, 2)[:, :d])

    def test_conditional_on_scikit_learns_nystroem_features(self, seed, d):
        X, t, s = labelled(seed)
        fitted = ConditionalProjection(dimensions=d, rho=0.01, gamma=0.02, landmarks=25)
        fitted.fit(X, t, sensitive=s)
        lifted = Nystroem(gamma=0.02, n_components=25).fit(fitted.anchors_).transform(X)
        expected = lifted @ literal_conditional(lifted, t, s, 10, 0.01)[:, :d]
        assert same_span(fitted.transform(X), expected)


def test_conditional_with_no_penalty_is_lda():
    X, t, s = labelled(0)
    fitted = ConditionalProjection(penalty=0, rho=1e-9).fit(X, t, sensitive=s)
    assert same_span(fitted.weights_, LinearDiscriminantAnalysis().fit(X, t).scalings_)


def test_a_large_offset_does_not_swamp_the_scatter():
    X, t, s = labelled(0)
    near, far = (ConditionalProjection().fit(X + shift, t, sensitive=s) for shift in (0, 1e8))
    assert same_span(near.weights_, far.weights_)


@pytest.mark.parametrize("projection", EVERY_KIND, ids=repr)
class TestEveryTransformer:
    def test_block_size_changes_nothing(self, projection, monkeypatch):
        X, t, s = labelled(1)
        whole = clone(projection).fit_transform(X, t, sensitive=s)
        monkeypatch.setattr(kernels, "_BLOCK_VALUES", 200)
        blocked = clone(projection).fit_transform(X, t, sensitive=s)
        np.testing.assert_allclose(blocked, whole, atol=1e-6 * np.abs(whole).max())

    def test_scikit_learns_own_checks(self, projection, monkeypatch):
        fit = transformers._Projection.fit

        def fit_with_made_up_people(self, X, y):
            rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
            return fit(self, X, y, sensitive=np.arange(rows) % 2)

        monkeypatch.setattr(transformers._Projection, "fit", fit_with_made_up_people)
        check_estimator(projection, on_skip=None)

    @pytest.mark.parametrize("routing", [False, True])
    def test_a_search_over_a_pipeline_splits_the_sensitive_labels(self, projection, routing):
        X, t, s = labelled(2, rows=200)
        steps = [("hide", projection), ("round", Quantiser(bits=4))]
        pipeline = Pipeline([*steps, ("classify", LinearDiscriminantAnalysis())])
        search = GridSearchCV(pipeline, {"hide__dimensions": [1, 3]}, cv=2, error_score="raise")
        with sklearn.config_context(enable_metadata_routing=routing):
            search.fit(X, t, **{"sensitive" if routing else "hide__sensitive": s})
        assert search.best_params_ == {"hide__dimensions": 3}
        assert search.best_score_ > 0.7

    def test_a_constant_column_and_classes_of_one_row_work(self, projection):
        X, t, s = labelled(3)
        X[:, 0], t[0], s[1] = 5, 9, 9
        projected = clone(projection).fit_transform(X, t, sensitive=s)
        assert projected.shape == (90, 4)
        assert np.isfinite(projected).all()

    def test_bad_labels_and_dimensions_are_named(self, projection):
        X, t, s = labelled(3)
        for labels, hidden, cause in [
            (t, None, "sensitive labels are missing"),
            (t, s[1:], r"90 rows, but the sensitive label has the shape \(89,\)"),
            (t, np.where(s == 0, np.nan, s), "is missing the sensitive label"),
            (t, s * 0, "only one class, '0', of the sensitive"),
            (t * 0, s, "only one class, '0', of the intended"),
        ]:
            with pytest.raises(InputError, match=cause):
                clone(projection).fit(X, labels, sensitive=hidden)
        for dimensions, cause in [(0, "greater than 0"), (1.5, "whole"), (40, "give only")]:
            with pytest.raises(InputError, match=cause):
                clone(projection).set_params(dimensions=dimensions).fit(X, t, sensitive=s)
        with pytest.warns(MecsimWarning, match="only 3 dimensions are useful"):
            wide = clone(projection).set_params(dimensions=5).fit_transform(X, t, sensitive=s)
        assert wide.shape == (90, 5)


def test_exact_kp_never_holds_the_kernel_matrix():
    X, t, s = labelled(0, rows=6000)
    tracemalloc.start()
    KernelProjection().fit_transform(X, t, sensitive=s)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 4


def test_exact_kp_refuses_too_many_rows():
    X, t, s = labelled(0, rows=50_001, features=2)
    with pytest.raises(InputError, match="Set landmarks"):
        KernelProjection().fit(X, t, sensitive=s)


def test_the_quantiser_passes_scikit_learns_checks():
    check_estimator(Quantiser(), on_skip=None)


@pytest.mark.parametrize("bits", [1, 2, 5])
def test_quantisation_is_uniform_between_the_percentiles(bits):
    ramp = np.linspace(0, 1000, 1001)
    rounded = Quantiser(bits=bits).fit_transform(np.c_[ramp, np.full(1001, 7.0)])
    step = 990 / 2**bits
    np.testing.assert_allclose(np.unique(rounded[:, 0]), np.arange(5 + step / 2, 995, step))
    assert np.abs(rounded[5:996, 0] - ramp[5:996]).max() <= step / 2 + 1e-9
    assert set(rounded[:, 1]) == {7}
