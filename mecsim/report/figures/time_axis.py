"""An axis of the time to be named, which some runs were too short to measure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path

from mecsim.experiment.analysis.watch_times import watch_columns, watched_column
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.axes import WIDE, fit_axis
from mecsim.report.figures.fitting import Entries
from mecsim.report.figures.style import current_design, ink, small_text, stroke

NEVER = "not in this run"
AT_LEAST = "lower bound"

_BAND = 0.24  # of the axis
_MARGIN = 0.1  # likewise, on each side of the times
_ARROW = 12  # points


def reached(rows: pd.DataFrame, column: str) -> Any:
    """The share of each row's replications in which the time was measured."""
    return rows[f"{column}_reached"].to_numpy(float)


class TimeAxis:
    """Puts a time that no replication reached in a band apart, which is not to scale.

    One that only some reached has no mean, so it is put at its lower bound, with an arrow.
    """

    def __init__(self, results: Results, rows: pd.DataFrame, column: str, *, is_x: bool) -> None:
        self._column, self._is_x = column, is_x
        watched = rows[watched_column(results.metrics)]
        times = rows.loc[reached(rows, column) > 0, f"{column}_at_least"]
        self._longest = watched.max()
        self._has_band, self._words = len(times) < len(rows), NEVER
        if np.allclose(watched, watched.iloc[0], atol=0):
            self._words += f" of {results.glossary.scale(column, watched).text(watched.iloc[0])}"
        low, high = (times.min(), times.max()) if len(times) else (0, self._longest)
        self.scale = results.glossary.scale(column, [high])
        wish = current_design().log_x if is_x else current_design().log_y
        self._is_log = bool(low > 0 and (high > WIDE * low if wish is None else wish))
        # An interval is given room only so far, since few replications make it very wide.
        lowest = np.clip(np.fmin(rows[f"{column}_low"].min(), low), 0.8 * low, low)
        highest = np.clip(np.fmax(rows[f"{column}_high"].max(), high), high, 1.25 * high)
        self._ends = (lowest, highest) if highest > 1.01 * lowest else (low / 2, 1.5 * high)

    @classmethod
    def of(
        cls, results: Results, rows: pd.DataFrame, column: str, *, is_x: bool = False
    ) -> "TimeAxis | None":
        """None for any other kind of column."""
        is_time = column in watch_columns(results.metrics)
        return cls(results, rows, column, is_x=is_x) if is_time else None

    def placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, with the place of each on this axis instead of its mean."""
        bounds = rows[f"{self._column}_at_least"]
        places = bounds.where(reached(rows, self._column) > 0, self._at(1 - 0.6 * _BAND))
        ends = [f"{self._column}_low", f"{self._column}_high"]
        rows = rows.assign(**{self._column: places})
        rows[ends] = rows[ends].clip(0, self._at(1 - _BAND * self._has_band))  # out of the band
        return rows

    def _at(self, share: float) -> float:
        """The time, in seconds, at some share of the way along the axis."""
        low, high = self._ends
        part = (share - _MARGIN) / (1 - 2 * _MARGIN - _BAND * self._has_band)
        return float(low * (high / low) ** part if self._is_log else low + (high - low) * part)

    def fit(self, ax: Axes) -> None:
        """Scale the axis, and draw the band."""
        axis = ax.xaxis if self._is_x else ax.yaxis
        low, edge, high = self.scale([self._at(s) for s in (0, 1 - _BAND * self._has_band, 1)])
        fit_axis(axis, self.scale(self._ends), self.scale, log=self._is_log)
        set_limits: Any = ax.set_xlim if self._is_x else ax.set_ylim
        set_limits(low, high)
        last = min(edge, self.scale(self._longest))
        ticks = axis.get_major_locator().tick_values(low, edge)
        axis.set_ticks([tick for tick in ticks if max(low, 0) <= tick <= last])
        axis.set_ticks([], minor=True)
        if not self._has_band:
            return
        shade: dict[str, Any] = {"facecolor": ink(0.05), "zorder": 0.4}
        rule: dict[str, Any] = {"color": ink(0.55), "linewidth": stroke(0.5), "linestyle": ":"}
        (ax.axvspan if self._is_x else ax.axhspan)(edge, high, **shade)
        (ax.axvline if self._is_x else ax.axhline)(edge, **rule)
        words = ax.annotate(
            self._words,
            (1, 0) if self._is_x else (0, 1),
            (-2, 3) if self._is_x else (3, -2),
            "axes fraction",
            "offset points",
            rotation=90 * self._is_x,
            ha="right" if self._is_x else "left",
            va="bottom" if self._is_x else "top",
        )
        words.set(fontsize=small_text(), fontstyle="italic", color=ink(0.75), in_layout=False)

    def mark_bounds(self, ax: Axes, rows: pd.DataFrame, xs: Any, ys: Any) -> Entries:
        """Give an arrow to the points that only some replications reached."""
        share = reached(rows, self._column)
        if not (is_bound := (share > 0) & (share < 1)).any():
            return {}
        arrow = {"arrowstyle": "<-", "color": ink(), "lw": stroke(0.5), "mutation_scale": 6}
        tip = (_ARROW, 0) if self._is_x else (0, _ARROW)
        for place in np.column_stack([xs, ys])[is_bound]:
            look = arrow | {"shrinkA": 0, "shrinkB": 3}
            ax.annotate(
                "", place, tip, textcoords="offset points", arrowprops=look, in_layout=False
            )
        shape = np.array([(0, -1), (0, 1), (-0.5, 0.3), (0, 1), (0.5, 0.3)])
        key = Line2D([], [], color=ink(), linestyle="none", markersize=8, fillstyle="none")
        key.set(marker=Path(shape[:, ::-1] if self._is_x else shape), markeredgewidth=stroke(0.5))
        return {AT_LEAST: key}
