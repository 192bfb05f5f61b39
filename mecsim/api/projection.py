"""What the projection commands do."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

from mecsim.errors import InputError
from mecsim.inputs.tables import folded
from mecsim.outputs import require_writable, write_csv
from mecsim.projection import Setting, evaluate, fit_model, load_model
from mecsim.projection.readers import Origin
from mecsim.projection.setting import effective
from mecsim.projection.sources import features_for, open_source
from mecsim.projection.splits import SplitName
from mecsim.report import projection as report
from mecsim.report.console import progress_bar, say

__all__ = ["Lists", "Origin", "apply", "compare", "fit"]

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


def fit(origin: Origin, settings: Sequence[Setting], out: Path, *, overwrite: bool) -> None:
    """Fit one setting on every row, and save the model."""
    if len(settings) > 1:
        raise InputError("fit takes one value for each option. To compare several, use evaluate.")
    require_writable([out], overwrite, inputs=[origin.data])
    data = origin.load(settings[0].seed)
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
    encoding: str | None,
    decimal: str | None,
    overwrite: bool,
) -> None:
    """Write each row's upload, after the columns in `keep`."""
    require_writable([out], overwrite, inputs=[model_path, data_path])
    model = load_model(model_path)
    source = open_source(data_path, expect=model.feature_names, encoding=encoding, decimal=decimal)
    uploads = model.transform(features_for(source, model.feature_names))
    header = [f"y{position + 1}" for position in range(model.dimensions)]
    rows: Iterable[Iterable[object]] = (row.tolist() for row in uploads)
    if model.classes:
        header, rows = ["label"], ([model.classes[int(code)]] for code in uploads[:, 0])
    if clash := next((name for name in keep if folded(name) in header), None):
        raise InputError(f"The column '{clash}' cannot be kept: the upload has one of that name.")
    kept = [source.text(name) for name in keep]
    joined = ([*copied, *row] for *copied, row in zip(*kept, rows, strict=True))
    write_csv(out, [*keep, *header], joined)
    if model.synthetic:
        say("The model was fitted on synthetic data.")
    say(f"Wrote {len(uploads):,} uploads to {out}")


def compare(
    origin: Origin, settings: Sequence[Setting], split: str, out: Path | None, *, overwrite: bool
) -> None:
    """Evaluate each setting on the same rows. Print the scores, and save them if asked."""
    if out is not None:
        require_writable([out / name for name in report.FILES], overwrite, inputs=[origin.data])
    data = origin.load(settings[0].seed)
    comparison = report.Comparison(data, split)
    with progress_bar() as advance:
        for done, setting in enumerate(settings):
            advance("Evaluating", done, len(settings))
            comparison.add(evaluate(data, setting, split=cast(SplitName, split)))
    comparison.print()
    if out is not None:
        comparison.save(out)
        say(f"Wrote {', '.join(report.FILES)} in {out}")
