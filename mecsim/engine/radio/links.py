"""Draws each block's channels: where the devices are attached, and their luck."""

import math
from copy import deepcopy

import numpy as np

from mecsim.engine.radio.channels import Channels, CorrelatedChannels, TracedChannels, Whereabouts
from mecsim.engine.stages import CELLS_AT_ONCE, Stage
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, compiled
from mecsim.model.pricing.prices import Prices
from mecsim.model.radio.fading import Fading


class Links(Stage):
    """Devices that stay where they are."""

    moves = False
    moves_when_asked = False  # and for no other reason

    def __init__(self, world: World) -> None:
        channel, self._devices = world.scenario.channel, world.device_count
        self._uplinks = world.uplinks
        fades = channel.fading != "none" and not self._uplinks
        self._correlation = channel.correlation if fades else 0
        self._luck = Uniforms(world.stream("gain"), self._devices)
        self._rng = world.stream("scatter")
        self._scatter = np.empty((self._devices, 0, 2))
        self._world: World | None = None
        self.attached = world.attached_if_present  # in the last slot drawn
        self.channels: Channels  # of the slots last drawn

    def furthest(self, world: World, start: int) -> float:
        return start + CELLS_AT_ONCE // self._devices if self._correlation else math.inf

    def next_move(self, start: int) -> float:
        """The first slot after `start` in which a device may be somewhere else."""
        return math.inf

    def step_after(self, start: int) -> float:
        """The first slot after `start` in which a device could change its node, if it asked to."""
        return math.inf

    def keep_stepping(self, start: int) -> None:
        """Get ready for a policy that attaches devices from some slot on."""

    def attach(self, cells: Cells, nodes: Integers) -> None:
        """There is only the one node."""

    def draw(self, world: World, slots: range) -> None:
        """Set `channels` for the next slots."""
        if world is not self._world or self._correlation:
            prices, self._world = world.prices, world
            where = Whereabouts(self.attached[None], prices.classes[None], prices.mean_gain[None])
            self._open(prices, where, slots)

    def foreseen(self, slots: range) -> Channels:
        """The next slots' channels if nobody moved. Asking changes nothing."""
        if not isinstance(self.channels, CorrelatedChannels):
            return self.channels
        fading, luck = self.channels.prices_in(slots.start).fading, (self._scatter, self._rng)
        return self.channels.during(slots, self._correlated(fading, slots, *deepcopy(luck)))

    def _open(self, prices: Prices, where: Whereabouts, slots: range) -> None:
        if self._uplinks:
            self.channels = TracedChannels(prices, where, self._luck, self._uplinks)
            return
        if not self._correlation:
            self.channels = Channels(prices, where, self._luck)
            return
        fading = prices.fading
        if self._scatter.shape[1] != fading.access_points:
            self._scatter = self._rng.standard_normal((self._devices, fading.access_points, 2))
        quantiles = self._correlated(fading, slots, self._scatter, self._rng)
        self.channels = CorrelatedChannels(prices, where, self._luck, slots, quantiles)

    def _correlated(
        self, fading: Fading, slots: range, scatter: Floats, rng: np.random.Generator
    ) -> Floats:
        terms = self._correlation, float(fading.direct), len(slots), rng
        return np.minimum(fading.quantile_of(_strongest(scatter, *terms)), 1 - 2**-53)


@compiled
def _strongest(
    scatter: Floats, correlation: float, direct: float, slots: int, rng: np.random.Generator
) -> Floats:
    """The scattered part of each complex gain is a first-order autoregression."""
    best = np.zeros((slots, len(scatter)))
    fresh, spread = math.sqrt(1 - correlation**2), math.sqrt((1 - direct) / 2)
    for row in range(slots):
        for device, point in np.ndindex(scatter.shape[:2]):
            parts = scatter[device, point]
            parts[0] = correlation * parts[0] + fresh * rng.standard_normal()
            parts[1] = correlation * parts[1] + fresh * rng.standard_normal()
            power = (math.sqrt(direct) + spread * parts[0]) ** 2 + (spread * parts[1]) ** 2
            best[row, device] = max(best[row, device], power)
    return best
