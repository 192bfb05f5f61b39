"""The features that every agent sees, each in [0, 1]."""

import math

import numpy as np
from numpy.typing import NDArray

from mecsim.model.jit.arrays import Floats, Integers, compiled, inlined
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE

FEATURES = (
    *("task", "type", "deadline", "size", "cycles", "gain_quantile", "mean_gain"),
    *("can_compute", "can_offload", "local_energy", "offload_energy"),
    *("cpu_backlog", "radio_backlog", "battery", "node_backlog"),
)
"""The names of the usual columns of an agent's observation, in order."""
_DECADES = 8  # of energy below a dropped task's cost, and of mean gain


def longest_deadline(context: Context) -> float:
    return float(max(deadlines[-1] for deadlines in context.deadlines))


class Features:
    """They keep the scales that the run starts with."""

    def __init__(self, context: Context) -> None:
        scales = [
            longest_deadline(context),
            np.mean([cost.upload_bits for cost in context.costs]),
            np.mean([cost.local_cycles or cost.edge_cycles for cost in context.costs]) or 1,
            context.drop_cost.mean() or 1,
            max(context.type_count - 1, 1),
        ]
        self._limits = context.battery_capacity, np.array(scales)
        self._unit_gain = context.noise_power / context.max_power

    def of(self, window: Window) -> NDArray[np.float32]:
        tasks = window.type, window.deadline, window.size, window.cycles
        channel = window.gain_quantile, window.mean_gain, self._unit_gain
        prices = window.local_energy, window.offload_energy
        state = window.cpu_backlog, window.radio_backlog, window.battery
        at_node = window.node_backlogs, window.node
        return _features(*tasks, *channel, *prices, *state, *at_node, *self._limits)


@inlined
def _squashed(value: float, usual: float) -> float:
    return value / (value + usual)


@inlined
def _in_decades(ratio: float) -> float:
    return min(max(1 + math.log10(ratio) / _DECADES, 0.0), 1.0)


@compiled
def _features(
    types: Integers,
    deadline: Floats,
    size: Floats,
    cycles: Floats,
    quantile: Floats,
    mean_gain: Floats,
    unit_gain: Floats,
    local: Floats,
    offload: Floats,
    cpu_backlog: Floats,
    radio_backlog: Floats,
    battery: Floats,
    node_backlog: Floats,
    node: Integers,
    capacity: Floats,
    scales: Floats,
) -> NDArray[np.float32]:
    longest, usual_size, usual_cycles, drop_cost, last_type = scales
    features = np.empty((types.shape[1], len(FEATURES)), np.float32)
    for device in range(types.shape[1]):
        task = 1.0 * (types[0, device] != NONE)
        values = (
            task,
            task * types[0, device] / last_type,
            task * min(deadline[0, device] / longest, 1.0),
            _squashed(size[0, device], usual_size),
            _squashed(cycles[0, device], usual_cycles),
            quantile[0, device],
            _in_decades(mean_gain[0, device] / unit_gain[device] / 1e6),
            1.0 * (local[0, device] < math.inf),
            1.0 * (offload[0, device] < math.inf),
            _in_decades(local[0, device] / drop_cost),
            _in_decades(offload[0, device] / drop_cost),
            _squashed(cpu_backlog[0, device], usual_cycles),
            _squashed(radio_backlog[0, device], usual_size),
            battery[0, device] / capacity[device] if capacity[device] < math.inf else 1.0,
            _squashed(node_backlog[node[0, device]], longest),
        )
        for position in range(len(FEATURES)):
            features[device, position] = values[position]
    return features
