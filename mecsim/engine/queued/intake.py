"""Turns one device's orders for a slot into pieces of work."""

import math
from typing import Any, NamedTuple

from mecsim.engine.orders import Orders
from mecsim.engine.queued import cpu, pieces
from mecsim.engine.queued.pieces import Queues, in_slots
from mecsim.model import physics
from mecsim.model.arrays import inlined, subroutine
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import given
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, LOCAL, OFFLOAD
from mecsim.model.window import RADIO


class Cell(NamedTuple):
    """One device in one slot."""

    row: int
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


@inlined
def take_task(
    queues: Queues,
    hardware: Any,
    orders: Orders,
    at: Cell,
    task_type: int,
    cost: Any,
    deadline: float,
    entry: Any,
) -> float:
    """Queue the task and fill in its entry. Return the energy that it takes of this slot."""
    row, device = at.row, at.device
    action, share = orders.action[row, device], given(orders.share, row, device, 1.0)
    local, offload = orders.local_energy[row, device], orders.offload_energy[row, device]
    quote = local if action == LOCAL else offload if action == OFFLOAD else min(local, offload)
    # What must be done in this slot is done whole or not at all.
    binding = not physics.outlives_slot(hardware, deadline)
    slots = 1.0 if binding else math.ceil(in_slots(deadline, hardware.slot))
    affordable = min(at.level, slots * queues.budget[device]) * ROUNDING
    entry.starved = (binding or action == DROP) and affordable < quote < math.inf
    if action == DROP or entry.starved:
        entry.outcome = DROP
        return 0.0
    share = share if action == OFFLOAD else 0.0
    entry.outcome, entry.sent, entry.latency = OFFLOAD if share else LOCAL, share > 0, 0
    duration = orders.duration[row, device]
    if share:
        upload = Upload(
            task_type,
            False,
            share,
            duration,
            deadline,
            given(orders.delay, row, device, 0.0),
            given(orders.lead, row, device, math.nan),
            given(orders.airtime, row, device, math.nan),
            given(orders.padded_size, row, device, share * cost.upload_bits),
        )
        entry.awaited += 2  # from the radio and from the node
        _queue_upload(queues, hardware, at, cost, upload, *_extras(orders, at))
    if share < 1:
        entry.awaited += 1
        work = (1 - share) * cost.local_cycles
        member = pieces.make(queues, at.task, task_type, False, at.slot, work)
        piece = queues.pool[member]
        piece.target, piece.due = (
            in_slots(duration, hardware.slot),
            in_slots(deadline, hardware.slot),
        )
        _note_reach(queues, at, piece)
        cpu.admit(queues, hardware, device, at.slot, member)
    return quote if binding else 0.0


@inlined
def take_fake(
    queues: Queues, hardware: Any, orders: Orders, at: Cell, cost: Any, reserved: float, entry: Any
) -> None:
    row, device = at.row, at.device
    if reserved + orders.fake_energy[row, device] > queues.budget[device] * ROUNDING:
        return
    entry.fake = orders.fake[row, device]
    upload = Upload(
        int(entry.fake),
        True,
        1.0,
        hardware.slot,
        hardware.slot,
        0.0,
        given(orders.fake_lead, row, device, math.nan),
        given(orders.fake_duration, row, device, math.nan),
        given(orders.fake_size, row, device, cost.upload_bits),
    )
    _queue_upload(queues, hardware, at, cost, upload, *_extras(orders, at))


@inlined
def _extras(orders: Orders, at: Cell) -> tuple[float, float, float]:
    return (
        given(orders.signal_energy, at.row, at.device, 0.0),
        given(orders.priority, at.row, at.device, 0.0),
        given(orders.node, at.row, at.device, NONE),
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
    member = pieces.make(queues, at.task, upload.type, upload.fake, at.slot, upload.bits)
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
    _note_reach(queues, at, piece)
    if piece.timed or not cycles:
        pieces.insert(queues, RADIO, at.device, member)
    if cycles:
        first = pieces.make(queues, at.task, upload.type, upload.fake, at.slot, cycles)
        preparation = queues.pool[first]
        preparation.target, preparation.due, preparation.then = prepared_by, prepared_due, member
        cpu.admit(queues, hardware, at.device, at.slot, first)
