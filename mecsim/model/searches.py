"""What the searches over one task's duration and share have in common."""

import math
from typing import Any, NamedTuple

from mecsim.model import physics
from mecsim.model.arrays import Floats, subroutine

GOLDEN = (3 - math.sqrt(5)) / 2


class Task(NamedTuple):
    """All that its price depends on."""

    device: Any
    cost: Any
    gain: float
    mean: float
    law: Floats


@subroutine
def energy_of(task: Any, share: float, seconds: float) -> float:
    energy = physics.split_energy(
        task.device, task.cost, share, seconds, task.gain, task.mean, 1.0, task.law
    )
    return energy if energy < math.inf else math.inf  # never NaN


@subroutine
def efficient_rate(overhead: float) -> float:
    """The x that minimises (eˣ − 1 + overhead)/x: the nats a second and hertz at which a bit is
    cheapest, if being on the air costs as much as a signal-to-noise ratio of `overhead`."""
    rate = math.sqrt(2 * overhead)
    if overhead < 1e-10:
        return rate
    if overhead > 1:  # near 1 + W((overhead − 1)/e)
        logarithm = math.log1p((overhead - 1) / math.e)
        rate = 1 + logarithm * (1 - math.log1p(logarithm) / (2 + logarithm))
    for _ in range(10):  # Newton's method
        shrunk = math.exp(-rate)
        step = (rate - 1 + shrunk * (1 - overhead)) / rate
        rate -= step
        if abs(step) < 1e-4 * rate:
            break
    return rate
