"""Finds the curves that are drawn on top of each other, and says which they are."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mecsim.model.jit.arrays import Floats

_CLOSE = 0.01  # of the axes' height, which is about a line's width
_MAX_NAMES = 5


def coinciding(ax: Axes, curves: Mapping[str, Line2D]) -> list[list[str]]:
    """The groups of curves that cannot be told apart on the axes' present scales."""
    ax.get_xlim(), ax.get_ylim()  # Matplotlib settles the limits only when it is asked for them
    paths = {}
    for label, line in curves.items():
        path = (line.get_transform() - ax.transAxes).transform(line.get_xydata())
        if line.get_linestyle() != "None" and len(path := path[np.isfinite(path).all(axis=1)]):
            paths[label] = path
    groups: list[list[str]] = []
    for label, path in paths.items():
        if group := next((g for g in groups if _same(paths[g[0]], path)), None):
            group.append(label)
        else:
            groups.append([label])
    return [group for group in groups if len(group) > 1]


def _same(one: Floats, other: Floats) -> bool:
    """Whether they agree all along the shorter, which the longer must span."""
    short, long = sorted((one, other), key=lambda path: np.ptp(path[:, 0]))
    if short[0, 0] < long[0, 0] - _CLOSE or short[-1, 0] > long[-1, 0] + _CLOSE:
        return False
    if np.array_equal(one[:, 0], other[:, 0]):
        return bool(np.abs(one - other).max() < _CLOSE)
    xs = np.union1d(short[:, 0], long[:, 0].clip(short[0, 0], short[-1, 0]))
    return bool(np.abs(np.interp(xs, *short.T) - np.interp(xs, *long.T)).max() < _CLOSE)


def sentence(groups: Sequence[Sequence[str]], count: int) -> str:
    """Such as 'greedy and pcosa coincide.', where there are `count` curves in all."""
    if len(groups) == 1 and len(groups[0]) == count > 2:
        return f"all {count} curves coincide."
    lists = list(map(_listed, groups))
    return " ".join(
        f"So do {names}." if n else f"{names} coincide." for n, names in enumerate(lists)
    )


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MAX_NAMES:
        names = [*names[: _MAX_NAMES - 1], f"{len(names) - _MAX_NAMES + 1} more"]
    names = [f"“{name}”" if "," in name else name for name in names]
    return f"{', '.join(names[:-1])} and {names[-1]}"


def widen_hidden(curves: Mapping[str, Line2D], groups: Sequence[Sequence[str]]) -> None:
    """Make each curve of a group wider than the next, so that it shows around it."""
    for group in groups:
        step = min(1, 2 / (len(group) - 1))
        for depth, label in enumerate(reversed(group)):
            line = curves[label]
            line.set_linewidth(line.get_linewidth() * (1 + 1.1 * step * depth))
            line.set_markersize(line.get_markersize() * (1 + 0.55 * step * depth))
