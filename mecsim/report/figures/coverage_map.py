"""The best node's mean gain all over a city, with the sites and some devices' paths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.chart import Drawn, as_figure
from mecsim.report.figures.city_map import PLACE, PlaceChart, label_axes
from mecsim.report.figures.curves import describe
from mecsim.report.figures.fitting import Entries
from mecsim.report.figures.style import COLOURS, stroke

_GAIN = "mean_gain_db"
_MAX_PATHS = 6  # or they would hide the map
_SHADED = 0.005, 0.995  # the quantiles at the ends of the scale


def coverage_map(results: Results) -> Figure:
    return as_figure(CoverageMap(results, None))


class CoverageMap(PlaceChart):
    """A panel for each swept value that changes the coverage. No policy does."""

    def __init__(self, results: Results, where: Where) -> None:
        if results.coverage.empty:
            raise InputError(
                "these results have no coverage.csv. It needs a city, so set nodes, area, "
                "positions or mobility, and run the scenario again."
            )
        rows = rows_at(results.coverage, results.axes, where)
        super().__init__(results, rows, rows[PLACE].to_numpy())
        self._extent = np.ptp(rows[PLACE].to_numpy(), axis=0).max()
        self._range = Normalize(*rows[_GAIN].quantile(_SHADED))

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        rows, fixed = self.first_case(rows)
        run, grid = rows.iloc[0], rows.pivot(index="y_m", columns="x_m", values=_GAIN)
        x, y = grid.columns.to_numpy(), grid.index.to_numpy()
        metres = label_axes(ax, self._extent)
        look: dict[str, Any] = {"norm": self._range, "cmap": "viridis", "rasterized": True}
        self._shades = ax.pcolormesh(x / metres, y / metres, grid, **look)

        legend, sites = Entries(), self.of_run(self.results.nodes, run)[PLACE].dropna().to_numpy()
        size = np.clip(1200 / len(sites), 3, 28)
        look = {"c": "white", "edgecolors": "black", "linewidths": stroke(0.4), "zorder": 3}
        x, y = sites.T / metres
        legend["node"] = ax.scatter(x, y, size, marker="^", **look)
        for path in self.paths_of(run)[:_MAX_PATHS]:
            legend["path"] = _outlined(ax.plot(*path.T / metres, color=COLOURS[1])[0])
        return Drawn(legend, describe(self.results, fixed))

    def finish(self, axes: Sequence[Axes]) -> None:
        self.add_scale(axes, self._shades, "Best node's mean gain (dB)", extend="both")


def _outlined(line: Line2D) -> Line2D:
    line.set_linewidth(stroke(0.6))
    line.set_path_effects([withStroke(linewidth=stroke(1.2), foreground="white")])
    return line
