"""A plug-in's options: what its signature declares, and the validation of those given."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, create_model

from mecsim.inputs.documents import Key
from mecsim.inputs.schema.instances import Instance
from mecsim.inputs.schema.units import symbol_of
from mecsim.inputs.schema.validation import Origin, Section, validated


class _OpenSection(Section):
    model_config = ConfigDict(extra="allow")


class Signature:
    """Read once for a class, an instance or a process, however many points use it."""

    def __init__(self, target: Any) -> None:
        self._is_instance = isinstance(target, Instance)
        self._model = _model_of_instance(target) if self._is_instance else _model_of(target)
        self._attributes: dict[str, str] = {}
        self.units: dict[str, str] = {}
        self.defaults: dict[str, Any] = {}
        for attribute, info in self._model.model_fields.items():
            name = str(info.alias)
            self._attributes[name] = attribute
            self.units[name] = symbol_of([info.annotation, *info.metadata])
            self.defaults[name] = info.default

    def validated(
        self,
        given: Mapping[str, Any],
        shared: Mapping[str, Any],
        origin: Origin,
        at: Key,
        shown: str,
    ) -> dict[str, Any]:
        """The options given, those `shared` values that it takes, and any default with a unit."""
        with_units = {
            n: v for n, v in self.defaults.items() if self.units[n] and isinstance(v, str)
        }
        taken = {name: value for name, value in shared.items() if name in self.defaults}
        given = {**with_units, **taken, **given}
        if given and not self.defaults and not issubclass(self._model, _OpenSection):
            problem = (
                "an instance has options only if it is a dataclass with fields. Give its class"
                if self._is_instance
                else "it has no options, which are a constructor's parameters or dataclass fields"
            )
            raise origin.error(at, problem, f"{shown}.{next(iter(given))}")
        model = validated(self._model, given, origin, at, shown)
        return {name: getattr(model, self._attributes.get(name, name)) for name in given}


def signature_of(target: Any) -> Signature:
    """A built-in class is read once in a process. A user's may change between experiments."""
    is_built_in = isinstance(target, type) and target.__module__.startswith("mecsim.")
    return (_lasting_signature if is_built_in else Signature)(target)


_lasting_signature = cache(Signature)


def _validated_as(hint: Any) -> Any:
    """A scenario holds an array as lists, so an option that asks for one gets it back."""
    is_array = np.ndarray in (hint, get_origin(hint))
    return Annotated[Any, PlainValidator(np.array)] if is_array else hint


def _model_of_instance(instance: Instance) -> type[Section]:
    if not instance.options:
        return Section
    return _model_of(type(instance.original), instance.options)


def _model_of(target: Any, defaults: Mapping[str, Any] | None = None) -> type[Section]:
    """Build the model of a class's or a process's options from its signature."""
    function = target if inspect.isfunction(target) else target.__init__
    hints = get_type_hints(function, include_extras=True)
    signature = inspect.signature(target).parameters.values()
    parameters = list(signature)[0 if isinstance(target, type) else 1 :]
    usual = {p.name: p.default for p in parameters if p.default is not p.empty} | {
        **(defaults or {})
    }
    # Aliases, so that an option may have any name, even one that pydantic uses.
    fields: dict[str, Any] = {
        f"option_{p.name}": (
            _validated_as(hints.get(p.name, Any)),
            Field(usual.get(p.name, ...), alias=p.name),
        )
        for p in parameters
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    is_open = any(p.kind is p.VAR_KEYWORD for p in parameters)
    base = _OpenSection if is_open else Section
    return create_model(target.__name__, __base__=base, **fields) if fields else base
