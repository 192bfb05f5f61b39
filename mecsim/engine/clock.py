"""SimPy's clock, counted in slots. The slots, the events and the users' processes all run on it."""

from collections import deque
from collections.abc import Callable, Generator
from inspect import CO_GENERATOR
from traceback import walk_tb
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

Steps = Generator[simpy.Event, Any, None]


class Clock(simpy.Environment):
    def __init__(self) -> None:
        super().__init__()
        self._failures: deque[BaseException] = deque(maxlen=100)  # of processes; the latest first

    def process(self, generator: Steps) -> simpy.Process:
        process = simpy.Process(self, generator)
        process.callbacks.append(self._note_failure)
        return process

    def start_of(self, slot: int) -> simpy.Event:
        """Fires once all that is due by the start of a slot has happened."""
        return Instant(self, slot - self.now)

    def succeed_at(self, slot: int, event: simpy.Event, value: Any) -> None:
        def succeed(_: simpy.Event) -> None:
            event.succeed(value)

        self.timeout(slot - self.now).callbacks.append(succeed)

    def run_until(self, reached: Callable[[], object]) -> None:
        try:
            while not reached():
                self.step()
        except Exception as copy:
            error = self._original(copy)
        else:
            return
        raise error

    def _note_failure(self, process: simpy.Event) -> None:
        if not process.ok:
            self._failures.appendleft(process.value)  # type: ignore[arg-type]

    def _original(self, error: BaseException) -> BaseException:
        """SimPy hands on copies of an error, and only the first has the frames of its raising."""
        while type(cause := error.__cause__) is type(error) and cause and cause.args == error.args:
            error = cause
        if isinstance(error, TypeError) and not _has_frames_of_a_process(error):  # copying failed
            return next(filter(_has_frames_of_a_process, self._failures), error)
        return error


def _has_frames_of_a_process(error: BaseException) -> bool:
    return any(frame.f_code.co_flags & CO_GENERATOR for frame, _ in walk_tb(error.__traceback__))


class Instant(simpy.Event):
    """A timeout that comes after all the others of its instant."""

    LAST = NORMAL + 1

    def __init__(self, clock: Clock, delay: float, priority: int = LAST) -> None:
        super().__init__(clock)
        self._ok, self._value = True, None
        clock.schedule(self, EventPriority(priority), delay)
