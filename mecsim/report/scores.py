"""The axis of an observer's score, with the bound that k-anonymity sets."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from mecsim.experiment.columns import Scale
from mecsim.report.fitting import Entries
from mecsim.report.style import ink, stroke


def bound_look() -> dict[str, Any]:
    return {"color": ink(0.73), "linestyle": (0, (4, 3)), "linewidth": stroke(0.6)}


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
