"""Plug-ins that are given from Python as objects, and not as classes."""

import dataclasses
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from mecsim.errors import InputError

_NAMING_PLUGINS = (".use", ".workload", "routing", "server", ".mobility", ".propagation")


class Instance:
    """Stands in for a class: calling it gives a new copy of the object as it was when given."""

    def __init__(self, given: Any) -> None:
        self.__name__ = type(given).__name__
        try:
            self.original = deepcopy(given)
        except Exception as error:
            raise InputError(
                f"each run needs its own copy of this {self.__name__}, but copy.deepcopy failed: "
                f"{error}. Make what cannot be copied in its setup method."
            ) from error

    def __repr__(self) -> str:
        return f"<an instance of {self.__name__}>"

    @property
    def options(self) -> dict[str, Any]:
        """The values that it can be made again with, which are a dataclass's fields."""
        if not dataclasses.is_dataclass(self.original):
            return {}
        fields = dataclasses.fields(self.original)
        return {field.name: getattr(self.original, field.name) for field in fields if field.init}

    def __call__(self, **options: Any) -> Any:
        copy = deepcopy(self.original)
        if not options:
            return copy
        # The constructor runs again, so that what it derives from an option follows that option.
        remade = dataclasses.replace(copy, **options)
        vars(remade).update(vars(copy) | vars(remade))
        return remade


def wrap_instances(document: dict[str, Any]) -> None:
    """Put an `Instance` in place of each plug-in object, which pydantic would take apart."""
    for holder, key in _plugin_places(document):
        if hasattr(holder[key], "check_scenario") and not isinstance(holder[key], type):
            holder[key] = Instance(holder[key])


def _plugin_places(document: dict[str, Any]) -> Iterator[tuple[Any, str | int]]:
    for section in ("policies", "metrics"):
        for position, entry in _items(entries := document.get(section)):
            yield (entry, "use") if _has(entry, "use") else (entries, position)
    sections = document, document, document.get("devices"), document.get("channel")
    choices = list(zip(sections, ("routing", "server", "mobility", "propagation"), strict=True))
    classes = dict(_items(document.get("devices"))).get("classes")
    for holder, key in choices + [(members, "mobility") for _, members in _items(classes)]:
        if isinstance(holder, dict) and key in holder:
            yield (holder[key], "use") if _has(holder[key], "use") else (holder, key)
    for _, task in _items(dict(_items(document.get("tasks"))).get("types")):
        if _has(task, "workload"):
            yield task, "workload"
    for dotted, values in _items(document.get("sweep")):
        if str(dotted).endswith(_NAMING_PLUGINS):
            yield from ((values, position) for position, _ in _items(values))


def _has(value: object, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _items(value: object) -> list[tuple[Any, Any]]:
    """The document is not validated yet, so any part of it may have the wrong shape."""
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []
