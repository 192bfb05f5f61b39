"""The nodes over time: a heat map of them all, or the curves of one."""

import copy
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, require_metrics, rows_at
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures import fitting
from mecsim.report.figures.chart import Drawn, OneCaseChart, as_figure
from mecsim.report.figures.curves import describe
from mecsim.report.figures.style import ink, literal, new_figure
from mecsim.report.figures.within_runs import Profile

_COLUMNS = ("uploads_per_slot", "offered_cores", "busy_cores", "utilisation", "queue_length")


def figure_of_nodes(results: Results, node: int | str, column: str | None, where: Where) -> Figure:
    """Of one node or of `all`. With no column, one node gets its uploads, load and queue."""
    if node == "all":
        return as_figure(NodeHeatmap(results, column, where))
    if column:
        return as_figure(NodeCurves(results, node, column, where))
    columns = "uploads_per_slot", None, "queue_length"
    charts = [NodeCurves(results, node, column, where) for column in columns]
    figure = new_figure(height=5.2)
    axes = list(figure.subplots(len(charts), sharex=True))
    drawn = [chart.draw(ax, chart.rows) for chart, ax in zip(charts, axes, strict=True)]
    for ax in axes[:-1]:
        ax.set_xlabel("")
    legend = {label: handle for each in drawn for label, handle in each.legend.items()}
    fitting.add_figure_legend(figure, legend, f"At {drawn[0].fixed}")
    fitting.fit_text(axes)
    return figure


def node_heatmap(results: Results) -> Figure:
    """The standard figure, which a single node does without."""
    if results.nodes.empty or not results.nodes["node"].any():
        raise InputError("a heat map of the nodes needs several.")
    return figure_of_nodes(results, "all", None, None)


class NodeCurves(Profile):
    """A column of one node's, as the mean over replications."""

    def __init__(self, results: Results, node: int | str, column: str | None, where: Where) -> None:
        rows = _rows(results, where)
        if node == "cloud":
            rows, self._name = rows[rows["is_cloud"]], "the cloud"
            if rows.empty:
                raise InputError("these runs have no cloud.")
        else:
            last, self._name = rows["node"].max(), f"node {node}"
            if not re.fullmatch("[0-9]{1,9}", str(node)) or int(node) > last:
                raise InputError(f"there is no node '{node}'. They are numbered from 0 to {last}.")
            rows = rows[rows["node"] == int(node)]
        of_node = copy.copy(results)
        of_node.series = rows
        super().__init__(of_node, "time_s", _checked(column, rows, "busy_cores"), None)

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        drawn = super().draw(ax, rows)
        drawn.fixed = ", ".join(filter(None, [self._name, drawn.fixed]))
        return drawn


class NodeHeatmap(OneCaseChart):
    """The first replication, in a panel for each policy and swept value."""

    panel_width = 2.4

    def __init__(self, results: Results, column: str | None, where: Where) -> None:
        rows = _rows(results, where)
        rows = rows[rows["replication"] == rows["replication"].min()]
        self._column = column = _checked(column, rows, "uploads_per_slot")
        super().__init__(results, rows[~(rows["is_cloud"] & rows[column].isna())], [])
        self._across, self._shade = (results.glossary.scale(c, rows[c]) for c in ("time_s", column))
        # Just after cores are cut, more jobs may be in service than there are cores.
        highest = min(rows[column].max(), 1 if column == "utilisation" else np.inf)
        self._range = Normalize(0, float(self._shade(highest)) or 1)

    def draw(self, ax: Axes, rows: pd.DataFrame) -> Drawn:
        rows, fixed = self.first_case(rows)
        table = rows.pivot(index="node", columns="time_s", values=self._column)
        cells, edges = self._shade(table), _edges_around(self._across(table.columns))
        look: dict[str, Any] = {"norm": self._range, "cmap": "YlOrRd", "rasterized": True}
        self._mesh = ax.pcolormesh(edges, np.arange(len(table) + 1) - 0.5, cells, **look)
        ax.set(xlabel=literal(self._across.label), ylabel="Node", facecolor=ink(0.4))
        ax.grid(False)
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if rows["is_cloud"].any():
            cloud = len(table) - 1
            places = MaxNLocator(4, integer=True).tick_values(0, cloud)
            numbers = [int(place) for place in places if 0 <= place < 0.85 * cloud]
            ax.set_yticks([*numbers, cloud], [*map(str, numbers), "cloud"])
        legend: fitting.Entries = {"no cores": Patch(color=ink(0.4))}
        return Drawn(legend if np.isnan(cells).any() else {}, describe(self.results, fixed))

    def finish(self, axes: Sequence[Axes]) -> None:
        parent, label = axes[0] if len(axes) == 1 else axes, literal(self._shade.label)
        bar = axes[0].figure.colorbar(self._mesh, ax=parent, label=label, aspect=30)
        fitting.wrap(bar.ax.yaxis.label, 0.95 * bar.ax.bbox.height)


def _rows(results: Results, where: Where) -> pd.DataFrame:
    if results.node_series.empty:
        raise InputError(
            "these results have no table of nodes over time. It needs a scenario with edge or "
            "with several nodes. If this one has, run it again."
        )
    rows, nodes = rows_at(results.node_series, results.axes, where), results.nodes
    if "is_cloud" not in nodes:
        return rows.assign(is_cloud=False)
    identity = [*results.axes, "policy", "replication", "node"]
    rows = rows.merge(nodes[[*identity, "is_cloud"]], on=identity, how="left")
    return rows.assign(is_cloud=rows["is_cloud"].eq(True))


def _checked(column: str | None, rows: pd.DataFrame, without_cores: str) -> str:
    column = column or ("utilisation" if rows["utilisation"].notna().any() else without_cores)
    require_metrics([column], _COLUMNS, "series of a node's called")
    if rows[column].isna().all():
        raise InputError(f"a cloud or an instantaneous node has no {column}. Try busy_cores.")
    return column


def _edges_around(middles: Floats) -> Floats:
    """Of bins that are equal, but for a shorter last one."""
    width = middles[1] - middles[0] if len(middles) > 1 else 2 * middles[0]
    starts = middles[0] + width * (np.arange(len(middles)) - 0.5)
    return np.append(starts, 2 * middles[-1] - starts[-1])
