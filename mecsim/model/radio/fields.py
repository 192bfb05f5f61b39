"""Normal numbers that belong to places, in memory that grows with neither area nor nodes.

All fields are one periodic tile, whose unit of length is the correlation distance. Each node lays
it over the city with a shift and a turn of its own.
"""

import math
import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mecsim.model.jit.arrays import Floats, Integers, as_list, compiled, read_only

SQUARES = 2048  # along each side of the tile: a power of two
SQUARES_IN_A_DISTANCE = 16


class Fields:
    def __init__(self, masts: Integers, stream: Callable[[int], np.random.Generator]) -> None:
        self._masts, self._stream = masts, stream
        self._layings: dict[str, Floats] = {}

    def at(self, name: str, nodes: Integers, x: Floats, y: Floats, distance: ArrayLike) -> Floats:
        places = (as_list(values, nodes.shape, np.float64) for values in (x, y, distance))
        return _read(tile(), self._laying(name), as_list(nodes, nodes.shape, np.int32), *places)

    def _laying(self, name: str) -> Floats:
        """By node: the shifts east and north in squares, and the turn's cosine and sine."""
        if name not in self._layings:
            draws = self._stream(zlib.crc32(name.encode())).random((len(self._masts), 3))
            turn = 2 * np.pi * draws[:, 2]
            laying = np.column_stack([SQUARES * draws[:, :2], np.cos(turn), np.sin(turn)])
            self._layings[name] = laying[self._masts]
        return self._layings[name]


@cache
def tile() -> NDArray[np.float32]:
    """Waves of random phase, with just the amplitudes that give the correlation e^(−Δ)."""
    from scipy import fft

    # The correlation is even along both axes, so a quarter of it gives the whole spectrum.
    half = np.arange(SQUARES // 2 + 1, dtype=np.float32) / SQUARES_IN_A_DISTANCE
    power = fft.dctn(np.exp(-np.hypot(half[:, None], half)), type=1)
    power[0, 0] = 0  # the mean
    waves = fft.rfft2(np.random.default_rng(0).standard_normal((SQUARES, SQUARES), np.float32))
    waves *= np.sqrt(np.vstack([power, power[-2:0:-1]])) / np.abs(waves)
    return read_only(np.asarray(fft.irfft2(waves, norm="ortho")))


@compiled
def _read(
    values: NDArray[np.float32],
    laying: Floats,
    nodes: Integers,
    x: Floats,
    y: Floats,
    distance: Floats,
) -> Floats:
    found = np.empty(len(nodes))
    for link, node in enumerate(nodes):
        scale, cos, sin = SQUARES_IN_A_DISTANCE / distance[link], laying[node, 2], laying[node, 3]
        east = laying[node, 0] + scale * (cos * x[link] - sin * y[link])
        north = laying[node, 1] + scale * (sin * x[link] + cos * y[link])
        found[link] = values[math.floor(east) & (SQUARES - 1), math.floor(north) & (SQUARES - 1)]
    return found
