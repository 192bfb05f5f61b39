"""Figures of results. Most draw on `ax`, or on a new pyplot figure, and return the Axes.

`where` picks values of the policy or of swept keys: {"policy": ["pcosa"], "slot": "2 ms"}.
All obey the caller's `rcParams`.
"""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import ENERGY, STRONGEST
from mecsim.experiment.analysis.selection import Where
from mecsim.experiment.storage.results import Results
from mecsim.report.figures import gallery
from mecsim.report.figures.chart import STACKED_HEIGHT, Chart, on_axes, stacked
from mecsim.report.figures.city_map import CityMap
from mecsim.report.figures.coverage_map import CoverageMap
from mecsim.report.figures.exposure import exposure_charts
from mecsim.report.figures.headline import headline_charts
from mecsim.report.figures.node_series import NodeCurves, NodeHeatmap
from mecsim.report.figures.style import HEIGHT, WIDTH, callers_style, is_set
from mecsim.report.figures.sweep_plots import Heatmap, MetricChart
from mecsim.report.figures.timeline import timeline_of
from mecsim.report.figures.track_map import TrackMap
from mecsim.report.figures.tradeoff import Tradeoff
from mecsim.report.figures.variant_shares import variant_shares
from mecsim.report.figures.within_runs import TABLE_ALONG, Profile

__all__ = [
    "coverage",
    "exposure",
    "headline",
    "heatmap",
    "latency",
    "map",
    "metric",
    "node",
    "nodes",
    "panels",
    "series",
    "timeline",
    "tracks",
    "tradeoff",
    "variants",
]


def headline(
    results: Results,
    figure: Figure | None = None,
    *,
    observer: str | None = None,
    where: Where = None,
) -> Figure:
    """Energy against the share of devices named, above energy against the time to be named.

    They are the strongest observer's share and the quickest's time, unless `observer` names one.
    """
    with callers_style(is_new=not figure):
        charts = headline_charts(results, where, observer)
        return _stacked(charts, figure, share_x=True)


def exposure(
    results: Results,
    figure: Figure | None = None,
    *,
    observer: str | None = None,
    where: Where = None,
) -> Figure:
    """The true devices' ranks among an observer's guesses, above how often each device is named.

    The observer is each policy's strongest, unless `observer` names one.
    """
    with callers_style(is_new=not figure):
        charts = exposure_charts(results, observer, where)
        return _stacked(charts, figure, share_x=False)


def tradeoff(
    results: Results,
    ax: Axes | None = None,
    *,
    x: str = ENERGY,
    y: str = STRONGEST,
    where: Where = None,
) -> Axes:
    """Energy against re-identification, or any two metrics, with the Pareto front."""
    return _drawn(Tradeoff(results, x, y, where), ax)


def metric(
    results: Results,
    x: str | None = None,
    y: str = ENERGY,
    ax: Axes | None = None,
    *,
    where: Where = None,
) -> Axes:
    """A metric against a swept key (by default the first), with 95% interval bands.

    With `x="index"`, it is an array that a metric returned.
    """
    x = x or [*results.axes, "policy"][0]
    return _drawn((Profile if x in TABLE_ALONG else MetricChart)(results, x, y, where), ax)


def heatmap(
    results: Results,
    x: str | None = None,
    y: str | None = None,
    value: str = ENERGY,
    ax: Axes | None = None,
    *,
    where: Where = None,
) -> Axes:
    """A metric over two swept keys (by default the first two), for the policy in the title."""
    unused = [key for key in (*results.axes, "policy") if key not in (x, y)]
    if len(unused) < [x, y].count(None):
        raise InputError("a heat map needs a sweep.")
    x, y = x or unused.pop(0), y or unused.pop(0)
    return _drawn(Heatmap(results, x, y, value, where), ax)


def series(
    results: Results, y: str = ENERGY, ax: Axes | None = None, *, where: Where = None
) -> Axes:
    """Any column of `results.series` over time."""
    return _drawn(Profile(results, "time_s", y, where), ax)


def latency(results: Results, ax: Axes | None = None, *, where: Where = None) -> Axes:
    """The cumulative distribution of latency, over the tasks that finished in time."""
    return _drawn(Profile(results, "latency_s", "share", where), ax)


def map(results: Results, ax: Axes | None = None, *, where: Where = None) -> Axes:
    """A city's nodes, shaded by load, with its devices and some of their paths."""
    return _drawn(CityMap(results, where), ax)


def coverage(results: Results, ax: Axes | None = None, *, where: Where = None) -> Axes:
    """The best node's mean gain all over a city, with the sites and some paths."""
    return _drawn(CoverageMap(results, where), ax)


def tracks(
    results: Results, device: int | None = None, ax: Axes | None = None, *, where: Where = None
) -> Axes:
    """A device's true path, beside what the observer `tracking` made of it."""
    return _drawn(TrackMap(results, device, where), ax)


def node(
    results: Results,
    node: int | str = 0,
    y: str | None = None,
    ax: Axes | None = None,
    *,
    where: Where = None,
) -> Axes:
    """A column of `results.node_series` over time, for a node's number or for "cloud"."""
    return _drawn(NodeCurves(results, node, y, where), ax)


def nodes(
    results: Results, value: str | None = None, ax: Axes | None = None, *, where: Where = None
) -> Axes:
    """A heat map of a column of `results.node_series`, by default of utilisation."""
    return _drawn(NodeHeatmap(results, value, where), ax)


def timeline(
    results: Results,
    devices: Sequence[int] | None = None,
    *,
    start: float | str | None = None,
    span: float | str | None = None,
    replication: int = 0,
    where: Where = None,
) -> Figure:
    """The Figure that `mecsim timeline` draws from the trace. Times are seconds, or have a unit."""
    with callers_style(is_new=True):
        return timeline_of(results, devices, start, span, replication, where)


def variants(results: Results, *, where: Where = None) -> Figure:
    """The share of each type's tasks that were uploaded as each variant."""
    with callers_style(is_new=True):
        return variant_shares(results, where)


def panels(
    results: Results,
    x: str | None = None,
    y: str | None = None,
    colour: str | None = None,
    *,
    where: Where = None,
) -> Figure:
    """The Figure that `mecsim plot` draws, with a small panel for each value of the other keys."""
    with callers_style(is_new=True):
        return gallery.requested(results, x, y, colour, where).figure


def _drawn(chart: Chart, ax: Axes | None) -> Axes:
    if ax:
        with callers_style(is_new=False):
            return on_axes(chart, ax)
    with callers_style(is_new=True):
        return on_axes(chart, _new_figure(HEIGHT).subplots())


def _stacked(charts: list[Chart], figure: Figure | None, *, share_x: bool) -> Figure:
    if figure is None:
        figure = _new_figure(STACKED_HEIGHT if len(charts) > 1 else HEIGHT)
        return stacked(charts, figure, share_x=share_x)
    if not isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine):
        figure.set_layout_engine("constrained")  # no other makes room for the legend
    return stacked(charts, figure, share_x=share_x, grow=False)


def _new_figure(height: float) -> Figure:
    from matplotlib import pyplot

    figure = pyplot.figure(layout="constrained")
    if not is_set("figure.figsize"):
        figure.set_size_inches(WIDTH, height)
    return figure
