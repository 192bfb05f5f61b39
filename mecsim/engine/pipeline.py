"""Takes decided slots through the stages: orders, devices, nodes, accounting and watching."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mecsim.engine.accounting.series import Series
from mecsim.engine.accounting.task_book import Book
from mecsim.engine.accounting.totals import Totals
from mecsim.engine.assembly import assemble
from mecsim.engine.orders import switches, variants
from mecsim.engine.orders.decisions import Decisions
from mecsim.engine.orders.quotes import checked
from mecsim.engine.traffic.absence import fakes_of_those_present
from mecsim.engine.watching.audience import Audience
from mecsim.engine.world import World
from mecsim.metrics.observers import count_starts
from mecsim.model.block import Block
from mecsim.model.plugins.bases import Metric, Observer
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.uploads import Air


class Pipeline:
    def __init__(
        self, world: World, context: Context, measures: Sequence[Metric | Observer], book: Book
    ) -> None:
        self.series = Series(world.measured_slots, world.scenario.slot)
        self.book, self.totals = book, Totals(world, self.series)
        self.stages = assemble(world, self.series, book.journal)
        self.stages.node.setup(context)
        self.audience = Audience(world, context, measures)
        self.uploads = np.zeros((world.device_count, len(world.types) + 1), np.int32)
        self.counts_uploads = False  # which only a window of one slot can ask for
        self._measured, self._some_are_absent = world.measured_slots, world.comes_and_goes
        self._air: list[Air] = []

    def carry_out(
        self, decisions: Decisions, block: Block, slots: range, world: World, context: Context
    ) -> None:
        """Work the next slots of a block. A decision that cannot be obeyed is `Impossible`."""
        stages, book, pseudonyms = self.stages, self.book, self.audience.pseudonyms
        part, given = block.part(slots), decisions.given_for(slots)
        if draining := slots.start >= context.slots:
            given.pop("fake", None)
        elif slots.start == block.cells.slots.start:
            book.open(block)
        if slots.start == self._measured.start:
            stages.node.count_from(book.next_task)
        if self._some_are_absent and "fake" in given:
            given["fake"] = fakes_of_those_present(given["fake"], part)
        channels = stages.links.channels
        if not switches.NAMES.isdisjoint(given):
            cells = part.cells if decisions.controlled is None else decisions.controlled
            stop = min(block.cells.slots.stop, context.slots)
            self._switch(switches.taken_from(given, cells, world.network), stop)
        if "variant" in given:
            part = variants.take_from(given, part, context)
        if graphs := stages.graphs:
            part = graphs.take_over(given, part, world, context, pseudonyms)
        orders, steering = checked(given, decisions.controlled, part, context)
        if orders.need_queues or len(steering.slot) or world.needs_queues:
            stages.use_queues(world, self.series)
        if pseudonyms.lives.change:
            stages.devices.itemise()
        report = (graphs or stages.devices).work(part, channels, orders, steering, book.next_task)
        if not draining:
            share = orders.share if report.share is None else report.share
            book.enter(report.results, share, final=not self._reach)
            self._air.append(air := report.air)
            if self.counts_uploads:
                count_starts(air.cells.device, air.type, air.first, self.uploads)
        book.complete(report.completions)
        stages.node.read_senders(report, pseudonyms.senders)
        book.complete(stages.node.serve(report.jobs, slots, world))

    def broadcast(self, block: Block) -> int:
        """Let observers hear a block that is carried out. Return its number of cells of air."""
        air, self._air = self._air, []
        if block.cells.slots.start in self._measured:
            self.audience.hear(block, Air.joined(air))
        return sum(len(part.cells) for part in air)

    def close(self, now: float) -> None:
        """Add up the tasks whose outcome can no longer change."""
        for page in self.book.close(now - self._reach):
            if page.slots.start in self._measured:
                self.totals.add(page)
                self.audience.read(page)

    def finish(self, world: World) -> None:
        self.book.complete(self.stages.node.drain(world))
        self.close(math.inf)

    def tables(self) -> dict[str, dict[str, Any]]:
        return self.totals.tables([self.stages.links, self.stages.devices, self.stages.node])

    @property
    def _reach(self) -> int:
        """For how many slots after its own a task must stay open."""
        return max(self.stages.devices.reach, self.stages.node.reach)

    def _switch(self, asked: switches.Switches, stop: int) -> None:
        if len(asked.attaching):
            if stop > self.stages.links.step_after(first := asked.attaching.slot[0]):
                raise switches.UndeclaredAttach(first)
            self.stages.links.attach(asked.attaching, asked.nodes)
        if len(asked.renaming):
            self.audience.rename(asked.renaming)
