"""Works every device's queues through some slots."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.order_ranges import Impossible
from mecsim.engine.orders import Orders
from mecsim.engine.queued import band, battery, cpu, intake, radio
from mecsim.engine.queued.battery import Batteries, Mains
from mecsim.engine.queued.pieces import COUNTS, END, PIECE, Queues
from mecsim.engine.series import Series
from mecsim.engine.stages import COMPLETION, JOB, Report, Stage
from mecsim.engine.world import World
from mecsim.model.arrays import Flags, Floats, Integers, Records, as_grid, compiled, in_place
from mecsim.model.block import Block
from mecsim.model.price_loops import given
from mecsim.model.prices import NONE
from mecsim.model.records import IDLE, RESULT, Air
from mecsim.model.window import CPU, RADIO, Waiting

_PIECES_FOR_A_CELL = 5  # the local part, and an upload and a fake with their preparations


class _Given(NamedTuple):
    """The devices, tasks and channels of some slots."""

    start: int
    end_of_run: int
    hardware: Records
    classes: Integers
    type_costs: Records
    costs: Records
    position: Integers
    type: Integers
    deadline: Floats
    gain: Floats
    mean_gain: Floats
    attached: Integers
    harvest: Floats


class _Made(NamedTuple):
    entries: Records
    shown: Integers
    length: Floats
    bits: Floats
    first: Flags
    total_level: Floats


class QueuedDevices(Stage):
    def __init__(self, world: World, series: Series) -> None:
        devices, scenario = world.device_count, world.scenario
        self._slot, self._end_of_run, self._now = scenario.slot, scenario.slots, 0
        self._pool = np.empty(0, PIECE)
        self._heads = np.full((2, devices), END, np.int32)
        self._counts = np.zeros(1, COUNTS)
        self._counts["spare"], self._counts["reach"] = END, 1
        self._budget, self._bands = np.full(devices, np.inf), np.ones(devices)
        self._supply = (Batteries if scenario.devices.have_batteries else Mains)(world, series)
        self._by_node = np.empty((world.node_count * (scenario.channel.sharing == "active"), 2))

    @property
    def reach(self) -> int:
        return int(self._counts["reach"][0])

    @property
    def busy(self) -> bool:
        return bool(self._counts["held"][0])

    def work(self, part: Block, orders: Orders) -> Report:
        tasks, channels, prices = part.tasks, part.channels, part.channels.prices
        shape, self._now = tasks.type.shape, part.start + len(part)
        # Plain tuples, since Numba takes several times as long to recognise named ones.
        slots = (
            part.start,
            self._end_of_run,
            prices.hardware,
            prices.classes,
            prices.costs,
            tasks.work.costs,
            as_grid(tasks.work.position, shape, np.int32),
            tasks.type,
            tasks.deadline,
            channels.gain,
            prices.mean_gain,
            channels.node,
            self._supply.begin(range(part.start, self._now)),
        )
        entries, shown, first = (
            np.empty(shape, RESULT),
            np.empty(shape, "i2"),
            np.empty(shape, bool),
        )
        length, bits, total_level = np.empty(shape), np.empty(shape), np.zeros(shape[0])
        made = entries, shown, length, bits, first, total_level
        queues = self._with_room_for(tasks.type.size)
        shared = self._supply.cells, self._by_node, self._bands
        if (cell := _work(queues, slots, tuple(orders), made, *shared)) >= 0:
            raise Impossible(cell, "the senders' shares of the band add up to more than 1")
        self._supply.record(part.start, total_level)
        (completions, jobs), (*_, completed, handed_over) = self._out, self._counts.item()
        air = Air(shown, first, lambda: (length, bits))
        return Report(entries, completions[:completed], jobs[:handed_over], air)

    def backlogs(self) -> Floats:
        return _backlogs(self._pool, self._heads)

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*_waiting(self._pool, self._heads[queue], self._now, self._slot))

    def battery(self) -> tuple[Floats, Floats]:
        return self._supply.levels()

    def by_device(self) -> Mapping[str, Floats]:
        return self._supply.tallies()

    def _with_room_for(self, cells: int) -> tuple[Records, ...]:
        """The room is only reserved: memory that is never written costs nothing."""
        needed = int(self._counts["held"][0]) + _PIECES_FOR_A_CELL * cells
        if needed > len(self._pool):
            old, used = self._pool, self._counts["used"][0]
            self._pool = np.empty(2 * needed, PIECE)
            self._pool[:used] = old[:used]
            self._out = np.empty(2 * needed, COMPLETION), np.empty(2 * needed, JOB)
        return self._pool, self._heads, self._counts, self._budget, *self._out


@in_place
def _work(
    held: Any,
    drawn: Any,
    decided: Any,
    results: Any,
    batteries: Records,
    by_node: Floats,
    bands: Floats,
) -> int:
    """Return the flat position of a decision that overfills the band, or -1."""
    queues, slots, orders, made = Queues(*held), _Given(*drawn), Orders(*decided), _Made(*results)
    rows, devices = slots.type.shape
    queues.counts[0].completions = queues.counts[0].jobs = 0
    for row in range(rows):
        slot, reported = slots.start + row, queues.counts[0].completions
        running = slot < slots.end_of_run
        for device in range(len(batteries)):
            cell = batteries[device]
            made.total_level[row] += cell.level if cell.capacity < math.inf else 0
            queues.budget[device] = battery.open_slot(cell, running)
            # After the run, a battery stands still once its device has no work left.
            if not running and queues.heads[CPU, device] == queues.heads[RADIO, device] == END:
                slots.harvest[row, device] = 0

        for device in range(devices):
            hardware, entry = slots.hardware[slots.classes[device]], made.entries[row, device]
            entry.energy, entry.fake_energy, entry.latency, entry.fake = 0, 0, math.nan, NONE
            entry.outcome, entry.awaited, entry.sent, entry.starved = IDLE, 0, False, False
            task_type = slots.type[row, device]
            fake = orders.fake[row, device] if len(orders.fake) else NONE
            if task_type != NONE or fake != NONE:
                gains = slots.gain[row, device], slots.mean_gain[device]
                level = batteries[device].level if len(batteries) else math.inf
                at = intake.Cell(row, device, slot, slot * devices + device, *gains, level)
                reserved = 0.0
                if task_type != NONE:
                    cost, due = (
                        slots.costs[slots.position[row, device]],
                        slots.deadline[row, device],
                    )
                    reserved = intake.take_task(
                        queues, hardware, orders, at, int(task_type), cost, due, entry
                    )
                if fake != NONE:
                    intake.take_fake(
                        queues, hardware, orders, at, slots.type_costs[fake], reserved, entry
                    )
            if queues.heads[CPU, device] != END:
                cpu.compute(
                    queues, hardware, device, slot, given(orders.frequency, row, device, math.nan)
                )

        if len(by_node):
            greedy = band.divide(
                queues, orders, row, slot, slots.gain, slots.attached, by_node, bands
            )
            if greedy >= 0:
                return int(row * devices + greedy)

        for device in range(devices):
            air = NONE, 0.0, 0.0, False
            if queues.heads[RADIO, device] != END:
                link = radio.Link(
                    slots.gain[row, device],
                    bands[device],
                    given(orders.power, row, device, math.nan),
                    given(orders.max_rate, row, device, math.inf),
                    slots.attached[device],
                    row * devices + device,
                )
                air = radio.send(queues, slots.hardware[slots.classes[device]], device, slot, link)
            made.shown[row, device], made.length[row, device] = air[:2]
            made.bits[row, device], made.first[row, device] = air[2:]

        for device in range(len(batteries)):
            cell = batteries[device]
            battery.close_slot(cell, queues.budget[device], slots.harvest[row, device])
            if made.entries[row, device].starved:
                cell.first_starved = min(cell.first_starved, slot)
        for position in range(reported, queues.counts[0].completions if len(batteries) else 0):
            done = queues.completions[position]
            if done.starved and not done.fake:
                cell = batteries[done.task % devices]
                cell.first_starved = min(cell.first_starved, slot)
    return -1


@compiled
def _backlogs(pool: Any, heads: Integers) -> Floats:
    work = np.zeros(heads.shape)
    for queue, device in np.ndindex(heads.shape):
        member = heads[queue, device]
        while member != END:
            piece = pool[member]
            work[queue, device] += piece.left
            if piece.then != END and not pool[piece.then].timed:
                work[RADIO, device] += pool[piece.then].left
            member = piece.next
    return work


@compiled
def _waiting(pool: Records, heads: Integers, now: int, slot: float) -> Floats:
    longest = 0
    for member in heads:
        count = 0
        while member != END:
            count, member = count + 1, pool[member].next
        longest = max(longest, count)
    waiting = np.full((3, len(heads), longest), math.inf)
    waiting[0] = 0
    for device, member in enumerate(heads):
        place = 0
        while member != END:
            piece = pool[member]
            if piece.release - (now - piece.origin) < 1:
                waiting[0, device, place] = piece.left
                waiting[1, device, place] = (piece.due - (now - piece.origin)) * slot
                waiting[2, device, place] = (piece.due - piece.release) * slot
                place += 1
            member = piece.next
    return waiting
