"""Each task's journey, noted by the stages as it passes them. Times are seconds from its arrival.

Without a trace the journal has no rows, so a note costs one comparison.
"""

import math
from typing import Any

import numpy as np

from mecsim.engine.pool import END
from mecsim.model.jit.arrays import Integers, Records, in_place, inlined
from mecsim.model.pricing.prices import NONE

KEPT, UPLOADED = 0, 1  # a task's branches, of which a split one has both
REAL, FAKE = 0, 1  # an entry's uploads
STEPS = ("cpu", "upload", "node", "answer")
AT_CPU, AT_UPLOAD, AT_NODE, AT_ANSWER = range(len(STEPS))

JOURNEY = np.dtype(
    [
        ("task", "i8"),
        ("slot", "i8"),
        # On the device, by branch. `ended` is when the device finished with it, or gave it up.
        *((name, "f8", 2) for name in ("computing", "cycles_done", "ended", "progress")),
        *((name, "f8") for name in ("compute_start", "compute_end", "sending", "downloading")),
        # On the air, by upload.
        *((name, "f8", 2) for name in ("upload_start", "upload_end", "sent_bits")),
        # At the nodes. `following` is the hop after a device that has moved.
        *((name, "f8") for name in ("there", "back", "following", "waiting", "service")),
        ("turn", "f8"),  # when it left the node's queue, in slots on the node's clock
        ("heard_by", "i4", 2),
        ("run_by", "i4"),
        ("given_up_at", "i1", 2),  # by branch: one of the steps, or NONE
        ("awaited", "?"),  # the nodes have it, and its turn has not come
        ("served", "?"),
        ("of_graph", "?"),  # its times add up the graph's longest path, however far that got
    ],
    align=True,
)
NO_JOURNEYS = np.empty(0, JOURNEY)

_BLANK = np.zeros(1, JOURNEY)
_BLANK[["compute_start", "compute_end", "upload_start", "upload_end"]] = math.nan
_BLANK[["heard_by", "run_by", "given_up_at"]] = NONE


class Journal:
    def __init__(self) -> None:
        self.rows = self._room = NO_JOURNEYS  # of consecutive entries; the room starts with them

    def add(self, first: int, slots: Integers) -> None:
        """Start the journeys of the next entries, given the first's number and each one's slot."""
        held, needed = len(self.rows), len(self.rows) + len(slots)
        if needed > len(self._room):
            self._room = np.empty(2 * needed, JOURNEY)
            _bytes(self._room[:held])[:] = _bytes(self.rows)
        self.rows, new = self._room[:needed], self._room[held:needed]
        _bytes(new)[:] = _bytes(_BLANK)
        new["task"], new["slot"] = np.arange(first, first + len(slots)), slots

    def forget(self, count: int) -> None:
        """Drop the oldest rows. Later notes on them are passed over."""
        self.rows, self._room = self.rows[count:], self._room[count:]

    def journey_of(self, task: int) -> Any:
        """Its row, for a SimPy process to fill in, or None if the task is not followed."""
        if not len(self.rows) or task < (first := self.rows["task"][0]):
            return None
        return self.rows[task - first]

    def copies(self, places: Integers) -> Records:
        return _bytes(self.rows)[places].view(JOURNEY).ravel()


def _bytes(rows: Records) -> Records:
    """NumPy copies records field by field, which is many times slower."""
    return rows.view(np.uint8).reshape(-1, JOURNEY.itemsize)


@inlined
def follows(journeys: Records, task: int) -> bool:
    return bool(len(journeys) > 0 and task >= journeys[0].task)


@inlined
def place_of(journeys: Records, task: int) -> int:
    return int(task - journeys[0].task)


@inlined
def _branch_of(piece: Any) -> int:
    """Of a piece for the CPU, which may prepare an upload."""
    return KEPT if piece.then == END else UPLOADED


