"""Turns the orders for a slot's tasks into pieces of work."""

import math
from typing import Any, NamedTuple

from mecsim.engine.devices import cpu, pieces
from mecsim.engine.devices.pieces import Queues, in_slots
from mecsim.engine.orders.quotes import Orders
from mecsim.model import physics
from mecsim.model.jit.arrays import Floats, Integers, Records, inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.decision import DROP, IDLE, LOCAL, OFFLOAD
from mecsim.model.plugins.window_frame import RADIO
from mecsim.model.pricing.price_loops import given
from mecsim.model.pricing.prices import NONE


class Arrivals(NamedTuple):
    """The lists of some slots' tasks, with the tables that their rows are in."""

    first: int  # the number of the first
    slot: Integers
    device: Integers
    type: Integers
    deadline: Floats
    gain: Floats
    hardware: Records
    classes: Integers
    costs: Records
    position: Integers
    mean_gain: Floats
    type_costs: Records
    results: Records


class Cell(NamedTuple):
    """One device in one slot."""

    entry: int
    device: int
    slot: int
    task: int
    gain: float
    mean_gain: float
    level: float  # of its battery


class Upload(NamedTuple):
    """A real upload or a fake. NaN is "as usual"."""

    type: int
    fake: bool
    share: float
    duration: float
    deadline: float
    delay: float
    lead: float
    airtime: float
    bits: float
    piggybacks: bool


@inlined
def take_slot(
    queues: Queues, tasks: Arrivals, orders: Orders, batteries: Records, slot: int
) -> None:
    counts, woken = queues.counts[0], 0
    for entry in range(counts.entries, len(tasks.slot)):
        if tasks.slot[entry] > slot:
            break
        counts.entries += 1
        result, device = tasks.results[entry], tasks.device[entry]
        result.energy, result.fake_energy, result.latency, result.fake = 0, 0, math.nan, NONE
        result.outcome, result.awaited, result.sent, result.starved = IDLE, 0, False, False
        fake = orders.fake[entry] if len(orders.fake) else NONE
        if tasks.type[entry] == NONE and fake == NONE:
            continue
        hardware, was_idle = tasks.hardware[tasks.classes[entry]], pieces.is_idle(queues, device)
        level, reserved = batteries[device].level if len(batteries) else math.inf, 0.0
        gains = tasks.gain[entry], tasks.mean_gain[entry]
        at = Cell(entry, device, slot, tasks.first + entry, *gains, level)
        if tasks.type[entry] != NONE:
            reserved = _take_task(queues, hardware, orders, at, tasks)
        if result.starved:
            batteries[device].first_starved = min(batteries[device].first_starved, slot)
        if fake != NONE:
            _take_fake(queues, hardware, orders, at, tasks.type_costs[fake], reserved, result)
        if was_idle and not pieces.is_idle(queues, device):
            queues.busy[1, woken], woken = device, woken + 1
    list_as_busy(queues, woken)


@inlined
def list_as_busy(queues: Queues, woken: int) -> None:
    """Keep them in order, or else the order of the air would show who had a task first."""
    busy, old = queues.busy, queues.counts[0].busy
    queues.counts[0].busy += woken
    while woken:
        if old and busy[0, old - 1] > busy[1, woken - 1]:
            busy[0, old + woken - 1], old = busy[0, old - 1], old - 1
        else:
            busy[0, old + woken - 1], woken = busy[1, woken - 1], woken - 1


@inlined
def _take_task(queues: Queues, hardware: Any, orders: Orders, at: Cell, tasks: Arrivals) -> float:
    """Queue the task and fill in its result. Return the energy that it takes of this slot."""
    entry, device, result = at.entry, at.device, tasks.results[at.entry]
    task_type, deadline = int(tasks.type[entry]), tasks.deadline[entry]
    cost = tasks.costs[tasks.position[entry]]
    action, share = orders.action[entry], given(orders.share, entry, 1.0)
    local, offload = orders.local_energy[entry], orders.offload_energy[entry]
    quote = local if action == LOCAL else offload if action == OFFLOAD else min(local, offload)
    # What must be done in this slot is done whole or not at all.
    binding = not physics.outlives_slot(hardware, deadline)
    slots = 1.0 if binding else math.ceil(in_slots(deadline, hardware.slot))
    affordable = min(at.level, slots * queues.budget[device]) * ROUNDING
    result.starved = (binding or action == DROP) and affordable < quote < math.inf
    if action == DROP or result.starved:
        result.outcome = DROP
        return 0.0
    share = share if action == OFFLOAD else 0.0
    result.outcome, result.sent, result.latency = OFFLOAD if share else LOCAL, share > 0, 0
    duration = orders.duration[entry]
    if share:
        upload = Upload(
            task_type,
            False,
            share,
            duration,
            deadline,
            given(orders.delay, entry, 0.0),
            given(orders.lead, entry, math.nan),
            given(orders.airtime, entry, math.nan),
            given(orders.padded_size, entry, share * cost.upload_bits),
            given(orders.piggyback, entry, 0.0) > 0,
        )
        result.awaited += 2  # from the radio and from the node
        _queue_upload(queues, hardware, at, cost, upload, *_extras(orders, at))
    if share < 1:
        result.awaited += 1
        work = (1 - share) * cost.local_cycles
        member = pieces.make(queues, at, task_type, False, work)
        piece = queues.pool[member]
        piece.target, piece.due = (
            in_slots(duration, hardware.slot),
            in_slots(deadline, hardware.slot),
        )
        _note_reach(queues, at, piece)
        cpu.admit(queues, hardware, device, at.slot, member)
    return quote if binding else 0.0


