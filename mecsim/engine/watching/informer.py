"""Tells an observer of some random slots in which its targets really had a task."""

from typing import Any

import numpy as np

from mecsim.engine.traffic.slotted_log import Schedule
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.model.block import Tasks
from mecsim.model.jit.arrays import Integers, compiled
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.bases import InformedObserver
from mecsim.model.plugins.moments import Moments
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.verdicts import are_devices
from mecsim.model.pricing.prices import NONE

MAX_MOMENTS = 20_000_000  # over all targets
_NEVER = np.iinfo(np.int64).max


class Informer:
    """Sets random alarms for each target beforehand. Each tells of the target's next task."""

    def __init__(self, world: World, observer: InformedObserver) -> None:
        self._observer, self._targets = observer, _targets_of(observer, world.device_count)
        rng, shape = world.stream("moments"), (len(self._targets), observer.moments)
        self._alarms = np.full((shape[0], shape[1] + 1), _NEVER)
        spans = _spans_of(observer, shape[0], len(world.measured_slots))
        for span in np.unique(spans)[::-1]:
            own, slots = np.flatnonzero(spans == span), world.measured_slots[:span]
            if world.log:
                self._set_at_logged_tasks(world.log, own, slots, rng)
            else:
                drawn = rng.integers(len(slots), size=(len(own), shape[1]))
                self._alarms[own, :-1] = slots.start + drawn
        self._alarms.sort()
        self._is_early = spans < len(world.measured_slots)
        self._start, order = world.measured_slots.start, np.argsort(self._targets, kind="stable")
        firsts = self._targets[order].searchsorted(np.arange(world.device_count + 1))
        self._by_device = order, firsts
        self._told = np.zeros(len(self._targets), np.int64)
        self._next = self._alarms[:, 0].copy()
        longest = world.catalogue.deadline_grid[:, -1] / (world.scenario.slot * ROUNDING)
        self._patience = np.ceil(longest).astype(np.int64)

    def watch(self, tasks: Tasks, slots: range) -> None:
        """Take in the tasks of the next slots."""
        if self._next.min(initial=_NEVER) >= slots.stop:
            return
        own = tasks.cells.entries_in(slots)
        slot, device, types = tasks.cells.slot[own], tasks.cells.device[own], tasks.type[own]
        alarms = self._alarms, self._told, self._next
        entry, target = _ring((slot, device, types), self._by_device, alarms).T
        if len(entry):
            order = np.lexsort((target, slot[entry]))
            slot, target, told = (
                slot[entry[order]] - self._start,
                target[order],
                types[entry[order]],
            )
            self._observer.tip_off(Moments(slot, target, told, self._patience[told]))

    def end_early_guesses(self) -> None:
        """Tell no more of the targets whose moments serve only a shorter run."""
        self._next[self._is_early] = _NEVER

    def _set_at_logged_tasks(
        self, log: Schedule, own: Integers, slots: range, rng: np.random.Generator
    ) -> None:
        """A log's tasks come in bursts, of which random slots would mostly find the first."""
        targets = self._targets[own]
        rows = np.arange(log.tasks_before(slots.start), log.tasks_before(slots.stop))
        rows = rng.permutation(rows[np.isin(log.device[rows], targets)])
        rows = rows[np.argsort(log.device[rows], kind="stable")]
        firsts, stops = (
            np.searchsorted(log.device[rows], targets, side) for side in ("left", "right")
        )
        picks = firsts[:, None] + np.arange(self._observer.moments)
        target, moment = np.nonzero(picks < stops[:, None])
        self._alarms[own[target], moment] = log.slot[rows[picks[target, moment]]]


@compiled
def _ring(tasks: Any, by_device: Any, state: Any) -> Integers:
    """The entries that are told of, each with its target. `firsts` finds a device's `targets`."""
    (slots, devices, types), (targets, firsts), (alarms, told, upcoming) = tasks, by_device, state
    found, due = [], np.full(len(firsts) - 1, _NEVER)  # by device: no alarm rings before this
    for owner in range(len(due)):
        for target in targets[firsts[owner] : firsts[owner + 1]]:
            due[owner] = min(due[owner], upcoming[target])
    for entry in range(len(devices)):
        device = np.uint32(devices[entry])
        if slots[entry] < due[device]:
            continue
        due[device] = _NEVER
        for place in range(firsts[device], firsts[device + 1]):
            target = targets[place]
            if slots[entry] >= upcoming[target] and types[entry] != NONE:
                found.append((entry, target))
                told[target] += 1
                upcoming[target] = max(alarms[target, told[target]], slots[entry] + 1)
            due[device] = min(due[device], upcoming[target])
    return np.array(found) if found else np.empty((0, 2), np.int64)


def _targets_of(observer: InformedObserver, devices: int) -> Integers:
    name, moments = type(observer).__name__, observer.moments
    targets = np.arange(devices) if observer.targets is None else np.asarray(observer.targets)
    if not are_devices(targets, devices):
        raise PluginError(f"observer '{name}': targets must list devices, 0 to {devices - 1}.")
    most = MAX_MOMENTS // max(len(targets), 1)
    if not isinstance(moments, int | np.integer) or not 0 <= moments <= most:
        raise PluginError(
            f"observer '{name}': moments must be a whole number up to {most:,}, not {moments!r}."
        )
    return targets


def _spans_of(observer: InformedObserver, targets: int, slots: int) -> Integers:
    if observer.spans is None or not isinstance(observer, NamingObserver):
        return np.full(targets, slots)
    spans = np.asarray(observer.spans)
    if spans.shape != (targets,) or spans.dtype.kind not in "iu" or (spans < 1).any():
        name = type(observer).__name__
        raise PluginError(f"observer '{name}': spans must give each target a number of slots.")
    return spans
