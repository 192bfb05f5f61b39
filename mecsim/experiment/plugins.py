"""Finds plug-ins, built-in or not, and the files that they read."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from mecsim.errors import InputError, PluginError, suggestion
from mecsim.experiment.options import Signature
from mecsim.experiment.snapshots import InputFile, Script, fingerprint
from mecsim.experiment.tracebacks import Failure
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import plain
from mecsim.inputs.scenario import Scenario
from mecsim.model.plugins import Metric, Observer, Policy
from mecsim.model.workload import Workload


@dataclass(frozen=True)
class Kind:
    noun: str
    bases: tuple[type, ...]  # none for a process, which is a generator function
    built_in: Mapping[str, str] = field(default_factory=dict)


def _in(package: str, *names: str) -> dict[str, str]:
    return {name: f"{package.format(name)}:{name.title()}" for name in names}


_POLICIES = ("local", "offload", "random", "fastest", "greedy", "baseline", "pcosa", "cover")
POLICY = Kind("policy", (Policy,), _in("mecsim.policies", *_POLICIES))
METRIC = Kind(
    "metric", (Metric, Observer), _in("mecsim.metrics", "frequency", "linking", "sequence")
)
WORKLOAD = Kind("workload", (Workload,), _in("mecsim.workloads.{}", "diagnosis", "projection"))
PROCESS = Kind("process", ())


@dataclass(frozen=True)
class Plugin:
    """A class or function with validated options."""

    label: str
    target: Callable[..., Any]
    options: Mapping[str, Any]
    units: Mapping[str, str]
    files: Mapping[str, InputFile]  # the options that are input files
    defaults: Mapping[str, Any]  # of the options that are not given

    def bound(self, scratch: Path | None = None) -> partial[Any]:
        """The target with its own copy of the options, and of their files in `scratch`."""
        options = deepcopy(dict(self.options))
        if scratch:
            options |= {name: file.copied_to(scratch) for name, file in self.files.items()}
        return partial(self.target, **options)

    @property
    def setting(self) -> tuple[object, str]:
        """Equal for two plug-ins that would do the same."""
        return self.target, repr(sorted(plain(self.options).items()))


class Resolver:
    """Resolves the plug-ins of one experiment, and remembers every file and code that it met."""

    def __init__(self) -> None:
        self.files: dict[str, InputFile] = {}  # by the name that the scenario uses
        self.scripts: dict[Path, Script] = {}
        self.code: dict[str, str] = {}  # the hashes of plug-ins from elsewhere
        self._signatures: dict[object, Signature] = {}
        self._tried: set[object] = set()

    def file(self, scenario: Scenario, at: Key, typed: str) -> InputFile:
        path = scenario.locate(at, typed)
        if typed not in self.files:
            try:
                self.files[typed] = InputFile.read(path)
            except OSError as error:
                raise scenario.origin.error(at, str(error)) from None
        if self.files[typed].path != path:
            raise scenario.origin.error(at, f"'{typed}' names two files. Give its full path")
        return self.files[typed]

    def plugin(
        self,
        scenario: Scenario,
        kind: Kind,
        at: Key,
        label: str,
        use: object,
        given: Mapping[str, Any],
        shared: Mapping[str, Any] | None = None,
    ) -> Plugin:
        """Resolve the entry at a key. It gets those `shared` values that it has options for."""
        shown = ".".join(map(str, (*at[:-1], label)))
        target = self._target(scenario, kind, (*at, "workload" if kind is WORKLOAD else "use"), use)
        if target not in self._signatures:
            self._signatures[target] = Signature(target)
        signature = self._signatures[target]
        options = signature.validated(given, shared or {}, scenario.origin, at, shown)
        paths = {name: value for name, value in options.items() if isinstance(value, Path)}
        files = {name: self.file(scenario, (*at, name), str(path)) for name, path in paths.items()}
        options |= {name: file.path for name, file in files.items()}
        defaults = {name: v for name, v in signature.defaults.items() if name not in options}
        plugin = Plugin(label, target, options, signature.units, files, defaults)
        if kind is not PROCESS and plugin.setting not in self._tried:
            try:
                plugin.bound()()
            except ValueError as error:
                raise scenario.origin.error(at, str(error), shown) from None
            except Exception as error:
                raise PluginError(f"{shown} could not be made.\n{Failure.of(error)}") from error
            self._tried.add(plugin.setting)
        return plugin

    def _target(self, scenario: Scenario, kind: Kind, at: Key, use: object) -> Any:
        refuse = scenario.origin.error
        target = use
        if isinstance(use, str):
            place, _, name = kind.built_in.get(use.lower(), use).rpartition(":")
            if not place:
                hint = f"{suggestion(use, kind.built_in)} " if kind.built_in else ""
                raise refuse(
                    at[:-1], f"unknown {kind.noun} '{use}'. {hint}For your own, write file.py:Name"
                )
            members = vars(self._module(scenario, at, place))
            if name not in members:
                fitting = [other for other, member in members.items() if _fits(member, kind)]
                raise refuse(at, f"{place} has no '{name}'. {suggestion(name, fitting)}")
            target = members[name]
        if not _fits(target, kind):
            bases = " or ".join(f"mecsim.{base.__name__}" for base in kind.bases)
            wanted = f"a subclass of {bases}" if bases else "a generator function"
            raise refuse(at, f"{use!r} is not {wanted}")
        if missing := getattr(target, "__abstractmethods__", None):
            raise refuse(at, f"{use!r} must define {' and '.join(sorted(missing))}")
        name = reference_to(target)
        if not name.startswith(("mecsim.", "_mecsim_")) and name not in self.code:
            self.code[name] = fingerprint(target)
        return target

    def _module(self, scenario: Scenario, at: Key, place: str) -> Any:
        try:
            if not place.lower().endswith(".py"):
                return importlib.import_module(place)
            file = self.file(scenario, at, place)
            if file.content is None:
                raise scenario.origin.error(at, f"{place} is too large for a plug-in file")
            if file.path not in self.scripts:
                self.scripts[file.path] = Script(str(file.path), decode_source(file.content))
            return self.scripts[file.path].module()
        except InputError:
            raise
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
                problem = f"no module '{place}' is installed. For a file, write {place}.py"
                raise scenario.origin.error(at, problem) from None
            raise PluginError(f"{place} could not be loaded.\n{Failure.of(error)}") from error


def reference_to(target: Any) -> str:
    """Write a class or function as module:Name."""
    return f"{target.__module__}:{target.__qualname__}"


def _fits(target: object, kind: Kind) -> bool:
    if kind is PROCESS:
        return inspect.isgeneratorfunction(target)
    return isinstance(target, type) and issubclass(target, kind.bases)
