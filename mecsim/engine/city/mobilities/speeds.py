"""The option `speed`: one value, or a range."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field

from mecsim.inputs.schema.city import SPEED
from mecsim.inputs.schema.spans import Span

_Speed = Annotated[float, Field(gt=0), SPEED]


class Speeds(Span):
    min: _Speed
    max: _Speed


SpeedRange = Annotated[
    Speeds,
    BeforeValidator(
        lambda value: value if isinstance(value, Mapping | Span) else {"min": value, "max": value},
        json_schema_input_type=_Speed | Speeds,
    ),
]
