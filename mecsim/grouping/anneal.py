"""Our annealer: local proposals, a local temperature, and groups that come and go."""

from itertools import cycle, islice
from statistics import median  # on a few groups, NumPy's takes longer than their sweeps

import numpy as np

from mecsim.grouping.costs import ZERO, Objective, partition_cost
from mecsim.grouping.moves import (
    NOBODY,
    Proposal,
    dissolve,
    empty_proposal,
    gather,
    move,
    scatter_change,
    settle,
)
from mecsim.grouping.neighbours import blocks, near_neighbours
from mecsim.grouping.paper import random_groups
from mecsim.grouping.partition import Partition, next_vacant, partition_of, renumbered
from mecsim.model.jit.arrays import Floats, Integers, compiled

MOST_NEIGHBOURS = 32
FAR_SHARE = 0.03  # of proposals, whose target is any group and not a neighbour's
REGROUP_SHARE = 0.006  # of proposals, that dissolve a group or start one
CLIMB_SHARE = 0.03  # of proposals, that should be accepted although worse, at the start
HOTTEST = 4.0
TILE = 128  # points
STAGES = 30
LONGEST_STAGE = 8_000_000  # steps, since Ctrl-C is only noticed between stages
RESTART_UP_TO = 24  # points
MOST_RESTARTS = 40
SHORTEST_COOLING = 400  # sweeps, a sweep being one step for each point


def anneal(
    points: Floats,
    start: Integers,
    k: int,
    objective: Objective,
    steps: int,
    rng: np.random.Generator,
) -> Integers:
    """Improve on `start`, and return the best grouping seen."""
    count = len(points)
    # With near points and groups side by side in memory, large sets anneal much faster.
    order = np.concatenate(list(blocks(points, np.arange(count), TILE, rng)))
    points, start = points[order], renumbered(start[order])
    neighbours = near_neighbours(points, min(2 * k + 4, MOST_NEIGHBOURS, count - 1), rng)
    sweeps = -(-steps // count)
    starts = [start]
    if count <= RESTART_UP_TO:
        # A few groups can lock each other in place, most of all in their number. Such a set
        # cools quickly, so it is better to start afresh, from every possible number in turn.
        numbers = range(-(-count // (2 * k - 1)), count // k + 1)
        restarts = min(sweeps // SHORTEST_COOLING, MOST_RESTARTS)
        starts += [random_groups(count, n, rng) for n in islice(cycle(numbers), restarts)]
    results = (
        _cool(points, neighbours, labels, k, objective, sweeps // len(starts), rng)
        for labels in starts
    )
    best = min(results, key=lambda labels: partition_cost(points, labels, objective))
    return best[order.argsort()]


def _cool(
    points: Floats,
    neighbours: Integers,
    start: Integers,
    k: int,
    objective: Objective,
    all_sweeps: int,
    rng: np.random.Generator,
) -> Integers:
    """Anneal once.

    A change meets the temperature heat × (its groups' cost per point + a typical such cost), so
    dense and sparse regions freeze together. No one range of heat suits all data: it is steered
    so that the share of worsening changes accepted falls linearly to zero.
    """
    groups, proposal = partition_of(points, start, k, objective), empty_proposal(k, points.shape[1])
    best, lowest, heat = start.copy(), groups.costs.sum(), 0.25
    stages = min(all_sweeps, STAGES + all_sweeps * len(points) // LONGEST_STAGE)
    for stage in range(stages):
        if lowest == 0:
            break
        sweeps = (all_sweeps + stage) // stages
        used = groups.sizes > 0
        # This keeps groups that cost nothing from freezing at once.
        typical = 0.3 * median((groups.costs[used] / groups.sizes[used]).tolist())
        lowest, climbs = _sweep(
            points,
            neighbours,
            groups,
            proposal,
            k,
            objective,
            heat,
            typical,
            sweeps,
            best,
            lowest,
            rng,
        )
        wanted = CLIMB_SHARE * max(0, 1 - (stage + 2) / stages) * sweeps * len(points)
        heat = min(heat * (wanted / (climbs + 1)) ** 0.3, 1.5 * heat, HOTTEST)
    return best


@compiled
def _sweep(
    points: Floats,
    neighbours: Integers,
    groups: Partition,
    proposal: Proposal,
    k: int,
    objective: Objective,
    heat: float,
    typical: float,
    sweeps: int,
    best: Integers,
    lowest: float,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Propose `sweeps` changes for each point, copying to `best` any that beat `lowest`.

    Returns the new lowest cost, and how many worsening changes were accepted.
    """
    labels, _, members, sizes, means, costs, scatters, width = groups
    count, reach = neighbours.shape
    vacant, climbs = ZERO, 0
    # A tile of points gets all its sweeps in a row, while it is in the processor's cache.
    for visit in range(-(-count // TILE) * sweeps):
        first = visit // sweeps * TILE
        for point in range(first, min(first + TILE, count)):
            a, kind = labels[point], rng.random()
            # Metropolis's rule, drawn first: a rise Δ is below T·Exp(1) with chance exp(−Δ/T).
            leeway = heat * rng.standard_exponential()
            if kind < REGROUP_SHARE / 2:
                length = dissolve(groups, proposal, neighbours, k, a, rng)
            elif kind < REGROUP_SHARE:
                if sizes[a] == k:
                    continue
                vacant = next_vacant(sizes, vacant)
                if sizes[vacant] > 0:
                    continue
                length = gather(groups, proposal, neighbours, k, point, vacant)
            else:
                far, draw = kind > 1 - FAR_SHARE, rng.random()
                b = labels[int(draw * count) if far else neighbours[point, int(draw * reach)]]
                if a == b:
                    continue
                size_a, size_b = sizes[a], sizes[b]
                may_just_move = size_a > k and size_b < 2 * k - 1
                seat = int(rng.random() * (size_b + may_just_move))
                partner = members[b * width + seat] if seat < size_b else NOBODY

                # The squared cost's change needs only the two means. It decides for that cost,
                # and for the others weeds out hopeless changes. Far proposals skip the weeding,
                # which keeps every grouping within reach.
                change = scatter_change(points, means, point, partner, a, b, size_a, size_b)
                spread = (scatters[a] + scatters[b]) / (size_a + size_b)
                if objective.squared:
                    if change > leeway * (spread + typical):
                        continue
                elif not far and change > (2 * leeway + 0.7) * spread:
                    continue
                length = move(groups, proposal, ZERO, point, b)
                if partner != NOBODY:
                    length = move(groups, proposal, length, partner, a)
            if length > 0:
                climbs += settle(points, groups, proposal, length, objective, leeway, typical)

        if first + TILE < count:
            continue
        total = 0.0
        for group in range(len(costs)):
            total += costs[group]
        if total < lowest:
            lowest = total
            for point in range(count):
                best[point] = labels[point]
    return lowest, climbs
