"""Random numbers that belong to places, in memory that grows with neither area nor nodes.

All fields are one periodic tile, whose unit of length is the correlation distance. Each node lays
it over the city with a shift and a turn of its own.
"""

import math
import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mecsim.model.jit.arrays import Floats, Integers, compiled, read_only

_SQUARES = 1024  # along each side: a power of two, and few enough for the processor's cache
_SQUARES_IN_A_DISTANCE = 12
_LEVELS = 2**16  # equally likely ones, which the tile holds in place of the normal numbers

Levels = NDArray[np.uint16]


class Fields:
    def __init__(self, masts: Integers, stream: Callable[[int], np.random.Generator]) -> None:
        self._masts, self._stream = masts, stream
        self._layings: dict[str, Floats] = {}

    def levels(
        self, name: str, nodes: Integers, x: Floats, y: Floats, distance: ArrayLike
    ) -> Levels:
        if not np.all(np.greater(distance, 0)):
            raise ValueError(f"the correlation distance of '{name}' must be above 0 m")
        distances = np.broadcast_to(np.asarray(distance, float), len(nodes))
        return _read(_tile(), self._laying(name), nodes, x, y, distances)

    def _laying(self, name: str) -> Floats:
        """By node: the shifts east and north in squares, and the turn's cosine and sine."""
        if name not in self._layings:
            draws = self._stream(zlib.crc32(name.encode())).random((len(self._masts), 3))
            turn = 2 * np.pi * draws[:, 2]
            laying = np.column_stack([_SQUARES * draws[:, :2], np.cos(turn), np.sin(turn)])
            self._layings[name] = laying[self._masts]
        return self._layings[name]


def as_uniform(levels: Levels) -> Floats:
    return (levels + 0.5) * (1 / _LEVELS)


def as_normal(levels: Levels) -> Floats:
    return _normal_quantiles().take(levels)


@cache
def _normal_quantiles() -> Floats:
    from scipy.special import ndtri

    return np.asarray(ndtri(as_uniform(np.arange(_LEVELS, dtype=np.uint16))))


@cache
def _tile() -> Levels:
    """Waves of random phase, with just the amplitudes that give the correlation e^(−Δ)."""
    from scipy.special import ndtr

    steps = np.abs(np.fft.fftfreq(_SQUARES, _SQUARES_IN_A_DISTANCE / _SQUARES))
    power = np.fft.rfft2(np.exp(-np.hypot(steps[:, None], steps))).real
    power[0, 0] = 0  # the mean
    waves = np.fft.rfft2(np.random.default_rng(0).standard_normal((_SQUARES, _SQUARES)))
    normal = np.fft.irfft2(waves * np.sqrt(power) / np.abs(waves), norm="ortho")
    return read_only(np.asarray(ndtr(normal) * _LEVELS).astype(np.uint16))


@compiled
def _read(
    tile: Levels, laying: Floats, nodes: Integers, x: Floats, y: Floats, distance: Floats
) -> Levels:
    found = np.empty(len(nodes), np.uint16)
    for link, node in enumerate(nodes):
        scale, cos, sin = _SQUARES_IN_A_DISTANCE / distance[link], laying[node, 2], laying[node, 3]
        east = laying[node, 0] + scale * (cos * x[link] - sin * y[link])
        north = laying[node, 1] + scale * (sin * x[link] + cos * y[link])
        found[link] = tile[math.floor(east) & (_SQUARES - 1), math.floor(north) & (_SQUARES - 1)]
    return found
