"""Resolves a city's plug-ins, and puts the places in its files on one plane."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mecsim.engine.city.layout import City
from mecsim.engine.city.mobilities import Trace
from mecsim.engine.city.movement import MOBILITY_OF_ALL, chosen_mobilities, followers
from mecsim.engine.world import World
from mecsim.experiment.plugins.resolver import MOBILITY, ROUTING, Plugin, Resolver
from mecsim.inputs.datasets.coordinates import on_one_plane
from mecsim.inputs.datasets.places import Tracks, read_points, read_tracks
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import MAX_NODES, Choice, Sites
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.sections import MAX_DEVICES
from mecsim.model.jit.arrays import Integers

_ROUTING: Key = ("routing",)


def city_choices(scenario: Scenario) -> dict[Key, Choice]:
    """A routing is checked even where there is nothing to route."""
    return {_ROUTING: scenario.routing, **chosen_mobilities(scenario)}


def city_plugins(scenario: Scenario, resolver: Resolver) -> dict[Key, Plugin]:
    plugins = {}
    for at, choice in city_choices(scenario).items():
        kind, options = ROUTING if at == _ROUTING else MOBILITY, choice.model_extra or {}
        plugins[at] = resolver.plugin(scenario, kind, at, kind.noun, choice.use, options)
    return plugins


def makers_of(plugins: Mapping[Key, Plugin], scratch: Path | None = None) -> dict[str, Any]:
    """The fields of `City` that make its plug-ins."""
    makers = {at: plugin.bound(scratch) for at, plugin in plugins.items()}
    return {"routing": makers.pop(_ROUTING), "mobilities": makers}


class Cities:
    def __init__(self, resolver: Resolver, read: Callable[..., Any]) -> None:
        self._resolver, self._read = resolver, read
        self._as_read: dict[Any, Any] = {}
        self._projected: dict[Any, Any] = {}

    def city(self, scenario: Scenario) -> City:
        plugins = city_plugins(scenario, self._resolver)
        files: dict[str | Key, Any] = {}  # by field of `City`, or by a mobility's key
        if isinstance(scenario.nodes, Sites) and scenario.nodes.file:
            files["sites"] = self._read(scenario, ("nodes",), scenario.nodes, read_points)
            if len(files["sites"]) > MAX_NODES:
                problem = f"it has more sites than the limit of {MAX_NODES:,}"
                raise scenario.origin.error(("nodes", "file"), problem)
        if positions := scenario.devices.positions:
            reader = partial(read_points, are_sites=False)
            files["homes"] = self._read(scenario, ("devices", "positions"), positions, reader)
        mobilities = list(chosen_mobilities(scenario))
        for at in mobilities:
            if not (recording := self._resolver.sample(at).recording()):
                continue
            if (moves_all := mobilities == [MOBILITY_OF_ALL]) and positions:
                problem = "the tracks of devices.mobility say where devices are. Remove this"
                raise scenario.origin.error(("devices", "positions"), problem)
            files["tracks" if moves_all else at] = self._read(scenario, at, recording, read_tracks)
        if files != self._as_read:
            planes = zip(files.items(), on_one_plane(*files.values()), strict=True)
            self._projected = {
                name: replace(file, coordinates=plane, in_degrees=False)
                for (name, file), plane in planes
            }
            self._as_read = files
        fields = dict(self._projected)
        class_tracks = {at: fields.pop(at) for at in mobilities if at in fields}
        return City(**makers_of(plugins), **fields, class_tracks=class_tracks)

    def matched(self, world: World) -> World:
        """Give each device its own place or track."""
        if not (city := world.city):
            return world
        doubts: list[str] = []
        if city.class_tracks:
            city = replace(city, class_tracks=self._by_class(world, city.class_tracks, doubts))
        _require_places(world, city)
        if city.tracks:
            tracks = _of_devices(world, city.tracks, np.arange(world.device_count))
            doubts += self._out_of_step(world, MOBILITY_OF_ALL, tracks, world.user_names)
            city = replace(city, tracks=tracks)
        return replace(world, city=replace(city, doubts=tuple(doubts)))

    def _by_class(
        self, world: World, files: Mapping[Key, Tracks], doubts: list[str]
    ) -> dict[Key, Tracks]:
        matched, error = {}, world.scenario.origin.error
        taken: dict[Any, set[str]] = {}  # or two devices would make one and the same journey
        for at, devices in followers(world.scenario, world.device_class).items():
            if not (tracks := files.get(at)):
                continue
            mobility, name = self._resolver.sample(at), tracks.path.name
            start = mobility.start if isinstance(mobility, Trace) else 0
            own = taken.setdefault((mobility.recording(), start), set())
            if len(devices) > (left := len(tracks.users) - len(own)):
                whose = " that earlier classes have left" if own else ""
                problem = (
                    f"its {len(devices):,} devices are more than the {left:,} in {name}{whose}"
                )
                raise error(at, f"{problem}. Lower the class's count")
            matched[at] = tracks = _of_devices(world, tracks, devices, own)
            own.update(tracks.users)
            names = _names_of(world, devices)
            if names and names != tracks.users and len(files[at].users) > 1:
                doubt = f"not all of its devices' users are in {name}, so the two files are paired"
                doubts.append(
                    str(error(at, f"{doubt} in order. Users join classes in sorted order"))
                )
            doubts += self._out_of_step(world, at, tracks, names)
        return matched

    def _out_of_step(
        self, world: World, at: Key, tracks: Tracks, names: tuple[str, ...]
    ) -> Iterator[str]:
        """Whether people's logged tasks would come from where they were at some other time."""
        trace, replay = self._resolver.sample(at), world.scenario.tasks.replay
        if not (replay and isinstance(trace, Trace) and names == tracks.users):
            return
        ahead = trace.beginning(tracks) + tracks.delay if trace.file == replay.file else 0
        if replay.speed != 1:
            cause = "tasks.replay.speed changes the pace of the log, and not that of the tracks"
            fix = "Remove it, and lengthen slot if the run is too long"
        elif ahead:
            cause = f"the tracks run {ahead:g} s ahead of the log, which is the same file"
            fix = "Remove start" if trace.start else "Remove the rows before the earliest fix"
        else:
            return
        doubt = f"{cause}, so tasks are not sent from where they were logged. {fix}"
        yield str(world.scenario.origin.error(at, doubt))


