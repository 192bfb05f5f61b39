"""Turns telling numbers into numbers that tell nothing, and back, with no table to keep."""

import numpy as np

from mecsim.model.jit.arrays import Integers

_BITS, _ROUNDS = 63, 4
_MASK, _HALF = np.uint64(2**_BITS - 1), np.uint64(32)
_FACTOR = 0x5851F42D4C957F2D  # odd, so that multiplying can be undone
_INVERSE = pow(_FACTOR, -1, 2**_BITS)


class Cipher:
    """A seeded permutation of the numbers below 2⁶³. It models secrecy, and is no cryptography."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._keys = rng.integers(2**_BITS, size=_ROUNDS, dtype=np.uint64)

    def hide(self, numbers: Integers) -> Integers:
        mixed = numbers.astype(np.uint64)
        for key in self._keys:
            mixed = (mixed + key) * np.uint64(_FACTOR) & _MASK
            mixed ^= mixed >> _HALF
        return mixed.view(np.int64)

    def reveal(self, numbers: Integers) -> Integers:
        mixed = numbers.astype(np.uint64)
        for key in self._keys[::-1]:
            mixed = (mixed ^ mixed >> _HALF) * np.uint64(_INVERSE) - key & _MASK
        return mixed.view(np.int64)
