"""Devices that have places, and that change nodes as they move."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mecsim.engine.city.layout import gain_at
from mecsim.engine.links import Links
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, read_only
from mecsim.model.block import Channels

_PATHS, _POINTS_ON_A_PATH = 20, 200  # kept for the map


class CityLinks(Links):
    """Devices stand still between steps, and while the last work drains."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        assert world.layout
        scenario, self._layout, self._world = world.scenario, world.layout, world
        self._moves = scenario.devices.mobility is not None
        self._step = min(scenario.first_slot(scenario.handover.step), scenario.slots)
        self._movement = self._layout.movement()
        self._positions = self._movement(0)
        self._distances = self._layout.distances(self._positions, self.attached)
        self._prices = world.prices
        self._silent_until, self._last_silent = np.zeros(world.device_count, np.int64), 0

        self._handovers, self._travelled, self._metre_slots = np.zeros((3, world.device_count))
        self._device_slots = np.zeros(world.node_count)
        self._steps_measured = self._counted_until = 0
        self._path_step = self._step * math.ceil(scenario.slots / self._step / _POINTS_ON_A_PATH)
        self._paths = {0: self._positions[:_PATHS].copy()}

    def steady_until(self, start: int) -> float:
        return (start // self._step + 1) * self._step if self._moves else math.inf

    def draw(self, world: World, slots: range) -> Channels:
        start = slots.start
        moves = self._moves and 0 < start < world.scenario.slots and not start % self._step
        if moves:
            self._count_until(start)
            self._move(world, start)
        if moves or world is not self._world:
            gains = read_only(gain_at(self._distances, world.scenario.channel))
            self._world, self._prices = world, world.prices_at(self.attached, gains)
        quantile, gain = self._faded(world, slots)
        gain *= self._prices.mean_gain
        if start < self._last_silent:
            gain[np.array(slots)[:, None] < self._silent_until] = 0
        return Channels(read_only(gain), quantile, self.attached, self._prices)

    def by_device(self) -> Mapping[str, Floats]:
        world, everyone = self._world, np.ones(len(self.attached))
        self._count_until(world.scenario.slots)
        followed = self._steps_measured * self._step * world.scenario.slot if self._moves else 1
        return {
            "handovers": self._handovers,
            "seconds": everyone * world.measured_seconds,
            "metre_seconds": self._metre_slots * world.scenario.slot,
            "travelled": self._travelled,
            "seconds_followed": everyone * followed,
        }

    def tables(self) -> Mapping[str, Mapping[str, Any]]:
        world, (x, y) = self._world, self._layout.start.T
        self._count_until(world.scenario.slots)
        return {
            "devices": {"node": self._layout.attached, "x_m": x, "y_m": y},
            "nodes": {"devices_mean": self._device_slots / len(world.measured_slots)},
            "paths": self._path_table() if self._moves and not world.replication else {},
        }

    def _move(self, world: World, slot: int) -> None:
        scenario, layout, before = world.scenario, self._layout, self._positions
        self._positions = positions = self._movement(slot * scenario.slot)
        nearest = layout.nearest(positions)
        least, own = (layout.distances(positions, nodes) for nodes in (nearest, self.attached))
        gap = math.log(scenario.handover.hysteresis) / scenario.channel.path_loss_exponent
        leaves = least < own * math.exp(-gap)
        self.attached = read_only(np.where(leaves, nearest, self.attached))
        self._distances = np.where(leaves, least, own)
        if scenario.handover.interruption and leaves.any():
            until = min(slot + scenario.first_slot(scenario.handover.interruption), 2**62)
            self._silent_until[leaves], self._last_silent = until, max(until, self._last_silent)
        if slot in world.measured_slots:
            self._handovers += leaves
        if slot - self._step in world.measured_slots:
            self._travelled += np.hypot(*(positions - before).T)
            self._steps_measured += 1
        if not slot % self._path_step:
            self._paths[slot] = positions[:_PATHS].copy()

    def _count_until(self, slot: int) -> None:
        slots = max(slot - max(self._counted_until, self._world.measured_slots.start), 0)
        self._metre_slots += slots * self._distances
        self._device_slots += slots * np.bincount(self.attached, minlength=len(self._device_slots))
        self._counted_until = slot

    def _path_table(self) -> dict[str, Any]:
        places = np.stack(list(self._paths.values()), axis=1)  # devices × times × 2
        return {
            "device": np.arange(len(places)).repeat(len(self._paths)),
            "time_s": np.tile(list(self._paths), len(places)) * self._world.scenario.slot,
            "x_m": places[..., 0].ravel(),
            "y_m": places[..., 1].ravel(),
        }
