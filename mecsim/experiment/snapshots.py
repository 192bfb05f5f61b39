"""The files and code that an experiment rests on, held so that it can be repeated elsewhere."""

import hashlib
import inspect
import linecache
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

import numpy as np

from mecsim.inputs.loading import plain

MAX_COPIED_BYTES = 5_000_000

_loading = threading.RLock()


@dataclass(frozen=True)
class InputFile:
    """A file or folder as it was when the experiment was planned."""

    path: Path
    sha256: str
    content: bytes | None  # None if it is too large to keep with the results

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.is_file() and path.stat().st_size <= MAX_COPIED_BYTES:
            content = path.read_bytes()
            return cls(path, hashlib.sha256(content).hexdigest(), content)
        if path.is_file():
            return cls(path, _digest(path), None)
        files = sorted(filter(Path.is_file, path.rglob("*")))
        listing = "".join(
            f"{_digest(file)} {file.relative_to(path).as_posix()}\n" for file in files
        )
        return cls(path, hashlib.sha256(listing.encode()).hexdigest(), None)

    @property
    def kept_at(self) -> str:
        """Where a results folder finds it again."""
        if self.content is None:
            return str(self.path)
        return f"inputs/{self.sha256[:8]}/{self.path.name}"

    def copied_to(self, folder: Path) -> Path:
        """Write the content out if it is held, so that later edits cannot reach a run."""
        if self.content is None:
            return self.path
        copy = folder / self.kept_at
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(self.content)
        return copy


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Script:
    """A plug-in file's text. Workers run it from here, so they need not see the file."""

    filename: str
    text: str

    def module(self) -> ModuleType:
        name = "_mecsim_" + hashlib.sha256(repr(self).encode()).hexdigest()[:16]
        with _loading:
            lines = self.text.splitlines(keepends=True)
            linecache.cache[self.filename] = (len(self.text), None, lines, self.filename)
            if name not in sys.modules:
                module = sys.modules[name] = ModuleType(name)
                module.__file__ = self.filename
                try:
                    exec(compile(self.text, self.filename, "exec"), vars(module))
                except BaseException:
                    del sys.modules[name]
                    raise
            return sys.modules[name]


def fingerprint(plugin: Any) -> str:
    """Hash the code of a class or function that did not come from a plug-in file."""
    digest = hashlib.sha256()
    for part in getattr(plugin, "__mro__", [plugin]):
        if part.__module__.partition(".")[0] in ("mecsim", "builtins", "abc"):
            continue
        file = getattr(sys.modules.get(part.__module__), "__file__", None)
        if file and part.__module__ != "__main__":
            digest.update(Path(file).read_bytes())
        else:  # the rest of a script or a notebook may change, if only to pass resume=True
            digest.update("\n".join(_texts("", part, part.__module__, set())).encode())
    return digest.hexdigest()


def _texts(name: str, value: Any, module: str, seen: set[int]) -> Iterator[str]:
    """A constant's value, or the code of a definition and of all in its module that it uses."""
    value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    if isinstance(value, int | float | str | tuple | np.ndarray):
        yield f"{name}={plain(value)!r}"
    elif getattr(value, "__module__", None) == module and id(value) not in seen:
        seen.add(id(value))
        uses = {}
        if inspect.isclass(value):
            uses = {n: v for n, v in vars(value).items() if callable(v) or not n.startswith("__")}
        elif inspect.isfunction(function := inspect.unwrap(value)):
            with suppress(OSError):
                yield inspect.getsource(function)
            uses = {n: function.__globals__.get(n) for n in _names_in(function.__code__)}
        for used in uses:
            yield from _texts(used, uses[used], module, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
