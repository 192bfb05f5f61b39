"""The sequence observer gives the same scores from the pairs that occur as from a full table."""

import tracemalloc

import numpy as np
import pytest
from recording import run

from mecsim.metrics import observers, rare_pairs


@pytest.mark.parametrize(("slots", "window"), [(3, 1), (4, 1), (41, 7), (160, 500)])
def test_the_scores_are_those_of_the_full_table(monkeypatch, slots, window):
    settings = {"slots": slots, "window": window, "tasks.types": 12, "devices.count": 30}
    settings |= {"policies": ["local", "greedy", "cover"], "metrics": ["sequence"]}
    full = run(settings).runs["reid_sequence"]
    monkeypatch.setattr(observers, "_SMALL_TABLE", 0)
    monkeypatch.setattr(rare_pairs, "_LEAST_BATCH", 100)
    np.testing.assert_array_equal(run(settings).runs["reid_sequence"], full)


def test_a_thousand_types_need_no_table_of_a_million_pairs_a_device():
    settings = {"slots": 50, "tasks.types": 1000, "devices.count": 99, "policies": ["greedy"]}
    run(settings | {"tasks.types": 2})  # compiling is not what is measured
    tracemalloc.start()
    run(settings | {"metrics": ["sequence"]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 99 * 1001**2  # one half's counts alone
