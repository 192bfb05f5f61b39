"""The observer that looks for the leak that nobody thought of."""

from typing import Any, ClassVar

import numpy as np

from mecsim.errors import InputError
from mecsim.metrics.bins import EXACTLY, ROUGHLY, bin_of, rounded
from mecsim.metrics.roster import second_halves
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place, inlined
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

MAX_DEVICES = 10_000
_STRETCHES = 16  # in each half of the run
_SHRINKAGE = 0.2  # of the features' covariance, which few devices leave poorly known
# Each is a histogram over one device's stretch of slots.
_FEATURES = np.dtype(
    [
        (name, "f4", bins)
        for name, bins in {
            "types": 32,
            "lengths": 24,
            "sizes": 24,
            "rates": 24,
            "exact": 64,  # (type, length, bits)
            "gaps": 32,  # between starts
            "beats": 12,  # the slot of a start, modulo this
            "pairs": 64,  # of the types of successive uploads
            "returns": 4,  # whether a type is that of the last upload, and of the one before
        }.items()
    ]
)
_HISTORY = np.dtype([("start", "i8"), ("last", "i8"), ("last_but_one", "i8")])


class Learned(NamingObserver):
    """Learns to tell devices apart on stretches of the first half, and names them in the second.

    The classifier is a linear discriminant, since that needs little memory for many devices.
    Pseudonyms that change are heard for unequal times, so it then goes by shares and not counts.
    """

    columns: ClassVar = {
        "reid_learned": Column(
            "Re-identified by a classifier",
            "%",
            f"The share that `learned` names. Empty if the run has under {2 * _STRETCHES} slots.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def check_scenario(self, outline: Outline) -> None:
        if outline.device_count > MAX_DEVICES:
            raise InputError(
                f"the learned observer's limit is {MAX_DEVICES:,} devices. Remove it from metrics"
            )

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._features = np.zeros((2 * _STRETCHES, knowledge.device_count), _FEATURES)
        self._history = np.full(knowledge.device_count, NONE, _HISTORY)
        # The stretches start short, for the early guesses, and are joined in pairs as time passes.
        self._halvings = sum(length >= 2 * _STRETCHES for length in knowledge.lengths)
        self._sample = second_halves(knowledge)
        rows = self._sample.size if self._sample else 0
        self._of_sample = np.zeros(rows, _HISTORY), np.zeros((1, rows), _FEATURES)

    def observe(self, uploads: Uploads) -> None:
        if self._sample:
            (sampled, fresh), (history, features) = self._sample.enter(uploads), self._of_sample
            history[fresh], features[0, fresh] = NONE, 0
            history["start"][fresh] += self._sample.since[fresh]
            _describe(_heard(sampled), 1, self.knowledge.slots, history, features)
            uploads = self.knowledge.truth.uploads  # of which only a first half is learnt from
        own, slots = uploads.as_list(with_silence=True), self.knowledge.slots
        if own.start >= slots >> self._halvings:
            self._halvings -= 1
            _join_in_pairs(self._features.view(np.float32))
        stretches = len(self._features) << self._halvings
        _describe(_heard(own), stretches, slots, self._history, self._features)

    def guess(self, slots: int) -> Guesses | None:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        devices = self.knowledge.device_count
        if slots < 2 * _STRETCHES:
            return None
        known, later = self._features.view(np.float32).reshape(2, _STRETCHES, devices, -1)
        if self._sample:
            known, later = _shares(self._features[:_STRETCHES]), _shares(self._of_sample[1])
        known = known.reshape(_STRETCHES * devices, -1)
        guesses, varying = self._sample.guesses if self._sample else Guesses, np.ptp(known, 0) > 0
        if devices == 1 or not varying.any():
            return guesses(lambda rows: np.zeros((len(rows), devices)))
        # The root gives rare and common counts the same noise.
        before = np.sqrt(known[:, varying], dtype=float)
        after = np.sqrt(later[..., varying]).mean(0, dtype=float)
        centre, spread = before.mean(axis=0), before.std(axis=0)
        for features in (before, after):
            features -= centre
            features /= spread
        # With no spread at all within any device, the discriminant would be undefined.
        rng = self.knowledge.rng if slots == self.knowledge.slots else np.random.default_rng(slots)
        before += rng.normal(0, 1e-3, before.shape)
        classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=_SHRINKAGE)
        classifier.fit(before, np.tile(np.arange(devices), _STRETCHES))

        def scores_of(targets: Integers) -> Floats:
            scores: Floats = classifier.decision_function(after[targets])
            return np.column_stack([-scores, scores]) if devices == 2 else scores

        return guesses(scores_of)


def _heard(own: Uploads) -> tuple[Any, ...]:
    return own.slot, own.pseudonym, own.type, own.length, own.bits, own.first


def _shares(features: Records) -> Records:
    counts = features.view(np.float32).reshape(*features.shape, -1)
    return np.asarray(counts / features["types"].sum(axis=-1, keepdims=True).clip(1))


def _join_in_pairs(stretches: Floats) -> None:
    for stretch in range(_STRETCHES):
        stretches[stretch] = stretches[2 * stretch] + stretches[2 * stretch + 1]
    stretches[_STRETCHES:] = 0


@inlined
def _tally(histogram: Any, value: Any) -> None:
    histogram[np.int64(value) % len(histogram)] += 1


@in_place
def _describe(heard: Any, stretches: int, slots: int, history: Records, features: Records) -> None:
    times, senders, types, lengths, sizes, first = heard
    for entry, now in enumerate(times):
        shown, length, bits = types[entry], lengths[entry], sizes[entry]
        if shown == NONE:
            continue
        own, past = features[now * stretches // slots, senders[entry]], history[senders[entry]]
        _tally(own.types, shown)
        _tally(own.lengths, rounded(length, ROUGHLY))
        _tally(own.sizes, rounded(bits, ROUGHLY))
        _tally(own.rates, rounded(bits / length, ROUGHLY))
        exactly = rounded(length, EXACTLY), rounded(bits, EXACTLY)
        _tally(own.exact, bin_of(shown, exactly[0], exactly[1], len(own.exact)))
        if first[entry]:
            _tally(own.gaps, rounded(now - past.start, ROUGHLY))
            _tally(own.beats, now)
            _tally(own.pairs, bin_of(shown, past.last, 0, len(own.pairs)))
            _tally(own.returns, (shown == past.last) + 2 * (shown == past.last_but_one))
            past.start, past.last, past.last_but_one = now, shown, past.last
