"""What the defences share: groups within a cell, and warnings where their proofs stop."""

from typing import Any

import numpy as np

from mecsim.grouping import Method, group, quick_steps
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline

_DECADE_OF_GAIN = 2  # as far apart as two profiles with no type in common


def group_in_cells(
    context: Context,
    points: Floats,
    method: Method,
    steps: int | None,
    cost: Any = "l1",
    **terms: Any,
) -> Integers:
    """Group by a cost, never across nodes. A cell of fewer than k is one small group."""
    k, by_node = context.privacy.k, np.argsort(context.node, kind="stable")
    cells = np.split(by_node, np.flatnonzero(np.diff(context.node[by_node])) + 1)
    groups, used = np.empty(len(points), np.int64), 0
    for cell in cells:
        effort = quick_steps(len(cell), k) if steps is None else steps
        labels = group(
            points[cell], min(k, len(cell)), cost, context.rng, method=method, steps=effort, **terms
        )
        groups[cell], used = used + labels, used + labels.max() + 1
    if any(len(cell) < k for cell in cells):
        context.warn(
            f"some cells hold fewer than k = {k} devices, which hide only among each other. "
            "undersized_share counts them, and devices.csv gives each device's node and group."
        )
    return groups


def without_spare_members(context: Context, groups: Integers) -> Integers:
    """Make further groups of the members that others have beyond k, the strongest radios first.

    Among alike devices a grouping may be of any size, and each member wakes for all the others.
    """
    k, strength = context.privacy.k, context.max_power * context.mean_gain
    groups, order = groups.copy(), np.lexsort((strength, groups))
    place = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    spare = order[place >= k]
    for node in np.unique(context.node[spare]):
        own = spare[context.node[spare] == node]
        moved = own[np.argsort(-strength[own], kind="stable")][: len(own) // k * k]
        groups[moved] = groups.max() + 1 + np.arange(len(moved)) // k
    return groups


def radios_and_profiles(context: Context, profiles: Floats) -> Floats:
    """Points for grouping. A group sends as its weakest radio can, so like should join like."""
    strength = np.log10(context.max_power * context.mean_gain)
    return np.column_stack([profiles, _DECADE_OF_GAIN * strength])


def warn_of_gaps(
    outline: Outline,
    name: str,
    *,
    lockstep: bool = False,
    regroups: bool = False,
    advice: str = "Use unison with lockstep",
) -> None:
    """Warn of each part of the scenario that a defence does not hide."""
    scenario, memories = outline.scenario, outline.scenario.lasting_luck
    gaps = {
        "a member whose battery runs out falls silent and stands out": (
            scenario.devices.have_batteries
        ),
        "members that move apart are heard by different nodes, so the observer places can name "
        "them. Use unison or metronome with regroup": scenario.devices.move and not regroups,
        "on a band that is shared with sharing: active, a weak member may send less than the "
        f"others and stand out. {advice}": scenario.channel.sharing == "active" and not lockstep,
        "its proof needs luck that is independent from slot to slot. With "
        f"{' and '.join(memories)}, a member's luck lasts, and an observer can link its uploads "
        f"by it. {advice}": memories and not lockstep,
    }
    for gap, applies in gaps.items():
        if applies and outline.privacy.k > 1:
            outline.warn(f"{name}: {gap}.")
