"""A cache of compiled code that cannot go stale, and cannot fail a run.

Numba's own goes by the time of one file, so it misses an edit to a callee or a constant in another.
Processes that need the same loop take turns, so that one compiles it and the others load it.
"""

import gc
import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.event import install_listener
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

from mecsim.model.jit import compiling
from mecsim.model.jit.linked_only import LibraryLinkedOnly

# Numba's settings that leave the code alone. Any other, even one that is yet to come, names a file.
_IDLE_SETTINGS = re.compile("CACHE|THREAD|CUDA|GDB|COLOR|WARN|TRACE|HELP")
_LONGEST_WAIT = 120  # seconds, for a process that may have been suspended while it compiled


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Names each file after all that went into it, so that no file is ever replaced."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher, self._compile = dispatcher, dispatcher.compile
        self._turn = ExitStack()

    def compile(self, signature: Any) -> Any:
        """In place of the dispatcher's own, which loads, and else compiles and saves."""
        with global_compiler_lock, self._turn:
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        lock_file = self._choose_file(signature, context.codegen())
        if loaded := self._load(signature, context):
            return loaded
        from filelock import FileLock

        with suppress(OSError, NotImplementedError):  # without a turn, it is only compiled twice
            self._turn.enter_context(FileLock(lock_file, timeout=_LONGEST_WAIT))
        if not (loaded := self._load(signature, context)):
            self._prepare_to_compile()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        self._choose_file(signature, result.codegen)
        with suppress(OSError):
            self.flush()  # the index may be the damaged part
            super().save_overload(signature, result)

    def _prepare_to_compile(self) -> None:
        compiling.announce()
        self._turn.enter_context(install_listener("numba:compile", LibraryLinkedOnly()))
        if gc.isenabled():  # it would search millions of objects that are still in use
            gc.disable()
            self._turn.callback(gc.enable)

    def _load(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy. Running takes only this.
        rtsys.initialize(context)
        with suppress(OSError, EOFError, UnpicklingError):
            return self._load_overload(signature, context)

    def _choose_file(self, signature: Any, codegen: Any) -> Path:
        """Return the file that is locked while this one is made."""
        parts = [
            signature,
            *_field_names(signature),
            codegen.magic_tuple(),
            *_settings(),
            *_ingredients(self._dispatcher, set()),
        ]
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
        name = f"{self._py_func.__name__}-{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)
        return Path(self.cache_path, f"{name}.lock")


def _settings() -> Iterator[object]:
    for name, value in sorted(vars(config).items()):
        if name.isupper() and not _IDLE_SETTINGS.search(name):
            yield name, value


def _field_names(types: Any) -> Iterator[object]:
    """Numba writes a named tuple's type without them."""
    for kind in types:
        if hasattr(kind, "instance_class") and hasattr(kind, "types"):
            yield kind.fields
            yield from _field_names(kind.types)


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """The code of a compiled function, with every constant and function that it reaches."""
    if hasattr(value, "py_func"):
        function = value.py_func
        yield function.__module__, function.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            yield sorted(value.targetoptions.items()), function.__defaults__
            yield from _of_code(function.__code__, function.__globals__, seen)
    elif isinstance(value, _Intrinsic):
        yield from _of_code(value.__wrapped__.__code__, {}, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__  # not its path, so that the loops outlast a move of the installation
    elif callable(value):
        yield getattr(value, "__name__", ""), getattr(value, "_fields", ())
    else:
        yield value


def _of_code(code: CodeType, scope: dict[str, Any], seen: set[int]) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _of_code(constant, scope, seen)
        else:
            yield constant
    for value in (scope[name] for name in code.co_names if name in scope):
        if isinstance(value, ModuleType):
            for member in (vars(value)[name] for name in code.co_names if name in vars(value)):
                yield from _ingredients(member, seen)
        else:
            yield from _ingredients(value, seen)
