"""The physics, looped over lists. Each loop gets the fields of `Priced` as a plain tuple, since
Numba takes several times as long to recognise a named one."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, inlined, spliced
from mecsim.model.pricing.searches import Task

NOT_GIVEN = np.empty(0)
NOT_GIVEN.flags.writeable = False


class Priced(NamedTuple):
    """Some tasks and their devices."""

    hardware: Records
    classes: Integers  # by entry: its row of `hardware`
    costs: Records
    position: Integers  # by entry: its row of `costs`, or NONE
    mean_gain: Floats  # by entry
    law: Floats


@inlined
def given(values: Floats, entry: int, usual: float) -> float:
    """An entry of an optional list, where NaN too stands for the usual value."""
    value = values[entry] if len(values) else math.nan
    return usual if math.isnan(value) else float(value)


@spliced
def task_at(tasks: Priced, entry: int, gain: float) -> Task:
    device, cost = tasks.hardware[tasks.classes[entry]], tasks.costs[tasks.position[entry]]
    return Task(device, cost, gain, tasks.mean_gain[entry], tasks.law)


@compiled
def local_energy(priced: Any, durations: Floats) -> Floats:
    tasks, energy = Priced(*priced), np.full(len(durations), math.inf)
    for entry, seconds in enumerate(durations):
        if tasks.position[entry] >= 0:
            task = task_at(tasks, entry, 0.0)
            energy[entry] = physics.local_energy(task.device, task.cost.local_cycles, seconds)
    return energy


@compiled
def local_time(priced: Any, durations: Floats) -> Floats:
    """How long each task really takes, which at a DVFS level is less than its duration."""
    tasks, seconds = Priced(*priced), np.empty(len(durations))
    for entry, duration in enumerate(durations):
        task = task_at(tasks, entry, 0.0)
        cycles = task.cost.local_cycles
        seconds[entry] = cycles / physics.frequency_for(task.device, cycles / duration)
    return seconds


@compiled
def offload_energy(
    priced: Any, durations: Floats, gains: Floats, shares: Floats, bands: Floats
) -> Floats:
    tasks, energy = Priced(*priced), np.full(len(gains), math.inf)
    for entry, seconds in enumerate(durations):
        if tasks.position[entry] >= 0:
            device, cost, gain, mean, law = task_at(tasks, entry, gains[entry])
            share, band = given(shares, entry, 1.0), given(bands, entry, 1.0)
            price = physics.split_energy(device, cost, share, seconds, gain, mean, band, law)
            energy[entry] = price if price < math.inf else math.inf  # never NaN
    return energy


@compiled
def airtime(priced: Any, durations: Floats, gains: Floats) -> Floats:
    """The seconds of sending within each duration."""
    tasks, seconds = Priced(*priced), np.zeros(len(gains))
    for entry, duration in enumerate(durations):
        if tasks.position[entry] >= 0:
            device, cost, gain, mean, _ = task_at(tasks, entry, gains[entry])
            uploading = physics.plan_offload(device, cost, 1.0, duration, gain, mean, 1.0)[1]
            sending = physics.sending_time(device, cost.upload_bits, uploading, gain, 1.0)
            seconds[entry] = sending if sending > 0 else 0.0
    return seconds


@compiled
def time_set_aside(priced: Any, gains: Floats) -> Floats:
    """The time between the end of each upload and the end of its duration."""
    tasks, seconds = Priced(*priced), np.empty(len(gains))
    for entry in range(len(gains)):
        device, cost, gain, _, _ = task_at(tasks, entry, gains[entry])
        downloading = physics.download_time(device, cost.download_bits, gain)
        seconds[entry] = downloading + physics.time_at_edge(device, cost.edge_cycles)
    return seconds


@compiled
def time_quickest_send(priced: Any, gains: Floats) -> Floats:
    """The time to prepare at full frequency, to wake, and to upload at full power."""
    tasks, seconds = Priced(*priced), np.empty(len(gains))
    for entry in range(len(gains)):
        device, cost, gain, _, _ = task_at(tasks, entry, gains[entry])
        rate = physics.rate_at(device, device.max_power, gain, 1.0)
        seconds[entry] = cost.prepare_cycles / device.max_frequency + cost.upload_bits / rate
        seconds[entry] += device.promotion
    return seconds
