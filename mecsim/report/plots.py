"""Figures of the summary: a trade-off, a metric against a swept key, and a heat map."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mecsim.errors import InputError
from mecsim.experiment.columns import Scale
from mecsim.experiment.results import Results
from mecsim.model.arrays import Floats
from mecsim.report.curves import (
    Curve,
    Where,
    chosen_rows,
    curves_of,
    describe,
    fix_at_first,
    keys_that_matter,
    require_key,
    scale,
)
from mecsim.report.labels import Label, place_labels
from mecsim.report.style import legend_beside, literal, styled

_MAX_LABELS = 40
_MAX_TICKS = 12
_HIGHER_IS_BETTER = (".accuracy", "privacy_index", "offload_rate")

Legend = list[tuple[Artist, str]]


def pareto_front(points: Floats) -> Floats:
    """The points that no other beats on both coordinates, where lower is better, by rising x."""
    ordered = points[np.lexsort((points[:, 1], points[:, 0]))]
    best_before = np.minimum.accumulate(np.append(np.inf, ordered[:-1, 1]))
    front: Floats = ordered[ordered[:, 1] < best_before]
    return front


@styled()
def tradeoff(ax: Axes, results: Results, x: str, y: str, where: Where) -> None:
    rows = chosen_rows(results, [x, y], where)
    keys = keys_that_matter(results, rows, [x, y])
    shared = [key for key in keys if results.axes[key].policy is None]
    along = [key for key in keys if key not in shared] + shared[-1:]
    curves, caption = curves_of(results, rows, [x, y], along)
    across, up = scale(results, x, rows), scale(results, y, rows)
    legend: Legend = []
    labels = []
    for curve in curves:
        xs, ys = across(curve.rows[x]), up(curve.rows[y])
        own = [key for key in along if curve.rows[key].nunique() > 1]
        look: dict[str, Any] = curve.look | ({} if len(own) == 1 else {"linestyle": "none"})
        legend.append((ax.plot(xs, ys, **look, linewidth=1.2, zorder=3)[0], curve.label))
        errors: dict[str, Any] = {"xerr": _half(curve, x, across), "yerr": _half(curve, y, up)}
        ax.errorbar(xs, ys, **errors, fmt="none", ecolor=look["color"], elinewidth=0.7)
        for (_, row), at_x, at_y in zip(curve.rows.iterrows(), xs, ys, strict=True):
            text = describe(results, {key: row[key] for key in own}) or curve.label
            # Giving tasks up saves energy and hides them, so a point that does must say so.
            if row["miss_rate"] > min(rows["miss_rate"].min() + 0.05, 0.5):
                text += f" ({row['miss_rate']:.0%} missed)"
            labels.append(Label(at_x, at_y, text, look["color"]))

    points = np.array([label[:2] for label in labels])
    signs = [-1 if name.endswith(_HIGHER_IS_BETTER) else 1 for name in (x, y)]
    front = pareto_front(points * signs) * signs
    if len(front) > 1:
        line = ax.plot(*front.T, drawstyle="steps-post", color="#DDDDDD", linewidth=4, zorder=1)
        legend.append((line[0], "Pareto front"))
    legend += _anonymity_bound(ax, rows, y)
    _fit(ax.xaxis, points[:, 0], across)
    _fit(ax.yaxis, points[:, 1], up)
    ax.margins(0.1)
    _finish(ax, legend, caption, y)
    _footnote(ax, results, x, y)
    if len(labels) > _MAX_LABELS:
        labels = [label for label in labels if (front == label[:2]).all(axis=1).any()]
    place_labels(ax, labels[:_MAX_LABELS])


@styled()
def metric(ax: Axes, results: Results, x: str, y: str, where: Where) -> None:
    require_key(results, x)
    rows = chosen_rows(results, [y], where)
    if rows[x].isna().all():
        raise InputError(f"no run that has a value for {y} has one for {x}.")
    curves, caption = curves_of(results, rows, [y], [x])
    across, up = scale(results, x, rows), scale(results, y, rows)
    numeric = x in results.axes and results.axes[x].kind == "number"
    categories = list(rows[x].dropna().unique())
    legend: Legend = []
    unjoined: dict[str, Any] = {"linestyle": "none"}
    for number, curve in enumerate(curves):
        look, own = curve.look, curve.rows.sort_values(x)
        low, mean, high = (up(own[y + end]) for end in ("_low", "", "_high"))
        if own[x].isna().all():  # another policy's option, which changes nothing for this one
            line = ax.axhline(
                mean[0], color=look["color"], linestyle=look.get("linestyle", "-"), linewidth=1.2
            )
        elif numeric:
            bold: dict[str, Any] = (
                {"markersize": 9, "linewidth": 3.5}
                if _is_hidden(curve, curves[number + 1 :], y, up)
                else {}
            )
            line = ax.plot(across(own[x]), mean, **look, **bold, markevery=len(own) // 20 + 1)[0]
            ax.fill_between(across(own[x]), low, high, color=look["color"], alpha=0.18, linewidth=0)
        else:
            beside = [n for n, other in enumerate(curves) if other.rows[x].isin(own[x]).any()]
            shift = 0.5 * ((beside.index(number) + 0.5) / len(beside) - 0.5)
            places = [categories.index(value) + shift for value in own[x]]
            line = ax.plot(places, mean, **look | unjoined)[0]
            ax.vlines(places, low, high, color=look["color"], linewidth=1)
        legend.append((line, curve.label))
    if numeric:
        _fit(ax.xaxis, across(categories), across, swept=True)
    else:
        name_ticks(ax.xaxis, [across.text(value) for value in categories])
        ax.set(xlim=(-0.5, len(categories) - 0.5), xlabel=literal(across.label))
    legend += _anonymity_bound(ax, rows, y, (x, across) if numeric else None)
    _fit(ax.yaxis, up([*rows[y], *rows[f"{y}_low"].dropna()]), up)
    _finish(ax, legend, caption, y)
    _footnote(ax, results, y)


@styled()
def heatmap(ax: Axes, results: Results, x: str, y: str, value: str, where: Where) -> None:
    require_key(results, x)
    require_key(results, y)
    rows = chosen_rows(results, [value], where).dropna(subset=[x, y])
    if x == y or rows.empty:
        raise InputError("a heat map needs two different keys that vary for one policy.")
    titles = []
    if "policy" not in (x, y):
        varied = [p for p, own in rows.groupby("policy", sort=False) if own[value].nunique() > 1]
        titles.append(str((varied or list(rows["policy"]))[-1]))
        rows = rows[rows["policy"] == titles[0]]
    for key in results.axes:
        if key not in (x, y) and rows[key].notna().any():
            rows, fixed = fix_at_first(rows, key)
            titles.append(describe(results, {key: fixed}))
    shade = scale(results, value, rows)
    table = rows.pivot(index=y, columns=x, values=value)
    cells = shade(table)
    image = ax.imshow(cells, origin="lower", aspect="auto", cmap="viridis")
    ax.figure.colorbar(image, ax=ax, label=literal(shade.label))
    for axis, key, values in ((ax.xaxis, x, table.columns), (ax.yaxis, y, table.index)):
        side = scale(results, key, rows)
        name_ticks(axis, [side.text(v).removesuffix(f" {side.unit}") for v in values])
        axis.set_label_text(literal(side.label))
    if max(cells.shape) <= 8:
        bright = np.nanmin(cells) + 0.6 * (np.nanmax(cells) - np.nanmin(cells))
        for (row, column), cell in np.ndenumerate(cells):
            colour = "black" if cell > bright else "white"
            text = "" if np.isnan(cell) else f"{cell:.3g}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    ax.grid(False)
    ax.set_title(literal(", ".join(titles)))
    _footnote(ax, results, value)


def name_ticks(axis: Axis, names: list[str]) -> None:
    """Name the positions 0, 1, …, thinning and slanting the names if they would collide."""
    positions = range(0, len(names), len(names) // (2 * _MAX_TICKS) + 1)
    shown = [literal(names[position]) for position in positions]
    crowded = isinstance(axis, XAxis) and len(shown) * max(map(len, shown)) > 45
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(positions, shown, **slant if crowded else {})


def _is_hidden(curve: Curve, later: list[Curve], column: str, shown: Scale) -> bool:
    """Tell whether a later curve would be drawn right over this one."""
    own = shown(curve.rows[column])
    others = [shown(other.rows[column]) for other in later if len(other.rows) == len(own)]
    return any(np.allclose(own, other, rtol=0, atol=0.01 * np.ptp(own)) for other in others)


def _half(curve: Curve, column: str, shown: Scale) -> Floats:
    half: Floats = np.nan_to_num(shown(curve.rows[f"{column}_high"] - curve.rows[column]))
    return half


def _fit(axis: Axis, values: Floats, shown: Scale, *, swept: bool = False) -> None:
    """Label an axis, and make it logarithmic if its values span a wide range."""
    axis.set_label_text(literal(shown.label))
    values = np.unique(values)
    wide = shown.unit not in ("%", "dB") and values[0] > 0 and values[-1] > 25 * values[0]
    evenly_spaced = swept and len(values) > 2 and np.ptp(np.diff(values)) < 1e-6 * values[-1]
    if wide and not evenly_spaced:
        (axis.axes.set_xscale if isinstance(axis, XAxis) else axis.axes.set_yscale)("log")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if values[-1] < 300 * values[0] else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    elif swept and (values % 1 == 0).all():
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _anonymity_bound(
    ax: Axes, rows: pd.DataFrame, column: str, along: tuple[str, Scale] | None = None
) -> Legend:
    look: dict[str, Any] = {"color": "#444444", "linestyle": (0, (4, 3)), "linewidth": 0.9}
    if not column.startswith("reid_"):
        return []
    if rows["k"].nunique() == 1:
        k = rows["k"].iloc[0]
        return [(ax.axhline(100 / k, **look), f"1/k, k = {k}")]
    if along and (ks := rows.groupby(along[0])["k"]).nunique().max() == 1:
        return [(ax.plot(along[1](ks.first().index), 100 / ks.first(), **look)[0], "1/k")]
    return []


def _footnote(ax: Axes, results: Results, *columns: str) -> None:
    """Keep a workload's notes, such as that its data is synthetic, with a picture of its scores."""
    names = [column.removeprefix("type.").rpartition(".")[0] for column in columns]
    notes = [note for note in results.notes if note.startswith(tuple(f"{n}: " for n in names))]
    if notes:
        text = literal(textwrap.fill(" ".join(notes), 90, max_lines=3))
        below: dict[str, Any] = {"xytext": (0, -5), "textcoords": "offset points", "va": "top"}
        ax.annotate(text, (0.5, 0), xycoords=ax.xaxis.label, ha="center", fontsize=7, **below)


def _finish(ax: Axes, legend: Legend, caption: str, y: str) -> None:
    if y.startswith("reid_"):
        ax.set_ylim(-4, 112)
        ax.set_yticks(range(0, 101, 20))
    if caption:
        ax.set_title(literal(f"At {caption}"))
    legend_beside(ax, *zip(*legend, strict=True))
