"""A metric against one swept key, or as a heat map over two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, require_key, require_metrics
from mecsim.experiment.analysis.watch_times import watch_columns
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.axes import fit_axis, name_ticks
from mecsim.report.figures.bounds import named_bound, score_axis
from mecsim.report.figures.chart import Chart, Drawn
from mecsim.report.figures.curves import (
    Curve,
    chosen_rows,
    curves_of,
    describe,
    ends,
    fix_at_first,
    keys_that_matter,
)
from mecsim.report.figures.fitting import Entries, figure_of, wrap
from mecsim.report.figures.style import literal, readable_on, small_text, stroke
from mecsim.report.figures.time_axis import TimeAxis

_MAX_NUMBERED = 8  # cells along a side of a heat map


class MetricChart(Chart):
    def __init__(
        self, results: Results, x: str, y: str, where: Where, bound: str | None = None
    ) -> None:
        require_key(results.axes, x)
        super().__init__(results, chosen_rows(results, [y], where), [y])
        require_metrics(filter(None, [bound]), results.all_metrics)
        self._x, self._y, self._bound = x, y, bound
        self._values = list(self.rows[x].dropna().unique())
        if not self._values:
            raise InputError(f"no run that has a value for {y} has one for {x}.")
        self._is_numeric = x in results.axes and results.axes[x].kind == "number"
        self._across, self._up = (results.glossary.scale(c, self.rows[c]) for c in (x, y))
        self._time = TimeAxis.of(results, self.rows, y)
        if self._time:
            self.rows, self._up = self._time.placed(self.rows), self._time.scale
        self._others = [key for key in keys_that_matter(results, self.rows, [y]) if key != x]

    def panel_keys(self) -> list[str]:
        shared = [key for key in self._others if self.results.axes[key].policy is None]
        # With one policy, the colours are free for the first key.
        return shared[1:] if self.rows["policy"].nunique() == 1 else shared

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        curves, fixed = curves_of(self.results, rows, self._others, [self._x])
        drawn = Drawn(fixed=fixed)
        bounds = [self._curve(ax, curves, number, drawn) for number in range(len(curves))]
        drawn.legend |= {label: key for each in bounds for label, key in each.items()}
        if self._is_numeric:
            fit_axis(ax.xaxis, self._across(self._values), self._across, swept=True)
        else:
            name_ticks(ax.xaxis, [self._across.text(value) for value in self._values])
            ax.set(xlim=(-0.5, len(self._values) - 0.5), xlabel=literal(self._across.label))
        low, mean, _ = ends(self.results, self.rows, self._y, self._up)
        if self._time:
            self._time.fit(ax)
        else:
            fit_axis(ax.yaxis, [*mean, *low[low > 0]], self._up, linear=bool((low <= 0).any()))
        along = (self._x, self._across) if self._is_numeric else None
        if self._bound and rows[self._bound].notna().any():
            title = self.results.glossary[self._bound].title
            drawn.legend[title] = named_bound(ax, rows, self._bound, self._up, along)
        drawn.legend |= score_axis(ax, self._y, rows, self.rows, along)
        return drawn

    def _curve(self, ax: Axes, curves: list[Curve], number: int, drawn: Drawn) -> Entries:
        """Draw one curve. Return the legend's entry for its lower bounds, if it has any."""
        x, look, own = self._x, curves[number].look, curves[number].rows.sort_values(self._x)
        low, mean, high = ends(self.results, own, self._y, self._up)
        if own[x].isna().all():  # another policy's option, which changes nothing for this one
            line = ax.axhline(mean[0], **look, linewidth=stroke(0.8), markevery=[1])
            line.set_data([0, 0.03 + 0.03 * number, 1], [mean[0]] * 3)
        elif self._is_numeric:
            line = ax.plot(self._across(own[x]), mean, **look, markevery=len(own) // 20 + 1)[0]
            ax.fill_between(self._across(own[x]), low, high, color=look["color"], alpha=0.18, lw=0)
        else:
            beside = [n for n, other in enumerate(curves) if other.rows[x].isin(own[x]).any()]
            shift = 0.5 * ((beside.index(number) + 0.5) / len(beside) - 0.5)
            places = [self._values.index(value) + shift for value in own[x]]
            unjoined: dict[str, Any] = look | {"linestyle": "none"}
            line = ax.plot(places, mean, **unjoined)[0]
            ax.vlines(places, low, high, color=look["color"], linewidth=stroke(0.67))
        drawn.legend[curves[number].label] = drawn.curves[curves[number].label] = line
        if not self._time:
            return {}
        if own[x].isna().all():
            return self._time.mark_bounds(ax, own[:1], [self._middle()], mean[:1])
        return self._time.mark_bounds(ax, own, line.get_xdata(), mean)

    def _middle(self) -> float:
        places = self._across(self._values) if self._is_numeric else range(len(self._values))
        return float(np.median(places))


class Heatmap(Chart):
    """A panel for each policy. On one axes, it is of the last policy for which the value varies."""

    panel_width = 1.8

    def __init__(self, results: Results, x: str, y: str, value: str, where: Where) -> None:
        require_key(results.axes, x)
        require_key(results.axes, y)
        rows = chosen_rows(results, [value], where).dropna(subset=[x, y])
        if x == y or rows.empty:
            raise InputError("a heat map needs two different keys that vary for one policy.")
        self._fixed = {}
        for key in results.axes:
            if key not in (x, y) and rows[key].notna().any():
                rows, self._fixed[key] = fix_at_first(rows, key)
        super().__init__(results, rows, [value])
        self._x, self._y, self._value = x, y, value
        if value in watch_columns(results.metrics) and rows[value].isna().any():
            self.footnote = "A blank cell has no mean, since some or all of its runs ended first."
        self._shade, self._range = results.glossary.scale(value, rows[value]), Normalize()

    def panel_keys(self) -> list[str]:
        return [] if "policy" in (self._x, self._y) else ["policy"]

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        title, scaled = self._fixed, self.rows
        if self.panel_keys() and rows is self.rows:
            distinct = rows.groupby("policy", sort=False)[self._value].nunique()
            policy = (list(distinct.index[distinct > 1]) or list(distinct.index))[-1]
            title, rows = {"policy": policy} | title, rows[rows["policy"] == policy]
            scaled = rows
        self._range.autoscale(np.ma.masked_invalid(self._shade(scaled[self._value])))
        if not self._range.scaled() or self._range.vmin == self._range.vmax == 0:
            self._range.vmin, self._range.vmax = 0, 1
        table = rows.pivot(index=self._y, columns=self._x, values=self._value).reindex(
            index=self.rows[self._y].drop_duplicates().sort_values(),
            columns=self.rows[self._x].drop_duplicates().sort_values(),
        )
        cells = self._shade(table)
        image = ax.imshow(cells, origin="lower", aspect="auto", norm=self._range)
        for axis, values in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
            side = self.results.glossary.scale(str(values.name), values)
            name_ticks(axis, [side.text(v).removesuffix(f" {side.unit}") for v in values])
            axis.set_label_text(literal(side.label))
        if max(cells.shape) <= _MAX_NUMBERED:
            colours = image.to_rgba(cells)
            for row, column in np.argwhere(~np.isnan(cells)):
                text = ax.text(column, row, f"{cells[row, column]:.3g}", ha="center", va="center")
                text.set(color=readable_on(colours[row, column]), fontsize=small_text())
        ax.grid(False)
        return Drawn(fixed=describe(self.results, title))

    def finish(self, axes: Sequence[Axes]) -> None:
        figure, label = figure_of(axes[0]), literal(self._shade.label)
        parent = axes[0] if len(axes) == 1 else axes
        aspect = 20 * max(figure.get_figheight() / 3, 1)
        bar = axes[0].figure.colorbar(axes[0].images[-1], ax=parent, label=label, aspect=aspect)
        wrap(bar.ax.yaxis.label, 0.95 * bar.ax.bbox.height)

    def polish(self, ax: Axes) -> None:
        """Leave the numbers out where they do not fit their cells."""
        cell = np.divide(ax.bbox.size, ax.images[-1].get_size()[::-1])
        numbers = [text for text in ax.texts if text.get_transform() == ax.transData]
        if any((text.get_window_extent().size > 0.95 * cell).any() for text in numbers):
            for text in numbers:
                text.remove()
