"""Streams a Parquet row for each task, and one for each fake, to disk."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mecsim.engine.world import World
from mecsim.model.jit.arrays import Flags, Integers
from mecsim.model.plugins.bases import Metric
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.pricing.prices import NONE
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
def tracing(folder: Path, run: int, policy: str, world: World) -> Iterator[Metric]:
    """Yield the metric that writes outcomes. The files appear only if the block ends well."""
    with ExitStack() as stack:
        tasks, fakes = (_Stream(path, stack) for path in trace_paths(folder, run))
        yield _Tracer(tasks, fakes, run, policy, world)
        tasks.flush()
        fakes.flush()


@dataclass
class _Tracer(Metric):
    tasks: _Stream
    fakes: _Stream
    run: int
    policy: str
    world: World

    takes_lists = True

    def observe(self, outcomes: Outcomes) -> None:
        real, faked = outcomes.type != NONE, outcomes.fake != NONE
        details = {
            "deadline_s": outcomes.deadline[real],
            "outcome": _named(outcomes.outcome[real], _OUTCOMES),
            "energy_j": outcomes.energy[real],
            "latency_s": outcomes.latency[real],
            "size_bits": outcomes.size[real],
            "cycles": outcomes.cycles[real],
            "share": outcomes.share[real],
        }
        self.tasks.write(self._identity(outcomes, real, outcomes.type) | details)
        energy = {"energy_j": outcomes.fake_energy[faked]}
        self.fakes.write(self._identity(outcomes, faked, outcomes.fake) | energy)

    def result(self) -> dict[str, float]:
        return {}

    def _identity(self, outcomes: Outcomes, where: Flags, types: Integers) -> dict[str, Any]:
        count = np.count_nonzero(where)
        return {
            "run": np.full(count, self.run, np.int32),
            "policy": _named(np.zeros(count, np.int16), [self.policy]),
            "replication": np.full(count, self.world.replication, np.int32),
            "slot": outcomes.slot[where],
            "device": outcomes.device[where],
            "type": _named(types[where], self.world.types),
            "gain": outcomes.gain[where],
        }


def _named(codes: Integers, names: Any) -> Any:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int16), pa.array(list(names)))
