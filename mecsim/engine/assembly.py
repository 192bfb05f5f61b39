"""The one place that chooses a run's stages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.series import Series
from mecsim.engine.devices.one_slot import OneSlotDevices
from mecsim.engine.devices.queued import QueuedDevices
from mecsim.engine.graphs.stage import Graphs
from mecsim.engine.nodes.routed import RoutedNodes
from mecsim.engine.nodes.single import InstantNode, QueuedNode
from mecsim.engine.orders import variants
from mecsim.engine.radio.handover import CityLinks
from mecsim.engine.radio.links import Links
from mecsim.engine.servers.served import ServedNodes
from mecsim.engine.traffic.drawn import DrawnTraffic, Traffic
from mecsim.engine.traffic.replayed import ReplayedTraffic
from mecsim.engine.world import World
from mecsim.model.block import Block, Channels, Tasks
from mecsim.model.plugins.battery_window import BatteryWindow
from mecsim.model.plugins.variant_window import VariantBatteryWindow, VariantWindow
from mecsim.model.plugins.window import Window


@dataclass(slots=True)
class Stages:
    traffic: Traffic
    links: Links
    devices: OneSlotDevices | QueuedDevices
    node: InstantNode
    quote_pieces: Callable[[Tasks, Channels], Block]  # as if no task were a graph
    window: type[Window]
    one_slot_window: type[Window]
    journal: Journal
    graphs: Graphs | None = None

    @property
    def has_open_work(self) -> bool:
        """Whether the devices may be needed in later slots."""
        return self.devices.busy or bool(self.graphs and self.graphs.busy)

    def quoted(self, tasks: Tasks, channels: Channels, world: World) -> Block:
        block = self.quote_pieces(tasks, channels)
        return self.graphs.quotes.for_graphs(block, world) if self.graphs else block

    def use_queues(self, world: World, series: Series) -> None:
        """One-slot devices hold nothing, so they can make way at any time."""
        if isinstance(self.devices, OneSlotDevices):
            self.devices = QueuedDevices(world, series, self.journal)


def assemble(world: World, series: Series, journal: Journal) -> Stages:
    scenario = world.scenario
    links = (CityLinks if world.layout else Links)(world)
    if world.server or world.catalogue.graphs:
        node: InstantNode = ServedNodes(world, series, journal, links)
    elif world.city:
        node = RoutedNodes(world, series, journal, links)
    else:
        node = QueuedNode(world, series, journal) if scenario.edge else InstantNode()
    window: type[Window] = VariantWindow if world.catalogue.variants else Window
    on_battery = VariantBatteryWindow if world.catalogue.variants else BatteryWindow
    stages = Stages(
        traffic=(ReplayedTraffic if world.log else DrawnTraffic)(world),
        links=links,
        devices=QueuedDevices(world, series, journal)
        if world.needs_queues
        else OneSlotDevices(world.device_count, journal, answered_at_once=node.answers_at_once),
        node=node,
        quote_pieces=partial(variants.quoted, world.catalogue)
        if world.catalogue.variants
        else Block.quoted,
        window=window,
        one_slot_window=on_battery if scenario.devices.have_batteries else window,
        journal=journal,
    )
    if world.catalogue.graphs:
        assert isinstance(stages.devices, QueuedDevices) and isinstance(node, ServedNodes)
        stages.graphs = Graphs(world, stages.devices, node, journal)
    return stages
