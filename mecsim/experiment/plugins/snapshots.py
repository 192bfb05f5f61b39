"""The files and code that an experiment rests on, held so that it can be repeated elsewhere."""

import hashlib
import inspect
import io
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, Self

import numpy as np

from mecsim.inputs.datasets.frames import StoredFrame
from mecsim.inputs.loading import plain

MAX_COPIED_BYTES = 5_000_000


@dataclass(frozen=True)
class InputFile:
    """A file or folder as it was when the experiment was planned."""

    path: Path
    sha256: str
    content: bytes | None  # None if it is too large to keep with the results
    beside: Mapping[str, bytes] = field(default_factory=dict)  # what a plug-in file imports
    frame: StoredFrame | None = None  # if it is a DataFrame, which has no path to read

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

    @classmethod
    def of_frame(cls, frame: StoredFrame) -> Self:
        sha256 = hashlib.sha256(frame.content).hexdigest()
        return cls(Path(frame), sha256, frame.content, frame=frame)

    @property
    def source(self) -> Path | StoredFrame:
        """What to give the table reader."""
        return self.frame or self.path

    @property
    def kept_at(self) -> str:
        """Where a results folder finds it again."""
        if self.content is None:
            return str(self.path)
        return f"{self._kept_in}/{self.path.name}"

    @property
    def copies(self) -> dict[str, bytes]:
        """What a results folder keeps of it, by path."""
        own = {} if self.content is None else {self.kept_at: self.content}
        return own | {f"{self._kept_in}/{name}": content for name, content in self.beside.items()}

    def hashes(self, typed: str) -> dict[str, str]:
        """The SHA-256 of the file, under the name that the scenario uses, and of its imports."""
        return {typed: self.sha256} | {
            f"{name} (imported by {typed})": hashlib.sha256(content).hexdigest()
            for name, content in self.beside.items()
        }

    @property
    def _kept_in(self) -> str:
        whole = hashlib.sha256(repr(self.hashes("")).encode()).hexdigest()
        return f"inputs/{(whole if self.beside else self.sha256)[:8]}"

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


def state_fingerprint(instance: object) -> str:
    """Hash an object's attributes. The pickle is only hashed, and never stored or read."""
    _StatePickler(pickled := io.BytesIO(), protocol=4).dump(instance)
    return hashlib.sha256(pickled.getvalue()).hexdigest()


class _StatePickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        # Code may have no importable name, and a set's order differs between processes.
        if isinstance(value, FunctionType):
            return "\n".join([value.__qualname__, *_texts("", value, value.__module__, set())])
        if isinstance(value, set | frozenset):
            return repr(sorted(map(state_fingerprint, value)))
        if hasattr(type(value), "data_ptr") and hasattr(type(value), "detach"):
            return _tensor_fingerprint(value)
        return value.__qualname__ if isinstance(value, type) else None


def _tensor_fingerprint(tensor: Any) -> str:
    """PyTorch pickles a tensor under its address, which differs each time that it is loaded."""
    values = tensor.detach().cpu()
    try:
        numbers = values.numpy()
    except TypeError:  # it is sparse or quantised, or of a type that NumPy lacks
        numbers = values.to_dense().dequantize().numpy()
    return f"{tensor.dtype} {numbers.shape} {hashlib.sha256(numbers.tobytes()).hexdigest()}"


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
