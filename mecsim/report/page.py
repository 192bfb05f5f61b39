"""report.html: one file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd

from mecsim.experiment.results import Results
from mecsim.experiment.statistics import summarise
from mecsim.experiment.summary_table import (
    added_metrics,
    headline,
    intervals,
    labels,
    observer_columns,
)
from mecsim.inputs import documents

_MAX_ROWS = 300
_NODE = ("utilisation", "fake_load_share", "wait_mean_s", "latency_p95_s", "latency_p99_s")
_BY_TYPE = (
    "energy_per_task_j",
    "latency_mean_s",
    "latency_p99_s",
    "drop_rate",
    "late_rate",
    "fake_rate",
)

_WORKLOAD_FIGURES = ("accuracy", "epsilon", "sensitive_accuracy", "privacy_index")


class Section(NamedTuple):
    title: str
    explanation: str
    table: pd.DataFrame
    label_columns: int


def render(results: Results, pictures: Sequence[Path], versions: Mapping[str, str]) -> str:
    template = files("mecsim.report").joinpath("page.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            results=results,
            sections=list(_sections(results)),
            hidden_rows=max(len(results.summary) - _MAX_ROWS, 0),
            pictures={path.stem: b64encode(path.read_bytes()).decode() for path in pictures},
            scenario=documents.dump(dict(results.scenario)),
            versions=versions,
        )
    )


def _sections(results: Results) -> Iterator[Section]:
    summary, axes = results.summary.head(_MAX_ROWS), results.axes
    names = labels(summary, results.glossary)

    def of_metrics(title: str, explanation: str, metrics: Sequence[str]) -> Section:
        return Section(
            title,
            explanation,
            pd.DataFrame(names | intervals(summary, results.glossary, metrics)),
            len(names),
        )

    explanation = "Means over replications, ± the 95% interval. Energy and fakes are per task."
    if observers := observer_columns(results.metrics):
        explanation += " Each observer's column is the share of devices that it names."
    yield Section(
        "Results", explanation, headline(summary, results.glossary, results.metrics), len(names)
    )
    if summary["utilisation"].notna().any():
        yield of_metrics("The edge node", "Latency is over the tasks that finished in time.", _NODE)
    if added := added_metrics(results.metrics):
        yield of_metrics("Workloads and other metrics", "", added)
    if axes:
        return
    if len(differences := results.differences()):
        columns = intervals(
            differences, results.glossary, ["energy_per_task_j", "miss_rate", *observers]
        )
        yield Section(
            f"Differences from {differences['reference'].iloc[0]}",
            "Every policy meets the same tasks and channels, so these intervals are paired.",
            pd.DataFrame(labels(differences, results.glossary) | columns),
            1,
        )
    if isinstance(results.scenario["tasks"]["types"], dict):
        yield Section(
            "By task type",
            "A fake's energy counts towards the type that it shows.",
            _by_type(results),
            2,
        )


def _by_type(results: Results) -> pd.DataFrame:
    """Each type's outcomes, beside its workload's accuracy and privacy."""
    rows = results.types.merge(results.runs, on=["policy", "replication"], suffixes=("", ".run"))
    for figure in _WORKLOAD_FIGURES:
        for name in rows["type"].unique():
            if (column := f"type.{name}.{figure}") in rows:
                rows.loc[rows["type"] == name, figure] = rows[column]
    figures = [figure for figure in _WORKLOAD_FIGURES if figure in rows]
    order = {name: position for position, name in enumerate(rows["type"].unique())}
    summary = summarise(rows, ["type", "policy"], [*_BY_TYPE, *figures])
    summary = summary.sort_values("type", key=lambda t: t.map(order), kind="stable").head(_MAX_ROWS)
    names = {"type": list(summary["type"]), "policy": list(summary["policy"])}
    return pd.DataFrame(names | intervals(summary, results.glossary, [*_BY_TYPE, *figures]))
