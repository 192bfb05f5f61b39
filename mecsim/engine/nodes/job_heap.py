"""Jobs in order of urgency: skew heaps that share one pool, and can give up any member."""

from typing import Any

import numpy as np

from mecsim.engine.pool import END
from mecsim.model.jit.arrays import Records, inlined, subroutine

# A job's place in a heap, and in the list of the real jobs that wait.
PLACE = np.dtype(
    [
        *((name, "f8") for name in ("rank", "key", "tie")),  # the lowest comes first
        *((name, "i4") for name in ("left", "right", "parent", "previous", "next", "node")),
    ],
    align=True,
)


@inlined
def _before(one: Any, other: Any) -> bool:
    if one.rank != other.rank:
        return bool(one.rank < other.rank)
    return bool(one.key < other.key if one.key != other.key else one.tie < other.tie)


@subroutine
def _merged(places: Records, one: int, other: int) -> int:
    top = parent = END
    while one != END or other != END:
        if one == END or (other != END and _before(places[other], places[one])):
            one, other = other, one
        places[one].parent = parent
        if parent == END:
            top = one
        else:
            places[parent].left = one
        if other == END:
            break
        parent, place = one, places[one]
        one, place.right = place.right, place.left
    return top


@inlined
def push(places: Records, top: int, member: int) -> int:
    """Return the heap's new top."""
    places[member].left = places[member].right = END
    return _merged(places, top, member)


@inlined
def remove(places: Records, top: int, member: int) -> int:
    """Return the heap's new top."""
    parent = places[member].parent
    rest = _merged(places, places[member].left, places[member].right)
    if parent == END:
        return rest
    if rest != END:
        places[rest].parent = parent
    if places[parent].left == member:
        places[parent].left = rest
    else:
        places[parent].right = rest
    return top
