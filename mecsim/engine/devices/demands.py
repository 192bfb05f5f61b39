"""What each sender will put on the air in a slot, for any interference at its node.

Times are parts of the slot. `rise` is noise and interference over the noise alone.
"""

import math
from typing import Any

import numpy as np

from mecsim.engine.devices import modem, transmitter
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.pool import END
from mecsim.model import physics
from mecsim.model.jit.arrays import Records, inlined
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.radio import link_rate

SENDER = np.dtype(
    [
        ("watts", "f8"),  # for a signal as strong as the noise
        ("peak", "f8"),  # the strongest signal, over the noise
        ("fastest", "f8"),  # in nats
        ("overhead", "f8"),  # a modem's circuit power as a signal, if that hurries its pace
        ("duty", "f8"),  # below 1 where it sends in bursts
        ("least", "f8"),  # `min_snr`
        ("budget", "f8"),  # the mean power over the slot that its battery can pay for
        ("circuit", "f8"),  # the watts that it draws besides the signal and its bits
        ("nat_power", "f8"),  # those for its bits, at one nat
        ("rise", "f8"),  # the last that it has answered
        ("power", "f8"),  # that answer: its mean over the slot
        *((name, "u4") for name in ("device", "node", "first", "stop", "hearers")),
    ],
    align=True,
)
# One upload's part in the slot. A sender's are those from `first` to `stop`.
DEMAND = np.dtype([(name, "f8") for name in ("release", "due", "load", "nats", "snr")])


@inlined
def describe(sender: Any, hardware: Any, link: Any) -> None:
    band = link.band * hardware.bandwidth
    sender.watts = link.band * hardware.noise / (hardware.margin * link.gain)
    is_paced = math.isnan(link.power)
    sender.peak = (hardware.max_power if is_paced else link.power) / sender.watts
    slowest = physics.slowest_rate(hardware, link.band)
    sender.duty, sender.least = min(link.max_rate / slowest, 1.0), hardware.min_snr
    sender.fastest = link_rate.nats_of(max(link.max_rate, slowest), band)
    if hardware.max_snr < math.inf:
        sender.fastest = min(sender.fastest, link_rate.nats_at(hardware.max_snr))
    hurries = is_paced and hardware.has_modem and math.isnan(link.min_rate)
    sender.overhead = hardware.circuit_power / sender.watts if hurries else 0.0
    sender.circuit = sender.duty * hardware.circuit_power + (1 - sender.duty) * hardware.tail_power
    sender.nat_power = sender.duty * hardware.bit_energy * link_rate.rate_of(1.0, band)
    sender.node = link.attached


@inlined
def list_uploads(
    sender: Any,
    demands: Records,
    queues: Queues,
    hardware: Any,
    link: Any,
    modems: Records,
    slot: int,
) -> None:
    """Go through its queue as the transmitter would in a silent city."""
    member, band = queues.heads[RADIO, sender.device], link.band * hardware.bandwidth
    began, spent, sender.stop = 1.0, 0.0, sender.first
    while member != END:
        piece, demand = queues.pool[member], demands[sender.stop]
        age = slot - piece.origin
        demand.release, demand.due = max(piece.release - age, 0.0), min(piece.due - age, 1.0)
        if piece.piggybacks and began < 1:
            demand.release = began
        elif len(modems) and demand.release < began:
            demand.release = modem.ready_in(modems[sender.device], slot, demand.release)
        start = max(demand.release, min(began, demand.release) + spent)
        if start < demand.due:
            rate = math.inf
            if math.isnan(link.power):
                rate = transmitter.paced_rate(queues, hardware, member, slot, start, link)
            demand.nats = min(link_rate.nats_of(rate, band), sender.fastest)
            demand.snr = link_rate.snr_for_nats(demand.nats)
            demand.load = link_rate.nats_of(piece.left / hardware.slot, band)
            began, spent = min(began, start), spent + _sending(sender, demand, start, 1.0)[1]
            sender.stop += 1
        member = piece.next
    sender.budget = queues.budget[sender.device] / hardware.slot
    if len(modems):
        paid = modem.paid_before_sending(modems[sender.device], slot + began)
        sender.budget -= paid / hardware.slot
    if sender.budget <= 0:
        sender.stop = sender.first


@inlined
def mean_power(sender: Any, demands: Records, rise: float) -> float:
    began, spent, signal, budget = 1.0, 0.0, 0.0, sender.budget
    watts = rise * sender.watts * sender.duty
    for position in range(sender.first, sender.stop):
        demand = demands[position]
        began = min(began, demand.release)
        start = max(demand.release, began + spent)
        snr, lasts = _sending(sender, demand, start, rise)
        if budget < math.inf:
            drawn = snr * watts + sender.circuit + sender.nat_power * link_rate.nats_at(snr)
            lasts = min(lasts, budget / drawn)
            budget = max(budget - lasts * drawn, 0.0)
        spent, signal = spent + lasts, signal + snr * lasts
    return float(signal * watts)


@inlined
def _sending(sender: Any, demand: Any, start: float, rise: float) -> tuple[float, float]:
    """The ratio that an upload reaches, and how long it lasts."""
    nats, snr, room = demand.nats, demand.snr, max(demand.due - start, 0.0)
    if sender.overhead:
        nats = max(nats, min(link_rate.efficient_nats(sender.overhead / rise), sender.fastest))
        snr = link_rate.snr_for_nats(nats)
    load = demand.load / sender.duty
    if snr * rise > sender.peak:
        snr = sender.peak / rise
        if load * physics.ROUNDING < nats * room:  # or else it fills its time already
            nats = link_rate.nats_at(snr)
    return snr, min(load / nats, room)