@inlined
def note_computing(
    journeys: Records, piece: Any, start: float, seconds: float, cycles: float
) -> None:
    if follows(journeys, piece.task) and cycles > 0 and not piece.fake:
        journey = journeys[place_of(journeys, piece.task)]
        journey.computing[_branch_of(piece)] += seconds
        journey.cycles_done[_branch_of(piece)] += cycles
        if math.isnan(journey.compute_start):
            journey.compute_start = start
        journey.compute_end = start + seconds


@inlined
def note_computing_over(journeys: Records, piece: Any, time: float, finished: bool) -> None:
    if follows(journeys, piece.task) and not piece.fake:
        journey, branch = journeys[place_of(journeys, piece.task)], _branch_of(piece)
        if not finished:
            done = journey.cycles_done[branch]
            _give_up(journey, branch, AT_CPU, time, done / (done + piece.left) if done else 0.0)
        elif branch == KEPT:
            journey.ended[KEPT] = time


@inlined
def note_sending(
    journeys: Records, upload: Any, start: float, seconds: float, bits: float, node: int
) -> None:
    """An upload is a piece, or anything else with a `task` and a `fake`."""
    if follows(journeys, upload.task):
        journey, which = journeys[place_of(journeys, upload.task)], FAKE if upload.fake else REAL
        if math.isnan(journey.upload_start[which]):
            journey.upload_start[which] = start
        journey.upload_end[which], journey.heard_by[which] = start + seconds, node
        journey.sent_bits[which] += bits
        if which == REAL and journey.given_up_at[UPLOADED] == NONE:  # or else it goes out empty
            journey.sending += seconds


@inlined
def note_upload_abandoned(journeys: Records, piece: Any, time: float) -> None:
    if follows(journeys, piece.task) and not piece.fake:
        journey = journeys[place_of(journeys, piece.task)]
        _give_up(journey, UPLOADED, AT_UPLOAD, time, 1 - piece.left / piece.bits)


@inlined
def note_delivery(journeys: Records, upload: Any, time: float, node: int, deaf: bool) -> None:
    """The node runs it at once, unless it notes otherwise. A `deaf` device misses the answer."""
    if follows(journeys, upload.task) and not upload.fake:
        journey = journeys[place_of(journeys, upload.task)]
        if journey.given_up_at[UPLOADED] == NONE:
            journey.ended[UPLOADED], journey.downloading = time, upload.downloading
            journey.run_by, journey.served = node, True
        if deaf:
            _give_up(journey, UPLOADED, AT_ANSWER, time, 0.0)


@inlined
def _give_up(journey: Any, branch: int, step: int, time: float, progress: float) -> None:
    if journey.given_up_at[branch] == NONE:
        journey.given_up_at[branch], journey.ended[branch] = step, time
        journey.progress[branch] = progress


@in_place
def note_awaited(journeys: Records, jobs: Records) -> None:
    for job in jobs:
        if follows(journeys, job.task) and not job.fake:
            journey = journeys[place_of(journeys, job.task)]
            journey.awaited, journey.served, journey.waiting = True, False, math.inf


@inlined
def note_forwarding(
    journeys: Records, job: Any, node: int, there: float, back: float, service: float
) -> None:
    if follows(journeys, job.task) and not job.fake:
        journey = journeys[place_of(journeys, job.task)]
        journey.run_by, journey.there, journey.back, journey.service = node, there, back, service


@inlined
def note_turn(
    journeys: Records, job: Any, turn: float, waiting: float, service: float, served: bool
) -> None:
    """A job leaves its node's queue, to be served or discarded."""
    if follows(journeys, job.task) and not job.fake:
        journey = journeys[place_of(journeys, job.task)]
        journey.turn, journey.waiting, journey.service = turn, waiting, service
        journey.awaited, journey.served = False, served


@inlined
def note_following(journeys: Records, task: int, seconds: float) -> None:
    if follows(journeys, task):
        journeys[place_of(journeys, task)].following = seconds
