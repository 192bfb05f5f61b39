"""The mean gain between any place and any node of a city, and so which node serves a place."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from mecsim.inputs.schema.units import SMALLEST
from mecsim.model.jit.arrays import Flags, Floats, Integers, read_only

NOWHERE = -1  # the node of a device that is absent
NO_GAIN = SMALLEST  # and its mean gain, which is not 0 so that prices stay finite


class Coverage(ABC):
    """Places are rows of x and y, or of NaN for the absent. `devices` says who stands in each."""

    sites: Floats

    def mean_gains(self, places: ArrayLike, devices: ArrayLike, nodes: ArrayLike) -> Floats:
        """From each place to its node, or to each in its row of nodes."""
        at, who, is_absent = _present(places, devices)
        given = np.asarray(nodes)
        rows = given if given.ndim == 2 else given.reshape(-1, 1)
        rows = np.broadcast_to(rows, (len(at), rows.shape[1]))
        gains = self._gains(at, who, np.maximum(rows, 0))
        if (is_lost := is_absent[:, None] | (rows == NOWHERE)).any():
            gains = np.where(is_lost, NO_GAIN, gains)
        return read_only(gains if given.ndim == 2 else gains[:, 0])

    def best(self, places: ArrayLike, devices: ArrayLike) -> Integers:
        """The node of the highest mean gain."""
        at, who, is_absent = _present(places, devices)
        nodes = self._best(at, who)
        nodes[is_absent] = NOWHERE
        return nodes

    def strongest(
        self, places: ArrayLike, devices: ArrayLike, count: int
    ) -> tuple[Integers, Floats]:
        """A row of up to `count` nodes for each place, the best first, and their mean gains."""
        if count < 1:
            raise ValueError(f"strongest needs a count of 1 or more, not {count}")
        at, who, is_absent = _present(places, devices)
        nodes, gains = self._strongest(at, who, min(count, len(self.sites)))
        if is_absent.any():
            nodes[is_absent], gains = NOWHERE, np.where(is_absent[:, None], NO_GAIN, gains)
        return nodes, read_only(gains)

    @abstractmethod
    def follow(
        self, places: Floats, attached: Integers, asked: Integers, hysteresis: float
    ) -> tuple[Integers, Floats]:
        """Each device's node and mean gain after each step, for places as steps × devices × 2.

        A device with no place is attached nowhere, and one that has `asked` for a node gets it.
        """

    @abstractmethod
    def moved(self, sites: Floats) -> "Coverage":
        """The same with the nodes somewhere else."""

    @abstractmethod
    def _gains(self, places: Floats, devices: Integers, nodes: Integers) -> Floats:
        """Here and below, nobody is absent, and each place has a row of nodes."""

    @abstractmethod
    def _best(self, places: Floats, devices: Integers) -> Integers: ...

    @abstractmethod
    def _strongest(
        self, places: Floats, devices: Integers, count: int
    ) -> tuple[Integers, Floats]: ...


def _present(places: ArrayLike, devices: ArrayLike) -> tuple[Floats, Integers, Flags]:
    """Put the absent anywhere, and say which they are."""
    at = np.ascontiguousarray(places, float)
    if (is_absent := np.isnan(at[:, 0])).any():
        at = np.nan_to_num(at)
    return at, np.broadcast_to(np.asarray(devices, np.intp), len(at)), is_absent
