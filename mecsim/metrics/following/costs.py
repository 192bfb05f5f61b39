"""How unlikely it is that a new pseudonym continues a track, as a negative log-likelihood."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.metrics.following.dossiers import Files
from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place, inlined
from mecsim.model.plugins.uploads import Knowledge
from mecsim.model.pricing.prices import NONE

_REMEMBERED = 20  # uploads, of a track's earlier pseudonyms
_ALIKE = 0.01  # logarithms of rates that differ by less tell nothing
_IMPOSSIBLE = 1e4


class Habits(NamedTuple):
    """What the tracker learns from the pseudonyms themselves."""

    hazard: float  # of a change of node, in a slot
    spacing: float  # between neighbouring nodes, in metres
    scatter: float  # the variance of the logarithm of one pseudonym's rate
    overlap: int  # the slots for which an old pseudonym may still be heard
    lives_are_alike: bool  # so that their numbers of uploads can be compared


def spacing_of(sites: Floats) -> float:
    """The usual distance from a node to its nearest neighbour."""
    from scipy.spatial import KDTree

    distinct = np.unique(sites, axis=0)
    return float(np.median(KDTree(distinct).query(distinct, [2])[0])) if len(distinct) > 1 else 1


def habits_of(files: Files, knowledge: Knowledge, sites: Floats) -> Habits:
    own = files.dossiers
    moves, watched = len(files.stays.slot) - len(own), (own["last_slot"] - own["first_slot"]).sum()
    squares = (own["speed_squared"] - own["speed"] ** 2 / own["heard"]).sum()
    freedom = own["heard"].sum() - len(own)
    return Habits(
        # As if it had also watched one device move once in the whole run.
        hazard=float((moves + 1) / (watched + knowledge.slots)),
        spacing=float(spacing_of(sites)),
        scatter=float(max(squares, 0) / freedom if freedom else own["speed"].var()),
        overlap=knowledge.longest_deadline,
        lives_are_alike=not knowledge.lives.each_upload,
    )


@compiled
def link_costs(news: Integers, tracks: Integers, state: Any, sites: Floats, learnt: Any) -> Floats:
    """New pseudonyms × tracks. `state` has each track's last pseudonym and its counts of types."""
    (dossiers, types, lasts, memory), habits = state, Habits(*learnt)
    costs, kinds = np.empty((len(news), len(tracks))), types.shape[1]
    unseen = 0
    for track in tracks:
        unseen += lasts[track] == NONE
    for row, pseudonym in enumerate(news):
        new, count = dossiers[pseudonym], types[pseudonym].sum()
        roots = np.sqrt(types[pseudonym] / max(count, 1))
        for column, track in enumerate(tracks):
            if lasts[track] == NONE:  # any of those not yet heard may be at this node
                costs[row, column] = math.log1p(len(sites) / unseen)
                continue
            old, likeness = dossiers[lasts[track]], 0.0
            for kind in range(kinds):
                likeness += roots[kind] * memory[track, kind]
            # Hellinger's distance between two samples of one law gives a χ².
            known = memory[track, kinds]
            misfit = 8 * (1 - likeness) * count * known / max(count + known, 1)
            cost = _of_move(old, new, sites, habits) + _tempered(misfit, kinds)
            costs[row, column] = cost + _of_manner(old, new, habits)
    return costs


@in_place
def extend(news: Integers, tracks: Integers, state: Any, before: Integers) -> None:
    """A track's memory is the roots of its shares of the types, and then their weight."""
    _, types, lasts, memory = state
    kinds = types.shape[1]
    for link in range(len(news)):
        own, counts = memory[tracks[link]], types[news[link]]
        before[news[link]], lasts[tracks[link]] = lasts[tracks[link]], news[link]
        total = weight = min(own[kinds], _REMEMBERED)
        for kind in range(kinds):
            total += counts[kind]
        for kind in range(kinds):
            own[kind] = math.sqrt((weight * own[kind] ** 2 + counts[kind]) / max(total, 1))
        own[kinds] = total


@inlined
def _tempered(chi_squared: float, freedom: int) -> float:
    """Half of it while it is small. Real traffic strays further than independent draws would."""
    return freedom * math.log1p(max(chi_squared, 0.0) / freedom / 2)


@inlined
def _of_move(old: Any, new: Any, sites: Floats, habits: Habits) -> float:
    if old.last_slot >= new.born + habits.overlap:
        return _IMPOSSIBLE
    moves = habits.hazard * max(new.first_slot - old.last_slot, 1)
    if old.last_node == new.first_node:
        return math.log1p(moves)
    east, north = (
        sites[old.last_node, 0] - sites[new.first_node, 0],
        sites[old.last_node, 1] - sites[new.first_node, 1],
    )
    hops_squared = (east**2 + north**2) / habits.spacing**2
    return float(
        math.log(4 * (1 + 1 / moves) * (1 + moves)) + 2 * math.log1p(hops_squared / (1 + moves))
    )


@inlined
def _of_manner(old: Any, new: Any, habits: Habits) -> float:
    faster = old.speed / old.heard - new.speed / new.heard
    luck = habits.scatter * (1 / old.heard + 1 / new.heard) + _ALIKE**2
    busier = (math.sqrt(old.starts) - math.sqrt(new.starts)) * habits.lives_are_alike
    return _tempered(faster**2 / luck + 2 * busier**2, 2)
