"""One run, stepped from outside:

    while not simulation.done:
        simulation.apply(policy.decide(simulation.observe()))

It draws a block of slots at once, and accounts for the decisions when the block ends or when
somebody asks how things stand.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mecsim.engine.assembly import assemble, refit
from mecsim.engine.audience import Audience, Listener
from mecsim.engine.book import Book
from mecsim.engine.clock import Clock, Run, Steps
from mecsim.engine.ledger import Ledger
from mecsim.engine.order_ranges import Impossible
from mecsim.engine.orders import Decisions, checked
from mecsim.engine.series import Series
from mecsim.engine.traffic import no_arrivals
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.inputs.sections import Privacy
from mecsim.model.arrays import Floats, Integers, read_only
from mecsim.model.block import Block
from mecsim.model.plugins import Metric, Observer, Policy
from mecsim.model.records import DROP, Air, Decision, Outcomes
from mecsim.model.window import Waiting, Window

_TASKS_AT_ONCE = 32_768  # about what the processor's cache holds
_DRAINED_AT_ONCE = 64  # slots


class Simulation:
    def __init__(
        self,
        world: World,
        label: str,
        privacy: Privacy,
        metrics: Sequence[Metric | Observer] = (),
        processes: Sequence[Callable[[Run], Steps]] = (),
        listeners: Sequence[Listener] = (),
        book: Book | None = None,
    ) -> None:
        # Freeing one large array teaches glibc to keep freed memory. Otherwise it hands each
        # block's arrays back to the system, and page faults take a quarter of the time.
        np.empty(16 << 20, np.uint8)
        self.world, self.label = world, label
        self.warnings: dict[str, None] = {}
        self.context = world.context(privacy, world.stream("policy"), self._warn)
        self.now = 0  # the next slot to decide
        self.done = False
        self.steers_drain = False
        self._series = Series(world.measured_slots, world.scenario.slot)
        self._stages = assemble(world, self._series)
        self._book, self.ledger = book or Book(world.device_count), Ledger(world, self._series)
        self._audience = Audience(world, self.context, metrics, listeners)
        self._clock = Clock(world, processes, lambda: float(self.node_backlogs().sum()))
        self._block: Block | None = None
        self._window: Window | None = None
        self._settled = 0  # the first slot that is not accounted for
        self._air: list[Air] = []

    def observe(self, *, windowed: bool = False) -> Window:
        """The next slot or, if `windowed`, all that are drawn. An event may renew `context`."""
        if self.done:
            raise PluginError("the run is over.")
        block = self._draw() if self._block is None else self._block
        kind = Window if windowed else self._stages.one_slot_window
        self._window = kind(self, block, self.now - block.start, one_slot=not windowed)
        return self._window

    def apply(self, decision: Decision) -> None:
        """Carry out a decision on the slots last observed. After the last, open work drains."""
        self._take(decision)
        while self.now >= self.context.slots and not (self.done or self.steers_drain):
            self.observe(windowed=True)
            self._take(Decision(action=DROP))

    def settle(self) -> None:
        """Account for the decisions so far. An impossible one raises a `PluginError`."""
        if self._block is None or self._settled == self.now:
            return
        part = self._block.rows(self._settled - self._block.start, self.now - self._block.start)
        slots, stages, book = range(self._settled, self.now), self._stages, self._book
        given, draining = self._decisions.given_for(part), slots.start >= self.context.slots
        if draining:
            given.pop("fake", None)
        try:
            orders = checked(given, part, self.context)
            refit(stages, part, orders, self.world, self._series)
            report = stages.devices.work(part, orders)
        except Impossible as fault:
            row, device = divmod(fault.cell, self.context.device_count)
            where = f"policy '{self.label}', slot {part.start + row}, device {device}"
            raise PluginError(f"{where}: {fault}.") from None
        if not draining:
            book.enter(report.entries, orders.share, final=not self._reach)
            self._air.append(report.air)
        book.complete(report.completions)
        book.complete(stages.node.serve(report.jobs, slots, self.world))
        self._settled = self.now

    def align(self, groups: Integers) -> None:
        """Give the members of each group one slot phase."""
        _, firsts, positions = np.unique(groups, return_index=True, return_inverse=True)
        self._stages.node.align(firsts[positions])

    def tables(self) -> dict[str, dict[str, Any]]:
        """The finished run's columns, by table."""
        return self.ledger.tables([self._stages.links, self._stages.devices, self._stages.node])

    def node_backlogs(self) -> Floats:
        self.settle()
        return self._stages.node.backlogs(self.world)

    def device_backlogs(self) -> Floats:
        self.settle()
        return self._stages.devices.backlogs()

    def waiting(self, queue: int) -> Waiting:
        self.settle()
        return self._stages.devices.waiting(queue)

    def battery(self) -> tuple[Floats, Floats]:
        self.settle()
        return self._stages.devices.battery()

    def outcomes_of(self, slot: int) -> Outcomes | None:
        self.settle()
        return self._book.outcomes_of(slot)

    def record(self, name: str, start: int, values: Floats) -> None:
        self._series.record(f"policy.{name}", start, values)

    @property
    def _reach(self) -> int:
        """For how many slots after its own a task must stay open."""
        return max(self._stages.devices.reach, self._stages.node.reach)

    def _draw(self) -> Block:
        """Draw up to the next event, move or end, and no more than fits the cache."""
        start, measured, stages = self.now, self.world.measured_slots, self._stages
        most = min(self.world.scenario.window or math.inf, _TASKS_AT_ONCE / self.world.device_count)
        if draining := start >= measured.stop:
            stop: float = start + _DRAINED_AT_ONCE
        else:
            self._clock.run_through(start)
            if self._clock.world is not self.world:
                self.world, old = self._clock.world, self.context
                self.context = self.world.context(old.privacy, old.rng, self._warn)
            stop = min(
                measured.start if start < measured.start else measured.stop, self._clock.peek()
            )
        slots = range(
            start, math.ceil(min(stop, start + max(int(most), 1), stages.links.steady_until(start)))
        )
        tasks = (no_arrivals if draining else stages.traffic.draw)(self.world, slots)
        channels = stages.links.draw(self.world, slots)
        quotes = channels.prices.at_deadlines(
            tasks.work, tasks.deadline_index, tasks.deadline, channels.gain
        )
        self._block = block = Block(start, tasks, channels, *map(read_only, quotes))
        self._decisions, self._stop = Decisions(block, self.label), slots.stop
        if not draining:
            self._book.open(block)
        return block

    def _take(self, decision: Decision) -> None:
        window, block, self._window = self._window, self._block, None
        if window is None or block is None:
            raise PluginError("observe the next slot before deciding on it.")
        self._decisions.add(decision, window)
        self.now += window.shape[0]
        if self.now == self._stop:
            self._end(block)

    def _end(self, block: Block) -> None:
        self.settle()
        if block.start in self.world.measured_slots:
            self._audience.hear(block, Air.joined(self._air))
        self._block, self._air = None, []
        self._close(self.now - self._reach)
        if self.now >= self.context.slots and not self._stages.devices.busy:
            self._clock.run_through(self.context.slots)
            self._book.complete(self._stages.node.drain(self.world))
            self._close(math.inf)
            self.done = True

    def _close(self, until: float) -> None:
        for page in self._book.close(until):
            if page.start in self.world.measured_slots:
                self.ledger.add(page)
                self._audience.read(page)

    def _warn(self, message: str) -> None:
        self.warnings[f"{self.label}: {message}"] = None


def play(simulation: Simulation, policy: Policy) -> None:
    """Let a policy decide a whole run."""
    policy.setup(context := simulation.context)
    simulation.steers_drain = policy.steers_drain
    if policy.groups_in_step and policy.groups is not None:
        simulation.align(policy.groups)
    while not simulation.done:
        window = simulation.observe(windowed=policy.windowed)
        if simulation.context is not context:
            policy.changed(context := simulation.context)
        simulation.apply(policy.decide(window))
    policy.finish()
