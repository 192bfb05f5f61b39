"""Devices whose every task ends within its slot, so that a quote is also the bill."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.accounting import journal
from mecsim.engine.accounting.journal import KEPT, UPLOADED, Journal
from mecsim.engine.orders.quotes import Orders, Steering
from mecsim.engine.radio.channels import Channels
from mecsim.engine.stages import (
    JOB,
    NO_COMPLETIONS,
    NO_JOBS,
    Cargo,
    Ending,
    Report,
    Stage,
    fill_job,
)
from mecsim.model import physics
from mecsim.model.block import Block
from mecsim.model.jit.arrays import (
    Floats,
    Integers,
    Records,
    compiled,
    in_place,
    read_only,
    spliced,
)
from mecsim.model.jit.hints import either
from mecsim.model.plugins.decision import IDLE, LOCAL, OFFLOAD
from mecsim.model.plugins.outcomes import RESULT
from mecsim.model.plugins.uploads import Air
from mecsim.model.plugins.window_frame import Waiting
from mecsim.model.pricing.price_loops import given
from mecsim.model.pricing.prices import NONE


class _Sent(NamedTuple):
    """By entry, what each device sends."""

    shown: Integers  # its type, or NONE
    results: Records  # the book goes on to change them, but not whose upload was sent
    hardware: Records
    classes: Integers
    type_costs: Records
    costs: Records
    position: Integers
    duration: Floats
    gain: Floats


class _Noted(NamedTuple):
    """What the journal asks of an upload."""

    task: int
    fake: bool
    downloading: float


class OneSlotDevices(Stage):
    """They hold nothing between slots. Any other model of a device answers the same questions."""

    reach = 0  # the most slots after its own in which a task has had work
    busy = False

    def __init__(self, count: int, journal: Journal, *, answered_at_once: bool) -> None:
        self._count, self._journal, self._awaits_node = count, journal, not answered_at_once
        self._nothing = read_only(np.zeros((2, count)))
        self._unlimited = read_only(np.full(count, np.inf))

    def work(
        self, part: Block, channels: Channels, orders: Orders, steering: Steering, first_task: int
    ) -> Report:
        prices, tasks, cells = part.prices, part.tasks, part.cells
        local_time = prices.local_time(tasks.work, orders.duration)
        results, shown = _account(tasks.type, orders[:6], local_time, self._awaits_node)
        work = prices.hardware, prices.classes, prices.costs, *tasks.work
        sent, jobs = (shown, results, *work, orders.duration, part.gain), NO_JOBS
        if self._awaits_node:
            routes = cells.slot, cells.device, channels.nodes(cells), orders.node, orders.priority
            jobs = _jobs(sent, routes, tasks.deadline, first_task)
        if len(self._journal.rows):
            _note_journeys(self._journal.rows, sent, channels.nodes(cells), first_task)
        air = Air(cells, shown, shown != NONE, partial(_lengths_and_bits, sent))
        return Report(results, NO_COMPLETIONS, jobs, air)

    def itemise(self) -> None:
        """Each cell of its air is one whole upload already."""

    def backlogs(self) -> Floats:
        """The CPUs' cycles and the radios' bits, as 2 × devices."""
        return self._nothing

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*np.empty((3, self._count, 0)))

    def battery(self) -> tuple[Floats, Floats]:
        """The levels, and how much of each can be spent on work in the next slot."""
        return self._unlimited, self._unlimited

    def tails_left(self) -> Floats:
        """The seconds until each modem sleeps."""
        return np.asarray(self._nothing[0])

    def align(self, firsts: Integers, *, lockstep: bool) -> None:
        """Keep the radios of each group in step, given the first fellow of each device."""


@compiled
def _account(
    types: Integers, orders: Any, local_time: Floats, awaits_node: bool
) -> tuple[Records, Integers]:
    """Each task at its quote, and the type that its device shows."""
    action, duration, local_energy, offload_energy, fake, fake_energy = orders
    results, shown = np.empty(len(types), RESULT), np.empty(len(types), np.int16)
    codes, blanks = np.empty(len(types), np.uint8), np.zeros(IDLE + 1, RESULT)
    for outcome in range(len(blanks)):
        blanks[outcome].outcome, blanks[outcome].fake = outcome, NONE
    blanks[OFFLOAD].sent, blanks[OFFLOAD].awaited = True, awaits_node
    # Without branches, and a few quantities at a time, the processor takes many entries at once.
    for entry in range(len(types)):
        codes[entry] = either(types[entry] == NONE, IDLE, action[entry])
        shown[entry] = either(action[entry] == OFFLOAD, types[entry], np.int16(NONE))
    for entry in range(len(types)):
        results[entry] = blanks[codes[entry]]
        result, stays, leaves = results[entry], codes[entry] == LOCAL, codes[entry] == OFFLOAD
        away = either(leaves, 0.0 if awaits_node else duration[entry], math.nan)
        result.energy = either(stays, local_energy[entry], either(leaves, offload_energy[entry], 0))
        result.latency = either(stays, local_time[entry], away)
        if len(fake):
            result.fake, result.fake_energy = fake[entry], fake_energy[entry]
    for entry in range(len(fake)):
        shown[entry] = max(shown[entry], fake[entry])
    return results, shown


@spliced
def _upload(sent: _Sent, entry: int) -> tuple[Any, Any, float, bool]:
    """Its device, its costs, its duration, and whether it is real."""
    device, real = sent.hardware[np.uint16(sent.classes[entry])], sent.results[entry].sent
    row = np.uint32(max(either(real, sent.position[entry], sent.shown[entry]), 0))
    cost = sent.costs[row] if real else sent.type_costs[row]
    return device, cost, either(real, sent.duration[entry], device.slot), real


@compiled
def _lengths_and_bits(uploads: Any) -> tuple[Floats, Floats]:
    sent = _Sent(*uploads)
    length, bits = np.empty(len(sent.shown)), np.empty(len(sent.shown))
    for entry in range(len(sent.shown)):
        # Silence is worked out too, and then cleared, since a branch could not be predicted.
        (device, cost, seconds, _), gain = _upload(sent, entry), sent.gain[entry]
        sending = physics.plan_offload(device, cost, 1.0, seconds, gain, gain, 1.0)[1]
        length[entry] = either(sent.shown[entry] != NONE, sending, 0.0)
        bits[entry] = either(sent.shown[entry] != NONE, cost.upload_bits, 0.0)
    return length, bits


@compiled
def _jobs(uploads: Any, routes: Any, deadline: Floats, first_task: int) -> Records:
    sent, (slot, sender, attached, node, priority) = _Sent(*uploads), routes
    jobs, count = np.empty(len(sent.shown), JOB), 0
    for entry in range(len(sent.shown)):
        if sent.shown[entry] == NONE:
            continue
        device, cost, seconds, real = _upload(sent, entry)
        downloading = physics.download_time(device, cost.download_bits, sent.gain[entry])
        ends = seconds - (downloading + physics.time_at_edge(device, cost.edge_cycles))
        whose = first_task + entry, sender[entry], sent.shown[entry], not real
        load = cost.upload_bits, cost.edge_cycles, cost.download_bits
        route = given(priority, entry, 0.0), int(given(node, entry, NONE))
        due = either(real, deadline[entry], device.slot)
        ending = Ending(slot[entry], ends / device.slot, ends, attached[entry])
        fill_job(jobs[count], Cargo(*whose, *load, *route, due, downloading), ending, device.slot)
        count += 1
    return jobs[:count]


@in_place
def _note_journeys(journeys: Records, uploads: Any, attached: Integers, first_task: int) -> None:
    """Nothing waits on these devices, so each step follows from the plan."""
    sent = _Sent(*uploads)
    for entry in range(len(sent.shown)):
        task, result, gain = first_task + entry, sent.results[entry], sent.gain[entry]
        journey = journeys[journal.place_of(journeys, task)]
        if result.outcome == LOCAL:
            journey.computing[KEPT] = journey.ended[KEPT] = result.latency
            journey.compute_start, journey.compute_end = 0, result.latency
        if sent.shown[entry] == NONE:
            continue
        device, cost, seconds, real = _upload(sent, entry)
        preparing, sending, downloading = physics.plan_offload(
            device, cost, 1.0, seconds, gain, gain, 1.0
        )
        if real and preparing:
            journey.computing[UPLOADED] = preparing
            journey.compute_start, journey.compute_end = 0, preparing
        upload, node = _Noted(task, not real, downloading), attached[entry]
        journal.note_sending(journeys, upload, preparing, sending, cost.upload_bits, node)
        journal.note_delivery(journeys, upload, preparing + sending, node, False)
