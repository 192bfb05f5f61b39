"""Coverage under the power law with no heights or shadowing, where the nearest node is the best."""

import math

import numpy as np

from mecsim.inputs.schema.channel import Channel
from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only
from mecsim.model.radio.coverage import NOWHERE, Coverage
from mecsim.model.radio.propagation import NEAREST, distance, gain_at, nearer_by
from mecsim.model.radio.site_map import SiteMap


class CoverageByDistance(Coverage):
    def __init__(self, channel: Channel, site_map: SiteMap) -> None:
        self._channel, self._map, self.sites = channel, site_map, site_map.sites

    def moved(self, sites: Floats) -> Coverage:
        return CoverageByDistance(self._channel, self._map.moved(sites))

    def follow(
        self, places: Floats, attached: Integers, asked: Integers, hysteresis: float
    ) -> tuple[Integers, Floats]:
        rows = np.nan_to_num(places.reshape(-1, 2))
        nearest = self._map.nearest(rows).reshape(len(places), -1)
        choices = attached, asked, nearest, nearer_by(self._channel, hysteresis)
        nodes, distances = _follow(self.sites, read_only(places), *choices)
        return read_only(nodes), gain_at(self._channel, distances)

    def _gains(self, places: Floats, devices: Integers, nodes: Integers) -> Floats:
        east, north = (places[:, axis, None] - self.sites[nodes, axis] for axis in range(2))
        return gain_at(self._channel, np.maximum(np.sqrt(east**2 + north**2), NEAREST))

    def _best(self, places: Floats, devices: Integers) -> Integers:
        return self._map.nearest(places)

    def _strongest(self, places: Floats, devices: Integers, count: int) -> tuple[Integers, Floats]:
        nodes = self._map.several_nearest(places, count)
        return nodes, self._gains(places, devices, nodes)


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
