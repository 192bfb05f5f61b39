"""Columns that name users and task types."""

import re
import unicodedata
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.layout import folded
from mecsim.inputs.tables.table import MISSING, Table
from mecsim.inputs.tables.totals import PERHAPS_TOTALS

USER_NAMES = ("user", "user id", "userid", "device", "id", "name", "device id")

_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")
_NO_LABEL = r"^-?\d*[.,]\d*[1-9]\d*$|\d:\d\d"  # fractions and times
_MEASURED = re.compile(
    r"\b(alt(itude)?|ele(vation)?|height|speed|bearing|heading|course|accuracy|sat(ellite)?s?"
    r"|[hvp]dop|battery|count|duration)\b"
)


class Labels(NamedTuple):
    names: list[str]
    codes: NDArray[Any]  # each row's position among them

    def sorted(self) -> "Labels":
        """Put the names in natural order, where t2 comes before t10."""
        order = natural_order(self.names)
        return Labels([self.names[at] for at in order], np.argsort(order)[self.codes])


def natural_order(names: Sequence[str]) -> list[int]:
    def parts(name: str) -> list[str]:
        return [p.zfill(20) if p.isdigit() else p for p in re.split(r"(\d+)", name.lower())]

    return sorted(range(len(names)), key=lambda position: parts(names[position]))


def read_users(table: Table, column: str) -> Labels:
    """Ids stay as typed, since they can rightly be NA or differ in case. Doubts are warned of."""
    users = _read(table, column, "user")
    if twins := _twins(table, column, users, _plain):
        table.warn(f"{twins} They were read as two users.")
    return users


def warn_of_row_ids(table: Table, column: str, users: Labels, advice: str) -> None:
    """A column that is merely called `id` or `name` may label the rows, and not their users."""
    if folded(column) in ("id", "name") and len(users.names) == len(table) > 2:
        table.warn(f"each row has its own '{column}', so each was read as another user. {advice}")


def one_label(table: Table, name: str) -> Labels:
    """What stands for a column that the table lacks."""
    return Labels([name], np.zeros(len(table), np.int32))


def like_labels(table: Table, used: Container[str | None]) -> list[str]:
    """Return the other columns that might tell users or types apart, those of words first."""
    names = [
        name
        for name in table.columns
        if name not in used
        and name not in table.index_columns
        and not _MEASURED.search(folded(name))
        and len(table.encoded(name).dictionary) > 1
        and not pc.any(pc.match_substring_regex(table.cells(name)[:200], _NO_LABEL)).as_py()
    ]
    return sorted(names, key=table.is_numeric)


def read_types(table: Table, column: str) -> Labels:
    types = _read(table, column, "task type")
    require_one_spelling(table, column, types)
    return types


def require_one_spelling(table: Table, column: str, labels: Labels) -> None:
    if twins := _twins(table, column, labels, _plain):
        raise InputError(f"{table.path}, {twins}")


def _read(table: Table, column: str, noun: str) -> Labels:
    """Return the names in order of first appearance. 2.0 is 2 if both occur."""
    typed, codes = table.distinct(column)
    if "" in (known := set(typed)):
        raise table.error(codes == typed.index(""), column, "the cell is empty.")
    positions: dict[str, int] = {}
    merged = []
    for name in typed:
        whole = _WHOLE_WITH_ZEROS.fullmatch(name)
        spelling = whole[1] if whole and whole[1] in known else name
        merged.append(positions.setdefault(spelling, len(positions)))
    labels = Labels(list(positions), np.array(merged, dtype=np.int32)[codes])
    if twin := next((name for name in typed if name not in positions), None):
        table.warn(f"in '{column}', a name such as '{twin}' was read as '{twin[:-2].strip('.,')}'.")
    doubts: dict[str, Callable[[str], object]] = {
        "a missing value": lambda name: name.casefold() in MISSING,
        "totals": PERHAPS_TOTALS.fullmatch,
    }
    for meaning, applies in doubts.items():
        if name := next(filter(applies, labels.names), ""):
            where = table.place(labels.codes == positions[name])
            table.warn(
                f"'{name}' (first on {where}) was read as a {noun}. "
                f"If it stands for {meaning}, remove those rows."
            )
    if twins := _twins(table, column, labels, lambda n: n.lstrip("0") if n.isdigit() else n):
        table.warn(f"{twins} They were kept apart.")
    return labels


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _twins(table: Table, column: str, labels: Labels, reduced: Callable[[str], str]) -> str | None:
    """Point at the first name that is an earlier one, spelt another way."""
    firsts: dict[str, str] = {}
    for position, name in enumerate(labels.names):
        if (first := firsts.setdefault(reduced(name), name)) != name:
            return (
                f"{table.place(labels.codes == position)}, column '{column}': '{name}' and "
                f"'{first}' differ only in letter case or form. Spell them alike."
            )
    return None
