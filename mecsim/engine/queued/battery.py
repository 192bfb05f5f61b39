"""Batteries. A slot's harvest can be spent from the next slot on."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mecsim.engine.queued.harvest import Harvesters
from mecsim.engine.series import Series
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, Records, compiled, inlined

_TOTALS = ("initial", "harvested", "spilt", "idle", "level_sum")  # since the warm-up
_STATE = ("level", "capacity", "max_draw", "idle_draw", "budget", "first_starved")
_BATTERY = np.dtype([(name, "f8") for name in (*_STATE, *_TOTALS)])
_NO_HARVEST = np.empty((0, 0))


class Mains:
    """A supply that never runs out."""

    cells = np.empty(0, _BATTERY)

    def __init__(self, world: World, series: Series) -> None:
        self._world, self._series = world, series

    def levels(self) -> tuple[Floats, Floats]:
        return (unlimited := np.full(self._world.device_count, np.inf)), unlimited

    def begin(self, slots: range) -> Floats:
        """Return the joules that each device harvests in each of some slots."""
        return _NO_HARVEST

    def record(self, start: int, total_levels: Floats) -> None:
        pass

    def tallies(self) -> Mapping[str, Floats]:
        return {}


class Batteries(Mains):
    def __init__(self, world: World, series: Series) -> None:
        super().__init__(world, series)
        self.cells = cells = np.zeros(world.device_count, _BATTERY)
        cells["capacity"], cells["max_draw"] = world.battery("capacity"), world.battery("max_draw")
        cells["level"] = np.minimum(world.battery("initial"), cells["capacity"])
        cells["idle_draw"] = world.idle_power * world.scenario.slot
        cells["first_starved"] = math.inf
        self._fitted = np.isfinite(cells["capacity"])
        self._count = float(self._fitted.sum())
        self._harvest = Harvesters(world)

    def levels(self) -> tuple[Floats, Floats]:
        levels = _levels(self.cells)
        return levels[0], levels[1]

    def begin(self, slots: range) -> Floats:
        if slots.start == self._world.measured_slots.start:
            for name in _TOTALS:
                self.cells[name] = 0
            self.cells["initial"] = self.cells["level"]
        return self._harvest.joules(slots)

    def record(self, start: int, total_levels: Floats) -> None:
        self._series.record("battery_mean_j", start, total_levels / self._count)

    def tallies(self) -> Mapping[str, Floats]:
        cells, slots = self.cells, self._world.measured_slots
        lasted = np.minimum(cells["first_starved"], slots.stop)
        of_batteries: dict[str, Any] = {
            **{name: cells[name] for name in ("initial", "harvested", "spilt")},
            "batteries": 1.0,
            "final": cells["level"],
            "mean_level": cells["level_sum"] / len(slots),
            "lifetime": lasted * self._world.scenario.slot,
            "starvers": cells["first_starved"] < slots.stop,
        }
        tallies = {name: np.where(self._fitted, v, 0.0) for name, v in of_batteries.items()}
        return tallies | {"idle": cells["idle"]}


@compiled
def _levels(cells: Records) -> Floats:
    levels = np.empty((2, len(cells)))
    for device, battery in enumerate(cells):
        levels[0, device] = battery.level
        levels[1, device] = max(min(battery.level, battery.max_draw) - battery.idle_draw, 0.0)
    return levels


@inlined
def open_slot(battery: Any, running: bool) -> float:
    """Pay for being on, and return what is left for work."""
    drawn = min(battery.level, battery.max_draw)
    idle = min(battery.idle_draw, drawn) if running else 0.0
    battery.level_sum += battery.level if running else 0.0
    battery.idle += idle
    battery.level -= idle
    battery.budget = min(drawn - idle, battery.level)
    return float(battery.budget)


@inlined
def close_slot(battery: Any, unspent: float, harvest: float) -> None:
    if battery.capacity < math.inf:
        charged = max(battery.level - (battery.budget - unspent), 0.0) + harvest
        battery.level = min(charged, battery.capacity)
        battery.harvested += harvest
        battery.spilt += charged - battery.level
