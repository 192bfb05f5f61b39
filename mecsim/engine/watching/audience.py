"""Those who follow a run: metrics get the outcomes, and observers only what the nodes hear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from mecsim.engine.accounting.task_book import Page
from mecsim.engine.stages import slots_in_grid
from mecsim.engine.watching.informer import Informer
from mecsim.engine.watching.pseudonyms import Pseudonyms
from mecsim.engine.watching.watch import Watch, doubling_lengths
from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.plugins.bases import InformedObserver, Metric, Observer, takes_lists
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.naming import NamingObserver, guesses_early
from mecsim.model.plugins.uploads import Air, Knowledge


class Audience:
    def __init__(
        self, world: World, context: Context, measures: Sequence[Metric | Observer]
    ) -> None:
        self._pseudonyms, self._slots_in_grid = Pseudonyms(world), slots_in_grid(world)
        # By whether they take lists.
        self._metrics: dict[bool, list[Metric]] = {}
        self._observers: dict[bool, list[Observer]] = {}
        self.watches: list[Watch] = []
        self._informers: dict[int, Informer] = {}  # by their observers' identities
        self._start = world.measured_slots.start
        self._looks: list[int] = []  # the slots before which the observers guess early
        for measure in measures:
            rng = world.stream("metric")
            if isinstance(measure, Metric):
                measure.setup(replace(context, rng=rng))
                self._metrics.setdefault(takes_lists(measure, "observe"), []).append(measure)
                continue
            knowledge = Knowledge(
                device_count=context.device_count,
                type_count=context.type_count,
                slots=len(world.measured_slots),
                upload_shares=context.upload_shares,
                rng=rng,
                longest_deadline=world.longest_deadline_slots,
            )
            if isinstance(measure, NamingObserver):
                if guesses_early(measure):
                    knowledge = replace(knowledge, lengths=doubling_lengths(knowledge.slots))
                    self._looks = [self._start + length for length in knowledge.lengths]
                    self.watches.append(Watch(measure, knowledge))
                measure.knowledge = knowledge
            measure.setup(knowledge)
            if isinstance(measure, InformedObserver):
                self._informers[id(measure)] = Informer(world, measure)
            self._observers.setdefault(takes_lists(measure, "observe"), []).append(measure)

    def expect_renames(self) -> None:
        """Get ready for a policy that changes pseudonyms."""

    def rename(self, cells: Cells) -> None:
        """Give new pseudonyms to the uploads that start in these cells or later."""

    def hear(self, block: Block, air: Air) -> None:
        start, stop = block.cells.slots.start, block.cells.slots.stop
        cuts = [look for look in self._looks if start < look < stop]
        for first, end in pairwise([start, *cuts, stop]):
            self._show(block, air, range(first, end))
            for watch in self.watches if end in self._looks else ():
                watch.look(end - self._start)
                if watch.has_succeeded and (informer := self._informers.get(id(watch.observer))):
                    informer.end_early_guesses()

    def read(self, page: Page) -> None:
        assert page.results is not None
        for as_list, metrics in self._metrics.items():
            for slots in self._stretches(page.slots, as_list):
                results = page.results[page.tasks.cells.entries_in(slots)]
                outcomes = page.outcomes(slots, results, as_list=as_list)
                for metric in metrics:
                    metric.observe(outcomes)

    def _show(self, block: Block, air: Air, span: range) -> None:
        for as_list, observers in self._observers.items():
            for slots in self._stretches(span, as_list):
                uploads = self._pseudonyms.uploads(air.part(slots), block.channels, as_list=as_list)
                for observer in observers:
                    if informer := self._informers.get(id(observer)):
                        informer.watch(block.tasks, slots)
                    observer.observe(uploads)

    def _stretches(self, slots: range, as_list: bool) -> Iterator[range]:
        """A block of few tasks may span more slots than a grid could hold."""
        most = len(slots) if as_list else self._slots_in_grid
        return (slots[first : first + most] for first in range(0, len(slots), most))
