"""Choosing rows of a summary, and sorting them into curves that each have a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from mecsim.errors import InputError, suggestion
from mecsim.experiment.columns import STRONGEST, Scale
from mecsim.experiment.results import Results
from mecsim.experiment.summary_table import short_key, with_strongest
from mecsim.inputs.units import DIMENSIONS, NUMBER
from mecsim.report.style import COLOURS, MARKERS

Where = Mapping[str, Any] | None

_BUILT_IN = ("greedy", "pcosa", "cover", "baseline", "random", "offload", "fastest", "local")
_SYMBOLS = {"tolerance": "θ", "epsilon": "ε", "gamma": "γ"}
_DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (9, 3)))
_FILLS = ("full", "none", "left", "right", "top", "bottom")  # for points that no line joins


@dataclass(frozen=True)
class Curve:
    label: str
    rows: pd.DataFrame
    look: dict[str, Any]


def policy_looks(results: Results) -> dict[str, dict[str, Any]]:
    """A colour and marker for each policy. A built-in one has the same in every figure."""
    policies = list(results.runs["policy"].unique())
    free = [n for n, name in enumerate(_BUILT_IN) if name not in policies]
    spare = cycle([*range(len(_BUILT_IN), len(COLOURS)), *free])
    return {p: _look(_BUILT_IN.index(p) if p in _BUILT_IN else next(spare)) for p in policies}


def _look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def scale(results: Results, column: str, rows: pd.DataFrame) -> Scale:
    return results.glossary.scale(column, rows[column])


def describe(results: Results, values: Mapping[str, Any]) -> str:
    """Write swept values briefly, such as 'k = 5, bandwidth = 2 MHz'."""
    parts = []
    for key, value in values.items():
        text = scale(results, key, results.summary).text(value)
        is_name = results.axes[key].kind == "text" and text[0].isalpha() and text != "null"
        name = short_key(key, results.axes)
        parts.append(text if is_name else f"{_SYMBOLS.get(name, name)} = {text}")
    return ", ".join(parts)


def chosen_rows(results: Results, metrics: Sequence[str], where: Where) -> pd.DataFrame:
    """The summary's rows at the values in `where`, which may carry units and be lists."""
    rows = with_strongest(results.summary, results.metrics)
    known = [name for name in (*results.metrics, STRONGEST) if name in rows]
    for name in metrics:
        if name not in known:
            raise InputError(f"the results have no metric '{name}'. {suggestion(name, known)}")
    for key, wanted in (where or {}).items():
        require_key(results, key)
        values = wanted if isinstance(wanted, list) else [wanted]
        matches = np.any([_equals(results, key, rows[key], value) for value in values], axis=0)
        if not matches.any():
            raise InputError(f"no run has {key} = {wanted}.")
        rows = rows[matches | rows[key].isna()]
    rows = rows.dropna(subset=list(metrics))
    if rows.empty:
        raise InputError(f"no run has a value for {' and '.join(metrics)}.")
    return rows


def require_key(results: Results, key: str) -> None:
    if key not in (known := [*results.axes, "policy"]):
        raise InputError(f"'{key}' was not swept. {suggestion(key, known)}")


def _equals(results: Results, key: str, column: "pd.Series[Any]", value: object) -> Any:
    axis = results.axes.get(key)
    if axis is None or axis.kind != "number":
        return column.astype(str).str.lower() == str("null" if value is None else value).lower()
    dimension = next((d for d in DIMENSIONS if axis.unit and d.symbol == axis.unit), NUMBER)
    try:
        return np.isclose(column, dimension.to_si(value), rtol=1e-9, atol=0)
    except ValueError as error:
        raise InputError(f"{key}: {error}.") from None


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
    results: Results, rows: pd.DataFrame, metrics: Sequence[str], along: Sequence[str]
) -> tuple[list[Curve], str]:
    """Return a curve for each policy and value of the keys not in `along`, and a caption.

    Keys that would give too many curves to tell apart are fixed, and the caption says where.
    """
    keys = [key for key in keys_that_matter(results, rows, metrics) if key not in along]
    alone = rows["policy"].nunique() == 1
    fixed = {}
    while keys and _most_variants(rows, keys) > (len(MARKERS) if alone else len(_DASHES)):
        key = keys.pop()
        rows, fixed[key] = fix_at_first(rows, key)
    rows = rows.drop_duplicates(list(dict.fromkeys(["policy", *keys, *along])))
    looks, curves = policy_looks(results), []
    for policy, own in rows.groupby("policy", sort=False):
        splitting = [key for key in keys if own[key].notna().all()]
        for number, (_, part) in enumerate(own.groupby(["policy", *splitting], sort=False)):
            variant = describe(results, {key: part[key].iloc[0] for key in splitting})
            if alone and variant:
                curves.append(Curve(variant, part, _look(len(_BUILT_IN) + number)))
            else:
                look = looks[str(policy)] | {
                    "linestyle": _DASHES[number],
                    "fillstyle": _FILLS[number],
                }
                curves.append(Curve(", ".join(filter(None, [str(policy), variant])), part, look))
    return curves, describe(results, fixed)


def _most_variants(rows: pd.DataFrame, keys: list[str]) -> int:
    return int(rows.drop_duplicates(["policy", *keys])["policy"].value_counts().max())
