"""One run. Its slots are a SimPy process, which draws a block of them and waits for decisions:

    while not simulation.done:
        simulation.apply(policy.decide(simulation.observe()))

It accounts for the decisions when the block ends, or when somebody asks how things stand.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import simpy

from mecsim.engine.accounting.task_book import Book
from mecsim.engine.beyond import window_beyond
from mecsim.engine.clock import Clock, Steps
from mecsim.engine.context import context_of
from mecsim.engine.devices.one_slot import OneSlotDevices
from mecsim.engine.orders.decisions import Decisions
from mecsim.engine.orders.ranges import Impossible
from mecsim.engine.pipeline import Pipeline
from mecsim.engine.processes.door import Door, Run
from mecsim.engine.stride import Stride
from mecsim.engine.traffic.absence import Absence
from mecsim.engine.traffic.drawn import no_tasks
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.inputs.schema.privacy import Privacy
from mecsim.model.block import Block, Tasks
from mecsim.model.cells import Cells
from mecsim.model.graphs.placement import Placement
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.bases import Metric, Observer
from mecsim.model.plugins.decision import DROP, Decision
from mecsim.model.plugins.graph_task import GraphTask
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.plugins.window import Window
from mecsim.model.plugins.window_frame import Waiting
from mecsim.model.pricing.prices import NONE

_DRAINED_AT_ONCE = 64  # slots


class Simulation:
    def __init__(
        self,
        world: World,
        label: str,
        privacy: Privacy,
        measures: Sequence[Metric | Observer] = (),
        processes: Sequence[Callable[[Run], Steps]] = (),
        book: Book | None = None,
    ) -> None:
        # Freeing one large array teaches glibc to keep freed memory. Otherwise it hands each
        # block's arrays back to the system, and page faults take a quarter of the time.
        np.empty(16 << 20, np.uint8)
        self.world, self.label = world, label
        self.warnings: dict[str, None] = {}
        self.context = context_of(world, privacy, world.stream("policy"), self._warn)
        self.now = 0  # the next slot to decide
        self.done = False
        self.steers_drain = self.takes_lists = self.follows_moves = False  # as a policy's
        self._absence = Absence() if world.comes_and_goes else None
        self._pipeline = pipeline = Pipeline(world, self.context, measures, book or Book())
        self._stages, self.totals = pipeline.stages, pipeline.totals
        self.watches = pipeline.audience.watches
        self._clock, self._stride = Clock(), Stride(world)
        self._door = Door(self._clock, self, self._stages.links, pipeline.book, processes)
        self._clock.process(self._slots())
        self._block: Block | None = None
        self._window: Window | None = None
        self._settled = 0  # the first slot that is not accounted for
        self._empty_at = 0  # a slot at whose start the queues are known to be empty

    def observe(self, *, windowed: bool = False) -> Window:
        """The next slot or, if `windowed`, all that are drawn. An event may renew `context`."""
        if (block := self._block or self._next_block()) is None:
            raise PluginError("the run is over.")
        self._pipeline.counts_uploads |= not windowed
        kind = self._stages.window if windowed else self._stages.one_slot_window
        self._window = kind(self, block, self.now, not windowed, self.takes_lists)
        return self._window

    def observe_beyond(self) -> Window:
        """The slot after the last, before open work drains. It takes no decision."""
        return window_beyond(self, self.world, self._stages)

    def apply(self, decision: Decision, *, drain: bool = True) -> None:
        """Carry out a decision on the slots last observed. After the last, open work drains."""
        self._take(decision)
        if drain and self.now >= self.context.slots:
            self.drain()

    def drain(self) -> None:
        while self._next_block() and not self.steers_drain:
            self.observe(windowed=True)
            self._take(Decision(action=DROP))

    def skip_idle(self, until: int) -> None:
        """Let the slots pass in which no task arrives, but none from `until` on."""
        while self.now < until and (block := self._block or self._next_block()):
            ahead = block.cells.entries_in(range(self.now, min(self._stop, until)))
            has_task = block.tasks.type[ahead] != NONE
            self._decisions.add_blank()
            if has_task[first := has_task.argmax()]:
                self.now = int(block.cells.slot[ahead][first])
                return
            self._reach_slot(min(self._stop, until), block)

    def actions_at_quotes(self) -> Integers | None:
        """The block's actions, if each costs just its quote and leaves nothing in a queue."""
        stages = self._stages
        is_instant = stages.node.answers_at_once and isinstance(stages.devices, OneSlotDevices)
        if not (is_instant and self._block) or self.world.needs_queues:
            return None
        if (actions := self._decisions.bare_actions) is not None:
            self._empty_at = self.now
        return actions

    def settle(self) -> None:
        """Account for the decisions so far. An impossible one raises a `PluginError`."""
        if self._block is None or self._settled == self.now:
            return
        slots = range(self._settled, self.now)
        try:
            self._pipeline.carry_out(self._decisions, self._block, slots, self.world, self.context)
        except Impossible as fault:
            raise PluginError(f"policy '{self.label}', {fault}.") from None
        self._settled = self.now

    def align(self, groups: Integers, *, lockstep: bool = False) -> None:
        """Give the members of each group one slot phase, and radios that keep in step."""
        self.settle()
        _, firsts, positions = np.unique(groups, return_index=True, return_inverse=True)
        self._stages.node.align(firsts[positions])
        self._stages.devices.align(firsts[positions], lockstep=lockstep)

    def expect_switches(self, *, attaches: bool, renames: bool) -> None:
        """Get ready for a policy that gives devices new nodes or new pseudonyms."""
        if attaches:
            self.follows_moves = True
            self._stages.links.keep_stepping(self.now)
        if renames:
            self._pipeline.audience.expect_renames()

    def place_with(self, place: Callable[[GraphTask], Placement | None]) -> None:
        if self._stages.graphs:
            self._stages.graphs.place_with(place)

    def expect(self, deadline: float) -> None:
        """Get ready for a task whose deadline is longer than any of the scenario's."""
        node = self._stages.node
        self._stages.use_queues(self.world, self._pipeline.series)
        self.totals.expect(deadline)
        node.reach = node.reach and max(node.reach, self.world.scenario.first_slot(deadline))

    def tables(self) -> dict[str, dict[str, Any]]:
        """The finished run's columns, by table."""
        return self._pipeline.tables()

    def server_result(self) -> object:
        return self._stages.node.result()

    def node_backlogs(self) -> Floats:
        self._settle_queues()
        return self._stages.node.backlogs(self.world)

    def device_backlogs(self) -> Floats:
        self._settle_queues()
        return self._stages.devices.backlogs()

    def waiting(self, queue: int) -> Waiting:
        self.settle()
        return self._stages.devices.waiting(queue)

    def battery(self) -> tuple[Floats, Floats]:
        self._settle_queues()
        return self._stages.devices.battery()

    def tails_left(self) -> Floats:
        self.settle()
        return self._stages.devices.tails_left()

    def upload_counts(self) -> Integers:
        self.settle()
        return read_only(self._pipeline.uploads[:, 1:].copy())

    def outcomes_of(self, slot: int) -> Outcomes | None:
        self.settle()
        return self._pipeline.book.outcomes_of(slot)

    def record(self, name: str, slots: range, values: Floats) -> None:
        self._pipeline.series.record(f"policy.{name}", slots, values)

    def widen(self, numbers: Integers) -> Window:
        """Give the window of lists that was last observed some further cells."""
        assert self._block
        tasks = self._block.tasks
        self._offer(tasks.widened(tasks.cells.including(numbers), self.context.slot))
        return self.observe(windowed=True)

    def _slots(self) -> Steps:
        clock, stages, end = self._clock, self._stages, self.context.slots
        while self.now < end:
            yield clock.start_of(self.now)
            while self._door.announce_handovers():
                yield clock.start_of(self.now)
            if self._door.world is not self.world:
                self.world, old = self._door.world, self.context
                self.context = context_of(self.world, old.privacy, old.rng, self._warn)
                self._stride.forget()  # since the policy may now send far more
            tasks = stages.traffic.draw(self.world, *self._next_slots())
            stages.links.draw(self.world, tasks.cells.slots)
            if self._absence:
                tasks = self._absence.of_those_present(tasks, stages.links.channels)
            submissions, nodes = self._door.submissions, stages.links.attached
            yield self._await_decisions(submissions.joined_with(tasks, self.world, nodes))
        yield clock.start_of(end)
        self._door.warn_of_tasks_left_out()
        if self._absence and self.world.log:
            self._absence.warn_of_log(self._warn)
        while stages.has_open_work:  # the clock stands still, so no process outlives the run
            slots = range(self.now, self.now + _DRAINED_AT_ONCE)
            stages.links.draw(self.world, slots)
            yield self._await_decisions(no_tasks(self.world, slots))
        self._pipeline.finish(self.world)
        if stages.graphs:
            stages.graphs.warn_of_rounding(self._warn)
        self.done = True

    def _settle_queues(self) -> None:
        if self._settled < self.now != self._empty_at and self.actions_at_quotes() is None:
            self.settle()

    def _next_block(self) -> Block | None:
        self._clock.run_until(lambda: self._block or self.done)
        return self._block

    def _take(self, decision: Decision) -> None:
        window, block, self._window = self._window, self._block, None
        if window is None or block is None:
            raise PluginError("observe the next slot before deciding on it.")
        self._decisions.add(decision, window)
        if self._decisions.attaches:
            self.follows_moves = True
            self._stages.links.keep_stepping(self._stop - 1)
        self._reach_slot(window.stop, block)
        graphs = self._stages.graphs
        if graphs and self._block and graphs.arrive_in(block, window.start, self.now):
            self.settle()  # so that they are placed before the next slot is decided

    def _reach_slot(self, slot: int, block: Block) -> None:
        self.now = slot
        if slot == self._stop:
            self._end(block)
            self._decided.succeed()

    def _next_slots(self) -> tuple[range, int]:
        """Up to whatever SimPy has next, and no more slots and tasks than the stages can hold."""
        most, tasks = self._stride.limits(self.world, self.takes_lists)
        start, measured, stages = self.now, self.world.measured_slots, self._stages
        stop = min(
            measured.start if start < measured.start else measured.stop,
            start + min(self.world.scenario.window or most, most),
            self._clock.peek(),
            self._door.furthest(start),
            stages.links.furthest(self.world, start),
            stages.devices.furthest(self.world, start),
        )
        if self.follows_moves or not self.takes_lists:
            stop = min(stop, stages.links.next_move(start))
        if not start:  # a first decision with `attach` declares it in time
            stop = min(stop, stages.links.step_after(start))
        return range(start, max(math.ceil(stop), start + 1)), tasks

    def _await_decisions(self, tasks: Tasks) -> simpy.Event:
        cells = tasks.cells
        if not (self.takes_lists or cells.is_grid):
            tasks = tasks.widened(Cells.every(cells.slots, cells.devices), self.context.slot)
        self._offer(tasks)
        self._stop, self._decided = cells.slots.stop, self._clock.event()
        return self._decided

    def _offer(self, tasks: Tasks) -> None:
        self._block = self._stages.quoted(tasks, self._stages.links.channels, self.world)
        self._decisions = Decisions(tasks.cells, self.label)

    def _end(self, block: Block) -> None:
        self.settle()
        busy_cells = max(self._pipeline.broadcast(block), len(self._decisions.controlled or ()))
        self._block = None
        self._door.submissions.announce(self.now, self.context.slot)
        self._pipeline.close(self.now)
        self._stride.learn(len(block.cells.slots), len(block.cells), busy_cells)

    def _warn(self, message: str) -> None:
        self.warnings[f"{self.label}: {message}"] = None
