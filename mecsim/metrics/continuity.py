"""The observer that follows a channel's luck from one half of a run into the other."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mecsim.inputs.schema.units import Whole
from mecsim.metrics.halves import HalvesObserver
from mecsim.metrics.in_step import Groups, blank_counts, count_starts
from mecsim.metrics.openers import Openers
from mecsim.metrics.roster import Spans
from mecsim.metrics.seams import Seams
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses

MAX_DEVICES = 3000  # it compares every pseudonym with every other
_EXAMPLES, _FEWEST_SEAMS, _MOST_SEAMS = 12_000, 8, 256  # an example is a pseudonym at a seam
_DEADLINES_IN_A_BEAT = 4  # members start an upload up to a deadline apart
_RIDGE, _STRONGEST_LINK = 0.3, 0.95
_BALANCING_ROUNDS, _LEAST_LOG_ODDS = 30, -200


@dataclass(kw_only=True)
class Continuity(HalvesObserver):
    """Matches who is ahead of its group just before half-time with who is just after.

    Within each half it knows who is who, so it learns there what carries over a moment.

    An upload that is under way at half-time would link the halves on any channel, by the bits
    that it has left. So it passes over a `gap` of slots, by default until all those have ended.

    Where pseudonyms change, only each device's first one after the gap has a seam to go by. It
    guesses blindly at the others.
    """

    gap: Whole | None = None

    columns: ClassVar = {
        "reid_continuity": Column(
            "Re-identified by continuity",
            "%",
            "The share of devices that the observer `continuity` names. Empty if the run has "
            f"under 2 slots or over {MAX_DEVICES:,} devices.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def check_scenario(self, outline: Outline) -> None:
        if outline.device_count > MAX_DEVICES:
            outline.warn(f"continuity takes up to {MAX_DEVICES:,} devices, so it makes no guess.")

    def setup(self, knowledge: Knowledge) -> None:
        devices, slots = self._prepare(knowledge)[0], knowledge.slots
        if devices > MAX_DEVICES:
            return
        waits = knowledge.longest_deadline - 1
        self._gap = min(waits if self.gap is None else self.gap, slots)
        self._beat = max(_DEADLINES_IN_A_BEAT * waits, 1)
        count = min(max(_EXAMPLES // devices, _FEWEST_SEAMS), _MOST_SEAMS)
        spread = slots * np.arange(1, count + 1) // (count + 1)
        self._moments = np.union1d(spread, [slots // 2, *knowledge.lengths])
        self._seams = self._later_seams = Seams(self._moments, self._gap, devices, slots)
        if self._sample:
            self._openers = Openers(knowledge, self._gap)
            self._later_seams = Seams(self._moments, self._gap, devices, slots)
        self._counts = [blank_counts(devices, knowledge.type_count) for _ in range(2)]

    def observe(self, uploads: Uploads) -> None:
        if self.knowledge.device_count > MAX_DEVICES:
            return
        known = self.knowledge.truth.uploads if self._sample else uploads
        self._seams.add(known.as_list(with_silence=True))
        for half, heard, own in self._parts(uploads):
            sent = self._opening(uploads) if half and self._sample else heard
            starts = sent.slot[own], sent.pseudonym[own], sent.type[own], sent.first[own]
            count_starts(*starts, self._beat, self._counts[half])

    def guess(self, slots: int) -> Guesses | None:
        if self.knowledge.device_count > MAX_DEVICES:
            return None
        counts, middle = self._both_halves(slots), slots // 2
        if not middle:
            return None
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # on a busy machine, threads slow small matrices down tenfold
            chances = self._chances(counts, middle, slots)
        if not self._sample:
            return Guesses(chances)
        names, chances = self._sample.pseudonyms, np.vstack([chances, np.zeros(len(chances))])
        rows = self._openers.rows_of(names)
        return Guesses(lambda some: chances[rows[some]], pseudonyms=names)

    def _opening(self, uploads: Uploads) -> Uploads:
        opening, fresh = self._openers.enter(uploads)
        self._counts[1][fresh] = 0
        self._later_seams.add(opening)
        return opening

    def _chances(self, counts: tuple[Integers, Integers], middle: int, slots: int) -> Floats:
        earlier, later = map(Groups, counts)
        *of_first, last_seen, _ = self._traits(self._seams, range(middle), earlier, middle)
        *of_second, _, first_seen = self._traits(
            self._later_seams, range(middle, slots), later, middle
        )
        examples = [of_first] if self._sample else [of_first, of_second]
        before, after = map(np.concatenate, zip(*examples, strict=True))
        scores = _log_odds(before, after, last_seen, first_seen) + later.likeness_to(earlier)
        return _one_name_each(scores)

    def _table(self, half: int, slots: range | Spans) -> Any:
        return self._counts[half]

    def _clear(self, rows: Integers) -> None:
        """The sample says only which pseudonyms are marked."""

    def _traits(self, seams: Seams, half: range, groups: Groups, middle: int) -> tuple[Floats, ...]:
        """Examples from before and after the moments inside a half, and the same at half-time."""
        moments: Integers = self._moments
        inside = moments[(moments > half.start) & (moments + self._gap < half.stop)]
        before, after = seams.traits(np.append(inside, middle), half, groups)
        examples = (side[:-1].reshape(-1, side.shape[2]) for side in (before, after))
        return *examples, before[-1], after[-1]


def _log_odds(before: Floats, after: Floats, candidates: Floats, targets: Floats) -> Floats:
    """Targets × candidates: that the two are one device, by canonical correlation (Hotelling)."""
    count = max(len(before), 1)
    whiten_before, whiten_after = (_whitener(side.T @ side / count) for side in (before, after))
    left, links, right = np.linalg.svd(whiten_before @ (before.T @ after / count) @ whiten_after)
    # As much as unrelated traits would show.
    links = np.sqrt(np.maximum(links**2 - len(links) / count, 0)).clip(0, _STRONGEST_LINK)
    was, now = candidates @ whiten_before @ left, targets @ whiten_after @ right.T
    weights = links / (1 - links**2)
    alone = (was**2 @ (weights * links) + (now**2 @ (weights * links))[:, None]) / 2
    return np.asarray((now * weights) @ was.T - alone)


def _whitener(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances + _RIDGE) @ axes.T)


def _one_name_each(log_odds: Floats) -> Floats:
    """Chances, given that no two pseudonyms are one device, by Sinkhorn's balancing."""
    odds = np.exp(np.maximum(log_odds - log_odds.max(axis=1, keepdims=True), _LEAST_LOG_ODDS))
    by_candidate = np.ones(len(odds))
    for _ in range(_BALANCING_ROUNDS):
        by_candidate = 1 / ((1 / (odds @ by_candidate)) @ odds)
    odds *= by_candidate
    odds /= odds.sum(axis=1, keepdims=True)
    return np.asarray(odds.round(9))  # or rounding would settle ties, by the pseudonyms' order
