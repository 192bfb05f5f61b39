"""report.html: one file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from mecsim.engine.accounting.columns import COLUMNS
from mecsim.experiment.analysis import secrets, summary_table
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.statistics import summarise
from mecsim.experiment.analysis.summary_table import Field, Table, figures, labels
from mecsim.experiment.analysis.table_notes import cost_note, watch_note, who_is_named
from mecsim.experiment.analysis.watch_times import watch_columns
from mecsim.experiment.storage.results import Results
from mecsim.inputs import documents
from mecsim.report.deadlines import whole_deadline_note
from mecsim.report.tables import comparison

_MAX_ROWS = 300
_MAX_COMPARED = 25  # policies, whose pairs then fill as many rows
_LATENCY = ("latency_mean_s", "latency_p95_s", "latency_p99_s")
_NODE = ("utilisation", "fake_load_share", "wait_mean_s")
# In the sections above "More measures", or in the figures.
_SHOWN = (
    *(*summary_table.HEADLINE, *_LATENCY, *_NODE, "fairness", "tasks", "fake_energy_per_task_j"),
    *(f"{name}_rate" for name in ("local", "offload", "drop", "late", "starved", "fake")),
    *("smallest_group", "undersized_share", "quality_mean"),
)
_BY_TYPE = (
    "energy_per_task_j",
    "latency_mean_s",
    "latency_p99_s",
    "drop_rate",
    "late_rate",
    "fake_rate",
)

_WORKLOAD_FIGURES = ("accuracy", "epsilon", "sensitive_accuracy", "privacy_index")


class PagePart(NamedTuple):
    title: str
    explanation: str
    table: Table
    hidden_rows: int = 0


def render(
    results: Results,
    pictures: Sequence[Path],
    versions: Mapping[str, str],
    parts: Sequence[PagePart] = (),
) -> str:
    """`parts` are the page's tables, if they have been worked out already."""
    template = files("mecsim.report").joinpath("page.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            results=results,
            sections=parts or list(sections(results)),
            pictures={path.stem: b64encode(path.read_bytes()).decode() for path in pictures},
            scenario=documents.dump(dict(results.scenario)),
            versions=versions,
        )
    )


def sections(results: Results) -> Iterator[PagePart]:
    rows, glossary = results.overview.head(_MAX_ROWS), results.glossary

    def section(title: str, explanation: str, table: Table) -> PagePart:
        hidden = len(results.overview) - len(rows)
        return PagePart(title, explanation, labels(rows, glossary) + table, hidden)

    observers = observer_columns(results.metrics)
    about = (
        "Means over replications, ± the 95% interval, or with its ends where it is cut off at what "
        "is possible. Energy, cost and fakes are per task."
    )
    about += f" {cost_note(rows, glossary, results.scenario)}".rstrip()
    score = summary_table.privacy(rows, glossary)
    if observers:
        about += f" Re-id is the strongest observer's score. {summary_table.STAR_NOTE}"
        about += f" {watch_note(results.metrics)}".rstrip()
    if summary_table.undersized(rows):
        about += f" {summary_table.UNDERSIZED_NOTE}"
    yield section("Results", about, summary_table.service(rows, glossary) + score)
    if observers:
        named = who_is_named(results.scenario)
        each = [*figures(rows, glossary, observers), summary_table.bound(rows)]
        yield section("Observers", f"The share of {named} that each one names.", each)
    if times := watch_columns(results.metrics)[1:]:
        about = "How long each observer must watch to name three devices in four."
        yield section("Time to be named", about, figures(rows, glossary, times))
    for secret in secrets.measured(results.metrics):
        yield section(secret.title, secret.meaning, figures(rows, glossary, secret.columns))
    about = (
        f"Latency is over the tasks that finished in time. {whole_deadline_note(results)} Fairness "
        "is Jain's index of the devices' cost per task, which is 1 where all pay the same."
    )
    yield section("Latency and fairness", about, figures(rows, glossary, [*_LATENCY, "fairness"]))
    if rows["utilisation"].notna().any():
        about = "The wait is over the real jobs that were served, and not those discarded as late."
        yield section("The edge node", about, figures(rows, glossary, _NODE))
    # A part of the model that is off leaves its columns empty, or at all or nothing.
    rest = [name for name in COLUMNS if name in rows and name not in _SHOWN]
    if rest := [name for name in rest if not rows[name].dropna().isin([0, 1]).all()]:
        yield section("More measures", "", figures(rows, glossary, rest))
    if added := secrets.others(summary_table.added_metrics(results.metrics)):
        yield section("Workloads and other metrics", "", figures(rows, glossary, added))
    if results.axes:
        return
    if 1 < len(rows) <= _MAX_COMPARED:
        yield _differences(results)
    if isinstance(results.scenario["tasks"]["types"], dict):
        about = "A fake's energy counts towards the type that it shows."
        yield PagePart("By task type", about, _by_type(results))
    if len(results.variants):
        about = "The tasks that were uploaded as each variant."
        yield PagePart("By variant", about, _by_variant(results))


def _differences(results: Results) -> PagePart:
    comparisons = results.compare()
    about = (
        "Each policy minus its reference, paired by replication, ± the 95% interval. * Significant "
        f"at 5% after Holm's correction for all {comparisons['p_value'].count():,} t-tests here. "
        "The command mecsim compare gives the p-values."
    )
    return PagePart("Differences", about, comparison.side_by_side(comparisons, results.glossary))


def _by_variant(results: Results) -> Table:
    by, shown = ["type", "policy", "variant_name"], ["tasks", "energy_per_task_j", "late_rate"]
    summary = summarise(results.variants, by, shown).head(_MAX_ROWS)
    names = [Field(n.removesuffix("_name"), "", list(summary[n]), is_label=True) for n in by]
    return names + figures(summary, results.glossary, shown)


def _by_type(results: Results) -> Table:
    """Each type's outcomes, beside its workload's accuracy and privacy."""
    rows = results.types.merge(results.runs, on=["policy", "replication"], suffixes=("", ".run"))
    for figure in _WORKLOAD_FIGURES:
        for name in rows["type"].unique():
            if (column := f"type.{name}.{figure}") in rows:
                rows.loc[rows["type"] == name, figure] = rows[column]
    measured = [figure for figure in _WORKLOAD_FIGURES if figure in rows]
    order = {name: position for position, name in enumerate(rows["type"].unique())}
    summary = summarise(rows, ["type", "policy"], [*_BY_TYPE, *measured])
    summary = summary.sort_values("type", key=lambda t: t.map(order), kind="stable").head(_MAX_ROWS)
    names = [Field(name, "", list(summary[name]), is_label=True) for name in ("type", "policy")]
    return names + figures(summary, results.glossary, [*_BY_TYPE, *measured])
