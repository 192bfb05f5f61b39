"""The very numbers of NumPy's `Generator.random` on PCG64, one for each cell of a run.

The generator's recurrence can leap any number of steps at once. So a number is worked out only if
it is needed, and many are worked out side by side, several times sooner than NumPy's.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place, inlined

Words = NDArray[np.uint64]
Wide = tuple[np.uint64, np.uint64]  # 128 bits, the high word first

_LANES, _LEVELS = 256, 8
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class Uniforms:
    def __init__(self, generator: np.random.Generator, devices: int) -> None:
        seeded, self._devices = generator.bit_generator.state["state"], devices
        first = (seeded["state"] * _MULTIPLIER + seeded["inc"]) % 2**128
        self.stream = _leaps_of(seeded["inc"]), _words(first)  # what the compiled functions take

    def at(self, cells: Cells) -> Floats:
        if cells.is_grid:
            return _in_a_row(self.stream, cells.slots.start * self._devices, len(cells))
        return _scattered(self.stream, self._devices, cells.slot, cells.device)

    def below(self, slots: range, chances: Floats, most: int) -> Cells:
        """The cells whose number is below their device's chance, in as many whole slots as hold
        about `most` of them."""
        devices = self._devices
        room = min(most + devices, len(slots) * devices) + 1
        lanes = np.resize(chances, devices + _LANES)
        numbers = _below(self.stream, slots.start * devices, slots.stop * devices, lanes, room)
        if len(numbers) >= room:
            slots = range(slots.start, int(numbers[-1]) // devices)
            numbers = numbers[: numbers.searchsorted(slots.stop * devices)]
        return Cells.numbered(slots, devices, numbers)


@lru_cache(maxsize=16)
def _leaps_of(increment: int) -> Words:
    """Every policy meets the same streams. With the compiler off, these are most of a short run."""
    return _leaps(_words(_MULTIPLIER), _words(increment))


def _words(number: int) -> Words:
    return np.array(divmod(number, 2**64), np.uint64)


@inlined
def _affine(state: Wide, factor: Wide, term: Wide) -> Wide:
    """state × factor + term, by halves of words, which can be multiplied side by side."""
    low, high = state[1] & _LOW_HALF, state[1] >> _HALF
    lowest = low * (factor[1] & _LOW_HALF) + (term[1] & _LOW_HALF)
    middle = high * (factor[1] & _LOW_HALF) + (lowest >> _HALF) + (term[1] >> _HALF)
    cross = low * (factor[1] >> _HALF) + (middle & _LOW_HALF)
    carried = high * (factor[1] >> _HALF) + (middle >> _HALF) + (cross >> _HALF)
    upper = state[0] * factor[1] + state[1] * factor[0] + term[0] + carried
    return upper, (cross << _HALF) | (lowest & _LOW_HALF)


@compiled
def _leaps(one_factor: Words, one_term: Words) -> Words:
    """The factor and the term that take digit × 256^level steps, as levels × 4 words × digits."""
    leaps, zero = np.empty((_LEVELS, 4, _LANES), np.uint64), (np.uint64(0), np.uint64(0))
    unit = (one_factor[0], one_factor[1]), (one_term[0], one_term[1])
    for level in range(_LEVELS):
        factor, term = (np.uint64(0), np.uint64(1)), zero
        for digit in range(_LANES):
            leaps[level, 0, digit], leaps[level, 1, digit] = factor
            leaps[level, 2, digit], leaps[level, 3, digit] = term
            factor, term = _affine(factor, unit[0], zero), _affine(term, unit[0], unit[1])
        unit = factor, term
    return leaps


@inlined
def _leap(leaps: Words, level: Any, digit: Any, state: Wide) -> Wide:
    factor = leaps[level, 0, digit], leaps[level, 1, digit]
    return _affine(state, factor, (leaps[level, 2, digit], leaps[level, 3, digit]))


@inlined
def ahead(stream: Any, state: Wide, steps: int) -> Wide:
    level, left = np.uint64(0), np.uint64(steps)
    while left:
        state = _leap(stream[0], level, left & np.uint64(_LANES - 1), state)
        level, left = level + np.uint64(1), left >> np.uint64(8)
    return state


@inlined
def state_at(stream: Any, number: int) -> Wide:
    return ahead(stream, (stream[1][0], stream[1][1]), number)


@inlined
def uniform(state: Wide) -> float:
    folded, turn = state[0] ^ state[1], state[0] >> np.uint64(58)
    output = (folded >> turn) | (folded << ((np.uint64(64) - turn) & np.uint64(63)))
    return float(np.int64(output >> np.uint64(11)) * 2.0**-53)


@in_place
def _fill(leaps: Words, state: Wide, values: Floats) -> Wide:
    """Fill in up to a leap's worth of values, and return the state after the leap."""
    for lane in range(len(values)):
        values[lane] = uniform(_leap(leaps, 0, lane, state))
    return _leap(leaps, 1, 1, state)


@compiled
def _in_a_row(stream: Any, first: int, count: int) -> Floats:
    values, state = np.empty(count), state_at(stream, first)
    for start in range(0, count, _LANES):
        state = _fill(stream[0], state, values[start : start + _LANES])
    return values


@compiled
def _scattered(stream: Any, devices: int, slots: Integers, device: Integers) -> Floats:
    values, slot, state = np.empty(len(slots)), 0, state_at(stream, 0)
    for entry in range(len(slots)):
        if slots[entry] != slot:
            slot, state = slots[entry], state_at(stream, slots[entry] * devices)
        values[entry] = uniform(ahead(stream, state, device[entry]))
    return values


@compiled
def _below(stream: Any, first: int, stop: int, chances: Floats, room: int) -> Integers:
    numbers, count, state = np.empty(room + _LANES, np.int64), 0, state_at(stream, first)
    values, devices = np.empty(_LANES), len(chances) - _LANES
    for start in range(first, stop, _LANES):
        state, own, found = _fill(stream[0], state, values), chances[start % devices :], 0
        for lane in range(_LANES):
            found += values[lane] < own[lane]
        for lane in range(min(_LANES, stop - start) if found else 0):
            numbers[np.uint64(count)] = start + lane
            count += values[lane] < own[lane]
        if count >= room:
            break
    return numbers[:count]
