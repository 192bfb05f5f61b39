"""The base class of a law of the mean gain, and the records that it is shown."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mecsim.inputs.schema.channel import Channel
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.outline import Checked
from mecsim.model.radio.fields import Fields, as_normal, as_uniform

NEAREST = 1.0  # metres: in a city, the path loss holds from here on


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """The nodes and the devices of one replication. Lengths are in metres."""

    sites: Floats  # x and y by node, at the start
    node_height: Floats  # by node
    height: Floats  # by device
    device_class: Integers
    channel: Channel
    rng: np.random.Generator
    warn: Callable[[str], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class RadioLinks:
    """Arrays with an entry for each link between a device at some place and a node, in metres."""

    device: Integers
    node: Integers
    x: Floats  # of the place
    y: Floats
    east: Floats  # how far the place is east of the node
    north: Floats
    height: Floats  # the device's
    node_height: Floats
    _fields: Fields

    def __len__(self) -> int:
        return len(self.node)

    @cached_property
    def ground_distance(self) -> Floats:
        return read_only(np.sqrt(self.east**2 + self.north**2))

    @cached_property
    def distance(self) -> Floats:
        """In three dimensions, and at least 1 m."""
        squared = self.east**2 + self.north**2 + (self.node_height - self.height) ** 2
        return read_only(np.maximum(np.sqrt(squared), NEAREST))

    @cached_property
    def log10_distance(self) -> Floats:
        return read_only(np.log10(self.distance))

    def normal(self, name: str, distance: ArrayLike) -> Floats:
        """Standard normal numbers that belong to the places, independently by name and by node.

        Those of two places that are Δ apart have the correlation e^(−Δ/distance).
        """
        return as_normal(self._fields.levels(name, self.node, self.x, self.y, distance))

    def uniform(self, name: str, distance: ArrayLike) -> Floats:
        """Where those same numbers fall in their law, between 0 and 1."""
        return as_uniform(self._fields.levels(name, self.node, self.x, self.y, distance))


class Propagation(Checked, ABC):
    """Gives the mean gain between places and nodes.

    It is asked about any links in any order, so its answer for one must depend on that link alone.
    """

    default_height: float = 0
    """In metres, for a device that the scenario gives none."""

    default_node_height: float = 0
    """Likewise for a node."""

    valid_distances: tuple[float, float] = (0, math.inf)
    """On the ground. A run warns if devices use links outside them.

    It is read after `setup`, like those below.
    """

    candidates: int = 48
    """Among how many of its nearest nodes a device looks for the best."""

    masts: ArrayLike | None = None
    """By node, the node whose shadowing and other random numbers it shares. By default, its own."""

    def setup(self, scene: Scene) -> None:
        """Prepare, and draw whatever belongs to a device or a node."""

    @abstractmethod
    def mean_gain(self, links: RadioLinks) -> ArrayLike:
        """Return each link's mean power gain before shadowing, as a ratio from 0 to 1."""

    def shadowing(self, links: RadioLinks) -> tuple[ArrayLike, ArrayLike] | None:
        """Return its own shadowing's spread in dB, and its correlation distance in metres.

        Each is one number, or one for each link. `channel.shadowing` replaces them.
        """
        return None
