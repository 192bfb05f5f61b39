"""Records that come and go in any order. Those that are free form a list, by their `next`."""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Records, inlined

END = -1
USAGE = [(name, "i8") for name in ("spare", "used", "held")]  # `spare` starts as END


def with_room(pool: Records, usage: Any, needed: int) -> Records:
    """The room is only reserved: memory that is never written costs nothing."""
    if needed <= len(pool):
        return pool
    larger, used = np.empty(needed + needed // 2, pool.dtype), usage["used"][0]
    larger[:used] = pool[:used]
    return larger


@inlined
def claim(pool: Records, usage: Any) -> int:
    member = usage.spare
    if member == END:
        member, usage.used = usage.used, usage.used + 1
    else:
        usage.spare = pool[member].next
    usage.held += 1
    return int(member)


@inlined
def free(pool: Records, usage: Any, member: int) -> None:
    pool[member].next, usage.spare, usage.held = usage.spare, member, usage.held - 1
