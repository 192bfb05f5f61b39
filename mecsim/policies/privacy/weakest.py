"""The weakest member's rule: a group plans and sends as its weakest radio and slowest CPU could.

Every constant here is the same, to the last bit, in whatever order a group's members come.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.radio import link_rate

_SAFELY = 1 - 1e-12  # so that rounding never asks more of the weakest radio than it has
# Cells of the gain's quantile, finest in the tails.
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-18, 10, 1023))), [1]])
_CHANCES, _QUANTILES = np.diff(_EDGES), (_EDGES[:-1] + _EDGES[1:]) / 2
_STEPS_IN_AN_OCTAVE, _LOWEST_OCTAVE, _HIGHEST_OCTAVE = 16, -30, 5
_LONGEST_WAIT = 512  # slots; a longer one is priced as this

GROUP = np.dtype(
    [
        ("size", "f8"),
        ("bandwidth", "f8"),
        ("peak_snr", "f8"),  # the weakest's, at p_max and its mean gain
        ("power_for_snr", "f8"),  # the watts that all members take for a ratio of 1, likewise
        ("circuit_power", "f8"),  # of all members
        ("capacity", "f8"),  # the weakest's rate at p_max: its mean over the fading
        ("capacity_spread", "f8"),  # and its standard deviation
        ("max_frequency", "f8"),  # the slowest's
        ("capacitance", "f8"),  # the mean
        ("seconds_per_edge_cycle", "f8"),
        ("min_snr", "f8"),
        ("max_snr", "f8"),
        ("has_modem", "i8"),  # any member
        ("promotion", "f8"),  # the longest
        ("tail", "f8"),  # the longest
        ("tail_power", "f8"),  # of all members, like the next two
        ("waking_energy", "f8"),
        ("joules_per_bit", "f8"),  # with a modem: at `efficient_rate`, as a mean over the fading
        ("overhead", "f8"),  # the circuit's power as a ratio at the mean gain, for the weakest
    ]
)
# What an upload of one type takes in one group.
NEEDS = np.dtype(
    [
        ("preparing", "f8"),  # seconds
        ("preparing_energy", "f8"),
        ("set_aside", "f8"),  # the seconds after the upload, but for its own service
        ("download_energy", "f8"),  # of all members
        ("drop_cost", "f8"),
        ("edge_cycles", "f8"),  # NaN where they are the task's own
        ("runs_locally", "?"),
    ],
    align=True,
)


class GainLaw(NamedTuple):
    """The gain g over its mean, tabulated for pricing."""

    chance_above: Floats  # by step of log g
    inverse_above: Floats  # the mean of 1/g, counted from there up
    inverse_of_chosen: Floats  # the mean of 1/g in a slot that is chosen, as they come, from 1, 2…


def without_outages(gains: Floats) -> Floats:
    """For means of 1/g, an outage in a trace counts as the worst gain that carries anything."""
    return np.asarray(np.maximum(gains, gains.min(where=gains > 0, initial=1)))


def law_of(context: Context, *, good_slots: bool) -> GainLaw:
    gains = context.relative_gain(_QUANTILES)
    steps = np.arange(_LOWEST_OCTAVE * _STEPS_IN_AN_OCTAVE, _HIGHEST_OCTAVE * _STEPS_IN_AN_OCTAVE)
    cells = np.searchsorted(gains, 2 ** (steps / _STEPS_IN_AN_OCTAVE))
    gains = without_outages(gains)
    inverse_above = np.append(np.cumsum((_CHANCES / gains)[::-1])[::-1], 0)
    chosen = [inverse_above[0]]
    while len(chosen) < (_LONGEST_WAIT if good_slots else 1):
        chosen.append(_CHANCES @ np.minimum(1 / gains, chosen[-1]))
    return GainLaw(1 - _EDGES[cells], inverse_above[cells], np.array(chosen))


class Members:
    """The devices in order of group. Those of group g are `order[firsts[g] : firsts[g + 1]]`."""

    def __init__(self, groups: Integers) -> None:
        self.groups, self.sizes = groups, np.bincount(groups)
        self.order = np.argsort(groups, kind="stable")
        self.firsts = np.append(0, np.cumsum(self.sizes))

    def least(self, values: Floats) -> Floats:
        return np.asarray(np.minimum.reduceat(values[self.order], self.firsts[:-1]))

    def most(self, values: Floats) -> Floats:
        return -self.least(-values)

    def total(self, values: Floats) -> Floats:
        """Adds in rising order, so that the rounding does not depend on who is who."""
        if values.ndim > 1:
            return np.column_stack([self.total(column) for column in values.T])
        rising = values[np.lexsort((values, self.groups))]
        return np.asarray(np.add.reduceat(rising, self.firsts[:-1]))


def constants_of(
    context: Context, members: Members, mean_gain: Floats, bandwidth: Floats, *, in_step: bool
) -> tuple[Records, Records]:
    """A `GROUP` for each group, and `NEEDS` as groups × types, where the members are now."""
    groups = np.zeros(len(members.sizes), GROUP)
    groups["size"], groups["bandwidth"] = members.sizes, members.least(bandwidth)
    noise = groups["bandwidth"] * members.most(context.noise_power / context.bandwidth)
    groups["peak_snr"] = _SAFELY * members.least(context.max_power * mean_gain) / noise
    groups["power_for_snr"] = noise * members.total(1 / mean_gain)
    groups["circuit_power"] = members.total(context.circuit_power)
    count = 2048 if context.min_snr[0] else 16  # only the rare best slots may carry anything
    gains = context.relative_gain((np.arange(count) + 0.5) / count)
    groups["min_snr"], groups["max_snr"] = limits = context.min_snr[0], context.max_snr[0]
    # A held upload has little time to spare, and on a shared band the members crowd each other.
    crowd = members.sizes if context.has_modem.any() and context.sharing == "active" else 1
    snr, band = np.outer(groups["peak_snr"] * crowd, gains), groups["bandwidth"] / crowd
    rates = link_rate.rate_within(snr, band[:, None], *limits)
    groups["capacity"], groups["capacity_spread"] = rates.mean(axis=1), rates.std(axis=1)
    if context.has_modem.any():
        _add_modems(groups, context, members, mean_gain, gains)
    groups["max_frequency"] = members.least(context.max_frequency)
    groups["capacitance"] = members.total(context.capacitance) / members.sizes
    groups["seconds_per_edge_cycle"] = members.most(context.seconds_per_edge_cycle)

    prepare, edge, download = np.array(
        [(cost.prepare_cycles, cost.edge_cycles, cost.download_bits) for cost in context.costs]
    ).T
    downlink_snr = members.least(context.downlink_power * mean_gain) / noise
    downloading = download / link_rate.rate_at(downlink_snr, groups["bandwidth"])[:, None]
    # Jobs that reach the node together wait for each other.
    cores = members.least(context.network.cores[context.node]).clip(1)
    ahead = in_step * ((members.sizes - 1) // cores) * groups["seconds_per_edge_cycle"]
    needs = np.empty(downloading.shape, NEEDS)
    needs["preparing"] = prepare / groups["max_frequency"][:, None]
    needs["preparing_energy"] = np.outer(
        groups["capacitance"] * groups["max_frequency"] ** 2, prepare
    )
    margin = members.most(context.queue_margin)[:, None]
    needs["set_aside"] = downloading + margin + np.outer(ahead, edge)
    needs["download_energy"] = downloading * members.total(context.receive_power)[:, None]
    needs["drop_cost"] = members.most(context.drop_cost)
    own = [cost.local_cycles in (None, cost.edge_cycles) for cost in context.costs]
    needs["edge_cycles"] = np.where(own, np.nan, edge)
    needs["runs_locally"] = [cost.local_cycles is not None for cost in context.costs]
    return groups, needs


def _add_modems(
    groups: Records, context: Context, members: Members, mean_gain: Floats, gains: Floats
) -> None:
    groups["has_modem"] = members.most(context.has_modem.astype(float))
    for name in ("promotion", "tail"):
        groups[name] = members.most(getattr(context, name))
    for name in ("tail_power", "waking_energy"):
        groups[name] = members.total(getattr(context, name))
    strength = context.max_power * mean_gain
    is_weakest = strength == members.least(strength)[members.groups]
    circuit = members.most(is_weakest * context.circuit_power / context.max_power)
    groups["overhead"] = circuit * groups["peak_snr"]
    groups["joules_per_bit"] = members.total(context.bit_energy) + _joules_per_bit(groups, gains)


@compiled
def _joules_per_bit(groups: Records, gains: Floats) -> Floats:
    """The slots with a low rate carry few of the bits."""
    means = np.zeros(len(groups))
    for index, group in enumerate(groups):
        watts = rates = 0.0
        for gain in gains:
            rate = efficient_rate(group, gain)
            if rate:
                signal = snr_for(group, rate, 1.0) / gain * group.power_for_snr
                watts, rates = watts + signal + group.circuit_power, rates + rate
        means[index] = watts / rates if rates else 0.0
    return means


@inlined
def efficient_rate(group: Any, gain: float) -> float:
    """The weakest radio's rate of least energy for each bit, at a gain over its mean."""
    rate = link_rate.rate_of(link_rate.efficient_nats(group.overhead * gain), group.bandwidth)
    return min(float(rate), fastest_rate(group, gain))


