"""When pseudonyms change. That is public, so observers know it."""

import math
from dataclasses import dataclass

import numpy as np

from mecsim.model.jit.arrays import Integers

_SAME_TIME = 1e-12


@dataclass(frozen=True, kw_only=True)
class Lives:
    """Slots are counted from the end of the warm-up, as observers count them."""

    period: float = math.inf  # in slots: all pseudonyms change at its multiples
    each_upload: bool = False
    renamed: bool = False  # by the policy, at times of its own
    warmup: int = 0  # in slots

    @property
    def change(self) -> bool:
        return self.each_upload or self.renamed or self.period < math.inf

    @property
    def are_timed(self) -> bool:
        """Whether the period's multiples are the only changes."""
        return self.period < math.inf and not self.renamed

    def start_of(self, slots: Integers, later: int = 0) -> Integers:
        """The first slot of the period that each slot is in, or of a later one."""
        if self.period == math.inf:
            return np.full_like(slots, -self.warmup)
        periods = np.floor((slots + self.warmup) / self.period * (1 + _SAME_TIME)) + later
        return np.asarray(np.ceil(periods * self.period * (1 - _SAME_TIME)) - self.warmup, np.int64)
