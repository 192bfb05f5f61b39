"""Plug-in files, and the files beside them that they import.

They run from their text, so a worker need not see them. Each plug-in file is a package of its
own, with its own `import`, so that two folders may both have a `helpers.py`.
"""

import ast
import builtins
import hashlib
import importlib
import linecache
import site
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from mecsim.experiment.plugins.script_cache import PACKAGE_PREFIX, cache_plugins_apart

_loading = threading.RLock()


def imported_beside(path: Path, content: bytes) -> dict[str, bytes]:
    """Read the files in a plug-in's folder that it imports, directly or not, by relative path."""
    found = {path.name: content}
    unread = [path.name]
    while unread:
        name = unread.pop()
        for module in _imports(found[name], PurePosixPath(name).parent.parts):
            for depth in range(1, len(module) + 1):
                stem = "/".join(module[:depth])
                for other in (f"{stem}/__init__.py", f"{stem}.py"):
                    file = path.parent / other
                    if other not in found and file.is_file() and not _is_installed(module[0]):
                        found[other] = file.read_bytes()
                        unread.append(other)
    del found[path.name]
    return dict(sorted(found.items()))


def _imports(content: bytes, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The parts of each name that may be a module. A file's errors show when it is run."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import):
                yield from (tuple(alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                module = (*base, *filter(None, (node.module or "").split(".")))
                yield from ((*module, alias.name) for alias in node.names)


def _is_installed(top: str) -> bool:
    """A stray random.py in the folder does not replace the module that is installed."""
    places = [*site.getsitepackages(), site.getusersitepackages()]
    return top in (*sys.stdlib_module_names, "mecsim") or bool(PathFinder.find_spec(top, places))


@dataclass(frozen=True)
class Script(MetaPathFinder, Loader):
    """A plug-in file with what it imports, and the importer of them all."""

    folder: str
    name: str
    files: Mapping[str, bytes]  # by path in the folder, the plug-in file included

    def module(self) -> ModuleType:
        with _loading:
            cache_plugins_apart()
            for name, content in self.files.items():  # for tracebacks
                filename = str(Path(self.folder, name))
                lines = decode_source(content).splitlines(keepends=True)
                linecache.cache[filename] = (len(content), None, lines, filename)
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            return importlib.import_module(f"{self._package}.{_module_name(self.name)}")

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self._package or name not in self._modules:
            return None
        file = self._modules[name]
        is_package = file is None or file.endswith("/__init__.py")
        return ModuleSpec(fullname, self, loader_state=file, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (file := module.__spec__.loader_state):
            module.__file__ = str(Path(self.folder, file))
            if len(self.files) > 1:
                vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.files[file], module.__file__, "exec"), vars(module))

    @cached_property
    def _package(self) -> str:
        return PACKAGE_PREFIX + hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    @cached_property
    def _modules(self) -> dict[str, str | None]:
        """Each module's file, which a folder without `__init__.py` lacks."""
        folders = (folder for file in self.files for folder in PurePosixPath(file).parents)
        modules: dict[str, str | None] = {".".join(folder.parts): None for folder in folders}
        return modules | {_module_name(file): file for file in self.files}

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        # The plug-in file itself may be named after a package that it imports.
        if not level and top in self._modules and not _is_installed(top):
            return builtins.__import__(name, {"__package__": self._package}, None, fromlist, 1)
        return builtins.__import__(name, globals, locals, fromlist, level)


def _module_name(file: str) -> str:
    return file[: -len(".py")].removesuffix("/__init__").replace(".", "_").replace("/", ".")
