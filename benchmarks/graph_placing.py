"""How far `heft` and `greedy` are from the best of all placements, on random, synthetic graphs.

Each has 13 steps that are not pinned, one more than `greedy` searches in full. All 8,192
placements are judged by the estimate, which is what both policies go by.
"""

from itertools import product

import networkx as nx
import numpy as np

import mecsim
from mecsim.policies import Greedy, Heft

GRAPHS, FREE, SLACK = 40, 13, 1.1
WORLD = {
    "replications": 1,
    "metrics": [],
    "slots": 1,
    "slot": "0.1 ms",
    "privacy": {"k": 1},
    "devices": {"count": 1, "max_power": 0.4, "circuit_power": 0.5},
    "channel": {"mean_gain": "-110 dB"},
    "edge": {"cores": 2, "frequency": "8 GHz"},
}


def random_graph(rng):
    graph = nx.DiGraph()
    for step in range(FREE + 2):
        graph.add_node(step, cycles=rng.uniform(1e6, 6e7), pinned=step in (0, FREE + 1))
        for before in set(rng.integers(step, size=2).tolist()) if step else ():
            graph.add_edge(before, step, bits=rng.lognormal(10.8, 1.3))
    return graph


def ratios(graph):
    found = []

    class Judge(mecsim.policies.Local):
        def place(self, task):
            free = [step for step, pinned in task.graph.nodes("pinned") if not pinned]
            choices = (np.compress(sent, free) for sent in product([False, True], repeat=FREE))
            latency, energy = np.array([task.estimate(mecsim.Placement(c)) for c in choices]).T
            found.append(task.estimate(Heft().place(task)).latency / latency.min())
            found.extend(
                [latency[[0, -1]].min() / latency.min(), energy[[0, -1]].min() / energy.min()]
            )
            for task.deadline in (SLACK * latency.min(), 10):
                placement, least = Greedy().place(task), energy[latency <= task.deadline].min()
                found.append(task.estimate(placement).energy / least if placement else np.nan)

    types = {"g": {"graph": graph, "deadline": 10}}
    mecsim.run(WORLD | {"tasks": {"types": types}, "policies": [Judge]})
    return found


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    table = np.array([ratios(random_graph(rng)) for _ in range(GRAPHS)])
    titles = ["heft's latency", "all or nothing: latency", "all or nothing: energy"]
    titles += [f"greedy's energy, deadline {SLACK} × the least", "greedy's energy, long deadline"]
    for title, own in zip(titles, table.T, strict=True):
        print(
            f"{title:45} median {np.nanmedian(own):.2f} × the best, worst {np.nanmax(own):.2f}, "
            f"no placement found for {np.isnan(own).sum()} of {GRAPHS}"
        )
