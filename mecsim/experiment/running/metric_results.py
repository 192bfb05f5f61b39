"""Files what a metric returns: a number in `runs`, and an array in `series` or `arrays`."""

import math
import reprlib
from collections.abc import Container, Mapping
from itertools import dropwhile
from typing import Any

import numpy as np

from mecsim.engine.accounting.columns import COLUMNS
from mecsim.errors import PluginError
from mecsim.model.jit.arrays import Floats, ratio
from mecsim.model.plugins.column import TrackTable

MAX_ARRAY = 100_000
# Users' metrics could have these names before the engine did, so there the engine gives way.
YIELDING_COLUMNS = frozenset(dropwhile(lambda name: name != "offload_share", COLUMNS))

Tables = dict[str, dict[str, Any]]  # each table's columns


def add_results(
    tables: Tables,
    label: str,
    result: object,
    slots: int,
    identity: Container[str],
    source: str | None = None,
) -> None:
    """Add one metric's results to a run's tables. `slots` is how many it was shown.

    Errors call it `source`, if it is not a metric.
    """
    source = source or f"metric '{label}'"
    arrays = tables.setdefault("arrays", {})
    other_lengths = (len(tables["devices"]["device"]), len(tables["types"]["type"]))

    def put(table: dict[str, Any], name: str, values: Any) -> None:
        if name in YIELDING_COLUMNS and name in table and f"mecsim.{name}" not in table:
            table[f"mecsim.{name}"] = table.pop(name)
        is_taken = name in table or name in identity or (table is arrays and name == "index")
        table[f"{label}.{name}" if is_taken else name] = values

    if isinstance(result, Mapping) and isinstance(tracks := result.get("tracks"), TrackTable):
        result = {name: value for name, value in result.items() if name != "tracks"}
        if tables.get("paths"):  # they are drawn beside the true ones
            tables.setdefault("tracks", tracks._asdict())
    for name, value in _as_arrays(result, source).items():
        if value.ndim == 0:
            put(tables["runs"], name, [float(value)])
            continue
        if len(value) == slots:
            put(tables["series"], name, _bin_means(value, len(tables["series"]["time_s"])))
        if len(value) != slots or slots in other_lengths:
            if len(value) > MAX_ARRAY:
                raise PluginError(
                    f"{source}: '{name}' has {len(value):,} values. The limit is "
                    f"{MAX_ARRAY:,}, unless there is one for each slot."
                )
            put(arrays, name, value)
    if longest := max(map(len, arrays.values()), default=0):
        padded = {name: _padded(values, longest) for name, values in arrays.items()}
        tables["arrays"] = {"index": None} | padded | {"index": np.arange(longest)}
    else:
        arrays.clear()


def _as_arrays(result: Any, source: str) -> Mapping[str, Floats]:
    try:
        values = {
            str(name): np.asarray(float(value) if np.ndim(value) == 0 else value, float)
            for name, value in result.items()
        }
        if all(value.ndim <= 1 for value in values.values()):
            return values
    except (AttributeError, TypeError, ValueError):
        pass
    raise PluginError(
        f"{source} must return names with numbers or one-dimensional arrays: "
        + reprlib.repr(result)
    )


def _padded(values: Floats, length: int) -> Floats:
    return np.concatenate([values, np.full(length - len(values), np.nan)])


def _bin_means(values: Floats, bins: int) -> Floats:
    """Means over the series' equal bins, of which the last may be short. NaN is left out."""
    by_bin = _padded(values, bins * math.ceil(len(values) / bins)).reshape(bins, -1)
    return ratio(np.nansum(by_bin, axis=1), np.sum(~np.isnan(by_bin), axis=1))
