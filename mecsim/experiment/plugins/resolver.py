"""Finds plug-ins, built-in or not, and the files that they read."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mecsim import metrics, policies
from mecsim.errors import InputError, PluginError, suggestion
from mecsim.experiment.plugins.options import Signature, signature_of
from mecsim.experiment.plugins.script_cache import PACKAGE_PREFIX
from mecsim.experiment.plugins.scripts import Script, imported_beside
from mecsim.experiment.plugins.snapshots import InputFile, fingerprint, state_fingerprint
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.running.pools import allow_copies
from mecsim.inputs.datasets.frames import StoredFrame
from mecsim.inputs.documents import Key
from mecsim.inputs.loading import plain
from mecsim.inputs.schema.city import Choice
from mecsim.inputs.schema.instances import Instance
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.plugins.bases import Metric, Observer, Policy
from mecsim.model.plugins.city import Mobility, Routing
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.propagation import Propagation
from mecsim.model.plugins.server import Server
from mecsim.model.plugins.workload import Workload


@dataclass(frozen=True)
class Kind:
    noun: str
    bases: tuple[type, ...]  # none for a process, which is a generator function
    built_in: Mapping[str, str] = field(default_factory=dict)


def _in(package: str, *names: str) -> dict[str, str]:
    return {name: f"{package.format(name)}:{name.title().replace('_', '')}" for name in names}


# Stored scenarios name a built-in policy by its file alone, which holds wherever the file is kept.
_POLICY_FOLDER = re.compile(r"(?<=^mecsim\.policies\.)\w+\.")
_POLICIES = [name.lower() for name in policies.__all__ if name != "GroupedPolicy"]
POLICY = Kind("policy", (Policy,), _in("mecsim.policies", *_POLICIES))
METRIC = Kind("metric", (Metric, Observer), _in("mecsim.metrics", *map(str.lower, metrics.__all__)))
WORKLOAD = Kind("workload", (Workload,), _in("mecsim.{}.workload", "diagnosis", "projection"))
PROCESS = Kind("process", ())
_MOBILITIES = ("waypoint", "commute", "trace")
MOBILITY = Kind("mobility", (Mobility,), _in("mecsim.engine.city.mobilities", *_MOBILITIES))
_ROUTINGS = ("attached", "random", "two_choices", "least_work", "cloud")
ROUTING = Kind("routing", (Routing,), _in("mecsim.engine.city.routings", *_ROUTINGS))
SERVER = Kind("server", (Server,), _in("mecsim.engine.servers.{}", "cache", "follow"))
_POWER_LAW = _in("mecsim.model.radio.propagation", "power_law")
_URBAN = _in("mecsim.model.radio.urban", "uma", "umi")
PROPAGATION = Kind("propagation", (Propagation,), _POWER_LAW | _URBAN)


@dataclass(frozen=True)
class Plugin:
    """A class, an instance or a function with validated options."""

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
    def definition(self) -> Any:
        """What holds its attributes, without a copy being made."""
        return self.target.original if isinstance(self.target, Instance) else self.target

    @property
    def setting(self) -> tuple[object, str]:
        """Equal for two plug-ins that would do the same."""
        return self.target, repr(sorted(plain(self.options).items()))


class _Resolved(NamedTuple):
    entry: object
    plugin: Plugin
    sample: Any


class Resolver:
    """Resolves the plug-ins of one experiment, and remembers every file and code that it met."""

    def __init__(self) -> None:
        self.files: dict[str, InputFile] = {}  # by the name that the scenario uses
        self.scripts: dict[str, Script] = {}  # likewise
        self.code: dict[str, str] = {}  # the hashes of plug-ins from elsewhere
        self._signatures: dict[object, Signature] = {}
        self._latest: dict[Key, _Resolved] = {}  # by entry: most points leave most entries alone

    def file(self, scenario: Scenario, at: Key, typed: str) -> InputFile:
        if isinstance(typed, StoredFrame):
            return self.files.setdefault(str(typed), InputFile.of_frame(typed))
        path = scenario.locate(at, typed)
        if typed not in self.files:
            try:
                self.files[typed] = InputFile.read(path)
            except OSError as error:
                raise scenario.origin.error(at, str(error)) from None
        if self.files[typed].path != path:
            raise scenario.origin.error(at, f"'{typed}' names two files. Give its full path")
        return self.files[typed]

    def hashes(self) -> dict[str, str]:
        """The SHA-256 of every file and code that was met."""
        by_file = (file.hashes(typed) for typed, file in self.files.items())
        return {name: sha for hashes in by_file for name, sha in hashes.items()} | self.code

    def chosen(self, scenario: Scenario, kind: Kind, at: Key, choice: Choice) -> Plugin:
        """Resolve a key that names one plug-in, which then goes by its kind's name."""
        return self.plugin(scenario, kind, at, kind.noun, choice.use, choice.model_extra or {})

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
        entry = _comparable(label, use, given, shared or {})
        if at not in self._latest or self._latest[at].entry != entry:
            plugin = self._resolve(scenario, kind, at, label, use, given, shared or {})
            sample = None if kind is PROCESS else _sample(scenario, at, plugin)
            self._latest[at] = _Resolved(entry, plugin, sample)
        return self._latest[at].plugin

    def sample(self, at: Key) -> Any:
        """An object of the entry as it was last resolved. It can be asked, and is never run."""
        return self._latest[at].sample

    def samples(self) -> list[Any]:
        return [resolved.sample for resolved in self._latest.values()]

    def _resolve(
        self,
        scenario: Scenario,
        kind: Kind,
        at: Key,
        label: str,
        use: object,
        given: Mapping[str, Any],
        shared: Mapping[str, Any],
    ) -> Plugin:
        target = self._target(scenario, kind, (*at, "workload" if kind is WORKLOAD else "use"), use)
        if target not in self._signatures:
            self._signatures[target] = signature_of(target)
            self._note_code(target)
        signature = self._signatures[target]
        options = signature.validated(given, shared, scenario.origin, at, _shown(at, label))
        for name, value in options.items():
            if isinstance(value, StoredFrame):  # it travels as the option, and is kept as a file
                self.file(scenario, (*at, name), value)
        paths = {name: value for name, value in options.items() if isinstance(value, Path)}
        files = {name: self.file(scenario, (*at, name), str(path)) for name, path in paths.items()}
        options |= {name: file.path for name, file in files.items()}
        defaults = {name: v for name, v in signature.defaults.items() if name not in options}
        return Plugin(label, target, options, signature.units, files, defaults)

    def _note_code(self, target: Any) -> None:
        if isinstance(target, Instance):
            number = sum(isinstance(other, Instance) for other in self._signatures)
            self.code[f"instance {number} ({target.__name__})"] = state_fingerprint(target.original)
            target = type(target.original)
        if not (name := reference_to(target)).startswith(("mecsim.", PACKAGE_PREFIX)):
            self.code.setdefault(name, fingerprint(target))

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
            if place.startswith(f"{policies.__name__}.") and name in policies.__all__:
                place = policies.__name__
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
        return target

    def _module(self, scenario: Scenario, at: Key, place: str) -> Any:
        if not place.startswith("mecsim.") or place.lower().endswith(".py"):
            allow_copies(allowed=False)
        try:
            if not place.lower().endswith(".py"):
                return importlib.import_module(place)
            file = self.file(scenario, at, place)
            if file.content is None:
                raise scenario.origin.error(at, f"{place} is too large for a plug-in file")
            if place not in self.scripts:
                beside = imported_beside(file.path, file.content)
                self.files[place] = replace(file, beside=beside)
                files = beside | {file.path.name: file.content}
                self.scripts[place] = Script(str(file.path.parent), file.path.name, files)
            return self.scripts[place].module()
        except InputError:
            raise
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
                problem = f"no module '{place}' is installed. For a file, write {place}.py"
                raise scenario.origin.error(at, problem) from None
            raise PluginError(f"{place} could not be loaded.\n{Failure.of(error)}") from error


