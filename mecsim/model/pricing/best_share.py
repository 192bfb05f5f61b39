"""The share of a task to upload, for the least energy by its deadline."""

import math
from typing import Any

import numpy as np

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, compiled, inlined, subroutine
from mecsim.model.pricing.price_loops import Priced, task_at
from mecsim.model.pricing.searches import GOLDEN, energy_of

_IMPOSSIBLE = 1e200


@compiled
def best_shares(priced: Any, deadline: Floats, gain: Floats, divisible: Floats) -> Floats:
    """Shares and energies. The energy is infinite where no share will do."""
    tasks, best = Priced(*priced), np.zeros((2, len(gain)))
    best[1] = math.inf
    for entry in range(len(gain)):
        if tasks.position[entry] >= 0:
            task, can_split = task_at(tasks, entry, gain[entry]), divisible[entry] > 0
            best[0, entry], best[1, entry] = _best_share(task, deadline[entry], can_split)
    return best


@inlined
def _best_share(task: Any, seconds: float, divisible: bool) -> tuple[float, float]:
    device, cycles = task.device, task.cost.local_cycles
    local, offload = energy_of(task, 0.0, seconds), energy_of(task, 1.0, seconds)
    best, least = (1.0, offload) if offload < local else (0.0, local)
    # The energy is convex for as long as the rest runs at one DVFS level.
    high = 1.0 if divisible and 0 < cycles < math.inf else 0.0
    for level in range(max(device.level_count, 1)):
        frequency = device.levels[level] if device.level_count else device.max_frequency
        low = max(1 - frequency * seconds / cycles, 0.0)
        if low < high:
            share, energy = _least_between(task, seconds, low, high)
            best, least = (share, energy) if energy < least else (best, least)
            high = low
    return best, least


@subroutine
def _least_between(task: Any, seconds: float, low: float, high: float) -> tuple[float, float]:
    """Golden-section search, from the smallest share, which is the likeliest to be carried."""
    best, least = low, _sloped_energy(task, seconds, low) if low else math.inf
    while high - low > 1e-6:
        far = high if high - best > best - low else low
        tried = best + GOLDEN * (far - best)
        energy = _sloped_energy(task, seconds, tried)
        if energy < least:
            least, best, tried = energy, tried, best
        low, high = (tried, high) if tried < best else (low, tried)
    return best, least if least < _IMPOSSIBLE else math.inf


@subroutine
def _sloped_energy(task: Any, seconds: float, share: float) -> float:
    """Where a share is impossible, a huge value that falls towards those that are not."""
    energy = energy_of(task, share, seconds)
    if energy < math.inf:
        return energy
    uploading = physics.offload_energy(
        task.device, task.cost, share, seconds, task.gain, task.mean, 1.0, task.law
    )
    return _IMPOSSIBLE * (2 - share if uploading < math.inf else 2 + share)
