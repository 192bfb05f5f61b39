"""The observer that knows when its target had a task."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mecsim.inputs.schema.units import Count
from mecsim.metrics.roster import Roster, Sample
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, in_place, inlined
from mecsim.model.jit.hints import either
from mecsim.model.plugins.bases import InformedObserver
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.moments import Moments
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import EARLY_TARGETS, Guesses, at_random, evenly, most_pseudonyms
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

    Where pseudonyms change, it is told about everybody. It names each pseudonym as the person whose
    moments it follows best, for the number of them that fall in its life.
    """

    moments: Annotated[Count, Field(le=5000)] = 20

    columns: ClassVar = {
        "reid_timing": Column(
            "Re-identified by timing",
            "%",
            "The share that `timing` names, of the devices that it is told about.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def setup(self, knowledge: Knowledge) -> None:
        devices, dtype = knowledge.device_count, np.min_scalar_type(self.moments * _FULL_POINTS)
        self.knowledge, most = knowledge, _MAX_BYTES // (devices * dtype.itemsize)
        # A shorter run would be told of as many moments, so each length has targets of its own.
        if knowledge.lives.change:
            self._roster: Roster = Sample(knowledge, min(most, most_pseudonyms(devices)))
            final = np.arange(devices)
            early = (
                final
                if self._room_for_early(most * devices // self._roster.size) >= devices
                else final[:0]
            )
        else:
            self._roster = Roster(devices)
            final, early = at_random(knowledge.rng, most)(devices), self._early_targets(most)
        senders = self._roster.size
        self.targets = np.concatenate([final, np.tile(early, len(knowledge.lengths))])
        counts = [len(final), *[len(early)] * len(knowledge.lengths)]
        self._spans = np.repeat([knowledge.slots, *knowledge.lengths], counts)
        self.spans = self._spans if knowledge.lengths else None
        self._points = np.zeros(
            (len(self.targets), senders), dtype, "F" if knowledge.lives.change else "C"
        )
        self._told: list[Moments] = []
        self._told_of = np.zeros(len(self.targets), bool)
        self._open = np.empty((0, len(Moments._fields)), np.int64)
        self._senders, self._starts = np.zeros(senders, _SENDER), np.zeros(senders, np.int64)
        symbols = knowledge.type_count + 1  # silence comes first
        self._latest = np.full((senders, symbols), -1)  # the slots of starts
        # One slot's starts, by symbol. What is never written takes no memory.
        self._listed = np.empty((symbols, senders + 1), _START)
        self._counts = np.empty(symbols, np.uint32)

    def tip_off(self, moments: Moments) -> None:
        self._told_of[moments.target] = True
        self._told += [moments] * self.knowledge.lives.change
        self._open = np.vstack([self._open, np.column_stack(moments)])

    def observe(self, uploads: Uploads) -> None:
        own, fresh = self._roster.enter(uploads)
        if len(fresh):
            self._points[:, fresh], self._senders[fresh], self._latest[fresh] = 0, 0, -1
        memory = self._starts, self._senders, self._latest, self._listed, self._counts
        _follow((own.slot, own.pseudonym, own.type, own.first), self._open, memory, self._points)
        known = Moments(*self._open.T)
        self._open = self._open[known.slot + known.patience > uploads.stop]

    def guess(self, slots: int) -> Guesses | None:
        assert self.targets is not None
        rows = np.flatnonzero(self._spans == slots)
        if isinstance(self._roster, Sample):
            return self._about_pseudonyms(self._roster, rows, slots) if len(rows) else None
        own, passed = rows[self._told_of[rows]], np.count_nonzero(~self._told_of[rows])
        # Less than a point, so that it only breaks ties.
        handicap = np.unique(self._starts, return_inverse=True)[1] / len(self._starts) / 2
        return Guesses(
            lambda some: self._points[own[some]] - handicap, self.targets[own], int(passed)
        )

    def _about_pseudonyms(self, sample: Sample, people: Integers, slots: int) -> Guesses:
        told = Moments(*np.hstack([np.empty((len(Moments._fields), 0), np.int64), *self._told]))
        own = (told.target >= people[0]) & (told.target <= people[-1])
        when, whose, (since, until) = (
            told.slot[own],
            told.target[own] - people[0],
            sample.spans(slots),
        )
        firsts = when.searchsorted(since - self.knowledge.longest_deadline, "right")
        stops = when.searchsorted(until)

        def scores(rows: Integers) -> Floats:
            points = self._points[people[0] : people[-1] + 1, rows].T
            chances = _count_between(whose, firsts[rows], stops[rows], len(people))
            usual = points.sum(axis=1) / (chances.sum(axis=1) + 1)  # so that a lone moment counts
            return np.asarray(points - chances * usual[:, None])

        return sample.guesses(scores)

    def _room_for_early(self, most_rows: int) -> int:
        """The targets that each length can have."""
        lengths = max(len(self.knowledge.lengths), 1)
        return min(most_rows // 2, _MAX_EARLY_MOMENTS // self.moments) // lengths

    def _early_targets(self, most_rows: int) -> Integers:
        devices, each = self.knowledge.device_count, self._room_for_early(most_rows)
        enough = each >= min(devices, _FEWEST_EARLY_TARGETS)
        return evenly(min(each, EARLY_TARGETS) * enough)(devices)


@compiled
def _count_between(whose: Integers, firsts: Integers, stops: Integers, people: int) -> Integers:
    counts = np.zeros((len(firsts), people), np.int32)
    for row in range(len(firsts)):
        for person in whose[firsts[row] : stops[row]]:
            counts[row, person] += 1
    return counts


@inlined
def _first_from(slots: Integers, low: int, slot: int) -> int:
    """Numba's `searchsorted` is slow to compile, and loading it imports SciPy's linear algebra."""
    high = len(slots)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if slots[middle] < slot else (low, middle)
    return low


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
            entry = _first_from(slots, entry, needed)
            continue
        for position in range(len(counts) if oldest < come else 0):
            counts[position] = 0
        any_new = False
        while entry < len(slots) and slots[entry] == now:
            device, kind = np.uint32(senders[entry]), types[entry]
            sender = known[device]
            # An upload that starts behind another shows its type only in the next slot.
            is_new = first[entry] | (kind != sender.type) | (sender.slot + 1 != now)
            if oldest < come:  # listed in any case and kept if new, which needs no branch
                symbol = np.uint32(kind + 1)
                start, last = listed[symbol, counts[symbol]], latest[device, symbol]
                start.device, start.since = device, now - last
                counts[symbol] += is_new & (kind != NONE)
                latest[device, symbol] = either(is_new, now, last)
            sender.slot, sender.type = now, kind
            entry, any_new = entry + 1, any_new | is_new
        for moment in moments[oldest : come if any_new else oldest]:
            _reward(moment, now, listed[moment[2] + 1, : counts[moment[2] + 1]], points[moment[1]])


@inlined
def _reward(moment: Integers, now: int, followers: Records, points: Any) -> None:
    wait = now - moment[0]
    gained = _POINTS_BY_WAIT[min(wait, len(_POINTS_BY_WAIT) - 1)]
    for position in range(len(followers) if wait < moment[3] else 0):
        points[followers[position].device] += gained * (followers[position].since > wait)
