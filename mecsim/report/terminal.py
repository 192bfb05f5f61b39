"""Results in the terminal."""

import shutil
from collections.abc import Iterator

import pandas as pd
from rich.cells import cell_len

from mecsim.experiment.results import Results
from mecsim.experiment.summary_table import (
    added_metrics,
    headline,
    intervals,
    labels,
    observer_columns,
)
from mecsim.report.console import print_table, say

_MAX_ROWS = 60


def print_results(results: Results) -> None:
    summary, axes = results.summary.head(_MAX_ROWS), results.axes
    runs = summary["runs"].max()
    basis = f"mean ± 95% interval of {runs} replications" if runs > 1 else "one replication"
    say(f"{results.name}: {basis}", "bold")
    plotted = {name for f in results.scenario.get("figures", []) for name in (f["x"], f["y"])}
    added = [m for m in added_metrics(results.metrics) if m in plotted or not m.startswith("type.")]
    table = headline(summary, results.glossary, results.metrics, brief=bool(axes))
    names = len(labels(summary, results.glossary))
    for part in _side_by_side(table.assign(**intervals(summary, results.glossary, added)), names):
        print_table(list(part.columns), part.to_numpy().tolist(), label_columns=names)
        say()
    if hidden := len(results.summary) - len(summary):
        say(f"… and {hidden:,} more rows in summary.csv.")
    if observer_columns(results.metrics):
        who = "Re-id is the best observer's" if axes else "Each observer's column is its"
        say(f"Energy is per task. {who} share of devices named.", "dim")
    for note in results.notes:
        say(note, "dim")


def _side_by_side(table: pd.DataFrame, names: int) -> Iterator[pd.DataFrame]:
    """Split a table that is wider than the terminal into even parts, each with the labels."""
    widths = [
        2 + max(map(cell_len, [*str(title).splitlines(), *cells])) for title, cells in table.items()
    ]
    room = max(shutil.get_terminal_size().columns + 2 - sum(widths[:names]), 40)
    parts = -(-sum(widths[names:]) // room)
    size = -(-(len(widths) - names) // parts)
    for start in range(names, len(widths), size):
        yield table.iloc[:, [*range(names), *range(start, min(start + size, len(widths)))]]
