"""Gives each task a variant: the least costly as it is quoted, and then the policy's own.

A variant is only a row of costs, so nothing from the devices on knows of them.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mecsim.engine.orders.ranges import impossible
from mecsim.engine.traffic.catalogue import Catalogue
from mecsim.model.block import Block, Channels, Chosen, Tasks
from mecsim.model.jit.arrays import read_only
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import OFFLOAD
from mecsim.model.pricing.prices import NONE, Work
from mecsim.model.pricing.variants import Options


def quoted(catalogue: Catalogue, tasks: Tasks, channels: Channels) -> Block:
    """In place of `Block.quoted`."""
    assert catalogue.variants
    own, position = tasks.as_drawn
    if not catalogue.varies:  # the first rows are then the types', which hold their usual variants
        own = np.concatenate([catalogue.variants.own_table, own[len(catalogue.types) :]])
    options = Options(catalogue.variants.menu, tasks.type, Work(own, position))
    gain, _, prices = gains = channels.gains(tasks.cells)
    variant, offload = options.least_costly(prices, tasks.deadline, gain)
    tasks = replace(tasks, work=options.work(variant), chosen=Chosen(options, variant))
    local = prices.local(tasks.work, tasks.deadline)
    return Block(tasks, channels, *gains, read_only(local), read_only(offload))


def take_from(given: dict[str, Any], part: Block, context: Context) -> Block:
    """Remove and check the variants, give them to the tasks, and quote those that differ."""
    asked, tasks = given.pop("variant"), part.tasks
    uploads = (given["action"] == OFFLOAD) & (tasks.type != NONE)
    usual = tasks.chosen.variant if tasks.chosen else 0
    entries = np.flatnonzero(uploads & (asked != usual) & (asked != NONE) & ~np.isnan(asked))
    if not len(entries):
        return part
    asked, types = asked[entries], tasks.type[entries]
    width = tasks.chosen.options.menu.shape[1] if tasks.chosen else 1
    variant = asked.clip(0, width - 1).astype(np.int16)
    is_known = variant == asked
    if tasks.chosen:
        is_known &= tasks.chosen.options.menu["loss"][types, variant] < math.inf
    if not is_known.all():
        fault = int(is_known.argmin())
        raise impossible(part.cells, entries[fault], _why_not(asked[fault], types[fault], context))
    assert tasks.chosen
    work = tasks.chosen.options.part(entries).work(variant)
    tasks.chosen.variant[entries] = variant
    tasks.work.costs[tasks.work.position[entries]] = work.costs[:-1]
    offload, prices = part.offload_energy.copy(), part.prices.part(entries)
    offload[entries] = prices.offload(work, tasks.deadline[entries], part.gain[entries])
    return replace(part, offload_energy=read_only(offload))


def _why_not(variant: float, task_type: int, context: Context) -> str:
    name, count = context.type_names[task_type], len(context.variants[task_type])
    if variant in range(count):
        return f"the policy has fixed another variant of type '{name}' than {variant:g}"
    known = f"They are numbered 0 to {count - 1}" if count > 1 else "The only one is 0"
    return f"type '{name}' has no variant {variant:g}. {known}"
