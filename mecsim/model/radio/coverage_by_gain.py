"""Coverage under any propagation. Only the nearest nodes compete, so a larger city is no dearer."""

from collections.abc import Iterator

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only
from mecsim.model.radio.coverage import NOWHERE, Coverage
from mecsim.model.radio.link_gains import LINKS_AT_ONCE, LinkGains
from mecsim.model.radio.neighbourhoods import Neighbourhoods


class CoverageByGain(Coverage):
    def __init__(self, links: LinkGains, sites: Floats) -> None:
        self._links, self.sites = links, read_only(sites)
        self._neighbourhoods: dict[int, Neighbourhoods] = {}  # by their size

    def moved(self, sites: Floats) -> Coverage:
        return CoverageByGain(self._links, sites)

    def follow(
        self, places: Floats, attached: Integers, asked: Integers, hysteresis: float
    ) -> tuple[Integers, Floats]:
        steps, count = places.shape[:2]
        nodes, gains = np.empty((steps, count), np.int32), np.empty((steps, count))
        choosing, tied = np.flatnonzero(asked == NOWHERE), np.flatnonzero(asked != NOWHERE)
        if len(tied):
            rows, theirs = places[:, tied].reshape(-1, 2), np.tile(asked[tied], steps)
            gains[:, tied] = self.mean_gains(rows, np.tile(tied, steps), theirs).reshape(steps, -1)
            nodes[:, tied] = np.where(np.isnan(places[:, tied, 0]), NOWHERE, asked[tied])
        links_each = self._links.candidates + 1
        for part in self._parts(len(choosing), links_each):
            devices, done = choosing[part], 0
            stride = max(LINKS_AT_ONCE // (len(devices) * links_each), 1)
            while done < steps:
                held = nodes[done - 1, devices] if done else attached[devices]
                ahead = places[done : done + stride, devices]
                chosen, their_gains = self._choose(ahead, devices, held, hysteresis)
                start, done = done, done + len(chosen)
                nodes[start:done, devices], gains[start:done, devices] = chosen, their_gains
        self._links.note_use(places - self.sites[nodes])
        return read_only(nodes), read_only(gains)

    def _choose(
        self, places: Floats, devices: Integers, held: Integers, hysteresis: float
    ) -> tuple[Integers, Floats]:
        """Follow some devices for at least one of the steps."""
        steps, rows = len(places), places.reshape(-1, 2)
        near = self._near(np.nan_to_num(rows), self._links.candidates)
        # With enough hysteresis, a device keeps a node that is no longer near.
        nodes = np.column_stack([near, np.tile(held, steps)]).astype(np.int32, copy=False)
        gains = self.mean_gains(rows, np.tile(devices, steps), nodes)
        nodes[np.isnan(rows[:, 0])] = NOWHERE
        shape = steps, len(devices), -1
        return _chosen(nodes.reshape(shape), gains.reshape(shape), float(hysteresis))

    def _gains(self, places: Floats, devices: Integers, nodes: Integers) -> Floats:
        gains = np.empty(nodes.shape)
        for part in self._parts(*nodes.shape):
            gains[part] = self._links.between(places[part], devices[part], nodes[part], self.sites)
        return gains

    def _best(self, places: Floats, devices: Integers) -> Integers:
        return self._strongest(places, devices, 1)[0].ravel()

    def _strongest(self, places: Floats, devices: Integers, count: int) -> tuple[Integers, Floats]:
        nodes, gains = np.empty((len(places), count), np.int32), np.empty((len(places), count))
        size = max(count, self._links.candidates)
        for part in self._parts(len(places), size):
            near = self._near(places[part], size)
            heard = self._links.between(places[part], devices[part], near, self.sites)
            _keep_strongest(near, heard, nodes[part], gains[part])
        return nodes, gains

    def _near(self, places: Floats, size: int) -> Integers:
        if size not in self._neighbourhoods:
            self._neighbourhoods[size] = Neighbourhoods(self.sites, size)
        return self._neighbourhoods[size].of(places)

    @staticmethod
    def _parts(places: int, links_each: int) -> Iterator[slice]:
        stride = max(LINKS_AT_ONCE // max(links_each, 1), 1)
        return (slice(start, start + stride) for start in range(0, places, stride))


@compiled
def _chosen(nodes: Integers, gains: Floats, hysteresis: float) -> tuple[Integers, Floats]:
    """The arrays are steps × devices × (the near nodes, and then the one held at first).

    It stops before a step in which some device's node is none of these.
    """
    steps, devices, width = nodes.shape
    chosen, their_gains = np.full((steps, devices), NOWHERE, np.int32), np.empty((steps, devices))
    for step, device in np.ndindex(steps, devices):
        near, heard = nodes[step, device], gains[step, device]
        held = chosen[step - 1, device] if step else near[-1]
        best, own = 0, -1
        for column in range(width):
            if column < width - 1 and heard[column] > heard[best]:
                best = column
            if near[column] == held:
                own = column
        if held != NOWHERE and near[0] != NOWHERE:
            if own < 0:
                return chosen[:step], their_gains[:step]
            if heard[best] <= hysteresis * heard[own]:
                best = own
        chosen[step, device], their_gains[step, device] = near[best], heard[best]
    return chosen, their_gains


@compiled
def _keep_strongest(near: Integers, heard: Floats, nodes: Integers, gains: Floats) -> None:
    """Fill each row of `nodes` and `gains`. Of two equals, the earlier stays ahead."""
    last = nodes.shape[1] - 1
    gains[:] = 0
    for row, column in np.ndindex(near.shape):
        gain, rank = heard[row, column], min(column, last)
        if gain > gains[row, last]:
            while rank and gain > gains[row, rank - 1]:
                nodes[row, rank], gains[row, rank] = nodes[row, rank - 1], gains[row, rank - 1]
                rank -= 1
            nodes[row, rank], gains[row, rank] = near[row, column], gain
