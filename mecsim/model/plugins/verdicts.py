"""An observer's guesses, and how they are marked."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import PluginError
from mecsim.model.jit.arrays import Floats, Integers, compiled, inlined
from mecsim.model.plugins.uploads import Knowledge

MAX_TARGETS = 2000
EARLY_TARGETS = 200  # before the end of the run; their share is good to about 3 points
SCORES_AT_ONCE = 4_000_000
_MOST_PSEUDONYMS, _SCORES_OF_PSEUDONYMS = 10_000, 4_000_000

Choice = Callable[[int], Integers]
"""Picks the rows that are marked, given how many there are."""


class Guesses(NamedTuple):
    """For each target, a score for each candidate. The observer names the highest."""

    scores: ArrayLike | Callable[[Integers], ArrayLike]  # or a function that gives some of the rows
    targets: ArrayLike | None = None  # the device behind each row; by default, row i is device i
    passed: int = 0  # further targets of which it knows nothing, and so makes no guess
    pseudonyms: ArrayLike | None = None  # in place of `targets`: the pseudonym of each row


class Verdict(NamedTuple):
    """How the guesses about some devices came out."""

    devices: Integers
    named: Floats  # 1 if it was named and 0 if not, with a tie split evenly
    rank: Floats  # its own place among the candidates, from 1, and the middle one of a tie
    coverage: float  # the share of the observer's targets that it made a guess about
    of_pseudonyms: bool = False  # so that a device may come many times

    @property
    def share(self) -> float:
        return float(self.named.mean()) if len(self.named) else math.nan

    @property
    def share_of_all(self) -> float:
        """With the targets that were passed over counted as not named."""
        return self.share * self.coverage if self.coverage else 0.0


def at_random(rng: np.random.Generator, most: float = math.inf) -> Choice:
    count = int(min(most, MAX_TARGETS))
    return lambda rows: np.arange(rows) if rows <= count else rng.choice(rows, count, replace=False)


def evenly(most: int) -> Choice:
    return lambda rows: np.arange(min(rows, most)) * rows // max(min(rows, most), 1)


def most_pseudonyms(devices: int) -> int:
    """How many are marked at the end of a run, where they change."""
    return max(min(_SCORES_OF_PSEUDONYMS // devices, _MOST_PSEUDONYMS), MAX_TARGETS)


def judge_pseudonyms(
    guesses: Guesses | None, known: Knowledge, choose: Choice, observer: str
) -> Verdict:
    """Mark guesses that may be about pseudonyms, as they must be where those change."""
    devices, change = known.device_count, known.lives.change
    if not isinstance(guesses, Guesses) or (guesses.pseudonyms is None and not change):
        return judge(guesses, devices, choose, observer)
    names = np.asarray(guesses.pseudonyms)
    if names.ndim != 1 or guesses.targets is not None:
        problem = "its guesses must list each row's pseudonym, as Guesses(scores, pseudonyms=…)"
        raise PluginError(f"observer '{observer}': {problem}, and no targets.")
    # Or one lucky guess about the first pseudonym to be heard would count as naming everybody.
    passed = max(guesses.passed, min(devices, EARLY_TARGETS) - len(names))
    about_devices, order = (
        Guesses(guesses.scores, known.truth.devices(names), passed),
        names.argsort(),
    )
    verdict = judge(about_devices, devices, lambda rows: order[choose(rows)], observer)
    return verdict._replace(of_pseudonyms=True)


def judge(guesses: Guesses | None, devices: int, choose: Choice, observer: str) -> Verdict:
    def fault(text: str) -> PluginError:
        return PluginError(f"observer '{observer}': {text}.")

    if not isinstance(guesses, Guesses | None):
        raise fault(f"guess must return Guesses or None, not {type(guesses).__name__}")
    scores, given, passed, _ = guesses or Guesses((), ())
    targets = np.arange(devices) if given is None else np.asarray(given)
    if not targets.size:
        return Verdict(np.empty(0, int), np.empty(0), np.empty(0), 0 if passed else 1)
    if not are_devices(targets, devices):
        raise fault(f"the targets of its guesses must list devices, 0 to {devices - 1}")

    def as_table(values: ArrayLike, rows: int) -> Floats:
        table = np.ascontiguousarray(values, float)
        if table.shape != (rows, devices):
            raise fault(f"scores must be targets × devices, {(rows, devices)}, not {table.shape}")
        return table

    scores_of = scores if callable(scores) else as_table(scores, len(targets)).__getitem__
    rows = choose(len(targets))
    batches = np.array_split(rows, min(len(rows), math.ceil(len(rows) * devices / SCORES_AT_ONCE)))
    targets = targets.astype(np.int64)
    marks = np.hstack([_mark(as_table(scores_of(own), len(own)), targets[own]) for own in batches])
    if np.isnan(marks).any():
        raise fault("a score is NaN. Give -inf to a candidate that is ruled out")
    return Verdict(targets[rows], marks[0], marks[1], len(targets) / (len(targets) + passed))


def are_devices(numbers: Integers, devices: int) -> bool:
    whole = numbers.ndim == 1 and numbers.dtype.kind in "iu"
    return whole and not ((numbers < 0) | (numbers >= devices)).any()


@inlined
def _rounding(score: float) -> float:
    """Scores this close are a tie, since sums in another order differ by as much."""
    return 1e-12 * (1 + abs(score)) if abs(score) < np.inf else 0.0


@compiled
def _mark(scores: Floats, truths: Integers) -> Floats:
    marks = np.empty((2, len(truths)))
    for row in range(len(truths)):
        own = scores[row, truths[row]]
        low, high = own - _rounding(own), own + _rounding(own)
        better = tied_or_better = numbers = 0
        for candidate in range(scores.shape[1]):
            score = scores[row, candidate]
            better += score > high
            tied_or_better += score >= low
            numbers += not np.isnan(score)
        marks[0, row] = (better == 0) / tied_or_better if numbers == scores.shape[1] else np.nan
        marks[1, row] = (better + tied_or_better + 1) / 2
    return marks
