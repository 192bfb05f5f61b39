"""Results, whether they are in memory or in a folder."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mecsim.experiment.columns import Axis, Glossary
from mecsim.experiment.statistics import paired_differences, summarise
from mecsim.experiment.summary_table import headline
from mecsim.experiment.tables import TEXT_COLUMNS
from mecsim.model.column import Column

_ROWS_SHOWN = 60


@dataclass(eq=False, repr=False)
class Results:
    """An experiment's tables as DataFrames. The large ones are read when first used."""

    scenario: Mapping[str, Any]  # as resolved
    axes: Mapping[str, Axis]  # the swept keys
    notes: Sequence[str]  # such as that some data is synthetic
    warnings: Sequence[str]  # the assumptions that did not hold
    folder: Path | None
    _read: Callable[[str], pd.DataFrame]
    columns: Mapping[str, Column] = field(default_factory=dict)  # as the metrics declare them

    def __post_init__(self) -> None:
        self.runs: pd.DataFrame = self._table("runs")
        self.glossary = Glossary(self.axes, self.columns)

    @property
    def name(self) -> str:
        return str(self.scenario["name"])

    @property
    def metrics(self) -> list[str]:
        """The measured columns of `runs`."""
        labels = {*self.axes, "policy", "replication", "k"}
        return [name for name in self.runs if name not in labels and isinstance(name, str)]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each point and policy: each metric's mean and 95% interval over replications."""
        return summarise(self.runs, [*self.axes, "policy", "k"], self.metrics)

    @cached_property
    def devices(self) -> pd.DataFrame:
        """A row for each run and device."""
        return self._table("devices")

    @cached_property
    def types(self) -> pd.DataFrame:
        """A row for each run and task type."""
        return self._table("types")

    @cached_property
    def series(self) -> pd.DataFrame:
        """Up to 100 rows for each run, over time."""
        return self._table("series")

    @cached_property
    def shares(self) -> pd.DataFrame:
        """One group's upload shares by type, before and after protection."""
        return self._table("shares")

    @cached_property
    def latency(self) -> pd.DataFrame:
        """For each run, the `share` of its finished tasks that took at most `latency_s`."""
        return self._table("latency")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each run and node, where there are several."""
        return self._table("nodes")

    @cached_property
    def arrays(self) -> pd.DataFrame:
        """The arrays that metrics returned, with a row for each run and `index`."""
        return self._table("arrays")

    def differences(self, reference: str | None = None) -> pd.DataFrame:
        """Each policy minus a reference (by default the first), paired by replication."""
        reference = reference or self.runs["policy"].iloc[0]
        return paired_differences(self.runs, self.axes, self.metrics, reference)

    def __repr__(self) -> str:
        return f"{self._caption()}\n{self._headline().to_string(index=False, max_rows=_ROWS_SHOWN)}"

    def _repr_html_(self) -> str:
        table = self._headline().to_html(index=False, max_rows=_ROWS_SHOWN, border=0)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in (*self.warnings, *self.notes))
        # The classes keep a notebook from setting text between dollars as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}<p>{html.escape(self._caption())}</p>{table}{notes}</div>"

    def _caption(self) -> str:
        return f"{self.name}: {len(self.runs):,} runs. Means ± 95% intervals."

    def _headline(self) -> pd.DataFrame:
        table = headline(self.summary, self.glossary, self.metrics)
        return table.rename(columns=lambda name: name.replace("\n", " "))

    def _table(self, name: str) -> pd.DataFrame:
        table = self._read(name)
        kinds = {key: axis.kind for key, axis in self.axes.items()}
        kinds |= dict.fromkeys(TEXT_COLUMNS, "text")
        for column in table.columns:
            if kinds.get(column) == "text":
                table[column] = table[column].map(str, na_action="ignore").infer_objects()
            elif kinds.get(column) == "flag":
                table[column] = table[column].astype("boolean")
            elif table[column].dtype == object:  # no run had a value
                table[column] = table[column].astype(float)
        if "group" in table and name == "devices":
            table["group"] = table["group"].astype("Int64")
        return table
