"""The very numbers of NumPy's `Generator.random` on PCG64, a few times sooner.

NumPy takes one step of the 128-bit recurrence after another. Here many lanes each leap that many
steps at once, which the processor can do side by side.
"""

import numpy as np
from numpy.typing import NDArray

from mecsim.model.arrays import Floats, in_place, inlined

Words = NDArray[np.uint64]

_LANES = 64
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class Uniforms:
    def __init__(self, generator: np.random.Generator) -> None:
        seeded = generator.bit_generator.state["state"]
        self._increment, self._skipped = seeded["inc"], 0
        self._spare: Floats = np.empty(0)  # drawn, but not yet asked for
        self._leap = _words([*self._steps(_LANES)])
        self._start_after(seeded["state"])

    def draw(self, shape: tuple[int, int]) -> Floats:
        if self._skipped:
            self._catch_up()
        count, held = shape[0] * shape[1], len(self._spare)
        values = np.empty(held + _LANES * -(min(held - count, 0) // _LANES))
        values[:held] = self._spare
        _fill(values[held:], self._states[0], self._states[1], self._leap)
        self._spare = values[count:].copy()
        return values[:count].reshape(shape)

    def skip(self, count: int) -> None:
        """Pass over draws at no cost, so that later slots keep theirs."""
        self._skipped += count

    def _catch_up(self) -> None:
        high, low = map(int, self._states[:, 0])
        factor, term = self._steps((self._skipped - len(self._spare) - 1) % 2**128)
        self._start_after((factor * (high << 64 | low) + term) % 2**128)
        self._skipped = 0

    def _start_after(self, state: int) -> None:
        states = [state := (state * _MULTIPLIER + self._increment) % 2**128 for _ in range(_LANES)]
        self._states, self._spare = _words(states), np.empty(0)

    def _steps(self, count: int) -> tuple[int, int]:
        """The factor and the term that advance a state by some steps."""
        power = pow(_MULTIPLIER, count, 2**128 * (_MULTIPLIER - 1))
        return power % 2**128, (power - 1) // (_MULTIPLIER - 1) * self._increment % 2**128


def _words(numbers: list[int]) -> Words:
    return np.array([[n >> 64 for n in numbers], [n % 2**64 for n in numbers]], np.uint64)


@inlined
def _upper_product(one: np.uint64, other: np.uint64) -> np.uint64:
    low, high = one & _LOW_HALF, one >> _HALF
    middle = high * (other & _LOW_HALF) + ((low * (other & _LOW_HALF)) >> _HALF)
    cross = low * (other >> _HALF) + (middle & _LOW_HALF)
    return high * (other >> _HALF) + (middle >> _HALF) + (cross >> _HALF)


@in_place
def _fill(values: Floats, highs: Words, lows: Words, leap: Words) -> None:
    factor_high, factor_low, term_high, term_low = leap[0, 0], leap[1, 0], leap[0, 1], leap[1, 1]
    for start in range(0, len(values), _LANES):
        part = values[start : start + _LANES]
        for lane in range(len(highs)):
            high, low = highs[lane], lows[lane]
            folded, turn = high ^ low, high >> np.uint64(58)
            output = (folded >> turn) | (folded << (-turn & np.uint64(63)))
            part[lane] = np.int64(output >> np.uint64(11)) * 2.0**-53
            lows[lane] = low * factor_low + term_low
            carried = _upper_product(low, factor_low) + np.uint64(lows[lane] < term_low)
            highs[lane] = high * factor_low + low * factor_high + term_high + carried
