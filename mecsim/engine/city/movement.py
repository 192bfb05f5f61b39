"""Asks each mobility of a run where its devices are, and checks the answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mecsim.errors import PluginError
from mecsim.inputs.documents import Key
from mecsim.inputs.schema import units
from mecsim.inputs.schema.city import Choice
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Flags, Floats, Integers, read_only
from mecsim.model.plugins.city import Mobility, Terrain

MOBILITY_OF_ALL: Key = ("devices", "mobility")


def chosen_mobilities(scenario: Scenario) -> dict[Key, Choice]:
    """By their keys in the scenario."""
    chosen = {MOBILITY_OF_ALL: scenario.devices.mobility}
    chosen |= {_key_of(name): own.mobility for name, own in scenario.devices.classes.items()}
    return {at: choice for at, choice in chosen.items() if choice}


def followers(scenario: Scenario, device_class: Integers) -> dict[Key, Integers]:
    """The devices of each mobility that has any."""
    classes, chosen = scenario.devices.classes, chosen_mobilities(scenario)
    keys = [_key_of(name) if own.mobility else MOBILITY_OF_ALL for name, own in classes.items()]
    follows = {at: np.array([key == at for key in keys or [MOBILITY_OF_ALL]]) for at in chosen}
    found = {at: np.flatnonzero(by_class[device_class]) for at, by_class in follows.items()}
    return {at: devices for at, devices in found.items() if len(devices)}


def _key_of(device_class: str) -> Key:
    return ("devices", "classes", device_class, "mobility")


class Movers(NamedTuple):
    """The devices that follow one mobility, which is set up."""

    key: str  # that names the mobility in the scenario
    devices: Integers
    mobility: Mobility
    terrain: Terrain

    def positions(self, times: Sequence[float]) -> tuple[Floats, Flags | None]:
        """Times × devices × (x, y) and, if they come and go, who is present."""
        mobility, shape = self.mobility, self.terrain.homes.shape
        places = np.empty((len(times), *shape))
        present = np.empty(places.shape[:2], bool) if mobility.comes_and_goes else None
        for step, time in enumerate(times):
            given = np.asarray(mobility.positions(time), float)
            if given.shape != shape:
                shapes = f"the shape {shape}, not {given.shape}"
                raise self._fault(time, f"positions must return an array of {shapes}")
            places[step] = given
            if present is not None:
                present[step] = self._present(time)
        if not (sound := np.abs(places) < units.LARGEST).all():
            step, device, _ = np.argwhere(~sound)[0]
            place = places[step, device]
            advice = ". If it is absent, say so in is_present" if np.isnan(place).any() else ""
            raise self._fault(
                times[step], f"device {self.devices[device]} is at {place.tolist()}{advice}"
            )
        return places, present

    def homes(self) -> Floats:
        """NaN where there is none."""
        given, shape = self.mobility.home_positions(self.terrain), self.terrain.homes.shape
        homes = np.full(shape, np.nan) if given is None else np.asarray(given, float)
        if homes.shape != shape:
            shapes = f"the shape {shape}, not {homes.shape}"
            raise self._fault(0, f"home_positions must return None or an array of {shapes}")
        return homes

    def _present(self, time: float) -> Flags:
        flags, count = np.asarray(self.mobility.is_present(time)), len(self.terrain.homes)
        if flags.dtype != bool or flags.shape not in ((), (count,)):
            given = f"{flags.dtype} of the shape {flags.shape}"
            raise self._fault(time, f"is_present must return {count} booleans, not {given}")
        return flags

    def _fault(self, time: float, problem: str) -> PluginError:
        return PluginError(f"{self.key}, at {time:g} s: {problem}.")


class Movement:
    """A device that no mobility moves stays at its spot. Times must not fall."""

    def __init__(self, spots: Floats, movers: Sequence[Movers]) -> None:
        self._spots, self._movers = spots, movers
        self.comes_and_goes = any(own.mobility.comes_and_goes for own in movers)

    def __call__(self, times: Sequence[float]) -> Floats:
        """Times × devices × (x, y), which are NaN for a device that is absent."""
        places, present = self.whether_present_or_not(times)
        if self.comes_and_goes:
            places[~present] = np.nan
        return read_only(places)

    def whether_present_or_not(self, times: Sequence[float]) -> tuple[Floats, Flags]:
        present = np.ones((len(times), len(self._spots)), bool)
        if self._movers and len(self._movers[0].devices) == len(self._spots):  # spares a copy
            places, flags = self._movers[0].positions(times)
            return places, present if flags is None else flags
        places = np.tile(self._spots, (len(times), 1, 1))
        for own in self._movers:
            places[:, own.devices], flags = own.positions(times)
            if flags is not None:
                present[:, own.devices] = flags
        return places, present

    def homes(self) -> Floats | None:
        homes = self._spots.copy()
        for own in self._movers:
            homes[own.devices] = own.homes()
        return None if np.isnan(homes).all() else read_only(homes)