@inlined
def fastest_rate(group: Any, gain: float) -> float:
    """The weakest radio's rate at p_max, at a gain over its mean."""
    snr = group.peak_snr * gain
    return float(link_rate.rate_within(snr, group.bandwidth, group.min_snr, group.max_snr))


@inlined
def least_gain(group: Any, bits: float, airtime: float) -> float:
    """The gain over its mean at which the weakest radio, asleep at first, sends in time."""
    snr = snr_for(group, bits, airtime - group.promotion)
    possible = (airtime > group.promotion) & (snr <= group.max_snr)
    return float(max(snr, group.min_snr) / group.peak_snr) if possible else math.inf


@inlined
def snr_for(group: Any, bits: float, airtime: float) -> float:
    return float(link_rate.snr_for(bits, group.bandwidth * airtime))


@inlined
def upload_due(group: Any, needs: Any, cycles: float, deadline: float) -> float:
    """The seconds from a task's arrival by which its upload must end."""
    at_edge = cycles if math.isnan(needs.edge_cycles) else needs.edge_cycles
    return float(deadline - needs.set_aside - at_edge * group.seconds_per_edge_cycle)


@inlined
def staying_cost(group: Any, needs: Any, cycles: float, deadline: float) -> float:
    """What a task that is not uploaded costs the group's typical member."""
    frequency = cycles / deadline
    possible = needs.runs_locally & (frequency <= group.max_frequency * ROUNDING)
    return float(group.capacitance * cycles * frequency**2 if possible else needs.drop_cost)


