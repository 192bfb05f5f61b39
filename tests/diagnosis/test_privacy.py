import json
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from mecsim.diagnosis import read_cases, sample_cases, train, tree
from mecsim.diagnosis.mechanisms import exponential_choice, noisy_counts
from mecsim.diagnosis.scores import UTILITIES

DOMAINS = {"t": {"min": 0, "max": 4, "step": 1}, "c": ["a", "b"], "ill": ["no", "yes"]}
ROWS = [(0.5, "a", "no")] * 4 + [(1.5, "b", "no")] * 2 + [(2.5, "a", "yes"), (3.5, "b", "yes")] * 3


@pytest.fixture
def cases_of(tmp_path):
    def build(rows):
        path = tmp_path / "cases.csv"
        path.write_text("t,c,ill\n" + "".join(f"{t},{c},{ill}\n" for t, c, ill in rows))
        return read_cases(path, labels="ill", domains=DOMAINS)

    return build


def assert_follows(observed, weights):
    expected = sum(observed) * np.array(weights) / sum(weights)
    assert stats.chisquare(observed, expected).pvalue > 1e-3


def plain_score(utility, children):
    """A utility from its definition, for lists of labels."""
    if utility == "maxfs":
        return sum(max(Counter(child).values(), default=0) for child in children)

    def entropy(labels):
        return stats.entropy(list(Counter(labels).values()), base=2) if labels else 0

    rows = [label for child in children for label in child]
    return entropy(rows) - sum(
        len(child) / len(rows) * entropy(child) for child in children if child
    )


def test_the_exponential_mechanism_has_its_distribution():
    rng = np.random.default_rng(0)
    utilities, weights = np.array([0, 3, 6, 7.0]), np.array([1, 1, 0.5, 0.25])
    draws = [
        exponential_choice(utilities + 1e9, weights, epsilon=1.5, sensitivity=2, rng=rng)
        for _ in range(20_000)
    ]
    assert_follows(np.bincount(draws), weights * np.exp(1.5 * utilities / 4))


@pytest.mark.parametrize(("utility", "epsilon"), [("maxfs", 2), ("infogain", 8)])
def test_the_first_refinement_has_the_distribution_worked_out_from_the_rows(
    cases_of, utility, epsilon
):
    sides = {(cut,): [t <= cut for t, _, _ in ROWS] for cut in (1, 2, 3)}
    sides[()] = [c == "a" for _, c, _ in ROWS]
    weights = []
    for cuts, side in sides.items():
        children = [[r[2] for r, s in zip(ROWS, side, strict=True) if s == b] for b in (0, 1)]
        weights.append(
            math.exp(epsilon / 2 * plain_score(utility, children) / 2) / (3 if cuts else 1)
        )
    cases, options = cases_of(ROWS), {"epsilon": epsilon, "specializations": 1, "utility": utility}
    seen = Counter(train(cases, **options, seed=s).index.symptoms[0].cuts for s in range(3000))
    assert_follows([seen[cuts] for cuts in sides], weights)


@pytest.mark.parametrize("epsilon", [0.25, 1])
def test_the_noise_is_two_sided_geometric(epsilon):
    noise = noisy_counts(np.full(200_000, 7), epsilon=epsilon, rng=np.random.default_rng(1)) - 7
    law = np.diff([0, *stats.dlaplace(epsilon).cdf(np.arange(-6, 6)), 1])
    assert_follows(np.bincount(noise.clip(-6, 6) + 6), law)


def test_every_cell_gets_noise_for_half_the_budget_even_if_empty(cases_of):
    cases = cases_of([(0.5, "a", "no")])
    counts = np.array([train(cases, epsilon=1, seed=seed).counts for seed in range(400)])
    assert counts.shape[1:] == (8, 2)
    assert counts.var(axis=0) == pytest.approx(stats.dlaplace(0.5).var(), rel=0.4)
    assert counts[:, 1:].var() == pytest.approx(stats.dlaplace(0.5).var(), rel=0.08)


