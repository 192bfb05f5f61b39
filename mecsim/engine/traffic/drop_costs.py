"""E₀, the price of a task that is dropped or late."""

import numpy as np

from mecsim.engine.traffic.catalogue import Catalogue
from mecsim.model.jit.arrays import Floats, Records

_WAKINGS_FOR_A_DROP = 50


def drop_costs_of(catalogue: Catalogue, by_class: Records) -> Floats:
    """Classes × types: the paper's 10·κ·C·f_max² or, with no local run, ten dearest uploads."""
    hardware, costs = by_class[:, None], catalogue.dearest
    per_cycle = hardware["capacitance"] * hardware["max_frequency"] ** 2
    computing = per_cycle * costs["local_cycles"]
    radio = hardware["max_power"] + hardware["circuit_power"]
    uploading = per_cycle * costs["prepare_cycles"] + radio * catalogue.deadline_grid[:, -1]
    drop_costs: Floats = 10 * np.where(np.isfinite(costs["local_cycles"]), computing, uploading)
    # Or else dropping would be the cheap way to be private.
    np.maximum(drop_costs, _WAKINGS_FOR_A_DROP * hardware["waking_energy"], out=drop_costs)
    if variants := catalogue.variants:  # a missed task loses all of its quality
        drop_costs += variants.quality_weight * variants.listed
    for position, task in enumerate(catalogue.types.values()):
        for given in (catalogue.defaults.drop_cost, task.drop_cost):
            if given is not None:
                drop_costs[:, position] = given
    return drop_costs
