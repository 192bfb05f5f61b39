"""Groups that compiled code can change one point at a time."""

from typing import NamedTuple

import numpy as np

from mecsim.grouping.costs import Objective, price
from mecsim.model.jit.arrays import Floats, Integers, subroutine


class Partition(NamedTuple):
    """Room for N // k groups, the most there can be. Those not in use have size 0."""

    labels: Integers  # each point's group
    seats: Integers  # each point's place in `members`
    members: Integers  # group g's points, from g·width on
    sizes: Integers
    means: Floats
    costs: Floats
    scatters: Floats  # the squared cost, whatever the objective
    width: int


def partition_of(points: Floats, labels: Integers, k: int, objective: Objective) -> Partition:
    """Seat the points in the groups that `labels` names."""
    count, width = len(points) // k, 2 * k  # a swap overfills a group for a moment
    sizes = np.bincount(labels, minlength=count)
    order = np.argsort(labels, kind="stable")
    seats, members = np.empty_like(order), np.zeros(count * width, dtype=np.int64)
    seats[order] = np.flatnonzero(np.arange(width) < sizes[:, None])
    members[seats] = np.arange(len(points))
    means = np.empty((count, points.shape[1]))
    prices = [
        price(points, members, g * width, sizes[g], objective, means, g) for g in range(count)
    ]
    costs, scatters = np.array(prices).T.copy()
    return Partition(labels.copy(), seats, members, sizes, means, costs, scatters, width)


def renumbered(labels: Integers) -> Integers:
    """Number the groups from 0 in order of first appearance."""
    _, first_rows, ranks = np.unique(labels, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[ranks]


@subroutine
def next_vacant(sizes: Integers, group: int) -> int:
    """Look a short way on from `group` for one not in use, and return where the search stopped."""
    for _ in range(256):
        if sizes[group] == 0:
            break
        group = group + 1 if group + 1 < len(sizes) else 0
    return group


@subroutine
def transfer(groups: Partition, point: int, target: int) -> None:
    """Move a point to another group, leaving both groups' means and costs stale."""
    source = groups.labels[point]
    groups.sizes[source] -= 1
    last = groups.members[source * groups.width + groups.sizes[source]]
    groups.members[groups.seats[point]] = last
    groups.seats[last] = groups.seats[point]

    groups.seats[point] = target * groups.width + groups.sizes[target]
    groups.members[groups.seats[point]] = point
    groups.labels[point] = target
    groups.sizes[target] += 1
