"""Asks a routing in Python where a job is to run."""

import operator
from dataclasses import replace

import numpy as np

from mecsim.engine.city.routings import Attached
from mecsim.engine.radio.handover import CityLinks
from mecsim.engine.radio.links import Links
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.jit.arrays import read_only
from mecsim.model.plugins.city import Loads, Network, Request


class Router:
    def __init__(self, world: World, links: Links) -> None:
        self.routing = world.city.routing() if world.city else Attached()
        self.rng = world.stream("routing")
        self.routing.setup(world.network, self.rng)
        self._links, self._slot = links, world.scenario.slot

    def with_moves(self, network: Network) -> Network:
        """With each node where it is now."""
        if not isinstance(self._links, CityLinks):
            return network
        sites = self._links.coverage.sites
        places = np.vstack([sites, network.position[len(sites) :]])
        return replace(network, position=read_only(places))

    def route(self, request: Request, loads: Loads) -> int:
        node, count = self.routing.route(request, loads), len(loads.network)
        if not (isinstance(node, int | np.integer) and 0 <= node < count):
            raise PluginError(
                f"routing, slot {request.time / self._slot:.0f}: route must return a node's number "
                f"from 0 to {count - 1}, not {node!r}."
            )
        return operator.index(node)
