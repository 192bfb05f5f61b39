"""Each node hears the senders of other cells, and its own senders raise their power to be heard.

Raising powers from silence, in turns, reaches the least at which all keep their pace (Yates 1995).
The transmitters then see the interference as a lower gain.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.devices import demands
from mecsim.engine.devices.demands import DEMAND, SENDER
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.radio.channels import Channels
from mecsim.engine.radio.overhearing import Overheard, Overhearing, cross_gain
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, Records, inlined, spliced, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.radio import link_rate
from mecsim.model.radio.fading import Fading

_SETTLED = 1 + 1e-7  # a sender does not answer a smaller growth of the rise
_MOST_TURNS = 1000
_DECIBELS = 10 / math.log(10)
_NODE = np.dtype([("rise", "f8"), ("listens_in", "i8"), ("worst_heard", "f8")])
_HEARER = np.dtype([("rise_per_watt", "f8"), ("node", "u8")])
_TALLY = np.dtype([(name, "f8") for name in ("airtime", "sinr_db", "rise_db")])


class Ether(NamedTuple):
    nodes: Records
    senders: Records
    hearers: Records  # by sender: a row of the nodes that it disturbs
    demands: Records
    weakest: Floats  # by the first member of a group in lockstep: the lowest `peak`
    tallies: Records  # by device, each times the seconds on the air
    measured_from: int


class Interference:
    def __init__(self, world: World) -> None:
        self._overhearing, devices = Overhearing(world), world.device_count
        nodes = np.zeros(world.node_count, _NODE)
        nodes["listens_in"] = -1
        hearers = np.empty((devices, self._overhearing.count), _HEARER)
        room = np.empty(devices, SENDER), hearers, np.empty(0, DEMAND), np.empty(devices)
        self._ether = Ether(nodes, *room, np.zeros(devices, _TALLY), world.measured_slots.start)

    def during(self, channels: Channels, fading: Fading, pieces: int) -> tuple[Any, ...]:
        """The fields of `Ether` and of `Overheard`, for some slots with so many pieces of work."""
        if len(self._ether.demands) <= pieces:
            self._ether = self._ether._replace(demands=np.empty(pieces + 1, DEMAND))
        return tuple(self._ether), self._overhearing.during(channels, fading)

    def tallies(self) -> Mapping[str, Floats]:
        return {name: self._ether.tallies[name] for name in _TALLY.names or ()}


@subroutine
def interfere(
    given: Any, queues: Queues, radios: Any, hardware: Records, step: int, slot: int
) -> None:
    """Lower the gain of each of this slot's senders by the rise at its node."""
    ether, overheard = Ether(*given[0]), Overheard(*given[1])
    links, _, modems, fellow, _ = radios
    senders = _listed(ether, queues, links, hardware, modems, slot)
    for number, sender in enumerate(senders):
        noise = hardware[links[sender.device].hardware].band_noise
        _find_hearers(ether, overheard, number, noise, step, slot)
    if len(fellow):
        _cap_at_weakest(senders, fellow, ether.weakest)
    for sender in senders:
        if _shortfall(sender, 1.0) > ROUNDING:
            sender.stop, links[sender.device].gain = sender.first, 0
    _settle(ether, senders)
    while _silence_drowned(ether, senders, links):
        _settle(ether, senders)
    for sender in senders:
        link = links[sender.device]
        link.gain *= hardware[link.hardware].margin / ether.nodes[sender.node].rise


@inlined
def tally(given: Any, hardware: Any, link: Any, device: int, slot: int, sent: Any) -> None:
    """Count the ratio that a sender really reached."""
    ether, (_, seconds, bits, _) = Ether(*given[0]), sent
    if seconds and slot >= ether.measured_from:
        own, snr = (
            ether.tallies[device],
            link_rate.snr_for(bits / seconds, link.band * hardware.bandwidth),
        )
        own.airtime += seconds
        own.sinr_db += seconds * _DECIBELS * math.log(snr)
        own.rise_db += seconds * _DECIBELS * math.log(ether.nodes[link.attached].rise)


