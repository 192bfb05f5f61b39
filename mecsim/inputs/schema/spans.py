"""Keys that take one value or a range of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    WrapSerializer,
    model_validator,
)

from mecsim.inputs.schema import units
from mecsim.inputs.schema.keys import key
from mecsim.inputs.schema.validation import Problem, Section

MAX_DEADLINES = 1000


class Span(Section):
    """A range of values, which may be a single one."""

    min: float
    max: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise Problem(f"min ({self.min:g}) is above max ({self.max:g})")
        return self


class Distances(Span):
    min: units.Metres = key(..., "The nearest distance.")
    max: units.Metres = key(..., "The farthest. Each device draws its own, uniformly.")


class Deadlines(Span):
    min: units.PositiveSeconds = key(..., "The shortest deadline.")
    max: units.PositiveSeconds = key(..., "The longest, which may be many slots.")
    step: units.PositiveSeconds | None = key(
        None, "The spacing of the deadlines. Without it there are 100 values."
    )

    @property
    def count(self) -> int:
        if self.step is None:
            return 1 if self.min == self.max else 100
        return int((self.max - self.min) / self.step + 1e-9) + 1

    @property
    def spacing(self) -> float:
        return self.step or (self.max - self.min) / 99

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.count > MAX_DEADLINES:
            raise Problem(f"gives more deadlines than the limit of {MAX_DEADLINES:,}", "step")
        return self


def _from_one_value(dimension: units.Dimension, accepted: Any) -> BeforeValidator:
    def widen(value: object) -> object:
        if isinstance(value, Mapping | Span):
            return value
        if (number := dimension.to_si(value)) <= 0:
            raise ValueError(f"must be greater than 0, not {value!r}")
        return {"min": number, "max": number}

    return BeforeValidator(widen, json_schema_input_type=accepted)


_AS_ONE_VALUE = WrapSerializer(
    lambda span, dump: span.min if dump(span) == {"min": span.min, "max": span.min} else dump(span)
)
Distance = Annotated[
    Distances, _from_one_value(units.DISTANCE, units.Metres | Distances), _AS_ONE_VALUE
]
Deadline = Annotated[
    Deadlines, _from_one_value(units.TIME, units.Seconds | Deadlines), _AS_ONE_VALUE
]
