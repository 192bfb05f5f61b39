"""The best node and its mean gain all over a city, for the coverage map."""

from typing import Any

import numpy as np

from mecsim.engine.world import World

_SQUARES = 90  # along the longer side
_FEWEST = 12  # along the shorter, which may have no length at all


def coverage_grid(world: World) -> dict[str, Any]:
    """For the first device, with the nodes where they start."""
    if not (world.layout and world.coverage):
        return {}
    corners = np.vstack([world.layout.low, world.layout.high, world.layout.sites])
    middle, sides = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
    side = max(sides.max(), _SQUARES) / _SQUARES
    counts = np.maximum(np.ceil(sides / side - 1e-9), _FEWEST).astype(int)
    squares = np.indices(counts).reshape(2, -1).T
    places = (middle + side * (squares - (counts - 1) / 2)).round(2)
    nodes, gains = world.coverage.strongest(places, 0, 1)
    return {
        "x_m": places[:, 0],
        "y_m": places[:, 1],
        "node": nodes[:, 0],
        "mean_gain_db": (10 * np.log10(gains[:, 0])).round(2),
    }
