"""The one door to the mean gain between a place and a node."""

import math
from dataclasses import dataclass

import numpy as np

from mecsim.inputs.schema import units
from mecsim.inputs.schema.sections import Channel
from mecsim.model.jit.arrays import Floats, inlined, read_only

NEAREST = 1.0  # metres: in a city, the path loss holds from here on


@dataclass(frozen=True)
class PowerLaw:
    """g₀·d^(−θ)."""

    reference_gain: float
    exponent: float

    def mean_gain(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            gains: Floats = self.reference_gain * distances**-self.exponent
        return read_only(gains.clip(units.SMALLEST, units.LARGEST, out=gains))

    def nearer_by(self, gain_ratio: float) -> float:
        """The ratio of distances at which the mean gain is higher by a ratio."""
        return math.exp(-math.log(gain_ratio) / self.exponent)


def propagation_of(channel: Channel) -> PowerLaw:
    return PowerLaw(channel.reference_gain, channel.path_loss_exponent)


@inlined
def distance(east: float, north: float) -> float:
    """From how far a place is east and north of a node."""
    return max(math.sqrt(east * east + north * north), NEAREST)
