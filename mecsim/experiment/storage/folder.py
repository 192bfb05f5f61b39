"""Writing a results folder: one writer at a time, and nothing lost."""

import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path

import filelock

from mecsim.errors import InputError
from mecsim.experiment.plan import Plan
from mecsim.experiment.running.finished_runs import (
    FinishedRuns,
    RunsOnDisk,
    checkpoints_in,
    drop_unstamped,
    has_rows,
    write_table,
)
from mecsim.experiment.storage.manifest import FILE_NAME, Manifest, read_manifest, results_in
from mecsim.experiment.storage.results import Results
from mecsim.experiment.storage.resuming import require_same, stamp_of
from mecsim.experiment.storage.table_names import ALWAYS, DERIVED, TABLES
from mecsim.inputs import documents
from mecsim.outputs import (
    cells_of,
    file_name,
    require_writable_folder,
    write_bytes,
    write_csv,
    write_text,
)

DEFAULT = Path("results", "<name>")  # stands for `default_folder`, which is made only when needed

_PACKAGES = ("mecsim", "numpy", "numba", "scipy", "simpy", "pandas", "scikit-learn")
_CSV_FILES = tuple(f"{name}.csv" for name in (*TABLES, *DERIVED))
_OUR_NAMES = (*_CSV_FILES, "scenario.yaml", "report.html", "figures", "inputs", "trace")


@dataclass
class Folder:
    """A results folder that this process holds the lock on."""

    path: Path
    manifest: Manifest

    @property
    def checkpoints(self) -> Path:
        return self.path / ".runs"

    def finished_runs(self) -> RunsOnDisk:
        return RunsOnDisk(self.checkpoints, self.manifest.runs, stamp_of(self.manifest))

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
            if table in ALWAYS or has_rows(records, table):
                write_table(records, keys, table, self.claim(f"{table}.csv"))
        self.manifest.warnings = warnings
        results = results_in(self.path, self.manifest)
        for name, frame in zip(DERIVED, (results.summary, results.differences()), strict=True):
            write_csv(self.claim(f"{name}.csv"), list(frame.columns), cells_of(frame))
        self.manifest.finished = len(records)
        self.manifest.save(self.path)
        if self.manifest.finished == self.manifest.runs:
            _remove_checkpoints(self.checkpoints)
        return results


def _remove_checkpoints(folder: Path) -> None:
    for path in [*checkpoints_in(folder), *folder.glob(".*.jsonl.partial")]:
        path.unlink()
    with suppress(OSError):
        folder.rmdir()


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


def require_usable(path: Path) -> None:
    """Refuse a results folder that cannot be written, or in which something would be lost."""
    require_writable_folder(path.parent if path is DEFAULT else path)
    ours = (path / FILE_NAME).exists()
    if not ours and (clash := next((n for n in _OUR_NAMES if (path / n).exists()), None)):
        raise InputError(f"{path}: it holds '{clash}', which mecsim did not write. Choose another.")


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
    require_usable(path)
    resolver = plan.cases.resolver
    manifest = Manifest(
        created=datetime.now(UTC).isoformat(),
        versions={"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
        inputs=resolver.hashes(),
        axes=plan.cases.axes,
        columns=plan.cases.columns,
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
                require_same(path, existing, manifest)
                manifest = existing
            elif overwrite:
                _clear(path, existing)
            else:
                raise InputError(f"{path}: it holds results already. Add --resume or --overwrite.")
        elif resume and not trace:  # `rm *` leaves the hidden checkpoints, but not their traces
            drop_unstamped(path / ".runs")
        else:
            _remove_checkpoints(path / ".runs")
        manifest.save(path)
        folder = Folder(path, manifest)
        for file in resolver.files.values():
            for name, content in file.copies.items():
                write_bytes(folder.claim(name), content)
        write_text(folder.claim("scenario.yaml"), documents.dump(manifest.scenario))
        yield folder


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
