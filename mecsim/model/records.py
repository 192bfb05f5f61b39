"""The records that pass between the engine and its plug-ins. Arrays are slots × devices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from mecsim.model.arrays import Flags, Floats, Integers, Records, read_only
from mecsim.model.block import Arrivals
from mecsim.model.prices import NONE

# Plain integers of one byte, since NumPy is slow to convert members of an Enum.
LOCAL, OFFLOAD, DROP, LATE, PENDING, IDLE = map(np.int8, range(6))


class Action:
    """What a policy can do with a task."""

    LOCAL: Final = LOCAL
    OFFLOAD: Final = OFFLOAD
    DROP: Final = DROP


class Outcome(Action):
    """What became of a task."""

    LATE: Final = LATE
    PENDING: Final = PENDING  # still on the device, or not yet taken up by a finite node
    IDLE: Final = IDLE  # there was no task


@dataclass(slots=True, kw_only=True)
class Decision:
    """A policy's answer. Each field may be anything that broadcasts to the window's shape.

    In the fields after `fake`, NaN means "as usual".
    """

    action: ArrayLike  # ignored where there is no task
    fake: ArrayLike | None = None  # the type of a fake to upload, or -1 for none
    duration: ArrayLike | None = None  # seconds to finish in, at most the deadline
    share: ArrayLike | None = None  # of an offloaded task's bits; the rest is computed locally

    # How the device runs in this slot, whichever tasks it is working on.
    frequency: ArrayLike | None = None  # in place of the CPU's pace
    power: ArrayLike | None = None  # in place of the radio's pace
    max_rate: ArrayLike | None = None  # bits a second
    band: ArrayLike | None = None  # its share of the node's band, with `sharing: active`

    # When the upload is sent. With `airtime`, its start, length and bits are fixed beforehand.
    delay: ArrayLike | None = None  # whole slots before it is released
    lead: ArrayLike | None = None  # with `airtime`, further seconds; usually, to prepare at f_max
    airtime: ArrayLike | None = None  # seconds from its release until it is abandoned
    padded_size: ArrayLike | None = None  # the bits to send, at least the task's own
    fake_lead: ArrayLike | None = None  # the same three for the fake
    fake_duration: ArrayLike | None = None
    fake_size: ArrayLike | None = None

    # For the upload and the fake alike.
    signal_energy: ArrayLike | None = None  # joules spent on arranging it
    priority: ArrayLike | None = None  # the node serves a higher one first; usually 0
    node: ArrayLike | None = None  # where it runs, in place of the routing's choice


RESULT = np.dtype(
    [
        ("energy", "f8"),
        ("fake_energy", "f8"),
        ("latency", "f8"),
        ("fake", "i2"),
        ("outcome", "i1"),
        ("awaited", "i1"),  # how many reports on it are still to come
        ("sent", "?"),  # whether its own upload goes on the air
        ("starved", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of the tasks that arrived in some consecutive slots. A type of -1 means none."""

    start: int  # the first slot's number
    gain: Floats
    _tasks: Arrivals
    _results: Records
    _share: Floats | None  # as the policy gave it

    @property
    def type(self) -> Integers:
        return self._tasks.type

    @property
    def deadline(self) -> Floats:
        return self._tasks.deadline

    @property
    def size(self) -> Floats:
        """The task's bits."""
        return self._tasks.work.of("upload_bits")

    @property
    def cycles(self) -> Floats:
        return self._tasks.work.cycles()

    @property
    def outcome(self) -> Integers:
        """One of the values in `Outcome`."""
        return read_only(self._results["outcome"])

    @property
    def energy(self) -> Floats:
        """The joules spent on the task itself."""
        return read_only(self._results["energy"])

    @property
    def latency(self) -> Floats:
        """Seconds until the answer, or NaN unless the task finished in time."""
        return read_only(self._results["latency"])

    @property
    def share(self) -> Floats:
        """The share of the task's bits that the device set out to upload."""
        chosen = 1.0 if self._share is None else np.nan_to_num(self._share, nan=1)
        return np.where(self._results["sent"], chosen, 0)

    @property
    def starved(self) -> Flags:
        """Whether the task was lost for want of energy."""
        return read_only(self._results["starved"])

    @property
    def fake(self) -> Integers:
        """The type of the fake that was uploaded."""
        return read_only(self._results["fake"])

    @property
    def fake_energy(self) -> Floats:
        return read_only(self._results["fake_energy"])

    @cached_property
    def upload(self) -> Integers:
        """The type of the task if it was uploaded, or else of the fake."""
        return read_only(np.where(self._results["sent"], self.type, self.fake))


class Air:
    """What was sent, by the slot of sending. Lengths and bits are measured only if asked for."""

    def __init__(
        self, types: Integers, first: Flags, measure: Callable[[], tuple[Floats, Floats]]
    ) -> None:
        self.type, self.first = read_only(types), read_only(first)
        self._measure = measure

    @cached_property
    def lengths_and_bits(self) -> tuple[Floats, Floats]:
        lengths, bits = self._measure()
        return read_only(lengths), read_only(bits)

    @staticmethod
    def joined(parts: Sequence["Air"]) -> "Air":
        def measure() -> tuple[Floats, Floats]:
            lengths, bits = zip(*(part.lengths_and_bits for part in parts), strict=True)
            return np.concatenate(lengths), np.concatenate(bits)

        if len(parts) == 1:
            return parts[0]
        types, first = ([getattr(part, name) for part in parts] for name in ("type", "first"))
        return Air(np.concatenate(types), np.concatenate(first), measure)


@dataclass(frozen=True, eq=False)
class Uploads:
    """All that the edge nodes see, for each slot and pseudonym."""

    start: int
    type: Integers  # of the first upload that the slot carries, or -1 for silence
    _air: Air | None = None
    _attached: Integers | int = 0

    @property
    def length(self) -> Floats:
        """The seconds on the air."""
        return self._sent.lengths_and_bits[0]

    @property
    def bits(self) -> Floats:
        """The bits received."""
        return self._sent.lengths_and_bits[1]

    @property
    def first(self) -> Flags:
        """Whether an upload starts here."""
        return self._air.first if self._air else self.type != NONE

    @property
    def node(self) -> Integers:
        """The node that hears it, or -1 for silence."""
        return np.where(self.type == NONE, NONE, self._attached)

    @property
    def _sent(self) -> Air:
        assert self._air, "these uploads were made from types alone"
        return self._air


@dataclass(frozen=True, eq=False, kw_only=True)
class Knowledge:
    """All that an observer is told in advance."""

    device_count: int
    type_count: int
    slots: int
    upload_shares: Floats  # U, devices × types
    rng: np.random.Generator
