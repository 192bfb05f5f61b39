"""Works the queues of the devices that have anything to do, through some slots."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine import uniforms
from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.series import Series
from mecsim.engine.devices import (
    band,
    battery,
    cpu,
    intake,
    interference,
    lockstep,
    modem,
    pieces,
    transmitter,
)
from mecsim.engine.devices.battery import Batteries, Mains, Supply
from mecsim.engine.devices.intake import Arrivals
from mecsim.engine.devices.interference import Interference
from mecsim.engine.devices.pieces import COUNTS, PIECE, Queues
from mecsim.engine.devices.transmitter import LINK
from mecsim.engine.orders.quotes import Orders, Steering
from mecsim.engine.orders.ranges import Impossible
from mecsim.engine.pool import END, with_room
from mecsim.engine.radio.channels import Channels, Sky, Whereabouts, gain_at, step_at
from mecsim.engine.stages import CELLS_AT_ONCE, COMPLETION, JOB, Report, Stage
from mecsim.engine.world import World
from mecsim.model import segments
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records, in_place, inlined, read_only
from mecsim.model.plugins.outcomes import RESULT
from mecsim.model.plugins.uploads import Air
from mecsim.model.plugins.window_frame import CPU, RADIO, Waiting
from mecsim.model.pricing.price_loops import given
from mecsim.model.pricing.prices import NONE

_PIECES_FOR_AN_ENTRY = 5  # the local part, and an upload and a fake with their preparations
_AIR_TYPES = ("i8", "i4", "i2", "?", "f8", "f8")


class _Aired(NamedTuple):
    slot: Integers
    device: Integers
    type: Integers
    first: Flags
    length: Floats
    bits: Floats


class QueuedDevices(Stage):
    def __init__(self, world: World, series: Series, journal: Journal) -> None:
        devices, scenario = world.device_count, world.scenario
        self._slot, self._now, self._journal = scenario.slot, 0, journal
        self._pool = np.empty(0, PIECE)
        self._out = np.empty(0, COMPLETION), np.empty(0, JOB)
        self._heads = np.full((2, devices), END, np.int32)
        self._busy = np.empty((2, devices), np.uint32)
        self._counts = np.zeros(1, COUNTS)
        self._counts["spare"], self._counts["reach"] = END, 1
        self._budget, self._links = np.full(devices, np.inf), np.zeros(devices, LINK)
        self._supply = (Batteries if scenario.devices.have_batteries else Mains)(world, series)
        self._by_node = np.zeros((world.node_count * (scenario.channel.sharing == "active"), 2))
        self._modems = modem.Modems(world)
        self._interference = Interference(world) if scenario.channel.interference else None
        self._ties: tuple[Integers, Floats] = np.empty(0, np.int64), np.empty(0)
        self._itemises, self._segments = False, segments.NO_SEGMENTS

    @property
    def reach(self) -> int:
        return int(self._counts["reach"][0])

    @property
    def busy(self) -> bool:
        return bool(self._counts["held"][0])

    def furthest(self, world: World, start: int) -> float:
        return start + self._supply.slots_at_once

    def work(
        self, part: Block, channels: Channels, orders: Orders, steering: Steering, first_task: int
    ) -> Report:
        tasks, prices, cells = part.tasks, part.prices, part.cells
        results, supply = np.empty(len(cells), RESULT), self._supply.begin(cells.slots, channels)
        self._modems.switch_off_leavers(channels, cells.slots.start)
        # Plain tuples, since Numba takes several times as long to recognise named ones.
        arrivals = (
            *(first_task, cells.slot, cells.device, tasks.type, tasks.deadline, part.gain),
            *prices.priced(tasks.work)[:5],
            *(prices.costs, results),
        )
        radios = self._links, self._by_node, self._modems.states, *self._ties
        state = self._queues(len(cells)), radios, supply
        given = arrivals, tuple(orders), tuple(steering), channels.sky(cells, part.gain)
        # With None here, Numba leaves interference out of the loop.
        ether = self._interference and self._interference.during(
            channels, prices.fading, len(self._pool)
        )
        airs, self._now = [], cells.slots.start
        while self._now < cells.slots.stop:  # it stops whenever the lists of air are full
            slots = range(self._now, cells.slots.stop)
            room = min(len(slots) * cells.devices, 2 * CELLS_AT_ONCE + cells.devices)
            lists = tuple(np.empty(room, kind) for kind in _AIR_TYPES)
            self._now, count, fault = _work(
                slots.start, slots.stop, *state, *given, tuple(channels.where), ether, lists
            )
            if fault != NONE:
                problem = "the senders' shares of the band add up to more than 1"
                raise Impossible(self._now, fault, problem)
            slot, device, types, first, *measured = (values[:count] for values in lists)
            worked = range(slots.start, self._now)
            senders = Cells(worked, cells.devices, read_only(slot), read_only(device))
            airs.append(
                Air(senders, types, first, partial(list, measured), self._listed_segments())
            )
        self._supply.record(cells.slots, supply)
        (completions, jobs), (*_, completed, handed_over) = self._out, self._counts.item()
        return Report(results, completions[:completed], jobs[:handed_over], Air.joined(airs))

    def itemise(self) -> None:
        """From now on, say which upload each part of the air belongs to."""
        self._itemises = True

    def backlogs(self) -> Floats:
        return pieces.backlogs(self._pool, self._heads)

    def waiting(self, queue: int) -> Waiting:
        return Waiting(*pieces.waiting(self._pool, self._heads[queue], self._now, self._slot))

    def battery(self) -> tuple[Floats, Floats]:
        return self._supply.levels()

    def tails_left(self) -> Floats:
        return self._modems.tails_left(self._now)

    def align(self, firsts: Integers, *, lockstep: bool) -> None:
        self._modems.keep_in_step(firsts)
        if lockstep and (len(self._by_node) or self._interference):
            self._ties = firsts.astype(np.int64), np.empty(len(firsts))

    def by_device(self) -> Mapping[str, Floats]:
        heard = self._interference.tallies() if self._interference else {}
        return {**self._supply.tallies(), **self._modems.tallies(), **heard}

    def _queues(self, entries: int) -> tuple[Records, ...]:
        """The fields of `Queues`, with room for some more entries, and with nothing reported."""
        needed = int(self._counts["held"][0]) + _PIECES_FOR_AN_ENTRY * entries
        self._pool = with_room(self._pool, self._counts, needed)
        if len(self._out[0]) < len(self._pool):
            self._out = np.empty(len(self._pool), COMPLETION), np.empty(len(self._pool), JOB)
        if self._itemises:
            room = CELLS_AT_ONCE + segments.most_in_a_slot(len(self._pool), len(self._links))
            if len(self._segments) < room:
                self._segments = np.empty(room, segments.SEGMENT)
        self._counts.view(np.int64)[-5:] = 0
        held = self._pool, self._heads, self._busy, self._counts, self._budget
        return *held, *self._out, self._journal.rows, self._segments

    def _listed_segments(self) -> Records | None:
        if not self._itemises:
            return None
        count, self._counts["segments"] = self._counts["segments"][0], 0
        return self._segments[:count].copy()


@in_place
def _work(
    slot: int,
    stop: int,
    held: Any,
    radios: Any,
    supplied: Any,
    drawn: Any,
    decided: Any,
    steered: Any,
    weather: Any,
    placed: Any,
    ether: Any,
    lists: Any,
) -> tuple[int, int, int]:
    """Return the slot reached, the entries of air, and any device that overfills the band."""
    queues, supply, air = Queues(*held), Supply(*supplied), _Aired(*lists)
    tasks, orders, steering = Arrivals(*drawn), Orders(*decided), Steering(*steered)
    sky, where, counts, count = Sky(*weather), Whereabouts(*placed), queues.counts[0], 0
    links, by_node, modems, fellow, worst = radios
    luck = uniforms.state_at(sky.stream, slot * len(links))
    is_free = len(sky.drawn) > 0 and not len(by_node)  # whether a needless gain costs nothing
    while slot < stop and count + len(links) <= len(air.slot) and counts.segments <= CELLS_AT_ONCE:
        step, reported = step_at(where, slot), counts.completions
        battery.open_slot(supply, queues, slot)
        intake.take_slot(queues, tasks, orders, supply.batteries, slot)
        _steer(steering, counts, slot, links)
        busy = queues.busy[0, : counts.busy]
        for device in busy:
            link = links[device]
            link.hardware = where.hardware_row[step, device]
            link.attached = where.node[step, device]
            if link.steered != slot + 1:
                link.frequency = link.power = link.band = link.min_rate = math.nan
                link.max_rate = math.inf
            if queues.heads[CPU, device] != END:
                cpu.compute(queues, tasks.hardware[link.hardware], device, slot, link.frequency)
            sends = link.max_rate > 0 and (is_free or transmitter.has_work(queues, device, slot))
            link.gain = gain_at(sky, where, step, slot, luck, device) if sends else 0.0
            link.band = link.band if len(by_node) else 1.0
            if len(by_node) and len(modems) and modem.waits_all_slot(modems[device], slot):
                link.band = 0
        greedy = band.divide(queues, busy, links, by_node) if len(by_node) else NONE
        if greedy != NONE:
            return slot, count, greedy
        if ether is not None:
            interference.interfere(ether, queues, radios, tasks.hardware, step, slot)
        if len(fellow):
            lockstep.hold_to_worst(busy, links, tasks.hardware, fellow, worst)
        counts.busy = 0
        for device in busy:
            if queues.heads[RADIO, device] != END:
                link, hardware = links[device], tasks.hardware[links[device].hardware]
                sent = transmitter.send(queues, hardware, device, slot, link, modems)
                air.slot[count], air.device[count] = slot, device
                air.type[count], air.length[count], air.bits[count], air.first[count] = sent
                count += sent[0] != NONE
                if ether is not None:
                    interference.tally(ether, hardware, link, device, slot, sent)
            busy[counts.busy] = device
            counts.busy += not pieces.is_idle(queues, device)
        battery.close_slot(supply, queues, slot, reported)
        following = slot + 1
        if not (counts.busy or len(supply.batteries)):
            following = tasks.slot[counts.entries] if counts.entries < len(tasks.slot) else stop
        slot, luck = following, uniforms.ahead(sky.stream, luck, (following - slot) * len(links))
    return slot, count, NONE


@inlined
def _steer(steering: Steering, counts: Any, slot: int, links: Records) -> None:
    for entry in range(counts.steered, len(steering.slot)):
        if steering.slot[entry] > slot:
            break
        link = links[np.uint32(steering.device[entry])]
        link.steered, counts.steered = steering.slot[entry] + 1, entry + 1
        link.frequency = given(steering.frequency, entry, math.nan)
        link.power = given(steering.power, entry, math.nan)
        link.max_rate = given(steering.max_rate, entry, math.inf)
        link.band = given(steering.band, entry, math.nan)
        link.min_rate = given(steering.min_rate, entry, math.nan)
