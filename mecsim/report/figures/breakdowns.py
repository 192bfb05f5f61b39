"""Figures of one point: by observer, by outcome, by device, by group member and over time."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import ENERGY, Scale
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.axes import fit_axis, name_ticks
from mecsim.report.figures.bounds import bound_look
from mecsim.report.figures.chart import add_footnote, tell_overlaps
from mecsim.report.figures.curves import policy_looks
from mecsim.report.figures.fitting import (
    Entries,
    add_figure_legend,
    add_legend,
    figure_of,
    fit_text,
)
from mecsim.report.figures.style import (
    NARROW,
    ink,
    legend_beside,
    literal,
    new_figure,
    small_text,
    stroke,
)
from mecsim.report.figures.within_runs import Profile, columns_along

_MAX_PANELS = 8
_MAX_TYPES = 20
_MAX_NAMED_MEMBERS = 9
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "----", "oo", "++")  # for print in grey
# Shades of ink and hatching, since the colours belong to the policies.
_OUTCOMES = {
    "offload_rate": (0.13, ""),
    "local_rate": (0.4, ""),
    "late_rate": (0, "////"),
    "drop_rate": (0.8, ""),
}
_USUAL_SERIES = (ENERGY, "drop_rate", "late_rate", "fake_rate", "uploads_per_slot")
_NODE_SERIES = ("offered_cores", "cores")


def reidentification(results: Results) -> Figure:
    ax = new_figure(6.4, 3.2).subplots()
    observers, looks = observer_columns(results.metrics), policy_looks(results)
    width, legend = 0.8 / len(results.summary), Entries()
    for (number, row), hatch in zip(enumerate(results.summary.to_dict("records")), cycle(_HATCHES)):
        places = np.arange(len(observers)) - 0.4 + (number + 0.5) * width
        low, mean, high = (
            100 * np.clip([row[name + end] for name in observers], 0, 1)
            for end in ("_low", "", "_high")
        )
        look = {"color": looks[row["policy"]]["color"], "hatch": hatch, "edgecolor": ink(0)}
        legend[row["policy"]] = ax.bar(places, mean, 0.92 * width, linewidth=0, **look)[0]
        ax.vlines(places, low, high, color=ink(), linewidth=stroke(0.6))
    for k in results.summary["k"].unique():
        legend[f"1/k, k = {k}"] = ax.axhline(100 / k, **bound_look())
    name_ticks(ax.xaxis, list(map(results.glossary.heading, observers)))
    ax.set(xlabel="Observer", ylabel=literal("Devices re-identified (%)"), ylim=(0, 104))
    ax.grid(False, axis="x")
    return _finished(ax, legend)


def outcomes(results: Results) -> Figure:
    summary = results.summary
    ax = new_figure(6.4, 1.2 + 0.35 * len(summary)).subplots()
    left, legend = np.zeros(len(summary)), Entries()
    numbers: list[tuple[Artist, Artist]] = []
    for column, (shade, hatch) in _OUTCOMES.items():
        if (shares := 100 * summary[column].fillna(0).to_numpy()).any():
            look: dict[str, Any] = {"color": ink(shade), "hatch": hatch, "edgecolor": ink(0.8)}
            bars = ax.barh(summary.index, shares, 0.7, left, linewidth=stroke(0.33), **look)
            texts = ["" if hatch else f"{share:.0f}" for share in shares]
            look = {"color": ink(shade < 0.5), "fontsize": small_text()}
            numbers += zip(
                bars, ax.bar_label(bars, texts, label_type="center", **look), strict=True
            )
            left = left + shares
            legend[results.glossary[column].title] = bars[0]
    name_ticks(ax.yaxis, list(summary["policy"]))
    ax.invert_yaxis()
    ax.set(xlabel=literal("Share of tasks (%)"), xlim=(0, 100))
    ax.grid(False)
    figure = _finished(ax, legend)
    for bar, number in numbers:
        if number.get_window_extent().width > 0.85 * bar.get_window_extent().width:
            number.remove()
    return figure


def fairness(results: Results) -> Figure:
    """How the devices' cost per task spreads under each policy, over all the replications."""
    devices, summary = results.devices, results.overview
    means = devices.groupby(["policy", "replication"])["cost_per_task_j"].transform("mean")
    relative = (devices["cost_per_task_j"] / means).mask(means == 0, 1)
    ax = new_figure(6.4, 1.4 + 0.35 * len(summary)).subplots()
    looks = policy_looks(results)
    for place, policy in enumerate(summary["policy"]):
        if len(costs := relative[devices["policy"] == policy].dropna()):
            least, lower, median, upper, most = np.percentile(costs, [0, 25, 50, 75, 100])
            colour = looks[policy]["color"]
            ax.hlines(place, least, most, color=colour, linewidth=stroke(0.7))
            ax.barh(place, upper - lower, 0.5, lower, color=colour)
            ax.vlines(median, place - 0.3, place + 0.3, color=ink(), linewidth=stroke(0.7))
    ax.use_sticky_edges = False
    across = Scale("A device's cost per task over the mean: range and quartiles", "")
    fit_axis(ax.xaxis, relative, across)
    name_ticks(ax.yaxis, list(summary["policy"]))
    ax.set_ylim(len(summary) - 0.5, -0.5)
    ax.grid(False, axis="y")
    indices = ax.secondary_yaxis("right", ylabel="Jain's index")
    name_ticks(indices.yaxis, [f"{value:.3f}".replace("nan", "–") for value in summary["fairness"]])
    fit_text([ax])
    return figure_of(ax)


