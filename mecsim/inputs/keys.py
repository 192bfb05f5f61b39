"""How the sections of a scenario declare their keys."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

FileName = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda value: str(value) if hasattr(value, "__fspath__") else value),
]


def key(default: Any, description: str) -> Any:
    """Declare a scenario key. A default of `...` makes it required."""
    return Field(default, description=description, validate_default=default not in (None, ...))
