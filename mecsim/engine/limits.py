"""Refuses a world that is too large, or that leaves nothing to measure."""

import math

from mecsim.engine.world import World
from mecsim.inputs.datasets.usage import MAX_CELLS

MAX_OPEN_TASKS = 20_000_000  # devices × the slots for which a task can stay open
MAX_CORE_PLACES = 20_000_000  # nodes × the cores of the largest
MAX_CORRELATED_LINKS = 10_000_000  # devices × access points


def check_sizes(world: World) -> None:
    scenario, devices, types = world.scenario, world.device_count, len(world.types)
    refuse = scenario.origin.error
    if devices * types > MAX_CELLS:
        problem = f"{devices:,} devices × {types} types is more than the limit of {MAX_CELLS:,}"
        raise refuse(("devices", "count"), problem)
    if not world.measured_slots:
        problem = f"this leaves nothing of a run of {scenario.slots * scenario.slot:g} s"
        raise refuse(("warmup",), f"{problem}. It is a part of the run, so raise slots")
    channel = scenario.channel
    if channel.correlation and devices * channel.access_points > MAX_CORRELATED_LINKS:
        problem = f"devices × access points is above the limit of {MAX_CORRELATED_LINKS:,}"
        raise refuse(("channel", "correlation"), problem)


def check_deadlines(world: World) -> None:
    """A workload may set a deadline, so check again once it is measured."""
    slots, devices = world.longest_deadline_slots, world.device_count
    if slots * devices > MAX_OPEN_TASKS:
        problem = (
            f"a deadline of {slots:,} slots × {devices:,} devices is above the limit of "
            f"{MAX_OPEN_TASKS:,} open tasks. Shorten the deadline or lengthen slot"
        )
        raise world.scenario.origin.error(("tasks", "deadline"), problem)


def check_nodes(world: World) -> None:
    """An event may add cores, so check again after each."""
    cores = world.network.cores
    if len(cores) * cores.max(where=cores < math.inf, initial=0) > MAX_CORE_PLACES:
        problem = f"nodes × the most cores of any is above the limit of {MAX_CORE_PLACES:,}"
        raise world.scenario.origin.error(("nodes",), problem)
