"""Real usage, from a log or a matrix, into one profile for each user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.datasets.usage_matrix import read_counts, read_matrix
from mecsim.inputs.schema.keys import MAX_TYPES
from mecsim.inputs.schema.profiles import Profiles
from mecsim.inputs.tables import NO_CATEGORY, Table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.inputs.tables.labels import USER_NAMES, Labels, natural_order, read_types, read_users

MAX_CELLS = 5_000_000  # devices × types

_LIKE_A_COUNT = re.compile(r"(?i)^(n|cnt|num|number|freq|frequency|times|total)$|count")


@dataclass(frozen=True, eq=False)
class Usage:
    users: tuple[str, ...]  # in order of first appearance
    types: tuple[str, ...]  # sorted, so the order of rows and columns changes nothing
    profiles: NDArray[np.float64]  # users × types; each row sums to 1

    @classmethod
    def of(cls, users: Sequence[str], types: Sequence[str], counts: NDArray[np.float64]) -> Self:
        order = natural_order(types)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return cls(tuple(users), tuple(types[m] for m in order), shares[:, order])


def read_usage(source: TableSource, settings: Profiles) -> Usage:
    """Read a log (user, task and perhaps count) or a matrix (a column for each type)."""
    columns = settings.columns
    table = settings.read(source, [columns.user or "user"])
    user = table.require(columns.user) if columns.user else table.find(*USER_NAMES)
    if task := columns.task or table.find("task"):
        user = user or table.find("")
        count = columns.count or table.find("count")
        users, types, counts = _from_log(table, "user" if user is None else user, task, count)
    else:
        if len(table.columns) > MAX_TYPES + 2:  # beside the users and an index
            require_size(table, len(table), len(table.columns) - 1)
        users, types, counts = read_matrix(table, user)
        require_size(table, len(users), len(types))
    active = counts.any(axis=1)
    if not active.any():
        raise InputError(f"{table.path}: no user has any task.")
    if not active.all():
        first = users[active.argmin()]
        table.warn(f"{(~active).sum():,} user(s) with no tasks were left out, such as '{first}'.")
    return Usage.of([users[row] for row in np.flatnonzero(active)], types, counts[active])


def require_size(table: Table, users: int, types: int) -> None:
    if not 1 <= types <= MAX_TYPES or users * types > MAX_CELLS:
        raise InputError(
            f"{table.path}: found {users:,} users and {types:,} task types. The limits are 1 to "
            f"{MAX_TYPES:,} types, and {MAX_CELLS:,} users × types."
        )


def tally(
    users: Labels, types: Labels, weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Count a log's rows for each user and type."""
    shape = len(users.names), len(types.names)
    pairs = np.ravel_multi_index((users.codes, types.codes), shape)
    return np.bincount(pairs, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def _from_log(
    table: Table, user: str, task: str, count: str | None
) -> tuple[list[str], list[str], NDArray[np.float64]]:
    table, left_out = complete_rows(table, {task: NO_CATEGORY})
    if left_out:
        table.warn(f"{left_out} If that is a real task, rename it.")
    users, types = read_users(table, user), read_types(table, task)
    require_size(table, len(users.names), len(types.names))
    counts = tally(users, types, read_counts(table, count) if count else None)
    if not count:
        _warn_of_unused_counts(table, (user, task, ""), each_pair_once=counts.max() == 1)
    return users.names, types.names, counts


def _warn_of_unused_counts(table: Table, used: Sequence[str], *, each_pair_once: bool) -> None:
    for name in table.columns:
        suspect = each_pair_once or _LIKE_A_COUNT.search(name)
        if suspect and name not in map(table.find, used) and table.is_numeric(name):
            table.warn(
                f"each row counts as one task. If column '{name}' holds counts, "
                "name it in tasks.profiles.columns.count."
            )
            return
