"""A chart knows its rows and how to draw them: on one axes, or in a panel for each value."""

import math
import re
import textwrap
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mecsim.experiment.storage.results import Results
from mecsim.report.figures import fitting
from mecsim.report.figures.arranging import Label
from mecsim.report.figures.coinciding import coinciding, listed, sentence, widen_hidden
from mecsim.report.figures.curves import describe, fix_at_first
from mecsim.report.figures.labels import place_labels
from mecsim.report.figures.style import WIDTH, chosen_width, literal, new_figure, small_text

STACKED_HEIGHT = 5.2

_MAX_PANELS = 12
_MAX_NOTE = 300  # letters


@dataclass
class Drawn:
    """What is left to add once the figure is laid out."""

    legend: fitting.Entries = field(default_factory=dict)
    fixed: str = ""  # the values at which the other keys were held
    labels: Sequence[Label] = ()
    curves: dict[str, Line2D] = field(default_factory=dict)  # those that may hide each other


class Chart:
    panel_width = 1.5  # the least that suits it, in inches
    layout: Literal["constrained", "compressed"] = "constrained"  # of its panels
    panel_shape = 0.7  # its height over its width

    def __init__(self, results: Results, rows: pd.DataFrame, columns: Sequence[str]) -> None:
        self.results, self.rows = results, rows
        # A workload's notes, such as that its data is synthetic, stay with a picture of its scores.
        types = [column.removeprefix("type.").rpartition(".")[0] for column in columns]
        notes = [note for note in results.notes if note.startswith(tuple(f"{t}: " for t in types))]
        self.footnote = textwrap.shorten(" ".join(notes), 270)

    @abstractmethod
    def panel_keys(self) -> list[str]:
        """The keys whose values would each get a panel."""

    @abstractmethod
    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        """Draw some of the rows, to scales that suit them all."""

    def finish(self, axes: Sequence[Axes]) -> None:
        """Add what the panels share, other than a legend."""

    def polish(self, ax: Axes) -> None:
        """Adjust to the axes' final size."""


def on_axes(chart: Chart, ax: Axes, *, grow: bool = False) -> Axes:
    """Draw it all on one axes. With `grow`, a legend above it adds to the figure's height."""
    drawn, figure = chart.draw(ax, chart.rows), fitting.figure_of(ax)
    chart.finish([ax])
    if drawn.legend:
        height = fitting.add_legend(ax, drawn.legend, drawn.fixed and f"At {drawn.fixed}")
        figure.set_figheight(figure.get_figheight() + height * grow)
    elif drawn.fixed:
        ax.set_title(literal(drawn.fixed))
    _note_below(ax, tell_overlaps({"": (ax, drawn)}), chart.footnote)
    fitting.fit_text([ax])
    chart.polish(ax)
    place_labels(ax, drawn.labels)
    return ax


def as_stack(charts: Sequence[Chart], *, share_x: bool = False) -> Figure:
    """A figure of its own, with the charts one above the other."""
    if len(charts) == 1:
        return as_figure(charts[0])
    figure = new_figure(WIDTH, STACKED_HEIGHT)
    # Labels need the room that a narrow figure does not give them sideways.
    figure.set_figheight(max(figure.get_figheight(), 0.56 * rcParams["font.size"]))
    return stacked(charts, figure, share_x=share_x)


def stacked(charts: Sequence[Chart], figure: Figure, *, share_x: bool, grow: bool = True) -> Figure:
    """Draw one chart, or two of the same policies one above the other, with one legend."""
    if len(charts) == 1:
        on_axes(charts[0], figure.subplots())
        return figure
    gap = {} if share_x else {"hspace": 0.08}  # so that a label is not taken for the next's title
    axes = list(figure.subplots(len(charts), sharex=share_x, gridspec_kw=gap))
    height = figure.get_figheight()
    drawn = [chart.draw(ax, chart.rows) for chart, ax in zip(charts, axes, strict=True)]
    legend = {label: handle for each in drawn for label, handle in each.legend.items()}
    fitting.add_figure_legend(figure, legend, drawn[0].fixed and f"At {drawn[0].fixed}")
    overlaps = tell_overlaps(
        dict(zip(("Above", "Below"), zip(axes, drawn, strict=True), strict=True))
    )
    add_footnote(figure, overlaps, *dict.fromkeys(chart.footnote for chart in charts))
    if not grow:
        figure.set_figheight(height)
    for ax in axes[:-1] if share_x else ():
        ax.set_xlabel("")
    fitting.fit_text(axes)
    figure.align_ylabels(axes)
    for ax, each in zip(axes, drawn, strict=True):
        place_labels(ax, each.labels)
    return figure


def tell_overlaps(panels: Mapping[str, tuple[Axes, Drawn]]) -> str:
    """Widen the curves that others hide, and return a note that names them, by panel."""
    titles: dict[str, list[str]] = {}
    for title, (ax, drawn) in panels.items():
        if groups := coinciding(ax, drawn.curves):
            widen_hidden(drawn.curves, groups)
            titles.setdefault(sentence(groups, len(drawn.curves)), []).append(title)
    notes = [
        words if len(where) == len(panels) else f"{listed(where)}: {words}"
        for words, where in titles.items()
    ]
    notes = [re.sub(r"^all (?=\d+ curves)", "All ", note) for note in notes]
    return textwrap.shorten(" ".join(notes), _MAX_NOTE, placeholder=" …")


