"""What `bundle` and the defences know of a modem: how long to hold an upload, and what it saves."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, inlined
from mecsim.model.plugins.context import Context

# By default a held upload is left this much more than it should need, since a miss is dear.
_SPARE_SLOTS, _SPARE_SENDINGS = 2, 2
_SPARE_SHARE, _SPARE_SHARE_WITH_OUTAGES = 0.03, 0.3  # of the time that the task has
_RARELY = np.array([0.001])


def spare_share(context: Context) -> float:
    """A measured link goes silent for seconds on end, which its mean rate does not show."""
    return _SPARE_SHARE if context.relative_gain(_RARELY)[0] else _SPARE_SHARE_WITH_OUTAGES


@inlined
def longest_hold(due: float, sending: float, slot: float, share: float, margin: float) -> int:
    """In slots. `due` is what a promotion leaves of the time, and `margin` is NaN by default."""
    if math.isnan(margin):
        margin = share * due + _SPARE_SLOTS * slot + _SPARE_SENDINGS * sending
    return int(max(due - sending - margin, 0.0) / slot)


@inlined
def cost_of_pause(seconds: float, tail: float, tail_power: float, waking: float) -> float:
    """What sending adds, so long after the last: the tail until then, or else a whole waking."""
    return tail_power * max(seconds, 0.0) if seconds <= tail else waking


def company_rates(context: Context) -> Floats:
    """Devices × types: the tasks a second that would as gladly share a waking with one of a type.

    They are those whose staying on the device typically costs at least half as much.
    """
    staying = np.empty(context.profiles.shape)
    for kind, (cost, deadlines) in enumerate(zip(context.costs, context.deadlines, strict=True)):
        cycles = math.inf if cost.local_cycles is None else cost.local_cycles
        frequency = cycles / np.median(deadlines)
        computing = context.capacitance * cycles * frequency**2
        possible = frequency <= context.max_frequency
        staying[:, kind] = np.where(possible, computing, context.drop_cost[:, kind])
    rates = context.profiles * (context.arrival_probability / context.slot)[:, None]
    return np.column_stack([(rates * (staying >= own[:, None] / 2)).sum(1) for own in staying.T])
