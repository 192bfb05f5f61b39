"""The pseudonyms that open a run's second half: the first that each device is heard under."""

import numpy as np

from mecsim.metrics.roster import half_times, latest_of, relabelled
from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.pricing.prices import NONE


class Openers:
    """Each has its device's row, as a pseudonym that never changes does."""

    def __init__(self, knowledge: Knowledge, gap: int) -> None:
        self._truth, self._restarts, self._gap = knowledge.truth, half_times(knowledge), gap
        self._start, self._pseudonyms = self._restarts[0], np.full(knowledge.device_count, NONE)

    def enter(self, uploads: Uploads) -> tuple[Uploads, Integers]:
        """What the openers sent, with rows for pseudonyms, and the rows to be cleared first."""
        uploads, stale = uploads.as_list(), np.empty(0, np.int64)
        if (start := latest_of(self._restarts, uploads)) != self._start:
            self._start, self._pseudonyms[:], stale = start, NONE, np.arange(len(self._pseudonyms))
        own = np.flatnonzero(uploads.slot >= start + self._gap)
        devices = self._truth.devices(names := uploads.pseudonym[own])
        heard, firsts = np.unique(devices, return_index=True)
        is_new = self._pseudonyms[heard] == NONE
        self._pseudonyms[heard[is_new]] = names[firsts[is_new]]
        opens = self._pseudonyms[devices] == names
        return relabelled(uploads, own[opens], devices[opens], len(self._pseudonyms)), stale

    def rows_of(self, pseudonyms: Integers) -> Integers:
        """With -1 for one that is no opener."""
        devices = self._truth.devices(pseudonyms)
        return np.where(self._pseudonyms[devices] == pseudonyms, devices, NONE)
