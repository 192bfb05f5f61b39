"""How the sections of a scenario declare their keys, whose descriptions are the reference page."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, GetPydanticSchema

from mecsim.inputs.schema import units
from mecsim.inputs.schema.unions import one_of

MAX_TYPES = 1000
ONE_ARRIVAL_KEY = "this and arrival_probability say the same thing. Keep one of the two"
INHERITED = "Replaces the scenario's value for this {}."

Name = Annotated[str, Field(min_length=1, max_length=200)]
Rate = Annotated[float, Field(ge=0), units.FREQUENCY]
ColumnNames = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]

_OneOrSeveral = one_of(
    lambda value: isinstance(value, list | tuple),
    Annotated[tuple[str, ...], Field(min_length=1)],
    str,
)
TimeColumns = Annotated[
    str | tuple[str, ...],
    GetPydanticSchema(lambda _, handler: handler.generate_schema(_OneOrSeveral)),
]


def key(default: Any, description: str) -> Any:
    """Declare a scenario key. A default of `...` makes it required."""
    return Field(default, description=description, validate_default=default not in (None, ...))


def time_key() -> Any:
    return key(
        None,
        "The column of times, if it is not called `time` or the like. A list names several that "
        "make up one time, such as `[Date, Clock]` or `[Year, Month, Day, Hour]`.",
    )


def time_format_key() -> Any:
    return key(
        None,
        "Where times are ambiguous: `day first`, `month first`, a pattern such as "
        "`%d/%m/%y %H:%M`, or the unit of numbers (`ns`, `us`, `ms`, `s`, `min`, `h`, `days`).",
    )


def column_key(meaning: str, name: str) -> Any:
    return key(None, f"The column of {meaning}, if it is not called `{name}` or the like.")
