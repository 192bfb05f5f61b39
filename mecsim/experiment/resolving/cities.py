"""Resolves a city's plug-ins, and puts the places in its files on one plane."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.city.layout import City
from mecsim.engine.world import World
from mecsim.experiment.plugins.resolver import MOBILITY, ROUTING, Plugin, Resolver
from mecsim.inputs.datasets.coordinates import on_one_plane
from mecsim.inputs.datasets.places import Tracks, read_points, read_tracks
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import MAX_NODES, Sites
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.sections import MAX_DEVICES

PLUGIN_KEYS: dict[str, Key] = {"routing": ("routing",), "mobility": ("devices", "mobility")}


def city_plugins(scenario: Scenario, resolver: Resolver) -> dict[str, Plugin]:
    """By their names in `City`. A routing is checked even where there is nothing to route."""
    chosen = {
        "routing": (ROUTING, scenario.routing),
        "mobility": (MOBILITY, scenario.devices.mobility),
    }
    return {
        name: resolver.plugin(
            scenario, kind, PLUGIN_KEYS[name], name, choice.use, choice.model_extra or {}
        )
        for name, (kind, choice) in chosen.items()
        if choice
    }


class Cities:
    def __init__(self, resolver: Resolver, read: Callable[..., Any]) -> None:
        self._resolver, self._read = resolver, read
        self._as_read: dict[str, Any] = {}
        self._projected: dict[str, Any] = {}

    def city(self, scenario: Scenario) -> City:
        plugins, files = city_plugins(scenario, self._resolver), {}
        if isinstance(scenario.nodes, Sites) and scenario.nodes.file:
            files["sites"] = self._read(scenario, ("nodes",), scenario.nodes, read_points)
            if len(files["sites"]) > MAX_NODES:
                problem = f"it has more sites than the limit of {MAX_NODES:,}"
                raise scenario.origin.error(("nodes", "file"), problem)
        if positions := scenario.devices.positions:
            reader = partial(read_points, are_sites=False)
            files["homes"] = self._read(scenario, ("devices", "positions"), positions, reader)
        at = PLUGIN_KEYS["mobility"]
        if "mobility" in plugins and (recording := self._resolver.sample(at).recording()):
            if positions:
                problem = "the tracks of devices.mobility say where devices are. Remove this"
                raise scenario.origin.error(("devices", "positions"), problem)
            files["tracks"] = self._read(scenario, at, recording, read_tracks)
        if files != self._as_read:
            planes = zip(files.items(), on_one_plane(*files.values()), strict=True)
            self._projected = {
                name: replace(file, coordinates=plane, in_degrees=False)
                for (name, file), plane in planes
            }
            self._as_read = files
        makers: dict[str, Any] = {name: plugin.bound() for name, plugin in plugins.items()}
        return City(**makers, **self._projected)

    def matched(self, world: World) -> World:
        """Give each device its own place or track."""
        city, scenario, devices = world.city, world.scenario, world.device_count
        if not city or not (file := city.tracks or city.homes) or not (places := city.device_count):
            return world
        origin, at, name = scenario.origin, ("devices", "count"), file.path.name
        if devices > MAX_DEVICES:
            raise origin.error(at, f"{name} has more devices than the limit of {MAX_DEVICES:,}")
        if devices > places:
            raise origin.error(at, f"{devices:,} devices are more than the {places:,} in {name}")
        if not city.tracks:
            return world
        users = city.tracks.users[:devices]
        usage = None if scenario.tasks.replay and scenario.tasks.replay.deal else world.usage
        if usage and set(named := usage.users[:devices]) <= set(city.tracks.users):
            users = tuple(named)
        return replace(world, city=replace(city, tracks=_of_users(city.tracks, users)))


def _of_users(tracks: Tracks, users: tuple[str, ...]) -> Tracks:
    if users == tracks.users:
        return tracks
    devices = {user: device for device, user in enumerate(users)}
    device = np.array([devices.get(user, -1) for user in tracks.users], np.int32)[tracks.user]
    rows = np.argsort(device, kind="stable")[np.count_nonzero(device < 0) :]
    fixes: dict[str, Any] = {
        "seconds": tracks.seconds[rows],
        "coordinates": tracks.coordinates[rows],
    }
    return replace(tracks, users=users, user=device[rows], **fixes)
