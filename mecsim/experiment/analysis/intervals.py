"""A mean and its interval as text, to the digits that the interval supports."""

import math
import re
from dataclasses import dataclass, replace

import pandas as pd

from mecsim.engine.accounting.columns import COLUMNS, OTHER_COLUMNS
from mecsim.experiment.analysis.glossary import Glossary, Scale

_EXTRA_DECIMALS = 2  # past these, an interval is too narrow to be worth showing


@dataclass(frozen=True)
class Estimate:
    """A table's cell, in the unit that is shown. Empty texts are parts that it lacks."""

    mean: str
    half: str = ""  # where the interval is symmetric
    low: str = ""
    high: str = ""
    starred: bool = False
    is_lower_bound: bool = False

    def __str__(self) -> str:
        interval = f" ±{self.half}" if self.half else f" [{self.low}, {self.high}]" * bool(self.low)
        return "> " * self.is_lower_bound + (self.mean or "–") + interval + "*" * self.starred


def possible_range(glossary: Glossary, name: str, means: "pd.Series[float]") -> tuple[float, float]:
    """What a column can hold, in SI, and so where its intervals are cut off."""
    if glossary[name].unit == "%" or name == "fairness":
        lowest, highest = 0.0, 1.0
    else:
        is_ours = name in COLUMNS or name in OTHER_COLUMNS or re.fullmatch("watch_(.+_)?s", name)
        lowest, highest = 0.0 if is_ours and name != "sinr_mean_db" else -math.inf, math.inf
    # A user's per cent may be a change, and not a share.
    return (-math.inf if means.lt(lowest).any() else lowest), (
        math.inf if means.gt(highest * (1 + 1e-9)).any() else highest
    )


def table_scale(glossary: Glossary, name: str, values: "pd.Series[float]") -> Scale:
    # Fakes per task may pass 1, so they are no share, but they read best beside the shares.
    if name == "fake_rate":
        return Scale("", "%", 100)
    # A prefix for the typical row, so that one large value does not fill the rest with zeros.
    sizes = values.abs()[values != 0]
    return glossary.scale(name, [sizes.median(), sizes.max() / 100] if sizes.count() else [])


def estimates(rows: pd.DataFrame, glossary: Glossary, name: str) -> tuple[list[Estimate], str]:
    """A summary's column of cells, and their unit."""
    least = rows.get(f"{name}_at_least") if f"{name}_reached" in rows else None
    scale = table_scale(glossary, name, rows[name] if least is None else least)
    means, halves = rows[name] * scale.factor, (rows[f"{name}_high"] - rows[name]) * scale.factor
    if scale.unit == "dB":
        return [estimate(mean, math.nan) for mean in scale(rows[name])], scale.unit
    lowest, highest = (end * scale.factor for end in possible_range(glossary, name, rows[name]))
    decimals = 0 if name.startswith("reid_") else 1 if scale.unit == "%" else None
    pairs = zip(means, halves, strict=True)
    cells = [estimate(mean, half, decimals, lowest, highest) for mean, half in pairs]
    for row, bound in enumerate(() if least is None else least * scale.factor):
        if not cells[row].mean and math.isfinite(bound):
            cells[row] = replace(estimate(bound, math.nan), is_lower_bound=True)
    return cells, scale.unit


def estimate(
    mean: float,
    half: float,
    decimals: int | None = None,
    lowest: float = -math.inf,
    highest: float = math.inf,
) -> Estimate:
    """By default to three figures, with more where the interval would otherwise read as 0."""
    if not math.isfinite(mean):
        return Estimate("")
    mean, half = float(mean), float(half) if math.isfinite(half) else 0
    size = max(abs(mean), half)
    if decimals is None:
        decimals = max(2 - math.floor(math.log10(size)), 0) if size else 0
    if decimals >= 6 or size >= 1e9:
        low, high = max(mean - half, lowest), min(mean + half, highest)
        if half < 1e-3 * size:
            return Estimate(f"{mean:.3g}")
        is_whole = (low, high) == (mean - half, mean + half)
        return Estimate(f"{mean:.3g}", f"{half:.2g}" * is_whole, f"{low:.3g}", f"{high:.3g}")
    allowed = range(decimals, decimals + _EXTRA_DECIMALS + 1)
    places = next((n for n in allowed if round(half, n)), None)
    if places is None:
        places = next((n for n in allowed if round(mean, n)), decimals)
        return Estimate(f"{mean:z.{places}f}")
    centre, reach = round(mean, places), round(half, places)
    is_whole = lowest <= round(centre - reach, places) and round(centre + reach, places) <= highest
    low, high = max(mean - half, lowest), min(mean + half, highest)
    texts = [f"{value:z.{places}f}" for value in (mean, half, low, high)]
    return Estimate(texts[0], texts[1] * is_whole, texts[2], texts[3])
