"""The observer that knows when its target had a task."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mecsim.inputs.schema.units import Count
from mecsim.model.jit.arrays import Integers, Records, in_place, inlined
from mecsim.model.plugins.bases import InformedObserver
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.moments import Moments
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import EARLY_TARGETS, Guesses, at_random, evenly
from mecsim.model.pricing.prices import NONE

# For an upload in the very slot, and one less for each doubling of the wait, down to a half.
_FULL_POINTS = 12
_POINTS_BY_WAIT = (_FULL_POINTS - np.log2(np.arange(1, 65)).astype(int)).astype(np.uint8)
_MAX_BYTES = 200_000_000  # of points; past it there are fewer targets
_MAX_EARLY_MOMENTS = 10_000_000
_FEWEST_EARLY_TARGETS = 50  # with fewer, luck would decide when the observer succeeds
_START = np.dtype([("device", "u4"), ("since", "u4")])  # the slots since its last of that type
_SENDER = np.dtype([("slot", "i8"), ("type", "i8")])  # as it was last heard


@dataclass(kw_only=True)
class Timing(NamingObserver, InformedObserver):
    """Names the device whose uploads follow the target's tasks best.

    A device scores for each moment that it follows, within the deadline, with an upload of the
    same type, and the sooner the more. Of equals, it names the one that uploads least.
    """

    moments: Annotated[Count, Field(le=5000)] = 20

    columns: ClassVar = {
        "reid_timing": Column(
            "Re-identified by timing", "%", "Likewise, of the devices that it is told about."
        )
    }
    takes_lists = True

    def setup(self, knowledge: Knowledge) -> None:
        devices, dtype = knowledge.device_count, np.min_scalar_type(self.moments * _FULL_POINTS)
        self.knowledge, most = knowledge, _MAX_BYTES // (devices * dtype.itemsize)
        # A shorter run would be told of as many moments, so each length has targets of its own.
        final, early = at_random(knowledge.rng, most)(devices), self._early_targets(most)
        self.targets = np.concatenate([final, np.tile(early, len(knowledge.lengths))])
        counts = [len(final), *[len(early)] * len(knowledge.lengths)]
        self._spans = np.repeat([knowledge.slots, *knowledge.lengths], counts)
        self.spans = self._spans if knowledge.lengths else None
        self._points = np.zeros((len(self.targets), devices), dtype)
        self._told_of = np.zeros(len(self.targets), bool)
        self._open = np.empty((0, len(Moments._fields)), np.int64)
        self._senders, self._starts = np.zeros(devices, _SENDER), np.zeros(devices, np.int64)
        self._latest = np.full((devices, knowledge.type_count), -1)  # the slots of starts
        # One slot's starts, by type. What is never written takes no memory.
        self._listed = np.empty((knowledge.type_count, devices), _START)
        self._counts = np.empty(knowledge.type_count, np.int64)

    def tip_off(self, moments: Moments) -> None:
        self._told_of[moments.target] = True
        self._open = np.vstack([self._open, np.column_stack(moments)])

    def observe(self, uploads: Uploads) -> None:
        own = uploads.as_list(with_silence=True)
        memory = self._starts, self._senders, self._latest, self._listed, self._counts
        _follow((own.slot, own.pseudonym, own.type, own.first), self._open, memory, self._points)
        known = Moments(*self._open.T)
        self._open = self._open[known.slot + known.patience > uploads.stop]

    def guess(self, slots: int) -> Guesses:
        assert self.targets is not None
        rows = np.flatnonzero(self._spans == slots)
        own, passed = rows[self._told_of[rows]], np.count_nonzero(~self._told_of[rows])
        # Less than a point, so that it only breaks ties.
        handicap = np.unique(self._starts, return_inverse=True)[1] / len(self._starts) / 2
        return Guesses(
            lambda some: self._points[own[some]] - handicap, self.targets[own], int(passed)
        )

    def _early_targets(self, most_rows: int) -> Integers:
        devices, lengths = self.knowledge.device_count, max(len(self.knowledge.lengths), 1)
        each = min(most_rows // 2, _MAX_EARLY_MOMENTS // self.moments) // lengths
        enough = each >= min(devices, _FEWEST_EARLY_TARGETS)
        return evenly(min(each, EARLY_TARGETS) * enough)(devices)


@in_place
def _follow(heard: Any, moments: Integers, memory: Any, points: Any) -> None:
    (slots, senders, types, first), (starts, known, latest, listed, counts) = heard, memory
    for entry in range(len(slots)):
        starts[np.uint32(senders[entry])] += first[entry]
    oldest = come = entry = 0  # the moments between the first two may be open
    while entry < len(slots):
        now = slots[entry]
        while come < len(moments) and moments[come, 0] <= now:
            come += 1
        while oldest < come and moments[oldest, 0] + moments[oldest, 3] <= now:
            oldest += 1
        # Until a moment opens, only the slot before it matters, and that may be the last one here.
        needed = min(moments[come, 0] - 1, slots[-1]) if come < len(moments) else slots[-1]
        if oldest == come and now < needed:
            entry = np.searchsorted(slots, needed)
            continue
        for position in range(len(counts) if oldest < come else 0):
            counts[position] = 0
        while entry < len(slots) and slots[entry] == now:
            device, kind = np.uint32(senders[entry]), types[entry]
            sender = known[device]
            # An upload that starts behind another shows its type only in the next slot.
            is_new = first[entry] | (kind != sender.type) | (sender.slot + 1 != now)
            if oldest < come and is_new & (kind != NONE):
                start = listed[kind, counts[kind]]
                start.device, start.since = device, now - latest[device, kind]
                counts[kind], latest[device, kind] = counts[kind] + 1, now
            sender.slot, sender.type = now, kind
            entry += 1
        for moment in moments[oldest:come]:
            _reward(moment, now, listed[moment[2], : counts[moment[2]]], points[moment[1]])


@inlined
def _reward(moment: Integers, now: int, followers: Records, points: Any) -> None:
    wait = now - moment[0]
    gained = _POINTS_BY_WAIT[min(wait, len(_POINTS_BY_WAIT) - 1)]
    for position in range(len(followers) if wait < moment[3] else 0):
        points[followers[position].device] += gained * (followers[position].since > wait)
