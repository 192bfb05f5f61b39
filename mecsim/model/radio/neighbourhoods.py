"""Finds the several nodes that are nearest to a place."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers

_SQUARES_FOR_A_NODE = 4
_SMALL = 1 / 4  # a square's side, over the distance to the last of its nodes
_UNKNOWN, _LISTED, _CROWDED = range(3)


class Neighbourhoods:
    """All places in a small square share the nodes that are nearest to its middle.

    A place that is off the map, or in a square too crowded for that, is looked up by itself.
    """

    def __init__(self, sites: Floats, size: int) -> None:
        from scipy.spatial import KDTree

        self.size = min(size, len(sites))
        self._tree, self._low = KDTree(sites), sites.min(axis=0)
        self._across = math.ceil(math.sqrt(_SQUARES_FOR_A_NODE * len(sites))) + 4
        self._side = max(np.ptp(sites, axis=0).max(), 1) / (self._across - 4)
        self._low -= 2 * self._side
        self._nodes = np.empty((self._across**2 + 1, self.size), np.int32)
        self._state = np.full(len(self._nodes), _UNKNOWN, np.int8)
        self._state[-1] = _CROWDED  # it stands for all that is off the map

    def of(self, places: Floats) -> Integers:
        """Places × nodes. A row is in the order of the nodes' numbers."""
        if self.size == self._tree.n:
            return np.tile(np.arange(self.size, dtype=np.int32), (len(places), 1))
        column, row = np.floor((places - self._low) / self._side).T
        is_on_map = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < self._across)
        squares = np.where(is_on_map, column * self._across + row, -1).astype(np.intp)
        if len(new := np.unique(squares[self._state[squares] == _UNKNOWN])):
            middles = self._low + (np.column_stack(np.divmod(new, self._across)) + 0.5) * self._side
            reach, self._nodes[new] = self._nearest(middles)
            self._state[new] = np.where(self._side <= _SMALL * reach, _LISTED, _CROWDED)
        nodes = self._nodes[squares]
        if len(alone := np.flatnonzero(self._state[squares] == _CROWDED)):
            nodes[alone] = self._nearest(places[alone])[1]
        return nodes

    def _nearest(self, places: Floats) -> tuple[Floats, Integers]:
        distances, nodes = self._tree.query(places, range(1, self.size + 1))
        return np.asarray(distances)[:, -1], np.sort(nodes, axis=1)
