"""How often each device has a task, and of which types."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mecsim.model.jit.arrays import Floats, read_only

if TYPE_CHECKING:
    from mecsim.engine.world import World


def profiles_of(world: "World") -> Floats:
    """Devices × types."""
    if world.usage:
        return read_only(np.ascontiguousarray(world.usage.profiles[: world.device_count]))
    weights = np.array([task.weight for task in world.types.values()])
    concentration = (world.scenario.tasks.profiles.dirichlet or 1) * weights / weights.mean()
    return read_only(world.stream("profiles").dirichlet(concentration, world.device_count))


def arrival_probabilities_of(world: "World") -> Floats:
    if world.log:
        return read_only(
            np.bincount(world.log.device, minlength=world.device_count) / world.log.slots
        )

    def chance(*sections: Any) -> float:
        own = next(s for s in sections if (s.arrival_rate, s.arrival_probability) != (None, None))
        rate = own.arrival_rate
        return float(
            own.arrival_probability if rate is None else min(rate * world.scenario.slot, 1)
        )

    return world.by_device([chance(own, world.scenario.tasks) for own in world.classes.values()])
