"""A table's times, from one column or several, as nanoseconds from the earliest."""

from typing import NamedTuple

import numpy as np

from mecsim.inputs.tables.table import Table
from mecsim.inputs.tables.time_columns import TIME_NAMES, Chosen, time_columns
from mecsim.inputs.tables.time_parts import read_parts
from mecsim.inputs.tables.time_values import Nanoseconds, read_column, require_span
from mecsim.inputs.tables.unused_times import check_unused


class Times(NamedTuple):
    nanoseconds: Nanoseconds
    columns: list[str]  # that they were read from


def read_times(table: Table, chosen: Chosen, time_format: str | None) -> Times:
    columns = time_columns(table, chosen, time_format)
    for column in columns:
        if (gaps := table.gaps(column)).any():
            raise table.error(gaps, column, "the time is missing.")
    if len(columns) > 1:
        times = read_parts(table, columns, time_format)
    else:
        times = read_column(table, columns[0], time_format)
    require_span(table, columns[0], times.astype(np.float64))
    times = times - times.min()
    is_told = check_unused(table, columns, time_format, times)
    other = table.without(columns).find(*TIME_NAMES[:5], "date", "hour")
    if other and not (chosen or is_told):
        table.warn(
            f"times were read from '{columns[-1]}', not '{other}'. To choose, set columns.time."
        )
    return Times(times, columns)
