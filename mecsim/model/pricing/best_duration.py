"""The duration of an option that best trades its energy against its time."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.inputs.schema.units import SMALLEST
from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Records, in_place, inlined, subroutine
from mecsim.model.pricing.searches import GOLDEN, Task, energy_of
from mecsim.model.radio import link_rate

_SCAN = 12


class Terms(NamedTuple):
    """What is asked of one task."""

    energy_weight: float
    time_weight: float
    least: float  # joules in all
    most: float
    most_in_slot: float


@in_place
def best_durations(
    hardware: Records, costs: Records, law: Floats, share: float, lists: Floats
) -> None:
    """`share` is 0 to stay, or 1. `lists` stacks one for each of the names below, and its first
    two become the durations and the energies: both infinite where none will do."""
    for entry in range(lists.shape[1]):
        row, index, deadline, gain, mean = lists[:5, entry]
        on_energy, on_time, least, most, level, budget = lists[5:, entry]
        seconds = energy = math.inf
        if index >= 0:
            task = Task(hardware[int(row)], costs[int(index)], gain, mean, law)
            terms = Terms(max(on_energy, 0.0), on_time, least, min(most, level), budget)
            if share:
                seconds = _best_offload(task, terms, deadline)
            else:
                seconds = _best_local(task, terms, deadline)
            energy = energy_of(task, share, seconds) if seconds < math.inf else math.inf
        lists[0, entry], lists[1, entry] = seconds, energy


@inlined
def _most(task: Any, terms: Terms, seconds: float) -> float:
    return float(min(terms.most, terms.most_in_slot * max(seconds / task.device.slot, 1.0)))


@subroutine
def _score(task: Any, share: float, terms: Terms, seconds: float) -> float:
    """Infinite outside the bounds on energy."""
    energy = energy_of(task, share, seconds)
    too_much = energy == math.inf or energy > _most(task, terms, seconds) * physics.ROUNDING
    if too_much or energy * physics.ROUNDING < terms.least:
        return math.inf
    weight = terms.energy_weight if terms.energy_weight or terms.time_weight else 1.0
    return weight * energy + terms.time_weight * seconds


@inlined
def _best_local(task: Any, terms: Terms, deadline: float) -> float:
    device, cycles = task.device, task.cost.local_cycles
    shortest = max(cycles / device.max_frequency, SMALLEST)
    if shortest > deadline * physics.ROUNDING:
        return math.inf
    if device.level_count:
        lowest = best = math.inf
        for level in range(device.level_count):
            seconds = max(cycles / device.levels[level], SMALLEST)
            score = _score(task, 0.0, terms, seconds)
            if score < lowest and seconds <= deadline * physics.ROUNDING:
                lowest, best = score, min(seconds, deadline)
        return best
    in_a_second = physics.compute_energy(device, cycles, cycles)  # and it falls as 1/d²
    wanted = deadline
    if terms.time_weight:
        wanted = np.cbrt(2 * in_a_second * terms.energy_weight / terms.time_weight)
    wanted = min(max(wanted, shortest), deadline)
    return _within_bounds(task, 0.0, terms, wanted, min(shortest, deadline), deadline, deadline)


@inlined
def _best_offload(task: Any, terms: Terms, deadline: float) -> float:
    """Past the slot, a price follows another formula, so the two stretches are searched apart."""
    device, cost = task.device, task.cost
    end, best = min(deadline, device.slot), math.inf
    aside, shortest = _quickest(device, cost, task.gain)
    if shortest <= end * physics.ROUNDING:
        shortest = min(shortest, end)
        if cost.prepare_cycles:
            best = _searched(task, terms, shortest, end)
        else:
            weighted = terms.time_weight / terms.energy_weight if terms.time_weight else 0.0
            wanted = min(max(aside + _efficient_airtime(task, weighted), shortest), end)
            cheapest = min(max(aside + _efficient_airtime(task, 0.0), shortest), end)
            best = _within_bounds(task, 1.0, terms, wanted, shortest, cheapest, end)
    if physics.outlives_slot(device, deadline):
        shortest = max(_quickest(device, cost, max(task.gain, task.mean))[1], device.slot)
        later = _searched(task, terms, min(shortest, deadline), deadline)
        if best == math.inf or (
            later < math.inf and _score(task, 1.0, terms, later) < _score(task, 1.0, terms, best)
        ):
            best = later
    return best


@inlined
def _quickest(device: Any, cost: Any, gain: float) -> tuple[float, float]:
    """The time that is set aside, and the whole duration at full frequency and power."""
    aside = physics.download_time(device, cost.download_bits, gain)
    aside += physics.time_at_edge(device, cost.edge_cycles) + device.promotion
    sending = cost.upload_bits / physics.rate_at(device, device.max_power, gain, 1.0)
    whole = (aside + sending + cost.prepare_cycles / device.max_frequency) * (1 + 1e-14)
    return aside, max(whole, SMALLEST)


@inlined
def _efficient_airtime(task: Any, watts: float) -> float:
    """If each second on the air costs some watts besides the circuit's."""
    device = task.device
    if watts == math.inf:
        return 0.0
    nats = link_rate.efficient_nats((device.circuit_power + watts) * task.gain / device.noise)
    rate = link_rate.rate_of(nats, device.bandwidth)
    return float(task.cost.upload_bits / rate if rate else np.inf)