@inlined
def step_of(law: GainLaw, gain: float) -> int:
    """The first of its steps from a gain up."""
    octave = min(max(math.log2(gain), _LOWEST_OCTAVE), _HIGHEST_OCTAVE)
    return min(
        math.ceil((octave - _LOWEST_OCTAVE) * _STEPS_IN_AN_OCTAVE), len(law.chance_above) - 1
    )


@subroutine
def prospects(
    law: GainLaw, group: Any, bits: float, airtime: float, slot: float
) -> tuple[float, float]:
    """Estimate the chance that a member completes an upload, and the energy of all members.

    That leaves out what it adds to their modems' wakings.
    """
    snr, slots = snr_for(group, bits, airtime), int(airtime / slot * ROUNDING)
    needed = least_gain(group, bits, airtime)
    if needed == math.inf and (group.promotion or group.max_snr < math.inf):
        return 0.0, 0.0
    step = step_of(law, needed)
    chance = law.chance_above[step]
    if group.has_modem or group.min_snr:  # it ends early, so a poor slot matters less
        sending = airtime - group.promotion
        chance = max(chance, chance_to_carry(group, bits / sending, sending / slot) * (slots > 1))
    if group.has_modem:
        return chance, bits * group.joules_per_bit
    signal = min(snr, 1e300) * law.inverse_above[step]
    if airtime <= slot * ROUNDING:  # a member that cannot finish stays silent
        return chance, airtime * (signal * group.power_for_snr + chance * group.circuit_power)
    signal += (1 - chance) * group.peak_snr
    energy = airtime * (signal * group.power_for_snr + group.circuit_power)
    if len(law.inverse_of_chosen) == 1 or slots < 2:
        return chance, energy
    parts = 1  # each sent in one slot, chosen from its own part of the time
    while 2 * parts <= slots:
        inverse = law.inverse_of_chosen[min(slots // parts, len(law.inverse_of_chosen)) - 1]
        power = snr_for(group, bits / parts, slot) * inverse * group.power_for_snr
        energy, parts = min(energy, parts * slot * (power + group.circuit_power)), 2 * parts
    return chance_to_carry(group, bits / airtime, slots), energy


@inlined
def chance_to_carry(group: Any, rate: float, slots: float) -> float:
    """That p_max gives a mean rate over some slots, by the normal law."""
    return math.erfc((rate - group.capacity) * math.sqrt(slots / 2) / group.capacity_spread) / 2
