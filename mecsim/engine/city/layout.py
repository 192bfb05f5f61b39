"""Where the nodes and the devices of one replication are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError, PluginError
from mecsim.inputs.datasets.places import Points, Tracks
from mecsim.inputs.schema import units
from mecsim.inputs.schema.city import Area, Sites
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.city import Mobility, Routing, Terrain
from mecsim.model.radio.site_map import SiteMap


@dataclass(frozen=True, eq=False, kw_only=True)
class City:
    """What a scenario's files and plug-ins add to it. All the places are in metres."""

    routing: Callable[[], Routing]
    mobility: Callable[[], Mobility] | None = None
    sites: Points | None = None
    homes: Points | None = None
    tracks: Tracks | None = None

    @property
    def device_count(self) -> int | None:
        return len(self.tracks.users) if self.tracks else len(self.homes) if self.homes else None


class Layout:
    """No event changes it."""

    def __init__(
        self,
        scenario: Scenario,
        city: City,
        device_class: Integers,
        stream: Callable[[str], np.random.Generator],
    ) -> None:
        self._scenario, self._city, self._stream = scenario, city, stream
        self._device_class, count = device_class, len(device_class)
        self.doubts: dict[str, None] = {}
        self.low, self.high = map(read_only, self._corners())
        self.sites = read_only(self._sites())
        self._homes = read_only(
            city.homes.coordinates[:count] if city.homes else self._uniform("positions", count)
        )
        self.start = self.movement()([0])[0]
        self.site_map = SiteMap(self.sites, self.low, self.high)

    def movement(self) -> Callable[[Sequence[float]], Floats]:
        """A new run's function from rising times to places, as times × devices × 2."""
        if not self._city.mobility:
            return lambda times: read_only(np.tile(self._homes, (len(times), 1, 1)))
        mobility, origin, at = self._city.mobility(), self._scenario.origin, ("devices", "mobility")
        terrain = Terrain(
            low=self.low,
            high=self.high,
            sites=self.sites,
            homes=self._homes,
            homes_are_given=bool(self._city.homes),
            device_class=read_only(self._device_class),
            tracks=self._city.tracks,
            duration=self._scenario.slots * self._scenario.slot,
            rng=self._stream("mobility"),
            warn=lambda doubt: self.doubts.setdefault(str(origin.error(at, doubt))),
        )
        try:
            mobility.setup(terrain)
        except InputError as error:
            raise origin.error(at, str(error)) from None
        return lambda times: self._followed(mobility, times)

    def _followed(self, mobility: Mobility, times: Sequence[float]) -> Floats:
        places = np.empty((len(times), *self._homes.shape))
        for step, time in enumerate(times):
            given = np.asarray(mobility.positions(time), float)
            if given.shape != self._homes.shape:
                shapes = f"the shape {self._homes.shape}, not {given.shape}"
                raise _fault(time, f"positions must return an array of {shapes}")
            places[step] = given
        if not (sound := np.abs(places) < units.LARGEST).all():
            step, device, _ = np.argwhere(~sound)[0]
            raise _fault(times[step], f"device {device} is at {places[step, device].tolist()}")
        return read_only(places)

    def _listed(self) -> Floats | None:
        nodes = self._scenario.nodes
        return np.array([(n.x, n.y) for n in nodes]) if isinstance(nodes, tuple) else None

    def _corners(self) -> tuple[Floats, Floats]:
        scenario, city = self._scenario, self._city
        given = [file.coordinates for file in (city.sites, city.homes, city.tracks) if file]
        given += [] if (listed := self._listed()) is None else [listed]
        area = scenario.area or Area.model_validate({})
        corners = np.zeros(2), np.array([area.width, area.height])
        if not given:
            return corners
        low = np.min([places.min(axis=0) for places in given], axis=0)
        high = np.max([places.max(axis=0) for places in given], axis=0)
        if not scenario.area:
            if (low == high).all() and not city.device_count:
                problem = "this is needed to place the devices in, since the nodes span no area"
                raise scenario.origin.error(("area",), problem)
            return low, high
        if (low < 0).any() or (high > corners[1]).any():
            doubt = (
                f"some places lie outside it: x runs from {low[0]:,.0f} to {high[0]:,.0f} m and y "
                f"from {low[1]:,.0f} to {high[1]:,.0f} m. Without this key, it is what they span"
            )
            self.doubts[str(scenario.origin.error(("area",), doubt))] = None
        return corners

    def _sites(self) -> Floats:
        nodes = self._scenario.nodes
        if self._city.sites:
            return self._city.sites.coordinates
        if (listed := self._listed()) is not None:
            return listed
        if isinstance(nodes, Sites) and nodes.random:
            return self._uniform("sites", nodes.random)
        grid = (isinstance(nodes, Sites) and nodes.grid) or (1, 1)
        rows, columns = np.divmod(np.arange(grid[0] * grid[1]), grid[0])
        centres: Floats = (np.column_stack([columns, rows]) + 0.5) / grid
        return self.low + centres * (self.high - self.low)

    def _uniform(self, purpose: str, count: int) -> Floats:
        return self.low + self._stream(purpose).random((count, 2)) * (self.high - self.low)


def _fault(time: float, problem: str) -> PluginError:
    return PluginError(f"devices.mobility, at {time:g} s: {problem}.")
