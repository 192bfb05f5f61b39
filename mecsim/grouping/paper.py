"""The paper's own annealing, and the random grouping that it starts from."""

import numpy as np

from mecsim.grouping.costs import Objective, price
from mecsim.grouping.partition import Partition, partition_of
from mecsim.model.jit.arrays import Floats, Integers, compiled

# The paper's schedule is lost. Ours is in units of the random start's cost per point.
TEMPERATURES = np.geomspace(0.3, 3e-4, 100)


def random_groups(count: int, groups: int, rng: np.random.Generator) -> Integers:
    """Deal `count` shuffled points into groups of nearly equal size."""
    return rng.permutation(count) % groups


def plain_anneal(
    points: Floats, k: int, objective: Objective, steps: int, rng: np.random.Generator
) -> Integers:
    """Swap random pairs of points under geometric cooling, and return where that ends."""
    start = random_groups(len(points), len(points) // k, rng)
    groups = partition_of(points, start, k, objective)
    for temperature in TEMPERATURES * groups.costs.sum() / len(points):
        _swap_pairs(points, groups, objective, temperature, -(-steps // len(TEMPERATURES)), rng)
    return groups.labels


@compiled
def _swap_pairs(
    points: Floats,
    groups: Partition,
    objective: Objective,
    temperature: float,
    steps: int,
    rng: np.random.Generator,
) -> None:
    labels, seats, members, sizes, means, costs, _, width = groups
    for _ in range(steps):
        i, j = int(rng.random() * len(points)), int(rng.random() * len(points))
        a, b = labels[i], labels[j]
        if a == b:
            continue
        members[seats[i]], members[seats[j]] = j, i
        cost_a = price(points, members, a * width, sizes[a], objective, means, a)[0]
        cost_b = price(points, members, b * width, sizes[b], objective, means, b)[0]
        if cost_a + cost_b - costs[a] - costs[b] <= -temperature * np.log(rng.random()):
            labels[i], labels[j] = b, a
            seats[i], seats[j] = seats[j], seats[i]
            costs[a], costs[b] = cost_a, cost_b
        else:
            members[seats[i]], members[seats[j]] = i, j