def _require_places(world: World, city: City) -> None:
    if not (file := city.tracks or city.homes) or not (places := city.device_count):
        return
    devices, name = world.device_count - city.tracked_by_class, file.path.name
    error = partial(world.scenario.origin.error, ("devices", "count"))
    if devices > MAX_DEVICES:
        raise error(f"{name} has more devices than the limit of {MAX_DEVICES:,}")
    if devices > places:
        which = " with no track" if city.class_tracks else ""
        raise error(f"{devices:,} devices{which} are more than the {places:,} in {name}")


def _names_of(world: World, devices: Integers) -> tuple[str, ...]:
    names = world.user_names
    return tuple(names[device] for device in devices) if names else ()


def _of_devices(
    world: World, tracks: Tracks, devices: Integers, taken: Container[str] = ()
) -> Tracks:
    """The tracks of their users' names if the file has them all, or else the first free ones."""
    users = _names_of(world, devices)
    if not (users and set(users) <= set(tracks.users)):
        users = tuple(user for user in tracks.users if user not in taken)[: len(devices)]
    if users == tracks.users:
        return tracks
    numbers = {user: device for device, user in enumerate(users)}
    device = np.array([numbers.get(user, -1) for user in tracks.users], np.int32)[tracks.user]
    rows = np.argsort(device, kind="stable")[np.count_nonzero(device < 0) :]
    fixes: dict[str, Any] = {
        "seconds": tracks.seconds[rows],
        "coordinates": tracks.coordinates[rows],
    }
    return replace(tracks, users=users, user=device[rows], **fixes)
