import numpy as np
from numba import njit

from mecsim.model.jit.arrays import aligned_zeros
from mecsim.model.jit.hints import either


@njit
def where(conditions, chosen, other):
    return np.array([either(conditions[i], chosen[i], other[i]) for i in range(len(conditions))])


def test_either_chooses_as_numpy_does_whatever_the_other_value_is():
    rng = np.random.default_rng(0)
    conditions = rng.random(200) < 0.5
    floats, whole = rng.choice([np.nan, np.inf, -1.5], 200), rng.integers(-9, 9, 200, np.int8)
    np.testing.assert_array_equal(
        where(conditions, floats, whole), np.where(conditions, floats, whole)
    )


def test_aligned_zeros_start_on_a_cache_line():
    record = np.dtype([("counts", "f8", 8)])
    for rows in range(1, 40):
        cells = aligned_zeros((rows, 3), record)
        assert (cells.shape, cells.ctypes.data % 64) == ((rows, 3), 0)
        assert not cells["counts"].any()
