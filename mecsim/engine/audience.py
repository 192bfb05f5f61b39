"""Those who follow a run: metrics get the outcomes, and observers only the air."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mecsim.engine.book import Page
from mecsim.engine.informer import Informer
from mecsim.engine.world import World
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.plugins import InformedObserver, Metric, Observer
from mecsim.model.records import Air, Knowledge, Outcomes, Uploads

Listener = Callable[[Outcomes], None]


class Audience:
    def __init__(
        self,
        world: World,
        context: Context,
        metrics: Sequence[Metric | Observer],
        listeners: Sequence[Listener],
    ) -> None:
        self._slots = world.measured_slots
        self._observers = [metric for metric in metrics if isinstance(metric, Observer)]
        self._listeners = [m.observe for m in metrics if isinstance(m, Metric)] + list(listeners)
        for metric in metrics:
            rng = world.stream("metric")
            if isinstance(metric, Observer):
                knowledge = Knowledge(
                    device_count=context.device_count,
                    type_count=context.type_count,
                    slots=len(self._slots),
                    upload_shares=context.upload_shares,
                    rng=rng,
                )
                metric.setup(knowledge)
            else:
                metric.setup(replace(context, rng=rng))
        self._informers = [Informer(world, m) for m in metrics if isinstance(m, InformedObserver)]

    def hear(self, block: Block, air: Air) -> None:
        """An observer's watch starts as the warm-up ends, and it counts slots from there."""
        uploads = Uploads(block.start - self._slots.start, air.type, air, block.channels.node)
        for informer in self._informers:
            informer.watch(uploads.start, block.tasks.type)
        for observer in self._observers:
            observer.observe(uploads)

    def read(self, page: Page) -> None:
        outcomes = page.outcomes()
        for listener in self._listeners:
            listener(outcomes)
