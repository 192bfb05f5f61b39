"""How fast to send in this slot, when the later ones will fade afresh.

The *level* is what one more nat would cost if it were left for later. A radio sends until a nat
costs that much now, which is water-filling over time. Lee and Jindal (2009) find the level in
closed form for a finite E[1/h] and no power cap. Rayleigh fading and real radios have neither, so
we solve their dynamic programme, backwards from the last slot.

Within this file, rates are in nats a second and hertz, time is in slots, gains are over their
mean, and power is the signal-to-noise ratio that it gives at the mean gain.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats, as_grid, compiled, inlined, read_only
from mecsim.model.jit.hints import either
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.radio import link_rate

_HORIZON = 512  # a longer wait is planned as this one, at the same mean rate
_RATES = 128
_LEAST_PENALTY = 4  # so that no upload is given up for being dear
# Cells of the quantile, finest in the tails.
_EDGES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-14, 9, 95))), [1]])
_CHANCES, _QUANTILES = np.diff(_EDGES), (_EDGES[:-1] + _EDGES[1:]) / 2


class Radios(NamedTuple):
    """All that the rule knows of each sender."""

    bandwidth: Floats
    peak_snr: Floats  # at p_max and the mean gain
    circuit: Floats  # the circuit's power, over p_max
    penalty: Floats  # the cost of a late upload, over the energy of a slot at p_max


class WaterLevels:
    """Planned for uploads of up to `longest` seconds. Similar radios share a cached plan."""

    def __init__(self, context: Context, radios: Radios, longest: float) -> None:
        law = tuple(context.relative_gain(_QUANTILES))
        horizon = min(math.ceil(longest / context.slot), _HORIZON)
        snr = link_rate.snr_for_nats(_nearest_power(1.1, link_rate.nats_at(radios.peak_snr)))
        penalty = _nearest_power(2, np.maximum(radios.penalty, _LEAST_PENALTY))
        traits = np.column_stack([snr, radios.circuit, penalty])
        kinds, kind = np.unique(traits, axis=0, return_inverse=True)
        plans = [_plan(law, horizon, *own) for own in kinds.tolist()]
        grids, levels = map(np.stack, zip(*plans, strict=True))
        senders = np.column_stack(radios), np.zeros((len(kind), 1), np.int64)
        self.plans = grids, levels, kind.ravel(), *senders, context.slot

    def rates(self, bits: Floats, time_left: Floats, relative_gain: Floats) -> Floats:
        """The bits a second at which each sender should send, at most what p_max carries.

        `bits` and `time_left` are senders × uploads, most urgent first, and padded with no bits.
        """
        arrays = (as_grid(a, np.shape(a), np.float64) for a in (bits, time_left, relative_gain))
        return _rates(self.plans, *arrays)


def _nearest_power(base: float, values: Floats) -> Floats:
    return np.asarray(base ** np.rint(np.log(values) / math.log(base)))


@lru_cache(128)
def _plan(
    law: tuple[float, ...], horizon: int, snr: float, circuit: float, penalty: float
) -> tuple[Floats, Floats]:
    """Rising mean rates, and the level's logarithm for each, with 1 to `horizon` slots to go."""
    gains = np.array(law)
    powers = np.geomspace(1e-6 * min(snr, 1), 30 * snr, _RATES)
    grid = link_rate.nats_at(powers)
    late = np.interp(powers / snr, gains, _QUANTILES, left=0, right=1)
    risk = penalty * snr * np.gradient(late, grid)
    return read_only(grid), read_only(_levels(grid, gains, risk, horizon, snr, circuit * snr))


@inlined
def _poured(level: float, log_gain: float, slowest: float, fastest: float) -> float:
    rate = float(link_rate.nats_at_log_slope(level + log_gain))
    return float(either(rate > slowest, min(rate, fastest), 0.0))


@compiled
def _levels(
    grid: Floats, gains: Floats, risk: Floats, horizon: int, snr: float, circuit: float
) -> Floats:
    """For each gain, work back from what a slot leaves to what it must have started with."""
    levels = np.empty((horizon, len(grid)))
    for later in range(horizon):
        expected = risk.copy() if later == 0 else np.zeros(len(grid))
        for cell, gain in enumerate(gains):
            log_gain, fastest = math.log(gain), link_rate.nats_at(snr * gain)
            slowest = min(link_rate.efficient_nats(circuit * gain), fastest)
            above, low, high = -1, 0.0, 0.0
            for position, rate in enumerate(grid):
                load = rate * (later + 1)
                level = link_rate.log_slope(max(load, slowest)) - log_gain  # if all of it goes now
                if later == 0:
                    level = level if load <= fastest else -math.inf
                else:
                    after = levels[later - 1]
                    while high < load and above + 1 < len(grid):
                        above, low = above + 1, high
                        high = later * grid[above]
                        high += _poured(after[above], log_gain, slowest, fastest)
                    if above == 0:
                        level = min(level, after[0])
                    else:
                        part = min((load - low) / (high - low), 1.0)
                        level = after[above - 1] + part * (after[above] - after[above - 1])
                expected[position] += _CHANCES[cell] * math.exp(level)
        _make_rising(expected, grid, link_rate.nats_at(snr), levels[later])
    return levels


