"""The one place that chooses a run's stages."""

from dataclasses import dataclass

from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.series import Series
from mecsim.engine.devices.one_slot import OneSlotDevices
from mecsim.engine.devices.queued import QueuedDevices
from mecsim.engine.nodes.routed import RoutedNodes
from mecsim.engine.nodes.single import InstantNode, QueuedNode
from mecsim.engine.radio.handover import CityLinks
from mecsim.engine.radio.links import Links
from mecsim.engine.servers.served import ServedNodes
from mecsim.engine.traffic.drawn import DrawnTraffic, Traffic
from mecsim.engine.traffic.replayed import ReplayedTraffic
from mecsim.engine.world import World
from mecsim.model.plugins.battery_window import BatteryWindow
from mecsim.model.plugins.window import Window


@dataclass(slots=True)
class Stages:
    traffic: Traffic
    links: Links
    devices: OneSlotDevices | QueuedDevices
    node: InstantNode
    one_slot_window: type[Window]
    journal: Journal

    def use_queues(self, world: World, series: Series) -> None:
        """One-slot devices hold nothing, so they can make way at any time."""
        if isinstance(self.devices, OneSlotDevices):
            self.devices = QueuedDevices(world, series, self.journal)


def assemble(world: World, series: Series, journal: Journal) -> Stages:
    scenario = world.scenario
    links = (CityLinks if world.layout else Links)(world)
    if world.server:
        node: InstantNode = ServedNodes(world, series, journal, links)
    elif world.city:
        node = RoutedNodes(world, series, journal, links)
    else:
        node = QueuedNode(world, series, journal) if scenario.edge else InstantNode()
    return Stages(
        traffic=(ReplayedTraffic if world.log else DrawnTraffic)(world),
        links=links,
        devices=QueuedDevices(world, series, journal)
        if world.needs_queues
        else OneSlotDevices(world.device_count, journal, answered_at_once=node.answers_at_once),
        node=node,
        one_slot_window=BatteryWindow if scenario.devices.have_batteries else Window,
        journal=journal,
    )
