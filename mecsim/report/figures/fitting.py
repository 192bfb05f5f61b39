"""Makes a figure's legend, titles and ticks fit, whatever its size and font."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator
from matplotlib.transforms import Bbox

from mecsim.report.figures.style import NARROW, is_set, literal

Entries = dict[str, Artist]  # of a legend, by label

_LONGEST_NAME = 26  # characters on a line
_PASSES = 4


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure
    return figure


def name(text: str, letters: int = _LONGEST_NAME) -> str:
    return literal(textwrap.fill(text, letters) or text)


def add_legend(ax: Axes, entries: Entries, caption: str = "") -> float:
    """Put a legend where it covers no data. Return the inches of height that it takes."""
    figure, box = figure_of(ax), ax.get_window_extent()
    spec = ax.get_subplotspec()
    columns = spec.get_gridspec().ncols / len(spec.colspan) if spec else 1
    room = ax.figure.bbox.width / columns if spec else box.width
    handles, names = list(entries.values()), [name(text, 40) for text in entries]
    is_above = room < NARROW * figure.dpi and not is_set("legend.loc")
    if is_above:
        # The axes' own width is not known until the figure is laid out.
        where = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
        legend = _in_rows(ax, entries, 0.8 * room, caption, where)
    elif is_set("legend.loc"):
        legend = ax.legend(handles, names)
    else:
        legend = ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1))
    if caption and not is_above:
        ax.set_title(literal(caption))
    return float(legend.get_window_extent().height / figure.dpi) if is_above else 0


def add_figure_legend(figure: Figure, entries: Entries, caption: str = "") -> None:
    """One legend above all the panels, for which the figure grows."""
    where = {"loc": "outside upper center"}
    legend = _in_rows(figure, entries, 0.97 * figure.bbox.width, caption, where)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def _in_rows(
    parent: Axes | Figure, entries: Entries, room: float, caption: str, where: dict[str, Any]
) -> Legend:
    """A legend with the fewest rows that fit some pixels of width."""
    tight = {"columnspacing": 1.1, "handletextpad": 0.5, "handlelength": 1.8, "borderaxespad": 0.2}
    where = where | {key: value for key, value in tight.items() if not is_set(f"legend.{key}")}
    for rows in range(1, len(entries) + 1):
        columns = -(-len(entries) // rows)
        legend = parent.legend(entries.values(), map(name, entries), ncols=columns, **where)
        if columns == 1 or legend.get_window_extent().width <= room:
            break
        legend.remove()
    if caption:
        legend.set_title(literal(caption))
        wrap(legend.get_title(), room)
    return legend


def fit_text(axes: Sequence[Axes]) -> None:
    """Wrap titles that are longer than their axes, and thin or slant ticks that collide."""
    for _ in range(_PASSES):
        _lay_out(axes)
        changes = [_part_ticks(axis) for ax in axes for axis in (ax.xaxis, ax.yaxis)]
        for ax in axes:
            width, height = ax.bbox.size
            changes += [wrap(ax.title, width), wrap(ax.xaxis.label, 1.04 * width)]
            changes.append(wrap(ax.yaxis.label, 1.08 * height))
        if not any(changes):
            return
    _lay_out(axes)


def _lay_out(axes: Sequence[Axes]) -> None:
    figure = figure_of(axes[0])
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        return
    for ax in axes:  # nothing else will keep its legend and labels on the page
        spec, page = ax.get_subplotspec(), ax.figure.bbox.padded(-2)
        if spec and (inked := ax.get_tightbbox()):
            over = (page.get_points() - inked.get_points()) / page.size
            inward = over.clip([[0], [-0.3]], [[0.3], [0]])
            ax.set_position(Bbox(ax.get_position().get_points() + inward))
            ax.set_in_layout(True)


def wrap(text: Text, room: float) -> bool:
    """Break a text into even lines that fit some pixels. Return whether it had to be."""

    def fits() -> bool:
        return bool(text.get_window_extent().size[int(text.get_rotation() == 90)] <= room)

    if not text.get_text() or fits():
        return False
    before, words = text.get_text(), text.get_text().replace("\n", " ")
    shortest = min(max(map(len, words.split())), _LONGEST_NAME)
    # For each number of lines, the narrowest wrapping that has so many.
    wrappings = (textwrap.wrap(words, n) for n in range(len(words), shortest - 1, -1))
    for lines in {len(lines): lines for lines in wrappings}.values():
        text.set_text("\n".join(lines))
        if fits():
            break
    return text.get_text() != before


def _part_ticks(axis: Axis) -> bool:
    low, high = sorted(axis.get_view_interval())
    pairs = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    ticks = {place: label for place, label in pairs if low <= place <= high and label.get_text()}
    shown = list(ticks.values())
    if not _collide(shown, is_across=isinstance(axis, XAxis)):
        return False
    locator = axis.get_major_locator()
    if isinstance(locator, FixedLocator):
        if isinstance(axis, XAxis) and not shown[0].get_rotation():
            for label in shown:
                label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
            return True
        axis.set_ticks(list(ticks)[::2], [label.get_text() for label in shown[::2]])
    elif isinstance(locator, LogLocator):
        locator.set_params(subs=(1,), numticks=max(len(shown) // 2 + 1, 3))
    elif isinstance(locator, MaxNLocator):
        locator.set_params(nbins=max(len(shown) // 2, 2))
    return True


def _collide(labels: Sequence[Text], *, is_across: bool) -> bool:
    if len(labels) < 2:
        return False
    em = rcParams["font.size"] * labels[0].figure.dpi / 72
    if labels[0].get_rotation():
        lines = max(label.get_text().count("\n") for label in labels) + 1
        ends = sorted(label.get_window_extent().x1 for label in labels)
        return any(right - left < 1.5 * em * lines for left, right in pairwise(ends))
    boxes = [label.get_window_extent().padded(0.2 * em * is_across, 0) for label in labels]
    return any(one.overlaps(other) for one, other in pairwise(boxes))
