"""The groupings against enumeration, plain references and published figures."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from mecsim.grouping import group, quick_steps, total_cost
from mecsim.grouping.neighbours import near_neighbours

COSTS = ["pcosa", "l1", "squared"]


def plain_cost(members, cost, tolerance=0.01, protect_above=0.05):
    gaps = np.abs(members - members.mean(axis=0))
    if cost == "pcosa":
        protected = members.max(axis=0) >= protect_above
        return np.maximum(gaps - tolerance, 0)[:, protected].sum()
    return (gaps**2 if cost == "squared" else gaps).sum()


def enumerated_optimum(points, k, cost):
    @cache
    def price(rows):
        return plain_cost(points[list(rows)], cost)

    @cache
    def best(rows):
        if not rows:
            return 0.0
        options = [np.inf]
        for size in range(k, 2 * k):
            for others in combinations(rows[1:], size - 1):
                rest = tuple(row for row in rows[1:] if row not in others)
                options.append(price((rows[0], *others)) + best(rest))
        return min(options)

    return best(tuple(range(len(points))))


def plain_mdav(points, k):
    """As Domingo-Ferrer and Torra state it, with its three cases."""
    left, groups = list(range(len(points))), []

    def distance_to(origin):
        return lambda row: ((points[row] - origin) ** 2).sum()

    def peel(origin):
        outlier = points[max(left, key=distance_to(origin))]
        groups.append(sorted(left, key=distance_to(outlier))[:k])
        left[:] = [row for row in left if row not in groups[-1]]
        return outlier

    while len(left) >= 3 * k:
        peel(peel(points[left].mean(axis=0)))
    if len(left) >= 2 * k:
        peel(points[left].mean(axis=0))
    return {frozenset(rows) for rows in [*groups, left]}


def as_sets(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def small_case(seed):
    """Profiles that are spread, sparse or clustered; most cases have the full 12 points."""
    rng = np.random.default_rng(seed)
    count, columns = rng.choice([8, 9, 10, 11, 12, 12, 12, 12]), rng.integers(2, 11)
    points = rng.dirichlet(np.full(columns, rng.choice([0.1, 1, 5])), count)
    if seed % 3 == 0:
        points = 0.9 * points[rng.integers(4, size=count)] + 0.1 * points
    return points, int(rng.integers(2, min(6, count // 2) + 1))


def clusters(sizes, seed, columns=4):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.random((len(sizes), columns))
    return centres[truth] + rng.normal(0, 1e-3, (len(truth), columns)), truth


@pytest.mark.parametrize("cost", COSTS)
def test_total_cost_matches_the_formula(cost):
    rng = np.random.default_rng(0)
    points, labels = rng.dirichlet(np.ones(12), 60), rng.choice(list("abcdefghijklmnopqrst"), 60)
    options = {"tolerance": 0.02, "protect_above": 0.15}
    expected = sum(plain_cost(points[labels == name], cost, **options) for name in set(labels))
    assert total_cost(points, labels, cost, **options) == pytest.approx(expected, rel=1e-12)


def test_a_type_exactly_at_the_threshold_is_protected():
    points = [[0.05, 0.049], [0.01, 0.0]]
    assert total_cost(points, [0, 0], "pcosa", tolerance=0.005) == pytest.approx(2 * 0.015)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("seed", [*range(20), 114, 186, 357])  # the last three need restarts
def test_annealing_finds_the_optimum_of_twelve_points_or_fewer(seed, cost):
    points, k = small_case(seed)
    found = total_cost(points, group(points, k, cost, seed), cost)
    assert found == pytest.approx(enumerated_optimum(points, k, cost), rel=1e-9)


@pytest.mark.parametrize("count", [10, 14, 15, 19, 20, 203])
def test_mdav_matches_a_plain_reference(count):
    points = np.random.default_rng(count).lognormal(size=(count, 3))
    assert as_sets(group(points, 5, method="mdav")) == plain_mdav(points, 5)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("steps", [0, 1, 500, 20_000])
def test_no_effort_is_too_small_to_match_mdav(steps, cost):
    for seed in range(5):
        points = np.random.default_rng(seed).dirichlet(np.ones(1 + seed), 83)
        ours, standard = (group(points, 4, cost, steps=steps, method=m) for m in ("anneal", "mdav"))
        assert total_cost(points, ours, cost) <= total_cost(points, standard, cost)


@pytest.mark.parametrize("cost", ["l1", "squared"])
@pytest.mark.parametrize(
    ("k", "sizes"),
    [(5, [9] * 40), (5, [6] * 60), (5, [5, 6, 7, 8, 9] * 10), (2, [3] * 50), (60, [100] * 6)],
)
def test_tight_clusters_become_the_groups_although_fewer_than_n_over_k(k, sizes, cost):
    points, truth = clusters(sizes, seed=k)
    assert as_sets(group(points, k, cost, steps=quick_steps(len(points), k))) == as_sets(truth)


def test_one_column_comes_close_to_the_shortest_path_optimum():
    """In one dimension the best groups are runs of the sorted values (Hansen and Mukherjee)."""
    values = np.sort(np.random.default_rng(0).normal(size=300))
    best = [0.0] + [np.inf] * len(values)
    for end in range(4, len(values) + 1):
        starts = range(max(0, end - 7), end - 3)
        best[end] = min(best[s] + plain_cost(values[s:end], "squared") for s in starts)
    assert total_cost(values, group(values, 4, steps=3_000_000)) <= 1.01 * best[-1]
    assert total_cost(values, group(values, 4, method="mdav")) > 1.01 * best[-1]


@pytest.mark.parametrize("cost", COSTS)
def test_the_methods_rank_as_expected(cost):
    points = np.random.default_rng(0).dirichlet(np.ones(10), 200)
    ours, paper, chance = (
        total_cost(points, group(points, 5, cost, method=method, steps=quick_steps(200)), cost)
        for method in ("anneal", "paper", "random")
    )
    assert ours < paper < 0.7 * chance


@pytest.mark.parametrize(("count", "recall"), [(300, 1.0), (9000, 0.95)])
def test_neighbours_are_the_nearest(count, recall):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, 8))
    found = near_neighbours(points, 10, rng)
    hits = [
        len(set(found[row]) & set(((points - points[row]) ** 2).sum(axis=1).argsort()[1:11]))
        for row in range(200)
    ]
    assert np.mean(hits) / 10 >= recall


@pytest.mark.parametrize(
    ("name", "published_mdav", "target"), [("census", 9.088, 7.55), ("tarragona", 22.462, 20.35)]
)
def test_information_loss_on_the_reference_sets(real_data, name, published_mdav, target):
    table = pd.read_csv(real_data / "microaggregation" / f"{name}.csv")
    table = (table - table.mean()) / table.std(ddof=0)

    def loss(**options):
        return 100 * total_cost(table, group(table, 5, **options)) / table.size

    assert loss(method="mdav") == pytest.approx(published_mdav, abs=5e-4)
    assert loss(steps=30_000_000) <= target
