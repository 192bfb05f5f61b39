import numpy as np
import pytest
from scipy.special import stdtr

from mecsim.model.student import critical_t


@pytest.mark.parametrize("alpha", [0.05, 1e-5])
def test_the_critical_value_has_all_its_digits(alpha):
    cauchy, two = 1 / np.tan(np.pi * alpha / 2), (1 - alpha) * np.sqrt(2 / (alpha * (2 - alpha)))
    np.testing.assert_allclose(critical_t([1, 2], alpha), [cauchy, two], rtol=1e-13)
    freedom = np.array([3, 9, 99, 10_000])
    np.testing.assert_allclose(2 * stdtr(freedom, -critical_t(freedom, alpha)), alpha, rtol=1e-10)
    assert np.isnan(critical_t([-1, 0], alpha)).all()
