"""Labels beside points. Every place around a point has a cost, and the cheapest is taken."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.arranging import (
    CROWD,
    LEADER_ON_TEXT,
    UNREADABLE,
    Block,
    Label,
    arrange,
    names_a_policy,
)
from mecsim.report.figures.geometry import Tally, along, entered, gaps, overlaps
from mecsim.report.figures.style import ink, literal, small_text

# Lengths are in points.
_REACHES = (7, 12, 17, 24, 33, 44, 58, 76)  # from a point to its label
_ANGLES = np.radians(np.arange(0, 360, 15))
_SAME_POINT = 1.5
_MARKER = 4  # the radius that a marker needs
_MAX_LINES = 6  # of coinciding points' labels, past which they run on as a paragraph

# A cost of 1 is as bad as one more point of distance.
_ON_MARKER = 400
_AMBIGUOUS = 200  # it might be another point's, and is too near for its leader to be plain
_LEADER_ON_MARKER = 75
_ON_LINE = 50
_BROKEN = 15  # onto two lines
_LEADER = 6
_STRICTER = 3  # about distance and others' markers, if the label could be left out
_NEARER_ANOTHER = 50
_BY_ANOTHER = 12  # for each point of distance by which it crowds another's marker


def place_labels(ax: Axes, labels: Sequence[Label]) -> None:
    """Label points once the figure is laid out. Only one that names no policy may be left out."""
    if not labels:
        return
    ax.get_xlim(), ax.get_ylim()  # Matplotlib settles the limits only when it is asked for them
    scale = 72 / ax.figure.dpi
    anchors = scale * ax.transData.transform([label[:2] for label in labels])
    page = _Page(ax, scale)
    blocks = [
        page.block(_merged([labels[n] for n in group]), anchors[group].mean(axis=0))
        for group in _coinciding(anchors)
    ]
    blocks.sort(key=lambda block: not block.is_needed)
    arrange(blocks)
    for block in blocks:
        _write(ax, block)


def _coinciding(anchors: Floats) -> list[list[int]]:
    groups: list[list[int]] = []
    for number in np.flatnonzero(np.isfinite(anchors).all(axis=1)):
        near = (g for g in groups if np.hypot(*anchors[g[0]] - anchors[number]) < _SAME_POINT)
        if group := next(near, None):
            group.append(int(number))
        else:
            groups.append([int(number)])
    return groups


def _merged(labels: list[Label]) -> list[Label]:
    if len({str(label.colour) for label in labels}) > 1:  # a colour alone would be a weak clue
        labels = [label._replace(text=label.in_full or label.text) for label in labels]
    if len(labels) <= _MAX_LINES:
        return labels
    words = "; ".join(label.text for label in labels)
    lines = textwrap.wrap(words, max(30, round(2.5 * len(words) ** 0.5)))
    in_full = words if all(label.in_full for label in labels) else ""
    return [Label(*labels[0][:2], line, ink(), in_full) for line in lines]


def _forms(lines: list[Label]) -> list[list[Label]]:
    """As they are, and a lone long one on two lines too."""
    text = lines[0].text
    cut = max(text.rfind(" ("), text.rfind(", ") + 1)
    if len(lines) > 1 or cut < 1:
        return [lines]
    return [lines, [lines[0]._replace(text=f"{text[:cut]}\n{text[cut + 1 :]}")]]


class _Page:
    """What is on the axes before any label."""

    def __init__(self, ax: Axes, scale: float) -> None:
        self._ax, self._scale = ax, scale
        self._frame = scale * np.array(ax.bbox.extents)
        texts = [text.get_window_extent().extents for text in (*ax.texts, ax.get_legend()) if text]
        self._texts = scale * np.reshape(texts, (-1, 4))
        markers, strokes = [np.empty((0, 2))], [np.empty((0, 2))]
        for line in ax.lines:
            path = line.get_transform().transform_path(line.get_path())
            if line.get_marker() != "None":
                markers.append(np.asarray(path.vertices, float))
            if line.get_linestyle() != "None":
                strokes.append(along(np.asarray(path.vertices, float) * scale, 3))
        for bars in ax.collections:
            for path in bars.get_paths():
                strokes.append(along(scale * ax.transData.transform(path.vertices), 3))
        self._markers = np.unique(scale * np.vstack(markers), axis=0)
        self._strokes = Tally(np.vstack(strokes), self._frame)

    def block(self, lines: list[Label], anchor: Floats) -> Block:
        forms = [
            (form, np.array([self._size(line.text) for line in form])) for form in _forms(lines)
        ]
        each = len(_REACHES) * len(_ANGLES)
        size = np.repeat([(own[:, 0].max(), own[:, 1].sum()) for _, own in forms], each, axis=0)
        reach, angle = (np.tile(g.ravel(), len(forms)) for g in np.meshgrid(_REACHES, _ANGLES))
        way = np.column_stack([np.cos(angle), np.sin(angle)])
        tips = anchor + reach[:, None] * way
        corners = tips + (np.clip(2 * way, -1, 1) - 1) * size / 2
        # A box that sticks out slides back in, so that a long label has places near an edge.
        corners = np.maximum(np.minimum(corners, self._frame[2:] - size - 1), self._frame[:2] + 2)
        boxes = np.hstack([corners, corners + size])
        tips = anchor.clip(boxes[:, :2], boxes[:, 2:])
        reach = np.hypot(*(tips - anchor).T)
        leaders = anchor + np.linspace(0, 1, 16)[1:, None] * (tips - anchor)[:, None]
        has_leader = reach > _REACHES[0] + 2

        others = self._markers[np.hypot(*(self._markers - anchor).T) > _SAME_POINT]
        nearest = gaps(boxes, others).min(axis=1, initial=np.inf)
        is_ambiguous = ~has_leader & (nearest < 2 * reach)
        has_leader |= is_ambiguous
        # A leader cannot help touching the markers that overlap its own.
        others = others[np.hypot(*(others - anchor).T).argsort()[:CROWD]]
        spared = np.minimum(np.hypot(*(others - anchor).T) - 0.5, _MARKER)
        is_covered = (np.linalg.norm(leaders[:, :, None] - others, axis=-1) < spared).any(axis=-1)
        passed = np.ceil(is_covered.mean(axis=1) * reach / (2 * _MARKER))  # in markers' widths
        strictness = 1 if names_a_policy(lines) else _STRICTER
        costs = strictness * reach + _LEADER * has_leader
        costs += _BROKEN * (np.arange(len(boxes)) >= each)
        costs += UNREADABLE * (boxes[:, 2:] > self._frame[2:]).any(axis=1)
        costs += UNREADABLE * overlaps(boxes, self._texts)
        costs += _ON_MARKER * (gaps(boxes, self._markers) < _MARKER + 1).sum(axis=1)
        costs += _AMBIGUOUS * is_ambiguous
        costs += strictness * _NEARER_ANOTHER * (nearest < np.minimum(reach, 2 * _MARKER))
        costs += _BY_ANOTHER * (2.5 * _MARKER - nearest).clip(0)
        costs += _ON_LINE * np.sqrt(self._strokes.within(boxes, 1.5))
        costs += strictness * _LEADER_ON_MARKER * has_leader * passed
        costs += LEADER_ON_TEXT * has_leader * entered(self._texts, leaders).sum(axis=0)
        # One that runs along a curve cannot be seen.
        is_hidden = self._strokes.within(np.tile(leaders[:, 8], 2), 1.5) > 0
        costs += _ON_LINE * has_leader * is_hidden
        return Block(forms, anchor, boxes, leaders, has_leader, costs)

    def _size(self, text: str) -> Floats:
        probe = self._ax.text(0, 0, literal(text), fontsize=small_text(), transform=None)
        size: Floats = self._scale * np.array(probe.get_window_extent().size) + [0, 0.5]
        probe.remove()
        return size


def _write(ax: Axes, block: Block) -> None:
    if block.choice is None:
        return
    lines, sizes = block.forms[block.choice * len(block.forms) // len(block.boxes)]
    left, _, right, top = block.boxes[block.choice]
    bottoms = top - sizes[:, 1].cumsum()
    nearest = np.abs(bottoms + sizes[:, 1] / 2 - block.anchor[1]).argmin()
    side = np.clip((block.anchor[0] - left) / (right - left), 0, 1)  # lines keep to the point's
    for number, (line, size) in enumerate(zip(lines, sizes, strict=True)):
        offset = np.array([left + side * (right - left - size[0]), bottoms[number]]) - block.anchor
        darker = ink(0.2, line.colour)
        leader = {"arrowstyle": "-", "color": darker, "lw": 0.5, "shrinkA": 0.5, "shrinkB": 3}
        leader |= {"relpos": tuple((-offset / size).clip(0, 1)), "patchA": None}
        ax.annotate(
            literal(line.text),
            lines[0][:2],
            tuple(offset),
            textcoords="offset points",
            fontsize=small_text(),
            color=darker,
            verticalalignment="bottom",
            bbox={"pad": 0, "fill": False, "linewidth": 0},
            arrowprops=leader if block.has_leader[block.choice] and number == nearest else None,
        ).set_in_layout(False)