def shares(results: Results) -> Figure:
    """A row for each policy that forms groups. Members hide where their bars are level."""
    by_policy = list(results.shares.groupby("policy", sort=False))[:_MAX_PANELS]
    figure = new_figure(9, 0.6 + 2 * len(by_policy))
    if is_narrow := figure.get_figwidth() < NARROW:  # then the two are one above the other
        figure.set_figheight(1.6 * figure.get_figheight())
    grid = figure.subplots(len(by_policy) * (1 + is_narrow), 2 - is_narrow, squeeze=False)
    for (before, after), (policy, rows) in zip(grid.reshape(-1, 2), by_policy, strict=True):
        totals = rows.groupby("type", sort=False)["share_before"].sum()
        types = totals.index[totals.rank(method="first", ascending=False) <= _MAX_TYPES]
        members = rows["device"].unique()
        colours = colormaps["cividis"](np.linspace(0, 0.95, len(members)))
        after.sharey(before)
        after.tick_params(labelleft=is_narrow)
        for ax, column, title in (
            (before, "share_before", "unprotected"),
            (after, "share_after", "as seen"),
        ):
            table = rows.pivot(index="device", columns="type", values=column).loc[members, types]
            _bars_by_member(ax, 100 * table.fillna(0).to_numpy(), colours)
            name_ticks(ax.xaxis, list(types))
            ax.set_title(literal(f"One group of {policy}, {title}"))
            ax.grid(False, axis="x")
        if len(members) <= _MAX_NAMED_MEMBERS and not is_narrow:
            keys = [Patch(facecolor=colour) for colour in colours]
            legend_beside(after, keys, [f"device {member}" for member in members])
    for ax in grid[:, 0]:
        ax.set_ylabel(literal("Share of uploads (%)"))
    for ax in grid[-1]:
        ax.set_xlabel("Task type, with a bar for each member" if is_narrow else "Task type")
    fit_text(list(grid.flat))
    return figure


def _bars_by_member(ax: Axes, heights: Floats, colours: Floats) -> None:
    """Of members × types. They are one collection, since hundreds of patches are slow to draw."""
    members, types = np.indices(heights.shape).reshape(2, -1, 1)
    xs = types - 0.4 + (members + np.array([0, 0, 1, 1])) * 0.8 / len(heights)
    ys = heights.reshape(-1, 1) * [0, 1, 1, 0]
    bars = PolyCollection(list(np.dstack([xs, ys])), facecolors=colours[members[:, 0]], lw=0)
    bars.sticky_edges.y.append(0)
    ax.add_collection(bars)
    ax.autoscale_view()


def over_time(results: Results) -> Figure:
    is_finite = "cores" in results.series
    columns = [ENERGY, "drop_rate"]
    columns += ["late_rate"] if is_finite or results.series["late_rate"].gt(0).any() else []
    columns += ["offered_cores" if is_finite else "uploads_per_slot"]
    columns = [c for c in (*columns, *own_series(results)) if results.series[c].notna().any()]
    figure = new_figure(7, 0.5 + 1.5 * len(columns := columns[:_MAX_PANELS]))
    axes, legend = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0], Entries()
    panels = {}
    for ax, column in zip(axes, columns, strict=True):
        chart = Profile(results, "time_s", column, None)
        drawn = chart.draw(ax, chart.rows)
        legend, panels[chart.up.title] = legend | drawn.legend, (ax, drawn)
        if column == "offered_cores":
            cores = results.series.groupby("time_s")["cores"].mean()
            times = results.glossary.scale("time_s", cores.index)(cores.index)
            line = ax.plot(times, cores, drawstyle="steps-mid", **bound_look())[0]
            legend["cores available"] = line
        ax.set(title=literal(chart.up.title), ylabel=literal(chart.up.unit))
        ax.label_outer()
    add_figure_legend(figure, legend)
    add_footnote(figure, tell_overlaps(panels))
    fit_text(list(axes))
    return figure


def own_series(results: Results) -> list[str]:
    """The series that only some scenarios have, such as a policy's or a metric's."""
    return [c for c in columns_along(results, "time_s") if c not in _USUAL_SERIES + _NODE_SERIES]


def _finished(ax: Axes, legend: Entries) -> Figure:
    figure = figure_of(ax)
    if legend:
        figure.set_figheight(figure.get_figheight() + add_legend(ax, legend))
    fit_text([ax])
    return figure
