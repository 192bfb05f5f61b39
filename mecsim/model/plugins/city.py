"""The base classes of mobility and routing, and the records that they are shown."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.inputs.datasets.places import TrackFile, Tracks
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.outline import Checked


@dataclass(frozen=True, eq=False, kw_only=True)
class Terrain:
    """Where a run takes place. Each place is a row of x and y, in metres."""

    low: Floats  # the area's south-west corner
    high: Floats  # the area's north-east corner
    sites: Floats  # by node
    homes: Floats  # by device: where it would stand if it did not move
    homes_are_given: bool  # by `devices.positions`. Otherwise they are uniform in the area
    device_class: Integers
    tracks: Tracks | None  # those of `Mobility.recording`, in metres, with a user for each device
    duration: float  # of the run, in seconds
    rng: np.random.Generator
    warn: Callable[[str], None]
    step: float = 0  # the seconds from one call of `Mobility.positions` to the next


class Mobility(Checked, ABC):
    """Says where every device is."""

    def recording(self) -> TrackFile | None:
        """A file of GPS fixes to be read, which then sets the number of devices and the area."""
        return None

    def setup(self, terrain: Terrain) -> None:
        """Prepare, before the first slot."""

    @abstractmethod
    def positions(self, time: float) -> ArrayLike:
        """Return devices × (x, y). It is asked at 0 s, and then at each `handover.step`."""

    def is_present(self, time: float) -> ArrayLike:
        """By device, if some come and go. It is asked after `positions`, for the same time."""
        return True

    @property
    def comes_and_goes(self) -> bool:
        """Whether `is_present` is to be asked."""
        return type(self).is_present is not Mobility.is_present

    def home_positions(self, terrain: Terrain) -> ArrayLike | None:
        """Where each device lives, if anywhere. It is asked after `setup`."""
        return terrain.homes if terrain.homes_are_given else None


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """The nodes as they are now. Arrays are by node, and a cloud is the last."""

    position: Floats  # x and y, which are NaN for a node that is nowhere
    cores: Floats  # infinite where there is no queue
    frequency: Floats  # infinite where service takes no time
    latency: Floats  # one way, from any other node
    rate: float  # of the backhaul, in bits a second
    cloud: int | None  # its number

    def __len__(self) -> int:
        return len(self.cores)

    @property
    def edge(self) -> slice:
        """All the nodes but the cloud."""
        return slice(self.cloud)

    @property
    def working(self) -> Integers:
        """The edge nodes that have a core."""
        return np.flatnonzero(self.cores[self.edge])

    def round_trip(self, bits: float) -> Floats:
        """The seconds that forwarding to each node adds, for a job and answer of so many bits."""
        return 2 * self.latency + bits / self.rate


class _Request(NamedTuple):
    time: float  # in seconds
    attached: int  # the node that heard it
    type: int
    cycles: float
    bits: float
    answer_bits: float
    time_left: float  # for the backhaul, the queue and the service


class Request(_Request):
    """An upload that has just ended. It may be a fake, which no node can tell."""

    # The sender's, as observers see it. It is no field, so that a request unpacks as it always has.
    pseudonym: int = -1


class Loads(NamedTuple):
    """The nodes at the time of a request. Both arrays count the jobs that are on their way."""

    network: Network
    jobs: Integers  # waiting or in service
    work: Floats  # the seconds of it for each core


class Routing(Checked, ABC):
    """Chooses the node for each job that the policy left open."""

    sends_to: Literal["attached", "edge", "cloud"] = "edge"
    """Where devices must expect a job to run, and so what time they set aside for it."""

    def setup(self, network: Network, rng: np.random.Generator) -> None:
        """Prepare, before the first slot."""

    @abstractmethod
    def route(self, request: Request, loads: Loads) -> int:
        """Return a node's number. Requests come in order of time."""
