"""A city's nodes, their load, and the devices' places and paths, in the first replication."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.spatial import Voronoi

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.chart import Drawn, OneCaseChart, as_figure
from mecsim.report.figures.curves import describe
from mecsim.report.figures.fitting import Entries, wrap
from mecsim.report.figures.style import COLOURS, ink, literal, readable_on, small_text, stroke

PLACE = ["x_m", "y_m"]
_MAX_DEVICES = 2000
_MAX_CELLS = 2000
_MAX_NUMBERS = 150
_MOST_COVERED = 0.7  # of a map, by all of its nodes' numbers


def city_map(results: Results) -> Figure:
    return as_figure(CityMap(results, None))


class PlaceChart(OneCaseChart):
    """What the maps of a city share."""

    panel_width = 2.4
    layout = "compressed"  # since the axes keep the city's proportions

    def __init__(self, results: Results, rows: pd.DataFrame, places: Floats) -> None:
        super().__init__(results, rows, [])
        width, height = np.ptp(places, axis=0)
        self.panel_shape = min(0.7, 0.1 + 0.65 * height / (width or 1))

    def of_run(self, table: pd.DataFrame, run: "pd.Series[Any]") -> pd.DataFrame:
        if table.empty:
            return table
        own = {key: run[key] for key in ("policy", *self.results.axes) if pd.notna(run[key])}
        table = _first_replication(table)
        return table[(table[list(own)] == list(own.values())).all(axis=1)]

    def paths_of(self, run: "pd.Series[Any]") -> list[Floats]:
        paths = self.of_run(self.results.paths, run)
        return [path.to_numpy() for _, path in paths.groupby("device")[PLACE]] if len(paths) else []

    def add_scale(self, axes: Sequence[Axes], shades: Any, label: str, **look: Any) -> None:
        parent = axes[0] if len(axes) == 1 else axes
        bar = axes[0].figure.colorbar(shades, ax=parent, label=literal(label), aspect=30, **look)
        wrap(bar.ax.yaxis.label, 0.95 * bar.ax.bbox.height)


def label_axes(ax: Axes, extent: float) -> float:
    """Return the metres in the unit that suits a map so many metres across."""
    unit, metres = ("km", 1000) if extent > 3000 else ("m", 1)
    ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", aspect="equal")
    ax.grid(False)
    return metres


class CityMap(PlaceChart):
    """A panel for each policy and swept value. On one axes, it is of the first of each."""

    def __init__(self, results: Results, where: Where) -> None:
        if "x_m" not in results.nodes or results.nodes["x_m"].isna().all():
            raise InputError("a map needs a city. Set nodes, area, positions or mobility.")
        nodes = _first_replication(results.nodes).dropna(subset=PLACE)
        rows = rows_at(nodes, results.axes, where)
        super().__init__(results, rows, np.vstack([rows[PLACE], results.devices[PLACE].dropna()]))
        has_queues = rows["utilisation"].notna().any()
        self._load, self._scale = ("utilisation", 100) if has_queues else ("jobs", 1)
        self._range = Normalize(0, self._scale * rows[self._load].max() or 1)
        self._sites: dict[Axes, tuple[pd.DataFrame, PathCollection, float]] = {}

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        rows, fixed = self.first_case(rows)
        run = rows.iloc[0]
        devices = self.of_run(self.results.devices, run)[PLACE].to_numpy()[:_MAX_DEVICES]
        lines, sites = self.paths_of(run), rows[PLACE].to_numpy()
        places = np.vstack([sites, devices, *lines])  # which are NaN for the absent
        extent = (np.nanmax(places, axis=0) - np.nanmin(places, axis=0)).max()
        metres = label_axes(ax, extent)

        legend, size = Entries(), np.clip(2500 / len(sites), 8, 25)
        look: dict[str, Any] = {"edgecolors": ink(), "linewidths": stroke(0.4), "zorder": 3}
        look |= {
            "c": self._scale * rows[self._load].fillna(0),
            "norm": self._range,
            "cmap": "YlOrRd",
        }
        x, y = sites.T / metres
        legend["node"] = self._marks = ax.scatter(x, y, size, marker="o", **look)
        self._sites[ax] = rows, self._marks, metres
        dots = ax.plot(*devices.T / metres, ".", color=ink(0.5), markersize=2.5, markeredgewidth=0)
        legend["device, at the start" if lines else "device"] = dots[0]
        for line in lines:
            legend["path"] = ax.plot(*line.T / metres, color=COLOURS[0], linewidth=stroke(0.6))[0]
        if len(sites) <= _MAX_CELLS and _nearest_is_best(self.results):
            borders = _borders(sites, extent or 1) / metres
            cells = LineCollection(list(borders), colors=[ink(0.22)], linewidths=stroke(0.4))
            ax.add_collection(cells, autolim=False).set_zorder(1)
        return Drawn(legend, describe(self.results, fixed))

    def finish(self, axes: Sequence[Axes]) -> None:
        label = "Node utilisation (%)" if self._load == "utilisation" else "Jobs run"
        self.add_scale(axes, self._marks, label)

    def polish(self, ax: Axes) -> None:
        """Write each node's number on it. Where not all have room, the busiest come first."""
        nodes, marks, metres = self._sites[ax]
        nodes = nodes.sort_values(self._load, ascending=False, kind="stable")
        ax.apply_aspect()
        places = nodes[PLACE].to_numpy() / metres
        on_page = ax.transData.transform(places) * 72 / ax.figure.dpi
        names = [str(node).removesuffix(".0") for node in nodes["node"]]
        room = small_text() * np.array([0.65 * max(map(len, names)) + 0.5, 1.5])
        area = ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2 / len(nodes)  # for each
        marks.set(
            sizes=[min(marks.get_sizes()[0], area / 2)], linewidth=min(stroke(0.4), area / 80)
        )
        if room.prod() > _MOST_COVERED * area:
            room *= 2.5  # or the numbers would hide the nodes that have none
        colours = self._marks.to_rgba(self._scale * nodes[self._load].fillna(0).to_numpy())
        is_free = np.ones(len(nodes), bool)
        while is_free.any() and len(ax.texts) < _MAX_NUMBERS:
            n = int(is_free.argmax())
            is_free &= (np.abs(on_page - on_page[n]) >= room).any(axis=1)
            badge = {"boxstyle": "round,pad=0.17,rounding_size=0.5", "facecolor": colours[n]}
            badge |= {"edgecolor": ink(), "linewidth": stroke(0.4)}
            text = ax.text(
                places[n, 0], places[n, 1], literal(names[n]), ha="center", va="center_baseline"
            )
            text.set(fontsize=small_text(), color=readable_on(colours[n]), bbox=badge, zorder=4)
            text.set_in_layout(False)


def _nearest_is_best(results: Results) -> bool:
    """Otherwise the cells have no straight borders."""
    channel = results.scenario.get("channel", {})
    is_swept = any(
        key.startswith(("channel.propagation", "channel.shadowing")) for key in results.axes
    )
    law = channel.get("propagation", "power_law")
    return law == "power_law" and not (is_swept or "shadowing" in channel)


def _first_replication(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["replication"] == 0]


def _borders(sites: Floats, extent: float) -> Floats:
    """The ends of each line between two cells. Four far sites close the outer ones."""
    middle = sites.mean(axis=0)
    far = 10 * extent * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    cells = Voronoi(np.vstack([sites - middle, far]))
    inner = (cells.ridge_points < len(sites)).all(axis=1)
    return np.asarray(cells.vertices[np.array(cells.ridge_vertices)[inner]] + middle)
