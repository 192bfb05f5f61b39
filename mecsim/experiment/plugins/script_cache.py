"""Tells Numba where to cache the functions of plug-in files that ask for `cache=True`.

Its own entries go by one file, yet name the module that they came from. A plug-in's module is named
after its folder and all its files, so here that name is part of the entry's too.
"""

from pathlib import Path
from typing import Any, Self

from numba.core.caching import CacheImpl

PACKAGE_PREFIX = "_mecsim_"

_LOCATORS: list[Any] = CacheImpl._locator_classes  # noqa: SLF001 (Numba has no public list)


class _Locator:
    """Keeps the folder that Numba chooses, and renames the entry."""

    def __init__(self, usual: Any, package: str) -> None:
        self._usual, self._package = usual, package

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self | None:
        package = str(function.__module__).partition(".")[0]
        if not package.startswith(PACKAGE_PREFIX):
            return None
        # A worker may have the plug-in's text but not its file.
        beside = file if Path(file).exists() else __file__
        found = (other.from_function(function, beside) for other in _LOCATORS if other is not cls)
        return next((cls(usual, package) for usual in found if usual), None)

    def get_source_stamp(self) -> str:
        return self._package

    def get_disambiguator(self) -> str:
        return f"{self._usual.get_disambiguator()}{self._package}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._usual, name)


def cache_plugins_apart() -> None:
    if _Locator not in _LOCATORS:
        _LOCATORS.insert(0, _Locator)
