"""Warns where a scenario and its files do not fit: a value is replaced, or data is left over."""

from collections.abc import Iterator

import numpy as np

from mecsim.engine.world import World
from mecsim.experiment.resolving.worlds import REPLACED_BY_LOG, recorded_harvests
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import Sites
from mecsim.inputs.schema.edge import Edge
from mecsim.inputs.schema.tasks import Tasks

_USUAL_EDGE, _USUAL_TASKS = Edge.model_validate({}), Tasks.model_validate({})


def replaced_by_sites(world: World) -> Iterator[str]:
    scenario, sites = world.scenario, world.city.sites if world.city else None
    if sites is None or not isinstance(nodes := scenario.nodes, Sites):
        return
    edge, overridden = scenario.edge, {target for target, _ in scenario.origin.overridden}
    for name in ("cores", "frequency") if edge else ():
        at, count = ("edge", name), np.count_nonzero(~np.isnan(getattr(sites, name)))
        is_own = at in overridden or getattr(edge, name) != getattr(_USUAL_EDGE, name)
        is_typed = edge and name in edge.model_fields_set and not getattr(nodes.columns, name)
        if count and (is_own or is_typed):
            doubt = (
                f"a column of {sites.path.name} replaces this for {count:,} of the {len(sites):,} "
                "nodes. If it should not, name that column in nodes.ignore"
            )
            yield str(scenario.origin.error(at, doubt))


def users_left_out(world: World) -> Iterator[str]:
    tasks, devices = world.scenario.tasks, world.device_count
    if world.usage and devices < (users := len(world.usage.users)):
        file = (tasks.replay or tasks.profiles).file
        doubt = f"only the first {devices:,} of the {users:,} users in {file} are simulated"
        yield str(world.scenario.origin.error(("devices", "count"), doubt))


def replaced_by_log(world: World) -> Iterator[str]:
    tasks, origin = world.scenario.tasks, world.scenario.origin
    types = {} if isinstance(tasks.types, int) else tasks.types
    for name in (n for n in ("size", "deadline") if getattr(world.log, n, None) is not None):
        keys: list[Key] = [at for at, _ in origin.overridden if at[:2] == ("tasks", name)]
        if not keys and getattr(tasks, name) != getattr(_USUAL_TASKS, name):
            keys.append(("tasks", name))
        keys += [("tasks", "types", n, name) for n in types if getattr(types[n], name, None)]
        yield from (str(origin.error(at, REPLACED_BY_LOG)) for at in keys)


def log_cut_short(world: World) -> Iterator[str]:
    scenario, log = world.scenario, world.log
    if log and (cut := len(log.slot) - log.tasks_before(scenario.slots)):
        doubt = f"the run ends before {cut:,} of the log's tasks. It needs {log.slots:,} slots"
        yield str(scenario.origin.error(("slots",), doubt))


def harvest_ends_early(world: World) -> Iterator[str]:
    scenario = world.scenario
    for at, harvest in recorded_harvests(scenario):
        end = world.harvests[harvest.model_dump_json()].seconds[-1]
        if 0 < end < 0.9 * scenario.slots * scenario.slot:
            doubt = f"the record ends after {end:g} s, and its last reading holds from then on"
            yield str(scenario.origin.error(at, doubt))


def places_left_out(world: World, places: int) -> Iterator[str]:
    city, scenario, devices = world.city, world.scenario, world.device_count
    if not (city and (file := city.tracks or city.homes)):
        return
    if (placed := devices - city.tracked_by_class) < places:
        doubt = f"only {placed:,} of the {places:,} devices in {file.path.name} are simulated"
        yield str(scenario.origin.error(("devices", "count"), doubt))
    usage = None if scenario.tasks.replay and scenario.tasks.replay.deal else world.usage
    if city.tracks and usage and places > 1 and city.tracks.users != tuple(usage.users[:devices]):
        doubt = f"not all the tasks' users are in {file.path.name}, so the two files are paired"
        yield str(scenario.origin.error(("devices", "mobility"), f"{doubt} in order"))
