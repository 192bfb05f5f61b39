"""Kernel products in blocks of rows, so that no N × N matrix is ever held."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics.pairwise import rbf_kernel

from mecsim.model.jit.arrays import Floats

_BLOCK_VALUES = 2_000_000  # 16 MB


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows into blocks that stay small when each row grows to `width` values."""
    step = max(1, _BLOCK_VALUES // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def project(rows: Floats, weights: Floats, anchors: Floats | None, gamma: float | None) -> Floats:
    """Return k(rows, anchors)·weights with an RBF kernel, or rows·weights with no anchors."""
    if anchors is None:
        return rows @ weights
    projected = np.empty((len(rows), weights.shape[1]))
    for block in row_blocks(len(rows), len(anchors)):
        projected[block] = rbf_kernel(rows[block], anchors, gamma=gamma) @ weights
    return projected


def whitener(gram: Floats) -> Floats:
    """Return R = Q·E^(−½) without the null part of gram = Q·E·Qᵀ, so that Rᵀ·gram·R = I."""
    values, vectors = eigh(gram, driver="evd")
    kept = values > max(values[-1], 0) * 1e-11
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))
