"""Which uploads one node takes in a slot, and how its band is divided among them.

On a share w of the band, an upload's signal takes scale·w·snr(rate/w) joules. For a given set of
senders that is convex, and one price on the band solves it. Choosing the set is a knapsack. The
price at which demand just fits settles the clear cases, and bounds a search over the close ones.
"""

import math
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, compiled, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.radio import link_rate

BID = np.dtype(
    [
        ("rate", "f8"),  # nats a second and hertz, on the whole band
        ("scale", "f8"),  # the joules of a signal as strong as the whole band's noise
        ("most", "f8"),  # the joules of signal that p_max and the battery allow
        ("worth", "f8"),  # what the upload would save if its signal were free
        ("cycles", "f8"),
        ("narrowest", "f8"),  # the least share that carries it, which `allocate` works out
    ]
)
_CLOSE_CASES = 10
_TRIALS = 16  # the most sets that a round prices exactly


@compiled
def allocate(bids: Records, room: float) -> Floats:
    """Each bidder's share of the band, or 0. Their cycles add up to at most `room`."""
    low, high = math.inf, 0.0
    for bid in bids:
        bid.narrowest = _narrowest(bid)
        low = min(low, _price_at(bid, 1.0))
        high = max(high, _price_at(bid, bid.narrowest), bid.worth / bid.narrowest)
    prices = max(low, 1e-40 * high) / 2, 2 * high
    price = _clearing_price(bids, room, *prices)
    chosen = _packed(bids, _surplus(bids, price), room)[0]
    best, saving, own_price = _divided(bids, chosen, *prices)

    # The second round offers what the first left of the band to those whom its price put off.
    for _ in range(2):
        surplus = _surplus(bids, price)
        doubt, cycle_price = np.empty(len(bids)), _packed(bids, surplus, room)[1]
        for member, bid in enumerate(bids):
            doubt[member] = abs(surplus[member] - cycle_price * bid.cycles)
        close, clear = _ranked(doubt)[:_CLOSE_CASES], best > 0
        for member in close:
            clear[member] = False
        bounds = np.full(1 << len(close), math.inf)
        _tighten(bounds, bids, clear, close, price, room)
        for _ in range(_TRIALS):
            trial, chosen = bounds.argmax(), clear.copy()
            if not bounds[trial] > saving * (1 + 1e-6):
                break
            for place, member in enumerate(close):
                chosen[member] = trial >> place & 1
            shares, saved, price = _divided(bids, chosen, *prices)
            if saved > saving:
                best, saving, own_price = shares, saved, price
            bounds[trial] = -math.inf
            _tighten(bounds, bids, clear, close, price, room)
        price = own_price
    return best


@inlined
def _signal(bid: Any, share: float) -> float:
    return float(bid.scale * share * link_rate.snr_for_nats(bid.rate / share))


@inlined
def _narrowest(bid: Any) -> float:
    too_narrow, enough = 1e-12, 1.0
    for _ in range(36):
        middle = math.sqrt(too_narrow * enough)
        fits = _signal(bid, middle) <= bid.most
        too_narrow, enough = (too_narrow, middle) if fits else (middle, enough)
    return enough


@inlined
def _price_at(bid: Any, share: float) -> float:
    """What a little more of the band would save."""
    return float(bid.scale * link_rate.saved_by_stretching(bid.rate / share)[0])


@inlined
def _demand(bid: Any, price: float) -> float:
    share = bid.rate / link_rate.efficient_nats(price / bid.scale)
    return float(min(max(share, bid.narrowest), 1.0))


@compiled
def _surplus(bids: Records, price: float) -> Floats:
    surplus = np.empty(len(bids))
    for position, bid in enumerate(bids):
        share = _demand(bid, price)
        surplus[position] = bid.worth - _signal(bid, share) - price * share
    return surplus


@compiled
def _ranked(values: Floats) -> Integers:
    return np.argsort(values)


@compiled
def _packed(bids: Records, surplus: Floats, room: float) -> tuple[Flags, float]:
    """Admit by surplus for each cycle. Also give that of the first bidder who finds no room."""
    chosen, cycle_price = surplus > 0, 0.0
    if room < math.inf:
        ratios, room = np.empty(len(bids)), room * ROUNDING
        for member, bid in enumerate(bids):
            ratios[member] = -surplus[member] / max(bid.cycles, 1e-30)
        for member in _ranked(ratios):
            if chosen[member] and bids[member].cycles > room:
                chosen[member], cycle_price = False, max(cycle_price, -ratios[member])
            room -= bids[member].cycles if chosen[member] else 0.0
    return chosen, cycle_price


@inlined
def _total_demand(bids: Records, chosen: Flags, price: float) -> float:
    total = 0.0
    for position in range(len(bids)):
        total += _demand(bids[position], price) if chosen[position] else 0.0
    return total


@compiled
def _clearing_price(bids: Records, room: float, low: float, high: float) -> float:
    """The lowest at which those who would be admitted fit into the band."""
    while high > 1.001 * low:
        price = math.sqrt(low * high)
        chosen = _packed(bids, _surplus(bids, price), room)[0]
        low, high = (low, price) if _total_demand(bids, chosen, price) <= 1 else (price, high)
    return high


@compiled
def _divided(bids: Records, chosen: Flags, low: float, high: float) -> tuple[Floats, float, float]:
    """The best shares for some senders who fit into the band, what they save, and the price."""
    while high > 1.001 * low:
        price = math.sqrt(low * high)
        low, high = (low, price) if _total_demand(bids, chosen, price) <= 1 else (price, high)
    shares, saving, total = np.zeros(len(bids)), 0.0, _total_demand(bids, chosen, high)
    for position, bid in enumerate(bids):
        if chosen[position]:
            shares[position] = _demand(bid, high) / total
            saving += bid.worth - _signal(bid, shares[position])
    return shares, saving, high


@compiled
def _tighten(
    bounds: Floats, bids: Records, clear: Flags, close: Integers, price: float, room: float
) -> None:
    """Bound what the clear cases save with each subset of the close ones.

    At any price, no set saves more than its surplus and the price of the whole band.
    """
    surplus = _surplus(bids, price)
    totals, band, cycles = np.zeros((3, len(bounds)))
    for member, bid in enumerate(bids):
        if clear[member]:
            totals[0] += surplus[member]
            band[0], cycles[0] = band[0] + bid.narrowest, cycles[0] + bid.cycles
    for place, member in enumerate(close):
        for without in range(1 << place):
            subset = without | 1 << place
            totals[subset] = totals[without] + surplus[member]
            band[subset] = band[without] + bids[member].narrowest
            cycles[subset] = cycles[without] + bids[member].cycles
    for subset in range(len(bounds)):
        fits = band[subset] <= 1 and cycles[subset] <= room * ROUNDING
        bounds[subset] = min(bounds[subset], totals[subset] + price) if fits else -math.inf
