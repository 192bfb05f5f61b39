"""Choosing the metrics and the rows that a user names."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mecsim.errors import InputError, suggestion
from mecsim.experiment.analysis.glossary import Axis
from mecsim.inputs.schema.units import DIMENSIONS, NUMBER

Where = Mapping[str, Any] | None


def require_metrics(names: Iterable[str], known: Collection[str], noun: str = "metric") -> None:
    for name in names:
        if name not in known:
            raise InputError(f"the results have no {noun} '{name}'. {suggestion(name, known)}")


def require_key(axes: Mapping[str, Axis], key: str) -> None:
    if key not in (known := [*axes, "policy"]):
        raise InputError(f"'{key}' was not swept. {suggestion(key, known)}")


def rows_at(rows: pd.DataFrame, axes: Mapping[str, Axis], where: Where) -> pd.DataFrame:
    """The rows at the values in `where`, which may carry units and be lists."""
    for key, wanted in (where or {}).items():
        require_key(axes, key)
        kept = rows[key].isna().to_numpy()
        for value in wanted if isinstance(wanted, list) else [wanted]:
            if not (matches := _equals(key, axes.get(key), rows[key], value)).any():
                raise InputError(f"no run has {key} = {value}.")
            kept = kept | matches
        rows = rows[kept]
    return rows


def _equals(key: str, axis: Axis | None, column: "pd.Series[Any]", value: object) -> Any:
    if axis is None or axis.kind != "number":
        wanted = str("null" if value is None else value).lower()
        return (column.astype(str).str.lower() == wanted).to_numpy()
    dimension = next((d for d in DIMENSIONS if axis.unit and d.symbol == axis.unit), NUMBER)
    try:
        return np.isclose(column, dimension.to_si(value), rtol=1e-9, atol=0)
    except ValueError as error:
        raise InputError(f"{key}: {error}.") from None
