"""Tells an observer of some random slots in which its targets really had a task."""

import numpy as np

from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.arrays import Integers
from mecsim.model.moments import Moments
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins import InformedObserver
from mecsim.model.prices import NONE

MAX_MOMENTS = 20_000_000  # over all targets
_NEVER = np.iinfo(np.int64).max


class Informer:
    """Sets random alarms for each target beforehand. Each tells of the target's next task."""

    def __init__(self, world: World, observer: InformedObserver) -> None:
        self._observer, self._targets = observer, _targets_of(observer, world.device_count)
        rng, shape = world.stream("moments"), (len(self._targets), observer.moments)
        self._alarms = np.full((shape[0], shape[1] + 1), _NEVER)
        if world.log:
            self._set_at_logged_tasks(world, rng)
        else:
            self._alarms[:, :-1] = np.sort(rng.integers(len(world.measured_slots), size=shape))
        self._told = np.zeros(len(self._targets), np.int64)
        self._next = self._alarms[:, 0].copy()
        longest = world.catalogue.deadline_grid[:, -1] / (world.scenario.slot * ROUNDING)
        self._patience = np.ceil(longest).astype(np.int64)

    def watch(self, start: int, types: Integers) -> None:
        """Take in the tasks of the next slots, which are counted from the end of the warm-up."""
        slots, found = np.arange(start, start + len(types)), []
        waiting = np.flatnonzero(self._next <= slots[-1])
        while len(waiting):
            tellable = types.take(self._targets[waiting], axis=1) != NONE
            tellable &= slots[:, None] >= self._next[waiting]
            has_task = tellable.any(axis=0)
            told, slot = waiting[has_task], start + tellable.argmax(axis=0)[has_task]
            found.append((slot, told))
            self._told[told] += 1
            self._next[told] = np.maximum(self._alarms[told, self._told[told]], slot + 1)
            waiting = told[self._next[told] <= slots[-1]]
        if found and len(found[0][0]):
            slot, target = map(np.concatenate, zip(*found, strict=True))
            order = np.lexsort((target, slot))
            slot, target = slot[order], target[order]
            task_type = types[slot - start, self._targets[target]]
            self._observer.tip_off(Moments(slot, target, task_type, self._patience[task_type]))

    def _set_at_logged_tasks(self, world: World, rng: np.random.Generator) -> None:
        """A log's tasks come in bursts, of which random slots would mostly find the first."""
        log, measured = world.log, world.measured_slots
        assert log
        rows = np.arange(*np.searchsorted(log.slot, [measured.start, measured.stop]))
        rows = rng.permutation(rows[np.isin(log.device[rows], self._targets)])
        rows = rows[np.argsort(log.device[rows], kind="stable")]
        firsts, stops = (
            np.searchsorted(log.device[rows], self._targets, side) for side in ("left", "right")
        )
        picks = firsts[:, None] + np.arange(self._observer.moments)
        exist = picks < stops[:, None]
        self._alarms[:, :-1][exist] = log.slot[rows[picks[exist]]] - measured.start
        self._alarms.sort()


def _targets_of(observer: InformedObserver, devices: int) -> Integers:
    name, moments = type(observer).__name__, observer.moments
    targets = np.arange(devices) if observer.targets is None else np.asarray(observer.targets)
    whole = targets.ndim == 1 and targets.dtype.kind in "iu"
    if not whole or ((targets < 0) | (targets >= devices)).any():
        raise PluginError(f"observer '{name}': targets must list devices, 0 to {devices - 1}.")
    most = MAX_MOMENTS // max(len(targets), 1)
    if not isinstance(moments, int | np.integer) or not 0 <= moments <= most:
        raise PluginError(
            f"observer '{name}': moments must be a whole number up to {most:,}, not {moments!r}."
        )
    return targets
