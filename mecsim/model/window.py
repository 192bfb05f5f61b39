"""What a policy sees when it decides."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import PluginError
from mecsim.model import price_loops
from mecsim.model.arrays import Flags, Floats, Integers, Records, as_grid, read_only
from mecsim.model.best_duration import airtimes, best_durations
from mecsim.model.best_share import best_shares
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.prices import NONE, Prices, Work
from mecsim.model.records import Outcomes

CPU, RADIO = 0, 1


class Waiting(NamedTuple):
    """A queue's released jobs, as devices × places in the order of service, padded with no work."""

    work: Floats  # the cycles or bits left
    time_left: Floats  # seconds until it is due, and infinity for padding
    time_given: Floats  # the same when it was queued


class BestDuration(NamedTuple):
    """Both are infinite where the option is impossible."""

    duration: Floats
    energy: Floats


class BestShare(NamedTuple):
    share: Floats  # 0 to compute the whole task, and 1 to upload it
    energy: Floats  # infinite where no share is possible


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
        return self._work.cycles()

    @property
    def edge_cycles(self) -> Floats:
        """The node's work, if the task is uploaded."""
        return self._work.of("edge_cycles")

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
        return self._in_each_slot(self._prices.mean_gain)

    @property
    def bandwidth(self) -> Floats:
        """W, which under `sharing: equal` changes as devices come and go."""
        return self._in_each_slot(self._prices.hardware["bandwidth"][self._prices.classes])

    @property
    def node(self) -> Integers:
        """The node that the device is attached to."""
        return self._in_each_slot(self._block.channels.node)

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
        prices, work = self._prices, self._work
        shortest = prices.shortest_offload(work, self.gain)
        if (outlasts := self._waits & ~(shortest <= prices.slot * ROUNDING)).any():
            # What this slot does not carry goes at the mean gain.
            now = prices.apply(price_loops.time_quickest_send, work, self.gain)
            later = prices.apply(price_loops.time_quickest_send, work, self.mean_gain)
            sending = np.minimum(now, prices.slot)
            sending += later * (1 - prices.slot / np.maximum(now, prices.slot))
            shortest = np.where(outlasts, sending + self.set_aside, shortest)
        return shortest

    @property
    def set_aside(self) -> Floats:
        """The part of the deadline that an offload leaves for the queue, service and download."""
        return self._prices.set_aside(self._work, np.where(self._waits, self.mean_gain, self.gain))

    @property
    def airtime(self) -> Floats:
        """The seconds of sending in an offload that takes until the deadline."""
        return self._prices.apply(airtimes, self._work, self.deadline, self.gain, self.mean_gain)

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
        energy = self._prices.fake(self._fake_types(task_type), self.gain)
        return self._affordable(energy, self._prices.slot)

    def fake_airtime(self, task_type: ArrayLike, duration: ArrayLike) -> Floats:
        """The `fake_duration` that has a fake answered within a duration, at the mean gain.

        It is infinite where p_max would not carry the fake.
        """
        prices, gain = self._prices, self.mean_gain
        work = prices.of_types(self._fake_types(task_type))
        lead = work.of("prepare_cycles") / prices.hardware["max_frequency"][prices.classes]
        seconds = np.asarray(duration) - prices.set_aside(work, gain) - lead
        return np.where(np.isfinite(prices.offload(work, duration, gain)), seconds, np.inf)

    def best_local(
        self,
        energy_weight: ArrayLike,
        time_weight: ArrayLike,
        *,
        min_energy: ArrayLike = 0,
        max_energy: ArrayLike = math.inf,
    ) -> BestDuration:
        """The duration d that minimises energy_weight·E(d) + time_weight·d, with E in bounds."""
        return self._best_timing(0.0, energy_weight, time_weight, min_energy, max_energy)

    def best_offload(
        self,
        energy_weight: ArrayLike,
        time_weight: ArrayLike,
        *,
        min_energy: ArrayLike = 0,
        max_energy: ArrayLike = math.inf,
    ) -> BestDuration:
        """The same for an offload. In both, a weight on energy below 0 counts as 0."""
        return self._best_timing(1.0, energy_weight, time_weight, min_energy, max_energy)

    def best_split(self) -> BestShare:
        """The share to upload that takes the least energy by the deadline."""
        prices, divisible = self._prices, self._run.context.divisible[self.type]
        more = divisible, prices.mean_gain, prices.fading.table
        best = prices.apply(best_shares, self._work, self.deadline, self.gain, more=more)
        return BestShare(best[0], self._affordable(best[1], self.deadline))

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

    @property
    def budget(self) -> Floats:
        """The joules of it that work can take in this slot."""
        return self._now("budget").battery()[1][None]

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

    @property
    def _waits(self) -> Flags:
        return self.deadline > self._prices.slot * ROUNDING

    def _in_each_slot(self, by_device: Records) -> Records:
        if self.shape[0] == 1:  # several times quicker
            return read_only(by_device[None])
        return np.broadcast_to(by_device, self.shape)

    def _fake_types(self, task_type: ArrayLike) -> Integers:
        types, count = np.asarray(task_type), len(self._prices.costs)
        if types.dtype.kind not in "iu" or types.min() < NONE or types.max() >= count:
            raise ValueError(f"a fake's type must be an integer, -1 to {count - 1}")
        return as_grid(types, self.shape, np.int16)

    def _best_timing(self, share: float, *terms: ArrayLike) -> BestDuration:
        # One array, since a call that is made in each slot pays for every argument.
        prices, (costs, index) = self._prices, self._block.tasks.work
        tasks = index[self._rows], self.deadline, self.gain, prices.mean_gain
        cells = np.empty((10, *self.shape))
        for position, values in enumerate((*tasks, *terms, *self._supply())):
            cells[position] = values
        best_durations(prices.hardware, prices.classes, costs, prices.fading.table, share, cells)
        return BestDuration(cells[0], cells[1])

    def _in_time(self, energy: Floats, duration: ArrayLike) -> Floats:
        duration = np.asarray(duration)
        in_time = (duration > 0) & (duration <= self.deadline * ROUNDING)
        return self._affordable(np.where(in_time, energy, np.inf), duration)

    def _supply(self) -> tuple[ArrayLike, ArrayLike]:
        """The levels and the budgets that prices respect."""
        return math.inf, math.inf

    def _affordable(self, energy: Floats, duration: ArrayLike) -> Floats:
        return energy

    def _now(self, name: str) -> Present:
        if not self._one_slot:
            raise PluginError(
                f"window.{name} changes with each slot, so it needs windowed = False."
            )
        return self._run
