"""What a policy sees when it decides."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import PluginError
from mecsim.model.jit.arrays import Flags, Floats, Integers, as_grid, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.plugins.window_frame import CPU, RADIO, Present, Waiting, WindowFrame
from mecsim.model.pricing import price_loops
from mecsim.model.pricing.best_duration import best_durations
from mecsim.model.pricing.best_share import best_shares
from mecsim.model.pricing.prices import Prices, Work


class BestDuration(NamedTuple):
    """Both are infinite where the option is impossible."""

    duration: Floats
    energy: Floats


class BestShare(NamedTuple):
    share: Floats  # 0 to compute the whole task, and 1 to upload it
    energy: Floats  # infinite where no share is possible


class Window(WindowFrame):
    """What a policy sees when it decides: the tasks of some slots, and their options' energies.

    Its arrays are read-only. They are slots × devices or, for a policy that takes lists, have one
    entry for each task. Energy is infinite where an option is impossible.
    """

    __slots__ = ()

    @property
    def type(self) -> Integers:
        """Each task's type, or -1 where there is no task."""
        return self._own(self._block.tasks.type)

    @property
    def deadline(self) -> Floats:
        """The seconds that each task is allowed, ξ."""
        return self._own(self._block.tasks.deadline)

    @property
    def deadline_index(self) -> Integers:
        """The deadline's position in `context.deadlines[type]`."""
        return self._own(self._block.tasks.deadline_index)

    @property
    def size(self) -> Floats:
        """The bits that the task would upload."""
        return self._own(self._block.size).copy()

    @property
    def cycles(self) -> Floats:
        """The work of computing each task on its device."""
        return self._own(self._block.cycles).copy()

    @property
    def edge_cycles(self) -> Floats:
        """The node's work, if the task is uploaded."""
        return self._work.of("edge_cycles")

    @property
    def prepare_cycles(self) -> Floats:
        """The device's work before it can upload."""
        return self._work.of("prepare_cycles")

    @property
    def variant(self) -> Integers:
        """The variant that the sizes and energies are of: that of least cost by the deadline."""
        return np.zeros(self.shape, np.int16)

    @property
    def quality(self) -> Floats:
        """The quality of that variant's answer, from 0 to 1."""
        return np.ones(self.shape)

    @property
    def any_submitted(self) -> bool:
        """Whether a process submitted any of the tasks."""
        return self._block.tasks.any_submitted

    @property
    def gain(self) -> Floats:
        """The channel's power gain in this slot, h, to the best access point."""
        return self._own(self._block.gain)

    @property
    def gain_quantile(self) -> Floats:
        """Where the gain lies in the device's own law: exactly uniform, even if it is quantised."""
        return self._own(self._block.quantile)

    @property
    def mean_gain(self) -> Floats:
        """The mean of the gain, where the device is now."""
        return self._own(self._block.prices.mean_gain)

    @property
    def bandwidth(self) -> Floats:
        """The device's bandwidth, W. Under `sharing: equal` it changes as devices come and go."""
        return read_only(self._prices.bandwidth)

    @property
    def node(self) -> Integers:
        """The node that the device is attached to, or -1 while it is absent."""
        return self._own(self._block.node)

    @property
    def local_energy(self) -> Floats:
        """The joules of computing each task so that it finishes just at its deadline."""
        return self._own(self._block.local_energy)

    @property
    def offload_energy(self) -> Floats:
        """The joules of offloading each task so that it finishes just at its deadline."""
        return self._own(self._block.offload_energy)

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
        return self._prices.apply(price_loops.airtime, self._work, self.deadline, self.gain)

    def price_local(self, duration: ArrayLike) -> Floats:
        """The energy of computing each task in a shorter time."""
        return self._in_time(self._prices.local(self._work, duration), duration)

    def price_offload(
        self, duration: ArrayLike, *, band: ArrayLike | None = None, share: ArrayLike | None = None
    ) -> Floats:
        """The energy of an offload in a shorter time, on part of the band, or of part of a task."""
        energy = self._prices.offload(self._work, duration, self.gain, share, band)
        if share is not None:
            split = (np.asarray(share) > 0) & (np.asarray(share) < 1)
            energy[split & ~self._run.context.divisible[self.type]] = np.inf
        return self._in_time(energy, duration)

    def price_fake(self, task_type: ArrayLike) -> Floats:
        """The energy of a fake of the given types, which has the whole slot."""
        energy = self._prices.fake(self._prices.fake_types(task_type, self.shape), self.gain)
        return self._affordable(energy, self._prices.slot)

    def fake_airtime(self, task_type: ArrayLike, duration: ArrayLike) -> Floats:
        """The `fake_duration` that has a fake answered within a duration, at the mean gain.

        It is infinite where p_max would not carry the fake.
        """
        return self._prices.fake_airtime(self._prices.fake_types(task_type, self.shape), duration)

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
        """Like `best_local`, for an offload. In both, a weight on energy below 0 counts as 0."""
        return self._best_timing(1.0, energy_weight, time_weight, min_energy, max_energy)

    def best_split(self) -> BestShare:
        """The share to upload that takes the least energy by the deadline."""
        divisible = self._run.context.divisible[self.type]
        best = self._prices.apply(best_shares, self._work, self.deadline, self.gain, divisible)
        return BestShare(best[0], self._affordable(best[1], self.deadline))

    def best_variant(
        self, duration: ArrayLike | None = None, share: ArrayLike | None = None
    ) -> Integers:
        """The variant that a decision with this duration and share gets, unless it names one."""
        return self.variant

    def as_variant(self, variant: ArrayLike) -> "Window":
        """This window with every task as some variant, which is impossible if its type lacks it."""
        self._variant_numbers(variant, 1)
        return self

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
        """For each node, the seconds of one core's work that it holds as this window starts."""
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
        """The jobs in each device's CPU queue, in order of service."""
        return self._now("cpu_queue").waiting(CPU)

    @property
    def radio_queue(self) -> Waiting:
        """The released uploads in each device's radio queue, in order of service."""
        return self._now("radio_queue").waiting(RADIO)

    @property
    def battery(self) -> Floats:
        """The level in joules, which is infinite without a battery."""
        return self._now("battery").battery()[0][None]

    @property
    def budget(self) -> Floats:
        """The joules of it that work can take in this slot."""
        return self._now("budget").battery()[1][None]

    @property
    def tail_left(self) -> Floats:
        """The seconds until the radio sleeps, if it sends nothing more. It is 0 if it is asleep."""
        return self._now("tail_left").tails_left()[None]

    @property
    def upload_counts(self) -> Integers:
        """Devices × types: the uploads, real or fake, that have started on the air so far."""
        return self._now("upload_counts").upload_counts()

    @property
    def offload_energy_now(self) -> Floats:
        """What an upload would add, where `offload_energy` is for a radio that sleeps."""
        left, context = self.tail_left, self._run.context
        awake = self._prices.awake().offload(self._work, self.deadline, self.gain)
        awake += context.tail_power * (context.tail - left).clip(0)
        return np.where(left > 0, self._affordable(awake, self.deadline), self.offload_energy)

    def record(self, name: str, value: ArrayLike) -> None:
        """Add one value, or one for each slot, to a time series of the policy's own."""
        count = 1 if np.size(value) == 1 else self.stop - self.start
        if np.size(value) != 1 and len(self.shape) == 1:
            raise ValueError(f"record takes one value for a window of lists, not {np.size(value)}")
        self._run.record(name, range(self.start, self.stop), as_grid(value, (count,), np.float64))

    @property
    def _prices(self) -> Prices:
        if self._own_prices is None:
            prices = self._block.prices
            self._own_prices = prices.of(self._own(prices.classes), self._own(prices.mean_gain))
        return self._own_prices

    @property
    def _work(self) -> Work:
        costs, position = self._block.tasks.work
        return Work(costs, self._own(position))

    @property
    def _waits(self) -> Flags:
        return self.deadline > self._prices.slot * ROUNDING

    def _best_timing(self, share: float, *terms: ArrayLike) -> BestDuration:
        # One array, since a call that is made in each slot pays for every argument.
        prices, (costs, position) = self._prices, self._work
        tasks = prices.classes, position, self.deadline, self.gain, prices.mean_gain
        lists = np.empty((11, *self.shape))
        for row, values in enumerate((*tasks, *terms, *self._supply())):
            lists[row] = values
        best_durations(prices.hardware, costs, prices.fading.table, share, lists.reshape(11, -1))
        return BestDuration(lists[0], lists[1])

    def _in_time(self, energy: Floats, duration: ArrayLike) -> Floats:
        duration = np.asarray(duration)
        in_time = (duration > 0) & (duration <= self.deadline * ROUNDING)
        return self._affordable(np.where(in_time, energy, np.inf), duration)

    def _supply(self) -> tuple[ArrayLike, ArrayLike]:
        """The levels and the budgets that prices respect."""
        return math.inf, math.inf

    def _variant_numbers(self, variant: ArrayLike, count: int) -> Integers:
        numbers = np.asarray(variant)
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= count)).any():
            raise ValueError(f"a variant must be an integer, 0 to {count - 1}")
        return as_grid(numbers, self.shape, np.int16)

    def _most_energy(self, duration: ArrayLike) -> Floats | None:
        """What a task may take, if there is a limit."""
        return None

    def _affordable(self, energy: Floats, duration: ArrayLike) -> Floats:
        return energy

    def _now(self, name: str) -> Present:
        if not self._one_slot:
            raise PluginError(
                f"window.{name} changes with each slot, so it needs windowed = False."
            )
        return self._run
