"""Which figures a set of results calls for."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from mecsim.errors import InputError
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import ENERGY, STRONGEST
from mecsim.experiment.analysis.selection import Where
from mecsim.experiment.analysis.summary_table import added_metrics, quality
from mecsim.experiment.analysis.watch_times import watch_columns
from mecsim.experiment.storage.results import Results
from mecsim.outputs import file_name
from mecsim.report.figures import breakdowns
from mecsim.report.figures.chart import Chart, as_figure
from mecsim.report.figures.city_map import city_map
from mecsim.report.figures.coverage_map import coverage_map
from mecsim.report.figures.exposure import Ranks, TimesNamed, exposure
from mecsim.report.figures.headline import headline
from mecsim.report.figures.node_series import node_heatmap
from mecsim.report.figures.sweep_plots import Heatmap, MetricChart
from mecsim.report.figures.track_map import track_map
from mecsim.report.figures.tradeoff import Tradeoff
from mecsim.report.figures.variant_shares import variant_shares
from mecsim.report.figures.within_runs import TABLE_ALONG, Profile, columns_along

_BY_DEVICE = {"rank": Ranks, "named": TimesNamed}  # by how their columns' names start
_MAX_KEYS = 4
_MAX_OWN = 8  # figures of users' own metrics, of each kind


class Picture(NamedTuple):
    name: str  # of its file, without the suffix
    figure: Figure


def requested(
    results: Results,
    x: str | None,
    y: str | None,
    colour: str | None = None,
    where: Where = None,
    bound: str | None = None,
) -> Picture:
    """Draw y against x, as whichever kind of figure suits the two."""
    choices = "".join(f"-{key}-{value}" for key, value in (where or {}).items())
    kind, _, observer = (y or "").partition("_")
    if kind in _BY_DEVICE and y not in results.all_metrics and not (x or colour or bound):
        chart = _BY_DEVICE[kind](results, None if observer == "strongest" else observer, where)
        return Picture(file_name(f"{y}{choices}"), as_figure(chart))
    x = x or _usual_x(results, y)
    y = y or {"latency_s": "share", "index": _first_array(results, x)}.get(x, ENERGY)
    if (x, y) == (ENERGY, STRONGEST) and not (colour or bound):
        return Picture(file_name(f"tradeoff{choices}"), headline(results, where))
    name, other = _chart(results, x, y, colour, where, bound)
    return Picture(file_name(name + choices), as_figure(other))


def _chart(
    results: Results, x: str, y: str, colour: str | None, where: Where, bound: str | None
) -> tuple[str, Chart]:
    name = f"{y}-by-{x}"
    if bound and (colour or y in results.axes or x in TABLE_ALONG):
        raise InputError("a bound goes only with a metric against a swept key or another metric.")
    if colour or y in results.axes:
        value = colour or ENERGY
        return f"{value}-by-{x}-and-{y}", Heatmap(results, x, y, value, where)
    if x in results.all_metrics:
        name = "tradeoff" if (x, y) == (ENERGY, STRONGEST) else name
        return name, Tradeoff(results, x, y, where, bound)
    if x in TABLE_ALONG:
        return "latency" if x == "latency_s" else name, Profile(results, x, y, where)
    return name, MetricChart(results, x, y, where, bound)


def _usual_x(results: Results, y: str | None) -> str:
    if y and y not in (*results.all_metrics, *results.axes):
        for x in TABLE_ALONG:
            if y in columns_along(results, x):
                return x
    return [*results.axes, "policy"][0]


def _first_array(results: Results, x: str) -> str:
    return next(iter(columns_along(results, x) if x == "index" else ()), "")


class Sketch(NamedTuple):
    """A figure that is yet to be drawn."""

    about: str
    make: Callable[[], Picture]
    is_asked_for: bool

    @property
    def is_slow(self) -> bool:
        """Those with several panels take three times as long as the rest."""
        return self.about in ("shares", "exposure")

    def drawn(self, skipped: list[str]) -> Picture | None:
        """`skipped` learns why it is missing."""
        try:
            return self.make()
        except Exception as error:
            # A standard figure may be of scores that a very short run does not have.
            if self.is_asked_for or not isinstance(error, InputError):
                skipped.append(f"The figure of {self.about} is left out: {error}")
            return None


def usual(results: Results, skipped: list[str]) -> Iterator[Picture]:
    return filter(None, (sketch.drawn(skipped) for sketch in sketches(results)))


def sketches(results: Results) -> list[Sketch]:
    """The standard figures and the scenario's own."""
    own = results.scenario.get("figures", [])
    standard = [] if own and results.axes else list(_standard_wishes(results))
    makers: dict[str, tuple[Callable[[], Picture], bool]] = {}
    for wish in (*own, *(wish for wish in standard if wish not in own)):
        about = f"{wish['y']} by {wish['x']}" + "".join(
            f" {wish.get(k, '')}" for k in ("colour", "where")
        )
        makers[about.strip()] = partial(requested, results, **wish), wish in own
    for name, draw in {} if results.axes else _breakdowns(results).items():
        makers[name] = partial(_picture, name, draw, results), False
    makers["variants"] = partial(_picture, "variants", variant_shares, results), False
    makers["map"] = partial(_picture, "map", city_map, results), False
    makers["coverage"] = partial(_picture, "coverage", coverage_map, results), False
    makers["tracks"] = partial(_picture, "tracks", track_map, results), False
    makers["nodes"] = partial(_picture, "nodes", node_heatmap, results), False
    return [Sketch(about, *maker) for about, maker in makers.items()]


def _picture(name: str, draw: Callable[[Results], Figure], results: Results) -> Picture:
    return Picture(name, draw(results))


def _standard_wishes(results: Results) -> Iterator[Mapping[str, Any]]:
    own = [name for name in added_metrics(results.metrics) if not name.startswith("type.")]
    metrics = [ENERGY, "miss_rate", STRONGEST, "latency_mean_s", "utilisation"]
    metrics += watch_columns(results.metrics)[:1] + quality(results.summary)
    yield {"x": ENERGY, "y": STRONGEST}
    for key in list(results.axes)[:_MAX_KEYS]:
        yield from ({"x": key, "y": metric} for metric in (*metrics, *own[:_MAX_OWN]))
    shared = [key for key, axis in results.axes.items() if axis.policy is None]
    if len(shared) == 2:
        yield {"x": shared[0], "y": shared[1]}
    if not results.axes:
        yield {"x": "latency_s", "y": "share"}
        yield from ({"x": "policy", "y": metric} for metric in own[:_MAX_OWN])
    yield from ({"x": "index", "y": name} for name in columns_along(results, "index")[:_MAX_OWN])


def _breakdowns(results: Results) -> dict[str, Callable[[Results], Figure]]:
    is_eventful = any(results.scenario.get(key) for key in ("edge", "events", "processes"))
    wanted = {
        "reidentification": (breakdowns.reidentification, observer_columns(results.metrics)),
        "exposure": (exposure, watch_columns(results.metrics)),
        "outcomes": (breakdowns.outcomes, True),
        "fairness": (breakdowns.fairness, results.runs["cost_per_task_j"].notna().any()),
        "shares": (breakdowns.shares, len(results.shares)),
        "series": (breakdowns.over_time, is_eventful or breakdowns.own_series(results)),
    }
    return {name: draw for name, (draw, is_wanted) in wanted.items() if is_wanted}
