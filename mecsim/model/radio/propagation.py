"""The default law of the mean gain, which is a power of distance."""

import math

import numpy as np

from mecsim.inputs.schema import units
from mecsim.inputs.schema.channel import Channel
from mecsim.model.jit.arrays import Floats, inlined, read_only
from mecsim.model.plugins.propagation import NEAREST, Propagation, RadioLinks, Scene

__all__ = ["NEAREST", "PowerLaw", "distance", "gain_at", "nearer_by"]


class PowerLaw(Propagation):
    """g₀·d^(−θ), with `channel.reference_gain` and `channel.path_loss_exponent`."""

    def setup(self, scene: Scene) -> None:
        self._channel = scene.channel

    def mean_gain(self, links: RadioLinks) -> Floats:
        return np.minimum(gain_at(self._channel, links.distance), 1)


def gain_at(channel: Channel, distances: Floats) -> Floats:
    with np.errstate(over="ignore"):
        gains: Floats = channel.reference_gain * distances**-channel.path_loss_exponent
    return read_only(gains.clip(units.SMALLEST, units.LARGEST, out=gains))


def nearer_by(channel: Channel, gain_ratio: float) -> float:
    """The ratio of distances at which the mean gain is higher by a ratio."""
    return math.exp(-math.log(gain_ratio) / channel.path_loss_exponent)


@inlined
def distance(east: float, north: float) -> float:
    """From how far a place is east and north of a node."""
    return max(math.sqrt(east * east + north * north), NEAREST)
