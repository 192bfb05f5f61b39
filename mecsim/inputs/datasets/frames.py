"""DataFrames as tables, and as values of a scenario."""

import hashlib
import sys
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias, TypeGuard, Union

import pyarrow as pa
from pydantic import Field, PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = Union[Path, str, "pd.DataFrame"]


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    """Loading a scenario does not wait for pandas: whoever has a DataFrame has imported it."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


class StoredFrame(str):
    """A DataFrame as a scenario holds it: a file name made from its content, and that content.

    So it compares, hashes and prints like any file's name, and later edits cannot reach it.
    """

    content: bytes  # Parquet

    @classmethod
    def of(cls, frame: "pd.DataFrame") -> Self:
        content = flattened(frame).to_parquet(index=False)
        stored = cls(f"dataframe-{hashlib.sha256(content).hexdigest()[:12]}.parquet")
        stored.content = content
        return stored


def as_stored(value: Any) -> Any:
    """Return a DataFrame as a `StoredFrame`, and anything else as it is."""
    return StoredFrame.of(value) if is_frame(value) else value


def _stored(value: object, as_name: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value := as_stored(value), StoredFrame):
        return value
    return as_name(str(value) if hasattr(value, "__fspath__") else value)


# A scenario's key that takes a table's file name or a DataFrame.
TableFile = Annotated[
    str, Field(min_length=1), WrapValidator(_stored), PlainSerializer(lambda name: name)
]
# The same for a plug-in's option, which gets a Path or a StoredFrame.
TablePath = Annotated[Path, WrapValidator(_stored)]


def flattened(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Return plain columns: a meaningful index among them, text names, and no Python objects."""
    import pandas as pd

    header: Any = frame.columns
    while header.nlevels > 1 and header.get_level_values(0).nunique() == 1:  # as a pivot gives
        header = header.droplevel(0)
    names = [" ".join(map(str, name)) if header.nlevels > 1 else str(name) for name in header]
    columns = [(name, frame.iloc[:, position]) for position, name in enumerate(names)]
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        levels = (
            ("" if name is None else str(name), frame.index.get_level_values(level).to_series())
            for level, name in enumerate(frame.index.names)
            if name not in names
        )
        columns = [*levels, *columns]
    plain = pd.DataFrame({at: _plain(column) for at, (_, column) in enumerate(columns)})
    return plain.set_axis([_tidied(name) for name, _ in columns], axis="columns")


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    import pandas as pd
    from pandas.api import types

    column = column.reset_index(drop=True).infer_objects()
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(column.dtype.subtype)
    if types.is_timedelta64_dtype(column):
        return pd.Series(pd.TimedeltaIndex(column).total_seconds())
    if types.is_any_real_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return column
    return column.astype("string[pyarrow]")


def as_cells(column: "pd.Series[Any]") -> pa.Array:
    """Write a flattened frame's column as a file would hold it, with its gaps empty."""
    cells = pa.chunked_array(pa.table({"": column})[0]).cast(pa.string()).fill_null("")
    if column.dtype != "string":
        return cells.combine_chunks()
    encoded = cells.combine_chunks().dictionary_encode()
    distinct = pa.array(map(_tidied, encoded.dictionary.to_pylist()), pa.string())
    return distinct.take(encoded.indices)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
