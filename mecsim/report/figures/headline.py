"""What privacy costs: energy against the share of devices named, and against the time it takes."""

import numpy as np
from matplotlib.figure import Figure

from mecsim.experiment.analysis.glossary import ENERGY, STRONGEST
from mecsim.experiment.analysis.selection import Where
from mecsim.experiment.analysis.watch_times import watch_column, watch_columns
from mecsim.experiment.storage.results import Results
from mecsim.report.figures.chart import Chart, as_stack
from mecsim.report.figures.tradeoff import Tradeoff


def headline(results: Results, where: Where = None) -> Figure:
    """Where other keys need panels of their own, or no time was measured, it is of the share."""
    charts = headline_charts(results, where)
    if charts[0].panel_keys():
        charts = [Tradeoff(results, ENERGY, STRONGEST, where)]
    return as_stack(charts, share_x=True)


def headline_charts(results: Results, where: Where, observer: str | None = None) -> list[Chart]:
    """By default, of the strongest observer and of the quickest."""
    score = f"reid_{observer}" if observer else STRONGEST
    times = watch_columns(results.metrics)
    wanted = next((name for name in times if not observer or name == watch_column(score)), None)
    share = Tradeoff(results, ENERGY, score, where, beside=wanted)
    if not wanted:
        return [share]
    time = Tradeoff(results, ENERGY, wanted, where, beside=score)
    share.retitle(f"Named by {observer or 'the strongest observer'}")
    time.footnote = f"The time is until {observer or _quickest(time, times)} names 3 devices in 4."
    return [share, time]


def _quickest(chart: Tradeoff, times: list[str]) -> str:
    least, *each = (chart.rows[f"{name}_at_least"] for name in times)
    pairs = zip(times[1:], each, strict=True)
    always = [name for name, own in pairs if np.allclose(own, least, atol=0)]
    if len(always) != 1:
        return "the quickest observer"
    return f"the quickest observer, {always[0].removeprefix('watch_').removesuffix('_s')},"
