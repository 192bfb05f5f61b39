"""What an agent sees, does and is paid, for one device. Subclass `Interface` to change any."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Flags, Floats, Integers, compiled, in_place, inlined
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE

FEATURES = (
    *("task", "type", "deadline", "size", "cycles", "gain_quantile", "mean_gain"),
    *("can_compute", "can_offload", "local_energy", "offload_energy"),
    *("cpu_backlog", "radio_backlog", "battery", "node_backlog"),
)
_DECADES = 8  # of energy below a dropped task's cost, and of mean gain


class Interface:
    """The usual one: `FEATURES` in [0, 1], one of the three actions, and minus the cost."""

    observation_space: spaces.Space[Any] = spaces.Box(0, 1, (len(FEATURES),), np.float32)
    action_space: spaces.Space[Any] = spaces.Discrete(3)

    def setup(self, context: Context) -> None:
        """Prepare for an episode or a run. The spaces may be set here."""
        self.context = context
        self._scales = np.array(
            [
                max(deadlines[-1] for deadlines in context.deadlines),
                np.mean([cost.upload_bits for cost in context.costs]),
                np.mean([cost.local_cycles or cost.edge_cycles for cost in context.costs]) or 1,
                context.drop_cost.mean() or 1,
                max(context.type_count - 1, 1),
            ]
        )
        self._unit_gain = context.noise_power / context.max_power

    def observation(self, window: Window) -> NDArray[Any]:
        """A row for each device. It must be a new array, since the run moves on."""
        tasks = window.type, window.deadline, window.size, window.cycles
        channel = window.gain_quantile, window.mean_gain, self._unit_gain
        state = window.cpu_backlog, window.radio_backlog, window.battery
        at_node = window.node_backlogs, window.node
        prices = window.local_energy, window.offload_energy
        limits = self.context.battery_capacity, self._scales
        return _features(*tasks, *channel, *prices, *state, *at_node, *limits)

    def decision(self, window: Window, action: Any) -> Decision:
        """Turn the devices' actions into a decision. An impossible action drops the task."""
        action = np.asarray(action)
        if action.shape != window.shape[1:] or action.dtype.kind not in "iu":
            raise InputError(f"an action is {window.shape[1]} integers, not {action!r}.")
        chosen = np.empty(window.shape, np.int8)
        if not _possible(action, window.local_energy, window.offload_energy, chosen):
            raise InputError(f"each action is 0 (local), 1 (offload) or 2 (drop), not {action!r}.")
        return Decision(action=chosen)

    def reward(self, cost: Floats, window: Window) -> Floats:
        """Each device's reward, before scaling, from the joules booked to it in a window's slot."""
        return -cost


def action_masks(window: Window) -> Flags:
    """Devices × actions: which are possible. Where there is no task, only dropping is."""
    masks = np.ones((window.shape[1], 3), bool)
    masks[:, LOCAL] = window.local_energy[0] < np.inf
    masks[:, OFFLOAD] = window.offload_energy[0] < np.inf
    return masks


@in_place
def _possible(action: Integers, local: Floats, offload: Floats, chosen: Integers) -> bool:
    """Fill in each action, or a drop where it is impossible. Tell whether all are actions."""
    for device in range(len(action)):
        if not LOCAL <= action[device] <= DROP:
            return False
        energy = local[0, device] if action[device] == LOCAL else offload[0, device]
        chosen[0, device] = action[device] if energy < math.inf else DROP
    return True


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
