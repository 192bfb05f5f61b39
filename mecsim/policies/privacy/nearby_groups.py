"""Groups of devices that are near each other, and the node that each group should use."""

import numpy as np

from mecsim.grouping import Method, group, quick_steps
from mecsim.grouping.neighbours import blocks
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.radio.coverage import Coverage
from mecsim.policies.privacy.weakest import Members

_BLOCK = 500  # devices that are grouped at once, so that the time grows only with their number
_NODES_TRIED = 8  # around a group's centre, besides its members' own


def group_by_place(
    context: Context, places: Floats, devices: Integers, method: Method, steps: int | None
) -> Integers:
    """Ten times the power counts as far apart as devices usually are from a node."""
    k, points, powers = context.privacy.k, places, context.max_power[devices]
    if np.ptp(powers):
        sites = context.network.position[context.node[devices]]
        usual = np.median(np.linalg.norm(places - sites, axis=1))
        points = np.column_stack([places, usual * np.log10(powers)])
    groups, used = np.empty(len(points), np.int64), 0
    for rows in blocks(points, np.arange(len(points)), max(_BLOCK, 4 * k), context.rng):
        effort = quick_steps(len(rows), k) if steps is None else steps
        size = min(k, len(rows))
        labels = group(points[rows], size, "squared", context.rng, method=method, steps=effort)
        groups[rows], used = used + labels, used + labels.max() + 1
    return groups


def nodes_for_weakest(
    coverage: Coverage, places: Floats, devices: Integers, powers: Floats, members: Members
) -> Integers:
    """By group, the node at which the least of its members' p_max × mean gain is highest."""
    centres = members.total(places) / members.sizes[:, None]
    firsts, last = members.firsts[:-1], members.sizes[:, None] - 1
    around = coverage.strongest(centres, devices[members.order[firsts]], _NODES_TRIED)[0]
    rows = members.order[firsts[:, None] + np.minimum(np.arange(last.max() + 1), last)]
    tried = np.hstack([around, coverage.best(places, devices)[rows]])
    signals = powers[:, None] * coverage.mean_gains(places, devices, tried[members.groups])
    return np.asarray(tried[np.arange(len(tried)), members.least(signals).argmax(axis=1)])
