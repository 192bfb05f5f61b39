"""What each device harvests in each slot."""

import numpy as np

from mecsim.engine.world import World
from mecsim.inputs.datasets.harvest_file import PowerRecord
from mecsim.model.jit.arrays import Floats

_AT_ONCE = 16_384


class Harvesters:
    def __init__(self, world: World) -> None:
        sections, self._slot = world.by_class("harvest"), world.scenario.slot
        lawful = [None if not own or own.file else own for own in sections]
        self._mean = world.by_device([own.power * self._slot if own else 0 for own in lawful])
        self._spread = world.by_device([bool(own and own.law == "uniform") for own in lawful])
        self._rng = world.stream("harvest")
        self._ahead = np.empty((0, world.device_count))
        self._records = [
            (world.device_class == index, _Meter(world.harvests[own.model_dump_json()], own.power))
            for index, own in enumerate(sections)
            if own and own.file
        ]

    def joules(self, slots: range) -> Floats:
        """For the next slots. They are drawn ahead, since a policy may take one at a time."""
        if (held := len(self._ahead)) < len(slots):
            stop = max(slots.stop, slots.start + _AT_ONCE // len(self._mean))
            self._ahead = np.vstack([self._ahead, self._drawn(range(slots.start + held, stop))])
        joules, self._ahead = self._ahead[: len(slots)], self._ahead[len(slots) :]
        return joules

    def _drawn(self, slots: range) -> Floats:
        draws = self._rng.random((len(slots), len(self._mean)))
        joules = self._mean * (1 + self._spread * (2 * draws - 1))
        for members, meter in self._records:
            readings = meter.at(np.arange(slots.start, slots.stop + 1, dtype=float) * self._slot)
            joules[:, members] = np.maximum(np.diff(readings), 0)[:, None]
        return joules


class _Meter:
    """The energy that a record has given by some times. Each reading holds until the next."""

    def __init__(self, record: PowerRecord, mean_power: float | None) -> None:
        self._seconds, self._watts = record.seconds, record.watts
        self._joules = np.append(0, np.cumsum(np.diff(record.seconds) * record.watts[:-1]))
        own_mean = self._joules[-1] / record.seconds[-1] if record.seconds[-1] else record.watts[0]
        self._scale = mean_power / own_mean if mean_power is not None and own_mean else 1

    def at(self, seconds: Floats) -> Floats:
        row = np.searchsorted(self._seconds, seconds, side="right") - 1
        since = seconds - self._seconds[row]
        return np.asarray(self._scale * (self._joules[row] + self._watts[row] * since))
