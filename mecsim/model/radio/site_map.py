"""Finds the node that is nearest to a place."""

from functools import cached_property
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only

_SQUARES = 255  # along each side of the map
_WORTH_A_MAP = 2 * _SQUARES**2  # places
_MARGIN = np.sqrt([2e-6, 3e-6])  # so that no line of the map runs along a border between cells
_UNSURE = -1


class SiteMap:
    """Cells are convex, so a square whose corners are all in one cell lies within it."""

    def __init__(self, sites: Floats, low: Floats, high: Floats) -> None:
        self.sites, self._asked, self._corners = read_only(sites), 0, (low, high)
        span = np.maximum(high - low, 1)
        self._low, self._side = low - _MARGIN * span, span * 1.01 / _SQUARES

    def moved(self, sites: Floats) -> "SiteMap":
        return SiteMap(sites, *self._corners)

    def several_nearest(self, places: Floats, count: int) -> Integers:
        """A row for each place, the nearest first."""
        ranks = range(1, min(count, len(self.sites)) + 1)
        return np.asarray(self._tree.query(places, ranks)[1], np.int32)

    def nearest(self, places: Floats) -> Integers:
        self._asked += len(places)
        if self._asked < _WORTH_A_MAP:
            return np.asarray(self._tree.query(places)[1], np.int32)
        nodes = _looked_up(self._squares, self._low, self._side, places)
        if len(unsure := np.flatnonzero(nodes == _UNSURE)):
            nodes[unsure] = self._tree.query(places[unsure])[1]
        return nodes

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.sites)

    @cached_property
    def _squares(self) -> Integers:
        corners = np.moveaxis(np.indices((_SQUARES + 1, _SQUARES + 1)), 0, -1)
        nodes = self._tree.query(self._low + corners * self._side)[1]
        first, *others = nodes[1:, 1:], nodes[1:, :-1], nodes[:-1, 1:], nodes[:-1, :-1]
        return np.where((first == others).all(axis=0), first, _UNSURE).astype(np.int32)


@compiled
def _looked_up(squares: Integers, low: Floats, side: Floats, places: Floats) -> Integers:
    nodes = np.full(len(places), _UNSURE, np.int32)
    for entry in range(len(places)):
        east, north = (places[entry, 0] - low[0]) / side[0], (places[entry, 1] - low[1]) / side[1]
        if 0 <= east < _SQUARES and 0 <= north < _SQUARES:
            nodes[entry] = squares[int(east), int(north)]
    return nodes
