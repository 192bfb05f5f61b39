"""Sorts lengths and sizes into a fixed number of bins, with no need to know their range.

A positive float's bit pattern, read as an integer, rises with its logarithm. So dropping the last
bits rounds it on a logarithmic scale.
"""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import inlined

# The bits dropped, for steps of a quarter of an octave and of one part in a billion.
ROUGHLY, EXACTLY = 50, 22


@inlined
def rounded(value: float, dropped: int) -> Any:
    return (np.float64(value).view(np.int64) + (1 << dropped - 1)) >> dropped


@inlined
def bin_of(first: Any, second: Any, third: Any, bins: int) -> Any:
    """Scatter three integers evenly over the bins, always in the same way."""
    mixed = np.uint64(first * 0x2545F4914F6CDD1D + second * 0x5851F42D4C957F2D + third)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(32)) * np.uint64(bins) >> np.uint64(32)
