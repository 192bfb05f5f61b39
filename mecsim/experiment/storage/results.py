"""Results, whether they are in memory or in a folder."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mecsim.errors import InputError
from mecsim.experiment.analysis import anonymity, comparison, summary_table
from mecsim.experiment.analysis.glossary import STRONGEST, Axis, Glossary
from mecsim.experiment.analysis.selection import Where, require_metrics, rows_at
from mecsim.experiment.analysis.statistics import jain_index, paired_differences, summarise
from mecsim.experiment.analysis.table_notes import cost_note, watch_note
from mecsim.experiment.storage.table_names import TEXT_COLUMNS
from mecsim.experiment.storage.trace_files import HOW_TO_TRACE, TraceFiles
from mecsim.model.plugins.column import Column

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
    _open_trace: Callable[[bool], TraceFiles] | None = None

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
    def variants(self) -> pd.DataFrame:
        """A row for each run and variant, with the `tasks` that were uploaded as it."""
        return self._table("variants")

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
    def node_series(self) -> pd.DataFrame:
        """Each node's uploads, load and queue over time, with `edge` or in a city."""
        return self._table("node_series")

    @cached_property
    def paths(self) -> pd.DataFrame:
        """Where the first 20 moving devices were, at up to 200 times of each first replication."""
        return self._table("paths")

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """The best node and its mean gain on a grid over the city, in the first replication."""
        return self._table("coverage")

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """Where the observer `tracking` took those devices to be, at up to 200 times."""
        return self._table("tracks")

    @cached_property
    def arrays(self) -> pd.DataFrame:
        """The arrays that metrics returned, with a row for each run and `index`."""
        return self._table("arrays")

    @cached_property
    def trace(self) -> pd.DataFrame:
        """A row for each task, if the experiment was run with `--trace`."""
        return self.trace_files().whole(self.runs, list(self.axes))

    @cached_property
    def fakes(self) -> pd.DataFrame:
        """The trace's row for each fake."""
        return self.trace_files(fakes=True).whole(self.runs, list(self.axes))

    def trace_files(self, *, fakes: bool = False) -> TraceFiles:
        """For reading only a part of a trace, which may be larger than memory."""
        if self._open_trace is None:
            raise InputError(f"these results have no trace. {HOW_TO_TRACE}")
        return self._open_trace(fakes)

    def differences(self, reference: str | None = None) -> pd.DataFrame:
        """Each policy minus a reference (by default the first), paired by replication."""
        reference = reference or self.runs["policy"].iloc[0]
        return paired_differences(self.runs, self.axes, self.metrics, reference)

    def compare(
        self,
        reference: str | None = None,
        metrics: str | Sequence[str] | None = None,
        *,
        where: Where = None,
    ) -> pd.DataFrame:
        """Paired t-tests of each policy against a reference, or else of every pair of policies.

        There is a row for each metric (by default the headline ones and your own), point and pair.
        `p_adjusted` is Holm's correction over all the rows, and the adjusted ends are Bonferroni's.
        """
        if metrics is None:
            own = summary_table.added_metrics(self.metrics)
            metrics = [name for name in summary_table.HEADLINE if name in self.all_metrics]
            metrics += [name for name in own if not name.startswith("type.")]
        names = [metrics] if isinstance(metrics, str) else list(dict.fromkeys(metrics))
        require_metrics(names or [""], self.all_metrics)
        runs = rows_at(self._with_derived, self.axes, where)
        return comparison.compare(runs, self.axes, names, reference)

    @property
    def all_metrics(self) -> list[str]:
        """The measured columns, and those that tables and figures derive from them."""
        strongest = [STRONGEST] if anonymity.observer_columns(self.metrics) else []
        return list(dict.fromkeys([*self.metrics, "fairness", *strongest]))

    @cached_property
    def overview(self) -> pd.DataFrame:
        """The summary of `all_metrics`, with the strongest observer and its limit of chance."""
        runs, by = self._with_derived, [*self.axes, "policy", "k"]
        if STRONGEST not in runs:
            return summarise(runs, by, self.all_metrics)
        rows = summarise(runs, [*by, anonymity.OBSERVER], self.all_metrics)
        sizes = (rows["k"], self._device_counts(rows), rows["runs"])
        limit = anonymity.chance_limit(*(np.asarray(size, float) for size in sizes))
        return rows.assign(**{anonymity.LIMIT: limit})

    @cached_property
    def _with_derived(self) -> pd.DataFrame:
        runs, point = self.runs, [*self.axes, "policy"]
        if "fairness" not in runs:  # as in results that were stored without it
            fairness = jain_index(self.devices, [*point, "replication"], "cost_per_task_j")
            runs = runs.merge(fairness.rename("fairness").reset_index(), how="left")
        if observers := anonymity.observer_columns(self.metrics):
            best = anonymity.strongest(runs, point, observers).rename(columns={"score": STRONGEST})
            runs = runs.assign(**dict(best))
        return runs

    def _device_counts(self, rows: pd.DataFrame) -> Any:
        # The table of devices may be large, so it is the last resort.
        if axis := self.axes.get("devices.count"):
            if axis.kind == "number":
                return rows["devices.count"]
        elif count := self.scenario["devices"].get("count"):
            return count
        point = [*self.axes, "policy"]
        last = self.devices.groupby(point, dropna=False)["device"].max().reset_index()
        return rows[point].merge(last, how="left")["device"] + 1

    def __repr__(self) -> str:
        return f"{self._caption()}\n{self._headline().to_string(index=False, max_rows=_ROWS_SHOWN)}"

    def _repr_html_(self) -> str:
        table = self._headline().to_html(index=False, max_rows=_ROWS_SHOWN, border=0)
        about = watch_note(self.metrics), cost_note(self.overview, self.glossary, self.scenario)
        remarks = filter(None, (*about, *self.warnings, *self.notes))
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in remarks)
        # The classes keep a notebook from setting text between dollars as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}<p>{html.escape(self._caption())}</p>{table}{notes}</div>"

    def _caption(self) -> str:
        stars = f" {summary_table.STAR_NOTE}" * (STRONGEST in self.all_metrics)
        return f"{self.name}: {len(self.runs):,} runs. Means ± 95% intervals.{stars}"

    def _headline(self) -> pd.DataFrame:
        names = summary_table.labels(self.overview, self.glossary)
        return summary_table.as_frame(names + summary_table.headline(self.overview, self.glossary))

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
