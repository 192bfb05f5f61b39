"""Which figures a set of results calls for."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from mecsim.errors import InputError
from mecsim.experiment.columns import STRONGEST
from mecsim.experiment.results import Results
from mecsim.experiment.summary_table import observer_columns
from mecsim.outputs import file_name
from mecsim.report import breakdowns, plots
from mecsim.report.curves import Where
from mecsim.report.style import new_figure, styled

ENERGY = "energy_per_task_j"


class Picture(NamedTuple):
    name: str  # of its file, without the suffix
    figure: Figure


@styled()
def requested(
    results: Results, x: str, y: str, colour: str | None = None, where: Where = None
) -> Picture:
    """Draw y against x, as whichever kind of figure suits the two."""
    figure = new_figure()
    ax = figure.subplots()
    name = f"{y}-by-{x}"
    if colour or y in results.axes:
        plots.heatmap(ax, results, x, y, colour or ENERGY, where)
        name = f"{colour or ENERGY}-by-{x}-and-{y}"
    elif x in (*results.metrics, STRONGEST):
        plots.tradeoff(ax, results, x, y, where)
        name = "tradeoff" if (x, y) == (ENERGY, STRONGEST) else name
    else:
        plots.metric(ax, results, x, y, where)
    choices = "".join(f"-{key}-{value}" for key, value in (where or {}).items())
    return Picture(file_name(name + choices), figure)


def usual(results: Results, skipped: list[str]) -> Iterator[Picture]:
    """Yield the standard figures and the scenario's own. `skipped` learns why any is missing."""
    own = results.scenario.get("figures", [])
    standard = [] if own and results.axes else list(_standard_wishes(results))
    for wish in (*own, *standard):
        try:
            yield requested(results, **wish)
        except Exception as error:
            # A standard figure may be of scores that a very short run does not have.
            if wish in own or not isinstance(error, InputError):
                skipped.append(f"The figure of {wish['y']} by {wish['x']} is left out: {error}")
    if not results.axes:
        yield from _of_one_point(results)


def _standard_wishes(results: Results) -> Iterator[Mapping[str, Any]]:
    metrics = [ENERGY, "miss_rate", STRONGEST, "utilisation"]
    yield {"x": ENERGY, "y": STRONGEST}
    for key in list(results.axes)[:4]:
        yield from ({"x": key, "y": metric} for metric in metrics)
    shared = [key for key, axis in results.axes.items() if axis.policy is None]
    if len(shared) == 2:
        yield {"x": shared[0], "y": shared[1]}


def _of_one_point(results: Results) -> Iterator[Picture]:
    if observer_columns(results.metrics):
        yield Picture("reidentification", breakdowns.reidentification(results))
    yield Picture("outcomes", breakdowns.outcomes(results))
    if len(results.shares):
        yield Picture("shares", breakdowns.shares(results))
    eventful = any(results.scenario.get(key) for key in ("edge", "events", "processes"))
    if eventful or breakdowns.own_series(results.series):
        yield Picture("series", breakdowns.over_time(results))
