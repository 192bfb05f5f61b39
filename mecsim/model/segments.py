"""A segment is what one upload sends in a slot without a pause.

A cell of air adds up a device's segments. They are listed singly only where pseudonyms change,
since two uploads in one slot may then have different ones.
"""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Records, subroutine

STARTS_IN_A_SLOT = 2**13  # of one device, that can be told apart

SEGMENT = np.dtype(
    [
        ("slot", "i8"),
        ("began", "i8"),  # its upload's first slot × STARTS_IN_A_SLOT + the starts before it there
        ("length", "f8"),
        ("bits", "f8"),
        ("device", "i4"),
        ("starts", "i4"),  # of its device in this slot, up to and with this segment
        ("type", "i2"),
        ("first", "?"),
        ("last", "?"),  # its upload is then a job
    ],
    align=True,
)
NO_SEGMENTS = np.empty(0, SEGMENT)


def most_in_a_slot(pieces: int, devices: int) -> int:
    """A segment ends with the slot, or as some piece is released, is due or is finished."""
    return 3 * pieces + devices


@subroutine
def note(
    segments: Records, count: int, piece: Any, slot: int, length: float, bits: float, last: bool
) -> None:
    """List one more, before its piece is marked as aired."""
    segment, before = segments[count], segments[max(count - 1, 0)]
    goes_on = count > 0 and before.slot == slot and before.device == piece.device
    starts = before.starts if goes_on else 0
    if not piece.aired:
        piece.began = slot * STARTS_IN_A_SLOT + starts % STARTS_IN_A_SLOT
    segment.slot, segment.device, segment.type, segment.began = (
        slot,
        piece.device,
        piece.type,
        piece.began,
    )
    segment.length, segment.bits, segment.first, segment.last = length, bits, not piece.aired, last
    segment.starts = starts + (not piece.aired)
