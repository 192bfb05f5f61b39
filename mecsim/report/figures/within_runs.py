"""Curves from inside the runs: a series over time, the law of latency, or a metric's array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import Scale
from mecsim.experiment.analysis.selection import Where, require_metrics, rows_at
from mecsim.experiment.analysis.statistics import summarise
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.axes import fit_axis
from mecsim.report.figures.chart import Chart, Drawn
from mecsim.report.figures.curves import curves_of, ends
from mecsim.report.figures.style import stroke

TABLE_ALONG = {"time_s": "series", "latency_s": "latency", "index": "arrays"}

_MARKS = 10  # on each curve, so that it can be told in grey
_MAX_STEPS = 400


def columns_along(results: Results, x: str) -> list[str]:
    """What can be drawn against one of `TABLE_ALONG`."""
    table, labels = getattr(results, TABLE_ALONG[x]), (*results.axes, "policy", "replication", x)
    return [name for name in table if name not in labels]


class Profile(Chart):
    def __init__(self, results: Results, x: str, y: str, where: Where) -> None:
        if (table := getattr(results, TABLE_ALONG[x])).empty:
            advice = (
                "Run the scenario again to get one" if x == "latency_s" else "No metric gave one"
            )
            raise InputError(f"these results have no table of {TABLE_ALONG[x]}. {advice}.")
        require_metrics([y], columns_along(results, x), "series")
        table, point = rows_at(table, results.axes, where), [*results.axes, "policy"]
        if x == "latency_s":
            table = pd.concat(
                _on_common_steps(rows, point)
                for _, rows in table.groupby(point, sort=False, dropna=False)
            )
        rows = summarise(table, [*point, x], [y])
        rows = rows[rows.groupby(point, dropna=False)[y].transform("count") > 0].copy()
        if rows.empty:
            raise InputError(f"no run has a value for {y}.")
        super().__init__(results, rows, [y])
        self._x, self._y = x, y
        self._across, self.up = (results.glossary.scale(c, rows[c]) for c in (x, y))
        if x == "latency_s":
            rows[["share_low", "share_high"]] = rows[["share_low", "share_high"]].clip(0, 1)
            self.up = Scale("Finished tasks, cumulative", "%", 100)

    def panel_keys(self) -> list[str]:
        shared = [key for key, axis in self.results.axes.items() if axis.policy is None]
        shared = [key for key in shared if self.rows[key].nunique() > 1]
        return shared[1:] if self.rows["policy"].nunique() == 1 else shared

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        curves, fixed = curves_of(self.results, rows, list(self.results.axes), [self._x])
        drawn, is_law = Drawn(fixed=fixed), self._x == "latency_s"
        for number, curve in enumerate(curves):
            own = curve.rows.sort_values(self._x)
            xs, (low, mean, high) = (
                self._across(own[self._x]),
                ends(self.results, own, self._y, self.up),
            )
            # Staggered, so that curves that coincide still show each one's marker.
            spacing = max(len(xs) // _MARKS, 1)
            look: dict[str, Any] = {
                "markevery": (number * spacing // len(curves), spacing),
                "markersize": 0.8 * rcParams["lines.markersize"],
                "linewidth": stroke(0.73),
                "drawstyle": "steps-post" if is_law else "default",
            }
            line = ax.plot(xs, mean, **curve.look, **look)[0]
            drawn.legend[curve.label] = drawn.curves[curve.label] = line
            band: dict[str, Any] = {
                "color": curve.look["color"],
                "step": "post" if is_law else None,
            }
            ax.fill_between(xs, low, high, alpha=0.18, linewidth=0, **band)
        xs = self._across(self.rows[self._x])
        if is_law:  # by the bulk of the law, and not by one very quick task
            bulk = xs[self.rows[self._y].between(0.1, 0.99).to_numpy()]
            is_narrow = not len(bulk) or bulk.max() < 25 * bulk.min()
            fit_axis(ax.xaxis, xs, self._across, linear=is_narrow)
        else:
            fit_axis(ax.xaxis, xs, self._across, swept=True, linear=True)
        fit_axis(ax.yaxis, self.up(self.rows[self._y]), self.up, linear=True)
        return drawn


def _on_common_steps(rows: pd.DataFrame, point: Sequence[str]) -> pd.DataFrame:
    """One point's replications have steps of their own, so read each law at all of them."""
    steps = np.unique(rows["latency_s"])
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _MAX_STEPS).round().astype(int))]
    shares = [
        np.append(0, run["share"])[np.searchsorted(run["latency_s"], steps, side="right")]
        for _, run in rows.groupby("replication")
    ]
    table = rows[list(point)].iloc[np.zeros(len(shares) * len(steps), int)]
    return table.assign(latency_s=np.tile(steps, len(shares)), share=np.concatenate(shares))
