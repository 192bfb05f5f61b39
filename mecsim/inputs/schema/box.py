"""The key `within`: a box that crops a file's places."""

from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Problem, Section

_SHORT = {"lat": "latitude", "lon": "longitude", "lng": "longitude"}
_FORM = "write it like {latitude: [31, 31.5], longitude: [121, 122]}, or with x and y in metres"


def _two_ends(value: object) -> object:
    if isinstance(value, Mapping) and set(value) == {"min", "max"}:
        return value["min"], value["max"]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("must be its two ends, such as [31, 31.5]")
    return value


_Latitude = Annotated[float, Field(ge=-90, le=90), units.NUMBER]
_Longitude = Annotated[float, Field(ge=-360, le=360), units.NUMBER]
_Metres = Annotated[float, units.DISTANCE]
_ENDS = BeforeValidator(_two_ends)


class Box(Section):
    latitude: Annotated[tuple[_Latitude, _Latitude], _ENDS] | None = key(
        None, "The southern and northern edges, in degrees."
    )
    longitude: Annotated[tuple[_Longitude, _Longitude], _ENDS] | None = key(
        None, "The western and eastern edges. `[170, 190]` crosses the 180th meridian."
    )
    x: Annotated[tuple[_Metres, _Metres], _ENDS] | None = key(
        None, "The western and eastern edges, for a file in metres."
    )
    y: Annotated[tuple[_Metres, _Metres], _ENDS] | None = key(
        None, "The southern and northern edges, for a file in metres."
    )

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, values: object) -> object:
        if not isinstance(values, Mapping):
            raise Problem(_FORM)
        return {_SHORT.get(name, name): ends for name, ends in values.items()}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.in_degrees == bool(self.x or self.y):
            raise Problem(_FORM)
        return self

    @property
    def in_degrees(self) -> bool:
        return bool(self.latitude or self.longitude)

    def holds(self, places: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Flag the rows of (east, north) that lie in the box or on its edge."""
        east, north = places.T
        turns = (-360, 0, 360) if self.in_degrees else (0,)
        across = [_between(east + turn, self.longitude or self.x) for turn in turns]
        return np.asarray(np.any(across, axis=0) & _between(north, self.latitude or self.y))


def box_around(places: NDArray[np.float64], in_degrees: bool) -> str:
    """Write a box that holds these places, as a scenario would."""
    scale = 100 if in_degrees else 0.01
    low, high = np.floor(places.min(axis=0) * scale), np.ceil(places.max(axis=0) * scale)
    east, north = (f"[{a / scale:.10g}, {b / scale:.10g}]" for a, b in zip(low, high, strict=True))
    return (
        f"{{latitude: {north}, longitude: {east}}}" if in_degrees else f"{{x: {east}, y: {north}}}"
    )


def _between(values: NDArray[np.float64], ends: tuple[float, float] | None) -> NDArray[np.bool_]:
    low, high = sorted(ends or (-np.inf, np.inf))
    return (low <= values) & (values <= high)
