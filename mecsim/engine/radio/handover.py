"""Devices that have places, and that change nodes as they or the nodes move."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.radio.channels import FOREVER, NEVER_SILENT, Whereabouts
from mecsim.engine.radio.links import Links
from mecsim.engine.stages import CELLS_AT_ONCE
from mecsim.engine.world import World
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, read_only
from mecsim.model.radio.coverage import NOWHERE
from mecsim.model.radio.propagation import NEAREST, distance

_PATHS, _POINTS_ON_A_PATH = 20, 200  # kept for the map
_ROVER = np.dtype(
    [(name, "f8") for name in ("x", "y", "distance", "handovers", "travelled", "metre_slots")]
    + [("node", "i8"), ("silent_until", "i8")]
)


class _Rules(NamedTuple):
    interruption: int  # in slots
    measured_from: int
    followed_from: int  # the first step whose travel is measured


class CityLinks(Links):
    """Devices stand still between steps, and while the last work drains."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        assert world.layout and world.coverage
        scenario, self._layout, self._start = world.scenario, world.layout, world
        self.moves = self._walks = self._steps = scenario.devices.move
        self._step = min(scenario.first_slot(scenario.handover.step), scenario.slots)
        self._next_step = self._step if self._walks else FOREVER
        self._movement, self.sites = self._layout.movement(), self._layout.sites
        self.coverage, self._covered = world.coverage, world
        self._asked = read_only(np.full(world.device_count, NOWHERE, np.int32))
        self._positions: Floats = self._movement([0])[0]
        self._foreseen: Floats | None = None  # the places at the next step
        self._rovers = rovers = np.zeros(world.device_count, _ROVER)
        rovers["x"], rovers["y"] = self._positions.T
        apart = self._positions - self.sites[self.attached]
        rovers["node"] = self.attached
        rovers["distance"] = np.maximum(np.sqrt((apart**2).sum(axis=1)), NEAREST)
        self._gains: Floats = world.mean_gains
        self._counted_until, self._device_slots = 0, np.zeros(world.node_count)
        self._path_step = self._step * math.ceil(scenario.slots / self._step / _POINTS_ON_A_PATH)
        self._paths = {0: self._positions[:_PATHS].copy()}

    def furthest(self, world: World, start: int) -> float:
        # Where the band is shared, every step has prices of its own.
        steps = 0 if world.scenario.channel.sharing == "equal" else 2 * CELLS_AT_ONCE
        ahead = self.next_move(start) + steps // self._devices * self._step
        return min(super().furthest(world, start), ahead)

    def next_move(self, start: int) -> float:
        return (start // self._step + 1) * self._step if self._steps else math.inf

    def keep_stepping(self) -> None:
        """Let even devices that stand still choose their nodes at each step."""
        self._steps, self._next_step = True, self._step

    def attach(self, cells: Cells, nodes: Integers) -> None:
        """Tie devices to nodes from the next step on, or with -1 let them choose again."""
        asked = self._asked.copy()
        asked[cells.device] = nodes
        self._asked = read_only(asked)

    def move_node(self, node: int, axis: int, metres: float) -> None:
        """Devices choose their nodes again at the next slot boundary."""
        self.sites, self.moves = self.sites.copy(), True
        self.sites[node, axis] = metres

    def positions_in(self, slot: int) -> Floats:
        """In the last slot drawn or the next. Asking changes nothing."""
        if slot != self._next_step or slot >= self._start.scenario.slots:
            return self._positions
        if self._foreseen is None:
            self._foreseen = self._movement([slot * self._start.scenario.slot])
        return np.asarray(self._foreseen[0])

    def reach(self, world: World, slot: int) -> None:
        """Make the moves that are due at the start of the next slot to be drawn."""
        nodes_moved = self.sites is not self.coverage.sites
        if nodes_moved or world is not self._covered:
            assert world.coverage
            self.coverage, self._covered = world.coverage.moved(self.sites), world
            self.sites, devices = self.coverage.sites, np.arange(self._devices)
            self._gains = self.coverage.mean_gains(self._positions, devices, self.attached)
        if self._next_step == slot < world.scenario.slots:
            self._walk(world, range(slot, slot + 1), self.positions_in(slot)[None])
        elif nodes_moved:
            self._hand_over(world, np.array([slot]), self._positions[None])

    def draw(self, world: World, slots: range) -> None:
        self.reach(world, slots.start)
        steps = range(self._next_step, min(slots.stop, world.scenario.slots), self._step)
        if world is self._world and not (steps or self._correlation):
            return
        now = self.attached, self._gains, self._rovers["silent_until"].copy(), self._positions
        tables: list[Any] = [values[None] for values in now]
        if steps:
            places = self._movement([step * world.scenario.slot for step in steps])
            later = *self._walk(world, steps, places), places
            tables = list(map(np.vstack, zip(tables, later, strict=True)))
        else:
            self._world = world
        nodes, gains, silent_until, places = map(read_only, tables)
        prices = world.prices_at(nodes, gains)
        silent_until = silent_until if silent_until[-1].max() > slots.start else NEVER_SILENT
        timing = (steps.start - self._step, self._step) if steps else (0, FOREVER)
        where = Whereabouts(nodes, prices.classes, prices.mean_gain, silent_until, *timing)
        self._open(prices, where, slots)
        self.channels.places, self.channels.coverage = places, self.coverage

    def by_device(self) -> Mapping[str, Floats]:
        world, rovers, everyone = self._start, self._rovers, np.ones(self._devices)
        slot, measured = world.scenario.slot, world.measured_slots
        first, stop = (math.ceil(end / self._step) for end in (measured.start, measured.stop))
        steps = max(stop - first - 1, 0)  # that are measured from end to end
        return {
            "handovers": rovers["handovers"],
            "seconds": everyone * world.measured_seconds,
            "metre_seconds": (rovers["metre_slots"] + self._last_stay * rovers["distance"]) * slot,
            "travelled": rovers["travelled"],
            "seconds_followed": everyone * (steps * self._step * slot if self._walks else 1),
        }

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        world, (x, y) = self._start, self._layout.start.T
        last = self._last_stay * np.bincount(self.attached, minlength=world.node_count)
        return {
            "devices": {"node": world.attached, "x_m": x, "y_m": y},
            "nodes": {"devices_mean": (self._device_slots + last) / len(world.measured_slots)},
            "paths": self._path_table() if self._walks and not world.replication else {},
        }

    @property
    def _last_stay(self) -> int:
        measured = self._start.measured_slots
        return measured.stop - max(self._counted_until, measured.start)

    def _walk(
        self, world: World, steps: range, places: Floats
    ) -> tuple[Integers, Floats, Integers]:
        self._next_step, self._foreseen, slots = steps[-1] + self._step, None, np.array(steps)
        for step in np.flatnonzero(slots % self._path_step == 0):
            self._paths[steps[step]] = places[step, :_PATHS].copy()
        return self._hand_over(world, slots, places)

    def _hand_over(
        self, world: World, slots: Integers, places: Floats
    ) -> tuple[Integers, Floats, Integers]:
        scenario, start = world.scenario, world.measured_slots.start
        interruption = min(scenario.first_slot(scenario.handover.interruption), FOREVER)
        rules = _Rules(interruption, start, start + self._step)
        choices = self.attached, self._asked, scenario.handover.hysteresis
        nodes, gains = self.coverage.follow(places, *choices)
        state = self._rovers, self._device_slots, self._counted_until
        silent_until = _tally(*state, tuple(rules), self.coverage.sites, slots, places, nodes)
        self.attached, self._gains, self._positions = nodes[-1], gains[-1], places[-1]
        self._counted_until, self._world = int(slots[-1]), None
        return nodes, gains, silent_until

    def _path_table(self) -> dict[str, Any]:
        places = np.stack(list(self._paths.values()), axis=1)  # devices × times × 2
        return {
            "device": np.arange(len(places)).repeat(len(self._paths)),
            "time_s": np.tile(list(self._paths), len(places)) * self._start.scenario.slot,
            "x_m": places[..., 0].ravel(),
            "y_m": places[..., 1].ravel(),
        }


@compiled
def _tally(
    rovers: Records,
    device_slots: Floats,
    since: int,
    ruled: Any,
    sites: Floats,
    slots: Integers,
    places: Floats,
    nodes: Integers,
) -> Integers:
    """Follow the devices through some steps. Return the end of each one's silence after each."""
    rules, silent_until = _Rules(*ruled), np.empty(nodes.shape, np.int64)
    for step, slot in enumerate(slots):
        stay, since = max(slot - max(since, rules.measured_from), 0), slot
        for device in range(len(rovers)):
            rover, node = rovers[device], nodes[step, device]
            x, y = places[step, device, 0], places[step, device, 1]
            rover.metre_slots += stay * rover.distance
            device_slots[rover.node] += stay
            if slot >= rules.followed_from:
                rover.travelled += math.sqrt((x - rover.x) ** 2 + (y - rover.y) ** 2)
            rover.x, rover.y = x, y
            rover.distance = distance(x - sites[node, 0], y - sites[node, 1])
            if node != rover.node:
                rover.node = node
                rover.handovers += slot >= rules.measured_from
                if rules.interruption:
                    rover.silent_until = slot + rules.interruption
            silent_until[step, device] = rover.silent_until
    return silent_until
