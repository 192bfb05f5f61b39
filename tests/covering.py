"""A city's coverage, as a policy is shown it."""

import numpy as np
from recording import run

import mecsim

BARE = {"slots": 1, "replications": 1, "devices": {"count": 1}, "metrics": []}
UNSHADOWED = {"channel.shadowing.sigma": 0}


def nodes_at(sites):
    return [{"x": float(x), "y": float(y)} for x, y in sites]


def coverage_of(settings):
    seen = []

    class Surveyor(mecsim.Policy):
        def decide(self, window):
            seen.append(window.coverage)
            return mecsim.Decision(action=mecsim.Action.DROP)

    run({"area": {}} | settings | {"policies": [Surveyor]}, BARE)
    return seen[0]


def to_every_node(coverage, places, devices=0):
    nodes = np.tile(np.arange(len(coverage.sites)), (len(places), 1))
    return coverage.mean_gains(places, devices, nodes)


def in_db(gains):
    return 10 * np.log10(gains)
