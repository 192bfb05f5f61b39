"""The observer that knows when its target had a task."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mecsim.inputs.units import Count
from mecsim.metrics.scoring import sample_of_targets
from mecsim.model.arrays import Flags, Integers, Records, in_place
from mecsim.model.column import Column
from mecsim.model.moments import Moments
from mecsim.model.plugins import InformedObserver
from mecsim.model.prices import NONE
from mecsim.model.records import Knowledge, Uploads

# For an upload in the very slot, and one less for each doubling of the wait, down to a half.
_FULL_POINTS = 12
_POINTS_BY_WAIT = (_FULL_POINTS - np.log2(np.arange(1, 65)).astype(int)).astype(np.uint8)
_MAX_BYTES = 200_000_000  # of points; past it there are fewer targets
_START = np.dtype([("device", "u4"), ("since", "u4")])  # the slots since its last of that type


@dataclass(kw_only=True)
class Timing(InformedObserver):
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

    def setup(self, knowledge: Knowledge) -> None:
        devices, dtype = knowledge.device_count, np.min_scalar_type(self.moments * _FULL_POINTS)
        self.targets = sample_of_targets(knowledge, _MAX_BYTES // (devices * dtype.itemsize))
        self._points = np.zeros((len(self.targets), devices), dtype)
        self._told_of = np.zeros(len(self.targets), bool)
        self._open = np.empty((0, len(Moments._fields)), np.int64)
        self._before = np.full(devices, NONE, np.int16)  # the types in the last slot seen
        self._latest = np.full((devices, knowledge.type_count), -1)  # the slots of starts
        # One slot's starts, by type. What is never written takes no memory.
        self._listed = np.empty((knowledge.type_count, devices), _START)
        self._counts = np.empty(knowledge.type_count, np.int64)
        self._starts = np.zeros(devices, np.int64)

    def tip_off(self, moments: Moments) -> None:
        self._told_of[moments.target] = True
        self._open = np.vstack([self._open, np.column_stack(moments)])

    def observe(self, uploads: Uploads) -> None:
        _follow(
            uploads.start,
            uploads.type,
            uploads.first,
            self._open,
            self._before,
            self._latest,
            self._listed,
            self._counts,
            self._starts,
            self._points,
        )
        known = Moments(*self._open.T)
        self._open = self._open[known.slot + known.patience > uploads.start + len(uploads.type)]

    def result(self) -> dict[str, float]:
        assert self.targets is not None
        named = []
        for position in np.flatnonzero(self._told_of):
            points, device = self._points[position], self.targets[position]
            if points[device] < points.max():
                named.append(0.0)
                continue
            more_starts = self._starts[points == points[device]] - self._starts[device]
            named.append((more_starts.min() == 0) / np.count_nonzero(more_starts == 0))
        return {"reid_timing": float(np.mean(named)) if named else math.nan}


@in_place
def _follow(
    start: int,
    types: Integers,
    first: Flags,
    moments: Integers,
    before: Integers,
    latest: Integers,
    listed: Records,
    counts: Integers,
    starts: Integers,
    points: Any,
) -> None:
    oldest = come = 0  # the moments between these may be open
    for row in range(len(types)):
        now = start + row
        while come < len(moments) and moments[come, 0] <= now:
            come += 1
        while oldest < come and moments[oldest, 0] + moments[oldest, 3] <= now:
            oldest += 1
        for position in range(len(counts) if oldest < come else 0):
            counts[position] = 0
        for device in range(types.shape[1] if oldest < come else 0):
            shown = types[row, device]
            # An upload that starts behind another shows its type only in the next slot.
            if (shown != NONE) & (first[row, device] | (shown != before[device])):
                kind: Any = np.uint16(shown)
                entry = listed[kind, counts[kind]]
                entry.device, entry.since = device, now - latest[device, kind]
                counts[kind], latest[device, kind] = counts[kind] + 1, now
        for moment in range(oldest, come):
            wait, target, told = now - moments[moment, 0], moments[moment, 1], moments[moment, 2]
            gained = _POINTS_BY_WAIT[min(wait, len(_POINTS_BY_WAIT) - 1)]
            own, followers = points[target], listed[told]
            for position in range(counts[told] if wait < moments[moment, 3] else 0):
                own[followers[position].device] += gained * (followers[position].since > wait)
        for device in range(types.shape[1]):
            starts[device] += first[row, device]
            before[device] = types[row, device]
