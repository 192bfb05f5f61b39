"""Errands: the steps and uploads that the processes of graphs put in the devices' queues.

One is a piece whose task is a negative ticket, which the book and the journal pass over.
"""

from typing import Any

import numpy as np

from mecsim.engine.devices import cpu, pieces
from mecsim.engine.devices.intake import list_as_busy
from mecsim.engine.devices.pieces import Queues
from mecsim.engine.pool import END
from mecsim.model.jit.arrays import Integers, Records, in_place, subroutine
from mecsim.model.plugins.window_frame import CPU, RADIO

# Its times are in slots from the start of `slot`, in which its graph arrived.
ERRAND = np.dtype(
    [
        *(("device", "i8"), ("slot", "i8"), ("release", "f8")),  # the order in which they are taken
        *((name, "i8") for name in ("task", "type", "queue")),
        *((name, "f8") for name in ("work", "target", "due", "setting")),
    ]
)


@in_place
def take(held: Any, errands: Records, hardware: Records, rows: Integers, slot: int) -> None:
    """They come sorted, at the start of a slot."""
    queues, woken = Queues(*held), 0
    for errand in errands:
        device, was_idle = errand.device, pieces.is_idle(queues, errand.device)
        member = pieces.make(queues, errand, errand.type, False, errand.work)
        piece = queues.pool[member]
        piece.release, piece.target, piece.due = errand.release, errand.target, errand.due
        piece.setting, piece.bits = errand.setting, errand.work
        piece.cycles = piece.answer_bits = piece.priority = piece.node = 0
        piece.deadline = piece.downloading = 0
        if errand.queue == CPU:
            cpu.admit(queues, hardware[rows[device]], device, slot, member)
        else:
            pieces.insert(queues, RADIO, device, member)
        if was_idle and not pieces.is_idle(queues, device):
            queues.busy[1, woken], woken = device, woken + 1
    list_as_busy(queues, woken)


@subroutine
def steer(queues: Queues, device: int, slot: int, link: Any) -> None:
    """An errand that is first in line sets the slot's frequency or power."""
    member = queues.heads[CPU, device]
    if member != END and queues.pool[member].task < 0:
        link.frequency = queues.pool[member].setting
    member = queues.heads[RADIO, device]
    while member != END and queues.pool[member].release > slot - queues.pool[member].origin:
        member = queues.pool[member].next
    if member != END and queues.pool[member].task < 0:
        link.power = queues.pool[member].setting
