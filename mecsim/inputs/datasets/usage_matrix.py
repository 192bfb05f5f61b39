"""A matrix of usage: a row for each user, and a column of counts or shares for each task type."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables import MISSING, Table, folded
from mecsim.inputs.tables.labels import read_users
from mecsim.inputs.tables.numerals import NUMBER_LIKE
from mecsim.inputs.tables.quantities import without_units
from mecsim.inputs.tables.totals import PERHAPS_TOTALS, TOTALS

_LOG_HINT = "If this is a log, name its columns in tasks.profiles.columns."
_IGNORE_HINT = "Remove it, or name it in tasks.profiles.ignore."
_TIMESTAMP = re.compile(r".*time ?stamp.*|date ?time|epoch.*|unix ?time.*|(created|updated) at")
_OF_A_LOG = re.compile(
    r"time|date|ts|year|month|day|hour|step|duration|count|age"
    r"|(app|application|task|activity|category|event|type)( (id|type|code|name))?"
)


def read_matrix(table: Table, user: str | None) -> tuple[list[str], list[str], NDArray[np.float64]]:
    """Return the users, the types and their counts. `user` is the users' column, if it is known."""
    percentages = {}
    for name in table.columns:
        if name != user and pc.any(pc.ends_with(table.cells(name), "%")).as_py():
            bare, units = without_units(table, name)
            if set(units.distinct(name)[0]) <= {"", "%"}:
                table, percentages[name] = bare, units.text(name) == "%"
    if user is None:
        user = _unnamed_user_column(table)
    users = [str(row) for row in range(len(table))] if user is None else _users(table, user)
    types = [
        name
        for name in table.columns
        if name != user
        and not (name in table.index_columns and table.holds_distinct_integers(name))
    ]
    types = _without_remarks(table, types)
    if not types:
        raise InputError(f"{table.path}: there is no column of counts. {_LOG_HINT}")
    for name in types:
        _require_counts(table, name, has_users=user is not None)
    counts = np.column_stack([read_counts(table, name, blank_is_zero=True) for name in types])
    if percentages:
        for name, column in zip(types, counts.T, strict=True):
            if (unmarked := (column > 0) & ~percentages.get(name, np.False_)).any():
                raise table.error(unmarked, name, "this number has no % sign, and others have one.")
    _refuse_strangers(table, types, counts)
    return users, types, counts


def read_counts(table: Table, column: str, *, blank_is_zero: bool = False) -> NDArray[np.float64]:
    """Read counts. A pivot table leaves a blank where it counted nothing."""
    values = table.numbers(column, allow_missing=blank_is_zero)
    if (outside := (values < 0) | (values > 1e30)).any():
        raise table.error(outside, column, "a count must be between 0 and 1e30.")
    if blank_is_zero and (marked := table.gaps(column, MISSING - {"", "-"})).any():
        typed = table.cell(marked, column)
        table.warn(f"in '{column}', '{typed}' (first on {table.place(marked)}) was read as 0.")
    return np.nan_to_num(values)


def _users(table: Table, column: str) -> list[str]:
    users = read_users(table, column)
    if (repeats := users.codes != np.arange(len(table))).any():
        problem = f"this user has a second row, and there is no 'task' column. {_LOG_HINT}"
        raise table.error(repeats, column, problem)
    return users.names


def _is_text(table: Table, name: str) -> bool:
    return not table.is_numeric(name) and not table.gaps(name).all()


def _without_remarks(table: Table, columns: list[str]) -> list[str]:
    """Leave out columns of words, unless they may be a log's tasks beside its counts."""
    remarks = [
        name
        for name in columns
        if _is_text(table, name)
        and not any(map(NUMBER_LIKE.match, table.distinct(name)[0]))
        and not _OF_A_LOG.fullmatch(folded(name))
    ]
    if len(columns) - len(remarks) < 2:
        return columns
    for name in remarks:
        table.warn(f"column '{name}' holds no numbers, so it was left out. {_IGNORE_HINT}")
    return [name for name in columns if name not in remarks]


def _unnamed_user_column(table: Table) -> str | None:
    first, *others = table.columns
    texts = [name for name in table.columns if _is_text(table, name)]
    if "" in texts or ("" in table.columns and len(texts) != 1):
        return ""
    if first in texts:
        return first
    if table.holds_distinct_integers(first) and first not in table.index_columns:
        # Ids are such numbers, but large counts can be too.
        rising = len(table) > 2 and (np.diff(table.numbers(first)) > 0).all()
        if rising or (len(table) >= 10 and not any(map(table.holds_distinct_integers, others))):
            raise _maybe_users(table, first)
    return texts[0] if len(texts) == 1 else None


def _require_counts(table: Table, name: str, *, has_users: bool) -> None:
    named_otherwise = TOTALS.fullmatch(name) or _TIMESTAMP.fullmatch(folded(name))
    if not name or named_otherwise or _is_text(table, name):
        raise _not_counts(table, name)
    if table.looks_like_ids(name):
        raise _not_counts(table, name) if has_users else _maybe_users(table, name)


def _refuse_strangers(table: Table, types: list[str], counts: NDArray[np.float64]) -> None:
    """Refuse a column whose numbers are totals or times, and warn of one that is named so."""
    is_total = np.isclose(2 * counts, counts.sum(axis=1, keepdims=True)).all(axis=0)
    is_telling = len(table) > 2 and counts.any(axis=0).sum() > 2
    modest = counts.max(axis=0).min(initial=np.inf, where=counts.any(axis=0))
    for name, column, adds_up in zip(types, counts.T, is_total, strict=True):
        named_total = PERHAPS_TOTALS.fullmatch(name)
        if adds_up and (is_telling or named_total):
            problem = f"column '{name}' is the total of the others. {_IGNORE_HINT}"
            raise InputError(f"{table.path}: {problem}")
        # Huge and nearly equal, as 20240131 and the seconds since 1970 are.
        if column.min() > max(1e7, 1e4 * modest, 5 * np.ptp(column)):
            raise _not_counts(table, name)
        if named_total or _OF_A_LOG.fullmatch(folded(name)):
            table.warn(
                f"column '{name}' was read as the counts of a task type. If it is not, "
                f"name it in tasks.profiles.ignore. {_LOG_HINT}"
            )


def _not_counts(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.path}: column '{name}', which starts with '{table.cell(0, name)}', does not look "
        f"like the counts of a task type. {_IGNORE_HINT} {_LOG_HINT}"
    )


def _maybe_users(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.path}: column '{name}' may hold users or a task type. Call it 'user', "
        "or add a column of that name."
    )
