"""Tells whoever is waiting that a loop has to be compiled, since it was not in the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

listeners: list[Callable[[], object]] = []


@contextmanager
def heard_by(listener: Callable[[], object]) -> Iterator[None]:
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)


def announce() -> None:
    for listener in listeners:
        listener()
