"""The built-in routings, as anyone could write them. `dispatch.py` runs them compiled."""

import numpy as np

from mecsim.errors import InputError
from mecsim.model.plugins.city import Loads, Network, Request, Routing
from mecsim.model.plugins.outline import Outline


class Attached(Routing):
    """A job runs at the node that heard it."""

    sends_to = "attached"

    def route(self, request: Request, loads: Loads) -> int:
        return request.attached


class Cloud(Routing):
    """Every job runs in the cloud."""

    sends_to = "cloud"

    def check_scenario(self, outline: Outline) -> None:
        if not outline.scenario.cloud:
            raise InputError("there is no cloud. Add the section, as in cloud: {latency: 40 ms}")

    def route(self, request: Request, loads: Loads) -> int:
        return len(loads.network) - 1


class _Drawing(Routing):
    def setup(self, network: Network, rng: np.random.Generator) -> None:
        self._rng = rng

    def _two_nodes(self, request: Request, loads: Loads) -> tuple[int, int]:
        """Two working nodes, which differ if they can."""
        working, (one, other) = loads.network.working, self._rng.random(2)
        if not (count := len(working)):
            return request.attached, request.attached
        first = int(one * count)
        return working[first], working[(first + 1 + int(other * (count - 1))) % count]


class Random(_Drawing):
    """Any working edge node, with equal chances."""

    def route(self, request: Request, loads: Loads) -> int:
        return self._two_nodes(request, loads)[0]


class TwoChoices(_Drawing):
    """Of two random working edge nodes, the one with fewer jobs."""

    def route(self, request: Request, loads: Loads) -> int:
        return min(self._two_nodes(request, loads), key=lambda node: loads.jobs[node])


class LeastWork(_Drawing):
    """The node, or the cloud, that is least busy once service and the backhaul are counted in."""

    def route(self, request: Request, loads: Loads) -> int:
        network = loads.network
        trips = network.round_trip(request.bits + request.answer_bits)
        trips[request.attached] = 0
        delays = loads.work + request.cycles / network.frequency + trips
        first = self._two_nodes(request, loads)[0]  # so that no node wins every tie
        in_turn = [request.attached, *range(first, len(network)), *range(first)]
        return min(in_turn, key=lambda node: delays[node])
