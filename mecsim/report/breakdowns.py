"""Figures of one point: by observer, by outcome, by group member and over time."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from mecsim.experiment.results import Results
from mecsim.experiment.statistics import summarise
from mecsim.experiment.summary_table import observer_columns
from mecsim.report.curves import policy_looks
from mecsim.report.plots import name_ticks
from mecsim.report.style import legend_beside, literal, new_figure, styled

_MAX_PANELS = 8
_MAX_TYPES = 20
# Greys and hatching, since the colours belong to the policies.
_OUTCOMES = {
    "offload_rate": ("#DDDDDD", ""),
    "local_rate": ("#999999", ""),
    "late_rate": ("#FFFFFF", "////"),
    "drop_rate": ("#333333", ""),
}


@styled()
def reidentification(results: Results) -> Figure:
    figure = new_figure(6.4, 3.2)
    ax = figure.subplots()
    observers, looks = observer_columns(results.metrics), policy_looks(results)
    width = 0.8 / len(results.summary)
    handles, names = [], []
    for number, (_, row) in enumerate(results.summary.iterrows()):
        places = np.arange(len(observers)) - 0.4 + (number + 0.5) * width
        low, mean, high = (
            100 * row[[o + end for o in observers]].to_numpy(float).clip(0, 1)
            for end in ("_low", "", "_high")
        )
        handles.append(ax.bar(places, mean, 0.92 * width, color=looks[row["policy"]]["color"])[0])
        names.append(row["policy"])
        ax.vlines(places, low, high, color="black", linewidth=0.9)
    bounds = [
        ax.axhline(100 / k, color="black", ls="--", lw=0.9) for k in results.summary["k"].unique()
    ]
    names += [f"1/k, k = {k}" for k in results.summary["k"].unique()]
    name_ticks(ax.xaxis, [name.removeprefix("reid_") for name in observers])
    ax.set(xlabel="Observer", ylabel="Devices re-identified (%)", ylim=(0, 104))
    ax.grid(False, axis="x")
    legend_beside(ax, [*handles, *bounds], names)
    return figure


@styled()
def outcomes(results: Results) -> Figure:
    summary = results.summary
    figure = new_figure(6.4, 1.2 + 0.35 * len(summary))
    ax = figure.subplots()
    left, handles, names = np.zeros(len(summary)), [], []
    for column, (colour, hatch) in _OUTCOMES.items():
        if (shares := 100 * summary[column].fillna(0).to_numpy()).any():
            bars = ax.barh(
                summary.index, shares, 0.7, left, color=colour, hatch=hatch, ec="#333333", lw=0.5
            )
            texts = [f"{share:.0f}" if share >= 4 and not hatch else "" for share in shares]
            ax.bar_label(
                bars, texts, label_type="center", color="w" if colour == "#333333" else "k"
            )
            left = left + shares
            handles.append(bars[0])
            names.append(results.glossary[column].title)
    name_ticks(ax.yaxis, list(summary["policy"]))
    ax.invert_yaxis()
    ax.set(xlabel="Share of tasks (%)", xlim=(0, 100))
    ax.grid(False)
    legend_beside(ax, handles, names)
    return figure


@styled()
def shares(results: Results) -> Figure:
    """A row for each policy that forms groups. Members hide where their bars are level."""
    by_policy = list(results.shares.groupby("policy", sort=False))[:_MAX_PANELS]
    figure = new_figure(9, 0.6 + 2 * len(by_policy))
    grid = figure.subplots(len(by_policy), 2, sharey="row", squeeze=False)
    for (before, after), (policy, rows) in zip(grid, by_policy, strict=True):
        totals = rows.groupby("type", sort=False)["share_before"].sum()
        types = totals.index[totals.rank(method="first", ascending=False) <= _MAX_TYPES]
        members = rows["device"].unique()
        width = 0.8 / len(members)
        colours = colormaps["cividis"](np.linspace(0, 0.95, len(members)))
        for ax, column, title in (
            (before, "share_before", "unprotected"),
            (after, "share_after", "as seen"),
        ):
            table = (
                100 * rows.pivot(index="device", columns="type", values=column).loc[members, types]
            )
            bars = [
                ax.bar(
                    np.arange(len(types)) - 0.4 + (n + 0.5) * width,
                    heights,
                    width,
                    color=colours[n],
                )[0]
                for n, heights in enumerate(table.to_numpy())
            ]
            name_ticks(ax.xaxis, list(types))
            ax.set_title(literal(textwrap.fill(f"One group of {policy}, {title}", 45)))
            ax.grid(False, axis="x")
        before.set_ylabel("Share of uploads (%)")
        if len(members) <= 9:
            legend_beside(after, bars, [f"device {member}" for member in members])
    for ax in grid[-1]:
        ax.set_xlabel("Task type")
    return figure


@styled()
def over_time(results: Results) -> Figure:
    series = results.series
    finite = "cores" in series
    columns = ["energy_per_task_j", "drop_rate"]
    columns += ["late_rate", "offered_cores"] if finite else ["uploads_per_slot"]
    columns = [*columns, *own_series(series)][:_MAX_PANELS]
    means = summarise(series, ["policy", "time_s"], [*columns, *["cores"] * finite])
    time, looks = results.glossary.scale("time_s", means["time_s"]), policy_looks(results)
    figure = new_figure(7, 0.5 + 1.5 * len(columns))
    axes = figure.subplots(len(columns), sharex=True)
    legend = {}
    for ax, column in zip(axes, columns, strict=True):
        up = results.glossary.scale(column, means[column])
        for policy, rows in means.groupby("policy", sort=False):
            look, times = looks[str(policy)], time(rows["time_s"])
            low, mean, high = (up(rows[column + end]) for end in ("_low", "", "_high"))
            legend[str(policy)] = ax.plot(times, mean, **look, lw=1.1, ms=4, markevery=10)[0]
            low = low if column.startswith("policy.") else low.clip(0)
            ax.fill_between(times, low, high, color=look["color"], alpha=0.18, linewidth=0)
        if column == "offered_cores":
            line = ax.plot(times, rows["cores"], color="k", ls="--", lw=0.9, drawstyle="steps-mid")
            legend["cores available"] = line[0]
        ax.set_title(literal(up.title), loc="left", fontsize=9)
        ax.set_ylabel(literal(up.unit))
    axes[-1].set_xlabel(time.label)
    legend_beside(axes[0], list(legend.values()), list(legend))
    return figure


def own_series(series: pd.DataFrame) -> list[str]:
    """The series that policies recorded."""
    return [name for name in series.columns if name.startswith("policy.")]
