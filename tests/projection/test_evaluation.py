"""The splits, the attackers and the workload."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.covariance import ledoit_wolf

from mecsim.errors import InputError, MecsimWarning
from mecsim.projection import (
    Dataset,
    Setting,
    attackers,
    evaluate,
    fit_model,
    privacy_index,
    read_data,
    synthetic_data,
)
from mecsim.projection.evaluation import identify_linked, score
from mecsim.projection.setting import METHODS
from mecsim.projection.splits import split_rows
from mecsim.projection.workload import Projection

SMALL = synthetic_data(people=5, windows=25, features=20)


def test_the_privacy_index_gives_the_papers_headline():
    assert privacy_index(0.914, 0.108) == pytest.approx(0.903, abs=5e-4)
    assert privacy_index(1, 0) == 1
    assert privacy_index(0, 1) == privacy_index(1, 1) == 0


@pytest.mark.parametrize("seed", range(5))
def test_blocks_follow_time_with_a_gap_however_the_pairs_interleave(seed):
    rng = np.random.default_rng(seed)
    t, s = rng.integers(3, size=(2, 400))
    split = split_rows(Dataset(features=rng.random((400, 2)), intended=t, sensitive=s), "blocks", 0)
    part = np.full(400, "-")
    for letter, rows in zip("fct", split, strict=True):
        part[rows] = letter
    for pair in range(9):
        fit, train, test = "".join(part[t * 3 + s == pair]).split("-")
        assert (set(fit), set(train), set(test)) == ({"f"}, {"c"}, {"t"})
        assert len(train) == len(test) == pytest.approx(0.3 * len(fit + train + test), abs=0.5)


def test_the_random_split_is_70_30():
    split = split_rows(SMALL, "random", 0)
    assert np.array_equal(split.fit, split.train)
    assert sorted([*split.train, *split.test]) == list(range(750))
    assert len(split.test) == 225


@pytest.mark.parametrize("method", METHODS)
def test_no_model_depends_on_a_row_outside_the_fitting_part(method):
    setting = Setting(method=method, bits=3)
    first = evaluate(SMALL, setting)
    features = SMALL.features * 3
    features[first.split.fit] = SMALL.features[first.split.fit]
    second = evaluate(replace(SMALL, features=features), setting)
    assert np.array_equal(first.model.transform(features), second.model.transform(features))


@pytest.mark.parametrize("method", ["sp", "kp", "conditional"])
@pytest.mark.parametrize("factor", [1e-9, -0.3, 1e7])
def test_scores_do_not_change_when_y_is_multiplied_by_a_constant(method, factor):
    plain = evaluate(SMALL, Setting(method=method))
    model = replace(plain.model, weights=plain.model.weights * factor)
    scaled = score(SMALL, plain.setting, model, plain.split)
    assert (scaled.privacy_index, scaled.attackers) == (plain.privacy_index, plain.attackers)


@pytest.mark.parametrize("method", ["sp", "kp", "conditional", "pca"])
def test_the_units_of_a_feature_do_not_matter(method):
    other_units = replace(SMALL, features=SMALL.features * np.geomspace(1e-6, 1e6, 20) + 3)
    ours, theirs = (
        fit_model(data, Setting(method=method)).transform(data.features)
        for data in (SMALL, other_units)
    )
    np.testing.assert_allclose(theirs, ours, atol=1e-5 * np.abs(ours).max())


@pytest.mark.parametrize("width", [3, 30])  # fewer and more than a pair's rows
def test_the_gaussian_attacker_matches_full_covariances(width):
    rng = np.random.default_rng(0)
    t, s = rng.integers(2, size=90), rng.integers(3, size=90)
    y = rng.normal(size=(90, width)) @ rng.normal(size=(width, width)) + s[:, None]
    asked = rng.normal(size=(10, width))
    cells = {(a, b): y[(t == a) & (s == b)] for a in range(2) for b in range(3)}
    residuals = np.vstack([rows - rows.mean(0) for rows in cells.values()])
    pooled = ledoit_wolf(residuals)[0] + 1e-6 * np.eye(width)

    def joint(rows):
        shrunk = (np.cov(rows.T, bias=True) * len(rows) + (width + 2) * pooled) / (
            len(rows) + width + 2
        )
        return np.log(len(rows)) + multivariate_normal(rows.mean(0), shrunk).logpdf(asked)

    expected = np.array([logsumexp([joint(cells[a, b]) for a in range(2)], 0) for b in range(3)]).T
    found = attackers._gaussians(attackers.KnownUploads(y, t, s), asked)
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=1e-6)


def test_the_lookup_table_names_each_messages_commonest_sender():
    messages = np.array([[0.0, 1]] * 3 + [[1, 1]] * 4)
    known = attackers.KnownUploads(messages, np.zeros(7, int), np.array([0, 0, 1, 1, 1, 1, 0]))
    evidence = attackers._lookup(known, np.array([[0.0, 1], [1, 1], [5, 5]]))
    assert evidence.argmax(axis=1).tolist() == [0, 1, 1]  # an unseen message: the likeliest sender


def test_the_panel_reaches_the_bayes_rate_of_two_gaussians():
    rng = np.random.default_rng(0)
    t, s = rng.integers(2, size=(2, 5000))
    features = np.c_[3 * t, s] + rng.normal(size=(5000, 2))
    result = evaluate(Dataset(features=features, intended=t, sensitive=s), Setting(method="raw"))
    assert result.accuracy == pytest.approx(norm.cdf(1.5), abs=0.02)
    assert result.sensitive_accuracy == pytest.approx(norm.cdf(0.5), abs=0.03)
    assert result.sensitive_accuracy == max(result.attackers.values())
    assert result.linked[5] == pytest.approx(norm.cdf(0.5 * 5**0.5), abs=0.08)
    assert result.linked[50] > 0.97


def test_nobody_is_identified_from_features_that_hold_no_identity():
    rng = np.random.default_rng(0)
    t, s = rng.integers(2, size=4000), rng.integers(20, size=4000)
    data = Dataset(features=t[:, None] + rng.normal(size=(4000, 3)), intended=t, sensitive=s)
    result = evaluate(data, Setting(method="raw", bits=2))
    assert set(result.attackers) == {"svm", "neighbours", "gaussian", "lookup"}
    assert result.sensitive_accuracy < 0.075
    assert result.linked[50] < 0.25


def test_linking_counts_the_prior_once():
    prior, ratio = np.log([0.8, 0.2]), np.log([1, 1.5])  # 1.5⁴ is the first power above 4
    evidence, senders = np.tile(prior + ratio, (9, 1)), np.ones(9, int)
    found = [identify_linked(evidence, prior, np.arange(2), senders, count) for count in (3, 4)]
    assert found == [0, 1]


def test_thinning_keeps_every_class_and_its_share(monkeypatch):
    monkeypatch.setattr(attackers, "_QUADRATIC_ROWS", 100)
    labels = np.r_[np.tile([0, 2], 500), 1]
    assert np.bincount(labels[attackers._sample(labels)]) == pytest.approx([50, 1, 50], abs=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("split", ["blocks", "random"])
def test_a_constant_column_and_classes_of_one_row_are_evaluated(method, split):
    features, t, s = SMALL.features.copy(), SMALL.intended.copy(), SMALL.sensitive.copy()
    features[:, 3], t[10], s[40] = 1, "nap", 99
    with pytest.warns(MecsimWarning) as caught:
        data = Dataset(features=features, intended=t, sensitive=s)
        result = evaluate(data, Setting(method=method, bits=2), split=split)
    assert "intended 'nap'" in str(caught[0].message)
    assert "sensitive '99'" in str(caught[1].message)
    assert result.accuracy > 1.5 * result.chance


@pytest.mark.parametrize("values", [[0, 0, 0, 0, 1, 1, 1, 1], [-2, -1, 1, 2, 2, 1, -1, -2]])
def test_lda_names_features_that_give_it_no_direction(values):
    data = Dataset(features=np.c_[values], intended=np.arange(8) // 4, sensitive=np.arange(8) % 2)
    with pytest.raises(InputError, match="both within and between"):
        fit_model(data, Setting(method="lda"))


def test_runs_too_short_for_blocks_point_to_the_random_split():
    with pytest.raises(InputError, match="use split random"):
        evaluate(synthetic_data(windows=4), Setting())


@pytest.mark.parametrize(
    ("options", "bits", "cycles"),
    [
        ({"method": "raw"}, 96 * 32, 0),
        ({"method": "sp", "dimensions": 4, "landmarks": 50, "gamma": 9}, 4 * 32, 96 * 4),
        ({"method": "sp", "bits": 3, "header_bits": 16}, 5 * 3 + 16, 96 * 5 + 5),
        ({"method": "kp", "landmarks": 50}, 160, 96 + 50 * (96 + 5) + 50 * 20),
        ({"method": "lda", "cycles_per_multiply_add": 2}, 160, 2 * 96 * 5),
        ({"method": "label", "bits": 8, "dimensions": 2}, 3, 96 * 6),
    ],
)
def test_the_workload_counts_bits_and_cycles(options, bits, cycles):
    measured = Projection(**options).measure(np.random.default_rng())
    cost, figures = measured.cost, measured.figures
    assert (cost.upload_bits, cost.prepare_cycles, cost.local_cycles) == (bits, cycles, None)
    assert (cost.edge_cycles > 0) == (options["method"] != "label")
    assert figures["privacy_index"] == privacy_index(
        figures["accuracy"], figures["sensitive_accuracy"]
    )
    assert "synthetic" in measured.notes[0]


def test_the_workload_follows_its_seed_and_not_the_replication():
    first, again, other = (
        Projection(landmarks=40, seed=seed).measure(np.random.default_rng(replication))
        for seed, replication in [(0, 0), (0, 1), (1, 0)]
    )
    assert first == again != other


def test_the_workload_reads_a_file_and_then_claims_no_synthetic_data(tmp_path):
    np.savez(tmp_path / "own.npz", X=SMALL.features, doing=SMALL.intended, who=SMALL.sensitive)
    workload = Projection(data=tmp_path / "own.npz", intended="doing", sensitive="who")
    measured = workload.measure(np.random.default_rng())
    assert measured.figures["privacy_index"] == evaluate(SMALL, Setting()).privacy_index
    assert not measured.notes


def test_named_columns_with_no_file_are_not_answered_with_synthetic_data():
    with pytest.raises(InputError, match="no data"):
        Projection(sensitive="patient").measure(np.random.default_rng())


@pytest.fixture(scope="module")
def har(real_data):
    return read_data(real_data / "har" / "har.npz")


@pytest.mark.parametrize(("method", "expected"), [("sp", 0.85), ("kp", 0.84)])
def test_the_papers_methods_on_har(har, method, expected):
    result = evaluate(har, Setting(method=method, dimensions=5))
    assert result.privacy_index == pytest.approx(expected, abs=0.03)
