"""The observer that notes which node hears each device."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from mecsim.metrics.halves import HalvesObserver, halves
from mecsim.metrics.rare_pairs import RareLikelihoods
from mecsim.model.jit.arrays import Integers, compiled
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

_LEAST_BATCH = 20_000


class Places(HalvesObserver):
    """Links the two halves of the run by the slots in which each node heard a device."""

    columns: ClassVar = {
        "reid_places": Column("Re-identified by places", "%", "Likewise. Empty under 2 slots.")
    }
    takes_lists = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._visits = [_Visits(knowledge.device_count) for _ in range(2)]

    def observe(self, uploads: Uploads) -> None:
        heard_by = (uploads := uploads.as_list(with_silence=True)).node
        for half, own in halves(self.knowledge, uploads):
            self._visits[half].add(uploads.pseudonym[own], heard_by[own])

    def guess(self, slots: int) -> Guesses | None:
        counts = self._both_halves(slots)
        for table in counts:
            table.resize(max(other.shape for other in counts))
        return Guesses(RareLikelihoods(*counts)) if slots >= 2 else None

    def _table(self, half: int, slots: range) -> Any:
        counts = self._visits[half].counts()
        if self._until_last_guess is not None:  # further nodes may have been met since
            self._until_last_guess.resize(counts.shape)
        return counts


class _Visits:
    """Sparse counts of devices × nodes, since a device meets few of a city's nodes."""

    def __init__(self, devices: int) -> None:
        self._counts: Any = csr_array((devices, 1), dtype=np.int64)
        self._stays = np.zeros((devices, 3), np.int64)  # each device, its node and the slots heard
        self._stays[:, 0] = np.arange(devices)
        self._ended: list[Integers] = []
        self._ended_count = 0

    def add(self, senders: Integers, heard_by: Integers) -> None:
        if len(ended := _extend_stays(senders, heard_by, self._stays)):
            self._ended.append(ended)
            self._ended_count += len(ended)
        if self._ended_count > max(_LEAST_BATCH, self._counts.nnz // 4):
            self._merge()

    def counts(self) -> Any:
        self._merge()
        return self._counts

    def _merge(self) -> None:
        device, node, slots = np.vstack([*self._ended, self._stays]).T
        self._counts.resize(len(self._stays), max(self._counts.shape[1], node.max() + 1))
        self._counts += csr_array((slots, (device, node)), shape=self._counts.shape)
        self._ended, self._ended_count, self._stays[:, 2] = [], 0, 0


@compiled
def _extend_stays(senders: Integers, heard_by: Integers, stays: Integers) -> Integers:
    """Return the stays that ended."""
    ended, count = np.empty((len(senders), 3), np.int64), 0
    for entry, device in enumerate(senders):
        if (heard_by[entry] != stays[device, 1]) & (heard_by[entry] != NONE):
            for field in range(3):
                ended[count, field] = stays[device, field]
            stays[device, 1], stays[device, 2], count = heard_by[entry], 0, count + 1
        stays[device, 2] += heard_by[entry] != NONE
    return ended[:count].copy()
