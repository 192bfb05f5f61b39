"""The mean gain between any place and any node of a city, and so which node serves a place."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only
from mecsim.model.radio.propagation import NEAREST, PowerLaw, distance
from mecsim.model.radio.site_map import SiteMap

NOWHERE = -1  # the node of a device that is absent


class Coverage:
    """Places are rows of x and y. `devices` says who stands in each."""

    def __init__(self, law: PowerLaw, site_map: SiteMap) -> None:
        self._law, self._map, self.sites = law, site_map, site_map.sites

    def moved(self, sites: Floats) -> "Coverage":
        return Coverage(self._law, self._map.moved(sites))

    def mean_gains(self, places: Floats, devices: Integers, nodes: Integers) -> Floats:
        """From each place to its node, or to each in its row of nodes."""
        apart = (places if nodes.ndim == 1 else places[:, None]) - self.sites[nodes]
        distances = np.sqrt(apart[..., 0] ** 2 + apart[..., 1] ** 2)
        return self._law.mean_gain(np.maximum(distances, NEAREST))

    def best(self, places: Floats, devices: Integers) -> Integers:
        """The node of the highest mean gain."""
        return self._map.nearest(places)

    def strongest(self, places: Floats, devices: Integers, count: int) -> tuple[Integers, Floats]:
        """A row of up to `count` nodes for each place, the best first, and their mean gains."""
        nodes = self._map.several_nearest(places, count)
        return nodes, self.mean_gains(places, devices, nodes)

    def follow(
        self, places: Floats, attached: Integers, asked: Integers, hysteresis: float
    ) -> tuple[Integers, Floats]:
        """Each device's node and mean gain after each step, for places as steps × devices × 2.

        A device with no place is attached nowhere, and one that has `asked` for a node gets it.
        """
        rows = np.nan_to_num(places.reshape(-1, 2))
        nearest = self._map.nearest(rows).reshape(len(places), -1)
        choices = attached, asked, nearest, self._law.nearer_by(hysteresis)
        nodes, distances = _follow(self.sites, read_only(places), *choices)
        return read_only(nodes), self._law.mean_gain(distances)


@compiled
def _follow(
    sites: Floats,
    places: Floats,
    attached: Integers,
    asked: Integers,
    nearest: Integers,
    nearer_by: float,
) -> tuple[Integers, Floats]:
    nodes, distances = np.empty(nearest.shape, np.int32), np.empty(nearest.shape)
    for step, device in np.ndindex(nearest.shape):
        x, y = places[step, device, 0], places[step, device, 1]
        node = nodes[step - 1, device] if step else attached[device]
        other = nearest[step, device] if asked[device] == NOWHERE else asked[device]
        node = other if node == NOWHERE or asked[device] != NOWHERE else node
        apart = distance(x - sites[node, 0], y - sites[node, 1])
        if other != node:
            least = distance(x - sites[other, 0], y - sites[other, 1])
            if least < apart * nearer_by:
                node, apart = other, least
        is_absent = math.isnan(x)
        nodes[step, device] = NOWHERE if is_absent else node
        distances[step, device] = math.inf if is_absent else apart
    return nodes, distances
