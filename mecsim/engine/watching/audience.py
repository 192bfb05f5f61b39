"""Those who follow a run: metrics get the outcomes, and observers only what the nodes hear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mecsim.engine.accounting.task_book import Page
from mecsim.engine.stages import slots_in_grid
from mecsim.engine.watching.informer import Informer
from mecsim.engine.watching.pseudonyms import ChangingPseudonyms, Pseudonyms, lives_of
from mecsim.engine.watching.truth import RunTruth, Scene
from mecsim.engine.watching.watch import Watch, doubling_lengths
from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.plugins.bases import (
    InformedObserver,
    Metric,
    Observer,
    honours_pseudonyms,
    takes_lists,
)
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.naming import NamingObserver, guesses_early
from mecsim.model.plugins.uploads import Air, Knowledge


class Audience:
    def __init__(
        self, world: World, context: Context, measures: Sequence[Metric | Observer]
    ) -> None:
        self._world, self._context, self._slots_in_grid = world, context, slots_in_grid(world)
        self._start = world.measured_slots.start
        self._unmasked = Pseudonyms(world)
        self._scene = Scene(context, self._unmasked)
        self._expects_renames = False
        # By whether they take lists, and by what they are shown for each sender.
        self._metrics: dict[bool, list[Metric]] = {}
        self._observers: dict[tuple[bool, Pseudonyms], list[Observer]] = {}
        self._unseated = [measure for measure in measures if not isinstance(measure, Metric)]
        self.watches: list[Watch] = []
        self._informers: dict[int, Informer] = {}  # by their observers' identities
        self._looks: list[int] = []  # the slots before which the observers guess early
        for metric in measures:
            if isinstance(metric, Metric):
                metric.setup(replace(context, rng=world.stream("metric")))
                self._metrics.setdefault(takes_lists(metric, "observe"), []).append(metric)

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        """The observers are set up with them, once the policy has said whether it renames."""
        lives = lives_of(self._world, self._context.privacy, renamed=self._expects_renames)
        pseudonyms = ChangingPseudonyms(self._world, lives) if lives.change else self._unmasked
        for observer in self._unseated:
            self._seat(observer, pseudonyms)
        return pseudonyms

    def expect_renames(self) -> None:
        """Get ready for a policy that changes pseudonyms."""
        self._expects_renames = True

    def rename(self, cells: Cells) -> None:
        """Give new pseudonyms to the uploads that start in these cells or later."""
        self.pseudonyms.rename(cells)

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
        self.pseudonyms.forget_before(page.slots.stop)
        for as_list, metrics in self._metrics.items():
            for slots in self._stretches(page.slots, as_list):
                results = page.results[page.tasks.cells.entries_in(slots)]
                outcomes = page.outcomes(slots, results, as_list=as_list)
                for metric in metrics:
                    metric.observe(outcomes)

    def _seat(self, observer: Observer, pseudonyms: Pseudonyms) -> None:
        if pseudonyms.lives.change and not honours_pseudonyms(observer):
            self._context.warn(
                f"the observer {type(observer).__name__} sees through the changes of pseudonyms, "
                "since it does not set honours_pseudonyms. It is shown each device's number."
            )
            pseudonyms = self._unmasked
        knowledge = self._knowledge(pseudonyms)
        if isinstance(observer, NamingObserver):
            if guesses_early(observer):
                knowledge = replace(knowledge, lengths=doubling_lengths(knowledge.slots))
                self._looks = [self._start + length for length in knowledge.lengths]
                self.watches.append(Watch(observer, knowledge))
            observer.knowledge = knowledge
        observer.setup(knowledge)
        if isinstance(observer, InformedObserver):
            self._informers[id(observer)] = Informer(self._world, observer)
        shown = takes_lists(observer, "observe"), pseudonyms
        self._observers.setdefault(shown, []).append(observer)

    def _knowledge(self, pseudonyms: Pseudonyms) -> Knowledge:
        world, context = self._world, self._context
        return Knowledge(
            device_count=context.device_count,
            type_count=context.type_count,
            slots=len(world.measured_slots),
            upload_shares=context.upload_shares,
            rng=world.stream("metric"),
            longest_deadline=world.longest_deadline_slots,
            slot=context.slot,
            sites=world.layout.sites if world.layout else np.empty((0, 2)),
            lives=pseudonyms.lives,
            _truth=RunTruth(self._scene, pseudonyms),
        )

    def _show(self, block: Block, air: Air, span: range) -> None:
        for (as_list, pseudonyms), observers in self._observers.items():
            for slots in self._stretches(span, as_list):
                self._scene.turn_to(part := air.part(slots), block.channels)
                uploads = pseudonyms.uploads(part, block.channels, as_list=as_list)
                for observer in observers:
                    if informer := self._informers.get(id(observer)):
                        informer.watch(block.tasks, slots)
                    observer.observe(uploads)

    def _stretches(self, slots: range, as_list: bool) -> Iterator[range]:
        """A block of few tasks may span more slots than a grid could hold."""
        most = len(slots) if as_list else self._slots_in_grid
        return (slots[first : first + most] for first in range(0, len(slots), most))
