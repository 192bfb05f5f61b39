"""What a policy answers with."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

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
class Controls:
    """How devices run in some cells of a window's slots, whether or not a task arrives there.

    The cells come in order of slot. The other fields are the decision's, and broadcast to them.
    """

    slot: ArrayLike
    device: ArrayLike
    frequency: ArrayLike | None = None
    power: ArrayLike | None = None
    max_rate: ArrayLike | None = None
    band: ArrayLike | None = None
    min_rate: ArrayLike | None = None
    attach: ArrayLike | None = None
    rename: ArrayLike | None = None


@dataclass(slots=True, kw_only=True)
class Decision:
    """A policy's answer. Each field may be anything that broadcasts to the window's shape.

    In the fields after `fake`, NaN means "as usual".
    """

    action: ArrayLike  # ignored where there is no task
    fake: ArrayLike | None = None  # the type of a fake to upload, or -1 for none
    duration: ArrayLike | None = None  # seconds to finish in, at most the deadline
    share: ArrayLike | None = None  # of an offloaded task's bits; the rest is computed locally
    variant: ArrayLike | None = None  # usually, the least costly for that duration and share

    # How the device runs in this slot, whichever tasks it is working on.
    frequency: ArrayLike | None = None  # the CPU's; usually, the lowest that meets the deadlines
    power: ArrayLike | None = None  # the radio's; usually, the lowest that meets the deadlines
    max_rate: ArrayLike | None = None  # the most bits a second to send
    band: ArrayLike | None = None  # its share of the node's band, with `sharing: active`
    min_rate: ArrayLike | None = None  # a floor under the radio's pace, in place of a modem's own

    # When the upload is sent. With `airtime`, its start, length and bits are fixed beforehand.
    delay: ArrayLike | None = None  # whole slots before it is released
    lead: ArrayLike | None = None  # with `airtime`, further seconds; usually, to prepare at f_max
    airtime: ArrayLike | None = None  # seconds from its release until it is abandoned
    padded_size: ArrayLike | None = None  # the bits to send, at least the task's own
    fake_lead: ArrayLike | None = None  # like `lead`, for the fake
    fake_duration: ArrayLike | None = None  # like `airtime`, for the fake
    fake_size: ArrayLike | None = None  # like `padded_size`, for the fake
    piggyback: ArrayLike | None = None  # true ends `delay` as soon as the modem sends anything else

    # For the upload and the fake alike.
    signal_energy: ArrayLike | None = None  # joules spent on arranging it
    priority: ArrayLike | None = None  # the node serves a higher one first; usually 0
    node: ArrayLike | None = None  # where it runs, in place of the routing's choice

    # For the device, from now on.
    attach: ArrayLike | None = None  # its node from the next handover step; -1 lets it choose again
    rename: ArrayLike | None = None  # true gives it a new pseudonym

    controls: Controls | None = None  # with a window of lists, in place of the same fields
