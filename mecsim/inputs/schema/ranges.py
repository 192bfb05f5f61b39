"""The values of one swept key: a list, or a linear or logarithmic range."""

import warnings
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mecsim.errors import MecsimWarning
from mecsim.inputs.documents import Key
from mecsim.inputs.schema import units
from mecsim.inputs.schema.validation import Origin, Problem, Section, validated

MAX_POINTS = 100_000


class Range(Section):
    start: Any = Field(alias="from")
    to: Any
    step: Any = None
    count: units.Count | None = Field(None, ge=2, le=MAX_POINTS)
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _can_be_listed(self) -> Self:
        if (self.step is None) == (self.count is None):
            raise Problem("a range needs either step or count")
        if self.scale == "log" and self.count is None:
            raise Problem("a logarithmic range needs count, not step", "step")
        self.values()
        return self

    def values(self) -> list[float | str]:
        """List the range. It is even in the unit typed, so one in dB is even in dB."""
        given = [self.start, self.to] + ([] if self.step is None else [self.step])
        (start, stop, *step), unit = _in_one_unit(given)
        if step:
            if step[0] == 0 or abs((stop - start) / step[0]) >= MAX_POINTS:
                raise Problem(f"gives more points than the limit of {MAX_POINTS:,}", "step")
            stride = abs(step[0]).copy_sign(stop - start)
            numbers = [float(start + i * stride) for i in range(int((stop - start) / stride) + 1)]
        elif self.scale == "log":
            if min(start, stop) <= 0 or unit.lower().startswith("db"):
                raise Problem("a logarithmic range needs positive ends, and not in dB", "scale")
            numbers = np.geomspace(float(start), float(stop), self.count or 0).tolist()
        else:
            numbers = np.linspace(float(start), float(stop), self.count or 0).tolist()
        return [f"{number:.12g} {unit}" if unit else float(f"{number:.12g}") for number in numbers]


def _in_one_unit(given: list[object]) -> tuple[list[Decimal], str]:
    parts = [part for value in given if (part := units.split(str(value)))]
    if len(parts) < len(given):
        raise Problem("from, to and step must be numbers, with or without a unit")
    numbers, typed = [number for number, _ in parts], [unit for _, unit in parts]
    if len(set(typed)) == 1 or (typed[0] == typed[1] and typed[0][:2] == "dB" == typed[2]):
        return numbers, typed[0]
    for dimension in units.DIMENSIONS:
        if all(unit in dimension.factors for unit in typed):
            base = dimension.factors[typed[0]]
            scales = [dimension.factors[unit] / base for unit in typed]
            return [n * scale for n, scale in zip(numbers, scales, strict=True)], typed[0]
    raise Problem("give from, to and step in the same unit")


def sweep_values(given: object, origin: Origin, at: Key) -> list[Any]:
    """Return the values that a sweep gives one key, still as typed."""
    if isinstance(given, Mapping):
        return validated(Range, given, origin, at).values()
    if not isinstance(given, list) or not given:
        example = "a list such as [2, 5] or a range such as {from: 2, to: 10, step: 2}"
        raise origin.error(at, f"must be {example}")
    *others, last = given
    has_unit = isinstance(last, str) and (parts := units.split(last)) and parts[1]
    if has_unit and any(others) and all(isinstance(value, int | float) for value in others):
        doubt = "only the last value has a unit. The others are read as SI, so give each its own"
        warnings.warn(str(origin.error(at, doubt)), MecsimWarning, stacklevel=2)
    return given
