"""The law of the lowest of several gains, which is what a group in lockstep lives with."""

from dataclasses import dataclass

import numpy as np

from mecsim.model.jit.arrays import Floats
from mecsim.model.radio.fading import Fading


@dataclass(frozen=True, kw_only=True)
class Lowest(Fading):
    one: Fading
    count: int

    def _unrounded_at(self, quantile: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            own = -np.expm1(np.log1p(-quantile) / self.count)
        return self.one.at_quantile(own)

    def _one_below(self, gain: Floats) -> Floats:
        return 1 - (1 - self.one.chance_below(gain)) ** self.count
