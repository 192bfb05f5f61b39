"""Writing a results folder: one writer at a time, and nothing lost."""

import platform
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from mecsim.errors import InputError
from mecsim.experiment.finished_runs import TABLES, FinishedRuns, write_table
from mecsim.experiment.manifest import FILE_NAME, Manifest, read_manifest, results_in
from mecsim.experiment.plan import Plan
from mecsim.experiment.results import Results
from mecsim.inputs import documents
from mecsim.outputs import file_name, write_bytes, write_csv, write_text

DEFAULT = Path("results", "<name>")  # stands for `default_folder`, which is made only when needed

_PACKAGES = ("mecsim", "numpy", "numba", "scipy", "simpy", "pandas", "scikit-learn")
_CSV_FILES = tuple(f"{name}.csv" for name in (*TABLES, "summary", "differences"))
_OUR_NAMES = (*_CSV_FILES, "scenario.yaml", "report.html", "figures", "inputs", "trace", ".runs")


@dataclass
class Folder:
    """A results folder that this process holds the lock on."""

    path: Path
    manifest: Manifest

    @property
    def checkpoints(self) -> Path:
        return self.path / ".runs"

    def claim(self, name: str) -> Path:
        """Note a file as mecsim's before it is written, so that `--overwrite` may remove it."""
        if name not in self.manifest.files:
            if (self.path / name).exists():
                raise InputError(f"{self.path / name}: mecsim did not write this. Move it away.")
            self.manifest.files.append(name)
            self.manifest.save(self.path)
        return self.path / name

    def write_tables(self, records: FinishedRuns, warnings: list[str]) -> Results:
        keys = list(self.manifest.axes)
        for table in TABLES:
            write_table(records, keys, table, self.claim(f"{table}.csv"))
        self.manifest.warnings = warnings
        results = results_in(self.path, self.manifest)
        _write_frame(self.claim("summary.csv"), results.summary)
        _write_frame(self.claim("differences.csv"), results.differences())
        self.manifest.finished = len(records)
        self.manifest.save(self.path)
        if self.manifest.finished == self.manifest.runs:
            shutil.rmtree(self.checkpoints)
        return results


def _write_frame(path: Path, frame: pd.DataFrame) -> None:
    rows = ([None if cell is pd.NA else cell for cell in row] for row in frame.itertuples(False))
    write_csv(path, list(frame.columns), rows)


def default_folder(name: str, *, resume: bool, overwrite: bool) -> Path:
    """Return results/<name>, the newest such folder to resume, or a new one beside them."""
    root, stem = Path("results"), file_name(name)
    if resume:
        started = {}
        for path in root.glob("*"):
            with suppress(InputError):
                if re.fullmatch(rf"{re.escape(stem)}(-\d+)?", path.name):
                    manifest = read_manifest(path)
                    if manifest.scenario["name"] == name:
                        started[manifest.created] = path
        if started:
            return started[max(started)]
    if overwrite:
        return root / stem
    root.mkdir(exist_ok=True)
    for number in count(1):
        path = root / (stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    try:
        with filelock.FileLock(path / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{path}: another mecsim command is writing this folder.") from None


@contextmanager
def open_folder(
    path: Path, plan: Plan, *, trace: bool, resume: bool, overwrite: bool
) -> Iterator[Folder]:
    """Start a folder, or take up the one that is there."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file, not a folder.")
    ours = (path / FILE_NAME).exists()
    if not ours and (clash := next((n for n in _OUR_NAMES if (path / n).exists()), None)):
        raise InputError(f"{path}: it holds '{clash}', which mecsim did not write. Choose another.")
    resolver = plan.cases.resolver
    manifest = Manifest(
        created=datetime.now(UTC).isoformat(),
        versions={"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
        inputs={name: file.sha256 for name, file in resolver.files.items()} | resolver.code,
        axes=plan.cases.axes,
        trace=trace,
        runs=plan.runs,
        notes=list(plan.notes),
        scenario=plan.document(),
    )
    path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        if (path / FILE_NAME).exists():
            existing = read_manifest(path)
            if resume:
                _require_same(path, existing, manifest)
                manifest = existing
            elif overwrite:
                _clear(path, existing)
            else:
                raise InputError(f"{path}: it holds results already. Add --resume or --overwrite.")
        manifest.save(path)
        folder = Folder(path, manifest)
        for file in resolver.files.values():
            if file.content is not None:
                write_bytes(folder.claim(file.kept_at), file.content)
        write_text(folder.claim("scenario.yaml"), documents.dump(manifest.scenario))
        yield folder


def _require_same(path: Path, old: Manifest, new: Manifest) -> None:
    def settings(manifest: Manifest) -> dict[str, Any]:
        scenario = {key: value for key, value in manifest.scenario.items() if key != "inputs"}
        types, classes = scenario["tasks"]["types"], scenario["devices"].get("classes", {})
        return dict(_leaves(scenario, "")) | {
            "the order of swept keys": list(manifest.axes),
            "the order of types": list(types) if isinstance(types, dict) else None,
            "the order of classes": list(classes),
            "--trace": manifest.trace,
            "mecsim's version": manifest.versions["mecsim"],
        }

    before, now = settings(old), settings(new)
    changes = [
        f"{key} was {before.get(key, 'absent')} and is now {now.get(key, 'absent')}"
        for key in before | now
        if before.get(key, "absent") != now.get(key, "absent")
    ]
    changes += [
        f"{n} has changed" for n, sha in new.inputs.items() if old.inputs.get(n, sha) != sha
    ]
    if changes:
        raise InputError(f"{path}: cannot resume, because {'; '.join(changes[:5])}.")


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        yield key, value
        return
    for name, item in value.items():
        yield from _leaves(item, f"{key}.{name}" if key else name)


def _clear(path: Path, manifest: Manifest) -> None:
    """Remove what mecsim wrote, and the folders that this leaves empty."""
    manifest.finished = 0
    manifest.save(path)
    runs = [*path.glob(".runs/*"), *path.glob("trace/**/run-[0-9]*.parquet")]
    root = path.resolve()
    for file in [*runs, *(path / name for name in manifest.files)]:
        folder = file.parent.resolve()
        if folder.is_relative_to(root):  # the manifest may have come from anyone
            file.unlink(missing_ok=True)
            with suppress(OSError):
                while folder != root:
                    folder.rmdir()
                    folder = folder.parent
