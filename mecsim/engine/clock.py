"""SimPy's clock, counted in slots, with the events and the users' processes that run on it."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import numpy as np
import simpy

from mecsim.engine.world import World
from mecsim.inputs.documents import Key
from mecsim.inputs.events import after_event, in_time_order
from mecsim.inputs.units import TIME

Steps = Generator[simpy.Event, Any, None]


class Clock(simpy.Environment):
    """`world` is as the events so far have left it."""

    def __init__(
        self,
        world: World,
        processes: Sequence[Callable[["Run"], Steps]],
        backlog: Callable[[], float],
    ) -> None:
        super().__init__()
        self.world, self.backlog = world, backlog
        self._ended: simpy.Event | None = None
        for event, source in in_time_order(world.scenario):
            self.process(self._event(event.at, event.set, source))
        for position, process in enumerate(processes):
            self.process(process(Run(self, position)))

    def process(self, generator: Steps) -> simpy.Process:
        process = simpy.Process(self, generator)
        process.callbacks.append(lambda ended: setattr(self, "_ended", ended))
        return process

    def run_through(self, slot: int) -> None:
        """Let all that is due by the start of a slot happen."""
        while self.peek() <= slot:
            self._ended = None
            try:
                self.step()
            except Exception as copy:
                error = copy if self._ended is None or self._ended.ok else self._ended.value
                break
        else:
            return
        # SimPy hands on copies of an error, and only the first has the frames where it was raised.
        while type(cause := error.__cause__) is type(error) and cause and cause.args == error.args:
            error = cause
        raise error

    def change(self, changes: Mapping[str, Any], source: Key) -> None:
        self.world = self.world.under(after_event(self.world.scenario, changes, source))

    def _event(self, seconds: float, changes: Mapping[str, Any], source: Key) -> Steps:
        yield self.timeout(self.world.scenario.first_slot(seconds))
        self.change(changes, source)


class Run:
    """What a user's SimPy process is handed."""

    def __init__(self, clock: Clock, position: int) -> None:
        self.env: simpy.Environment = clock
        self.rng: np.random.Generator = clock.world.stream("process", position)
        self._clock = clock
        self._source: Key = ("processes", position)

    @property
    def backlog(self) -> float:
        """The seconds of one core's work that the nodes hold."""
        return self._clock.backlog()

    def slots(self, time: float | str) -> int:
        """Convert a time such as '5 s' into slots, rounding up."""
        return self._clock.world.scenario.first_slot(TIME.to_si(time))

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change the channel, the arrivals or the node from the next slot boundary on."""
        self._clock.change(changes, self._source)
