"""What a plug-in may know about a run before any task arrives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from mecsim.inputs.schema.city import Handover
from mecsim.inputs.schema.edge import Edge
from mecsim.inputs.schema.privacy import Privacy
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.city import Network
from mecsim.model.plugins.device_links import Links
from mecsim.model.plugins.workload import CostRecord
from mecsim.model.pricing.prices import Prices, Work
from mecsim.model.pricing.variants import Options
from mecsim.model.radio.lowest_gain import Lowest

_LATTICE = (89, 55)  # neighbouring Fibonacci numbers spread points evenly over a square


class Variants(Protocol):
    @property
    def costs(self) -> tuple[tuple[CostRecord, ...], ...]: ...
    @property
    def menu(self) -> Records: ...
    @property
    def own_table(self) -> Records: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    """The devices, the task types and the channel as they are now. Arrays are read-only."""

    slot: float  # in seconds
    slots: int
    warmup: int  # the first slot that is measured
    step: int  # the slots in a handover step
    privacy: Privacy
    edge: Edge | None
    handover: Handover
    rng: np.random.Generator
    warn: Callable[[str], None]  # shows a message beside the results

    type_names: tuple[str, ...]
    costs: tuple[CostRecord, ...]  # by type
    deadlines: tuple[Floats, ...]  # by type: its equally likely deadlines
    sizes: tuple[Floats, ...]  # by type: the upper bounds of equally likely ranges of its bits
    repeat_probability: float
    latency_weight: float  # the cost of a second
    quality_weight: float = 0  # the cost of a whole loss of quality
    divisible: Flags  # by type
    graph_types: tuple[int, ...] = ()  # the types that are graphs of steps
    sharing: str  # how the band is shared: the value of `channel.sharing`
    lasting_luck: tuple[str, ...] = ()  # the keys that make a good or bad link outlast a slot
    has_trace: bool = False  # whether the gains replay a measured link
    network: Network

    device_class: Integers  # by device: its position in `devices.classes`
    profiles: Floats  # P, devices × types
    arrival_probability: Floats  # by device
    mean_gain: Floats  # by device, where it starts
    node: Integers  # by device: the one that it starts at, or would if it were present
    homes: Floats | None  # rows of x and y, which are NaN for a device that has none
    area: Floats | None = None  # in a city: its south-west and its north-east corner
    battery_capacity: Floats  # by device, and infinite without a battery
    max_draw: Floats  # by device: the most joules in one slot

    _prices: Prices
    _drop_cost: Floats  # classes × types
    _variants: Variants | None = None

    @property
    def device_count(self) -> int:
        return len(self.profiles)

    @property
    def type_count(self) -> int:
        return len(self.type_names)

    @cached_property
    def variants(self) -> tuple[tuple[CostRecord, ...], ...]:
        """By type, the ways to upload it. One that lists none has its cost record alone."""
        return self._variants.costs if self._variants else tuple((cost,) for cost in self.costs)

    @property
    def node_count(self) -> int:
        """The number of nodes. A cloud counts, as the last."""
        return len(self.network)

    @property
    def tasks_wait(self) -> bool:
        """Whether a task can outlive its slot."""
        return max(float(deadlines[-1]) for deadlines in self.deadlines) > self.slot * ROUNDING

    @cached_property
    def max_frequency(self) -> Floats:
        """By device: its CPU's highest frequency, f_max, in hertz."""
        return self._hardware("max_frequency")

    @cached_property
    def max_power(self) -> Floats:
        """By device: its highest transmit power, p_max, in watts."""
        return self._hardware("max_power")

    @cached_property
    def capacitance(self) -> Floats:
        """By device: κ. A cycle at the frequency f takes κ·f² joules."""
        return self._hardware("capacitance")

    @cached_property
    def circuit_power(self) -> Floats:
        """By device: the watts that its radio draws while it sends, besides the signal."""
        return self._hardware("circuit_power")

    @cached_property
    def receive_power(self) -> Floats:
        """By device: the watts that it draws while it downloads an answer."""
        return self._hardware("receive_power")

    @cached_property
    def downlink_power(self) -> Floats:
        """By device: the watts at which the node sends its answers."""
        return self._hardware("downlink_power")

    @cached_property
    def bandwidth(self) -> Floats:
        """By device: its bandwidth W in hertz, times `channel.efficiency`."""
        return self._hardware("bandwidth")

    @cached_property
    def noise_power(self) -> Floats:
        """By device: the watts of noise in its band, N₀·W."""
        return self._hardware("noise")

    @cached_property
    def min_snr(self) -> Floats:
        """By device: the signal-to-noise ratio below which no upload gets through."""
        return self._hardware("min_snr")

    @cached_property
    def max_snr(self) -> Floats:
        """By device: the signal-to-noise ratio above which an upload gets no faster."""
        return self._hardware("max_snr")

    @cached_property
    def has_modem(self) -> Flags:
        """Whether each device has a modem. Without one, its modem's values are 0."""
        return read_only(self._hardware("has_modem") > 0)

    @cached_property
    def promotion(self) -> Floats:
        """By device: the seconds that its modem takes to wake."""
        return self._hardware("promotion")

    @cached_property
    def tail(self) -> Floats:
        """By device: the seconds that its modem stays awake after it has sent."""
        return self._hardware("tail")

    @cached_property
    def tail_power(self) -> Floats:
        """By device: the watts that its modem draws during the tail."""
        return self._hardware("tail_power")

    @cached_property
    def bit_energy(self) -> Floats:
        """By device: the joules that its modem takes for each bit sent."""
        return self._hardware("bit_energy")

    @cached_property
    def waking_energy(self) -> Floats:
        """By device: the joules of one promotion and one whole tail."""
        return self._hardware("waking_energy")

    @cached_property
    def queue_margin(self) -> Floats:
        """The time that each device sets aside for waiting at a node and for the backhaul."""
        return self._hardware("queue_margin")

    @cached_property
    def seconds_per_edge_cycle(self) -> Floats:
        """The speed of service that each device counts on."""
        return self._hardware("seconds_per_edge_cycle")

    @cached_property
    def drop_cost(self) -> Floats:
        """Devices × types: the penalty E₀, in joules, for a task that is dropped or late."""
        return read_only(self._drop_cost[self.device_class])

    @cached_property
    def least_fake_gain(self) -> Floats:
        """Devices × types: the lowest gain at which a fake is possible."""
        work = self._prices.of_types(np.arange(self.type_count)[:, None])
        by_class = [
            self._prices.of_class(index).least_gain(work, self.slot, np.inf)[:, 0]
            for index in range(len(self._prices.hardware))
        ]
        return self._by_device(np.array(by_class))

    @cached_property
    def upload_shares(self) -> Floats:
        """U, devices × types: each type's expected share of a device's uploads under greedy."""
        kinds = self.first_alike_type()
        if len(set(kinds)) == 1:
            return self.profiles
        chances = {kind: self._greedy_upload_chance(kind) for kind in set(kinds)}
        uploads = self.profiles * np.column_stack([chances[kind] for kind in kinds])
        totals = uploads.sum(axis=1, keepdims=True)
        shares: Floats = np.divide(uploads, totals, out=self.profiles.copy(), where=totals > 0)
        return read_only(shares)

    def chance_below(self, gain: Floats) -> Floats:
        """The chance that each device's gain is less than its row of `gain`."""
        return self._prices.fading.chance_below(gain / self.mean_gain[:, None])

    def gain_at(self, device: int, quantiles: Floats) -> Floats:
        """A device's gain at some quantiles of its law."""
        gains: Floats = self.mean_gain[device] * self.relative_gain(quantiles)
        return gains

    def relative_gain(self, quantiles: Floats) -> Floats:
        """The gain over its mean at some quantiles, which is the same for every device."""
        return self._prices.fading.at_quantile(quantiles)

    def worst_of(self, count: int) -> "Context":
        """A copy in which the gain is distributed as the lowest of some independent gains."""
        fading = Lowest(1, None, one=self._prices.fading, count=count)
        return replace(self, _prices=replace(self._prices, fading=fading))

    def at(self, links: Links) -> "Context":
        """A copy with the devices that are present where `window.links` has them."""
        node = read_only(np.where(links.node < 0, self.node, links.node))
        prices = replace(links.prices, fading=self._prices.fading)
        return replace(self, node=node, mean_gain=links.mean_gain, _prices=prices)

    def price_local(self, device: int, task_type: int, durations: Floats) -> Floats:
        """What computing would take on one device, for each duration."""
        work = self._work(task_type, len(durations), 1)
        return self._prices.part(device).local(work, durations[:, None])[:, 0]

    def price_offload(
        self,
        device: int,
        task_type: int,
        durations: Floats,
        gains: Floats,
        variant: int | None = None,
    ) -> Floats:
        """What offloading would take on one device, durations × gains."""
        work = self._work(task_type, len(durations), len(gains))
        if variant is not None and variant not in range(count := len(self.variants[task_type])):
            raise IndexError(f"this type's variant must be 0 to {count - 1}, not {variant}")
        return self._offload(self._prices.part(device), work, durations[:, None], gains, variant)

    def first_alike_type(self) -> list[int]:
        """For each type, the first one with the same costs and deadlines."""
        firsts: dict[object, int] = {}
        traits = zip(self.variants, self.deadlines, self._drop_cost.T, strict=True)
        return [
            firsts.setdefault((cost, deadlines.tobytes(), drop_cost.tobytes()), position)
            for position, (cost, deadlines, drop_cost) in enumerate(traits)
        ]

    def _work(self, task_type: int, rows: int, columns: int) -> Work:
        if not 0 <= task_type < self.type_count:  # the compiled loops do not check
            raise IndexError(f"a task's type must be 0 to {self.type_count - 1}, not {task_type}")
        return self._prices.of_types(np.full((rows, columns), task_type))

    def _offload(
        self, prices: Prices, work: Work, seconds: Floats, gains: Floats, variant: int | None = None
    ) -> Floats:
        """As a given variant, or else as the one of least cost."""
        if not self._variants:
            return prices.offload(work, seconds, gains)
        own = Work(self._variants.own_table, work.position)
        options = Options(self._variants.menu, work.position, own)
        if variant is None:
            return options.least_costly(prices, seconds, gains)[1]
        return prices.offload(options.work(variant), seconds, gains)

    def _hardware(self, name: str) -> Floats:
        return self._by_device(self._prices.hardware[name])

    def _by_device(self, by_hardware: Floats) -> Floats:
        return read_only(by_hardware[self._prices.classes])

    def _has_a_choice(self, task_type: int) -> bool:
        losses = self._variants.menu["loss"][task_type] if self._variants else ()
        return bool(np.isfinite(losses).sum() > 1)

    def _greedy_upload_chance(self, task_type: int) -> Floats:
        deadlines = self.deadlines[task_type][:, None]
        if deadlines[-1] > self.slot * ROUNDING or self._has_a_choice(task_type):
            return self._sampled_upload_chance(task_type)
        work = self._work(task_type, *deadlines.shape)
        thresholds = []
        for index in range(len(self._prices.hardware)):
            prices = self._prices.of_class(index)
            thresholds.append(prices.least_gain(work, deadlines, prices.local(work, deadlines)))
        by_deadline = np.stack(thresholds, axis=1)
        missed = sum(self.chance_below(self._by_device(gains))[:, 0] for gains in by_deadline)
        return np.asarray(1 - missed / len(deadlines))

    def _sampled_upload_chance(self, task_type: int) -> Floats:
        """Over a lattice of deadlines and gains, since a long task's price needs the mean gain."""
        deadlines, steps = self.deadlines[task_type], np.arange(_LATTICE[0]) + 0.5
        durations = deadlines[(steps / len(steps) * len(deadlines)).astype(int), None]
        quantiles = steps * _LATTICE[1] / len(steps) % 1
        gains = np.outer(self.relative_gain(quantiles), self.mean_gain)
        work, prices = self._work(task_type, *gains.shape), self._prices
        cheaper = self._offload(prices, work, durations, gains) < prices.local(work, durations)
        return np.asarray(cheaper.mean(axis=0))
