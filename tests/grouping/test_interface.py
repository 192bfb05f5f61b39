"""What `group` promises for any input: valid sizes, repeatable labels and clear refusals."""

import numpy as np
import pandas as pd
import pytest

from mecsim.errors import InputError
from mecsim.grouping import group, methods, total_cost

COSTS = ["pcosa", "l1", "squared"]
METHODS = ["anneal", "paper", "random", "mdav"]
POINTS = np.random.default_rng(0).dirichlet(np.ones(4), 40)


def check_grouping(labels, count, k):
    sizes = np.bincount(labels)
    assert labels.shape == (count,)
    assert labels.dtype == np.int64
    assert k <= sizes.min() <= sizes.max() < 2 * k
    assert list(dict.fromkeys(labels)) == list(range(len(sizes)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cost", COSTS)
def test_groups_have_k_to_2k_minus_1_members(method, cost):
    rng = np.random.default_rng(1)
    for k in (1, 2, 3, 5, 40):
        for count in (k, 2 * k - 1, 2 * k, 3 * k - 1, 3 * k, 7 * k + 1):
            spread = rng.random((count, 3))
            for points in (spread, spread.round(), np.zeros((count, 2))):
                check_grouping(group(points, k, cost, method=method, steps=3000), count, k)


@pytest.mark.parametrize("method", ["anneal", "paper", "random"])
def test_the_seed_decides_the_result(method):
    def labels(seed):
        return group(POINTS, 3, seed=seed, method=method, steps=2000).tolist()

    assert labels(1) == labels(1) == labels(np.random.default_rng(1)) != labels(2)


@pytest.mark.parametrize("cost", ["l1", "squared"])
@pytest.mark.parametrize("power", [-1000, -600, 600, 1023])
def test_scale_does_not_matter(cost, power):
    points = POINTS * np.resize([1, -1], (40, 1))
    expected = group(points, 4, cost, steps=20_000)
    assert (group(np.ldexp(points, power), 4, cost, steps=20_000) == expected).all()


@pytest.mark.parametrize("scale", [1e-3, 1e-300, 1e-320])
def test_points_within_the_tolerance_cost_nothing(scale):
    labels = group(POINTS * scale, cost="pcosa", protect_above=0)
    assert total_cost(POINTS * scale, labels, "pcosa", protect_above=0) == 0


def test_a_huge_constant_column_does_not_hide_the_others():
    padded = np.column_stack([POINTS, np.full(40, 1e200)])
    assert (group(padded, steps=20_000) == group(POINTS, steps=20_000)).all()


def test_duplicates_are_grouped_together():
    points = np.random.default_rng(0).permutation(np.repeat(POINTS[:9], range(5, 32, 3), axis=0))
    assert total_cost(points, group(points, 5, steps=300_000)) < 1e-20


def test_sets_too_large_for_one_pass_of_mdav_are_cut_into_blocks(monkeypatch):
    points = np.random.default_rng(0).random((1003, 2))
    whole = total_cost(points, group(points, 7, method="mdav"))
    monkeypatch.setattr(methods, "MDAV_BLOCK", 200)
    labels = group(points, 7, method="mdav")
    check_grouping(labels, 1003, 7)
    assert whole != total_cost(points, labels) < 1.3 * whole
    check_grouping(group(points, 300, steps=5000), 1003, 300)


def test_tables_lists_and_single_columns_are_accepted_and_left_unchanged():
    values = np.random.default_rng(0).integers(100, size=30)
    column = values[:, None].astype(float)
    expected = group(column, 3, steps=5000)
    assert (column[:, 0] == values).all()
    for points in (values, values.tolist(), pd.Series(values), pd.DataFrame(values, dtype="Int64")):
        assert (group(points, 3.0, steps=5e3) == expected).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": [[1, 2], [3, np.nan]]}, "nan in row 1, column 1"),
        ({"points": [1, np.inf]}, "inf in row 1"),
        ({"points": [1, None]}, "nan in row 1"),
        ({"points": np.ma.masked_equal([1, 2], 2)}, "nan in row 1"),
        ({"points": pd.DataFrame({"user": ["a", "b"], "x": [1, 2]})}, "columns of names"),
        ({"points": [[1, 2], [3]]}, "equal length"),
        ({"points": [1j, 2]}, "real numbers"),
        ({"points": []}, "shape"),
        ({"points": 3}, "shape"),
        ({"points": np.zeros((5, 2, 2))}, "shape"),
        ({"k": 41}, "only 40 points"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"k": "5"}, "k must be a whole number"),
        ({"k": True}, "k must be a whole number"),
        ({"cost": "square"}, "Did you mean 'squared'"),
        ({"method": "MDAV"}, "Did you mean 'mdav'"),
        ({"steps": -1}, "steps must be"),
        ({"seed": None}, "seed must be"),
        ({"tolerance": -0.1}, "tolerance must be"),
        ({"protect_above": np.nan}, "protect_above must be"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        group(**{"points": POINTS, **arguments})


@pytest.mark.parametrize("labels", [[0, 1], [0, np.nan, 1], [0, None, 1]])
def test_total_cost_needs_a_label_for_every_point(labels):
    with pytest.raises(InputError, match="label"):
        total_cost([1, 2, 3], labels)
