"""What the observers share that know who was who in a run's first half, and match its second."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import SCORES_AT_ONCE


class HalvesObserver(NamingObserver):
    """A shorter run needs no counts of its own, since its first half is the length before it."""

    _until_last_guess: Any = None

    @abstractmethod
    def _table(self, half: int, slots: range) -> Any:
        """Devices × patterns: the counts in a half, of which these slots have been seen."""

    def _both_halves(self, slots: int) -> tuple[Any, Any]:
        if slots == self.knowledge.slots:
            self._until_last_guess = None
            return self._table(0, range(slots // 2)), self._table(1, range(slots // 2, slots))
        before, whole = self._until_last_guess, self._table(0, range(slots)).copy()
        self._until_last_guess = whole
        return (whole, whole) if before is None else (before, whole - before)


def halves(knowledge: Knowledge, uploads: Uploads) -> list[tuple[int, slice]]:
    """The halves of the run that a list of uploads falls in, each with its entries."""
    middle = knowledge.slots // 2
    if uploads.start < middle < uploads.stop:
        cut = uploads.slot.searchsorted(middle)
        return [(0, slice(cut)), (1, slice(cut, None))]
    return [(int(uploads.start >= middle), slice(None))]


def likelihoods(before: Integers, after: Integers) -> Callable[[Integers], Floats]:
    """Of each target's later counts under each candidate's earlier ones, with ½ added to those."""
    law = before + 0.5
    law /= law.sum(axis=1, keepdims=True)
    np.log(law, out=law)

    def of_targets(rows: Integers) -> Floats:
        parts = np.array_split(rows, math.ceil(len(rows) * law.shape[1] / SCORES_AT_ONCE))
        scores = [after[part] @ law.T for part in parts]
        return scores[0] if len(scores) == 1 else np.vstack(scores)

    return of_targets
