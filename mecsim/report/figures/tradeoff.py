"""One metric against another, with the Pareto front."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes

from mecsim.experiment.analysis.anonymity import LIMIT
from mecsim.experiment.analysis.selection import Where, require_metrics
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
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
from mecsim.report.figures.labels import Label
from mecsim.report.figures.style import ink, stroke

_MAX_LABELS = 40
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
        self, results: Results, x: str, y: str, where: Where, bound: str | None = None
    ) -> None:
        super().__init__(results, chosen_rows(results, [x, y], where), [x, y])
        require_metrics(filter(None, [bound]), results.all_metrics)
        self._x, self._y, self._bound = x, y, bound
        self._across, self._up = (results.glossary.scale(c, self.rows[c]) for c in (x, y))
        keys = keys_that_matter(results, self.rows, [x, y])
        shared = [key for key in keys if results.axes[key].policy is None]
        choices = [key for key in shared if is_choice(results, key)]
        self._along = [key for key in keys if key not in shared] or (choices or shared)[-1:]
        self._others = [key for key in shared if key not in self._along]
        self._worlds = [key for key in shared if not is_choice(results, key)]

    def panel_keys(self) -> list[str]:
        alone = self.rows["policy"].nunique() == 1
        return [key for key in self._others if key in self._worlds or not alone]

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        curves, fixed = curves_of(self.results, rows, self._others, self._along)
        drawn = Drawn(fixed=fixed)
        labels = [label for curve in curves for label in self._curve(ax, curve, drawn)]
        rows = pd.concat(curve.rows for curve in curves)
        points = np.column_stack([self._across(rows[self._x]), self._up(rows[self._y])])
        signs = [-1 if name.endswith(_HIGHER_IS_BETTER) else 1 for name in (self._x, self._y)]
        front = pareto_front(points * signs) * signs
        # A point in an easier world does not beat one in a harder.
        if len(front) > 1 and (rows[self._worlds].nunique() == 1).all():
            band: dict[str, Any] = {"color": ink(0.13), "linewidth": stroke(2.7), "zorder": 1}
            drawn.legend["Pareto front"] = ax.plot(*front.T, drawstyle="steps-post", **band)[0]
        fit_axis(ax.xaxis, self._across(self.rows[self._x]), self._across)
        fit_axis(ax.yaxis, self._up(self.rows[self._y]), self._up)
        ax.margins(0.1)
        if self._bound and rows[self._bound].notna().any():
            title = self.results.glossary[self._bound].title
            drawn.legend[title] = named_bound(ax, rows, self._bound, self._up)
        drawn.legend |= score_axis(ax, self._y, rows, self.rows)
        if self._y.startswith("reid_") and (above := rows[self._y] > rows[LIMIT]).any():
            ring: dict[str, Any] = {"markersize": 2 * rcParams["lines.markersize"], "zorder": 2}
            ring |= {"color": ink(0.7), "fillstyle": "none", "markeredgewidth": stroke(0.35)}
            drawn.legend["above 1/k"] = ax.plot(*points[above].T, "o", **ring)[0]
        if len(labels) > _MAX_LABELS:
            labels = [label for label in labels if (front == label[:2]).all(axis=1).any()]
        drawn.labels = labels[:_MAX_LABELS]
        return drawn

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
        for (_, row), x, y in zip(rows.iterrows(), xs, ys, strict=True):
            text = describe(self.results, {key: row[key] for key in own}) or curve.label
            # Giving tasks up saves energy and hides them, so a point that does must say so.
            if row["miss_rate"] > min(self.rows["miss_rate"].min() + 0.05, 0.5):
                text += f" ({row['miss_rate']:.0%} missed)"
            labels.append(Label(x, y, text, look["color"]))
        return labels
