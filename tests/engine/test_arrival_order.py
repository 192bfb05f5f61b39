import numpy as np
import pytest

from mecsim.engine.nodes.arrival_order import rising_order

SPREADS = {
    "even": lambda rng, count: 1e3 + rng.random(count),
    "equal": lambda rng, count: np.full(count, 0.25),
    "tied": lambda rng, count: rng.integers(0, 1 + count // 3, count) / 7,
    "crowded": lambda rng, count: rng.random(count) ** 40,
    "a hair apart": lambda rng, count: rng.integers(0, 9, count) * 5e-324,
    "endless": lambda rng, count: np.where(rng.random(count) < 0.2, np.inf, rng.random(count)),
    "never": lambda rng, count: np.full(count, np.inf),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_the_order_is_that_of_a_stable_sort(spread):
    rng = np.random.default_rng(0)
    for count in [0, 1, 2, *rng.integers(3, 40, 30), 5000]:
        times = SPREADS[spread](rng, count)
        np.testing.assert_array_equal(rising_order(times), np.argsort(times, kind="stable"))
