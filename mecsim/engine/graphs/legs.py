"""The longest path through a graph, which is where its time went. Times are in slots."""

from enum import IntEnum
from typing import NamedTuple


class Part(IntEnum):
    ROUNDING = 0  # waiting for a slot boundary
    DEVICE_WAIT = 1
    DEVICE_COMPUTE = 2
    UPLOAD = 3
    BACKHAUL = 4
    NODE_WAIT = 5
    NODE_COMPUTE = 6
    DOWNLOAD = 7


class Leg(NamedTuple):
    """The time from the end of the leg before. The first is the arrival, which takes none."""

    end: float
    part: Part = Part.ROUNDING
    before: "Leg | None" = None

    @property
    def start(self) -> float:
        return (self.before or self).end

    def totals(self) -> list[float]:
        """By part, from the arrival on."""
        totals, (end, part, before) = [0.0] * len(Part), self
        while before:
            totals[part] += end - before.end
            end, part, before = before
        return totals
