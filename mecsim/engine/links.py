"""Each device's gain, slot by slot, and the node that it is attached to."""

import math

import numpy as np

from mecsim.engine.stages import Stage
from mecsim.engine.uniforms import Uniforms
from mecsim.engine.world import World
from mecsim.model.arrays import Floats, compiled, read_only
from mecsim.model.block import Channels
from mecsim.model.fading import Fading


class Links(Stage):
    """Devices that stay where they are."""

    def __init__(self, world: World) -> None:
        correlated = world.scenario.channel.correlation and world.scenario.channel.fading != "none"
        self._luck = (CorrelatedLuck if correlated else Luck)(world)
        self.attached = world.attached  # in the slots last drawn

    def steady_until(self, start: int) -> float:
        """The first slot after `start` in which a device may be somewhere else."""
        return math.inf

    def draw(self, world: World, slots: range) -> Channels:
        quantile, gain = self._faded(world, slots)
        gain *= world.mean_gains
        return Channels(read_only(gain), quantile, self.attached, world.prices)

    def _faded(self, world: World, slots: range) -> tuple[Floats, Floats]:
        """The quantiles, and the gains over their means."""
        quantile = self._luck.quantiles(world.prices.fading, len(slots))
        return read_only(quantile), world.prices.fading.at_quantile(quantile)


class Luck:
    """Where each gain falls in its law, independently of the slot before."""

    def __init__(self, world: World) -> None:
        self._uniforms, self._devices = Uniforms(world.stream("gain")), world.device_count

    def quantiles(self, fading: Fading, slots: int) -> Floats:
        return self._uniforms.draw((slots, self._devices))


class CorrelatedLuck(Luck):
    """The scattered part of each complex gain is a first-order autoregression."""

    def __init__(self, world: World) -> None:
        self._rng, self._devices = world.stream("scatter"), world.device_count
        self._correlation = world.scenario.channel.correlation
        self._scatter = np.empty((self._devices, 0, 2))

    def quantiles(self, fading: Fading, slots: int) -> Floats:
        if self._scatter.shape[1] != fading.access_points:
            self._scatter = self._rng.standard_normal((self._devices, fading.access_points, 2))
        best = _strongest(self._scatter, self._correlation, float(fading.direct), slots, self._rng)
        return np.minimum(fading.quantile_of(best), 1 - 2**-53)


@compiled
def _strongest(
    scatter: Floats, correlation: float, direct: float, slots: int, rng: np.random.Generator
) -> Floats:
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
