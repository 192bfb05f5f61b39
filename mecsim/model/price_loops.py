"""The physics, looped over arrays of rows × devices. `index` finds each task's row of `costs`."""

import math

import numpy as np

from mecsim.model import physics
from mecsim.model.arrays import Floats, Integers, Records, compiled, inlined

NOT_GIVEN = np.empty((0, 0))
NOT_GIVEN.flags.writeable = False


@inlined
def given(values: Floats, row: int, column: int, usual: float) -> float:
    """A cell of an optional array, where NaN too stands for the usual value."""
    value = values[row, column] if len(values) else math.nan
    return usual if math.isnan(value) else float(value)


@compiled
def local_energy(
    hardware: Records, classes: Integers, costs: Records, index: Integers, durations: Floats
) -> Floats:
    energy = np.empty(index.shape)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            device, cycles = hardware[classes[column]], costs[index[row, column]].local_cycles
            energy[row, column] = math.inf
            if index[row, column] >= 0:
                energy[row, column] = physics.local_energy(device, cycles, durations[row, column])
    return energy


@compiled
def local_time(
    hardware: Records, classes: Integers, costs: Records, index: Integers, durations: Floats
) -> Floats:
    """How long each task really takes, which at a DVFS level is less than its duration."""
    seconds = np.empty(index.shape)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            device, cycles = hardware[classes[column]], costs[index[row, column]].local_cycles
            needed = cycles / durations[row, column]
            seconds[row, column] = cycles / physics.frequency_for(device, needed)
    return seconds


@compiled
def offload_energy(
    hardware: Records,
    classes: Integers,
    costs: Records,
    index: Integers,
    durations: Floats,
    gains: Floats,
    shares: Floats,
    bands: Floats,
    mean_gain: Floats,
    law: Floats,
) -> Floats:
    energy = np.empty(index.shape)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            energy[row, column] = math.inf
            if index[row, column] >= 0:
                priced = physics.split_energy(
                    hardware[classes[column]],
                    costs[index[row, column]],
                    given(shares, row, column, 1.0),
                    durations[row, column],
                    gains[row, column],
                    mean_gain[column],
                    given(bands, row, column, 1.0),
                    law,
                )
                energy[row, column] = priced if priced < math.inf else math.inf  # never NaN
    return energy


@compiled
def time_set_aside(
    hardware: Records, classes: Integers, costs: Records, index: Integers, gains: Floats
) -> Floats:
    """The time between the end of each upload and the end of its duration."""
    seconds = np.empty(index.shape)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            device, cost = hardware[classes[column]], costs[index[row, column]]
            downloading = physics.download_time(device, cost.download_bits, gains[row, column])
            seconds[row, column] = downloading + physics.time_at_edge(device, cost.edge_cycles)
    return seconds


@compiled
def time_quickest_send(
    hardware: Records, classes: Integers, costs: Records, index: Integers, gains: Floats
) -> Floats:
    """The time to prepare at full frequency and upload at full power."""
    seconds = np.empty(index.shape)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            device, cost = hardware[classes[column]], costs[index[row, column]]
            rate = physics.rate_at(device, device.max_power, gains[row, column], 1.0)
            preparing = cost.prepare_cycles / device.max_frequency
            seconds[row, column] = preparing + cost.upload_bits / rate
    return seconds
