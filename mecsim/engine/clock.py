"""SimPy's clock, counted in slots. The slots, the events and the users' processes all run on it."""

from collections.abc import Callable, Generator
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

Steps = Generator[simpy.Event, Any, None]

_LAST = EventPriority(NORMAL + 1)


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__()
        self._ended: simpy.Event | None = None

    def process(self, generator: Steps) -> simpy.Process:
        process = simpy.Process(self, generator)
        process.callbacks.append(lambda ended: setattr(self, "_ended", ended))
        return process

    def start_of(self, slot: int) -> simpy.Event:
        """Fires once all that is due by the start of a slot has happened."""
        return _Boundary(self, slot - self.now)

    def succeed_at(self, slot: int, event: simpy.Event, value: Any) -> None:
        def succeed(_: simpy.Event) -> None:
            event.succeed(value)

        self.timeout(slot - self.now).callbacks.append(succeed)

    def run_until(self, reached: Callable[[], object]) -> None:
        while not reached():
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


class _Boundary(simpy.Event):
    """A timeout that comes after all the others of its instant."""

    def __init__(self, clock: Clock, delay: float) -> None:
        super().__init__(clock)
        self._ok, self._value = True, None
        clock.schedule(self, _LAST, delay)
