"""What a policy sees when it decides."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import PluginError
from mecsim.model.arrays import Floats, Integers, as_grid
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.prices import NONE, Prices, Work
from mecsim.model.records import Outcomes, cycles_of

CPU, RADIO = 0, 1


class Waiting(NamedTuple):
    """A queue's released jobs, as devices × places in the order of service, padded with no work."""

    work: Floats  # the cycles or bits left
    time_left: Floats  # seconds until it is due, and infinity for padding
    time_given: Floats  # the same when it was queued


class Present(Protocol):
    """The state of a run, which a window reaches into only when it is asked to."""

    @property
    def context(self) -> Context: ...
    def node_backlogs(self) -> Floats: ...
    def device_backlogs(self) -> Floats: ...
    def waiting(self, queue: int) -> Waiting: ...
    def battery(self) -> tuple[Floats, Floats]: ...
    def outcomes_of(self, slot: int) -> Outcomes | None: ...
    def record(self, name: str, start: int, values: Floats) -> None: ...


class Window:
    """Read-only arrays of slots × devices. Energy is infinite where an option is impossible."""

    __slots__ = ("_block", "_one_slot", "_rows", "_run", "shape", "start")

    def __init__(self, run: Present, block: Block, first: int, *, one_slot: bool) -> None:
        slots, devices = block.local_energy.shape
        self._run, self._block, self._one_slot = run, block, one_slot
        self._rows = slice(first, first + 1 if one_slot else slots)
        self.start = block.start + first
        self.shape = (1 if one_slot else slots - first, devices)

    @property
    def type(self) -> Integers:
        """Each task's type, or -1 where there is no task."""
        return self._block.tasks.type[self._rows]

    @property
    def deadline(self) -> Floats:
        """ξ, in seconds."""
        return self._block.tasks.deadline[self._rows]

    @property
    def deadline_index(self) -> Integers:
        """The deadline's position in `context.deadlines[type]`."""
        return self._block.tasks.deadline_index[self._rows]

    @property
    def size(self) -> Floats:
        """The bits that the task would upload."""
        return self._work.of("upload_bits")

    @property
    def cycles(self) -> Floats:
        return cycles_of(self._work)

    @property
    def gain(self) -> Floats:
        """h, to the best access point."""
        return self._block.channels.gain[self._rows]

    @property
    def gain_quantile(self) -> Floats:
        """Where the gain lies in the device's own law: exactly uniform, even if it is quantised."""
        return self._block.channels.quantile[self._rows]

    @property
    def mean_gain(self) -> Floats:
        """Where the device is now."""
        return np.broadcast_to(self._prices.mean_gain, self.shape)

    @property
    def bandwidth(self) -> Floats:
        """W, which under `sharing: equal` changes as devices come and go."""
        return np.broadcast_to(self._prices.hardware["bandwidth"][self._prices.classes], self.shape)

    @property
    def node(self) -> Integers:
        """The node that the device is attached to."""
        return np.broadcast_to(self._block.channels.node, self.shape)

    @property
    def local_energy(self) -> Floats:
        return self._block.local_energy[self._rows]

    @property
    def offload_energy(self) -> Floats:
        return self._block.offload_energy[self._rows]

    @property
    def shortest_local(self) -> Floats:
        """The duration at full frequency, whether or not it meets the deadline."""
        return self._prices.shortest_local(self._work)

    @property
    def shortest_offload(self) -> Floats:
        """The duration at full frequency and power, whether or not it meets the deadline."""
        return self._prices.shortest_offload(self._work, self.gain)

    @property
    def set_aside(self) -> Floats:
        """The part of the deadline that an offload leaves for the queue, service and download."""
        waits = self.deadline > self._prices.slot * ROUNDING
        return self._prices.set_aside(self._work, np.where(waits, self.mean_gain, self.gain))

    def price_local(self, duration: ArrayLike) -> Floats:
        """The energy of computing each task in a shorter time."""
        return self._in_time(self._prices.local(self._work, duration), duration)

    def price_offload(
        self, duration: ArrayLike, *, band: ArrayLike | None = None, share: ArrayLike | None = None
    ) -> Floats:
        """The same for an offload, perhaps on a share of the band, or of a share of the task."""
        energy = self._prices.offload(self._work, duration, self.gain, share, band)
        if share is not None:
            split = (np.asarray(share) > 0) & (np.asarray(share) < 1)
            energy[split & ~self._run.context.divisible[self.type]] = np.inf
        return self._in_time(energy, duration)

    def price_fake(self, task_type: ArrayLike) -> Floats:
        """The energy of a fake of the given types, which has the whole slot."""
        types, count = np.asarray(task_type), len(self._prices.costs)
        if types.dtype.kind not in "iu" or types.min() < NONE or types.max() >= count:
            raise ValueError(f"a fake's type must be an integer, -1 to {count - 1}")
        return self._prices.fake(as_grid(types, self.shape, np.int16), self.gain)

    @property
    def previous(self) -> Outcomes | None:
        """The slot before this window, as far as it is settled. None in the first slot."""
        return self._run.outcomes_of(self.start - 1)

    @property
    def backlog(self) -> float:
        """The seconds of one core's work that the nodes hold as this window starts."""
        return float(self._run.node_backlogs().sum())

    @property
    def node_backlogs(self) -> Floats:
        """The same, for each node."""
        return self._now("node_backlogs").node_backlogs()

    @property
    def cpu_backlog(self) -> Floats:
        """The cycles left from earlier slots."""
        return self._now("cpu_backlog").device_backlogs()[None, CPU]

    @property
    def radio_backlog(self) -> Floats:
        """The bits left from earlier slots, released or not."""
        return self._now("radio_backlog").device_backlogs()[None, RADIO]

    @property
    def cpu_queue(self) -> Waiting:
        return self._now("cpu_queue").waiting(CPU)

    @property
    def radio_queue(self) -> Waiting:
        return self._now("radio_queue").waiting(RADIO)

    @property
    def battery(self) -> Floats:
        """The level in joules, which is infinite without a battery."""
        return self._now("battery").battery()[0][None]

    def record(self, name: str, value: ArrayLike) -> None:
        """Add one value, or one for each slot, to a time series of the policy's own."""
        self._run.record(name, self.start, as_grid(value, self.shape[:1], np.float64))

    @property
    def _prices(self) -> Prices:
        return self._block.channels.prices

    @property
    def _work(self) -> Work:
        costs, index = self._block.tasks.work
        return Work(costs, index[self._rows])

    def _in_time(self, energy: Floats, duration: ArrayLike) -> Floats:
        duration = np.asarray(duration)
        return np.where((duration > 0) & (duration <= self.deadline * ROUNDING), energy, np.inf)

    def _now(self, name: str) -> Present:
        if not self._one_slot:
            raise PluginError(
                f"window.{name} changes with each slot, so it needs windowed = False."
            )
        return self._run
