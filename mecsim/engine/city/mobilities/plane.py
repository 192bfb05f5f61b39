"""Within the built-in mobilities a place is a complex number, x + iy."""

from typing import Any

import numpy as np

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats
from mecsim.model.plugins.city import Terrain


def as_complex(places: Floats) -> Any:
    return places[..., 0] + 1j * places[..., 1]


def as_rows(places: Any) -> Floats:
    return np.ascontiguousarray(places, np.complex128).view(np.float64).reshape(-1, 2)


def require_room(terrain: Terrain) -> None:
    if (terrain.low == terrain.high).all():
        raise InputError("there is no room to move, since all the places are one. Set area")
