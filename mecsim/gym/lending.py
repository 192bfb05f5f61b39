"""Lets several environments be given one interface, and each keep its own episode's state."""

from contextlib import suppress
from copy import copy, deepcopy
from typing import Any, Protocol
from weakref import WeakValueDictionary

from mecsim.gym.interface import Interface
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window import Window


class Borrower(Protocol):
    interface: Interface
    window: Window


_borrowers: WeakValueDictionary[int, Borrower] = WeakValueDictionary()  # by an interface's id


def lend(interface: Interface, borrower: Borrower) -> None:
    """The latest to start an episode has the user's own object. The last goes on with a copy."""
    last = _borrowers.get(id(interface), borrower)
    if last is not borrower:
        last.interface = _twin(interface, getattr(last, "window", None))
    borrower.interface, _borrowers[id(interface)] = interface, borrower


def _twin(interface: Interface, window: Window | None) -> Interface:
    twin = copy(interface)
    of_the_run = [v for v in (*vars(interface).values(), window) if isinstance(v, Context | Window)]
    copies: dict[int, Any] = {id(interface): twin} | {id(part): part for part in of_the_run}
    for name, value in vars(interface).items():
        vars(twin)[name] = value
        with suppress(Exception):  # what cannot be copied, such as an open file, stays shared
            vars(twin)[name] = deepcopy(value, trial := dict(copies))
            copies = trial
    return twin
