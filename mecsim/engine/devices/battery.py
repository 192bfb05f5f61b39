"""Batteries. A slot's harvest can be spent from the next slot on."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.accounting.series import PRESENT_SHARE, Series
from mecsim.engine.devices.harvest import Harvesters
from mecsim.engine.devices.pieces import Queues, is_idle
from mecsim.engine.radio.channels import Channels
from mecsim.engine.stages import slots_in_grid
from mecsim.engine.world import World
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Records, compiled, inlined
from mecsim.model.radio.coverage import NOWHERE

_TOTALS = ("initial", "harvested", "spilt", "idle", "level_sum", "slots")  # since the warm-up
_STATE = ("level", "capacity", "max_draw", "idle_draw", "budget", "first_starved")
_BATTERY = np.dtype([(name, "f8") for name in (*_STATE, *_TOTALS)])
_NOBODY = np.empty((0, 0), bool)
_UNLIMITED = np.empty(0, _BATTERY), 0, 0, np.empty((0, 0)), _NOBODY, np.empty(0)


class Supply(NamedTuple):
    """The batteries in some slots. There are none on the mains."""

    batteries: Records
    start: int
    end_of_run: int
    harvest: Floats  # joules, as slots × devices
    absent: Flags  # likewise, or empty
    total_level: Floats  # by slot


class Mains:
    """A supply that never runs out."""

    slots_at_once = math.inf

    def __init__(self, world: World, series: Series) -> None:
        self._world, self._series = world, series

    def levels(self) -> tuple[Floats, Floats]:
        return (unlimited := np.full(self._world.device_count, np.inf)), unlimited

    def level_of(self, device: int) -> float:
        return math.inf

    def spend(self, device: int, energy: float, slot: int) -> bool:
        """Pay for something between two slots' work, and tell whether that was possible."""
        return True

    def note_starved(self, device: int, slot: int) -> None:
        pass

    def begin(self, slots: range, channels: Channels) -> tuple[Any, ...]:
        """The fields of `Supply`."""
        return _UNLIMITED

    def record(self, slots: range, supply: tuple[Any, ...]) -> None:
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
        self._harvest, self.slots_at_once = Harvesters(world), slots_in_grid(world)

    def levels(self) -> tuple[Floats, Floats]:
        levels = _levels(self.cells)
        return levels[0], levels[1]

    def level_of(self, device: int) -> float:
        return float(self.cells["level"][device])

    def spend(self, device: int, energy: float, slot: int) -> bool:
        if is_possible := energy <= self.level_of(device):
            self.cells["level"][device] -= energy
        else:
            self.note_starved(device, slot)
        return is_possible

    def note_starved(self, device: int, slot: int) -> None:
        self.cells["first_starved"][device] = min(self.cells["first_starved"][device], slot)

    def begin(self, slots: range, channels: Channels) -> tuple[Any, ...]:
        if slots.start == self._world.measured_slots.start:
            for name in _TOTALS:
                self.cells[name] = 0
            self.cells["initial"] = self.cells["level"]
        harvest, end = self._harvest.joules(slots), self._world.scenario.slots
        absent = _NOBODY
        if self._world.comes_and_goes:
            cells = Cells.every(slots, len(self.cells))
            absent = channels.nodes(cells).reshape(cells.shape) == NOWHERE
            present = (self._fitted & ~absent).sum(axis=1)
            self._series.record(PRESENT_SHARE, slots, present / self._count)
        return self.cells, slots.start, end, harvest, absent, np.zeros(len(slots))

    def record(self, slots: range, supply: tuple[Any, ...]) -> None:
        self._series.record("battery_mean_j", slots, supply[-1] / self._count)

    def tallies(self) -> Mapping[str, Floats]:
        cells, slots = self.cells, self._world.measured_slots
        lasted = np.minimum(cells["first_starved"], slots.stop)
        of_batteries: dict[str, Any] = {
            **{name: cells[name] for name in ("initial", "harvested", "spilt")},
            "batteries": 1.0,
            "battery_time": cells["slots"] / len(slots),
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
def open_slot(supply: Supply, queues: Queues, slot: int) -> None:
    """Pay for being on, and leave the rest as the budget for work."""
    row, running = slot - supply.start, slot < supply.end_of_run
    for device in range(len(supply.batteries)):
        battery = supply.batteries[device]
        if len(supply.absent) and supply.absent[row, device]:  # only leftover work draws on it
            queues.budget[device] = battery.budget = min(battery.level, battery.max_draw)
            supply.harvest[row, device] = 0
            continue
        battery.slots += running
        supply.total_level[row] += battery.level if battery.capacity < math.inf else 0
        drawn = min(battery.level, battery.max_draw)
        idle = min(battery.idle_draw, drawn) if running else 0.0
        battery.level_sum += battery.level if running else 0.0
        battery.idle += idle
        battery.level -= idle
        queues.budget[device] = battery.budget = min(drawn - idle, battery.level)
        # After the run, a battery stands still once its device has no work left.
        if not running and is_idle(queues, device):
            supply.harvest[row, device] = 0


@inlined
def close_slot(supply: Supply, queues: Queues, slot: int, first_completion: int) -> None:
    for device in range(len(supply.batteries)):
        battery, harvest = supply.batteries[device], supply.harvest[slot - supply.start, device]
        if battery.capacity < math.inf:
            charged = max(battery.level - (battery.budget - queues.budget[device]), 0.0) + harvest
            battery.level = min(charged, battery.capacity)
            battery.harvested += harvest
            battery.spilt += charged - battery.level
    for position in range(
        first_completion, queues.counts[0].completions * (len(supply.batteries) > 0)
    ):
        done = queues.completions[position]
        if done.starved and not done.fake:
            battery = supply.batteries[done.device]
            battery.first_starved = min(battery.first_starved, slot)
