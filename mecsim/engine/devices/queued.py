"""Works the queues of the devices that have anything to do, through some slots."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.series import Series
from mecsim.engine.devices import errands, modem, pieces
from mecsim.engine.devices.battery import Batteries, Mains
from mecsim.engine.devices.interference import Interference
from mecsim.engine.devices.pieces import COUNTS, PIECE
from mecsim.engine.devices.slot_loop import AIR_TYPES, work_slots
from mecsim.engine.devices.transmitter import LINK
from mecsim.engine.orders.quotes import Orders, Steering
from mecsim.engine.orders.ranges import Impossible
from mecsim.engine.pool import END, with_room
from mecsim.engine.radio.channels import Channels
from mecsim.engine.stages import CELLS_AT_ONCE, COMPLETION, JOB, Report, Stage
from mecsim.engine.world import World
from mecsim.model import segments
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, Records, read_only
from mecsim.model.plugins.outcomes import RESULT
from mecsim.model.plugins.uploads import Air
from mecsim.model.plugins.window_frame import CPU, Waiting
from mecsim.model.pricing.prices import NONE

_PIECES_FOR_AN_ENTRY = 5  # the local part, and an upload and a fake with their preparations


@dataclass(slots=True)
class Shift:
    """Some decided slots that are being worked."""

    part: Block
    channels: Channels
    results: Records
    supply: tuple[Any, ...]
    given: tuple[Any, Any, Any, Any, Any]  # what the loop only reads
    queues: tuple[Records, ...] = ()
    ether: Any = None  # with None, Numba leaves interference out of the loop


class QueuedDevices(Stage):
    def __init__(self, world: World, series: Series, journal: Journal) -> None:
        devices, scenario = world.device_count, world.scenario
        self._slot, self.now, self._journal = scenario.slot, 0, journal
        self._pool, self._prices = np.empty(0, PIECE), world.prices
        self._out = np.empty(0, COMPLETION), np.empty(0, JOB)
        self._heads = np.full((2, devices), END, np.int32)
        self._busy = np.empty((2, devices), np.uint32)
        self._counts = np.zeros(1, COUNTS)
        self._counts["spare"], self._counts["reach"] = END, 1
        self._budget, self._links = np.full(devices, np.inf), np.zeros(devices, LINK)
        self.supply = (Batteries if scenario.devices.have_batteries else Mains)(world, series)
        self._by_node = np.zeros((world.node_count * (scenario.channel.sharing == "active"), 2))
        self._modems = modem.Modems(world)
        self._interference = Interference(world) if scenario.channel.interference else None
        self._ties: tuple[Integers, Floats] = np.empty(0, np.int64), np.empty(0)
        self._extras = bool(  # as `work_slots` has them; lockstep comes only with one of these
            scenario.devices.have_batteries
            or len(self._modems.states)
            or len(self._by_node)
            or self._interference
        )
        self._itemises, self._segments = False, segments.NO_SEGMENTS

    @property
    def reach(self) -> int:
        return int(self._counts["reach"][0])

    @property
    def busy(self) -> bool:
        return bool(self._counts["held"][0])

    def furthest(self, world: World, start: int) -> float:
        return start + self.supply.slots_at_once

    def work(
        self, part: Block, channels: Channels, orders: Orders, steering: Steering, first_task: int
    ) -> Report:
        shift = self.begin(part, channels, orders, steering, first_task)
        report = self.work_until(shift, part.cells.slots.stop)
        self.end(shift)
        return report

    def begin(
        self, part: Block, channels: Channels, orders: Orders, steering: Steering, first_task: int
    ) -> Shift:
        tasks, prices, cells = part.tasks, part.prices, part.cells
        results, supply = np.empty(len(cells), RESULT), self.supply.begin(cells.slots, channels)
        self._modems.switch_off_leavers(channels, cells.slots.start)
        # Plain tuples, since Numba takes several times as long to recognise named ones.
        arrivals = (
            *(first_task, cells.slot, cells.device, tasks.type, tasks.deadline, part.gain),
            *prices.priced(tasks.work)[:5],
            *(prices.costs, results),
        )
        sky, where = channels.sky(cells, part.gain), tuple(channels.where)
        given = arrivals, tuple(orders), tuple(steering), sky, where
        self.now, self._counts.view(np.int64)[-5:] = cells.slots.start, 0
        self._make_room(shift := Shift(part, channels, results, supply, given), 0)
        return shift

    def take_errands(self, shift: Shift, new: Records, *, awaited: bool) -> None:
        """Start a new report. While errands are `awaited`, work stops after any completion."""
        counts, self._extras = self._counts[0], True
        counts["awaits_errands"], counts["completions"], counts["jobs"] = awaited, 0, 0
        if len(new):
            self._make_room(shift, len(new))
            errands.take(shift.queues, new, self._prices.hardware, self._prices.classes, self.now)

    def work_until(self, shift: Shift, stop: int) -> Report:
        radios = self._links, self._by_node, self._modems.states, *self._ties
        state = shift.queues, radios, shift.supply, *shift.given, shift.ether, self._extras or None
        devices, airs = len(self._links), []
        while self.now < stop:
            start, room = self.now, min((stop - self.now) * devices, 2 * CELLS_AT_ONCE + devices)
            lists = tuple([np.empty(room, kind) for kind in AIR_TYPES])
            self.now, count, fault = work_slots(start, stop, *state, lists)
            if fault != NONE:
                problem = "the senders' shares of the band add up to more than 1"
                raise Impossible(self.now, fault, problem)
            *_, is_awaited, _, _, _, completed, handed_over = self._counts.item()
            # A short stretch must not hold on to its long lists.
            lists = tuple([own[:count].copy() if is_awaited else own[:count] for own in lists])
            airs.append(self._air(range(start, self.now), *lists))
            if is_awaited and completed:
                break
        completions, jobs = self._out
        return Report(shift.results, completions[:completed], jobs[:handed_over], Air.joined(airs))

    def end(self, shift: Shift) -> None:
        self.supply.record(shift.part.cells.slots, shift.supply)

    def itemise(self) -> None:
        """From now on, say which upload each part of the air belongs to."""
        self._itemises = True

    def backlogs(self) -> Floats:
        return pieces.backlogs(self._pool, self._heads)

    def cycles_queued(self, device: int) -> float:
        return float(pieces.backlogs(self._pool, self._heads[:, [device]].copy())[CPU, 0])

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*pieces.waiting(self._pool, self._heads[queue], self.now, self._slot))

    def battery(self) -> tuple[Floats, Floats]:
        return self.supply.levels()

    def tails_left(self) -> Floats:
        return self._modems.tails_left(self.now)

    def align(self, firsts: Integers, *, lockstep: bool) -> None:
        self._modems.keep_in_step(firsts)
        if lockstep and (len(self._by_node) or self._interference):
            self._ties = firsts.astype(np.int64), np.empty(len(firsts))

    def by_device(self) -> Mapping[str, Floats]:
        heard = self._interference.tallies() if self._interference else {}
        return {**self.supply.tallies(), **self._modems.tallies(), **heard}

    def _make_room(self, shift: Shift, errand_count: int) -> None:
        """For all of a shift's tasks, and for some errands. No report may be waiting."""
        more = _PIECES_FOR_AN_ENTRY * len(shift.results) + errand_count
        pool = with_room(self._pool, self._counts, int(self._counts["held"][0]) + more)
        if pool is self._pool and shift.queues:
            return
        if len(self._out[0]) < len(pool):
            self._out = np.empty(len(pool), COMPLETION), np.empty(len(pool), JOB)
        if self._itemises:
            room = CELLS_AT_ONCE + segments.most_in_a_slot(len(pool), len(self._links))
            if len(self._segments) < room:
                self._segments = np.empty(room, segments.SEGMENT)
        self._pool, held = pool, (self._heads, self._busy, self._counts, self._budget)
        shift.queues = pool, *held, *self._out, self._journal.rows, self._segments
        if self._interference:
            fading = shift.part.prices.fading
            shift.ether = self._interference.during(shift.channels, fading, len(pool))

    def _air(self, slots: range, *lists: Any) -> Air:
        (slot, device, types, first, *measured), listed = lists, None
        if self._itemises:
            count, self._counts["segments"] = self._counts["segments"][0], 0
            listed = self._segments[:count].copy()
        senders = Cells(slots, len(self._links), read_only(slot), read_only(device))
        return Air(senders, types, first, partial(list, measured), listed)
