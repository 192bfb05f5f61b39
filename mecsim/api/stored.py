"""What the commands that read a results folder do."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mecsim.errors import InputError
from mecsim.experiment.analysis import summary_table
from mecsim.experiment.analysis.selection import require_metrics, rows_at
from mecsim.experiment.analysis.table_notes import COST, cost_note, watch_note
from mecsim.experiment.storage.folder import Folder, locked
from mecsim.experiment.storage.manifest import read_manifest, read_results
from mecsim.experiment.storage.results import Results
from mecsim.inputs.loading import parse_assignments
from mecsim.outputs import cells_of, file_name, put_csv, require_writable_folder
from mecsim.report.console import complain, say
from mecsim.report.deadlines import whole_deadline_note
from mecsim.report.tables import comparison, export
from mecsim.report.tables.terminal import print_comparisons


def plot(
    path: Path,
    x: str | None,
    y: str | None,
    colour: str | None,
    where: Sequence[str],
    bound: str | None,
    node: str | None,
    suffix: str,
    **design: Any,
) -> None:
    from mecsim.report.figures import gallery, node_series
    from mecsim.report.publish import publish, save_picture

    with _drawing_in(path, design) as (results, folder):
        if node is not None:
            if bound or x not in (None, "time_s") or (colour and (y or node != "all")):
                raise InputError("--node draws one column over time. Name it with --y alone.")
            figure = node_series.figure_of_nodes(results, node, y or colour, _chosen(where))
            name = _named("nodes" if node == "all" else f"node-{node}", y or colour, *where)
            paths = [save_picture(folder, gallery.Picture(name, figure), suffix)]
        elif x or y or colour or where or bound:
            picture = gallery.requested(results, x, y, colour, _chosen(where), bound)
            paths = [save_picture(folder, picture, suffix)]
        else:
            paths = publish(folder, results, suffix)
    for written in paths:
        say(str(written))


def timeline(
    path: Path,
    devices: Sequence[str],
    start: str | None,
    span: str | None,
    where: Sequence[str],
    replication: int,
    suffix: str,
    **design: Any,
) -> None:
    from mecsim.report.figures import gallery, timeline
    from mecsim.report.publish import save_picture

    named = _listed(devices)
    if not all(re.fullmatch("[0-9]{1,9}", name) for name in named):
        raise InputError(f"--devices {','.join(named)}: give whole numbers, as in 0,3,7.")
    with _drawing_in(path, design) as (results, folder):
        numbers = [int(name) for name in named] or None
        figure = timeline.timeline_of(results, numbers, start, span, replication, _chosen(where))
        choices = {"devices": "-".join(named), "start": start, "span": span}
        choices["replication"] = str(replication or "")
        name = _named("timeline", *(f"{k}-{v}" for k, v in choices.items() if v), *where)
        written = save_picture(folder, gallery.Picture(name, figure), suffix)
    say(str(written))


@contextmanager
def _drawing_in(path: Path, design: dict[str, Any]) -> Iterator[tuple[Results, Folder]]:
    from mecsim.report.figures.style import Design, styled

    results = read_results(path)
    require_writable_folder(path, "Copy the results to a folder of your own.")
    with locked(path), styled(Design(**design)):
        yield results, Folder(path, read_manifest(path))


def _named(*words: str | None) -> str:
    return file_name("-".join(filter(None, words)))


def table(path: Path, metrics: Sequence[str], where: Sequence[str], form: str) -> None:
    results = _opened(path)
    require_metrics(names := _listed(metrics), results.all_metrics)
    rows = rows_at(results.overview, results.axes, _chosen(where))
    fields = summary_table.labels(rows, results.glossary)
    fields += summary_table.headline(rows, results.glossary, names)
    runs = rows["runs"].max()
    notes = [
        f"Means of {runs} replications, with 95% intervals." if runs > 1 else "One replication.",
        summary_table.STAR_NOTE * summary_table.has_stars(fields),
        summary_table.UNDERSIZED_NOTE * bool(summary_table.undersized(rows) and not names),
        watch_note(results.metrics) * (not names or any("watch_" in name for name in names)),
        cost_note(rows, results.glossary, results.scenario) * (not names or COST in names),
        whole_deadline_note(results) * (not names or any("latency" in name for name in names)),
        *results.notes,
    ]
    sys.stdout.write(export.FORMATS[form](fields, list(filter(None, notes))))


def compare(
    path: Path, reference: str | None, metrics: Sequence[str], where: Sequence[str], form: str
) -> None:
    results = _opened(path)
    comparisons = results.compare(reference, _listed(metrics) or None, where=_chosen(where))
    if comparisons.empty:
        why = f" {comparison.TOO_SHORT}" * any("watch_" in name for name in metrics)
        raise InputError(f"{path}: no two policies have values to pair.{why}")
    if form == "text":
        print_comparisons(results, comparisons)
    elif form == "csv":
        put_csv(sys.stdout, list(comparisons.columns), cells_of(comparisons))
    else:
        fields = comparison.in_one_table(comparisons, results.glossary)
        sys.stdout.write(export.FORMATS[form](fields, [comparison.method(comparisons)]))


def _opened(path: Path) -> Results:
    """A table leaves its folder, so its reader must hear what was doubtful."""
    results = read_results(path)
    for warning in results.warnings:
        complain("warning", warning)
    return results


def _listed(options: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for option in options for name in option.split(",")))


def _chosen(where: Sequence[str]) -> dict[str, Any]:
    chosen = parse_assignments(where, lists=True)
    return {key: values[0] if len(values) == 1 else values for key, values in chosen.items()}
