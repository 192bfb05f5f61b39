"""Finished runs, kept in memory or a file each, and joined into tables in the runs' order."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, repeat
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mecsim.experiment.analysis.anonymity import observer_columns, strongest_at
from mecsim.experiment.analysis.glossary import STRONGEST
from mecsim.experiment.running.job import Columns, FinishedRun
from mecsim.experiment.storage.table_names import ALWAYS
from mecsim.outputs import write_csv, write_text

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
        return ((run.identity, run.tables.get(table, {})) for _, run in sorted(self.items()))


class RunsOnDisk:
    """A file for each run: a heading line, then a line for each table.

    The heading holds the run's identity, its warnings, its tables' names and a checksum. That
    starts from the experiment's `stamp`, so a damaged run and another experiment's both fail it.
    """

    def __init__(self, folder: Path, runs: int, stamp: int) -> None:
        self._folder, self._stamp = folder, stamp
        self._saved = bytearray(runs)
        self.unusable = 0  # the files that were found, and whose runs must be done again
        for path in checkpoints_in(folder):
            if int(path.stem) < runs and self._is_sound(path):
                self._saved[int(path.stem)] = True
            else:
                self.unusable += 1

    def __contains__(self, index: object) -> bool:
        return isinstance(index, int) and bool(self._saved[index])

    def __len__(self) -> int:
        return sum(self._saved)

    def add(self, index: int, record: FinishedRun) -> None:
        heading = [record.identity, record.warnings, list(record.tables)]
        body = "\n".join(map(json.dumps, record.tables.values()))
        write_text(self._path(index), f"{json.dumps([*heading, self._sum(heading, body)])}\n{body}")
        self._saved[index] = True

    def warnings(self) -> Iterator[str]:
        return (text for heading, _ in self._opened() for text in heading[1])

    def parts(self, table: str) -> Iterator[Part]:
        for heading, lines in self._opened():
            names = heading[2] if len(heading) > 2 else ALWAYS
            if table in names:
                yield heading[0], json.loads(next(islice(lines, names.index(table), None)))

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:06}.jsonl"

    def _opened(self) -> Iterator[tuple[list[Any], Iterator[str]]]:
        for index in filter(self.__contains__, range(len(self._saved))):
            with self._path(index).open(encoding="utf-8") as file:
                yield json.loads(next(file)), file

    def _sum(self, heading: list[Any], body: str) -> int:
        return zlib.crc32((json.dumps(heading) + body).encode(), self._stamp)

    def _is_sound(self, path: Path) -> bool:
        with suppress(OSError, ValueError, LookupError, TypeError):
            first, _, body = path.read_text(encoding="utf-8").partition("\n")
            if len(heading := json.loads(first)) == 2:  # from before there were checksums
                return [type(json.loads(line)) for line in body.split("\n")] == [dict] * len(ALWAYS)
            return bool(heading[3] == self._sum(heading[:3], body))
        return False


def checkpoints_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.jsonl") if re.fullmatch("[0-9]{6}", path.stem)]


def drop_unstamped(folder: Path) -> None:
    """Remove the runs that have no checksum, which only a manifest could vouch for."""
    for path in checkpoints_in(folder):
        with suppress(ValueError, TypeError):
            if len(json.loads(path.read_bytes().partition(b"\n")[0])) == 2:
                path.unlink()


def has_rows(records: FinishedRuns, table: str) -> bool:
    return any(len(values) for _, columns in records.parts(table) for values in columns.values())


def _with_scores(parts: Iterable[Part], scores: Sequence[float]) -> Iterator[Part]:
    for position, (identity, columns) in enumerate(parts):
        is_open = scores and STRONGEST not in columns
        yield identity, (columns | {STRONGEST: [scores[position]]} if is_open else columns)


def _strongest_scores(records: FinishedRuns) -> list[float]:
    points, scores = [], []
    for identity, columns in records.parts("runs"):
        points.append(repr(identity | {"replication": 0}))
        scores.append({name: columns[name][0] for name in observer_columns(list(columns))})
    names = list(dict.fromkeys(name for own in scores for name in own))
    table = np.array([[own.get(name, np.nan) for name in names] for own in scores], float)
    if not names:
        return []
    best = strongest_at(np.unique(points, return_inverse=True)[1], table)
    return list(map(float, table[np.arange(len(table)), best]))


def _header(parts: Iterable[Part], keys: Sequence[str]) -> list[str]:
    names = dict.fromkeys([*keys, "policy", "replication"])
    for _, columns in parts:
        names |= dict.fromkeys(columns)
    return list(names)


def _rows(parts: Iterable[Part], header: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for identity, columns in parts:
        if any(columns.values()):
            cells = [columns.get(name) or repeat(identity.get(name)) for name in header]
            yield from zip(*cells, strict=False)


def _table(
    records: FinishedRuns, keys: Sequence[str], table: str
) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """Which observer is the strongest at a point is known only once all its runs are in."""
    scores = _strongest_scores(records) if table == "runs" else []
    header = _header(_with_scores(records.parts(table), scores), keys)
    return header, _rows(_with_scores(records.parts(table), scores), header)


def as_frame(records: FinishedRuns, keys: Sequence[str], table: str) -> pd.DataFrame:
    header, rows = _table(records, keys, table)
    return pd.DataFrame(rows, columns=header)


def write_table(records: FinishedRuns, keys: Sequence[str], table: str, path: Path) -> None:
    write_csv(path, *_table(records, keys, table))
