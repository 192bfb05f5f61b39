"""The changes that our annealer proposes, and the record that lets it take one back."""

from typing import NamedTuple

import numpy as np

from mecsim.grouping.costs import ZERO, Objective, price
from mecsim.grouping.partition import Partition, transfer
from mecsim.model.jit.arrays import Floats, Integers, subroutine

NOBODY = -1


class Proposal(NamedTuple):
    """A change that has been made but not yet accepted. Its length is passed beside it."""

    moved: Integers
    origins: Integers  # the group that each moved point came from
    touched: Integers  # the groups changed, whose new values follow
    means: Floats
    costs: Floats
    scatters: Floats


def empty_proposal(k: int, columns: int) -> Proposal:
    """Make room for the largest change: 2k − 1 points, each going to a different group."""
    moved, origins, touched = np.empty((3, 2 * k), dtype=np.int64)
    costs, scatters = np.empty((2, 2 * k))
    return Proposal(moved, origins, touched, np.empty((2 * k, columns)), costs, scatters)


@subroutine
def scatter_change(
    points: Floats,
    means: Floats,
    point: int,
    partner: int,
    a: int,
    b: int,
    size_a: int,
    size_b: int,
) -> float:
    """Return the change in squared cost if `point` leaves a for b, and `partner` b for a."""
    if partner == NOBODY:
        to_a = to_b = 0.0
        for column in range(points.shape[1]):
            to_a += (points[point, column] - means[a, column]) ** 2
            to_b += (points[point, column] - means[b, column]) ** 2
        return to_b * size_b / (size_b + 1) - to_a * size_a / (size_a - 1)
    along = apart = 0.0
    for column in range(points.shape[1]):
        gap = points[partner, column] - points[point, column]
        along += gap * (means[b, column] - means[a, column])
        apart += gap * gap
    return 2 * along - apart * (size_a + size_b) / (size_a * size_b)


@subroutine
def move(groups: Partition, proposal: Proposal, length: int, point: int, target: int) -> int:
    """Add one transfer to the proposal, and return the proposal's new length."""
    proposal.moved[length], proposal.origins[length] = point, groups.labels[point]
    transfer(groups, point, target)
    return length + 1


@subroutine
def dissolve(
    groups: Partition,
    proposal: Proposal,
    neighbours: Integers,
    k: int,
    group: int,
    rng: np.random.Generator,
) -> int:
    """Send each member to its nearest neighbour's group that has room. Returns 0 on failure."""
    length = ZERO
    # Deep in a large group a point has no neighbour outside until others have left, so try again.
    for _ in range(4 * k):
        point = groups.members[group * groups.width + int(rng.random() * groups.sizes[group])]
        for rank in range(neighbours.shape[1]):
            target = groups.labels[neighbours[point, rank]]
            if target != group and groups.sizes[target] < 2 * k - 1:
                length = move(groups, proposal, length, point, target)
                break
        if groups.sizes[group] == 0:
            return length
    undo(groups, proposal, length)
    return 0


@subroutine
def gather(
    groups: Partition, proposal: Proposal, neighbours: Integers, k: int, point: int, vacant: int
) -> int:
    """Start a group from `point` and nearby points that can be spared. Returns 0 on failure."""
    length, asked = move(groups, proposal, ZERO, point, vacant), 0
    while asked < length:
        for rank in range(neighbours.shape[1]):
            neighbour = neighbours[proposal.moved[asked], rank]
            if groups.sizes[groups.labels[neighbour]] > k:
                length = move(groups, proposal, length, neighbour, vacant)
                if length == k:
                    return length
        asked += 1
    undo(groups, proposal, length)
    return 0


@subroutine
def settle(
    points: Floats,
    groups: Partition,
    proposal: Proposal,
    length: int,
    objective: Objective,
    leeway: float,
    typical: float,
) -> bool:
    """Keep the proposal if it adds at most `leeway` × (its groups' cost per point + `typical`).

    Returns whether a worse grouping was accepted.
    """
    count, population, before, after = ZERO, 0, 0.0, 0.0
    for end in range(2 * length):
        group = proposal.origins[end // 2] if end % 2 else groups.labels[proposal.moved[end // 2]]
        priced = False
        for earlier in range(count):
            priced |= proposal.touched[earlier] == group
        if not priced:
            first, size = group * groups.width, groups.sizes[group]
            cost, scatter = price(
                points, groups.members, first, size, objective, proposal.means, count
            )
            proposal.touched[count], proposal.costs[count], proposal.scatters[count] = (
                group,
                cost,
                scatter,
            )
            count += 1
            population += size
            before += groups.costs[group]
            after += cost
    if after - before > leeway * (before / population + typical):
        undo(groups, proposal, length)
        return False
    for entry in range(count):
        group = proposal.touched[entry]
        groups.costs[group], groups.scatters[group] = (
            proposal.costs[entry],
            proposal.scatters[entry],
        )
        for column in range(points.shape[1]):
            groups.means[group, column] = proposal.means[entry, column]
    return after > before * (1 + 1e-9)  # rounding can make an equal cost look worse


@subroutine
def undo(groups: Partition, proposal: Proposal, length: int) -> None:
    for entry in range(length - 1, -1, -1):
        transfer(groups, proposal.moved[entry], proposal.origins[entry])
