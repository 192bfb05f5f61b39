"""What the commands that read a results folder do."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mecsim.errors import InputError
from mecsim.experiment.analysis import summary_table
from mecsim.experiment.analysis.selection import require_metrics, rows_at
from mecsim.experiment.storage.folder import Folder, locked
from mecsim.experiment.storage.manifest import read_manifest, read_results
from mecsim.experiment.storage.results import Results
from mecsim.inputs.loading import parse_assignments
from mecsim.outputs import cells_of, put_csv, require_writable_folder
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
    suffix: str,
    **design: Any,
) -> None:
    from mecsim.report.figures import gallery
    from mecsim.report.figures.style import Design, styled
    from mecsim.report.publish import publish, save_picture

    results = read_results(path)
    require_writable_folder(path, "Copy the results to a folder of your own.")
    with locked(path), styled(Design(**design)):
        folder = Folder(path, read_manifest(path))
        if x or y or colour or where or bound:
            picture = gallery.requested(results, x, y, colour, _chosen(where), bound)
            paths = [save_picture(folder, picture, suffix)]
        else:
            paths = publish(folder, results, suffix)
    for written in paths:
        say(str(written))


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
        raise InputError(f"{path}: no two policies have values to pair.")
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
