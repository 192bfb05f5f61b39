"""The window of a one-slot policy whose devices have batteries."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model import physics
from mecsim.model.arrays import Floats, Integers, Records, compiled, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.window import Window


class BatteryWindow(Window):
    """What the battery cannot pay for is impossible, and nothing is quicker than it allows."""

    __slots__ = ()

    @property
    def local_energy(self) -> Floats:
        return self._affordable(super().local_energy, self.deadline)

    @property
    def offload_energy(self) -> Floats:
        return self._affordable(super().offload_energy, self.deadline)

    @property
    def shortest_local(self) -> Floats:
        return self._slowed(super().shortest_local, offloads=False)

    @property
    def shortest_offload(self) -> Floats:
        return self._slowed(super().shortest_offload, offloads=True)

    def price_fake(self, task_type: ArrayLike) -> Floats:
        return self._affordable(super().price_fake(task_type), self._prices.slot)

    def _in_time(self, energy: Floats, duration: ArrayLike) -> Floats:
        return self._affordable(super()._in_time(energy, duration), duration)

    def _limit(self, duration: ArrayLike) -> Floats:
        """The level, or what can be drawn from it in the slots of a duration."""
        level, budget = self._run.battery()
        slots = np.ceil(np.asarray(duration) / (self._prices.slot * ROUNDING))
        return np.asarray(np.minimum(level, budget * np.maximum(slots, 1)))

    def _affordable(self, energy: Floats, duration: ArrayLike) -> Floats:
        return np.where(energy <= self._limit(duration) * ROUNDING, energy, np.inf)

    def _slowed(self, shortest: Floats, *, offloads: bool) -> Floats:
        prices = self._prices
        grids = shortest, self.deadline, self._limit(shortest), self.gain
        more = read_only(prices.mean_gain), prices.fading.table, offloads
        return prices.apply(_shortest_within, self._work, *grids, more=more)


@compiled
def _shortest_within(
    hardware: Records,
    classes: Integers,
    costs: Records,
    index: Integers,
    shortest: Floats,
    deadline: Floats,
    limit: Floats,
    gain: Floats,
    mean_gain: Floats,
    law: Floats,
    offloads: bool,
) -> Floats:
    """Bisect for the shortest duration that the limit pays for. If none does, it is infinite."""
    durations = shortest.copy()
    for column in range(index.shape[1]):
        if index[0, column] < 0 or not shortest[0, column] <= deadline[0, column]:
            continue
        device, cost = hardware[classes[column]], costs[index[0, column]]
        too_short, enough, tried = shortest[0, column], math.inf, shortest[0, column]
        for attempt in range(42):
            energy = physics.split_energy(
                device, cost, float(offloads), tried, gain[0, column], mean_gain[column], 1.0, law
            )
            if energy <= limit[0, column]:
                enough = tried
            else:
                too_short = tried
            if enough <= too_short or (attempt and enough == math.inf):
                break
            tried = math.sqrt(too_short * enough) if attempt else deadline[0, column]
        durations[0, column] = enough
    return durations
