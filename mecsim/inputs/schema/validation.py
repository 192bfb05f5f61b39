"""Validation that ends in one message: the file, the line, the key, the cause and the fix."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidationError,
    model_serializer,
    model_validator,
)

from mecsim.errors import InputError, suggestion
from mecsim.inputs.documents import Key

BRANCH = "\0"  # starts the tags of union branches, which are not keys of the user's

Model = TypeVar("Model", bound=BaseModel)


class Problem(ValueError):
    """Raised by a section's validator to blame one of the keys inside it."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A frozen mapping that refuses a key it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
        protected_namespaces=(),
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: object) -> object:
        if isinstance(values, Mapping) and cls.model_config["extra"] == "forbid":
            known = [info.alias or name for name, info in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise Problem(f"unknown key. {suggestion(str(key), known)}", str(key))
        return values

    @model_serializer(mode="wrap")
    def _without_absent_keys(self, dump: SerializerFunctionWrapHandler) -> Any:
        return self.without_absent(dump(self))

    def without_absent(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            name: value
            for name, value in values.items()
            if not (name in fields and value in (None, "", {}, ()) and not fields[name].default)
        }


@dataclass(frozen=True)
class Origin:
    """Where a scenario's values were typed, for messages and for relative paths."""

    file: Path | None = field(default=None, compare=False)
    folder: Path = field(default_factory=Path.cwd, compare=False)
    working_folder: Path = field(default_factory=Path.cwd, compare=False)
    lines: Mapping[Key, int] = field(default_factory=dict, compare=False)
    blank: tuple[Key, ...] = field(default=(), compare=False)  # typed with nothing after them
    # Each overridden key, with the sweep or event that set it, or None for the caller.
    overridden: tuple[tuple[Key, Key | None], ...] = field(default=(), compare=False)

    def overriding(self, target: Key, source: Key | None) -> Self:
        """Return the origin after a key is overridden, by the caller if `source` is None."""
        others = (pair for pair in self.overridden if pair[0] != target)
        return replace(self, overridden=(*others, (target, source)))

    def place(self, key: Key) -> Key | None:
        """Return the key in the file that gave a value, or None if the caller gave it."""
        for target, source in reversed(self.overridden):
            if key[: len(target)] == target:
                if source is None:
                    return None
                key = source
        return key

    def error(self, key: Key, problem: str, shown_as: str | None = None) -> InputError:
        """Return an error that points at a key."""
        place = self.place(key)
        where = str(self.file or "scenario")
        if place is None:
            where += ", as overridden"
        elif known := [place[:n] for n in range(len(place), 0, -1) if place[:n] in self.lines]:
            where += f", line {self.lines[known[0]]}"
        name = shown_as or ".".join(map(str, key))
        ending = "" if problem.endswith((".", "?")) else "."
        return InputError(": ".join(filter(None, [where, name, problem])) + ending)


def validated(
    model: type[Model], values: object, origin: Origin, at: Key = (), shown_as: str = ""
) -> Model:
    """Validate `values`, found at the key `at`, or raise an InputError for the first fault."""
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
        cause = error.get("ctx", {}).get("error")
        location = (*error["loc"], *getattr(cause, "key", ()))
        key = tuple(part for part in location if not str(part).startswith(BRANCH))
        name = ".".join([shown_as, *map(str, key)]) if shown_as else None
        raise origin.error((*at, *key), _explained(error, cause), name) from None


def validated_number(kind: Any, value: object, name: str) -> float:
    """Validate one value with its unit, which is far quicker than a whole scenario."""
    try:
        return float(_adapter(kind).validate_python(value))
    except ValidationError as errors:
        error = errors.errors()[0]
        raise InputError(
            f"{name}: {_explained(error, error.get('ctx', {}).get('error'))}."
        ) from None


_adapter = cache(TypeAdapter)


def _explained(error: Mapping[str, Any], cause: Exception | None) -> str:
    if error["type"] == "missing":
        return "this key is required"
    if error["input"] is None:
        return "the value is empty. Give one, or remove the key"
    if isinstance(cause, Exception):
        return str(cause)
    given = repr(error["input"])[:60]
    if error["type"] in ("model_type", "dict_type"):
        return f"must be a mapping such as {{key: value}}, not {given}"
    if error["type"] in ("tuple_type", "list_type"):
        return f"must be a list such as [a, b], not {given}"
    if error["type"] == "too_short":
        return "must not be empty"
    if error["type"] == "too_long":
        return f"has more entries than the limit of {error['ctx']['max_length']:,}"
    message = error["msg"].replace("Input should", "must").split(", unable")[0]
    return f"{message}, not {given}"