def add_footnote(figure: Figure, *notes: str) -> None:
    """Write below all the panels. The figure grows for it."""
    if words := " ".join(filter(None, notes)):
        note = figure.supxlabel(literal(words), fontsize=small_text())
        fitting.wrap(note, 0.95 * figure.bbox.width)
        figure.set_figheight(figure.get_figheight() + note.get_window_extent().height / figure.dpi)


def _note_below(ax: Axes, *notes: str) -> None:
    if words := " ".join(filter(None, notes)):
        below: dict[str, Any] = {"xytext": (0, -5), "textcoords": "offset points", "va": "top"}
        note = ax.annotate(literal(words), (0.5, 0), xycoords=ax.xaxis.label, ha="center", **below)
        note.set_fontsize(small_text())
        fitting.wrap(note, ax.bbox.width)


def as_figure(chart: Chart) -> Figure:
    """A figure of its own, with small panels if other keys vary."""
    parts, fixed = _panels(chart)
    if len(parts) == 1:
        figure = new_figure()
        on_axes(chart, figure.subplots(), grow=True)
        return figure
    figure, axes = _grid(len(parts), chart)
    drawn = [chart.draw(ax, rows) for ax, rows in zip(axes, parts.values(), strict=True)]
    up = axes[0].get_ylabel()
    for ax, title in zip(axes, parts, strict=True):
        ax.set(title=literal(title), ylabel="")
        if not ax.xaxis.get_tick_params().get("labelbottom", True):
            ax.set_xlabel("")
    chart.finish(axes)
    caption = ", ".join(filter(None, dict.fromkeys([*fixed, *(each.fixed for each in drawn)])))
    if legend := {label: handle for each in drawn for label, handle in each.legend.items()}:
        fitting.add_figure_legend(figure, legend, caption and f"At {caption}")
    elif caption:
        heading = figure.suptitle(literal(caption), fontsize=rcParams["axes.titlesize"])
        fitting.wrap(heading, 0.95 * figure.bbox.width)
    if chart.layout == "compressed":  # the panels may be far from the figure's edge
        for ax in axes:
            ax.set_ylabel(up * ax.yaxis.get_tick_params().get("labelleft", True))
    else:
        label = figure.supylabel(up, fontsize=rcParams["axes.labelsize"], multialignment="center")
        fitting.wrap(label, 0.8 * figure.bbox.height)
    overlaps = tell_overlaps(dict(zip(parts, zip(axes, drawn, strict=True), strict=True)))
    add_footnote(figure, overlaps, chart.footnote)
    fitting.fit_text(axes)
    for ax, each in zip(axes, drawn, strict=True):
        chart.polish(ax)
        place_labels(ax, each.labels)
    return figure


def _panels(chart: Chart) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each panel's title and rows, and a word on what had to be left out."""
    results, rows, keys, fixed = chart.results, chart.rows, chart.panel_keys(), []
    while len(keys) > 1 and len(rows.drop_duplicates(keys)) > _MAX_PANELS:
        key = keys.pop()
        rows, value = fix_at_first(rows, key)
        fixed.append(describe(results, {key: value}))
    parts = [part for _, part in rows.groupby(keys, sort=False)] if keys else [rows]
    if len(parts) > _MAX_PANELS:
        fixed.append(f"{_MAX_PANELS} of {len(parts):,} values")
        parts = [parts[round(n)] for n in np.linspace(0, len(parts) - 1, _MAX_PANELS)]
    return {describe(results, {k: part[k].iloc[0] for k in keys}): part for part in parts}, fixed


def _grid(count: int, chart: Chart) -> tuple[Figure, list[Axes]]:
    width, scale = chosen_width() or WIDTH, rcParams["font.size"] / 8
    rows = math.ceil(count / max(int(width / (chart.panel_width * scale)), 1 + (count > 3)))
    columns = math.ceil(count / rows)
    figure = new_figure()
    figure.set_layout_engine(chart.layout)
    figure.set_figheight(
        0.4 * scale + rows * np.clip(chart.panel_shape * width / columns, 1.5 * scale, 2.4)
    )
    grid = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for spare in range(count, len(grid)):
        grid[spare].remove()
        grid[spare - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, grid[:count]


class OneCaseChart(Chart):
    """A chart whose panel has room for only one policy at one point."""

    def panel_keys(self) -> list[str]:
        keys = ["policy", *self.results.axes]
        return [k for k in keys if self.rows[k].notna().all() and self.rows[k].nunique() > 1]

    def first_case(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
        """A panel's rows at the first value of each key that still varies, and those values."""
        fixed = {}
        for key in ("policy", *self.results.axes):
            if rows[key].nunique() > 1:
                rows, fixed[key] = fix_at_first(rows, key)
        return rows, fixed
