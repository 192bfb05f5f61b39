"""Walker's alias method, which draws a type in constant time however many there are.

A draw falls in one of equal columns, one for each type. A column's own type keeps the first part of
it, and the rest goes to another type, its alias.
"""

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.jit.hints import either

_BITS = 16
_STEPS = 2**_BITS
# The leading bits of the part that is kept settle nearly every draw, in a third of the memory.
_COLUMN = np.dtype([("steps_kept", "u2"), ("alias", "u2")])


class AliasTable:
    def __init__(self, profiles: Floats) -> None:
        self._kept = profiles * profiles.shape[1]
        self._columns = np.empty(profiles.shape, _COLUMN)
        _pair_up(self._kept, self._columns)
        self._columns["steps_kept"] = (self._kept * _STEPS).clip(0, _STEPS - 1)

    def types(self, draws: Floats, devices: Integers) -> Integers:
        """One for each uniform draw, from its device's profile."""
        return _pick(draws, devices, self._kept, self._columns)


@compiled
def _pair_up(kept: Floats, columns: Records) -> None:
    """Fill each short column from a tall one, which becomes its alias."""
    count = kept.shape[1]
    short, tall = np.empty(count, np.int64), np.empty(count, np.int64)
    for device in range(len(kept)):
        shorts = talls = 0
        for column in range(count):
            columns[device, column].alias = column
            if kept[device, column] < 1:
                short[shorts], shorts = column, shorts + 1
            else:
                tall[talls], talls = column, talls + 1
        while shorts and talls:
            shorts -= 1
            taker, giver = short[shorts], tall[talls - 1]
            columns[device, taker].alias = giver
            kept[device, giver] -= 1 - kept[device, taker]
            if kept[device, giver] < 1:
                short[shorts], shorts, talls = giver, shorts + 1, talls - 1


@compiled
def _pick(draws: Floats, devices: Integers, kept: Floats, columns: Records) -> Integers:
    types = np.empty(len(draws), np.int16)
    for entry in range(len(draws)):
        # Unsigned indices spare Numba a check for negative ones.
        device, scaled = np.uint32(devices[entry]), draws[entry] * kept.shape[1]
        steps = np.int64(scaled * _STEPS)
        own, step = np.uint32(steps >> _BITS), steps & (_STEPS - 1)
        column = columns[device, own]
        is_past = step > column.steps_kept
        if step == column.steps_kept:
            is_past = scaled - own >= kept[device, own]
        types[entry] = either(is_past, column.alias, own)
    return types
