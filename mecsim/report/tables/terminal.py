"""Results in the terminal."""

import shutil
import textwrap
from collections.abc import Iterator

import pandas as pd
from rich.cells import cell_len

from mecsim.experiment.analysis import secrets, summary_table
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.summary_table import Field, Table, figures, labels
from mecsim.experiment.analysis.table_notes import cost_note, watch_note, who_is_named
from mecsim.experiment.storage.results import Results
from mecsim.report.console import print_table, say
from mecsim.report.deadlines import whole_deadline_note
from mecsim.report.tables import comparison

_MAX_ROWS = 60
_LONGEST_LABEL = 36  # characters on a line


def print_results(results: Results) -> None:
    rows = results.overview.head(_MAX_ROWS)
    runs = rows["runs"].max()
    basis = f"mean ± 95% interval of {runs} replications" if runs > 1 else "one replication"
    names, title = labels(rows, results.glossary), results.name
    if len(names) > 1 and results.runs["policy"].nunique() == len(set(names[-1].cells)) == 1:
        # A sweep of one policy needs the room.
        title += f", {names.pop().cells[0]}"
    say(f"{title}: {basis}", "bold")
    tables = list(_tables(results, rows, _room(names)))
    for table in tables:
        _print(names + table)
    for secret in (measured := list(secrets.measured(results.metrics))):
        say(secret.title, "bold")
        _print(names + figures(rows, results.glossary, secret.columns))
    if hidden := len(results.summary) - len(rows):
        say(f"… and {hidden:,} more rows in summary.csv.")
    about = "Energy and cost are per task."
    if observer_columns(results.metrics):
        about += (
            f" Re-id is the strongest observer's share of {who_is_named(results.scenario)} named."
        )
    if summary_table.undersized(rows):
        about += f" {summary_table.UNDERSIZED_NOTE}"
    stars = summary_table.STAR_NOTE * any(map(summary_table.has_stars, tables))
    cost, watch = cost_note(rows, results.glossary, results.scenario), watch_note(results.metrics)
    notes = about, stars, watch, *(secret.meaning for secret in measured), cost
    for note in filter(None, (*notes, whole_deadline_note(results), *results.notes)):
        _remark(note)


def print_comparisons(results: Results, comparisons: pd.DataFrame) -> None:
    for title, table in comparison.by_metric(comparisons, results.glossary):
        say(title, "bold")
        _print(table)
    _remark(comparison.method(comparisons))


def _tables(results: Results, rows: pd.DataFrame, room: int) -> Iterator[Table]:
    glossary = results.glossary
    plotted = {name for f in results.scenario.get("figures", []) for name in (f["x"], f["y"])}
    added = secrets.others(summary_table.added_metrics(results.metrics))
    own = figures(rows, glossary, [m for m in added if m in plotted or not m.startswith("type.")])
    if results.axes:
        yield summary_table.headline(rows, glossary) + own
        return
    yield summary_table.service(rows, glossary)
    if observers := observer_columns(results.metrics):
        overall = summary_table.privacy(rows, glossary)
        each = summary_table.means_only(figures(rows, glossary, observers))
        yield from [overall + each] if sum(map(_width, overall + each)) <= room else [overall, each]
    if own:
        yield own


def _print(table: Table) -> None:
    """Split a table that is wider than the terminal into parts, each with the labels."""
    names = [field for field in table if field.is_label]
    rest, room = table[len(names) :], _room(names)
    # The narrowest parts that are no more in number, so that the last is not a stray column.
    splits = [_split(rest, width) for width in range(1, room + 1)]
    for part in (names + part for part in min(splits, key=len)):
        header = [f"{field.heading}\n{field.unit}".rstrip("\n" * field.is_label) for field in part]
        print_table(header, zip(*map(_texts, part), strict=True), label_columns=len(names))
        say()


def _split(fields: Table, room: int) -> list[Table]:
    parts: list[Table] = [[]]
    for field in fields:
        if parts[-1] and sum(map(_width, [*parts[-1], field])) > room:
            parts.append([])
        parts[-1].append(field)
    return parts


def _texts(field: Field) -> list[str]:
    return [textwrap.fill(str(cell), _LONGEST_LABEL) for cell in field.cells]


def _width(field: Field) -> int:
    lines = "\n".join([field.heading, field.unit, *_texts(field)]).split("\n")
    return 2 + max(map(cell_len, lines))


def _room(names: Table) -> int:
    return max(shutil.get_terminal_size().columns + 2 - sum(map(_width, names)), 30)


def _remark(text: str) -> None:
    say(textwrap.fill(text, shutil.get_terminal_size().columns), "dim")
