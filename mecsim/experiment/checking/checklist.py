"""Every check, in the order of its turn. One refuses by raising, and warns by yielding a text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from mecsim.engine.accounting.columns import COLUMNS
from mecsim.engine.limits import check_deadlines, check_nodes, check_sizes
from mecsim.engine.world import World
from mecsim.errors import InputError, PluginError, suggestion
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import PRIVACY_COLUMNS
from mecsim.experiment.analysis.watch_times import watch_column
from mecsim.experiment.checking import file_mismatches
from mecsim.experiment.checking.graph_checks import doubtful_graphs
from mecsim.experiment.checking.impossible_tasks import impossible_tasks
from mecsim.experiment.checking.modem_checks import doubtful_modems
from mecsim.experiment.checking.plugin_demands import ask_plugins, shadowed_privacy
from mecsim.experiment.checking.uplink_checks import check_uplink
from mecsim.experiment.plugins.resolver import Resolver
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.resolving.cases import Case, Cases, Point
from mecsim.experiment.resolving.swept_keys import Change, require_apart
from mecsim.inputs.events import after_event, in_time_order, moves_and_changes
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.unused_keys import blank_settings, require_effect, unused_settings

MAX_RUNS = 1_000_000
_PROFILES = ("time_s", "latency_s", "index")  # what the other tables run along


class WholeSweepError(InputError):
    """No one point is at fault, so none is named."""


def check_text(scenario: Scenario) -> Iterator[str]:
    yield from blank_settings(scenario)


def check_keys(scenario: Scenario, changes: tuple[Change, ...]) -> Iterator[str]:
    """A point, before any of its files is read."""
    require_apart(scenario, changes)
    for key, _, source in changes:
        require_effect(scenario, key, source)
    yield from unused_settings(scenario)


def check_point(point: Point) -> Iterator[str]:
    """A point with its world. A new part of the model usually adds its check here."""
    world = point.world
    yield from file_mismatches.replaced_by_sites(world)
    yield from file_mismatches.users_left_out(world)
    yield from file_mismatches.replaced_by_log(world)
    yield from file_mismatches.log_cut_short(world)
    yield from file_mismatches.harvest_ends_early(world)
    yield from file_mismatches.places_left_out(world, point.places)
    yield from doubtful_modems(world)
    check_sizes(world)
    check_deadlines(world)
    yield from check_uplink(world)
    yield from _check_layout(world)
    yield from _check_propagation(world)
    yield from _check_events(world)
    yield from doubtful_graphs(world)


def check_case(case: Case, resolver: Resolver) -> Iterator[str]:
    yield from shadowed_privacy(case.policy, case.privacy)
    yield from ask_plugins(case, resolver)


def check_runs(scenario: Scenario, case: Case, runs: int, seen: set[int]) -> None:
    """The plan so far. The case joins those that are `seen`."""
    if runs > MAX_RUNS:
        problem = f"there are more runs than the limit of {MAX_RUNS:,}"
        raise WholeSweepError(str(scenario.origin.error(("replications",), problem)))
    if (identity := hash((case.policy.label, repr(case.values)))) in seen:
        problem = f"the point {dict(case.values)} comes twice. Remove the repeated value"
        raise WholeSweepError(str(scenario.origin.error(("sweep",), problem)))
    seen.add(identity)


def check_figures(scenario: Scenario, cases: Cases) -> None:
    """After the last point, when all axes and columns are known."""
    known = [*cases.axes, "policy", *COLUMNS, *cases.columns, *_PROFILES, *PRIVACY_COLUMNS]
    known += map(watch_column, observer_columns(list(cases.columns)))
    # Only the run can tell which columns a plug-in adds.
    uses = [entry.use for entry in (*scenario.metrics, scenario.server) if entry]
    open_ended = any(":" in str(use) or not isinstance(use, str) for use in uses)
    for position, figure in enumerate(scenario.figures):
        for name in filter(None, (figure.x, figure.y, figure.colour, figure.bound)):
            is_open = open_ended or figure.x in _PROFILES or name.startswith("type.")
            # A figure may be of a key that an override has fixed. It is then left out.
            if not (name in known or is_open or name.partition(".")[0] in Scenario.model_fields):
                problem = f"'{name}' is no metric or swept key. {suggestion(name, known)}"
                raise scenario.origin.error(("figures", position), problem)


def check_prices(fitted: Iterable[World], judged: Sequence[World]) -> Iterator[str]:
    """Once workloads have their costs: every world that has one, and a sample of all worlds."""
    for world in fitted:
        check_deadlines(world)
    yield from impossible_tasks(judged)


def _check_layout(world: World) -> Iterable[str]:
    keys = [".".join(map(str, at)) for at in (world.city.mobilities if world.city else ())]
    with _blaming(" or ".join(keys) or "devices.mobility"):
        return world.layout.doubts if world.layout else ()


def _check_propagation(world: World) -> Iterable[str]:
    """It is asked about the links that the devices start with."""
    with _blaming("channel.propagation"):
        return world.radio_doubts if world.link_gains and len(world.mean_gains) else ()


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (InputError, PluginError):
        raise
    except Exception as error:
        raise PluginError(f"{key} failed.\n{Failure.of(error)}") from error


def _check_events(world: World) -> Iterator[str]:
    current = scenario = world.scenario
    check_nodes(world)
    for event, source in in_time_order(scenario):
        _, changes = moves_and_changes(scenario, event.set, source, world.site_count)
        current = after_event(current, changes, source)
        check_nodes(world.under(current))
        if scenario.first_slot(event.at) >= scenario.slots:
            doubt = (
                f"the event at {event.at:g} s comes after the end of the run, so it does "
                "nothing. A bare number is in seconds, and the run lasts slots × slot"
            )
            yield str(scenario.origin.error((*source[:-1], "at"), doubt))
