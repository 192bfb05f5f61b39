"""Finished runs, kept in memory or a file each, and joined into tables in the runs' order."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from mecsim.experiment.job import Columns, FinishedRun
from mecsim.outputs import write_csv, write_text

TABLES = ("runs", "devices", "types", "series", "shares")

Part = tuple[dict[str, Any], Columns]  # a run's identity, and its rows of one table


class FinishedRuns(Protocol):
    def __contains__(self, index: object) -> bool: ...
    def __len__(self) -> int: ...
    def add(self, index: int, record: FinishedRun) -> None: ...
    def warnings(self) -> Iterator[str]: ...
    def parts(self, table: str) -> Iterator[Part]: ...


class RunsInMemory(dict[int, FinishedRun]):
    def add(self, index: int, record: FinishedRun) -> None:
        self[index] = record

    def warnings(self) -> Iterator[str]:
        return (text for index in sorted(self) for text in self[index].warnings)

    def parts(self, table: str) -> Iterator[Part]:
        return ((self[index].identity, self[index].tables[table]) for index in sorted(self))


class RunsOnDisk:
    """A file for each run: a line of its identity and warnings, then a line for each table."""

    def __init__(self, folder: Path, runs: int) -> None:
        self._folder = folder
        self._saved = bytearray(runs)
        for path in folder.glob("*.jsonl"):
            self._saved[int(path.stem)] = True

    def __contains__(self, index: object) -> bool:
        return isinstance(index, int) and bool(self._saved[index])

    def __len__(self) -> int:
        return sum(self._saved)

    def add(self, index: int, record: FinishedRun) -> None:
        lines = [[record.identity, record.warnings], *(record.tables[table] for table in TABLES)]
        write_text(self._path(index), "\n".join(map(json.dumps, lines)))
        self._saved[index] = True

    def warnings(self) -> Iterator[str]:
        return (text for (_, warnings), _ in self._lines(1) for text in warnings)

    def parts(self, table: str) -> Iterator[Part]:
        return ((identity, rows) for (identity, _), rows in self._lines(1 + TABLES.index(table)))

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:06}.jsonl"

    def _lines(self, number: int) -> Iterator[tuple[Any, Any]]:
        for index in filter(self.__contains__, range(len(self._saved))):
            with self._path(index).open(encoding="utf-8") as file:
                lines = list(islice(file, number + 1))
            yield json.loads(lines[0]), json.loads(lines[number])


def _header(records: FinishedRuns, table: str, keys: Sequence[str]) -> list[str]:
    names = dict.fromkeys([*keys, "policy", "replication"])
    for _, columns in records.parts(table):
        names |= dict.fromkeys(columns)
    return list(names)


def _rows(records: FinishedRuns, table: str, header: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for identity, columns in records.parts(table):
        if columns:
            cells = [columns.get(name) or repeat(identity.get(name)) for name in header]
            yield from zip(*cells, strict=False)


def as_frame(records: FinishedRuns, keys: Sequence[str], table: str) -> pd.DataFrame:
    header = _header(records, table, keys)
    return pd.DataFrame(_rows(records, table, header), columns=header)


def write_table(records: FinishedRuns, keys: Sequence[str], table: str, path: Path) -> None:
    header = _header(records, table, keys)
    write_csv(path, header, _rows(records, table, header))
