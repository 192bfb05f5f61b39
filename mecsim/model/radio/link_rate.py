"""Shannon's rate, its inverse and its slope. No other file writes them out.

`snr` is the signal-to-noise ratio, and `nats` is a load on the band, in nats a second and hertz.
Those marked `anywhere` take numbers in a compiled loop, or NumPy arrays outside one.
"""

import math
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import anywhere, inlined, subroutine

_NATS_FOR_A_BIT = math.log(2)


@anywhere
def rate_at(snr: Any, bandwidth: Any) -> Any:
    """W·log₂(1 + snr), in bits a second."""
    return rate_of(nats_at(snr), bandwidth)


@anywhere
def rate_within(snr: Any, bandwidth: Any, least: Any, most: Any) -> Any:
    """The same on a link that carries nothing below one ratio, and no more above another."""
    return rate_at(np.minimum(snr, most), bandwidth) * (snr >= least)


@anywhere
def snr_for(rate: Any, bandwidth: Any) -> Any:
    """2^(r/W) − 1."""
    return snr_for_nats(nats_of(rate, bandwidth))


@anywhere
def snr_in_base_two(rate: Any, bandwidth: Any) -> Any:
    """`snr_for` but for its last digit, which settles ties among the lengths of `hide_length`."""
    return np.exp2(rate / bandwidth * (_NATS_FOR_A_BIT / math.log(2))) - 1


@anywhere
def rate_at_slope(slope: Any, bandwidth: Any) -> Any:
    """The rate at which one more bit a second and hertz takes this much more snr, or 0."""
    return rate_of(nats_at_log_slope(np.log(np.maximum(slope / _NATS_FOR_A_BIT, 1))), bandwidth)


@anywhere
def nats_of(rate: Any, bandwidth: Any) -> Any:
    return rate * _NATS_FOR_A_BIT / bandwidth


@anywhere
def rate_of(nats: Any, bandwidth: Any) -> Any:
    return bandwidth * nats / _NATS_FOR_A_BIT


@anywhere
def nats_at(snr: Any) -> Any:
    return np.log1p(snr)


@anywhere
def snr_for_nats(nats: Any) -> Any:
    return np.expm1(nats)


@anywhere
def log_slope(nats: Any) -> Any:
    """The logarithm of the snr that one more nat takes. Water-filling works in these."""
    return nats


@anywhere
def nats_at_log_slope(level: Any) -> Any:
    return level


@inlined
def saved_by_stretching(nats: float) -> tuple[float, float]:
    """What more time or band saves a fixed number of bits, as an snr, and how fast that grows.

    The first is nats × slope − snr, and the second its derivative by the logarithm of `nats`.
    """
    snr = snr_for_nats(nats)
    return nats * (snr + 1) - snr if nats > 1e-5 else nats * nats / 2, nats * nats * (snr + 1)


@subroutine
def efficient_nats(overhead: float) -> float:
    """The load at which a bit is cheapest, if being on the air costs as much as an snr of
    `overhead`. It is the x that minimises (eˣ − 1 + overhead)/x."""
    nats = math.sqrt(2 * overhead)
    if overhead < 1e-10:
        return nats
    if overhead > 1:  # near 1 + W((overhead − 1)/e)
        logarithm = math.log1p((overhead - 1) / math.e)
        nats = 1 + logarithm * (1 - math.log1p(logarithm) / (2 + logarithm))
    for _ in range(10):  # Newton's method
        shrunk = math.exp(-nats)
        step = (nats - 1 + shrunk * (1 - overhead)) / nats
        nats -= step
        if abs(step) < 1e-4 * nats:
            break
    return nats
