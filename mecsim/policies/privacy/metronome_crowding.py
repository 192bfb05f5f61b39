"""What becomes of a turn among the others: on its own radio, on a shared band and at the node.

These are estimates. They take every group in a cell to keep the same period.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Records, inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.policies.offloading.slot_choice import Fading, in_good_slots
from mecsim.policies.privacy.weakest import (
    Members,
    chance_to_carry,
    fastest_rate,
    prospects,
    snr_for,
)

CELL = np.dtype(
    [
        ("devices", "f8"),
        ("cores", "f8"),
        ("margin", "f8"),  # the seconds set aside for waiting at the node
        ("shares_band", "?"),  # among the devices that send
    ],
    align=True,
)
_IN_HAND = 0.1  # the part of its later turns that a radio is ahead by, which absorbs bad luck


class Upload(NamedTuple):
    tries: float  # the chance that a member does not stay silent
    chance: float  # that it completes the upload
    energy: float  # of all members
    seconds: float  # from its start to its last bit


def cells_of(context: Context, members: Members) -> Records:
    """A `CELL` for each group."""
    cells, node = (
        np.zeros(len(members.sizes), CELL),
        context.node[members.order[members.firsts[:-1]]],
    )
    cells["devices"], cells["cores"] = np.bincount(context.node)[node], context.network.cores[node]
    if context.network.cloud is not None:  # which can take what the node cannot
        cells["cores"] = np.inf
    cells["margin"] = context.edge.queue_margin if context.edge else 0
    cells["shares_band"] = context.sharing == "active"
    return cells


@subroutine
def upload_among_others(
    fading: Fading, groups: Records, cell: Any, turn: Any, rate: float, period: int, slot: float
) -> Upload:
    """`rate` is the bits a second of all turns. `groups` is the group's row, and one to work in."""
    group, slots = groups[0], int(turn.airtime / slot * ROUNDING)
    # While a turn is on the air, the radio also has those that follow to send.
    following = rate * max(turn.airtime - period * slot, 0.0)
    bits = turn.bits + following
    if not fading.steered or slots < 2:
        # Groups start apart, so one may have the band to itself.
        duty = min(math.ceil((turn.lead + turn.airtime) / (slot * ROUNDING)) / period, 1.0)
        senders = max(group.size, cell.devices * duty) if cell.shares_band else 1.0
        narrowed = _on_a_share(groups, senders)
        chance, energy = prospects(fading.law, narrowed, bits, turn.airtime, slot)
        tries = 1.0
        if turn.airtime <= slot * ROUNDING:  # it stays silent only if the whole band is too little
            tries = turn.chance
            flat_out = group.peak_snr * group.power_for_snr + group.circuit_power
            energy += max(tries - chance, 0.0) * turn.airtime * flat_out
        if following and rate >= narrowed.capacity:
            chance = 0.0
        return Upload(tries, chance, energy * turn.bits / bits, turn.airtime)

    energy, used, inverse = in_good_slots(fading, group, bits, slots, slot)
    # The more of that the circuit takes, the less a good slot is worth waiting for.
    waiting = min(2 * (1 - used * slot * group.circuit_power / energy), 1.0) if energy else 0.0
    seconds = turn.airtime * waiting * used / (used + 1)
    if not following:  # it cannot leave a bad stretch to the next turn's time
        energy *= 1 + 2.5 * used / slots**2
    chance = chance_to_carry(group, (bits - _IN_HAND * following) / turn.airtime, slots)
    if following and rate >= group.capacity:
        chance = 0.0
    if cell.shares_band:
        own = max(used * turn.bits / bits, 1.0)  # slots
        together = min(own / min(max(seconds / slot, 1.0), period), 1.0)
        others = (group.size - 1) * together + (cell.devices - group.size) * min(own / period, 1.0)
        power, carried = _among_senders(groups, others, bits / (used * slot), inverse)
        energy, chance = used * slot * power, chance * carried**own
    return Upload(1.0, chance, energy * turn.bits / bits, seconds)


@subroutine
def _among_senders(
    groups: Records, others: float, rate: float, inverse: float
) -> tuple[float, float]:
    """The power for a rate that was planned for the whole band, and the chance that a share of the
    band carries it. The number of other senders has Poisson's law."""
    spread, total, power, carried = math.sqrt(others), 0.0, 0.0, 0.0
    for count in range(
        max(int(others - 4 * spread), 0), int(others + 4 * spread) + 3, 1 + int(spread / 2)
    ):
        weight = math.exp(count * math.log(others + 1e-300) - others - math.lgamma(count + 1))
        narrowed = _on_a_share(groups, 1.0 + count)
        snr = min(snr_for(narrowed, rate, 1.0) * inverse, narrowed.peak_snr)
        power += weight * (snr * narrowed.power_for_snr + narrowed.circuit_power)
        total, carried = total + weight, carried + weight * (snr < narrowed.peak_snr)
    return power / total, carried / total


@inlined
def _on_a_share(groups: Records, senders: float) -> Any:
    groups[1] = groups[0]
    narrowed = groups[1]
    if senders > 1:
        narrowed.bandwidth /= senders
        narrowed.peak_snr *= senders
        narrowed.power_for_snr /= senders
        narrowed.capacity *= fastest_rate(narrowed, 1.0) / fastest_rate(groups[0], 1.0)
    return narrowed


@subroutine
def answered_in_time(
    group: Any, cell: Any, cycles: float, interval: float, airtime: float, spare: float
) -> float:
    """The chance for a job with seconds to spare, if each device sends one in every interval."""
    service = cycles * group.seconds_per_edge_cycle
    load = cell.devices * service / (cell.cores * interval)
    if not 0 < load <= ROUNDING:
        return 0.0 if load > 1 else 1.0
    waits = min(load, 1.0) ** (math.sqrt(2 * (cell.cores + 1)) - 1)  # near Erlang's C formula
    # Each device's jobs come evenly, so only those that are under way can pile up.
    ahead = cell.cores * (cell.margin + spare) / service
    under_way = cell.devices * max(airtime / interval, 1.0)
    return float(1 - waits * math.exp(-2 * ahead * (1 - load + ahead / under_way)))
