"""The summary as short tables, for the terminal, the page, the notebook and a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from mecsim.engine.accounting.columns import COLUMNS
from mecsim.experiment.analysis.anonymity import LIMIT, OBSERVER
from mecsim.experiment.analysis.glossary import ENERGY, STRONGEST, Axis, Glossary
from mecsim.experiment.analysis.intervals import Estimate, estimates
from mecsim.experiment.analysis.watch_times import watch_columns, watched_column

HEADLINE = (ENERGY, "cost_per_task_j", "latency_mean_s", "miss_rate", STRONGEST)
STAR_NOTE = "* Above 1/k by more than chance allows."
UNDERSIZED_NOTE = (
    "Under k is the share of devices in groups of fewer than k, for which 1/k is no bound."
)


class Field(NamedTuple):
    """One column of a table. Its cells are users' text, or figures."""

    heading: str
    unit: str
    cells: Sequence[str] | Sequence[Estimate]
    is_label: bool = False

    @property
    def title(self) -> str:
        return f"{self.heading} ({self.unit})" if self.unit else self.heading


Table = list[Field]


def short_key(key: str, axes: Mapping[str, Axis]) -> str:
    """The last part of a swept key, or as many parts as tell it from the others."""
    parts = key.split(".")
    rivals = [o for o in axes if o != key and not (axes[key].policy and axes[o].policy)]
    for start in range(len(parts) - 1 - (parts[-1] in ("count", "min", "max")), 0, -1):
        if not any(other.endswith(ending := ".".join(parts[start:])) for other in rivals):
            return ending if rivals else ".".join(parts[start:])
    return key


def labels(rows: pd.DataFrame, glossary: Glossary) -> Table:
    """The columns that say which point and policy each row is, and which `reference` if any."""
    points = []
    policies = {role: list(rows[role]) for role in ("policy", "reference") if role in rows}
    for key, axis in glossary.axes.items():
        scale, name = glossary.scale(key, rows[key]), short_key(key, glossary.axes)
        texts = ["" if pd.isna(value) else scale.text(value) for value in rows[key]]
        if axis.policy is None:
            points.append(Field(name, "", texts, is_label=True))
        for role, names in policies.items():
            for row, (policy, text) in enumerate(zip(rows[role], texts, strict=True)):
                names[row] += f" {name}={text}" if text and policy == axis.policy else ""
    return points + [Field(role, "", names, is_label=True) for role, names in policies.items()]


def figures(rows: pd.DataFrame, glossary: Glossary, metrics: Sequence[str]) -> Table:
    """A column of means with their intervals for each metric."""
    fields = []
    for name in metrics:
        cells, unit = estimates(rows, glossary, name)
        if name == STRONGEST:
            above = rows[name] > rows[LIMIT]
            cells = [replace(cell, starred=star) for cell, star in zip(cells, above, strict=True)]
        fields.append(Field(glossary.heading(name), unit, cells))
    return fields


def means_only(fields: Table) -> Table:
    def bare(cell: str | Estimate) -> str:
        return cell if isinstance(cell, str) else str(replace(cell, half="", low="", starred=False))

    return [field._replace(cells=list(map(bare, field.cells))) for field in fields]


def service(rows: pd.DataFrame, glossary: Glossary) -> Table:
    """What the policies cost, and what became of the tasks."""
    missed = ["drop_rate", *occurring(rows, ["late_rate", "starved_rate"])]
    return figures(
        rows, glossary, [*HEADLINE[:3], *quality(rows), *missed, "fake_rate", *undersized(rows)]
    )


def quality(rows: pd.DataFrame) -> list[str]:
    """Its column, if any variant lost some."""
    return [name for name in ("quality_mean",) if name in rows and rows[name].lt(1).any()]


def undersized(rows: pd.DataFrame) -> list[str]:
    """The columns that say how far the groups fall short of k, if any does."""
    names = ["smallest_group", "undersized_share"]
    is_ours = all(name in rows and f"mecsim.{name}" not in rows for name in names)
    return names if is_ours and occurring(rows, names[1:]) else []


def occurring(rows: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """Those of some metrics that are above 0 somewhere."""
    return [name for name in metrics if name in rows and rows[name].gt(0).any()]


def headline(rows: pd.DataFrame, glossary: Glossary, metrics: Sequence[str] = ()) -> Table:
    """Some metrics, or the fewest that give the whole picture. A score stands beside its bound."""
    if metrics:
        shown = [name for name in metrics if name in rows]
        has_score = any(name.startswith("reid_") for name in shown)
        return figures(rows, glossary, shown) + ([bound(rows)] if has_score else [])
    missed = ["drop_rate", "late_rate"] * len(occurring(rows, ["late_rate"]))
    usual = [*HEADLINE[:-1], *missed, *occurring(rows, ["starved_rate"]), *undersized(rows)]
    usual += quality(rows)
    return figures(rows, glossary, [n for n in usual if n in rows]) + privacy(rows, glossary)


def privacy(rows: pd.DataFrame, glossary: Glossary) -> Table:
    """The strongest observer's score beside its bound, its name, and the time to be named."""
    if STRONGEST not in rows:
        return []
    least = watch_columns(rows.columns)[:1]
    score, limit = headline(rows, glossary, [STRONGEST])
    return [score, strongest_observer(rows, glossary), limit, *figures(rows, glossary, least)]


def bound(rows: pd.DataFrame) -> Field:
    return Field("1/k", "%", [Estimate(f"{100 / k:.3g}") for k in rows["k"]])


def strongest_observer(rows: pd.DataFrame, glossary: Glossary) -> Field:
    pairs = zip(rows[OBSERVER], rows[STRONGEST].notna(), strict=True)
    return Field("by", "", [glossary.heading(name) if scored else "" for name, scored in pairs])


def has_stars(table: Table) -> bool:
    return any(getattr(cell, "starred", False) for field in table for cell in field.cells)


def as_frame(table: Table) -> pd.DataFrame:
    rows = zip(*(map(str, field.cells) for field in table), strict=True)
    return pd.DataFrame(rows, columns=[field.title for field in table])


def added_metrics(metrics: Sequence[str]) -> list[str]:
    """The columns that users' metrics and workloads added, other than observers' scores."""
    times = watch_columns(metrics)
    ours = {*COLUMNS, *times, *([watched_column(metrics)] if times else [])}
    return [name for name in metrics if name not in ours and not name.startswith("reid_")]
