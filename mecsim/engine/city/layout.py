"""Where the nodes and the devices of one replication are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mecsim.engine.city.movement import Movement, Movers
from mecsim.errors import InputError
from mecsim.inputs.datasets.places import Points, Tracks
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
        self._spots = read_only(
            city.homes.coordinates[:count] if city.homes else self._uniform("positions", count)
        )
        movement = self.movement()
        self.homes, self.comes_and_goes = movement.homes(), movement.comes_and_goes
        self.start, self.present = (read_only(v[0]) for v in movement.whether_present_or_not([0]))
        self.site_map = SiteMap(self.sites, self.low, self.high)

    def movement(self) -> Movement:
        """For a new run."""
        return Movement(self._spots, [self._movers()] if self._city.mobility else [])

    def _movers(self) -> Movers:
        assert self._city.mobility
        scenario, mobility, at = self._scenario, self._city.mobility(), ("devices", "mobility")
        terrain = Terrain(
            low=self.low,
            high=self.high,
            sites=self.sites,
            homes=self._spots,
            homes_are_given=bool(self._city.homes),
            device_class=read_only(self._device_class),
            tracks=self._city.tracks,
            duration=scenario.slots * scenario.slot,
            step=min(scenario.first_slot(scenario.handover.step), scenario.slots) * scenario.slot,
            rng=self._stream("mobility"),
            warn=lambda doubt: self.doubts.setdefault(str(scenario.origin.error(at, doubt))),
        )
        try:
            mobility.setup(terrain)
        except InputError as error:
            raise scenario.origin.error(at, str(error)) from None
        return Movers(".".join(at), slice(None), mobility, terrain)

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
