"""Paired comparisons as tables, one for each metric."""

import math
from collections.abc import Iterator

import pandas as pd

from mecsim.experiment.analysis.glossary import Glossary
from mecsim.experiment.analysis.intervals import Estimate, estimate, table_scale
from mecsim.experiment.analysis.summary_table import Field, Table, labels

TOO_SHORT = "A time to be named is not compared where a run was too short to reach it."


def by_metric(comparisons: pd.DataFrame, glossary: Glossary) -> Iterator[tuple[str, Table]]:
    """Yield each metric's title and table."""
    for name, rows in comparisons.groupby("metric", sort=False):
        columns = (("p", "p_value"), ("adjusted p", "p_adjusted"))
        tests = [Field(heading, "", list(map(_p_value, rows[p]))) for heading, p in columns]
        table = [*labels(rows, glossary), _differences(rows, glossary, str(name)), *tests]
        yield glossary[str(name)].title, table


def in_one_table(comparisons: pd.DataFrame, glossary: Glossary) -> Table:
    """The same, with a column for the metric and its unit."""
    titles, tables = [], []
    for title, table in by_metric(comparisons, glossary):
        titles += [table[-3]._replace(heading=title).title] * len(table[0].cells)
        tables.append(table)
    joined = [
        parts[0]._replace(unit="", cells=[cell for part in parts for cell in part.cells])
        for parts in zip(*tables, strict=True)
    ]
    return [Field("metric", "", titles, is_label=True), *joined]


def side_by_side(comparisons: pd.DataFrame, glossary: Glossary) -> Table:
    """A row for each pair and a column for each metric, with a star where the two differ."""
    pairs = comparisons[[*glossary.axes, "policy", "reference"]].drop_duplicates()
    fields = labels(pairs, glossary)
    for name, own in comparisons.groupby("metric", sort=False):
        rows = pairs.merge(own, how="left")
        field = _differences(rows, glossary, str(name))
        marked = zip(field.cells, rows["p_adjusted"] < 0.05, strict=True)
        cells = [f"{cell}{'*' * differs}" for cell, differs in marked]
        fields.append(Field(glossary.heading(str(name)), field.unit, cells))
    return fields


def _differences(rows: pd.DataFrame, glossary: Glossary, name: str) -> Field:
    scale = table_scale(glossary, name, rows["difference"])
    means, halves = rows["difference"], rows["high"] - rows["difference"]
    decimals = 1 if scale.unit == "%" else None
    pairs = zip(means * scale.factor, halves * scale.factor, strict=True)
    unit = {"%": "points", "dB": ""}.get(scale.unit, scale.unit)
    return Field("difference", unit, [estimate(*pair, decimals) for pair in pairs])


def method(comparisons: pd.DataFrame) -> str:
    text = "Each policy minus its reference, paired by replication, ± the 95% interval."
    if comparisons["metric"].str.contains("watch_").any():
        text += f" {TOO_SHORT}"
    if tests := comparisons["p_value"].count():
        return f"{text} Adjusted p is Holm's correction for all {tests:,} t-tests here."
    return f"{text} A test needs two replications, and a difference."


def _p_value(value: float) -> Estimate:
    if math.isnan(value):
        return Estimate("")
    return Estimate("<0.001" if value < 0.001 else f"{value:.{3 if value < 0.1 else 2}f}")
