"""What a policy decides about a graph."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, init=False)
class Placement:
    """Where and how the steps of one graph run. By default all run on the device, flat out."""

    at_node: frozenset[str]
    """The steps that run at the node."""

    order: tuple[str, ...]
    """Of the steps that are ready, an earlier one goes first. Those left out come last."""

    frequency: float | None
    """Of the device's CPU, in hertz."""

    power: float | None
    """Of its uploads, in watts."""

    def __init__(
        self,
        at_node: Iterable[object] = (),
        order: Iterable[object] = (),
        frequency: float | None = None,
        power: float | None = None,
    ) -> None:
        if isinstance(at_node, dict):  # its values would be passed over
            raise TypeError("at_node lists the steps that run at the node, so it takes no dict")
        vars(self).update(at_node=frozenset(_names(at_node)), order=_names(order))
        for name, value in (("frequency", frequency), ("power", power)):
            if value is not None and not value > 0:
                raise ValueError(f"a placement's {name} must be above 0, not {value}")
            vars(self)[name] = None if value is None else float(value)


def _names(steps: Iterable[object]) -> tuple[str, ...]:
    return (steps,) if isinstance(steps, str) else tuple(map(str, steps))
