"""Devices whose every task ends within its slot, so that a quote is also the bill."""

import math
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.orders import Orders
from mecsim.engine.stages import JOB, NO_COMPLETIONS, NO_JOBS, Report, Stage
from mecsim.model import physics
from mecsim.model.arrays import Floats, Integers, Records, compiled, inlined
from mecsim.model.block import Block
from mecsim.model.price_loops import given
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, IDLE, LOCAL, OFFLOAD, RESULT, Air, Signal
from mecsim.model.window import Waiting


class OneSlotDevices(Stage):
    """They hold nothing between slots. Any other model of a device answers the same questions."""

    reach = 0  # the most slots after its own in which a task has had work
    busy = False

    def __init__(self, count: int, *, answered_at_once: bool) -> None:
        self._count, self._answered_at_once = count, answered_at_once

    def work(self, part: Block, orders: Orders) -> Report:
        prices, tasks = part.channels.prices, part.tasks
        entries, shown = _account(
            tasks.type,
            orders.action,
            orders.local_energy,
            orders.offload_energy,
            prices.local_time(tasks.work, orders.duration),
            orders.duration,
            orders.fake,
            orders.fake_energy,
            not self._answered_at_once,
        )
        # The book goes on to change the entries, but not whose upload was sent.
        uploads = (prices.hardware, prices.classes, prices.costs, *tasks.work, entries, shown)
        timing = (*uploads, orders.duration, part.channels.gain)
        jobs = NO_JOBS
        if not self._answered_at_once:
            routes = part.channels.node, orders.node, orders.priority
            jobs = _jobs(*timing, tasks.deadline, *routes, part.start)
        return Report(entries, NO_COMPLETIONS, jobs, Air(shown, partial(_signal, shown, timing)))

    def backlogs(self) -> Floats:
        """The CPUs' cycles and the radios' bits, as 2 × devices."""
        return np.zeros((2, self._count))

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*np.empty((3, self._count, 0)))

    def battery(self) -> tuple[Floats, Floats]:
        """The levels, and how much of each can be spent on work in the next slot."""
        return np.full(self._count, np.inf), np.full(self._count, np.inf)


def _signal(shown: Integers, timing: tuple[Any, ...]) -> Signal:
    return Signal(*_lengths_and_bits(*timing), shown != NONE)


@compiled
def _account(
    types: Integers,
    action: Integers,
    local_energy: Floats,
    offload_energy: Floats,
    local_time: Floats,
    duration: Floats,
    fake: Integers,
    fake_energy: Floats,
    awaits_node: bool,
) -> tuple[Records, Integers]:
    entries, shown = np.empty(types.shape, RESULT), np.empty(types.shape, np.int16)
    # By action: looking up avoids branches that cannot be predicted.
    energies, latencies = np.zeros(3), np.full(3, math.nan)
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            entry, task_type = entries[row, device], types[row, device]
            chosen: Any = np.uint8(DROP if task_type == NONE else action[row, device])
            sent = chosen == OFFLOAD
            energies[LOCAL], latencies[LOCAL] = local_energy[row, device], local_time[row, device]
            energies[OFFLOAD] = offload_energy[row, device]
            latencies[OFFLOAD] = 0 if awaits_node else duration[row, device]
            entry.energy, entry.latency = energies[chosen], latencies[chosen]
            entry.outcome = IDLE if task_type == NONE else chosen
            entry.sent, entry.awaited, entry.starved = sent, sent & awaits_node, False
            entry.fake, entry.fake_energy = NONE, 0
            if len(fake):
                entry.fake = fake[row, device]
                entry.fake_energy = 0 if entry.fake == NONE else fake_energy[row, device]
            shown[row, device] = task_type if sent else entry.fake
    return entries, shown


@inlined
def _plan(device: Any, cost: Any, seconds: float, gain: float) -> tuple[float, float, float]:
    return physics.plan_offload(device, cost, 1.0, seconds, gain, gain, 1.0)


@compiled
def _lengths_and_bits(
    hardware: Records,
    classes: Integers,
    type_costs: Records,
    costs: Records,
    index: Integers,
    entries: Records,
    shown: Integers,
    duration: Floats,
    gain: Floats,
) -> tuple[Floats, Floats]:
    length, bits = np.zeros(shown.shape), np.zeros(shown.shape)
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            if shown[row, column] != NONE:
                device, real = hardware[classes[column]], entries[row, column].sent
                cost = costs[index[row, column]] if real else type_costs[shown[row, column]]
                seconds = duration[row, column] if real else device.slot
                length[row, column] = _plan(device, cost, seconds, gain[row, column])[1]
                bits[row, column] = cost.upload_bits
    return length, bits


@compiled
def _jobs(
    hardware: Records,
    classes: Integers,
    type_costs: Records,
    costs: Records,
    index: Integers,
    entries: Records,
    shown: Integers,
    duration: Floats,
    gain: Floats,
    deadline: Floats,
    attached: Integers,
    node: Floats,
    priority: Floats,
    start: int,
) -> Records:
    jobs, count = np.empty(shown.size, JOB), 0
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            if shown[row, column] == NONE:
                continue
            job, device, real = jobs[count], hardware[classes[column]], entries[row, column].sent
            cost = costs[index[row, column]] if real else type_costs[shown[row, column]]
            seconds = duration[row, column] if real else device.slot
            downloading = physics.download_time(device, cost.download_bits, gain[row, column])
            ends = seconds - (downloading + physics.time_at_edge(device, cost.edge_cycles))
            job.arrival, job.elsewhere = ends / device.slot, ends + downloading
            due = deadline[row, column] if real else device.slot
            job.allowance = (due - job.elsewhere) / device.slot
            job.cycles, job.bits = cost.edge_cycles, cost.upload_bits
            job.answer_bits, job.type, job.fake = cost.download_bits, shown[row, column], not real
            job.cell = row * shown.shape[1] + column
            job.task, job.attached = start * shown.shape[1] + job.cell, attached[column]
            job.node, job.priority = given(node, row, column, NONE), given(priority, row, column, 0)
            count += 1
    return jobs[:count]
