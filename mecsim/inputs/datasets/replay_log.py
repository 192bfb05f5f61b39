"""A log to replay: who got which task, and when."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.datasets.usage import Usage, require_size, tally
from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import TimeColumns, column_key, key, time_format_key, time_key
from mecsim.inputs.schema.table_section import TableSection
from mecsim.inputs.schema.validation import Section
from mecsim.inputs.tables import NO_CATEGORY, Table
from mecsim.inputs.tables.labels import (
    USER_NAMES,
    Labels,
    like_labels,
    one_label,
    read_types,
    read_users,
    warn_of_row_ids,
)
from mecsim.inputs.tables.quantities import find_quantity, read_quantity, require_positive
from mecsim.inputs.tables.time_columns import expected_time
from mecsim.inputs.tables.times import read_times

UNKNOWN_TYPE = "unknown"
ONLY_TYPE = "task"

_TASK_NAMES = ("task", "task type", "app", "application", "type", "activity")
_DEAL = "To deal the rows among the devices in turn, set deal: true."


class ReplayColumns(Section):
    user: str | None = column_key("users", "user")
    time: TimeColumns | None = time_key()
    task: str | None = column_key("task types, which is optional", "task")
    size: str | None = column_key("sizes, which is optional", "size")
    deadline: str | None = column_key("deadlines, which is optional", "deadline")


class Replay(TableSection):
    speed: units.Positive = key(1, "How many of the log's seconds pass in one simulated second.")
    columns: ReplayColumns = key({}, "The file's own column names.")
    time_format: str | None = time_format_key()
    deal: bool | None = key(
        None, "`true` gives the rows to the devices in turn. A log with no users needs this."
    )


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each task, in order of time. Rows of equal time keep the file's order."""

    users: tuple[str, ...]
    types: tuple[str, ...]
    user: NDArray[np.int32]  # positions in `users`
    type: NDArray[np.int16]  # positions in `types`
    nanoseconds: NDArray[np.int64]  # from the earliest row, whatever the speed
    size: NDArray[np.float64] | None  # bits
    deadline: NDArray[np.float64] | None  # seconds

    def __len__(self) -> int:
        return len(self.user)

    @cached_property
    def usage(self) -> Usage:
        """Each user's own shares of the types."""
        counts = tally(Labels(list(self.users), self.user), Labels(list(self.types), self.type))
        return Usage.of(self.users, self.types, counts)

    def dealt(self, devices: int) -> "Log":
        """Return the log with its tasks given in turn to users called 1, 2 and so on."""
        users = tuple(str(number + 1) for number in range(devices))
        return replace(self, users=users, user=np.arange(len(self), dtype=np.int32) % devices)


def read_log(source: TableSource, settings: Replay) -> Log:
    """Read a log, every row of which becomes a task."""
    columns = settings.columns
    expect = [columns.user or USER_NAMES, columns.task or _TASK_NAMES, expected_time(columns.time)]
    table = settings.read(source, expect)
    user = table.require(columns.user) if columns.user else table.find(*USER_NAMES)
    task = table.require(columns.task) if columns.task else table.find(*_TASK_NAMES)
    users = one_label(table, "1") if settings.deal else _users(table, user)
    types = (
        read_types(_with_unknown_tasks(table, task), task).sorted()
        if task
        else one_label(table, ONLY_TYPE)
    )
    require_size(table, len(users.names), len(types.names))
    if count := table.find("count"):
        table.warn(f"each row is replayed as one task, whatever its '{count}' is.")
    nanoseconds, times = read_times(table, columns.time, settings.time_format)
    order = np.argsort(nanoseconds, kind="stable")
    sizes, size = _optional(table, columns.size, "size", units.SIZE)
    deadlines, deadline = _optional(table, columns.deadline, "deadline", units.TIME)
    if not task and (others := like_labels(table, {user, sizes, deadlines, *times})):
        table.warn(
            f"there is no column 'task', so all tasks are of one type. If '{others[0]}' holds "
            "their types, name it in columns.task, and otherwise in ignore."
        )
    return Log(
        users=tuple(users.names),
        types=tuple(types.names),
        user=users.codes.astype(np.int32)[order],
        type=types.codes.astype(np.int16)[order],
        nanoseconds=nanoseconds[order],
        size=None if size is None else size[order],
        deadline=None if deadline is None else deadline[order],
    )


def _users(table: Table, column: str | None) -> Labels:
    if column is None:
        raise table.lacks(
            "no column 'user'. Name it under columns, as in columns: {user: NAME}. "
            f"It has: {', '.join(filter(None, table.columns[:20]))}. {_DEAL}"
        )
    users = read_users(table, column).sorted()
    warn_of_row_ids(table, column, users, _DEAL)
    return users


def _with_unknown_tasks(table: Table, column: str) -> Table:
    """A row with no task is still an arrival."""
    if not (gaps := table.gaps(column, NO_CATEGORY)).any():
        return table
    table.warn(
        f"{gaps.sum():,} row(s) have no task, and got the type '{UNKNOWN_TYPE}'. "
        f"The first, on {table.place(gaps)}, holds '{table.cell(gaps, column)}'."
    )
    return table.with_cells(column, pc.if_else(gaps, UNKNOWN_TYPE, table.cells(column)))


def _optional(
    table: Table, chosen: str | None, usual: str, dimension: units.Dimension
) -> tuple[str | None, NDArray[np.float64] | None]:
    if (column := chosen or find_quantity(table, [usual], dimension)) is None:
        return None, None
    values = read_quantity(table, column, dimension)
    require_positive(table, column, values)
    return table.require(column), values
