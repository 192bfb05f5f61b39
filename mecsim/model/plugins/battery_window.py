"""The window of a one-slot policy whose devices have batteries."""

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Floats, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window import Window


class BatteryWindow(Window):
    """What the battery cannot pay for is impossible, and nothing is quicker than it allows."""

    __slots__ = ("_levels",)

    @property
    def battery(self) -> Floats:
        return read_only(self._supply()[0][None])

    @property
    def local_energy(self) -> Floats:
        return self._affordable(super().local_energy, self.deadline)

    @property
    def offload_energy(self) -> Floats:
        return self._affordable(super().offload_energy, self.deadline)

    @property
    def shortest_local(self) -> Floats:
        return self._slowed(super().shortest_local, self.best_local(0, 1).duration)

    @property
    def shortest_offload(self) -> Floats:
        return self._slowed(super().shortest_offload, self.best_offload(0, 1).duration)

    def _supply(self) -> tuple[Floats, Floats]:
        if not hasattr(self, "_levels"):
            self._levels = self._run.battery()
        return self._levels

    def _most_energy(self, duration: ArrayLike) -> Floats:
        """Within the level, and what can be drawn from it in the slots of a duration."""
        level, budget = self._supply()
        slots = np.ceil(np.asarray(duration) / (self._prices.slot * ROUNDING))
        return np.asarray(np.minimum(level, budget * np.maximum(slots, 1)))

    def _affordable(self, energy: Floats, duration: ArrayLike) -> Floats:
        return np.where(energy <= self._most_energy(duration) * ROUNDING, energy, np.inf)

    def _slowed(self, shortest: Floats, affordable: Floats) -> Floats:
        in_time = shortest <= self.deadline * ROUNDING
        return np.where(in_time, np.maximum(shortest, affordable), shortest)
