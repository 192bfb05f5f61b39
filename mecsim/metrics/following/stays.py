"""A log of where each of some pseudonyms or people was, with an entry for each change of node."""

from typing import NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Integers, compiled

_UNHEARD = -2


class Stays(NamedTuple):
    """In order of slot. Each lasts until its holder's next."""

    slot: Integers
    holder: Integers
    node: Integers


class StayLog:
    def __init__(self) -> None:
        self._parts = [np.empty((0, len(Stays._fields)), np.int32)]
        self._latest = np.empty(0, np.int32)  # each holder's node
        self.size = 0

    def add(self, slots: Integers, holders: Integers, nodes: Integers) -> None:
        if (needed := holders.max(initial=0) + 1) > len(self._latest):
            self._latest = np.append(self._latest, np.full(needed, _UNHEARD, np.int32))
        seen = np.column_stack([slots, holders, nodes]).astype(np.int32)
        if len(moves := seen[_have_moved(seen, self._latest)]):
            self._parts.append(moves)
            self.size += len(moves)

    def stays(self) -> Stays:
        self._parts = [np.vstack(self._parts)]
        return Stays(*self._parts[0].T)


@compiled
def _have_moved(seen: Integers, latest: Integers) -> Integers:
    moves, count = np.empty(len(seen), np.int64), 0
    for entry in range(len(seen)):
        holder, node = seen[entry, 1], seen[entry, 2]
        moves[count] = entry
        count += latest[holder] != node
        latest[holder] = node
    return moves[:count]


def lengths_of(stays: Stays, stop: int) -> Integers:
    """In slots. A holder's first stay is taken to start at 0, and its last to end at `stop`."""
    order = np.argsort(stays.holder, kind="stable")
    is_first = np.diff(stays.holder[order], prepend=-1) > 0
    starts = np.where(is_first, 0, stays.slot[order]).astype(np.int64)
    lengths = np.empty_like(starts)
    lengths[order] = np.where(np.roll(is_first, -1), stop, np.roll(starts, -1)) - starts
    return lengths
