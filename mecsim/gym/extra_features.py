"""The features that an agent sees only if they are asked for by name. Each is in [0, 1]."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mecsim.errors import InputError, suggestion
from mecsim.gym.features import FEATURES, longest_deadline
from mecsim.model.jit.arrays import Floats
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.window import Window
from mecsim.model.radio.coverage import NOWHERE

_USUAL_SPEED, _USUAL_DISTANCE = 10.0, 100.0  # in m/s and m: where these features reach ½
_FADING = 0.95  # what an upload leaves of the weights of those before it


class ExtraFeatures:
    """Those of one run."""

    def __init__(self, names: tuple[str, ...], context: Context) -> None:
        require_places(names, has_places=context.area is not None)
        self.context = context  # as events have left it
        self._names = names
        self._counts = np.zeros(context.profiles.shape, np.int32)
        self._recent = np.zeros(context.profiles.shape)

    @property
    def columns(self) -> list[str]:
        return [
            f"{name}.{part}" if part else name
            for name in self._names
            for part in _EXTRAS[name].parts(self.context)
        ]

    def of(self, window: Window) -> NDArray[np.float32]:
        columns = [_EXTRAS[name].measure(self, window) for name in self._names]
        return np.column_stack(columns).astype(np.float32)

    def position(self, window: Window) -> Floats:
        assert self.context.area is not None
        low, high = self.context.area
        shares = (window.position[0] - low) / np.where(high > low, high - low, 1)
        return np.asarray(np.nan_to_num(shares).clip(0, 1))

    def speed(self, window: Window) -> Floats:
        speed = np.nan_to_num(np.hypot(*window.velocity[0].T))
        return np.asarray(speed / (speed + _USUAL_SPEED))

    def node_distance(self, window: Window) -> Floats:
        assert window.coverage
        metres = np.hypot(*(window.position[0] - window.coverage.sites[window.node[0]]).T)
        return np.asarray(np.nan_to_num(metres / (metres + _USUAL_DISTANCE), nan=1))

    def node_load(self, window: Window) -> Floats:
        node = window.node[0]
        return np.where(node == NOWHERE, 0, node_loads(window, self.context)[node])

    def modem_tail(self, window: Window) -> Floats:
        tail = self.context.tail
        return np.asarray(window.tail_left[0] / np.where(tail > 0, tail, np.inf)).clip(0, 1)

    def task_type(self, window: Window) -> NDArray[Any]:
        return np.asarray(np.arange(self.context.type_count) == window.type.T)

    def recent_uploads(self, window: Window) -> Floats:
        counts = window.upload_counts
        new, self._counts = counts - self._counts, counts
        total = new.sum(axis=1, keepdims=True)
        self._recent += (1 - _FADING**total) * (new / np.maximum(total, 1) - self._recent)
        return self._recent

    def upload_excess(self, window: Window) -> Floats:
        own = window.upload_counts + 1.0
        return np.asarray(own / (own + own.mean(axis=0)))


class _Extra(NamedTuple):
    measure: Callable[[ExtraFeatures, Window], NDArray[Any]]
    parts: Callable[[Context], Iterable[str]] = lambda _: ("",)
    needs_places: bool = False


def _types(context: Context) -> Iterable[str]:
    return context.type_names


_EXTRAS = {
    "position": _Extra(ExtraFeatures.position, lambda _: ("x", "y"), needs_places=True),
    "speed": _Extra(ExtraFeatures.speed, needs_places=True),
    "node_distance": _Extra(ExtraFeatures.node_distance, needs_places=True),
    "node_load": _Extra(ExtraFeatures.node_load),
    "modem_tail": _Extra(ExtraFeatures.modem_tail),
    "task_type": _Extra(ExtraFeatures.task_type, _types),
    "recent_uploads": _Extra(ExtraFeatures.recent_uploads, _types),
    "upload_excess": _Extra(ExtraFeatures.upload_excess, _types),
}
EXTRA_FEATURES = tuple(_EXTRAS)
"""The names that `Interface(extra_features=...)` can add to an observation."""


def node_loads(window: Window, context: Context) -> Floats:
    """By node: ½ if each core has work for the longest deadline, and 1 if it has no core."""
    work, cores = window.node_backlogs, context.network.cores
    whole = work + cores * longest_deadline(context)
    return np.asarray(np.divide(work, whole, out=np.ones(len(cores)), where=cores > 0))


def checked_names(names: str | Iterable[str]) -> tuple[str, ...]:
    if not isinstance(names, Iterable):
        raise InputError(f"extra_features must be a list of names, not {names!r}.")
    given = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    for name in given:
        if name in FEATURES:
            raise InputError(f"extra_features: every observation has '{name}'. Leave it out.")
        if name not in EXTRA_FEATURES:
            hint = suggestion(str(name), EXTRA_FEATURES)
            raise InputError(f"extra_features: there is no feature {name!r}. {hint}")
    return given


def require_places(names: tuple[str, ...], *, has_places: bool) -> None:
    for name in names:
        if _EXTRAS[name].needs_places and not has_places:
            raise InputError(
                f"the feature '{name}' needs a city, but nothing has a place in this scenario. "
                "Set nodes or devices.mobility, or leave the feature out."
            )
