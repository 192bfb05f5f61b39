"""Finds the curves that are drawn on top of each other, and says which they are."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.geometry import along

_CLOSE = 2  # points, which is little more than a line's width
_MOST = 0.96  # of a curve's length
_MAX_NAMES = 7


def coinciding(ax: Axes, curves: Mapping[str, Line2D]) -> list[list[str]]:
    """The groups of curves that cannot be told apart on the axes' present scales."""
    ax.get_xlim(), ax.get_ylim()  # Matplotlib settles the limits only when it is asked for them
    paths = {}
    for label, line in curves.items():
        corners = line.get_transform().transform(line.get_path().vertices) * 72 / ax.figure.dpi
        if line.get_linestyle() != "None" and len(path := along(corners, _CLOSE / 3)):
            paths[label] = path
    groups: list[list[str]] = []
    for label, path in paths.items():
        if group := next((g for g in groups if _same(paths[g[0]], path)), None):
            group.append(label)
        else:
            groups.append([label])
    return [group for group in groups if len(group) > 1]


def _same(one: Floats, other: Floats) -> bool:
    """Whether they agree nearly all along the shorter."""
    short, long = sorted((one, other), key=lambda path: np.ptp(path[:, 0]))
    beside = long[(long[:, 0] >= short[:, 0].min()) & (long[:, 0] <= short[:, 0].max())]
    return _is_covered(short, long) and _is_covered(beside, short)


def _is_covered(path: Floats, other: Floats) -> bool:
    distances, _ = KDTree(other).query(path, distance_upper_bound=_CLOSE)
    return bool(np.isfinite(distances).sum() >= _MOST * len(path))


def sentence(groups: Sequence[Sequence[str]], count: int) -> str:
    """Such as 'greedy and pcosa overlap.', where there are `count` curves in all."""
    if len(groups) == 1 and len(groups[0]) == count > 2:
        return f"all {count} curves overlap."
    lists = list(map(listed, groups))
    return " ".join(
        f"So do {names}." if n else f"{names} overlap." for n, names in enumerate(lists)
    )


def listed(names: Sequence[str]) -> str:
    if len(names) > _MAX_NAMES:
        names = [*names[: _MAX_NAMES - 1], f"{len(names) - _MAX_NAMES + 1} more"]
    names = [f"“{name}”" if "," in name else name for name in names]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def widen_hidden(curves: Mapping[str, Line2D], groups: Sequence[Sequence[str]]) -> None:
    """Make each curve of a group wider than the next, so that it shows around it."""
    for group in groups:
        step = min(1, 2 / (len(group) - 1))
        for depth, label in enumerate(reversed(group)):
            line = curves[label]
            line.set_linewidth(line.get_linewidth() * (1 + 1.1 * step * depth))
            line.set_markersize(line.get_markersize() * (1 + 0.55 * step * depth))
