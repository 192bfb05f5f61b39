"""Labels beside points, placed where they cover nothing."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.style import ink, literal, small_text

_DISTANCES = (6, 12, 20, 30, 42)  # in points
_ANGLES = np.radians([30, -30, 150, -150, 0, 180, 90, -90, 60, -60, 120, -120])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(3)


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: str


def place_labels(ax: Axes, labels: Sequence[Label]) -> None:
    """Label points once the figure is laid out. One with no free place is left out."""
    if not labels:
        return
    point = ax.figure.dpi / 72
    inked, frame = _inked_points(ax), ax.get_window_extent()
    taken = [text.get_window_extent() for text in (*ax.texts, ax.get_legend()) if text]
    anchors = ax.transData.transform([label[:2] for label in labels])
    for (x, y, text, colour), anchor in zip(labels, anchors, strict=True):
        darker = ink(0.2, colour)
        probe = ax.text(x, y, literal(text), fontsize=small_text())
        size = probe.get_window_extent().size
        probe.remove()
        others = anchors[np.hypot(*(anchors - anchor).T) > point]
        # First try to keep well clear of other points, so that it is plain whose label this is.
        for clearance, distance, direction in product((10, 0), _DISTANCES, _DIRECTIONS):
            offset = distance * point * direction + (np.sign(direction) - 1) * size / 2
            box = Bbox([anchor + offset, anchor + offset + size])
            leader = anchor + np.outer(np.linspace(0, distance * point, 12), direction)
            if (
                frame.count_contains(box.corners()) == 4
                and not box.padded(2.9 * point).count_contains(inked)
                and not box.padded(clearance * point).count_contains(others)
                and not any(box.overlaps(other) or other.count_contains(leader) for other in taken)
            ):
                line = {"arrowstyle": "-", "color": darker, "lw": 0.4, "shrinkA": 0, "shrinkB": 3}
                ax.annotate(
                    literal(text),
                    (x, y),
                    tuple(offset / point),
                    textcoords="offset points",
                    fontsize=small_text(),
                    color=darker,
                    verticalalignment="bottom",
                    bbox={"pad": 0, "fill": False, "linewidth": 0},
                    arrowprops=line | {"relpos": (1 - np.sign(direction)) / 2}
                    if distance > _DISTANCES[0]
                    else None,
                ).set_in_layout(False)
                taken.append(box.padded(4 * point, point))
                inked = np.vstack([inked, leader])
                break


def _inked_points(ax: Axes) -> Floats:
    """Points, in pixels, along every line and error bar."""
    paths = []
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        paths.append(path if line.get_linestyle() == "None" else path.interpolated(60))
    for bars in ax.collections:
        paths += [ax.transData.transform_path(path).interpolated(20) for path in bars.get_paths()]
    return np.vstack([np.asarray(path.vertices, float).reshape(-1, 2) for path in paths])
