"""Rows of totals or means, which must not be taken for data."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.inputs.tables.table import Table

TOTALS = re.compile(r"(?i)((grand |sub)?(totals?|sum)|mean|average|summe|gesamt|合计|总计):?")
# These can be real names too, so only the arithmetic convicts them.
PERHAPS_TOTALS = re.compile(
    rf"{TOTALS.pattern}|(all|overall|avg|σ|\(all\)|all \w+|小计|总和|合計):?"
    r"|(.*[ _-])?(sub)?(totals?|totale|totaal|ergebnis|gesamtergebnis)([ _:(].*)?"
)


def refuse_totals(table: Table) -> None:
    """Refuse rows that are labelled as totals, if they come last or do add up."""
    for name in table.columns:
        cells = table.cells(name)
        if table.cell(0, name) >= "A":
            words = table.encoded(name).dictionary
        else:  # numbers and dates sort before letters, and there may be millions of them
            words = cells.filter(pc.greater_equal(cells, "A")).unique()
        labels = words.filter(pc.match_substring_regex(words, f"^(?:{PERHAPS_TOTALS.pattern})$"))
        if not len(labels):
            continue
        last = table.cell(-1, name)
        if TOTALS.fullmatch(last) and pc.index(cells, last).as_py() == len(table) - 1:
            raise _error(table, len(table) - 1, name)
        for label in (labels, *(pa.array([text]) for text in labels[:10].to_pylist())):
            if _add_up(table, marked := np.array(pc.is_in(cells, label))):
                raise _error(table, int(marked.argmax()), name)


def _add_up(table: Table, marked: NDArray[np.bool_]) -> bool:
    """Tell whether the marked rows are the others' total, subtotals, both, or their mean."""
    if marked.sum() > (others := (~marked).sum()) or others < 2:
        return False
    multiples = [1, 1 / others] if marked.sum() == 1 else [1, 2]
    verdicts = []
    for name in filter(table.is_numeric, table.columns):
        with suppress(InputError):  # whoever uses such a column names its bad cell
            values = table.numbers(name, allow_missing=True)
            if claimed := np.nansum(values[marked]):
                expected = np.multiply(multiples, np.nansum(values[~marked]))
                agrees = np.isclose(claimed, expected, rtol=1e-6, atol=0)
                verdicts.append(agrees & (np.ptp(values) != 0))
    return bool(verdicts) and bool((np.mean(verdicts, axis=0) >= 0.5).any())


def _error(table: Table, row: int, name: str) -> InputError:
    return InputError(
        f"{table.path}, {table.place(row)}: this is a row of totals or means "
        f"('{table.cell(row, name)}'). Remove it, and any like it. "
        "At the end of a file, the option skip_footer leaves lines out."
    )
