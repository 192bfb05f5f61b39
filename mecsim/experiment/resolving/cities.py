"""Resolves a city's plug-ins, and puts the places in its files on one plane."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mecsim.engine.city.layout import City
from mecsim.engine.city.movement import MOBILITY_OF_ALL, chosen_mobilities
from mecsim.experiment.plugins.resolver import MOBILITY, ROUTING, Plugin, Resolver
from mecsim.inputs.datasets.coordinates import on_one_plane
from mecsim.inputs.datasets.places import read_points, read_tracks
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import MAX_NODES, Choice, Sites
from mecsim.inputs.schema.scenario import Scenario

_ROUTING: Key = ("routing",)


def city_choices(scenario: Scenario) -> dict[Key, Choice]:
    """A routing is checked even where there is nothing to route."""
    return {_ROUTING: scenario.routing, **chosen_mobilities(scenario)}


def city_plugins(scenario: Scenario, resolver: Resolver) -> dict[Key, Plugin]:
    return {
        at: resolver.chosen(scenario, ROUTING if at == _ROUTING else MOBILITY, at, choice)
        for at, choice in city_choices(scenario).items()
    }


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
