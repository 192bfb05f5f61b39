"""A plain list scheduler for one device and one node, a slot at a time, and random graphs."""

import math
from dataclasses import dataclass, field

import networkx as nx

SLOT, DEVICE_HZ, NODE_HZ, KAPPA = 1e-3, 2e9, 7e9, 1e-28
BAND, NOISE, GAIN, MAX_POWER, CIRCUIT, LISTENING = 1e6, 1e-13, 1e-11, 0.4, 0.05, 0.1
WORLD = {
    "replications": 1,
    "metrics": [],
    "privacy": {"k": 1},
    "devices": {"count": 1, "max_power": MAX_POWER, "circuit_power": CIRCUIT},
    "channel": {"fading": "none", "mean_gain": GAIN},
    "edge": {"cores": 2, "frequency": NODE_HZ},
    "tasks": {"arrival_probability": 0},
}


def rate(power):
    return BAND * math.log2(1 + power * GAIN / NOISE)


def random_graph(rng, steps, pinned=0.25):
    graph = nx.DiGraph()
    for step in range(steps):
        cycles = rng.uniform(1e5, 2e7) * (rng.random() > 0.1)
        graph.add_node(f"s{step}", cycles=cycles, pinned=bool(rng.random() < pinned))
        for before in range(step):
            if rng.random() < 1.6 / step:
                bits = rng.uniform(100, 3e4) * (rng.random() > 0.1)
                graph.add_edge(f"s{before}", f"s{step}", bits=bits)
    return graph


def random_order(rng, graph):
    draws = {step: rng.random() for step in graph}
    return list(nx.lexicographical_topological_sort(graph, key=draws.get))


@dataclass
class Task:
    graph: nx.DiGraph
    at_node: set
    order: list
    slot: int = 0
    frequency: float = DEVICE_HZ
    power: float = MAX_POWER
    ends: dict = field(default_factory=dict)  # in slots: by step, and by edge that is uploaded
    energy: float = 0

    @property
    def latency(self):
        return (max(self.ends[step] for step in self.graph) - self.slot) * SLOT

    def crossing(self, before, step):
        """1 for an upload and -1 for a download."""
        has_bits = self.graph[before][step]["bits"] > 0
        return has_bits * ((step in self.at_node) - (before in self.at_node))

    def download(self, before, step):
        return self.graph[before][step]["bits"] / rate(1) * (self.crossing(before, step) < 0)

    def ready(self, step):
        return max(
            (
                self.ends.get(
                    (before, step) if self.crossing(before, step) > 0 else before, math.inf
                )
                + self.download(before, step) / SLOT
                for before in self.graph.pred[step]
            ),
            default=self.slot,
        )


def schedule(tasks, cores, by_deadline=True):
    """Fill in each task's ends and energy. They come in order of slot, and of deadline."""
    cpu, radio, queue, free, started = [], [], [], [0.0] * cores, set()
    for task in tasks:
        task.energy = LISTENING * sum(task.download(*edge) for edge in task.graph.edges)
    now = 0
    while any(step not in task.ends for task in tasks for step in task.graph):
        for number, task in enumerate(tasks):
            for rank, step in enumerate(task.order):
                cycles = task.graph.nodes[step]["cycles"]
                if (number, step) not in started and task.ready(step) <= now + 1e-9:
                    started.add((number, step))
                    if not cycles:
                        task.ends[step] = now
                    elif step in task.at_node:
                        turn = (number, rank) if by_deadline else (now, rank)
                        queue.append([turn, cycles / NODE_HZ / SLOT, task, step])
                    else:
                        cpu.append([(number, rank), cycles / task.frequency / SLOT, task, step])
                        task.energy += KAPPA * cycles * task.frequency**2
            for edge in task.graph.edges:
                is_due = task.crossing(*edge) > 0 and task.ends.get(edge[0], math.inf) <= now + 1e-9
                if is_due and (number, edge) not in started:
                    started.add((number, edge))
                    seconds = task.graph.edges[edge]["bits"] / rate(task.power)
                    turn = number, task.order.index(edge[1]), task.order.index(edge[0])
                    radio.append([turn, seconds / SLOT, task, edge])
                    task.energy += (task.power + CIRCUIT) * seconds
        for waiting in (cpu, radio):
            waiting.sort(key=lambda entry: entry[0])
            used = 0.0
            while waiting and used + waiting[0][1] <= 1:
                _, left, task, name = waiting.pop(0)
                used += left
                task.ends[name] = now + used
            if waiting:
                waiting[0][1] -= 1 - used
        queue.sort(key=lambda entry: entry[0])
        while queue and min(free) < now + 1:
            _, service, task, step = queue.pop(0)
            core = free.index(min(free))
            task.ends[step] = free[core] = max(free[core], now) + service
        now += 1
    return tasks
