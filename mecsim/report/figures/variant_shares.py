"""How each type's tasks divide among its variants, at each point and under each policy."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mecsim.errors import InputError
from mecsim.experiment.analysis.selection import Where, rows_at
from mecsim.experiment.analysis.summary_table import labels
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.fitting import Entries, add_legend, fit_text, name
from mecsim.report.figures.style import ink, literal, new_figure, readable_on

_MAX_BARS, _MAX_TYPES, _MAX_NAMED = 40, 4, 8
_HATCHES = ("", "////")  # which tell neighbours apart in grey


def variant_shares(results: Results, where: Where = None) -> Figure:
    """A panel for each of the types that upload most."""
    if results.variants.empty:
        raise InputError("no type has variants in these results. Set tasks.types.NAME.variants.")
    rows, point = rows_at(results.variants, results.axes, where), [*results.axes, "policy"]
    rows = rows.iloc[rows["policy"].factorize()[0].argsort(kind="stable")]
    if len(cases := rows[point].drop_duplicates()) > _MAX_BARS:
        raise InputError(
            f"{len(cases):,} bars are more than the {_MAX_BARS} that fit. Pick some with where."
        )
    rows = rows.assign(bar=rows.groupby(point, sort=False, dropna=False).ngroup())
    fields = [list(map(str, field.cells)) for field in labels(cases, results.glossary)]
    names = [", ".join([policy, *values]) for *values, policy in zip(*fields, strict=True)]
    types = rows.groupby("type", sort=False)["tasks"].sum().nlargest(_MAX_TYPES).index
    figure = new_figure(6.4, 0.4 + len(types) * max(0.7 + 0.22 * len(cases), 1.9))
    axes = figure.subplots(len(types), squeeze=False)[:, 0]
    for ax, kind in zip(axes, types, strict=True):
        legend = _stack(ax, rows[rows["type"] == kind])
        ax.set_yticks(range(len(names)), list(map(name, names)))
        ax.set(xlabel=literal(f"Share of the {kind} tasks uploaded as each variant (%)"))
        ax.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5))
        ax.grid(False, axis="y")
        figure.set_figheight(figure.get_figheight() + add_legend(ax, legend))
    fit_text(list(axes))
    return figure


def _stack(ax: Axes, rows: pd.DataFrame) -> Entries:
    """The rarest of many variants share one part of the bar."""
    shares = 100 * rows.groupby(["bar", "variant_name"])["share"].mean().unstack().fillna(0)
    shares = shares[rows["variant_name"].unique()]
    if len(shares.columns) > _MAX_NAMED:
        is_rare = shares.sum().rank(method="first", ascending=False) >= _MAX_NAMED
        others = {f"{is_rare.sum()} others": shares.loc[:, is_rare].sum(axis=1)}
        shares = shares.loc[:, ~is_rare].assign(**others)
    colours = colormaps["cividis"](np.linspace(0, 0.95, len(shares.columns)))
    left, legend = np.zeros(len(shares)), Entries()
    for (variant, own), colour, hatch in zip(shares.items(), colours, cycle(_HATCHES)):
        edge = readable_on(colour) if hatch else ink(0)
        look = {"color": colour, "hatch": hatch, "edgecolor": edge}
        legend[str(variant)] = ax.barh(shares.index, own, 0.7, left, linewidth=0, **look)[0]
        left = left + own.to_numpy()
    return legend
