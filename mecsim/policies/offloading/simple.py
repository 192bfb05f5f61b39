"""Policies that give no thought to privacy."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.schema.units import SMALLEST
from mecsim.model.graphs.placement import Placement
from mecsim.model.jit.arrays import Floats, Integers, compiled
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.graph_task import GraphTask
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.policies.blind_spots import warn_of_longer_deadlines
from mecsim.policies.named_variant import NamedVariant
from mecsim.policies.offloading.heft import earliest_finish
from mecsim.policies.offloading.least_energy import least_energy


def lower_of(local: Floats, offload: Floats) -> Integers:
    """Choose the option with the lower value, local on a tie, and drop if both are infinite."""
    return _lower_of(local.reshape(-1), offload.reshape(-1)).reshape(local.shape)


@compiled
def _lower_of(local: Floats, offload: Floats) -> Integers:
    action = np.empty(len(local), np.int8)
    for entry in range(len(local)):
        stay = LOCAL if local[entry] < np.inf else DROP
        action[entry] = OFFLOAD if offload[entry] < local[entry] else stay
    return action


def have_batteries(context: Context) -> bool:
    """If so, only a window of one slot has prices that respect the level."""
    return bool(np.isfinite(context.battery_capacity).any())


def may_outspend(context: Context) -> bool:
    """Whether the variant of least cost can be too dear for a battery, while another is not."""
    return bool(context.quality_weight) and have_batteries(context)


def require_one_slot_tasks(outline: Outline, policy: str) -> None:
    if outline.tasks_wait:
        raise InputError(
            f"{policy} plans one slot at a time, so no deadline may be longer than a slot. "
            "Shorten tasks.deadline or lengthen slot"
        )


def _if_possible(energy: Floats, value: Floats) -> Floats:
    return np.where(np.isfinite(energy), value, np.inf)


class Local(Policy):
    """Never uploads."""

    windowed = takes_lists = True

    def decide(self, window: Window) -> Decision:
        return Decision(action=np.where(np.isfinite(window.local_energy), LOCAL, DROP))


class Offload(NamedVariant):
    """Never computes."""

    windowed = takes_lists = True

    def setup(self, context: Context) -> None:
        if may_outspend(context):
            self.windowed = False

    def decide(self, window: Window) -> Decision:
        return Decision(action=np.where(np.isfinite(window.offload_energy), OFFLOAD, DROP))


class Greedy(NamedVariant):
    """Takes the option with the least energy, and drops only when there is none."""

    windowed = takes_lists = True

    def setup(self, context: Context) -> None:
        if may_outspend(context):
            self.windowed = False

    def decide(self, window: Window) -> Decision:
        return Decision(action=lower_of(window.local_energy, window.offload_energy))

    def place(self, task: GraphTask) -> Placement | None:
        if type(self).decide is not Greedy.decide:  # a subclass's own choice must count
            return super().place(task)
        placement, energy = least_energy(task.flow, task.prices, task.deadline)
        return placement if energy <= task.battery * ROUNDING else None


class Random(Policy):
    """Tosses a coin where both options are possible."""

    windowed = True

    def setup(self, context: Context) -> None:
        self.rng = context.rng
        self.windowed &= not have_batteries(context)

    def decide(self, window: Window) -> Decision:
        toss = self.rng.random(window.shape)
        local = _if_possible(window.local_energy, toss)
        return Decision(action=lower_of(local, _if_possible(window.offload_energy, 1 - toss)))


@dataclass
class Fastest(Policy):
    """Finishes soonest, at full frequency or power, or as near as the battery allows."""

    only: Literal["local", "offload"] | None = None
    _settings: tuple[Floats | None, Floats | None] = field(default=(None, None), init=False)

    windowed = takes_lists = True

    def setup(self, context: Context) -> None:
        self.windowed &= not have_batteries(context)
        self._context, self.steers_drain = context, context.tasks_wait
        self.takes_lists &= not context.tasks_wait
        if context.tasks_wait:  # the pace alone would ease off in a good slot
            flat_out = np.where(np.isfinite(context.battery_capacity), np.nan, 1)
            self._settings = flat_out * context.max_frequency, flat_out * context.max_power

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        local = offload = np.full(window.shape, np.inf)
        # An estimate may overrun the deadline of a task that is still worth trying.
        latest = window.deadline * ROUNDING
        if self.only != "offload":
            local = _if_possible(window.local_energy, np.minimum(window.shortest_local, latest))
        if self.only != "local":
            shortest = np.minimum(window.shortest_offload, latest)
            offload = _if_possible(window.offload_energy, shortest)
        return Decision(
            action=lower_of(local, offload),
            duration=np.clip(np.minimum(local, offload), SMALLEST, window.deadline),
            frequency=self._settings[0],
            power=self._settings[1],
        )


class Heft(Fastest):
    """Places each graph for the earliest finish, and takes any other task as `Fastest` does."""

    def place(self, task: GraphTask) -> Placement | None:
        return super().place(task) if self.only else earliest_finish(task.flow, task.prices)
