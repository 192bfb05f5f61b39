"""How long an observer must watch before it names three devices in four."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, ratio
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge
from mecsim.model.plugins.verdicts import EARLY_TARGETS, evenly, judge_pseudonyms

ENOUGH = 0.75
# Among many devices, a few targets are marked first. They nearly always show that it is too early.
_FEW, _GLANCE, _HOPELESS = 100, 20, 0.2


def doubling_lengths(slots: int) -> tuple[int, ...]:
    """From one slot to half of the run. Each is the first half of the next."""
    return tuple(slots >> halvings for halvings in range(slots.bit_length() - 1, 0, -1))


class Watch:
    """Marks one observer's guesses at lengths that double, until they are good enough."""

    def __init__(self, observer: NamingObserver, knowledge: Knowledge) -> None:
        self.observer, self._knowledge = observer, knowledge
        self._short_of_it: tuple[int, float] | None = None  # the last such length, and its share
        self._slots = math.nan

    @property
    def has_succeeded(self) -> bool:
        return not math.isnan(self._slots)

    def look(self, slots: int) -> None:
        if self.has_succeeded:
            return
        guesses, known = self.observer.guess(slots), self._knowledge
        name = type(self.observer).__name__
        for targets in (_GLANCE, EARLY_TARGETS) if known.device_count > _FEW else (EARLY_TARGETS,):
            share = judge_pseudonyms(guesses, known, evenly(targets), name).share_of_all
            if share < _HOPELESS:
                break
        self._note(slots, share)

    def slots_needed(self) -> float:
        """After the run: NaN if the whole of it was too short."""
        if not self.has_succeeded:
            self._note(self._knowledge.slots, self.observer.final_verdict.share_of_all)
        return self._slots

    def by_device(self) -> Floats:
        """After the run: whether each was named, and its rank. NaN if it was not a target."""
        verdict, count = self.observer.final_verdict, self._knowledge.device_count
        if verdict.of_pseudonyms:  # the means over each device's
            sums = [
                np.bincount(verdict.devices, own, count) for own in (verdict.named, verdict.rank)
            ]
            return ratio(
                np.array(sums), np.bincount(verdict.devices, minlength=count).astype(float)
            )
        marks = np.full((2, count), np.nan)
        marks[:, verdict.devices] = verdict.named, verdict.rank
        return marks

    def _note(self, slots: int, share: float) -> None:
        if share < ENOUGH:
            self._short_of_it = slots, share
        elif share >= ENOUGH:  # and so not NaN
            before, had = self._short_of_it or (slots, 0)
            self._slots = before * (slots / before) ** ((ENOUGH - had) / (share - had))