@pytest.mark.parametrize("utility", UTILITIES)
@pytest.mark.parametrize("classes", [2, 3])
def test_utilities_match_their_definitions_and_their_sensitivities(utility, classes):
    score, sensitivity = UTILITIES[utility]
    tables = np.array(list(product(range(3), repeat=2 * classes))).reshape(-1, 2, classes)
    for table in tables[::7]:
        children = [np.repeat(range(classes), child).tolist() for child in table]
        assert score(table[None])[0] == pytest.approx(plain_score(utility, children))
    for row in np.eye(2 * classes, dtype=int).reshape(-1, 2, classes):
        assert abs(score(tables + row) - score(tables)).max() <= sensitivity(classes) + 1e-12


@pytest.mark.parametrize("specializations", [0, 1, 3, 4, 9])
def test_the_budget_given_to_the_mechanisms_sums_to_epsilon(cases_of, monkeypatch, specializations):
    spent = []

    def metered(mechanism):
        def run(*arguments, epsilon, **options):
            spent.append(epsilon)
            return mechanism(*arguments, epsilon=epsilon, **options)

        return run

    monkeypatch.setattr(tree, "exponential_choice", metered(exponential_choice))
    monkeypatch.setattr(tree, "noisy_counts", metered(noisy_counts))
    training = train(cases_of(ROWS), epsilon=0.7, specializations=specializations).training
    assert sum(spent) == pytest.approx(0.7, abs=1e-15)
    assert spent == [*training.refinement_budgets, training.count_budget]
    # These domains allow four refinements at most.
    assert spent[:-1] == [0.7 / (2 * specializations) for _ in range(min(specializations, 4))]


def audited_epsilon(cases_of, runs):
    """A lower bound on the true ε, from how often each event happens on neighbouring tables."""
    rows = [(0.5, "a", "no"), (0.5, "a", "no"), (3.5, "b", "yes")]
    tallies = []
    for side, cases in enumerate([cases_of(rows), cases_of([*rows, (0.5, "b", "yes")])]):
        tally = Counter()
        for run in range(runs):
            model = train(cases, epsilon=1, specializations=1, seed=2 * run + side)
            cuts = model.index.symptoms[0].cuts
            count = model.counts[model.index.locate({"t": 0.5, "c": "b"}), 1]
            tally.update([cuts, *((cuts, bar, count >= bar) for bar in range(-1, 4))])
        tallies.append(tally)
    events = list(tallies[0] | tallies[1])
    hits = np.array([[tally[event] for event in events] for tally in tallies])
    risk = 0.001 / hits.size
    at_least = np.nan_to_num(stats.beta.ppf(risk, hits, runs - hits + 1))
    at_most = np.nan_to_num(stats.beta.ppf(1 - risk, hits + 1, runs - hits), nan=1)
    return math.log((at_least / at_most[::-1]).max())


def test_an_audit_finds_some_leakage_but_no_more_than_epsilon(cases_of):
    assert 0.2 < audited_epsilon(cases_of, 6000) <= 1


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("noisy_counts", lambda counts, **_: counts),
        ("noisy_counts", lambda counts, epsilon, rng: noisy_counts(counts, epsilon=2, rng=rng)),
        ("exponential_choice", lambda utilities, weights, **_: int(utilities.argmax())),
    ],
    ids=["no noise", "a quarter of the noise", "always the best refinement"],
)
def test_the_audit_fails_a_broken_mechanism(cases_of, monkeypatch, name, broken):
    monkeypatch.setattr(tree, name, broken)
    assert audited_epsilon(cases_of, 1500) > 1


def test_noise_is_fresh_unless_seeded():
    cases = sample_cases()
    assert not np.array_equal(train(cases).counts, train(cases).counts)
    assert np.array_equal(train(cases, seed=1).counts, train(cases, seed=1).counts)


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_saved_model_holds_nothing_of_the_cases_but_the_mechanisms_outputs(
    cases_of, monkeypatch, tmp_path
):
    monkeypatch.setattr(tree, "exponential_choice", lambda *_, **__: 0)
    monkeypatch.setattr(tree, "noisy_counts", lambda counts, **_: np.zeros_like(counts))
    saved = set()
    for seed, rows in [(1, ROWS), (2, [(3.25, "B", "YES"), ("?", "a", "no")])]:
        train(cases_of(rows), specializations=2, seed=seed).save(tmp_path / f"{seed}.json")
        saved.add((tmp_path / f"{seed}.json").read_text())
    assert len(saved) == 1
    assert json.loads(saved.pop())["training"]["seeded"] is True
