"""Turns a timetable's starts into what each member's radio does. Only here does a gain count."""

import math
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, inlined
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD
from mecsim.model.pricing.prices import NONE
from mecsim.model.radio import link_rate
from mecsim.policies.privacy.timetable import Sheet, Timetable
from mecsim.policies.privacy.weakest import efficient_rate

_NO_TIME = 5e-324


@compiled
def carried_out(
    table: Timetable, sheet: Sheet, entries: Any, gain: Floats, local_energy: Floats
) -> tuple[Integers, Integers, Floats]:
    """The actions, the fakes, and the delay, lead, airtime and bits of each upload and each fake.

    `entries` are those of the tasks and of the starts, and `gain` is over its mean, by start.
    """
    of_tasks, of_starts = entries
    action, fake = np.empty(len(local_energy), np.int8), np.full(len(local_energy), NONE, np.int16)
    timing = np.zeros((7, len(local_energy)))
    for entry, energy in enumerate(local_energy):
        action[entry] = LOCAL if energy < math.inf else DROP
    for task, entry in enumerate(of_tasks):
        seat = sheet.seats[task]
        if seat.bits:
            action[entry], timing[0, entry] = OFFLOAD, seat.delay
            _write(timing[1:4], entry, seat)
    for number, entry in enumerate(of_starts):
        start = sheet.starts[number]
        pays, silent = not start.seated, gain[number] < start.least_gain
        start.stopped &= silent
        if silent:
            if action[entry] == OFFLOAD and not timing[0, entry]:
                action[entry], pays = LOCAL if local_energy[entry] < math.inf else DROP, True
            # The signal is charged with an upload, so it takes a fake that has no time to be sent.
            pays &= table.signal_energy > 0
            start.lead, start.airtime, start.bits = table.slot / 2, _NO_TIME, start.bits * pays
        fake[entry] = start.type if pays else NONE
        _write(timing[4:], entry, start)
    return action, fake, timing


@inlined
def _write(timing: Floats, entry: int, upload: Any) -> None:
    timing[0, entry], timing[1, entry], timing[2, entry] = upload.lead, upload.airtime, upload.bits


@compiled
def cells_on_air(
    starts: Records, slot: int, stop: int, slot_length: float, until: Integers
) -> tuple[Integers, Integers]:
    """The slots and devices in which an upload may be under way. `until` is carried over."""
    sending, count = np.empty(len(until), np.int32), 0
    ends, most = np.empty(len(starts), np.int64), 0
    for device in np.flatnonzero(until > slot):
        sending[count], count, most = device, count + 1, most + min(until[device], stop) - slot
    for number, start in enumerate(starts):
        ends[number] = start.slot + math.ceil((start.lead + start.airtime) / slot_length)
        most += min(ends[number], stop) - start.slot
    most = min(most, (stop - slot) * len(until))
    slots, devices, cells, started = np.empty(most, np.int64), np.empty(most, np.int32), 0, 0
    while slot < stop:
        while started < len(starts) and starts[started].slot == slot:
            device = starts[started].device
            if until[device] <= slot:
                sending[count], count = device, count + 1
            until[device], started = max(until[device], ends[started]), started + 1
        listed, count = count, 0
        for device in sending[:listed]:
            slots[cells], devices[cells], sending[count] = slot, device, device
            cells, count = cells + 1, count + (until[device] > slot + 1)
        slot = slot + 1 if count else starts[started].slot if started < len(starts) else stop
    return slots[:cells], devices[:cells]


def weakest_rates(table: Timetable, starts: Records, on_air: Any) -> Floats:
    """In each cell on the air, what the group's weakest radio could send at the member's luck."""
    slots, devices, gains = on_air
    peak_snr, bandwidth = (table.groups[name][table.group_of] for name in ("peak_snr", "bandwidth"))
    snr, limits = peak_snr.take(devices) * gains, table.groups[["min_snr", "max_snr"]][0]
    rates: Floats = link_rate.rate_within(snr, bandwidth.take(devices), *limits)
    if len(stopped := starts[starts["stopped"]]):
        count = len(table.group_of)
        rates[np.isin(slots * count + devices, stopped["slot"] * count + stopped["device"])] = 0
    return rates


@compiled
def efficient_rates(
    groups: Records, group_of: Integers, devices: Integers, gains: Floats
) -> Floats:
    """Likewise its rate of least energy for each bit, where the group has a modem."""
    rates = np.zeros(len(devices))
    for cell, device in enumerate(devices):
        group = groups[group_of[device]]
        rates[cell] = efficient_rate(group, gains[cell]) if group.has_modem else 0.0
    return rates


@compiled
def worst_in_group(slots: Integers, groups: Integers, gains: Floats, count: int) -> Floats:
    """For cells in order of slot, the lowest gain of each one's group in its slot."""
    worst, lowest, first = np.empty(len(gains)), np.empty(count), 0
    while first < len(slots):
        stop = first
        while stop < len(slots) and slots[stop] == slots[first]:
            lowest[groups[stop]], stop = math.inf, stop + 1
        for cell in range(first, stop):
            lowest[groups[cell]] = min(lowest[groups[cell]], gains[cell])
        for cell in range(first, stop):
            worst[cell] = lowest[groups[cell]]
        first = stop
    return worst
