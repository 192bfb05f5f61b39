"""Who is near whom, without an N × N matrix."""

from collections.abc import Iterator

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled

EXACT_UP_TO = 4000
LEAF_SIZE = 1000
TREES = 6


def near_neighbours(points: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Return `count` neighbours of each point, nearest first.

    Large sets are searched within the leaves of a few random trees, which finds most of the true
    neighbours in N log N time whatever the number of columns.
    """
    neighbours = np.full((len(points), count), -1)
    distances = np.full(neighbours.shape, np.inf)
    trees, leaf_size = (1, EXACT_UP_TO) if len(points) <= EXACT_UP_TO else (TREES, LEAF_SIZE)
    for _ in range(trees):
        for rows in blocks(points, np.arange(len(points)), leaf_size, rng):
            columns = np.ascontiguousarray(points[rows].T)
            _meet(points, columns, rows, neighbours, distances, np.empty(len(rows)))
    return neighbours


def blocks(
    points: Floats, rows: Integers, limit: int, rng: np.random.Generator
) -> Iterator[Integers]:
    """Halve `rows` across the line through two random points until no part exceeds `limit`."""
    if len(rows) <= limit:
        yield rows
        return
    one, other = points[rng.choice(rows, 2, replace=False)]
    heights = (points[rows] * (one - other)).sum(axis=1)
    for half in np.array_split(rows[np.argsort(heights, kind="stable")], 2):
        yield from blocks(points, half, limit, rng)


@compiled
def squared_distances(columns: Floats, origin: Floats, out: Floats) -> None:
    """Fill `out` for the first len(out) points, stored by column so that the loop vectorises."""
    for row in range(len(out)):
        out[row] = 0.0
    for column in range(len(origin)):
        centre = origin[column]
        for row in range(len(out)):
            out[row] += (columns[column, row] - centre) ** 2


@compiled
def _meet(
    points: Floats,
    columns: Floats,
    rows: Integers,
    neighbours: Integers,
    distances: Floats,
    scratch: Floats,
) -> None:
    """Offer every point in `rows` to the sorted neighbour list of every other."""
    last = neighbours.shape[1] - 1
    for position, point in enumerate(rows):
        squared_distances(columns, points[point], scratch)
        # Starting next to the point spreads ties, so duplicates don't all pick the same few.
        for offset in range(position + 1 - len(rows), position):
            distance = scratch[offset]
            if distance >= distances[point, last]:
                continue
            known = False
            for rank in range(last):
                known |= neighbours[point, rank] == rows[offset]
            if known:
                continue
            rank = last
            while rank > 0 and distances[point, rank - 1] > distance:
                distances[point, rank] = distances[point, rank - 1]
                neighbours[point, rank] = neighbours[point, rank - 1]
                rank -= 1
            distances[point, rank], neighbours[point, rank] = distance, rows[offset]
