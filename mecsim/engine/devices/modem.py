"""The modem: it wakes before it sends, and stays awake for a tail afterwards.

A whole tail is paid for in advance, so whatever happens in it pays only for pushing its end back.
Times are in slots from the start of the run.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mecsim.engine.devices import pieces
from mecsim.engine.devices.pieces import Queues, in_slots
from mecsim.engine.radio.channels import Channels
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, compiled, inlined
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.radio.coverage import NOWHERE

_FIELDS = (
    *("promotion", "tail", "promotion_energy", "tail_drain"),  # the last in joules a slot
    *("wait", "patience"),  # it waits this long after that long a silence: its own, or its group's
    "must_wait",  # before it next sends, however short the silence
    *("ready", "active"),  # when it can send, and when its tail began
    *("start", "stop", "energy", "awake"),  # the measured slots, and their totals
)
_MODEM = np.dtype([(name, "f8") for name in _FIELDS])


class Modems:
    """Where no device has a modem, there are no `states`."""

    def __init__(self, world: World) -> None:
        has_any, self._slot = world.scenario.devices.have_modems, world.scenario.slot
        hardware = world.prices.hardware[world.prices.classes[: world.device_count * has_any]]
        self.states = states = np.zeros(len(hardware), _MODEM)
        self._fitted, self._devices = hardware["has_modem"] > 0, world.device_count
        self._come_and_go = has_any and world.comes_and_goes
        if has_any:
            states["promotion"] = states["wait"] = _in_slots(hardware["promotion"], self._slot)
            states["tail"] = states["patience"] = _in_slots(hardware["tail"], self._slot)
        states["promotion_energy"] = hardware["promotion"] * hardware["promotion_power"]
        states["tail_drain"] = hardware["tail_power"] * self._slot
        states["ready"] = states["active"] = -math.inf
        states["start"], states["stop"] = world.measured_slots.start, world.measured_slots.stop

    def keep_in_step(self, firsts: Integers) -> None:
        """Hide the members' modems, given each one's first fellow: all wait out the group's longest
        promotion whenever one with the group's shortest tail would be asleep, and once to begin
        with, so that nothing shows of an earlier group."""
        if not len(states := self.states):
            return
        longest, shortest = states["promotion"].copy(), states["tail"].copy()
        np.maximum.at(longest, firsts, states["promotion"])
        np.minimum.at(shortest, firsts, states["tail"])
        states["wait"], states["patience"] = longest[firsts], shortest[firsts]
        states["must_wait"] = True

    def switch_off_leavers(self, channels: Channels, now: int) -> None:
        """An absent device's tail is paid for, but is no part of the time that is measured."""
        if self._come_and_go:
            states, absent = self.states, channels.nodes_in(now) == NOWHERE
            ends = np.minimum(states["active"] + states["tail"], states["stop"])
            states["awake"] -= (ends - np.maximum(now, states["start"])).clip(0) * absent
            states["ready"][absent] = states["active"][absent] = -math.inf

    def tails_left(self, now: int) -> Floats:
        if not len(self.states):
            return np.zeros(self._devices)
        slots = self.states["active"] + self.states["tail"] - now
        return np.asarray(slots.clip(0) * self._slot)

    def tallies(self) -> Mapping[str, Floats]:
        if not len(states := self.states):
            return {}
        return {
            "modem_energy": states["energy"],
            "awake": states["awake"] * self._fitted,
            "modem_slots": (states["stop"] - states["start"]) * self._fitted,
        }


@compiled
def _in_slots(seconds: Floats, slot: float) -> Floats:
    return np.array([in_slots(own, slot) for own in seconds])


@inlined
def _must_wake(modem: Any, time: float) -> bool:
    return bool(modem.must_wait or time > modem.active + modem.patience)


@inlined
def ready_in(modem: Any, slot: int, now: float) -> float:
    """The part of this slot from which it could send, if it were asked to at `now`."""
    return float(
        now + modem.wait if _must_wake(modem, slot + now) else max(modem.ready - slot, now)
    )


@inlined
def waits_all_slot(modem: Any, slot: int) -> bool:
    return ready_in(modem, slot, 0.0) >= 1


@inlined
def _energy_until(modem: Any, asked: float, ready: float) -> float:
    if asked > modem.active + modem.tail:
        awaiting_others = modem.wait - modem.promotion
        return float(modem.promotion_energy + modem.tail_drain * (awaiting_others + modem.tail))
    return float(modem.tail_drain * max(ready - modem.active, 0.0))


@inlined
def paid_before_sending(modem: Any, ready: float) -> float:
    """The joules that `wake` and `resume` will take, if it starts to send at that time."""
    return _energy_until(modem, ready - modem.wait, ready)


@inlined
def wake(modem: Any, queues: Queues, piece: Any, slot: int, now: float) -> float:
    """Get ready to send a piece. Return the part of this slot from which that is possible."""
    time = slot + now
    if _must_wake(modem, time):
        ready = time + modem.wait
        if not _afford(modem, queues, piece, _energy_until(modem, time, ready)):
            return 1.0
        _stay_awake(modem, time, ready)
        modem.ready, modem.must_wait = ready, False
    return float(modem.ready - slot)


@inlined
def resume(modem: Any, queues: Queues, piece: Any, time: float) -> bool:
    """Pay for the part of the tail that has passed, as sending starts, if the battery can."""
    if time > modem.active:
        if not _afford(modem, queues, piece, modem.tail_drain * (time - modem.active)):
            return False
        _stay_awake(modem, time, time)
    return True


@inlined
def note_sending(modem: Any, piece: Any, until: float, idle: float) -> None:
    """`idle` is the part of that time between bursts, whose energy the sender has paid."""
    modem.energy += modem.tail_drain * idle * (piece.born >= modem.start)
    _stay_awake(modem, modem.active, max(until, modem.active))


@inlined
def _afford(modem: Any, queues: Queues, piece: Any, energy: float) -> bool:
    if energy > queues.budget[piece.device] * ROUNDING:
        pieces.mark_starved(queues.pool, queues.heads[RADIO, piece.device])
        return False
    pieces.pay(queues, piece, energy)
    modem.energy += energy * (piece.born >= modem.start)
    return True


@inlined
def _stay_awake(modem: Any, time: float, active: float) -> None:
    counted_until = max(time, modem.active + modem.tail, modem.start)
    modem.awake += max(min(active + modem.tail, modem.stop) - counted_until, 0.0)
    modem.active = active
