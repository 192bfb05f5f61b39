"""Reading a results folder's trace, whichever release wrote each of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from mecsim.engine.accounting.trace_columns import FAKES_FOLDER, column_of_key
from mecsim.errors import InputError

HOW_TO_TRACE = "Run the scenario again with --trace, or in Python with trace=True and out=."

_NUMBERS = ("heard_by", "run_by", "variant")  # which may be empty


@dataclass(frozen=True)
class TraceFiles:
    """The files of the tasks or of the fakes, read as one table."""

    folder: Path
    _dataset: Any
    _planned: int  # runs, of which some may have failed

    @staticmethod
    def of(folder: Path, planned: int, *, fakes: bool) -> "TraceFiles":
        from pyarrow import dataset, parquet

        own = folder / "trace" / FAKES_FOLDER if fakes else folder / "trace"
        paths = sorted(map(str, own.glob("run-[0-9]*.parquet")))
        if not paths:
            raise InputError(f"{folder}: these results have no trace. {HOW_TO_TRACE}")
        schemas: dict[Any, None] = {}
        for path in paths:
            try:
                schemas[parquet.read_schema(path).remove_metadata()] = None
            except (OSError, pa.ArrowException) as error:
                raise InputError(f"{path}: cannot be read: {error}") from None
        try:  # a folder that a later release resumed has files with more columns
            schema = pa.unify_schemas(sorted(schemas, key=len, reverse=True))
        except pa.ArrowException as error:
            raise InputError(f"{own}: its files do not belong together: {error}") from None
        return TraceFiles(own, dataset.dataset(paths, schema, format="parquet"), planned)

    @property
    def columns(self) -> list[str]:
        return list(self._dataset.schema.names)

    def read(
        self,
        equal: Mapping[str, Any] | None = None,
        devices: Sequence[int] | None = None,
        span: tuple[float, float] | None = None,
        columns: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """All the rows, or those with some values, of some devices, that touch a span of time."""
        from pyarrow.dataset import field, scalar

        wanted = scalar(True)
        for name, value in (equal or {}).items():
            wanted &= field(name) == value
        if devices is not None:
            wanted &= field("device").isin(list(devices))
        if span:
            lasts = field("upload_end_s") >= span[0]
            for name in {"deadline_s", "elapsed_s"} & set(self.columns):
                lasts |= field("time_s") + field(name) >= span[0]
            wanted &= lasts & (field("time_s") <= span[1])
        try:
            rows: pd.DataFrame = self._dataset.to_table(columns, filter=wanted).to_pandas()
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.folder}: cannot be read: {error}") from None
        return rows.astype({name: "Int32" for name in _NUMBERS if name in rows})

    def whole(self, runs: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """All the rows, with the swept keys typed as in `runs`."""
        rows = self.read()
        for key in keys:
            name, values = column_of_key(key), runs[key]
            if not pd.api.types.is_numeric_dtype(values):
                values = values.astype("category")
            if len(runs) == self._planned:  # older files have no keys, but `run` is then its row
                rows[name] = values.array.take(rows["run"].to_numpy())
            elif name in rows and not (values.dtype == int and rows[name].hasnans):
                rows[name] = rows[name].astype(values.dtype)
        return rows
