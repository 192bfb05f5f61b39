"""Counts of consecutive pairs of symbols, where a device can show only a few of all the pairs."""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, Records, compiled, inlined

LAST_HEARD = np.dtype([("slot", "u4"), ("symbol", "u4")])
_LEAST_BATCH = 250_000


@inlined
def pairs_ending(last: Any, slot: int, symbol: int, symbols: int) -> tuple[int, int]:
    """The two pairs that an upload completes. Pair 0, of two silences, also stands for none."""
    gap, before = slot - last.slot, last.symbol * symbols
    last.slot, last.symbol = slot, symbol
    if gap == 1:
        return before + symbol, 0
    return before, symbol * (gap > 0)


class RarePairs:
    """Keeps only the pairs that occur, so it is no larger than the uploads that it has seen."""

    def __init__(self, devices: int, symbols: int) -> None:
        self._symbols = symbols
        self._counts: Any = sparse((devices, symbols**2), dtype=np.int32)
        self._waiting: list[Integers] = []  # rows of a sender and a pair
        self._waiting_size = 0

    def add(self, heard: tuple[Integers, ...], latest: Records) -> None:
        self._waiting.append(_pairs(heard, self._symbols, latest))
        self._waiting_size += len(self._waiting[-1])
        # Batches that grow with the counts keep the merging linear in the run's length.
        if self._waiting_size > max(_LEAST_BATCH, self._counts.nnz // 4):
            self._merge()

    def clear(self, rows: Integers) -> None:
        self._merge()
        clear_rows(self._counts, rows)

    def counts(self, pairs_each: int | Integers) -> Any:
        """Devices × pairs."""
        self._merge()
        silent = pairs_each - self._counts.sum(axis=1)
        cells: Any = np.arange(len(silent)), np.zeros(len(silent), int)
        return self._counts + sparse((silent, cells), shape=self._counts.shape)

    def _merge(self) -> None:
        senders, pairs = np.vstack([np.empty((0, 2), np.int32), *self._waiting]).T
        ones = np.ones(len(pairs), np.int32)
        self._counts += sparse((ones, (senders, pairs)), shape=self._counts.shape)
        self._waiting, self._waiting_size = [], 0


def sparse(contents: Any, **options: Any) -> Any:
    """A table in compressed rows. Most runs have none, and SciPy's takes long to import."""
    from scipy.sparse import csr_array

    return csr_array(contents, **options)


def clear_rows(counts: Any, rows: Integers) -> None:
    """Of a sparse table."""
    is_cleared = np.zeros(counts.shape[0], bool)
    is_cleared[rows] = True
    counts.data[is_cleared.repeat(np.diff(counts.indptr))] = 0
    counts.eliminate_zeros()


@compiled
def _pairs(heard: Any, symbols: int, latest: Records) -> Integers:
    (slots, senders, types), count = heard, 0
    found = np.empty((2 * len(slots), 2), np.int32)
    for entry, sender in enumerate(senders):
        for pair in pairs_ending(latest[sender], slots[entry], types[entry] + 1, symbols):
            found[count, 0], found[count, 1] = sender, pair
            count += pair > 0
    return found[:count].copy()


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
