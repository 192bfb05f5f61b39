"""What events and users' SimPy processes can do to a run, and learn of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import simpy

from mecsim.engine.accounting.task_book import Book
from mecsim.engine.clock import Clock, Steps
from mecsim.engine.processes.submissions import Submissions, submitted, whole_below
from mecsim.engine.radio.handover import CityLinks
from mecsim.engine.radio.links import Links
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.inputs.documents import Key
from mecsim.inputs.events import after_event, in_time_order, moves_and_changes
from mecsim.inputs.schema.units import TIME
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.context import Context


class Running(Protocol):
    """The simulation, as far as processes reach into it."""

    world: World
    context: Context
    now: int

    def node_backlogs(self) -> Floats: ...
    def expect(self, deadline: float) -> None: ...


class Door:
    """`world` is as the events so far have left it."""

    def __init__(
        self,
        clock: Clock,
        running: Running,
        links: Links,
        book: Book,
        processes: Sequence[Callable[["Run"], Steps]],
    ) -> None:
        self.clock, self.running, self.links, self.world = clock, running, links, running.world
        self.submissions = Submissions(clock, book)
        self._watched: dict[int, tuple[simpy.Event, int]] = {}  # by device, with its node
        for event, source in in_time_order(self.world.scenario):
            clock.process(self._event(event.at, event.set, source))
        for position, process in enumerate(processes):
            clock.process(process(Run(self, position)))

    def change(self, changes: Mapping[str, Any], source: Key) -> None:
        scenario, sites = self.world.scenario, self.world.site_count
        moves, others = moves_and_changes(scenario, changes, source, sites)
        if others:
            self.world = self.world.under(after_event(scenario, others, source))
        for move in moves:
            self.city().move_node(*move)

    def city(self) -> CityLinks:
        if not isinstance(self.links, CityLinks):
            raise PluginError(
                "nothing has a place in this scenario. Set nodes or devices.mobility."
            )
        return self.links

    def handover(self, device: int) -> simpy.Event:
        if device not in self._watched:
            self._watched[device] = self.clock.event(), int(self.city().attached[device])
        return self._watched[device][0]

    def announce_handovers(self) -> bool:
        """Tell whether any process is woken."""
        if self._watched:
            self.city().reach(self.world, self.running.now)
        nodes = self.links.attached
        moved = [device for device, (_, node) in self._watched.items() if nodes[device] != node]
        for device in moved:
            self._watched.pop(device)[0].succeed(int(nodes[device]))
        return bool(moved)

    def furthest(self, start: int) -> float:
        """The first slot at which a process that waits on the engine may have to be woken."""
        if self.submissions.are_pressing:
            return start + 1
        return self.links.next_move(start) if self._watched else math.inf

    def warn_of_tasks_left_out(self) -> None:
        if count := self.submissions.left_out(self.running.now):
            self.running.context.warn(
                f"{count:,} submitted tasks found no free slot, and are in no result. A device "
                "takes one task in a slot, so shorten slot or lower tasks.arrival_probability."
            )

    def _event(self, seconds: float, changes: Mapping[str, Any], source: Key) -> Steps:
        yield self.clock.timeout(self.world.scenario.first_slot(seconds))
        self.change(changes, source)


class Run:
    """What a user's SimPy process is handed."""

    def __init__(self, door: Door, position: int) -> None:
        self.env: simpy.Environment = door.clock
        self.rng: np.random.Generator = door.world.stream("process", position)
        self._door, self._luck = door, door.world.stream("submitted", position)
        self._source: Key = ("processes", position)

    @property
    def device_count(self) -> int:
        return self._door.world.device_count

    @property
    def backlog(self) -> float:
        """The seconds of one core's work that the nodes hold."""
        return float(self.node_backlogs.sum())

    @property
    def node_backlogs(self) -> Floats:
        """For each node, the seconds of one core's work that it holds."""
        return self._door.running.node_backlogs()

    @property
    def positions(self) -> Floats:
        """Devices × (x, y), in metres."""
        return self._door.city().positions_in(int(self.env.now))

    @property
    def sites(self) -> Floats:
        """Nodes × (x, y), in metres, without any cloud."""
        return read_only(self._door.city().sites)

    @property
    def attached(self) -> Integers:
        """The node that each device last chose, or -1 while it is absent."""
        return read_only(self._door.links.attached)

    def slots(self, time: float | str) -> int:
        """Convert a time such as '5 s' into slots, rounding up."""
        return self._door.world.scenario.first_slot(TIME.to_si(time))

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change the channel, the arrivals or the nodes from the next slot boundary on."""
        self._door.change(changes, self._source)

    def submit(
        self,
        device: int,
        type: str | int,
        size: float | str | None = None,
        cycles: float | str | None = None,
        deadline: float | str | None = None,
    ) -> simpy.Event:
        """Add a task in the device's next free slot. The event fires with its `Fate`."""
        door, given = self._door, (size, cycles, deadline)
        task = submitted(door.world, self.env.now, device, type, given, self._luck.random(3))
        if task.deadline > door.world.catalogue.longest_deadline:
            door.running.expect(task.deadline)
        return door.submissions.add(task)

    def handover(self, device: int) -> simpy.Event:
        """Fires at the device's next handover, with its new node, which is -1 if it left."""
        return self._door.handover(whole_below(self.device_count, device, "handover: device"))
