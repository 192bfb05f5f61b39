"""A city's nodes, their load, and the devices' places and paths, in the first replication."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.spatial import Voronoi

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.chart import Chart, Drawn, as_figure
from mecsim.report.figures.curves import describe, fix_at_first
from mecsim.report.figures.fitting import Entries, wrap
from mecsim.report.figures.style import COLOURS, ink, literal, small_text, stroke

_PLACE = ["x_m", "y_m"]
_MAX_DEVICES = 2000
_MAX_CELLS = 2000
_MAX_NUMBERS = 100


def city_map(results: Results) -> Figure:
    return as_figure(CityMap(results, None))


class CityMap(Chart):
    """A panel for each policy and swept value. On one axes, it is of the first of each."""

    panel_width = 2.4

    def __init__(self, results: Results, where: Where) -> None:
        if "x_m" not in results.nodes or results.nodes["x_m"].isna().all():
            raise InputError("a map needs a city. Set nodes, area, positions or mobility.")
        nodes = _first_replication(results.nodes).dropna(subset=_PLACE)
        super().__init__(results, rows := rows_at(nodes, results.axes, where), [])
        has_queues = rows["utilisation"].notna().any()
        self._load, self._scale = ("utilisation", 100) if has_queues else ("jobs", 1)
        self._range = Normalize(0, self._scale * rows[self._load].max() or 1)
        self._sites: dict[Axes, tuple[pd.DataFrame, float]] = {}  # and the metres in its unit

    def panel_keys(self) -> list[str]:
        keys = ["policy", *self.results.axes]
        return [k for k in keys if self.rows[k].notna().all() and self.rows[k].nunique() > 1]

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        fixed = {}
        for key in ("policy", *self.results.axes):
            if rows[key].nunique() > 1:
                rows, fixed[key] = fix_at_first(rows, key)
        run = rows.iloc[0]
        devices = self._of_run(self.results.devices, run)[_PLACE].to_numpy()[:_MAX_DEVICES]
        paths, sites = self._of_run(self.results.paths, run), rows[_PLACE].to_numpy()
        paths_by_device = paths.groupby("device")[_PLACE] if len(paths) else ()
        lines = [path.to_numpy() for _, path in paths_by_device]
        extent = np.ptp(np.vstack([sites, devices, *lines]), axis=0).max()
        unit, metres = ("km", 1000) if extent > 3000 else ("m", 1)

        legend, size = Entries(), _marker_area(len(sites))
        look: dict[str, Any] = {"edgecolors": ink(), "linewidths": stroke(0.4), "zorder": 3}
        look |= {
            "c": self._scale * rows[self._load].fillna(0),
            "norm": self._range,
            "cmap": "YlOrRd",
        }
        x, y = sites.T / metres
        self._sites[ax] = rows, metres
        legend["node"] = self._marks = ax.scatter(x, y, size, marker="^", **look)
        dots = ax.plot(*devices.T / metres, ".", color=ink(0.5), markersize=2.5, markeredgewidth=0)
        legend["device, at the start" if lines else "device"] = dots[0]
        for line in lines:
            legend["path"] = ax.plot(*line.T / metres, color=COLOURS[0], linewidth=stroke(0.6))[0]
        if len(sites) <= _MAX_CELLS:
            borders = _borders(sites, extent or 1) / metres
            cells = LineCollection(list(borders), colors=[ink(0.22)], linewidths=stroke(0.4))
            ax.add_collection(cells, autolim=False).set_zorder(1)
        ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", aspect="equal")
        ax.grid(False)
        ax.update_datalim([(x[0], y.min() - 0.09 * extent / metres)])  # room for the numbers
        return Drawn(legend, describe(self.results, fixed))

    def finish(self, axes: Sequence[Axes]) -> None:
        label = "Node utilisation (%)" if self._load == "utilisation" else "Jobs run"
        parent = axes[0] if len(axes) == 1 else axes
        bar = axes[0].figure.colorbar(self._marks, ax=parent, label=literal(label), aspect=30)
        wrap(bar.ax.yaxis.label, 0.95 * bar.ax.bbox.height)

    def polish(self, ax: Axes) -> None:
        """Number the nodes. Where there is no room for all, the busiest come first."""
        nodes, metres = self._sites[ax]
        nodes = nodes.sort_values(self._load, ascending=False, kind="stable")
        ax.apply_aspect()
        point, drop = ax.figure.dpi / 72, _marker_area(len(nodes)) ** 0.5 / 2 + 1.5
        places = nodes[_PLACE].to_numpy() / metres
        tops = ax.transData.transform(places) - [0, drop * point]
        names = [str(node).removesuffix(".0") for node in nodes["node"]]
        size = small_text() * point * np.array([0.65 * max(map(len, names)), 1])
        backing = {"facecolor": ink(0), "alpha": 0.75, "linewidth": 0, "pad": 0.3}
        free = np.ones(len(nodes), bool)
        # A crowd of numbers would hide the map, so then they keep further apart.
        room = size * (1.15 if len(nodes) <= _MAX_NUMBERS else 2.2)
        for _ in range(_MAX_NUMBERS):
            if not free.any():
                return
            n = int(free.argmax())
            free &= (np.abs(tops - tops[n]) >= room).any(axis=1)
            text = ax.annotate(literal(names[n]), places[n], (0, -drop), textcoords="offset points")
            text.set(ha="center", va="top", fontsize=small_text(), bbox=backing, in_layout=False)
            text.set_zorder(4)

    def _of_run(self, table: pd.DataFrame, run: "pd.Series[Any]") -> pd.DataFrame:
        if table.empty:
            return table
        own = {key: run[key] for key in ("policy", *self.results.axes) if pd.notna(run[key])}
        table = _first_replication(table)
        return table[(table[list(own)] == list(own.values())).all(axis=1)]


def _marker_area(nodes: int) -> float:
    return float(np.clip(2500 / nodes, 8, 70))


def _first_replication(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["replication"] == 0]


def _borders(sites: Floats, extent: float) -> Floats:
    """The ends of each line between two cells. Four far sites close the outer ones."""
    middle = sites.mean(axis=0)
    far = 10 * extent * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    cells = Voronoi(np.vstack([sites - middle, far]))
    inner = (cells.ridge_points < len(sites)).all(axis=1)
    return np.asarray(cells.vertices[np.array(cells.ridge_vertices)[inner]] + middle)
