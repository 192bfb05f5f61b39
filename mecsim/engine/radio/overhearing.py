"""The links from each device to the nodes that overhear it."""

from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.radio.channels import Channels
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Floats, Integers, inlined
from mecsim.model.radio.fading import Fading, relative_gain

_GOLDEN, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)


class Overheard(NamedTuple):
    nodes: Integers  # handover steps × devices × the strongest, among which its own may be
    mean_gains: Floats
    law: Any  # of the fading to one access point
    seed: np.uint64
    sites: int


class Overhearing:
    def __init__(self, world: World) -> None:
        self._sites = world.site_count
        self.count = min(world.scenario.channel.interference_reach + 1, self._sites)
        self._seed = world.stream("interference").integers(2**64, dtype=np.uint64)
        shape = 1, world.device_count, 0
        self._links: tuple[Any, ...] = np.empty(shape, np.int32), np.empty(shape)
        self._found_for: tuple[Any, Any] = None, None

    def during(self, channels: Channels, fading: Fading) -> tuple[Any, ...]:
        """The fields of `Overheard`."""
        coverage, places = channels.coverage, channels.places
        if coverage and places is not None and not self._knows(coverage, places):
            steps, devices, _ = places.shape
            rows, who = np.nan_to_num(places.reshape(-1, 2)), np.tile(np.arange(devices), steps)
            nodes, gains = coverage.strongest(rows, who, self.count)
            shape, self._found_for = (steps, devices, -1), (coverage, places)
            self._links = np.array(nodes, np.int32).reshape(shape), np.array(gains).reshape(shape)
        return *self._links, (1.0, 0.0, fading.constants[2]), self._seed, self._sites

    def _knows(self, coverage: object, places: Floats) -> bool:
        known, where = self._found_for
        return coverage is known and (
            places is where or np.array_equal(places, where, equal_nan=True)
        )


@inlined
def cross_gain(overheard: Overheard, step: int, slot: int, device: int, rank: int) -> float:
    """Each link has a number of its own in each slot, so all policies meet the same fading."""
    cell = np.uint64(slot) * np.uint64(overheard.nodes.shape[1]) + np.uint64(device)
    link = cell * np.uint64(overheard.sites) + np.uint64(overheard.nodes[step, device, rank])
    fading = relative_gain(overheard.law, _uniform(np.uint64(overheard.seed), link))
    return float(fading * overheard.mean_gains[step, device, rank])


@inlined
def _uniform(seed: np.uint64, number: np.uint64) -> float:
    """Any output of SplitMix64 (Steele et al. 2014) takes a few steps, where PCG64 must leap."""
    bits = seed + number * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)
