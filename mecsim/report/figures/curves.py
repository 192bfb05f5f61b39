"""Choosing rows of a summary, and sorting them into curves that each have a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import Scale
from mecsim.experiment.analysis.intervals import possible_range
from mecsim.experiment.analysis.selection import Where, require_metrics, rows_at
from mecsim.experiment.analysis.summary_table import short_key
from mecsim.experiment.analysis.watch_times import watch_columns
from mecsim.experiment.storage.results import Results
from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.looks import DASHES, looks_of, spare_look
from mecsim.report.figures.style import MARKERS

_SYMBOLS = {"tolerance": "θ", "epsilon": "ε", "gamma": "γ"}


@dataclass(frozen=True)
class Curve:
    label: str
    rows: pd.DataFrame
    look: dict[str, Any]


def policy_looks(results: Results) -> dict[str, dict[str, Any]]:
    """A colour, marker and fill for each policy. A built-in one has the same in every figure."""
    return {policy: look.of_points() for policy, look in looks_of(results).items()}


def describe(results: Results, values: Mapping[str, Any]) -> str:
    """Write swept values briefly, such as 'k = 5, bandwidth = 2 MHz'."""
    parts = []
    for key, value in values.items():
        if key == "policy":
            parts.append(str(value))
            continue
        text = results.glossary.scale(key, results.summary[key]).text(value)
        is_name = results.axes[key].kind == "text" and text[:1].isalpha() and text != "null"
        name = "devices" if key == "devices.count" else short_key(key, results.axes)
        parts.append(text if is_name else f"{_SYMBOLS.get(name, name)} = {text}")
    return ", ".join(parts)


def chosen_rows(results: Results, metrics: Sequence[str], where: Where) -> pd.DataFrame:
    """The overview's rows that have these metrics, at the values in `where`.

    A row stays if it lacks only a time to be named, since not to be named is a result too.
    """
    require_metrics(metrics, results.all_metrics)
    needed = [name for name in metrics if name not in watch_columns(results.metrics)]
    rows = rows_at(results.overview, results.axes, where).dropna(subset=needed)
    if rows.empty:
        raise InputError(f"no run has a value for {' and '.join(metrics)}.")
    return rows


def ends(results: Results, rows: pd.DataFrame, column: str, shown: Scale) -> Floats:
    """The low ends, the means and the high ends as they are shown, within what is possible."""
    values = rows[[f"{column}_low", column, f"{column}_high"]].to_numpy(float).T
    return np.asarray(shown(values.clip(*possible_range(results.glossary, column, rows[column]))))


def keys_that_matter(results: Results, rows: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """The swept keys along which some of the metrics change."""

    def matters(key: str) -> bool:
        others = ["policy", *(other for other in results.axes if other != key)]
        distinct = rows.groupby(others, dropna=False)[list(metrics)].nunique()
        return bool((distinct > 1).any(axis=None))

    return list(filter(matters, results.axes))


def fix_at_first(rows: pd.DataFrame, key: str) -> tuple[pd.DataFrame, Any]:
    """Keep the rows at a key's first value, and those that it does not apply to."""
    value = rows[key].dropna().iloc[0]
    return rows[(rows[key] == value).fillna(False) | rows[key].isna()], value


def curves_of(
    results: Results, rows: pd.DataFrame, keys: Sequence[str], along: Sequence[str]
) -> tuple[list[Curve], str]:
    """Return a curve for each policy and value of `keys`, with rows along others, and a caption.

    Keys that would give too many curves to tell apart are fixed, and the caption says where.
    """
    keys = [key for key in keys if rows[key].nunique() > 1]
    alone = rows["policy"].nunique() == 1
    fixed = {}
    while keys and _most_variants(rows, keys) > (len(MARKERS) if alone else len(DASHES)):
        key = keys.pop()
        rows, fixed[key] = fix_at_first(rows, key)
    rows = rows.drop_duplicates(list(dict.fromkeys(["policy", *keys, *along])))
    looks, curves = looks_of(results), []
    for policy, own in rows.groupby("policy", sort=False):
        splitting = [key for key in keys if own[key].notna().all()]
        for number, (_, part) in enumerate(own.groupby(["policy", *splitting], sort=False)):
            variant = describe(results, {key: part[key].iloc[0] for key in splitting})
            if alone and variant:
                curves.append(Curve(variant, part, spare_look(number).of_points()))
            else:
                look = looks[str(policy)].of_curve(number)
                curves.append(Curve(", ".join(filter(None, [str(policy), variant])), part, look))
    return curves, describe(results, fixed)


def _most_variants(rows: pd.DataFrame, keys: list[str]) -> int:
    return int(rows.drop_duplicates(["policy", *keys])["policy"].value_counts().max())
