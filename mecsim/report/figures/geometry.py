"""Boxes and lines on the page, in points. A box is its left, bottom, right and top."""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats


def along(corners: Floats, step: float) -> Floats:
    """Places at even steps along a line."""
    corners = corners[np.isfinite(corners).all(axis=1)].clip(-2000, 4000)  # far off any page
    if len(corners) < 2:
        return corners
    lengths = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    steps = np.append(np.arange(0, lengths[-1], step), lengths[-1])
    return np.column_stack([np.interp(steps, lengths, side) for side in corners.T])


class Tally:
    """Counts the places in boxes, to the nearest point, however many places there are."""

    def __init__(self, places: Floats, frame: Floats) -> None:
        self._edges = [np.arange(frame[n] - 1, frame[n + 2] + 2) for n in (0, 1)]
        counts = np.histogram2d(places[:, 0], places[:, 1], self._edges)[0]
        self._sums = np.pad(counts.cumsum(axis=0).cumsum(axis=1), (1, 0))

    def within(self, boxes: Floats, margin: float) -> Floats:
        left, bottom, right, top = (
            self._edges[n % 2][:-1].searchsorted(side - 0.5)
            for n, side in enumerate((boxes + margin * np.array([-1, -1, 1, 1])).T)
        )
        sums = self._sums
        return np.asarray(
            sums[right, top] - sums[left, top] - sums[right, bottom] + sums[left, bottom]
        )


def gaps(boxes: Floats, points: Floats) -> Floats:
    """The distance from each box to each point, which is 0 inside it."""
    across, up = (
        np.maximum(boxes[:, [n]] - points[:, n], points[:, n] - boxes[:, [n + 2]]).clip(0)
        for n in (0, 1)
    )
    return np.asarray(np.sqrt(across**2 + up**2))


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """For each box, how many others it meets, and a little more the deeper it does."""
    lows = np.maximum(boxes[:, None, :2], others[:, :2])
    highs = np.minimum(boxes[:, None, 2:], others[:, 2:])
    areas = (highs - lows + [4, 0.5]).clip(0).prod(axis=-1)
    return np.asarray(((areas > 0) + areas / 500).sum(axis=1))


def entered(boxes: Floats, leaders: Floats) -> Any:
    """Whether each box is entered by each leader."""
    # Few leaders come near any one box, so only those are followed.
    starts, ends = leaders[:, 0], leaders[:, -1]
    lows, highs = np.minimum(starts, ends) - 1, np.maximum(starts, ends) + 1
    is_near: Any = ((boxes[:, None, :2] < highs) & (boxes[:, None, 2:] > lows)).all(axis=-1)
    box, leader = np.nonzero(is_near)
    inside = (leaders[leader] > boxes[box, None, :2] - 1) & (
        leaders[leader] < boxes[box, None, 2:] + 1
    )
    is_near[box, leader] = inside.all(axis=-1).any(axis=-1)
    return is_near


def crossings(leaders: Floats, others: Floats) -> Any:
    """How many of the others each leader crosses."""

    def parts(lines: Floats, ends: Floats) -> Any:
        way = (lines[:, -1] - lines[:, 0])[:, None, None]
        to = ends[:, [0, -1]] - lines[:, None, None, 0]
        return (way[..., 0] * to[..., 1] - way[..., 1] * to[..., 0]).prod(axis=-1) < 0

    return (parts(leaders, others) & parts(others, leaders).T).sum(axis=1)
