"""What a group costs: how far its members lie from their mean."""

from typing import Literal, NamedTuple, cast

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled

Cost = Literal["pcosa", "l1", "squared"]
"""What `group` minimises: a sum over each value's distance from its group's mean."""

# Given a plain 0, Numba compiles a function twice: for that constant, and for any integer.
ZERO = cast(int, np.int64(0))


class Objective(NamedTuple):
    """A cost as compiled code takes it. L1 is PCOSA's with no tolerance and all protected."""

    squared: bool
    tolerance: float  # θ
    protect_above: float  # θ_p


def normalise(
    points: Floats, cost: Cost, tolerance: float, protect_above: float
) -> tuple[Floats, Objective, int]:
    """Restate the problem on a scale of 1, where squares neither overflow nor vanish.

    Also returns the power of two that turns a cost on that scale back into the user's.
    """
    halves = points / 2  # whose differences cannot overflow
    if cost != "pcosa":
        halves -= np.quantile(halves, 0.5, axis=0, method="lower")
        tolerance, protect_above = 0.0, -np.inf
    exponent = int(np.frexp(np.abs(halves).max())[1]) + 1
    with np.errstate(over="ignore"):
        limits = np.ldexp([float(tolerance), float(protect_above)], -exponent)
    # No value or gap exceeds 2 now, so capping changes no cost; it keeps ∞ − ∞ out of them.
    objective = Objective(cost == "squared", *np.minimum(limits, 2).tolist())
    return np.ldexp(halves, 1 - exponent), objective, exponent * (2 if objective.squared else 1)


def partition_cost(points: Floats, labels: Integers, objective: Objective) -> float:
    """Return the sum of the groups' costs, for labels of any kind and groups of any size."""
    sizes = np.unique(labels, return_counts=True)[1]
    members = np.argsort(labels, kind="stable")
    return _sum_costs(points, members, sizes, objective, np.empty((1, points.shape[1])))


@compiled
def _sum_costs(
    points: Floats, members: Integers, sizes: Integers, objective: Objective, mean: Floats
) -> float:
    total, first = 0.0, ZERO
    for size in sizes:
        total += price(points, members, first, size, objective, mean, ZERO)[0]
        first += size
    return total


@compiled
def price(
    points: Floats,
    members: Integers,
    first: int,
    size: int,
    objective: Objective,
    means: Floats,
    group: int,
) -> tuple[float, float]:
    """Return the cost and the squared cost of `size` members from `first` on; store their mean."""
    cost = scatter = 0.0
    if size == 0:
        return cost, scatter
    share = 1.0 / size
    for column in range(points.shape[1]):
        total, highest = 0.0, -np.inf
        for seat in range(first, first + size):
            value = points[np.uint64(members[np.uint64(seat)]), column]
            total += value
            highest = max(highest, value)
        mean = means[group, column] = total * share
        excess = squares = 0.0
        for seat in range(first, first + size):
            gap = points[np.uint64(members[np.uint64(seat)]), column] - mean
            squares += gap * gap
            excess += max(abs(gap), objective.tolerance) - objective.tolerance
        scatter += squares
        cost += excess * (highest >= objective.protect_above)
    return (scatter if objective.squared else cost), scatter