def _comparable(label: str, use: object, *options: Mapping[str, Any]) -> object:
    """Equal for two entries that are surely the same."""
    values = [(name, type(value), value) for part in options for name, value in part.items()]
    is_simple = all(kind in (bool, int, float, str, type(None)) for _, kind, _ in values)
    return (label, use, values) if is_simple else object()


def _shown(at: Key, label: str) -> str:
    return ".".join(map(str, (*at[:-1], label)))


def _sample(scenario: Scenario, at: Key, plugin: Plugin) -> Any:
    shown = _shown(at, plugin.label)
    try:
        return plugin.bound()()
    except ValueError as error:
        raise scenario.origin.error(at, str(error), shown) from None
    except Exception as error:
        raise PluginError(f"{shown} could not be made.\n{Failure.of(error)}") from error


def declared_columns(metric: object) -> dict[str, Column]:
    """A metric's declarations. One that uses the name `columns` for something else has none."""
    declared = getattr(metric, "columns", None)
    items = declared.items() if isinstance(declared, Mapping) else ()
    return {str(name): column for name, column in items if isinstance(column, Column)}


def built_in_columns() -> dict[str, Column]:
    """What the built-in servers and metrics declare, for the manual."""
    plugins = map(pkgutil.resolve_name, [*SERVER.built_in.values(), *METRIC.built_in.values()])
    return {name: column for p in plugins for name, column in declared_columns(p).items()}


def reference_to(target: Any) -> str:
    """Write a class or function as module:Name."""
    return f"{_POLICY_FOLDER.sub('', target.__module__)}:{target.__qualname__}"


def _fits(target: object, kind: Kind) -> bool:
    if kind is PROCESS:
        return inspect.isgeneratorfunction(target)
    if isinstance(target, Instance):
        return isinstance(target.original, kind.bases)
    return isinstance(target, type) and issubclass(target, kind.bases)
