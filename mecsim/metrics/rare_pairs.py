"""Counts of consecutive pairs of symbols, where a device can show only a few of all the pairs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mecsim.model.arrays import Floats, Integers

_LEAST_BATCH = 250_000


class RarePairs:
    """Keeps only the pairs that occur, so it is no larger than the slots that it has seen."""

    def __init__(self, devices: int, symbols: int) -> None:
        self._symbols = symbols
        self._counts: Any = csr_array((devices, symbols**2), dtype=np.int32)
        self._waiting: list[Integers] = []  # slots × devices, led by the last slot counted
        self._waiting_size = 0

    def add(self, types: Integers) -> None:
        if len(types):
            self._waiting.append(types + 1)
            self._waiting_size += types.size
        # Batches that grow with the counts keep the merging linear in the run's length.
        if self._waiting_size > max(_LEAST_BATCH, self._counts.nnz // 4):
            self._merge()

    def counts(self) -> Any:
        """Devices × pairs."""
        self._merge()
        return self._counts

    def _merge(self) -> None:
        symbols: Integers = np.concatenate(self._waiting, dtype=np.int32)
        pairs = symbols[:-1] * self._symbols + symbols[1:]
        devices = np.tile(np.arange(pairs.shape[1], dtype=np.int32), len(pairs))
        ones = np.ones(pairs.size, np.int32)
        self._counts += csr_array((ones, (devices, pairs.ravel())), shape=self._counts.shape)
        self._waiting, self._waiting_size = [symbols[-1:].copy()], 0


class RareLikelihoods:
    """The log-likelihood of each device's later sparse counts under each one's earlier ones."""

    def __init__(self, known: Any, later: Any) -> None:
        self._after = later
        # log((n + ½) / total) = log(1 + 2n) + log(½ / total), and the first term is sparse.
        self._seen = (2.0 * known).log1p().T.tocsr()
        self._unseen = np.log(0.5 / (known.sum(axis=1) + known.shape[1] / 2))

    def __call__(self, targets: Integers) -> Floats:
        later = self._after[targets]
        scores: Floats = (later @ self._seen).toarray() + np.outer(later.sum(axis=1), self._unseen)
        return scores
