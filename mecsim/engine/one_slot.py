"""Devices whose every task ends within its slot, so that a quote is also the bill."""

import math
from functools import partial

import numpy as np

from mecsim.engine.orders import Orders
from mecsim.engine.stages import JOB, NO_COMPLETIONS, NO_JOBS, Report, Stage
from mecsim.model import physics
from mecsim.model.arrays import Floats, Integers, Records, compiled, read_only
from mecsim.model.block import Block
from mecsim.model.hints import either
from mecsim.model.price_loops import given
from mecsim.model.prices import NONE
from mecsim.model.records import IDLE, LOCAL, OFFLOAD, RESULT, Air
from mecsim.model.window import Waiting


class OneSlotDevices(Stage):
    """They hold nothing between slots. Any other model of a device answers the same questions."""

    reach = 0  # the most slots after its own in which a task has had work
    busy = False

    def __init__(self, count: int, *, answered_at_once: bool) -> None:
        self._count, self._answered_at_once = count, answered_at_once
        self._nothing, self._unlimited = (
            read_only(np.zeros((2, count))),
            read_only(np.full(count, np.inf)),
        )

    def work(self, part: Block, orders: Orders) -> Report:
        prices, tasks = part.channels.prices, part.tasks
        entries, shown = self._entries(part, orders)
        # The book goes on to change the entries, but not whose upload was sent.
        uploads = (prices.hardware, prices.classes, prices.costs, *tasks.work, entries, shown)
        timing = (*uploads, orders.duration, part.channels.gain)
        jobs = NO_JOBS
        if not self._answered_at_once:
            routes = part.channels.node, orders.node, orders.priority
            jobs = _jobs(*timing, tasks.deadline, *routes, part.start)
        air = Air(shown, shown != NONE, partial(_lengths_and_bits, *timing))
        return Report(entries, NO_COMPLETIONS, jobs, air)

    def backlogs(self) -> Floats:
        """The CPUs' cycles and the radios' bits, as 2 × devices."""
        return self._nothing

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*np.empty((3, self._count, 0)))

    def battery(self) -> tuple[Floats, Floats]:
        """The levels, and how much of each can be spent on work in the next slot."""
        return self._unlimited, self._unlimited

    def _entries(self, part: Block, orders: Orders) -> tuple[Records, Integers]:
        """Each task at its quote, and the type that each device shows."""
        prices, tasks = part.channels.prices, part.tasks
        return _account(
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
    # Without branches, and a row of each quantity at a time, the processor takes many at once.
    blanks, chosen = np.zeros(IDLE + 1, RESULT), np.empty(types.shape[1], np.uint8)
    energy, latency = np.empty(types.shape[1]), np.empty(types.shape[1])
    for outcome in range(len(blanks)):
        blanks[outcome].outcome, blanks[outcome].fake = outcome, NONE
    blanks[OFFLOAD].sent, blanks[OFFLOAD].awaited = True, awaits_node
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            task_type, code = types[row, device], action[row, device]
            local = local_energy[row, device], local_time[row, device]
            offload = offload_energy[row, device], duration[row, device] * (not awaits_node)
            code = IDLE if task_type == NONE else code
            bill = local if code == LOCAL else offload if code == OFFLOAD else (0.0, math.nan)
            chosen[device], energy[device], latency[device] = code, bill[0], bill[1]
            shown[row, device] = task_type if code == OFFLOAD else NONE
        for device in range(types.shape[1]):
            entries[row, device] = blanks[chosen[device]]
            entries[row, device].energy, entries[row, device].latency = (
                energy[device],
                latency[device],
            )
        for device in range(types.shape[1] if len(fake) else 0):
            entry, faked = entries[row, device], fake[row, device]
            entry.fake, entry.fake_energy = faked, fake_energy[row, device]
            shown[row, device] = max(shown[row, device], faked)
    return entries, shown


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
    length, bits = np.empty(shown.shape), np.empty(shown.shape)
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            # Silence is worked out too, and then cleared, since a branch could not be predicted.
            device, real = hardware[np.uint16(classes[column])], entries[row, column].sent
            own = np.uint32(max(either(real, index[row, column], shown[row, column]), 0))
            cost, heard = costs[own] if real else type_costs[own], shown[row, column] != NONE
            seconds, h = either(real, duration[row, column], device.slot), gain[row, column]
            sending = physics.plan_offload(device, cost, 1.0, seconds, h, h, 1.0)[1]
            length[row, column] = either(heard, sending, 0.0)
            bits[row, column] = either(heard, cost.upload_bits, 0.0)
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
