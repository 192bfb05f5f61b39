"""The nodes' own SimPy clock. It trails the run's, so that a block can be many slots long."""

import math
import re
from collections.abc import Callable
from typing import Any

import simpy

from mecsim.engine.clock import Clock, Instant
from mecsim.errors import PluginError

_STEPS_BETWEEN_CHECKS = 2**16
_SAME_TIME = 1e-9


class NodeClock(Clock):
    def __init__(self, slot: float, check: Callable[[int], None]) -> None:
        """`check` is called every so many steps, with that number."""
        super().__init__()
        self.slot, self._check, self._steps = slot, check, 0

    def advance(self, horizon: float) -> None:
        """Let all happen that comes before a time."""

        def is_there() -> bool:
            if self.peek() >= horizon:
                return True
            self._steps += 1
            if not self._steps % _STEPS_BETWEEN_CHECKS:
                self._check(_STEPS_BETWEEN_CHECKS)
            return False

        try:
            self.run_until(is_there)
        except RuntimeError as error:
            if wrong := re.search("Invalid yield value .*", str(error)):
                raise PluginError(
                    f"server: {wrong[0]}. Yield an event, such as "
                    "self.wait(0.1), and write 'yield from' before compute and forward."
                ) from None
            raise
        self._now = horizon

    def catch_up(self) -> None:
        """Let all happen that is due now."""
        now = self._now
        self.advance(math.nextafter(now, math.inf))
        self._now = now

    def last_of_all(self, action: Callable[[simpy.Event], None]) -> None:
        """Act once all else of this instant has happened."""
        Instant(self, 0, Instant.LAST + 1).callbacks.append(action)

    def at(self, time: float) -> simpy.Event:
        """Fires then, or at once if that has passed."""
        self.fire_at(max(time, self._now), event := simpy.Event(self), None)
        return event

    def fire_at(self, time: float, event: simpy.Event, value: Any) -> None:
        """A time that is meant to fall on a slot boundary does so exactly."""
        if abs((whole := round(time)) - time) < _SAME_TIME and whole >= self._now:
            time = whole
        vars(event).update(_ok=True, _value=value)  # as `succeed` does, which takes no delay
        self.schedule(event, delay=time - self._now)
