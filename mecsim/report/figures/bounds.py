"""Bounds beside curves: the 1/k of an observer's score, or a column that a figure names."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mecsim.experiment.analysis.glossary import Scale
from mecsim.report.figures.fitting import Entries
from mecsim.report.figures.style import ink, stroke


def bound_look() -> dict[str, Any]:
    return {"color": ink(0.73), "linestyle": (0, (4, 3)), "linewidth": stroke(0.6)}


def named_bound(
    ax: Axes, rows: pd.DataFrame, column: str, up: Scale, along: tuple[str, Scale] | None = None
) -> Line2D:
    """A column's mean as a level, or as a line if it changes along the swept key."""
    if along and (means := rows.groupby(along[0])[column].mean()).nunique() > 1:
        return ax.plot(along[1](means.index), up(means), **bound_look())[0]
    ax.update_datalim([(0, level := float(up(rows[column].mean())))], updatex=False)
    ax.autoscale_view(scalex=False)
    return ax.axhline(level, **bound_look())


def score_axis(
    ax: Axes,
    column: str,
    rows: pd.DataFrame,
    all_rows: pd.DataFrame,
    along: tuple[str, Scale] | None = None,
) -> Entries:
    """If the y axis is a score, show all of its range and 1/k. `rows` are this panel's."""
    if not column.startswith("reid_"):
        return {}
    if ax.get_yscale() == "linear":
        ax.set_ylim(-4, 112)
        ax.set_yticks(range(0, 101, 20))
    label = f"1/k, k = {rows['k'].iloc[0]}" if all_rows["k"].nunique() == 1 else "1/k"
    if rows["k"].nunique() == 1:
        return {label: ax.axhline(100 / rows["k"].iloc[0], **bound_look())}
    if along and (ks := rows.groupby(along[0])["k"]).nunique().max() == 1:
        return {label: ax.plot(along[1](ks.first().index), 100 / ks.first(), **bound_look())[0]}
    return {}
