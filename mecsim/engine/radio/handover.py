"""Devices that have places, and that change nodes as they or the nodes move."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mecsim.engine.radio.channels import FOREVER, NEVER_SILENT, Whereabouts
from mecsim.engine.radio.links import Links
from mecsim.engine.radio.mileage import Mileage
from mecsim.engine.stages import CELLS_AT_ONCE
from mecsim.engine.world import World
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.radio.coverage import NOWHERE


class CityLinks(Links):
    """Devices stand still between steps, and while the last work drains."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        assert world.layout and world.coverage
        scenario, self._layout, self._start = world.scenario, world.layout, world
        self.moves = self._steps = scenario.devices.move
        self._step = min(scenario.first_slot(scenario.handover.step), scenario.slots)
        self._next_step = self._step if self._steps else FOREVER
        self._movement, self.sites = self._layout.movement(), self._layout.sites
        self.coverage, self._covered = world.coverage, world
        # The nodes that the policy has asked for, and those that are in force.
        self._asked = self._tied = read_only(np.full(world.device_count, NOWHERE, np.int32))
        self._positions: Floats = self._movement([0])[0]
        self._before = self._positions  # a step ago
        self._foreseen: Floats | None = None  # the places at the next step
        self._gains: Floats = world.mean_gains
        self._mileage = Mileage(world, self._step, self._positions, self.sites)

    def furthest(self, world: World, start: int) -> float:
        # A shared band has new prices in every step, and a leaver's modem is switched off then.
        by_step = world.scenario.channel.sharing == "equal"
        by_step |= world.comes_and_goes and world.scenario.devices.have_modems
        steps = 0 if by_step else 2 * CELLS_AT_ONCE // self._devices
        return min(super().furthest(world, start), self.next_move(start) + steps * self._step)

    def next_move(self, start: int) -> float:
        return self._boundary_after(start) if self._steps else math.inf

    def step_after(self, start: int) -> float:
        return self._boundary_after(start) if len(self.sites) > 1 else math.inf

    def keep_stepping(self, start: int) -> None:
        if not self._steps:  # even with one node, since a policy may count on the steps
            self.moves = self.moves_when_asked = self._steps = True
            self._next_step = self._boundary_after(start)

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
            self.sites, here = self.coverage.sites, np.flatnonzero(self.attached != NOWHERE)
            self._gains = world.mean_gains.copy()
            where = self._positions[here], here, self.attached[here]
            self._gains[here] = self.coverage.mean_gains(*where)
        if self._next_step == slot < world.scenario.slots:
            self._walk(world, range(slot, slot + 1), self.positions_in(slot)[None])
        elif nodes_moved:
            self._hand_over(world, np.array([slot]), self._positions[None])

    def draw(self, world: World, slots: range) -> None:
        self.reach(world, slots.start)
        steps = range(self._next_step, min(slots.stop, world.scenario.slots), self._step)
        if world is self._world and not (steps or self._correlation):
            return
        now = self.attached, self._gains, self._mileage.silent_until, self._positions
        tables: list[Any] = [values[None] for values in now]
        before = self._before
        if steps:
            places = self._movement([step * world.scenario.slot for step in steps])
            later = *self._walk(world, steps, places), places
            tables = list(map(np.vstack, zip(tables, later, strict=True)))
        else:
            self._world = world
        nodes, gains, silent_until, places = map(read_only, tables)
        prices = world.prices_at(nodes, gains)
        latest = silent_until if world.comes_and_goes else silent_until[-1]
        silent_until = silent_until if latest.max() > slots.start else NEVER_SILENT
        timing = (steps.start - self._step, self._step) if steps else (0, FOREVER)
        where = Whereabouts(nodes, prices.classes, prices.mean_gain, silent_until, *timing)
        self._open(prices, where, slots)
        channels, seconds = self.channels, self._step * world.scenario.slot
        channels.places, channels.places_before = places, before
        channels.coverage, channels.step_seconds = self.coverage, seconds

    def by_device(self) -> Mapping[str, Floats]:
        return self._mileage.by_device()

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        world, (x, y) = self._start, self._layout.start.T
        has_paths = world.scenario.devices.move and not world.replication
        return {
            "devices": {"node": world.attached, "x_m": x, "y_m": y},
            "nodes": {"devices_mean": self._mileage.devices_mean()},
            "paths": self._mileage.paths() if has_paths else {},
        }

    def _boundary_after(self, slot: int) -> int:
        return (slot // self._step + 1) * self._step

    def _walk(
        self, world: World, steps: range, places: Floats
    ) -> tuple[Integers, Floats, Integers]:
        self._next_step, self._foreseen, self._tied = steps[-1] + self._step, None, self._asked
        self._before = places[-2] if len(places) > 1 else self._positions
        return self._hand_over(world, np.array(steps), places)

    def _hand_over(
        self, world: World, slots: Integers, places: Floats
    ) -> tuple[Integers, Floats, Integers]:
        choices = self.attached, self._tied, world.scenario.handover.hysteresis
        nodes, gains = self.coverage.follow(places, *choices)
        if world.comes_and_goes:  # its silence stops an absent device, and plans may divide by this
            gains = np.where(nodes == NOWHERE, world.mean_gains, gains)
        silent_until = self._mileage.follow(world, self.coverage.sites, slots, places, nodes)
        self.attached, self._gains, self._positions = nodes[-1], gains[-1], places[-1]
        self._world = None
        return nodes, gains, silent_until
