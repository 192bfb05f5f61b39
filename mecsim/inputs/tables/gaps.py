"""Leaving out the rows that lack a value."""

from collections.abc import Mapping

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.tables.table import Table


def complete_rows(
    table: Table, markers: Mapping[str, frozenset[str]], advice: str = ""
) -> tuple[Table, str]:
    """Return the rows with no marker in these columns, and a sentence on any that were left out.

    `advice` is for a column that has nothing else.
    """
    gaps = {name: gap for name in markers if (gap := table.gaps(name, markers[name])).any()}
    if not gaps:
        return table, ""
    if empty := next((name for name, gap in gaps.items() if gap.all()), None):
        raise InputError(
            f"{table.path}: the column '{empty}' is empty, or all gaps. {advice}".strip()
        )
    incomplete = np.any(list(gaps.values()), axis=0)
    columns = ", ".join(list(gaps)[:10]) + (", …" if len(gaps) > 10 else "")
    if incomplete.all():
        raise InputError(f"{table.path}: every row lacks a value, in {columns}.")
    first = int(incomplete.argmax())
    typed = next(table.cell(first, name) for name, gap in gaps.items() if gap[first])
    return table.take(~incomplete), (
        f"{incomplete.sum():,} of {len(table):,} rows were left out for a missing value in "
        f"{columns} (the first on {table.place(first)}). That cell "
        + (f"holds '{typed}'." if typed else "is empty.")
    )
