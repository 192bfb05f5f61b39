"""What the searches over one task's duration and share have in common."""

import math
from typing import Any, NamedTuple

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, subroutine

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
