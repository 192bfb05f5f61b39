"""What plug-ins are told of a world."""

from collections.abc import Callable

import numpy as np

from mecsim.engine.world import World
from mecsim.inputs.schema.privacy import Privacy
from mecsim.model.jit.arrays import read_only
from mecsim.model.plugins.context import Context


def context_of(
    world: World, privacy: Privacy, rng: np.random.Generator, warn: Callable[[str], None]
) -> Context:
    scenario, layout, variants = world.scenario, world.layout, world.catalogue.variants
    return Context(
        slot=scenario.slot,
        slots=scenario.slots,
        warmup=world.measured_slots.start,
        step=scenario.first_slot(scenario.handover.step),
        privacy=privacy,
        edge=scenario.edge,
        handover=scenario.handover,
        rng=rng,
        warn=warn,
        type_names=tuple(world.types),
        costs=world.catalogue.costs,
        deadlines=world.catalogue.deadlines,
        sizes=world.catalogue.sizes,
        repeat_probability=scenario.tasks.repeat_probability,
        latency_weight=scenario.tasks.latency_weight,
        quality_weight=scenario.tasks.quality_weight,
        divisible=world.catalogue.divisible,
        graph_types=tuple(world.catalogue.graphs),
        sharing=scenario.channel.sharing,
        lasting_luck=scenario.lasting_luck,
        has_trace=world.uplinks is not None,
        network=world.network,
        device_class=read_only(world.device_class),
        profiles=world.profiles,
        arrival_probability=world.arrival_probability,
        mean_gain=world.mean_gains,
        node=world.attached,
        homes=world.homes,
        area=read_only(np.array([layout.low, layout.high])) if layout else None,
        battery_capacity=world.battery("capacity"),
        max_draw=world.battery("max_draw"),
        _prices=world.prices,
        _drop_cost=world.drop_costs,
        _variants=variants,
    )
