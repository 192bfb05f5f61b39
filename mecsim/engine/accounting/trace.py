"""Streams a Parquet row for each task, and one for each fake, to disk."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mecsim.engine.accounting.journal import FAKE, REAL, STEPS
from mecsim.engine.accounting.latency_parts import REASONS, explained
from mecsim.engine.accounting.task_book import Book
from mecsim.engine.accounting.trace_columns import (
    FAKE_COLUMNS,
    FAKES_FOLDER,
    OF_VARIANTS,
    TASK_COLUMNS,
    column_of_key,
)
from mecsim.engine.accounting.traced_book import TracedBook
from mecsim.engine.world import World
from mecsim.model.jit.arrays import Integers, Records
from mecsim.model.pricing.prices import NONE
from mecsim.outputs import atomically

Swept = Mapping[str, tuple[str, Any]]  # by key: its kind, and the run's value or None

_OUTCOMES = ("local", "offload", "drop", "late")
_ROWS_IN_GROUP = 100_000


class _Stream:
    """Gathers small batches into row groups, so that the file's index stays small."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = stack.enter_context(atomically(path))
        self._stack = stack
        self._writer: Any = None
        self._tables: list[Any] = []
        self._rows = 0

    def write(self, table: Any) -> None:
        self._tables.append(table)
        self._rows += len(table)
        if self._rows >= _ROWS_IN_GROUP or len(self._tables) >= 1000:
            self.flush()

    def flush(self) -> None:
        if self._tables:
            if self._writer is None:
                writer = pq.ParquetWriter(self._path, self._tables[0].schema)
                self._writer = self._stack.enter_context(writer)
            self._writer.write_table(pa.concat_tables(self._tables))
            self._tables, self._rows = [], 0


def trace_paths(folder: Path, run: int) -> tuple[Path, Path]:
    """A run's tasks and fakes."""
    name = f"run-{run:06}.parquet"
    return folder / name, folder / FAKES_FOLDER / name


@contextmanager
def tracing(folder: Path, run: int, policy: str, swept: Swept, world: World) -> Iterator[Book]:
    """Yield the book that writes the trace. The files appear only if the block ends well."""
    with ExitStack() as stack:
        tasks, fakes = (_Stream(path, stack) for path in trace_paths(folder, run))
        yield TracedBook(world, _Tracer(tasks, fakes, run, policy, swept, world).write)
        tasks.flush()
        fakes.flush()


@dataclass
class _Tracer:
    tasks: _Stream
    fakes: _Stream
    run: int
    policy: str
    swept: Swept
    world: World

    def write(self, entries: Records, journeys: Records) -> None:
        arrival, why = entries["slot"] * self.world.scenario.slot, explained(entries, journeys)
        of_tasks = why | {
            "deadline_s": entries["deadline"],
            "outcome": _named(np.where(entries["type"] == NONE, 0, entries["outcome"]), _OUTCOMES),
            "energy_j": entries["energy"],
            "latency_s": entries["latency"],
            "size_bits": entries["size"],
            "cycles": entries["cycles"],
            "share": entries["share"],
            "run_by": _numbers(journeys["run_by"]),
            "miss_reason": _named(why["miss_reason"], REASONS),
            "last_step": _named(why["last_step"], STEPS),
            "compute_start_s": arrival + journeys["compute_start"],
            "compute_end_s": arrival + journeys["compute_end"],
        }
        if self.world.catalogue.variants:
            of_tasks |= {"variant": _numbers(entries["variant"]), "quality": entries["quality"]}
        of_fakes = {"energy_j": entries["fake_energy"]}
        for stream, upload, types, own, names in (
            (self.tasks, REAL, entries["type"], of_tasks, TASK_COLUMNS),
            (self.fakes, FAKE, entries["fake"], of_fakes, FAKE_COLUMNS),
        ):
            columns = own | {
                "slot": entries["slot"],
                "device": entries["device"],
                "type": _named(types, self.world.types),
                "gain": entries["gain"],
                "time_s": arrival,
                "heard_by": _numbers(journeys["heard_by"][:, upload]),
                "upload_start_s": arrival + journeys["upload_start"][:, upload],
                "upload_end_s": arrival + journeys["upload_end"][:, upload],
                "sent_bits": journeys["sent_bits"][:, upload],
            }
            table = pa.table(columns | self._identity(len(entries)))
            keys = map(column_of_key, self.swept)
            kept = [name for name in names if name in own or name not in OF_VARIANTS]
            stream.write(table.select([*kept, *keys]).filter(types != NONE))

    def _identity(self, count: int) -> dict[str, Any]:
        return {
            "run": np.full(count, self.run, np.int32),
            "policy": _repeated("text", self.policy, count),
            "replication": np.full(count, self.world.replication, np.int32),
            **{column_of_key(key): _repeated(*own, count) for key, own in self.swept.items()},
        }


def _repeated(kind: str, value: Any, count: int) -> Any:
    """Its type goes by the kind alone, so that all the files of a sweep can be read as one."""
    if kind == "text":
        return _named(np.full(count, NONE if value is None else 0), [str(value)])
    if kind == "flag":
        return pa.repeat(pa.scalar(value, pa.bool_()), count)
    return np.full(count, np.nan if value is None else float(value))


def _named(codes: Integers, names: Any) -> Any:
    indices = pa.array(codes.astype(np.int16), mask=codes == NONE)
    return pa.DictionaryArray.from_arrays(indices, pa.array(list(names)))


def _numbers(numbers: Integers) -> Any:
    return pa.array(numbers, mask=numbers == NONE)
