"""The observer that notes which node hears each device."""

from typing import Any, ClassVar

import numpy as np

from mecsim.metrics.halves import HalvesObserver
from mecsim.metrics.rare_pairs import RareLikelihoods, clear_rows, sparse
from mecsim.metrics.roster import Spans
from mecsim.model.jit.arrays import Integers, compiled
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import Guesses
from mecsim.model.pricing.prices import NONE

_LEAST_BATCH = 20_000


class Places(HalvesObserver):
    """Links the two halves of the run by the slots in which each node heard a device."""

    columns: ClassVar = {
        "reid_places": Column(
            "Re-identified by places",
            "%",
            "The share that `places` names. Empty if the run has under 2 slots.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def setup(self, knowledge: Knowledge) -> None:
        self._visits = [_Visits(rows) for rows in self._prepare(knowledge)]

    def observe(self, uploads: Uploads) -> None:
        for half, heard, own in self._parts(uploads):
            self._visits[half].add(heard.pseudonym[own], heard.node[own])

    def guess(self, slots: int) -> Guesses | None:
        counts = self._both_halves(slots)
        nodes = max(table.shape[1] for table in counts)
        if self._sample:  # whichever nodes the sample happens to have met
            nodes = max(len(self.knowledge.sites), 1)
        for table in counts:
            table.resize(table.shape[0], nodes)
        return self._guesses(RareLikelihoods(*counts)) if slots >= 2 else None

    def _table(self, half: int, slots: range | Spans) -> Any:
        counts = self._visits[half].counts()
        if self._until_last_guess is not None and not half:  # it may have met further nodes since
            self._until_last_guess.resize(counts.shape)
        return counts

    def _clear(self, rows: Integers) -> None:
        clear_rows(self._visits[1].counts(), rows)


class _Visits:
    """Sparse counts of devices × nodes, since a device meets few of a city's nodes."""

    def __init__(self, devices: int) -> None:
        self._counts: Any = sparse((devices, 1), dtype=np.int64)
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
        self._counts += sparse((slots, (device, node)), shape=self._counts.shape)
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
