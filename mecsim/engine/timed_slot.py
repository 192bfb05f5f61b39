"""One-slot devices whose uploads are all timed. Each is alone on its radio, and needs no queue."""

import math
from typing import Any

import numpy as np

from mecsim.engine.one_slot import OneSlotDevices
from mecsim.engine.orders import Orders
from mecsim.engine.queued.pieces import in_slots
from mecsim.engine.queued.radio import within_power
from mecsim.engine.stages import JOB, NO_COMPLETIONS, Report
from mecsim.model import physics
from mecsim.model.arrays import Floats, Integers, Records, as_grid, in_place, inlined
from mecsim.model.block import Block
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import given
from mecsim.model.prices import NONE
from mecsim.model.records import LATE, OFFLOAD, Air


def fits(part: Block, orders: Orders) -> bool:
    """Whether every upload is timed, has nothing to prepare and ends within its own slot."""
    prices = part.channels.prices
    if any(map(len, (orders.share, orders.frequency, orders.power))):
        return False
    return not prices.costs["prepare_cycles"].any() and _all_fit(
        part.tasks.type, orders, prices.slot
    )


class TimedDevices(OneSlotDevices):
    def work(self, part: Block, orders: Orders) -> Report:
        if not orders.need_queues:
            return super().work(part, orders)
        tasks, channels, prices = part.tasks, part.channels, part.channels.prices
        entries, shown = self._entries(part, orders)
        length, bits = np.zeros((2, *shown.shape))
        jobs = np.empty(0 if self._answered_at_once else shown.size, JOB)
        devices = prices.hardware, prices.classes, prices.mean_gain, channels.node, channels.gain
        work = prices.costs, tasks.work.costs, as_grid(tasks.work.position, shown.shape, np.int32)
        made = entries, shown, length, bits, jobs
        arrays: tuple[Any, ...] = (*devices, *work, tasks.deadline, orders, *made, part.start)
        count = _send(*arrays)
        air = Air(shown, shown != NONE, lambda: (length, bits))
        return Report(entries, NO_COMPLETIONS, jobs[:count], air)


@inlined
def _timing(orders: Orders, row: int, column: int, real: bool) -> tuple[float, float]:
    """The seconds from the start of the slot to the upload's release, and to its end."""
    if real:
        lead = given(orders.lead, row, column, 0.0)
        return lead, lead + given(orders.airtime, row, column, math.inf)
    lead = given(orders.fake_lead, row, column, 0.0)
    return lead, lead + given(orders.fake_duration, row, column, math.inf)


@in_place
def _all_fit(types: Integers, orders: Orders, slot: float) -> bool:
    for row in range(types.shape[0]):
        for column in range(types.shape[1]):
            real = types[row, column] != NONE and orders.action[row, column] == OFFLOAD
            if real or (len(orders.fake) and orders.fake[row, column] != NONE):
                delayed = real and given(orders.delay, row, column, 0.0) > 0
                if delayed or _timing(orders, row, column, real)[1] > slot * ROUNDING:
                    return False
    return True


@in_place
def _send(
    hardware: Records,
    classes: Integers,
    mean_gain: Floats,
    attached: Integers,
    gain: Floats,
    type_costs: Records,
    costs: Records,
    position: Integers,
    deadline: Floats,
    orders: Orders,
    entries: Records,
    shown: Integers,
    length: Floats,
    bits: Floats,
    jobs: Records,
    start: int,
) -> int:
    """Send the uploads with the arithmetic of the queued radio, and return how many are jobs."""
    count, devices = 0, shown.shape[1]
    for row in range(shown.shape[0]):
        for column in range(devices):
            if shown[row, column] == NONE:
                continue
            device, entry = hardware[classes[column]], entries[row, column]
            real, slot = entry.sent, device.slot
            cost = costs[position[row, column]] if real else type_costs[shown[row, column]]
            sizes = orders.padded_size if real else orders.fake_size
            size, (lead, end) = (
                given(sizes, row, column, cost.upload_bits),
                _timing(orders, row, column, real),
            )
            ends = in_slots(end, slot)
            span = ends - in_slots(lead, slot)
            rate = min(size / span / slot, given(orders.max_rate, row, column, math.inf))
            rate, power = within_power(device, rate, gain[row, column], 1.0)
            seconds, arrives = span * slot if rate else 0.0, size <= rate * (span * slot) * ROUNDING
            length[row, column], bits[row, column] = seconds, size if arrives else rate * seconds
            downloading = physics.download_time(device, cost.download_bits, mean_gain[column])
            energy = given(orders.signal_energy, row, column, 0.0) + power * seconds
            energy += device.receive_power * downloading if arrives else 0.0
            at_edge, elsewhere = (
                physics.time_at_edge(device, cost.edge_cycles),
                ends * slot + downloading,
            )
            due = deadline[row, column] if real else end + downloading + at_edge
            allowance = (due - elsewhere) / slot
            if arrives and len(jobs):
                job: Any = jobs[count]
                count += 1
                job.arrival, job.elsewhere, job.allowance = ends, elsewhere, allowance
                job.cycles, job.bits, job.answer_bits = cost.edge_cycles, size, cost.download_bits
                job.type, job.fake, job.cell = shown[row, column], not real, row * devices + column
                job.task, job.attached = start * devices + job.cell, attached[column]
                job.node = given(orders.node, row, column, NONE)
                job.priority = given(orders.priority, row, column, 0)
            shown[row, column] = shown[row, column] if rate else NONE
            if not real:
                entry.fake, entry.fake_energy = entry.fake if energy else NONE, energy
                continue
            entry.energy, entry.sent, entry.latency = (
                energy,
                rate > 0,
                0 if len(jobs) else elsewhere,
            )
            if not arrives or (allowance < 1 - ROUNDING and not len(jobs)):
                entry.outcome, entry.latency = LATE, math.nan
    return count
