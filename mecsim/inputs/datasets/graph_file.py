"""A graph as a table. A step has a row for each step that it waits for, or one if there is none."""

import math
from typing import Any

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.schema import units
from mecsim.inputs.schema.graph import MAX_EDGES, MAX_STEPS, GraphFile, Step, check_size, graph_of
from mecsim.inputs.schema.validation import Problem
from mecsim.inputs.tables import MISSING, Table
from mecsim.inputs.tables.labels import Labels, require_one_spelling
from mecsim.inputs.tables.quantities import find_quantity, read_quantity

_STEP = ("step", "name", "task")
_AFTER = ("after", "depends on", "predecessor", "parent")
_PINNED = ("pinned", "pin", "is pinned")
_CYCLES, _SIZE = ("cycles", "cpu cycles", "work"), ("size", "bits", "data", "data size")
_YES = {"true", "yes", "y", "1", "1.0", "1,0", "x"}
_NO = {"false", "no", "n", "0", "0.0", "0,0"}


def read_graph(source: TableSource, settings: GraphFile) -> dict[str, Step]:
    chosen = settings.columns
    table = settings.read(source, [chosen.step or _STEP, chosen.after or _AFTER])
    if len(table) > (most := MAX_STEPS + MAX_EDGES):
        raise InputError(
            f"{table.path}: its {len(table):,} rows are above the limit of {most:,}, for "
            f"{MAX_STEPS:,} steps and {MAX_EDGES:,} edges."
        )
    step = table.column_for("step", chosen.step, _STEP)
    after = table.column_for("after", chosen.after, _AFTER)
    if (unnamed := table.text(step) == "").any():
        raise table.error(unnamed, step, "each row must name its step.")
    require_one_spelling(table, step, Labels(*table.distinct(step)))
    work, cycles = _amounts(table, "cycles", chosen.cycles, _CYCLES, units.CYCLES)
    size, bits = _amounts(table, "size", chosen.size, _SIZE, units.SIZE)
    pin = table.require(chosen.pinned) if chosen.pinned else table.find(*_PINNED)
    names = table.text(step).tolist()
    if not pin and (unused := set(table.columns) - {step, after, work, size, *table.index_columns}):
        table.warn(
            f"there is no column 'pinned', so no step is. If '{min(unused)}' says which are, "
            "name it, as in columns: {pinned: NAME}."
        )
    own_cycles = _by_step(table, work, names, cycles)
    pinned = _by_step(table, pin, names, _flags(table, pin)) if pin else {}
    if missing := [name for name in names if name not in own_cycles]:
        raise table.error(names.index(missing[0]), work, f"step '{missing[0]}' has no cycles.")
    inputs = _inputs(table, after, size, names, bits)
    steps = {
        name: Step.model_construct(
            cycles=own_cycles[name], pinned=bool(pinned.get(name)), after=inputs[name]
        )
        for name in inputs
    }
    _check(table, after, names, steps)
    return steps


def _amounts(
    table: Table, role: str, chosen: str | None, usual: tuple[str, ...], dimension: units.Dimension
) -> tuple[str, list[float]]:
    column = table.column_for(role, chosen or find_quantity(table, usual, dimension), ())
    values = read_quantity(table, column, dimension, allow_missing=True)
    if (outside := (values < 0) | (values > units.LARGEST)).any():
        problem = f"'{table.cell(outside, column)}' must be from 0 to {units.LARGEST:g}."
        raise table.error(outside, column, problem)
    return column, values.tolist()


def _flags(table: Table, column: str) -> list[float]:
    cells = [cell.casefold() for cell in table.text(column)]
    for row, cell in enumerate(cells):
        if cell not in _YES | _NO | MISSING:
            problem = f"'{table.cell(row, column)}' must be true, false or empty."
            raise table.error(row, column, problem)
    return [math.nan if cell in MISSING else float(cell in _YES) for cell in cells]


def _by_step(table: Table, column: str, names: list[str], values: list[float]) -> dict[str, float]:
    """A step's further rows may repeat its value, or leave it out."""
    known: dict[str, float] = {}
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        if not math.isnan(value) and known.setdefault(name, value) != value:
            raise table.error(row, column, f"an earlier row gives step '{name}' another value.")
    return known


def _inputs(
    table: Table, after: str, size: str, names: list[str], bits: list[float]
) -> dict[str, dict[str, float]]:
    inputs: dict[str, dict[str, float]] = {name: {} for name in names}
    for row, (name, before) in enumerate(zip(names, table.text(after), strict=True)):
        if before not in inputs and before.casefold() in MISSING:
            if bits[row] > 0:
                problem = (
                    "this is what a step needs from the one before it, and the row names none."
                )
                raise table.error(row, size, problem)
            continue
        # A spreadsheet or pandas writes 1.0 in a column of numbered steps that has gaps.
        before = before if before in inputs else before.removesuffix(".0")
        if before in inputs[name]:
            raise table.error(row, after, f"step '{name}' waits for '{before}' twice.")
        if before not in inputs and any(mark in before for mark in ",;|+ "):
            problem = f"there is no step '{before}'. Give each step that it waits for a row."
            raise table.error(row, after, problem)
        if math.isnan(bits[row]):
            raise table.error(row, size, f"the bits from '{before}' are missing. They may be 0.")
        inputs[name][before] = bits[row]
    return inputs


def _check(table: Table, after: str, names: list[str], steps: dict[str, Step]) -> None:
    try:
        check_size(len(steps), sum(len(step.after) for step in steps.values()))
        graph_of(steps)
    except Problem as problem:
        text = f"{problem}.".replace("?.", "?").replace("..", ".")
        if not problem.key:
            raise InputError(f"{table.path}: {text}") from None
        rows: Any = np.array(names, object) == problem.key[0]
        if (exact := rows & (table.text(after) == problem.key[-1])).any():
            rows = exact
        raise table.error(rows, after, text) from None
