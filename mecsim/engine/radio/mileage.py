"""Follows a city's devices from step to step, and tallies where they were."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.radio.channels import FOREVER
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.radio.coverage import NOWHERE
from mecsim.model.radio.propagation import NEAREST, distance

_PATHS, _POINTS_ON_A_PATH = 20, 200  # kept for the map
_TOTALS = ("handovers", "travelled", "metre_slots", "absent_slots", "steps_unfollowed")
_ROVER = np.dtype(
    [(name, "f8") for name in ("x", "y", "distance", *_TOTALS)]
    + [("node", "i8"), ("silent_until", "i8")]
)


class _Rules(NamedTuple):
    interruption: int  # in slots
    measured_from: int
    followed_from: int  # the first step whose travel is measured


class Mileage:
    """An absent device is silent, and is in no mean."""

    def __init__(self, world: World, step: int, places: Floats, sites: Floats) -> None:
        self._world, self._step, nodes = world, step, world.attached_if_present
        self._rovers = rovers = np.zeros(world.device_count, _ROVER)
        rovers["x"], rovers["y"] = places.T
        apart = np.sqrt(((places - sites[nodes]) ** 2).sum(axis=1))
        rovers["distance"] = np.where(nodes == NOWHERE, 0, np.maximum(apart, NEAREST))
        rovers["node"], rovers["silent_until"] = nodes, np.where(nodes == NOWHERE, FOREVER, 0)
        self._counted_until, self._device_slots = 0, np.zeros(world.node_count)
        self._path_step = step * math.ceil(world.scenario.slots / step / _POINTS_ON_A_PATH)
        self._paths = {0: places[:_PATHS].copy()}

    @property
    def silent_until(self) -> Integers:
        return self._rovers["silent_until"].copy()

    def follow(
        self, world: World, sites: Floats, slots: Integers, places: Floats, nodes: Integers
    ) -> Integers:
        """Through the steps at some slots. Return the end of each device's silence after each."""
        scenario, start = world.scenario, world.measured_slots.start
        interruption = min(scenario.first_slot(scenario.handover.interruption), FOREVER)
        rules = _Rules(interruption, start, start + self._step)
        state = self._rovers, self._device_slots, self._counted_until
        self._counted_until = int(slots[-1])
        for step in np.flatnonzero(slots % self._path_step == 0):
            self._paths[int(slots[step])] = places[step, :_PATHS].copy()
        return _tally(*state, tuple(rules), sites, slots, places, nodes)

    def by_device(self) -> Mapping[str, Floats]:
        scenario, rovers = self._world.scenario, self._rovers
        slot, measured = scenario.slot, self._world.measured_slots
        first, stop = (math.ceil(end / self._step) for end in (measured.start, measured.stop))
        steps = max(stop - first - 1, 0) - rovers["steps_unfollowed"]  # measured from end to end
        absent = rovers["absent_slots"] + self._last_stay * (rovers["node"] == NOWHERE)
        followed = steps * self._step * slot if scenario.devices.move else np.ones(len(rovers))
        return {
            "handovers": rovers["handovers"],
            "seconds": (len(measured) - absent) * slot,
            "metre_seconds": (rovers["metre_slots"] + self._last_stay * rovers["distance"]) * slot,
            "travelled": rovers["travelled"],
            "seconds_followed": followed,
        }

    def devices_mean(self) -> Floats:
        """By node."""
        nodes = self._rovers["node"]
        last = np.bincount(nodes[nodes != NOWHERE], minlength=len(self._device_slots))
        return (self._device_slots + self._last_stay * last) / len(self._world.measured_slots)

    def paths(self) -> dict[str, Any]:
        places = np.stack(list(self._paths.values()), axis=1)  # devices × times × 2
        return {
            "device": np.arange(len(places)).repeat(len(self._paths)),
            "time_s": np.tile(list(self._paths), len(places)) * self._world.scenario.slot,
            "x_m": places[..., 0].ravel(),
            "y_m": places[..., 1].ravel(),
        }

    @property
    def _last_stay(self) -> int:
        measured = self._world.measured_slots
        return measured.stop - max(self._counted_until, measured.start)


@compiled
def _tally(
    rovers: Records,
    device_slots: Floats,
    since: int,
    ruled: Any,
    sites: Floats,
    slots: Integers,
    places: Floats,
    nodes: Integers,
) -> Integers:
    rules, silent_until = _Rules(*ruled), np.empty(nodes.shape, np.int64)
    for step, slot in enumerate(slots):
        # Or else a node moved, which it may do just after a step.
        is_a_step = slot > since and slot % (rules.followed_from - rules.measured_from) == 0
        stay, since = max(slot - max(since, rules.measured_from), 0), slot
        is_followed = slot >= rules.followed_from
        for device in range(len(rovers)):
            rover, node = rovers[device], nodes[step, device]
            x, y = places[step, device, 0], places[step, device, 1]
            if rover.node == NOWHERE:
                rover.absent_slots += stay
            else:
                rover.metre_slots += stay * rover.distance
                device_slots[rover.node] += stay
            if rover.node == NOWHERE or node == NOWHERE:  # to come or go is no handover
                rover.steps_unfollowed += is_followed and is_a_step
                rover.silent_until = FOREVER if node == NOWHERE else 0
            else:
                if is_followed:
                    rover.travelled += math.sqrt((x - rover.x) ** 2 + (y - rover.y) ** 2)
                if node != rover.node:
                    rover.handovers += slot >= rules.measured_from
                    if rules.interruption:
                        rover.silent_until = slot + rules.interruption
            rover.x, rover.y, rover.node = x, y, node
            apart = distance(x - sites[node, 0], y - sites[node, 1])
            rover.distance = 0.0 if node == NOWHERE else apart
            silent_until[step, device] = rover.silent_until
    return silent_until
