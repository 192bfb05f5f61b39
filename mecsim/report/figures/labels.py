"""Labels beside points. Every place around a point has a cost, and the cheapest is taken."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.geometry import Tally, along, crossings, entered, gaps, overlaps
from mecsim.report.figures.style import ink, literal, small_text

# Lengths are in points.
_REACHES = (7, 12, 17, 24, 33, 44, 58, 76)  # from a point to its label
_ANGLES = np.radians(np.arange(0, 360, 15))
_SAME_POINT = 1.5
_MARKER = 4  # the radius that a marker needs
_NEIGHBOURS = 20  # points this near are read together
_MAX_LINES = 6  # of coinciding points' labels, past which they run on as a paragraph
_ROUNDS = 4
_CROWD = 25  # more points or labels than are worth weighing with care
_MAX_PAIRS, _PAIRED_TRIES = 3, 12  # in a round, and the places tried for each

# A cost of 1 is as bad as one more point of distance.
_UNREADABLE = 10_000  # on other text, or outside the axes
_ON_MARKER = 400
_LEFT_OUT = 250
_AMBIGUOUS = 200  # it might be another point's, and is too near for its leader to be plain
_LEADER_ON_TEXT = 250
_LEADER_ON_MARKER = 75
_ON_LINE = 50
_LEADERS_CROSS = 80
_SWAPPED = 170  # with a near neighbour, whose label it would seem to be
_BROKEN = 15  # onto two lines
_LEADER = 6
_STRICTER = 3  # about distance and others' markers, if the label could be left out
_NEARER_ANOTHER = 50
_BY_ANOTHER = 12  # for each point of distance by which it crowds another's marker


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: Any
    in_full: str = ""  # if the text leaves out the policy, which another of its labels names


@dataclass(eq=False)
class _Block:
    """The labels of one place, one above the other, with all the places that they might take."""

    forms: list[tuple[list[Label], Floats]]  # ways to write it: the lines, and their sizes
    anchor: Floats
    boxes: Floats  # for one form after another
    leaders: Floats  # points along the line to each box
    has_leader: Any
    costs: Floats  # other than those of meeting other labels
    choice: int | None = None

    @property
    def is_needed(self) -> bool:
        return _names_a_policy(self.forms[0][0])


def _names_a_policy(lines: list[Label]) -> bool:
    return not all(line.in_full for line in lines)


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
    _arrange(blocks)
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

    def block(self, lines: list[Label], anchor: Floats) -> _Block:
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
        others = others[np.hypot(*(others - anchor).T).argsort()[:_CROWD]]
        passed = np.hypot(*(leaders[:, :, None] - others).T).min(axis=1).T
        spared = np.minimum(np.hypot(*(others - anchor).T) - 0.5, _MARKER)
        strictness = 1 if _names_a_policy(lines) else _STRICTER
        costs = strictness * reach + _LEADER * has_leader
        costs += _BROKEN * (np.arange(len(boxes)) >= each)
        costs += _UNREADABLE * (boxes[:, 2:] > self._frame[2:]).any(axis=1)
        costs += _UNREADABLE * overlaps(boxes, self._texts)
        costs += _ON_MARKER * (gaps(boxes, self._markers) < _MARKER + 1).sum(axis=1)
        costs += _AMBIGUOUS * is_ambiguous
        costs += strictness * _NEARER_ANOTHER * (nearest < np.minimum(reach, 2 * _MARKER))
        costs += _BY_ANOTHER * (2.5 * _MARKER - nearest).clip(0)
        costs += _ON_LINE * np.sqrt(self._strokes.within(boxes, 1.5))
        costs += strictness * _LEADER_ON_MARKER * has_leader * (passed < spared).sum(axis=1)
        costs += _LEADER_ON_TEXT * has_leader * entered(self._texts, leaders).sum(axis=0)
        # One that runs along a curve cannot be seen.
        is_hidden = self._strokes.within(np.tile(leaders[:, 8], 2), 1.5) > 0
        costs += _ON_LINE * has_leader * is_hidden
        return _Block(forms, anchor, boxes, leaders, has_leader, costs)

    def _size(self, text: str) -> Floats:
        probe = self._ax.text(0, 0, literal(text), fontsize=small_text(), transform=None)
        size: Floats = self._scale * np.array(probe.get_window_extent().size) + [0, 0.5]
        probe.remove()
        return size


def _arrange(blocks: list[_Block]) -> None:
    """Move each label in turn to its best place, which may free a better one for another."""
    tried: set[tuple[_Block, _Block]] = set()
    for _ in range(_ROUNDS if len(blocks) <= _CROWD else 1):
        before = [block.choice for block in blocks]
        for block in blocks:
            _move(block, blocks)
        # Each pair gets one try, and a hopeless crowd is not worth the time of many.
        tangled = (pair for pair in combinations(blocks, 2) if _are_tangled(*pair))
        for one, other in islice((pair for pair in tangled if pair not in tried), _MAX_PAIRS):
            _move_both(one, other, blocks)
            tried.add((one, other))
        if before == [block.choice for block in blocks]:
            return


def _move(block: _Block, blocks: list[_Block]) -> float:
    """Put a label in its best place, or leave it out. Return what that costs."""
    costs = _costs_among(block, blocks)
    is_kept = block.is_needed or costs.min() < _LEFT_OUT
    block.choice = int(costs.argmin()) if is_kept else None
    return float(costs.min()) if is_kept else _LEFT_OUT


def _are_tangled(one: _Block, other: _Block) -> bool:
    """Whether their leaders cross, or the labels are not in their points' order."""
    if one.choice is None or other.choice is None:
        return False
    cross = crossings(one.leaders[[one.choice]], other.leaders[[other.choice]])
    return bool(cross[0] or _swapped(one, [(other, other.choice)])[one.choice])


