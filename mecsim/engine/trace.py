"""Streams a Parquet row for each task, and one for each fake, to disk."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mecsim.engine.world import World
from mecsim.model.arrays import Flags, Integers
from mecsim.model.prices import NONE
from mecsim.model.records import Outcomes
from mecsim.outputs import atomically

_OUTCOMES = ("local", "offload", "drop", "late")
_ROWS_IN_GROUP = 250_000


class _Stream:
    """Gathers small windows into row groups, so that the file's index stays small."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path = stack.enter_context(atomically(path))
        self._stack = stack
        self._writer: Any = None
        self._tables: list[Any] = []
        self._rows = 0

    def write(self, columns: Mapping[str, Any]) -> None:
        self._tables.append(pa.table(columns))
        self._rows += len(self._tables[-1])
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
    """A run's tasks and fakes. Readers of a Parquet folder pass over names that start with `_`."""
    name = f"run-{run:06}.parquet"
    return folder / name, folder / "_fakes" / name


@contextmanager
def tracing(
    folder: Path, run: int, policy: str, world: World
) -> Iterator[Callable[[Outcomes], None]]:
    """Yield the function that writes outcomes. The files appear only if the block ends well."""

    def named(codes: Integers, names: Any) -> Any:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int16), pa.array(list(names)))

    def identity(outcomes: Outcomes, where: Flags, types: Integers) -> dict[str, Any]:
        rows, devices = np.nonzero(where)
        return {
            "run": np.full(len(rows), run, np.int32),
            "policy": named(np.zeros(len(rows), np.int16), [policy]),
            "replication": np.full(len(rows), world.replication, np.int32),
            "slot": outcomes.start + rows,
            "device": devices.astype(np.int32),
            "type": named(types[where], world.types),
            "gain": outcomes.gain[where],
        }

    def write(outcomes: Outcomes) -> None:
        real, faked = outcomes.type != NONE, outcomes.fake != NONE
        details = {
            "deadline_s": outcomes.deadline[real],
            "outcome": named(outcomes.outcome[real], _OUTCOMES),
            "energy_j": outcomes.energy[real],
            "latency_s": outcomes.latency[real],
            "size_bits": outcomes.size[real],
            "cycles": outcomes.cycles[real],
            "share": outcomes.share[real],
        }
        tasks.write(identity(outcomes, real, outcomes.type) | details)
        energy = {"energy_j": outcomes.fake_energy[faked]}
        fakes.write(identity(outcomes, faked, outcomes.fake) | energy)

    with ExitStack() as stack:
        tasks, fakes = (_Stream(path, stack) for path in trace_paths(folder, run))
        yield write
        tasks.flush()
        fakes.flush()