@inlined
def _make_rising(marginal: Floats, grid: Floats, usual_peak: float, level: Floats) -> None:
    """Water-filling needs a convex cost, and this one is not so at either end.

    The first nats are dear, since they go even in a deep fade, so they get the least mean cost. A
    hopeless load costs nothing more, but the radio is to keep trying, so the level stays up.
    """
    total, highest, cheapest = marginal[0] * grid[0], marginal[0], 0
    for position in range(1, len(grid)):
        total += marginal[position] * (grid[position] - grid[position - 1])
        if grid[position] <= usual_peak and total < highest * grid[position]:
            highest, cheapest = total / grid[position], position
    for position in range(len(grid)):
        highest = max(highest, marginal[position]) if position > cheapest else highest
        level[position] = math.log(highest)


@inlined
def _rate_now(plan: Any, load: float, later: float, gain: float, slowest: float) -> float:
    """The rate at which a nat costs as much now as it would in the `later` slots."""
    grid, levels, last_place = plan
    row = min(max(later, 1.0), len(levels)) - 1
    fewer, more = np.uint32(row), np.uint32(np.ceil(row))
    terms = levels[fewer], levels[more], row - fewer, math.log(gain), slowest
    # Find the first place on the grid that carries the load. It is seldom far from the last one.
    high = last_place[0]
    rate_low = rate_high = _rate_at(high, terms)
    if later * grid[high] + rate_high < load:
        while later * grid[high] + rate_high < load:
            if high + 1 == len(grid):
                return math.inf
            high, rate_low, rate_high = high + 1, rate_high, _rate_at(high + 1, terms)
    else:
        while high:
            rate_low = _rate_at(high - 1, terms)
            if later * grid[high - 1] + rate_low < load:
                break
            high, rate_high = high - 1, rate_low
    last_place[0] = high
    if not (high and rate_high):
        return load if rate_high else 0.0
    load_low, load_high = later * grid[high - 1] + rate_low, later * grid[high] + rate_high
    return float(rate_low + (rate_high - rate_low) * (load - load_low) / (load_high - load_low))


@inlined
def _rate_at(place: Any, terms: Any) -> float:
    fewer, more, part, log_gain, slowest = terms
    place = np.uint64(place)
    level = fewer[place] + part * (more[place] - fewer[place])
    return _poured(level, log_gain, slowest, math.inf)


@compiled
def _rates(plans: Any, bits: Floats, time_left: Floats, gains: Floats) -> Floats:
    rates, radios = np.zeros(len(gains)), plans[3]
    for sender, gain in enumerate(gains):
        if bits[sender].any():
            most = link_rate.rate_at(radios[sender, 1] * gain, radios[sender, 0])
            rates[sender] = rate_for(plans, sender, bits[sender], time_left[sender], gain, most)
    return rates


@inlined
def rate_for(
    plans: Any, sender: Any, bits: Floats, time_left: Floats, gain: float, most: float
) -> float:
    """As with the pace, each upload speaks for all that is due by then, and the fastest wins.

    `most` is the rate at p_max.
    """
    if not most:
        return 0.0
    grids, levels, kinds, radios, last_places, slot = plans
    bandwidth, snr, circuit = radios[sender, 0], radios[sender, 1], radios[sender, 2]
    kind = np.uint64(kinds[sender])
    plan = grids[kind], levels[kind], last_places[sender]
    load, rate, fastest = 0.0, 0.0, link_rate.nats_of(most, bandwidth)
    slowest = min(link_rate.efficient_nats(circuit * snr * gain), fastest) if circuit else 0.0
    for place in range(len(bits)):
        slots = time_left[place] / slot
        if bits[place] and slots > 0:
            own = link_rate.nats_of(bits[place], bandwidth * slot)
            if slots > ROUNDING:
                load += own
                rate = max(rate, _rate_now(plan, load, slots - 1, gain, slowest))
            elif own <= fastest * slots * ROUNDING:
                load += own
                rate = max(rate, load / slots)
            elif slots * ROUNDING >= 1:
                break  # it is lost, and would take all that is sent after those before it
    return min(link_rate.rate_of(max(rate, slowest), bandwidth), most) if rate else 0.0
