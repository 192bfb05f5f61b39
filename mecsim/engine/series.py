"""Time series whose length does not grow with the run's."""

import math

import numpy as np

from mecsim.model.arrays import Floats, in_place, ratio

MAX_POINTS = 100


class Series:
    """Means over equal bins of the measured slots."""

    def __init__(self, slots: range, slot: float) -> None:
        self._slots, self._width = slots, math.ceil(len(slots) / MAX_POINTS)
        starts = np.arange(slots.start, slots.stop, self._width)
        self.times: Floats = (starts + np.minimum(starts + self._width, slots.stop)) / 2 * slot
        self._totals: dict[str, Floats] = {}

    def record(self, name: str, start: int, values: Floats) -> None:
        """Add a value for each slot from `start` on. They are all measured, or none is."""
        if start in self._slots:
            if name not in self._totals:
                self._totals[name] = np.zeros((2, len(self.times)))
            _add(self._totals[name], start - self._slots.start, self._width, values)

    def means(self) -> dict[str, Floats]:
        return {name: ratio(total, count) for name, (total, count) in self._totals.items()}


@in_place
def _add(totals: Floats, start: int, width: int, values: Floats) -> None:
    point, filled = divmod(start, width)
    for value in values:
        totals[0, point] += value
        totals[1, point] += 1
        point, filled = (point + 1, 0) if filled + 1 == width else (point, filled + 1)
