"""Time series whose length does not grow with the run's."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, in_place, ratio

MAX_POINTS = 100
PRESENT_SHARE = "batteries_present"  # by which their mean level is divided, and which is not shown


class Series:
    """Means over equal bins of the measured slots. A range of slots is all measured, or none is."""

    def __init__(self, slots: range, slot: float) -> None:
        self._slots, self._width = slots, math.ceil(len(slots) / MAX_POINTS)
        starts = np.arange(slots.start, slots.stop, self._width)
        self.times: Floats = (starts + np.minimum(starts + self._width, slots.stop)) / 2 * slot
        self._totals: dict[tuple[str, ...], Floats] = {}  # the sums, and last the counts

    def edges(self, slots: range) -> Integers:
        """The ends of some slots, and where they pass from one bin into the next."""
        first = slots.start + self._width - (slots.start - self._slots.start) % self._width
        return np.array([slots.start, *range(first, slots.stop, self._width), slots.stop])

    def add(self, names: tuple[str, ...], edges: Integers, sums: Floats) -> None:
        """Add sums over the slots between some `edges`, as names × bins."""
        if (start := int(edges[0])) in self._slots:
            if names not in self._totals:
                self._totals[names] = np.zeros((len(names) + 1, len(self.times)))
            _add(self._totals[names], (start - self._slots.start) // self._width, edges, sums)

    def record(self, name: str, slots: range, values: Floats) -> None:
        """Add one value for all of some slots, or one for each."""
        edges = self.edges(slots)
        if len(values) < len(slots):
            values = values * np.diff(edges)
        elif len(values) >= len(edges):
            values = np.add.reduceat(values, edges[:-1] - edges[0])
        self.add((name,), edges, np.array(values, ndmin=2))

    def means(self) -> dict[str, Floats]:
        return {
            name: ratio(sums, totals[-1])
            for names, totals in self._totals.items()
            for name, sums in zip(names, totals, strict=False)
        }


@in_place
def _add(totals: Floats, first: int, edges: Integers, sums: Floats) -> None:
    for point in range(sums.shape[1]):
        for row in range(len(sums)):
            totals[row, first + point] += sums[row, point]
        totals[-1, first + point] += edges[point + 1] - edges[point]
