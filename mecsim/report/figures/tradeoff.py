"""One metric against another, with the Pareto front."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mecsim.experiment.analysis.anonymity import LIMIT
from mecsim.experiment.analysis.selection import Where, require_metrics
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.arranging import Label
from mecsim.report.figures.axes import fit_axis
from mecsim.report.figures.bounds import named_bound, score_axis
from mecsim.report.figures.chart import Chart, Drawn
from mecsim.report.figures.curves import (
    Curve,
    chosen_rows,
    curves_of,
    describe,
    ends,
    keys_that_matter,
)
from mecsim.report.figures.fitting import Entries
from mecsim.report.figures.style import ink, stroke
from mecsim.report.figures.time_axis import TimeAxis

FRONT = "Pareto front"

_MAX_LABELS = 40  # past which only the front's points and each policy's first have one
_CROWD = 10  # points
_LABEL_ROOM = 0.75  # in inches
_CEILING = 0.98
_HIGHER_IS_BETTER = (".accuracy", "privacy_index", "offload_rate", "fairness")


def pareto_front(points: Floats) -> Floats:
    """The points that no other beats on both coordinates, where lower is better, by rising x."""
    ordered = points[np.lexsort((points[:, 1], points[:, 0]))]
    best_before = np.minimum.accumulate(np.append(np.inf, ordered[:-1, 1]))
    front: Floats = ordered[ordered[:, 1] < best_before]
    return front


def is_choice(results: Results, key: str) -> bool:
    """Whether a key is a setting that one chooses, and not the world that one meets."""
    types = results.scenario["tasks"]["types"]
    name, _, option = key.removeprefix("tasks.types.").rpartition(".")
    if isinstance(types, dict) and "workload" in types.get(name, {}):
        return option not in ("deadline", "drop_cost", "weight")
    return key.startswith(("privacy.", "policies."))


class Tradeoff(Chart):
    panel_width = 2.6

    def __init__(
        self,
        results: Results,
        x: str,
        y: str,
        where: Where,
        bound: str | None = None,
        *,
        beside: str | None = None,
    ) -> None:
        """`beside` is the metric of the headline's other panel, which has the same curves."""
        super().__init__(results, chosen_rows(results, [x, y], where), [x, y])
        require_metrics(filter(None, [bound]), results.all_metrics)
        self._x, self._y, self._bound, self._is_paired = x, y, bound, bool(beside)
        self._times = [
            TimeAxis.of(results, self.rows, x, is_x=True),
            TimeAxis.of(results, self.rows, y),
        ]
        for time in filter(None, self._times):
            self.rows = time.placed(self.rows)
        self._across, self._up = (
            time.scale if time else results.glossary.scale(column, self.rows[column])
            for time, column in zip(self._times, (x, y), strict=True)
        )
        keys = keys_that_matter(results, self.rows, [x, y, *filter(None, [beside])])
        shared = [key for key in keys if results.axes[key].policy is None]
        choices = [key for key in shared if is_choice(results, key)]
        self._along = [key for key in keys if key not in shared] or (choices or shared)[-1:]
        self._others = [key for key in shared if key not in self._along]
        self._worlds = [key for key in shared if not is_choice(results, key)]

    def panel_keys(self) -> list[str]:
        alone = self.rows["policy"].nunique() == 1
        return [key for key in self._others if key in self._worlds or not alone]

    def retitle(self, title: str) -> None:
        self._up = replace(self._up, title=title)

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        curves, fixed = curves_of(self.results, rows, self._others, self._along)
        drawn = Drawn(fixed=fixed)
        labels = [label for curve in curves for label in self._curve(ax, curve, drawn)]
        rows = pd.concat(curve.rows for curve in curves)
        points = np.column_stack([self._across(rows[self._x]), self._up(rows[self._y])])
        signs = [
            -1 if time or name.endswith(_HIGHER_IS_BETTER) else 1
            for time, name in zip(self._times, (self._x, self._y), strict=True)
        ]
        front = pareto_front(points * signs) * signs
        # A point in an easier world does not beat one in a harder.
        if len(front) > 1 and (rows[self._worlds].nunique() == 1).all():
            # Halos, since any line from one to the next may pass through points that they beat.
            halo = {"color": ink(0.17), "markeredgewidth": 0, "zorder": 1, "label": FRONT}
            drawn.legend[FRONT] = _circles(ax, front, 2.4, halo)
        ax.margins(0.1)
        sides = (ax.xaxis, self._x, self._across), (ax.yaxis, self._y, self._up)
        for time, (axis, column, shown) in zip(self._times, sides, strict=True):
            if time:
                time.fit(ax)
                drawn.legend |= time.mark_bounds(ax, rows, *points.T)
            else:
                fit_axis(axis, shown(self.rows[column]), shown)
        if len(self.rows) > _CROWD and not self._times[0] and self._across.unit != "%":
            self._make_room_for_labels(ax)
        drawn.legend |= self._bounds(ax, rows, points)
        if len(labels) > _MAX_LABELS:
            named = [label for label in labels if not label.in_full]
            best = [at for at in labels if at.in_full and (front == at[:2]).all(axis=1).any()]
            labels = named + best[: max(_MAX_LABELS - len(named), 0)]
        drawn.labels = labels
        return drawn

    def _bounds(self, ax: Axes, rows: pd.DataFrame, points: Floats) -> Entries:
        legend = Entries()
        if self._bound and rows[self._bound].notna().any():
            title = self.results.glossary[self._bound].title
            legend[title] = named_bound(ax, rows, self._bound, self._up)
        legend |= score_axis(ax, self._y, rows, self.rows)
        if self._y.startswith("reid_") and (above := rows[self._y] > rows[LIMIT]).any():
            ring = {"color": ink(0.7), "fillstyle": "none", "markeredgewidth": stroke(0.35)}
            legend["above 1/k"] = _circles(ax, points[above], 2, ring)
        return legend

    def _curve(self, ax: Axes, curve: Curve, drawn: Drawn) -> list[Label]:
        rows = curve.rows.drop_duplicates([self._x, self._y])  # a key may leave this policy alone
        (left, xs, right), (low, ys, high) = (
            ends(self.results, rows, column, shown)
            for column, shown in ((self._x, self._across), (self._y, self._up))
        )
        own = [key for key in self._along if rows[key].nunique() > 1]
        look: dict[str, Any] = curve.look | ({} if len(own) == 1 else {"linestyle": "none"})
        drawn.legend[curve.label] = ax.plot(xs, ys, **look, linewidth=stroke(0.8), zorder=3)[0]
        errors: dict[str, Any] = {
            "xerr": np.nan_to_num([xs - left, right - xs]).clip(0),
            "yerr": np.nan_to_num([ys - low, high - ys]).clip(0),
        }
        ax.errorbar(xs, ys, **errors, fmt="none", ecolor=look["color"], elinewidth=stroke(0.47))
        labels = []
        for number, ((_, row), x, y) in enumerate(zip(rows.iterrows(), xs, ys, strict=True)):
            values = describe(self.results, {key: row[key] for key in own})
            # Giving tasks up saves energy and hides them, so a point that does must say so.
            gives_up = row["miss_rate"] > min(self.rows["miss_rate"].min() + 0.05, 0.5)
            # A pair of panels says each thing once, in the one that has room for it.
            is_said = self._is_paired and self._times[1]
            missed = f" ({row['miss_rate']:.0%} missed)" if gives_up and not is_said else ""
            in_full = ", ".join(filter(None, [curve.label, values])) + missed
            if number == xs.argmin():  # the cheapest point speaks for the curve
                labels.append(Label(x, y, in_full, look["color"]))
            elif missed or not (self._is_paired and self._is_at_ceiling(row)):
                labels.append(Label(x, y, values + missed, look["color"], in_full))
        return labels

    def _is_at_ceiling(self, row: "pd.Series[Any]") -> bool:
        return bool(row[f"{self._y}_reached"] == 0 if self._times[1] else row[self._y] >= _CEILING)

    def _make_room_for_labels(self, ax: Axes) -> None:
        """The dearest points crowd the right edge, where a label cannot go beside its point."""
        scale = ax.xaxis.get_transform()
        places = scale.transform(self._across(self.rows[self._x]))
        share = _LABEL_ROOM / (1 + 2 * self._is_paired) / (ax.bbox.width / ax.figure.dpi)
        farthest = scale.inverted().transform([places.max() + min(share, 0.3) * np.ptp(places)])
        ax.update_datalim([(farthest[0], 0)], updatey=False)
        ax.autoscale_view(scaley=False)


def _circles(ax: Axes, points: Floats, size: float, look: dict[str, Any]) -> Line2D:
    return ax.plot(*points.T, "o", markersize=size * rcParams["lines.markersize"], **look)[0]