@subroutine
def _searched(task: Any, terms: Terms, shortest: float, longest: float) -> float:
    """For an offload whose price has no closed form."""
    wanted = _least_score(task, terms.energy_weight, terms.time_weight, shortest, longest)
    if _score(task, 1.0, terms, wanted) < math.inf:
        return wanted
    cheapest = _least_score(task, 1.0, 0.0, shortest, longest)
    return _within_bounds(task, 1.0, terms, wanted, shortest, cheapest, longest)


@subroutine
def _least_score(
    task: Any, energy_weight: float, time_weight: float, shortest: float, longest: float
) -> float:
    """Scan first, since an estimate that saturates at p_max need not be convex. Then close in."""
    terms = Terms(energy_weight, time_weight, 0.0, math.inf, math.inf)
    step, lowest, best = (longest / shortest) ** (1 / _SCAN), math.inf, longest
    for position in range(_SCAN + 1):
        seconds = shortest * step**position if position < _SCAN else longest
        score = _score(task, 1.0, terms, seconds)
        if score < lowest:
            lowest, best = score, seconds
    low, high = max(best / step, shortest), min(best * step, longest)
    while high - low > 1e-4 * best:
        far = high if high - best > best - low else low
        tried = best + GOLDEN * (far - best)
        score = _score(task, 1.0, terms, tried)
        if score < lowest:
            lowest, best, tried = score, tried, best
        low, high = (tried, high) if tried < best else (low, tried)
    return best


@subroutine
def _within_bounds(
    task: Any,
    share: float,
    terms: Terms,
    wanted: float,
    shortest: float,
    cheapest: float,
    longest: float,
) -> float:
    """The duration nearest to the wanted one whose energy is allowed, or infinity."""
    energy = energy_of(task, share, wanted)
    if terms.least <= energy <= _most(task, terms, wanted) and energy < math.inf:
        return wanted
    if energy >= terms.least:
        seconds = _crossing(task, share, terms, True, wanted, cheapest)
    else:
        seconds = _crossing(task, share, terms, False, wanted, shortest)
        if seconds == math.inf and cheapest < longest:
            seconds = _crossing(task, share, terms, False, wanted, longest)
    allowed = seconds < math.inf and _score(task, share, terms, seconds) < math.inf
    return seconds if allowed else math.inf


@inlined
def _excess(task: Any, share: float, terms: Terms, above: bool, seconds: float) -> float:
    energy = energy_of(task, share, seconds)
    return math.log(energy / _most(task, terms, seconds) if above else terms.least / energy)


@subroutine
def _crossing(
    task: Any, share: float, terms: Terms, above: bool, outside: float, inside: float
) -> float:
    """Where the energy meets a bound, from its allowed side: the Illinois method, in logarithms."""
    over = _excess(task, share, terms, above, outside)
    under = _excess(task, share, terms, above, inside)
    if not under <= 0:
        return inside if under < 1e-10 else math.inf
    side = 0
    for _ in range(60):
        part = under / (under - over) if over - under < math.inf else 0.5
        tried = inside * (outside / inside) ** part
        excess = _excess(task, share, terms, above, tried)
        if abs(excess) < 1e-10:
            return float(tried)
        if excess < 0:
            inside, under, over, side = tried, excess, over / 2 if side < 0 else over, -1
        else:
            outside, over, under, side = tried, excess, under / 2 if side > 0 else under, 1
    return inside