def _swapped(block: _Block, placed: list[tuple[_Block, int]]) -> Any:
    """For each place, the near neighbours with which it would be in the opposite order."""
    middles, count = (block.boxes[:, :2] + block.boxes[:, 2:]) / 2, np.zeros(len(block.boxes))
    for other, n in placed:
        if np.hypot(*(way := other.anchor - block.anchor)) < _NEIGHBOURS:
            count += ((other.boxes[n, :2] + other.boxes[n, 2:]) / 2 - middles) @ way < 0
    return count


def _move_both(one: _Block, other: _Block, blocks: list[_Block]) -> None:
    """Two labels in each other's places cannot change them one at a time."""
    other.choice, tries = None, []
    costs = _costs_among(one, blocks)
    for place in costs.argsort(kind="stable")[:_PAIRED_TRIES]:
        one.choice = int(place)
        tries.append((costs[place] + _move(other, blocks), one.choice, other.choice))
    _, one.choice, other.choice = min(tries, key=lambda each: each[0])


def _costs_among(block: _Block, blocks: list[_Block]) -> Floats:
    placed = [(b, b.choice) for b in blocks if b is not block and b.choice is not None]
    boxes = np.reshape([other.boxes[n] for other, n in placed], (-1, 4))
    costs: Floats = block.costs + _UNREADABLE * overlaps(block.boxes, boxes)
    costs += _LEADER_ON_TEXT * block.has_leader * entered(boxes, block.leaders).sum(axis=0)
    costs += _SWAPPED * _swapped(block, placed)
    if drawn := [other.leaders[n] for other, n in placed if other.has_leader[n]]:
        leaders = np.array(drawn)
        costs += _LEADER_ON_TEXT * entered(block.boxes, leaders).sum(axis=1)
        costs += _LEADERS_CROSS * block.has_leader * crossings(block.leaders, leaders)
    return costs


def _write(ax: Axes, block: _Block) -> None:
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
