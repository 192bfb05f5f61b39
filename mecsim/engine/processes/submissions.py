"""Tasks that processes submit: from the call, into a free slot, and back as a `Fate`."""

import math
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import simpy

from mecsim.engine.accounting.task_book import Book, Page
from mecsim.engine.clock import Clock
from mecsim.engine.limits import MAX_OPEN_TASKS
from mecsim.engine.world import World
from mecsim.errors import InputError, PluginError, suggestion
from mecsim.inputs.schema import units
from mecsim.inputs.schema.validation import validated_number
from mecsim.model.block import Tasks
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.decision import DROP, IDLE, LATE
from mecsim.model.pricing.prices import Work
from mecsim.model.radio.coverage import NOWHERE

_GIVEN = {"size": units.PositiveBits, "cycles": units.Cycles, "deadline": units.PositiveSeconds}


class Fate(NamedTuple):
    """What became of a submitted task."""

    outcome: np.int8  # one of the values in `Outcome`, and IDLE if its device was absent
    latency: float  # in seconds from the start of its slot, or NaN unless it finished in time
    energy: float  # the joules spent on it
    slot: int  # in which it arrived


class Submitted(NamedTuple):
    device: int
    type: int
    size: float  # NaN for the type's own, like the next
    cycles: float
    deadline: float
    size_draw: float
    cycles_draw: float
    slot: int  # the first that it could take


def whole_below(count: int, value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not 0 <= value < count:
        raise PluginError(f"{name} must be a whole number from 0 to {count - 1}, not {value!r}.")
    return int(value)


def submitted(
    world: World, now: float, device: Any, task_type: Any, given: tuple[Any, ...], draws: Floats
) -> Submitted:
    """Check the arguments of `Run.submit`."""
    device, names = whole_below(world.device_count, device, "submit: device"), list(world.types)
    if isinstance(task_type, str) and task_type not in names:
        raise PluginError(f"submit: there is no type '{task_type}'. {suggestion(task_type, names)}")
    if isinstance(task_type, str):
        task_type = names.index(task_type)
    task_type = whole_below(len(names), task_type, "submit: type")
    if task_type in world.catalogue.graphs and any(value is not None for value in given[:2]):
        raise PluginError(
            f"submit: '{names[task_type]}' is a graph, so it takes no size or cycles."
        )
    size, cycles, deadline = (
        math.nan if value is None else validated_number(kind, value, f"submit: {name}")
        for (name, kind), value in zip(_GIVEN.items(), given, strict=True)
    )
    if math.isnan(deadline):
        listed = world.catalogue.deadlines[task_type]
        deadline = float(listed[int(draws[2] * len(listed))])
    if deadline / world.scenario.slot * world.device_count > MAX_OPEN_TASKS:
        limit = f"the limit of {MAX_OPEN_TASKS:,} open tasks"
        raise InputError(
            f"submit: a deadline of {deadline:g} s, in slots × devices, is above {limit}."
        )
    return Submitted(device, task_type, size, cycles, deadline, draws[0], draws[1], math.ceil(now))


class Submissions:
    def __init__(self, clock: Clock, book: Book) -> None:
        self._clock, self._book = clock, book
        self._queued: dict[int, deque[tuple[Submitted, simpy.Event]]] = {}  # by device
        self._started: list[tuple[Submitted, simpy.Event]] = []  # in the slot being decided
        self._open: dict[simpy.Event, tuple[Page, int]] = {}  # with each task's entry

    @property
    def are_pressing(self) -> bool:
        """Whether the next slot may start a task, or end one, and so wake a process."""
        return bool(self._queued or self._open)

    def left_out(self, end: int) -> int:
        """How many tasks came before the run's last slot, and found no free one."""
        return sum(task.slot < end - 1 for queue in self._queued.values() for task, _ in queue)

    def add(self, task: Submitted) -> simpy.Event:
        self._queued.setdefault(task.device, deque()).append((task, event := self._clock.event()))
        return event

    def joined_with(self, drawn: Tasks, world: World, nodes: Integers) -> Tasks:
        """The drawn tasks of one slot, and a submitted one for each device that is free in it."""
        slot = drawn.cells.slots.start
        for device in [device for device in self._queued if nodes[device] == NOWHERE]:
            for _, event in self._queued.pop(device):
                self._clock.succeed_at(slot + 1, event, Fate(IDLE, math.nan, 0.0, slot))
        free = sorted(self._queued.keys() - drawn.cells.device.tolist()) if self._queued else []
        self._started = [self._queued[device].popleft() for device in free]
        self._queued = {device: rest for device, rest in self._queued.items() if rest}
        return _joined(drawn, [task for task, _ in self._started], world) if free else drawn

    def announce(self, now: int, slot_length: float) -> None:
        """Once a slot is worked, set the time at which each task that is over says so."""
        while self._started:
            (task, event), page = self._started.pop(0), self._book.pages[-1]
            self._open[event] = page, int(page.tasks.cells.device.searchsorted(task.device))
        for event, (page, entry) in list(self._open.items()):
            result, born = self._book.results_of(page)[entry], page.slots.start
            outcome, latency, unanswered = result["outcome"], float(result["latency"]), False
            seconds = 0 if outcome == DROP else latency
            if outcome == LATE or result["awaited"]:
                # A node's clock is up to a slot behind the device's, by the device's phase.
                seconds, unanswered = page.tasks.deadline[entry], outcome != LATE
                outcome, latency = LATE, math.nan
            over = born + math.ceil(seconds / slot_length / ROUNDING) + unanswered
            if outcome != LATE or over <= now:
                fate = Fate(outcome, latency, float(result["energy"]), born)
                self._clock.succeed_at(max(over, now), event, fate)
                del self._open[event]


def _joined(drawn: Tasks, submitted: list[Submitted], world: World) -> Tasks:
    catalogue, cells = world.catalogue, drawn.cells
    device, types, sizes, cycles, deadlines, *draws, wanted = map(
        np.array, zip(*submitted, strict=True)
    )
    sizes = np.where(np.isnan(sizes), catalogue.drawn_sizes(types, draws[0]), sizes)
    costs, is_given = catalogue.work_of_sizes(types, sizes, draws[1]).costs[:-1], ~np.isnan(cycles)
    costs["upload_bits"] = sizes
    np.copyto(costs["edge_cycles"], cycles, where=is_given & ~catalogue.fixed_at_edge[types])
    np.copyto(costs["local_cycles"], cycles, where=is_given & np.isfinite(costs["local_cycles"]))

    numbers = cells.slots.start * cells.devices + device
    tasks = drawn.widened(cells.including(numbers), world.scenario.slot)
    entries, rows = tasks.cells.find(numbers), len(drawn.work.costs) + np.arange(len(costs))

    def filled(values: Any, own: Any) -> Any:
        values = values.copy()
        values[entries] = own
        return read_only(values)

    position = filled(tasks.work.position.astype(np.int32), rows)
    slipped = np.zeros(len(tasks.type), bool) if tasks.slipped is None else tasks.slipped
    return replace(
        tasks,
        slipped=filled(slipped, wanted < cells.slots.start),
        type=filled(tasks.type, types),
        deadline=filled(tasks.deadline, deadlines),
        deadline_index=filled(tasks.deadline_index, catalogue.deadline_positions(types, deadlines)),
        work=Work(np.concatenate([drawn.work.costs, costs]), position),
        any_submitted=True,
    )
