"""Student's t distribution, which gives the intervals of means."""

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Floats


def critical_t(freedom: ArrayLike, alpha: float = 0.05) -> Floats:
    """The value that |t| exceeds with chance `alpha`, or NaN with no degrees of freedom.

    SciPy's own `stdtrit` gives only ten digits of it before version 1.17.
    """
    from scipy.special import betaincinv

    half = np.asarray(freedom, float) / 2
    inside, outside = betaincinv(0.5, half, 1 - alpha), betaincinv(half, 0.5, alpha)
    return np.asarray(np.sqrt(2 * half * inside / outside))
