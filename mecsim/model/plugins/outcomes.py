"""What a metric is told of the tasks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mecsim.model.block import Channels, Tasks
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.plugins.decision import IDLE, LOCAL, OFFLOAD
from mecsim.model.pricing.prices import NONE

# What has become of one entry's task and fake.
RESULT = np.dtype(
    [
        ("energy", "f8"),
        ("fake_energy", "f8"),
        ("latency", "f8"),
        ("fake", "i2"),
        ("outcome", "i1"),
        ("awaited", "i1"),  # how many reports on it are still to come
        ("sent", "?"),  # whether its own upload goes on the air
        ("starved", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of the tasks that arrived in some consecutive slots. A type of -1 means none.

    Arrays are slots × devices or, for a metric that takes lists, have an entry for each cell with
    a task or a fake.
    """

    _tasks: Tasks
    _channels: Channels
    _gain: Floats
    _results: Records
    _share: Floats | None  # as the policy gave it
    _as_list: bool = False

    @property
    def start(self) -> int:
        """The first slot's number."""
        return self._tasks.cells.slots.start

    @property
    def stop(self) -> int:
        """The number of the slot after the last."""
        return self._tasks.cells.slots.stop

    @property
    def slot(self) -> Integers:
        """The slot of each entry."""
        return self._cells.slot.reshape(self.type.shape)

    @property
    def device(self) -> Integers:
        """The device of each entry."""
        return self._cells.device.reshape(self.type.shape)

    @cached_property
    def type(self) -> Integers:
        """The task's type, or -1 where there was no task."""
        return self._shown(self._tasks.type, NONE)

    @cached_property
    def deadline(self) -> Floats:
        """The seconds that the task was allowed."""
        return self._shown(self._tasks.deadline, self._channels.prices_in(self.start).slot)

    @cached_property
    def gain(self) -> Floats:
        """The channel's power gain in the task's slot."""
        if self._as_list or self._tasks.cells.is_grid:
            return self._shown(self._gain, 0)
        return self._channels.gains(self._cells).gain.reshape(self._cells.shape)

    @cached_property
    def node(self) -> Integers:
        """The node that the device was attached to, or -1 if it was absent."""
        return self._channels.nodes(self._cells).reshape(self.type.shape)

    @cached_property
    def position(self) -> Floats:
        """Where the device was, with a last axis of x and y, or NaN if it had no place."""
        return self._channels.positions(self._cells).reshape(*self.type.shape, 2)

    @property
    def size(self) -> Floats:
        """The task's bits."""
        return self._shown(self._tasks.work.of("upload_bits"), 0).copy()

    @property
    def cycles(self) -> Floats:
        """The work of computing the task on its device."""
        return self._shown(self._tasks.work.cycles(), 0).copy()

    @cached_property
    def outcome(self) -> Integers:
        """One of the values in `Outcome`."""
        return self._shown(self._results["outcome"], IDLE)

    @cached_property
    def energy(self) -> Floats:
        """The joules spent on the task itself."""
        return self._shown(self._results["energy"], 0)

    @cached_property
    def latency(self) -> Floats:
        """Seconds until the answer, or NaN unless the task finished in time."""
        return self._shown(self._results["latency"], math.nan)

    @property
    def share(self) -> Floats:
        """The share of the task's bits that the device set out to upload."""
        chosen = 1.0 if self._share is None else np.nan_to_num(self._share, nan=1)
        return self._shown(np.where(self._results["sent"], chosen, 0), 0).copy()

    @property
    def variant(self) -> Integers:
        """The variant that the task was uploaded as, or -1 if it was not uploaded."""
        chosen = self._tasks.chosen
        variant = np.where(self._results["sent"], chosen.variant if chosen else 0, NONE)
        return self._shown(variant.astype(np.int16), NONE)

    @property
    def quality(self) -> Floats:
        """Of the answer, or NaN unless the task finished in time. The device's own has 1."""
        chosen, finished = self._tasks.chosen, (self.outcome == LOCAL) | (self.outcome == OFFLOAD)
        uploaded = self._shown(chosen.options.of("quality", chosen.variant), 1) if chosen else 1
        return np.where(finished, uploaded + (1 - self.share) * (1 - uploaded), math.nan)

    @cached_property
    def starved(self) -> Flags:
        """Whether the task was lost for want of energy."""
        return self._shown(self._results["starved"], False)

    @cached_property
    def fake(self) -> Integers:
        """The type of the fake that was uploaded."""
        return self._shown(self._results["fake"], NONE)

    @cached_property
    def fake_energy(self) -> Floats:
        """The joules spent on the fake."""
        return self._shown(self._results["fake_energy"], 0)

    @cached_property
    def upload(self) -> Integers:
        """The type of the task if it was uploaded, or else of the fake."""
        results = self._results
        return self._shown(np.where(results["sent"], self._tasks.type, results["fake"]), NONE)

    @cached_property
    def _used(self) -> Flags:
        return np.asarray((self._tasks.type != NONE) | (self._results["fake"] != NONE))

    @cached_property
    def _cells(self) -> Cells:
        cells = self._tasks.cells
        if self._as_list:
            return cells.part(cells.slots, self._used)
        return Cells.every(cells.slots, cells.devices)

    def _shown(self, values: Records, blank: Any) -> Records:
        if self._as_list:
            return read_only(values[self._used])
        return self._tasks.cells.grid(values, blank)
