"""Gives each device its own place or track, and doubts tracks that do not fit the log."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.city.layout import City
from mecsim.engine.city.mobilities import Trace
from mecsim.engine.city.movement import MOBILITY_OF_ALL, followers
from mecsim.engine.world import World
from mecsim.experiment.plugins.resolver import Resolver
from mecsim.inputs.datasets.places import Tracks
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.devices import MAX_DEVICES
from mecsim.model.jit.arrays import Integers


def matched(world: World, resolver: Resolver) -> World:
    if not (city := world.city):
        return world
    doubts: list[str] = []
    if city.class_tracks:
        city = replace(city, class_tracks=_by_class(world, resolver, city.class_tracks, doubts))
    _require_places(world, city)
    if city.tracks:
        tracks = _of_devices(world, city.tracks, np.arange(world.device_count))
        doubts += _out_of_step(world, resolver, MOBILITY_OF_ALL, tracks, world.user_names)
        city = replace(city, tracks=tracks)
    return replace(world, city=replace(city, doubts=tuple(doubts)))


def _by_class(
    world: World, resolver: Resolver, files: Mapping[Key, Tracks], doubts: list[str]
) -> dict[Key, Tracks]:
    shared_out, error = {}, world.scenario.origin.error
    taken: dict[Any, set[str]] = {}  # or two devices would make one and the same journey
    for at, devices in followers(world.scenario, world.device_class).items():
        if not (tracks := files.get(at)):
            continue
        mobility, name = resolver.sample(at), tracks.path.name
        start = mobility.start if isinstance(mobility, Trace) else 0
        own = taken.setdefault((mobility.recording(), start), set())
        if len(devices) > (left := len(tracks.users) - len(own)):
            whose = " that earlier classes have left" if own else ""
            problem = f"its {len(devices):,} devices are more than the {left:,} in {name}{whose}"
            raise error(at, f"{problem}. Lower the class's count")
        shared_out[at] = tracks = _of_devices(world, tracks, devices, own)
        own.update(tracks.users)
        names = _names_of(world, devices)
        if names and names != tracks.users and len(files[at].users) > 1:
            doubt = f"not all of its devices' users are in {name}, so the two files are paired"
            doubts.append(str(error(at, f"{doubt} in order. Users join classes in sorted order")))
        doubts += _out_of_step(world, resolver, at, tracks, names)
    return shared_out


def _out_of_step(
    world: World, resolver: Resolver, at: Key, tracks: Tracks, names: tuple[str, ...]
) -> Iterator[str]:
    """Whether people's logged tasks would come from where they were at some other time."""
    trace, replay = resolver.sample(at), world.scenario.tasks.replay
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
