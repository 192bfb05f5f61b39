"""Real usage, from a log or a matrix, into one profile for each user."""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.layout import TOTALS
from mecsim.inputs.profiles import Profiles
from mecsim.inputs.sections import MAX_TYPES
from mecsim.inputs.tables import Table, read_table

MAX_CELLS = 5_000_000  # devices × types

_USER_COLUMNS = ("user", "user id", "userid", "device", "id", "name", "")
_LIKE_A_COUNT = re.compile(r"(?i)^(n|cnt|num|number|freq|frequency|times|total)$|count")
_LOG_HINT = "If this is a log, name its columns in tasks.profiles.columns."


@dataclass(frozen=True, eq=False)
class Usage:
    users: tuple[str, ...]  # in order of first appearance
    types: tuple[str, ...]  # sorted, so the order of rows and columns changes nothing
    profiles: NDArray[np.float64]  # users × types; each row sums to 1


def read_usage(path: Path, settings: Profiles) -> Usage:
    """Read a log (user, task and perhaps count) or a matrix (a column for each type)."""
    columns = settings.columns
    task = columns.task or "task"
    table = read_table(
        path,
        expect=[columns.user or "user"],
        encoding=settings.encoding,
        decimal=settings.decimal,
    )
    present = (name for name in _USER_COLUMNS if table.find(name) is not None)
    user = columns.user or next(present, None)
    if columns.task or table.find(task):
        count = columns.count or table.find("count")
        users, types, counts = _from_log(table, user or "user", task, count)
    else:
        users, types, counts = _from_matrix(table, user)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        raise InputError(f"{path}: user '{users[totals.argmin()]}' has no tasks. Remove that user.")
    order = sorted(range(len(types)), key=lambda position: _natural(types[position]))
    return Usage(tuple(users), tuple(types[m] for m in order), (counts / totals)[:, order])


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def _distinct(table: Table, column: str) -> tuple[list[str], NDArray[Any]]:
    """Return a column's values in order of first appearance, and each row's position in them."""
    cells = table.text(column)
    positions: dict[str, int] = {}
    codes = np.array([positions.setdefault(cell, len(positions)) for cell in cells])
    if "" in positions:
        raise table.error(int(np.argmax(cells == "")), column, "the cell is empty.")
    return list(positions), codes


def _counts(table: Table, column: str) -> NDArray[np.float64]:
    values = table.numbers(column)
    if (outside := (values < 0) | (values > 1e30)).any():
        raise table.error(int(outside.argmax()), column, "a count must be between 0 and 1e30.")
    return values


def _require_size(table: Table, users: int, types: int) -> None:
    if not 1 <= types <= MAX_TYPES or users * types > MAX_CELLS:
        raise InputError(
            f"{table.path}: found {users:,} users and {types:,} task types. The limits are 1 to "
            f"{MAX_TYPES:,} types, and {MAX_CELLS:,} users × types."
        )


def _from_log(
    table: Table, user: str, task: str, count: str | None
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    users, rows = _distinct(table, user)
    types, columns = _distinct(table, task)
    _require_size(table, len(users), len(types))
    if twins := _spelt_two_ways(table, task, types, columns):
        raise twins
    if twins := _spelt_two_ways(table, user, users, rows):  # ids can rightly differ so
        warnings.warn(f"{twins} They were read as two users.", MecsimWarning, stacklevel=2)
    counts = np.zeros((len(users), len(types)))
    np.add.at(counts, (rows, columns), _counts(table, count) if count else 1)
    if not count:
        _warn_of_unused_counts(table, (user, task), each_pair_once=counts.max() == 1)
    return users, types, counts


def _spelt_two_ways(
    table: Table, column: str, names: list[str], codes: NDArray[Any]
) -> InputError | None:
    firsts: dict[str, str] = {}
    for position, name in enumerate(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (first := firsts.setdefault(plain, name)) != name:
            problem = (
                f"'{name}' and '{first}' differ only in letter case or form. Spell them alike."
            )
            return table.error(int(np.argmax(codes == position)), column, problem)
    return None


def _warn_of_unused_counts(table: Table, used: tuple[str, str], *, each_pair_once: bool) -> None:
    for name in table.columns:
        suspect = each_pair_once or _LIKE_A_COUNT.search(name)
        if suspect and name not in map(table.find, used) and table.is_numeric(name):
            warnings.warn(
                f"{table.path}: each row counts as one task. If column '{name}' holds counts, "
                "name it in tasks.profiles.columns.count.",
                MecsimWarning,
                stacklevel=2,
            )
            return


def _from_matrix(
    table: Table, user: str | None
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    if user is None:
        user = _unnamed_user_column(table)
    if user is None:
        users = [str(row) for row in range(len(table))]
    else:
        users, rows = _distinct(table, user)
        if (repeats := rows != np.arange(len(table))).any():
            problem = f"this user has a second row, and there is no 'task' column. {_LOG_HINT}"
            raise table.error(int(repeats.argmax()), user, problem)
    types = [name for name in table.columns if user is None or name != table.find(user)]
    _require_size(table, len(users), len(types))
    for name in types:
        if not name or TOTALS.fullmatch(name) or not table.is_numeric(name):
            raise _not_counts(table, name)
        if table.looks_like_ids(name):
            raise _not_counts(table, name) if user else _maybe_users(table, name)
    counts = np.column_stack([_counts(table, name) for name in types])
    is_total = np.isclose(2 * counts, counts.sum(axis=1, keepdims=True)).all(axis=0)
    if len(table) > 2 and counts.any(axis=0).sum() > 2 and is_total.any():
        problem = f"column '{types[is_total.argmax()]}' is the total of the others. Remove it."
        raise InputError(f"{table.path}: {problem}")
    return users, types, counts


def _unnamed_user_column(table: Table) -> str | None:
    first, *others = table.columns
    if not table.is_numeric(first):
        return first
    if table.holds_distinct_integers(first):  # as ids are, but large counts can be too
        rising = len(table) > 2 and (np.diff(table.numbers(first)) > 0).all()
        if rising or (len(table) >= 10 and not any(map(table.holds_distinct_integers, others))):
            raise _maybe_users(table, first)
    return None


def _not_counts(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.path}: column '{name}', which starts with '{table.text(name)[0]}', does not look "
        f"like the counts of a task type. Remove it, or write plain numbers. {_LOG_HINT}"
    )


def _maybe_users(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.path}: column '{name}' may hold users or a task type. Call it 'user', "
        "or add a column of that name."
    )
