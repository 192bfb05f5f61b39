"""Where the nodes and the devices of one replication are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mecsim.engine.city.movement import MOBILITY_OF_ALL, Movement, Movers, followers
from mecsim.errors import InputError
from mecsim.inputs.datasets.places import Points, Tracks
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.city import Area, Sites
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.city import Mobility, Routing, Terrain
from mecsim.model.radio.site_map import SiteMap


@dataclass(frozen=True, eq=False, kw_only=True)
class City:
    """What a scenario's files and plug-ins add to it. All the places are in metres."""

    routing: Callable[[], Routing]
    mobilities: Mapping[Key, Callable[[], Mobility]] = field(default_factory=dict)
    sites: Points | None = None
    homes: Points | None = None
    tracks: Tracks | None = None  # if one file moves all the devices
    class_tracks: Mapping[Key, Tracks] = field(default_factory=dict)  # or else, by mobility
    doubts: tuple[str, ...] = ()  # about how the tracks fit the tasks

    @property
    def device_count(self) -> int | None:
        return len(self.tracks.users) if self.tracks else len(self.homes) if self.homes else None

    @property
    def tracked_by_class(self) -> int:
        """The devices that take no row of a file of positions."""
        return sum(len(own.users) for own in self.class_tracks.values())


class Layout:
    """No event changes it."""

    def __init__(
        self,
        scenario: Scenario,
        city: City,
        device_class: Integers,
        stream: Callable[..., np.random.Generator],
    ) -> None:
        self._scenario, self._city, self._stream = scenario, city, stream
        self._device_class, self._followers = device_class, followers(scenario, device_class)
        self.doubts = dict.fromkeys(city.doubts)
        self.low, self.high = map(read_only, self._corners())
        self.sites = read_only(self._sites())
        self._spots = read_only(self._standing_places())
        movement = self.movement()
        self.homes, self.comes_and_goes = movement.homes(), movement.comes_and_goes
        self.start, self.present = (read_only(v[0]) for v in movement.whether_present_or_not([0]))
        self.site_map = SiteMap(self.sites, self.low, self.high)

    def movement(self) -> Movement:
        """For a new run."""
        return Movement(self._spots, [self._movers(at) for at in self._followers])

    def _standing_places(self) -> Floats:
        """The rows of a file of positions go, in order, to the devices that have no track."""
        spots, city = self._uniform("positions", len(self._device_class)), self._city
        if city.homes:
            placed = np.ones(len(spots), bool)
            for at in city.class_tracks:
                placed[self._followers[at]] = False
            spots[placed] = city.homes.coordinates[: placed.sum()]
        return spots

    def _movers(self, at: Key) -> Movers:
        scenario, city, devices = self._scenario, self._city, self._followers[at]
        mobility, classes = city.mobilities[at](), self._device_class[devices]
        own_stream = () if at == MOBILITY_OF_ALL else (int(classes[0]),)
        terrain = Terrain(
            low=self.low,
            high=self.high,
            sites=self.sites,
            homes=read_only(self._spots[devices]),
            homes_are_given=bool(city.homes) and at not in city.class_tracks,
            device_class=read_only(classes),
            tracks=city.class_tracks.get(at, city.tracks),
            duration=scenario.slots * scenario.slot,
            step=min(scenario.first_slot(scenario.handover.step), scenario.slots) * scenario.slot,
            rng=self._stream("mobility", *own_stream),
            warn=lambda doubt: self.doubts.setdefault(str(scenario.origin.error(at, doubt))),
        )
        try:
            mobility.setup(terrain)
        except InputError as error:
            raise scenario.origin.error(at, str(error)) from None
        return Movers(".".join(map(str, at)), devices, mobility, terrain)

    def _listed(self) -> Floats | None:
        nodes = self._scenario.nodes
        return np.array([(n.x, n.y) for n in nodes]) if isinstance(nodes, tuple) else None

    def _corners(self) -> tuple[Floats, Floats]:
        scenario, city = self._scenario, self._city
        files = city.sites, city.homes, city.tracks, *city.class_tracks.values()
        given = [file.coordinates for file in files if file]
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