@inlined
def _take_fake(
    queues: Queues, hardware: Any, orders: Orders, at: Cell, cost: Any, reserved: float, result: Any
) -> None:
    entry, device = at.entry, at.device
    if reserved + orders.fake_energy[entry] > queues.budget[device] * ROUNDING:
        return
    result.fake = orders.fake[entry]
    upload = Upload(
        int(result.fake),
        True,
        1.0,
        hardware.slot,
        hardware.slot,
        0.0,
        given(orders.fake_lead, entry, math.nan),
        given(orders.fake_duration, entry, math.nan),
        given(orders.fake_size, entry, cost.upload_bits),
        False,
    )
    _queue_upload(queues, hardware, at, cost, upload, *_extras(orders, at))


@inlined
def _extras(orders: Orders, at: Cell) -> tuple[float, float, float]:
    return (
        given(orders.signal_energy, at.entry, 0.0),
        given(orders.priority, at.entry, 0.0),
        given(orders.node, at.entry, NONE),
    )


@inlined
def _note_reach(queues: Queues, at: Cell, piece: Any) -> None:
    counts = queues.counts[0]
    counts.reach = max(counts.reach, piece.origin - at.slot + math.ceil(piece.due))


@subroutine
def _queue_upload(
    queues: Queues,
    hardware: Any,
    at: Cell,
    cost: Any,
    upload: Upload,
    signal_energy: float,
    priority: float,
    node: float,
) -> None:
    """Real uploads and fakes both come through here, so that nothing tells them apart."""
    slot, share = hardware.slot, upload.share
    member = pieces.make(queues, at, upload.type, upload.fake, upload.bits)
    piece, cycles = queues.pool[member], share * cost.prepare_cycles
    piece.bits, piece.cycles = upload.bits, share * cost.edge_cycles
    piece.answer_bits, piece.priority, piece.node = share * cost.download_bits, priority, node
    piece.deadline, piece.timed = upload.deadline, not math.isnan(upload.airtime)
    piece.energy = min(signal_energy, queues.budget[at.device])
    queues.budget[at.device] -= piece.energy
    if piece.timed:
        lead = cycles / hardware.max_frequency if math.isnan(upload.lead) else upload.lead
        piece.origin, piece.release = at.slot + int(upload.delay), in_slots(lead, slot)
        piece.target = piece.due = in_slots(lead + upload.airtime, slot)
        piece.downloading = physics.download_time(hardware, piece.answer_bits, at.mean_gain)
        prepared_by = prepared_due = upload.delay + piece.release
        if upload.fake:  # it only waits the preparation out
            at_edge = physics.time_at_edge(hardware, piece.cycles)
            piece.deadline, cycles = lead + upload.airtime + piece.downloading + at_edge, 0.0
    else:
        # A delayed upload meets another slot's gain.
        gain = at.mean_gain if upload.delay or not at.gain else at.gain
        preparing, uploading, piece.downloading = physics.plan_offload(
            hardware, cost, share, upload.duration, gain, at.mean_gain, 1.0
        )
        ends = preparing + uploading
        piece.release, piece.target = upload.delay, in_slots(ends, slot)
        piece.due = in_slots(ends + (upload.deadline - upload.duration), slot)
        if upload.fake and preparing:  # as on one-slot devices, it does not slow the task down
            piece.release = in_slots(preparing, slot)
            energy = min(
                physics.local_energy(hardware, cycles, preparing), queues.budget[at.device]
            )
            piece.energy, cycles = piece.energy + energy, 0.0
            queues.budget[at.device] -= energy
        prepared_by, prepared_due = max(in_slots(preparing, slot), upload.delay), piece.due
        if upload.piggybacks:  # it must not miss the waking that it was held for
            quickest = in_slots(cycles / hardware.max_frequency, slot)
            piece.piggybacks, prepared_by = True, max(quickest, upload.delay)
    _note_reach(queues, at, piece)
    if piece.timed or not cycles:
        pieces.insert(queues, RADIO, at.device, member)
    if cycles:
        first = pieces.make(queues, at, upload.type, upload.fake, cycles)
        preparation = queues.pool[first]
        preparation.target, preparation.due, preparation.then = prepared_by, prepared_due, member
        cpu.admit(queues, hardware, at.device, at.slot, first)
