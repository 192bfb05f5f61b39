"""What the projection commands do."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.tables import MISSING, NO_CATEGORY, Table, folded
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.model.jit.arrays import Flags
from mecsim.outputs import require_writable, write_csv
from mecsim.projection import Setting, evaluate, fit_model, load_model, report
from mecsim.projection.data_files import DataFile, columns_among, features_for, open_data
from mecsim.projection.features import column_of
from mecsim.projection.reading import DataOptions
from mecsim.projection.setting import effective
from mecsim.projection.splits import SplitName
from mecsim.report.console import progress_bar, say

__all__ = ["DataOptions", "Lists", "apply", "compare", "fit"]

MAX_COMBINATIONS = 2_000


class Lists(NamedTuple):
    """Options as typed: repeated or with commas, and with `none` for the default."""

    method: list[str]
    landmarks: list[str] | None
    gamma: list[str] | None
    rho: list[str] | None
    penalty: list[str] | None
    bits: list[str] | None
    dimensions: list[str] | None

    def settings(self, *, rescale: bool, seed: int) -> list[Setting]:
        """Return every combination, less those that differ only in what a method ignores."""
        texts = (",".join(typed or ()).lower() for typed in self)
        choices = [[word.strip() for word in text.split(",")] for text in texts]
        if math.prod(map(len, choices)) > MAX_COMBINATIONS:
            raise InputError(f"The lists make more than {MAX_COMBINATIONS:,} combinations.")
        distinct = {}
        for words in product(*choices):
            given: dict[str, Any] = {
                name: word
                for name, word in zip(self._fields, words, strict=True)
                if word not in ("", "none", "null", "float32")
            }
            setting = effective(Setting(**given, rescale=rescale, seed=seed))
            distinct[astuple(setting)] = setting
        return list(distinct.values())


def fit(options: DataOptions, settings: Sequence[Setting], out: Path, *, overwrite: bool) -> None:
    """Fit one setting on every row, and save the model."""
    if len(settings) > 1:
        raise InputError("fit takes one value for each option. To compare several, use evaluate.")
    require_writable([out], overwrite, inputs=[options.data])
    data = options.load(settings[0].seed)
    model = fit_model(data, settings[0])
    model.save(out, overwrite=True)
    report.print_model(data, model)
    say(f"Saved the model in {out}")


def apply(
    model_path: Path,
    data_path: Path,
    out: Path,
    *,
    keep: Sequence[str],
    names: Sequence[str] | None,
    encoding: str | None,
    decimal: str | None,
    skip: int,
    skip_footer: int,
    overwrite: bool,
) -> None:
    """Write each row's upload, after the columns in `keep`."""
    require_writable([out], overwrite, inputs=[model_path, data_path])
    model = load_model(model_path)
    source = open_data(
        data_path,
        names=names,
        expect=model.feature_names,
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )
    keep = columns_among(keep, source.columns)
    header = ["label"] if model.classes else [f"y{n + 1}" for n in range(model.dimensions)]
    if clash := next((name for name in keep if folded(name) in header), None):
        raise InputError(f"The column '{clash}' cannot be kept: the upload has one of that name.")
    kept = [source.text(name) for name in keep]
    source, is_complete = _complete(source, model.feature_names)
    uploads = model.transform(features_for(source, model.feature_names))
    sent = ([model.classes[int(row[0])]] if model.classes else row.tolist() for row in uploads)
    rows = (next(sent) if complete else [""] * len(header) for complete in is_complete)
    joined = ([*copied, *row] for *copied, row in zip(*kept, rows, strict=True))
    write_csv(out, [*keep, *header], joined)
    if model.synthetic:
        say("The model was fitted on synthetic data.")
    say(f"Wrote {len(uploads):,} uploads to {out}")


def _complete(source: DataFile, features: Sequence[str]) -> tuple[DataFile, Flags]:
    """Return the rows that have every feature, and which of all the rows they are."""
    if not isinstance(source, Table):
        return source, np.ones(len(source.features), dtype=bool)
    markers = {
        column: MISSING if source.find(name) else NO_CATEGORY
        for name in features
        if (column := column_of(source, name))
    }
    table, left_out = complete_rows(source, markers)
    if left_out:
        table.warn(f"{left_out} Their uploads are empty, so that the rows still match.")
    return table, np.isin(source.lines, table.lines)


def compare(
    options: DataOptions,
    settings: Sequence[Setting],
    split: str,
    out: Path | None,
    *,
    overwrite: bool,
) -> None:
    """Evaluate each setting on the same rows. Print the scores, and save them if asked."""
    if out is not None:
        require_writable([out / name for name in report.FILES], overwrite, inputs=[options.data])
    data = options.load(settings[0].seed)
    comparison = report.Comparison(data, split)
    with progress_bar() as advance:
        for done, setting in enumerate(settings):
            advance("Evaluating", done, len(settings))
            comparison.add(evaluate(data, setting, split=cast(SplitName, split)))
    comparison.print()
    if out is not None:
        comparison.save(out)
        say(f"Wrote {', '.join(report.FILES)} in {out}")