@spliced
def _listed(
    ether: Ether, queues: Queues, links: Records, hardware: Records, modems: Records, slot: int
) -> Records:
    count = listed = 0
    for device in queues.busy[0, : queues.counts[0].busy]:
        link, sender = links[device], ether.senders[count]
        if link.gain * link.band > 0 and link.max_rate > 0 and link.power != 0:
            sender.device, sender.first, own = device, listed, hardware[link.hardware]
            demands.describe(sender, own, link)
            demands.list_uploads(sender, ether.demands, queues, own, link, modems, slot)
            listed, count, ether.nodes[link.attached].listens_in = sender.stop, count + 1, slot
    return ether.senders[:count]


@inlined
def _find_hearers(
    ether: Ether, overheard: Overheard, number: int, noise: float, step: int, slot: int
) -> None:
    """A node with no sender of its own is left out, since nothing there can be disturbed."""
    sender = ether.senders[number]
    device, sender.hearers = sender.device, 0
    for rank in range(overheard.nodes.shape[2] if sender.stop > sender.first else 0):
        node = overheard.nodes[step, device, rank]
        if node != sender.node and ether.nodes[node].listens_in == slot:
            hearer = ether.hearers[number, sender.hearers]
            hearer.rise_per_watt = cross_gain(overheard, step, slot, device, rank) / noise
            hearer.node, sender.hearers = node, sender.hearers + 1


@inlined
def _cap_at_weakest(senders: Records, fellow: Integers, weakest: Floats) -> None:
    for sender in senders:
        weakest[fellow[sender.device]] = math.inf
    for sender in senders:
        weakest[fellow[sender.device]] = min(weakest[fellow[sender.device]], sender.peak)
    for sender in senders:
        sender.peak = min(weakest[fellow[sender.device]], sender.peak)


@inlined
def _shortfall(sender: Any, rise: float) -> float:
    """`min_snr` over the best ratio that it can reach. A modem that only wakes needs none."""
    sends = sender.least and sender.stop > sender.first
    return float(sender.least * rise / sender.peak) if sends else 0.0


@subroutine
def _silence_drowned(ether: Ether, senders: Records, links: Records) -> bool:
    """One that is disturbed by a worse-off sender is spared, since that one may fall silent."""
    nodes, is_any = ether.nodes, False
    for sender in senders:
        nodes[sender.node].worst_heard = 0
    for number, sender in enumerate(senders):
        shortfall = _shortfall(sender, nodes[sender.node].rise)
        for rank in range(sender.hearers if shortfall > ROUNDING else 0):
            node = nodes[ether.hearers[number, rank].node]
            node.worst_heard = max(node.worst_heard, shortfall)
    for sender in senders:
        shortfall = _shortfall(sender, nodes[sender.node].rise)
        if shortfall > ROUNDING and shortfall * ROUNDING >= nodes[sender.node].worst_heard:
            sender.stop, links[sender.device].gain, is_any = sender.first, 0, True
    return is_any


@subroutine
def _settle(ether: Ether, senders: Records) -> None:
    nodes = ether.nodes
    for sender in senders:
        sender.rise, sender.power, nodes[sender.node].rise = 0, 0, 1
    for _ in range(_MOST_TURNS):
        is_settled = True
        for number, sender in enumerate(senders):
            rise = nodes[sender.node].rise
            if rise <= sender.rise * _SETTLED:
                continue
            more = demands.mean_power(sender, ether.demands, rise) - sender.power
            sender.rise = rise
            if more > 0:
                sender.power, is_settled = sender.power + more, False
                for rank in range(sender.hearers):
                    hearer = ether.hearers[number, rank]
                    nodes[hearer.node].rise += more * hearer.rise_per_watt
        if is_settled:
            return
