"""A patient's query to a differentially private tree, as a task type."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mecsim.diagnosis.cases import TEST_SHARE, Cases, load_cases
from mecsim.diagnosis.evaluation import majority_accuracy
from mecsim.diagnosis.index import pack
from mecsim.diagnosis.protocol import Protocol, fetch
from mecsim.diagnosis.scores import UtilityName
from mecsim.diagnosis.tree import MAX_CELLS, TreeSetting, grow
from mecsim.inputs.datasets.frames import TablePath, as_stored
from mecsim.inputs.files import require
from mecsim.inputs.schema.units import Count, Cycles, Positive, Share, Whole
from mecsim.model.plugins.workload import CostRecord, Measurement, Workload


@dataclass(kw_only=True)
class Diagnosis(Workload):
    """Trains on part of a table, tests on the rest, and runs one held-out patient's query.

    The table is the server's, so the task cannot run locally.
    """

    random = True

    data: TablePath | None = None
    labels: tuple[str, ...] | str = ()
    domains: Path | None = None
    names: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | str = ()
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    skip: Whole = 0
    skip_footer: Whole = 0
    test_share: Share = TEST_SHARE

    epsilon: Positive = 1.0
    specializations: Whole = 4
    utility: UtilityName = "maxfs"
    max_cells: Count = MAX_CELLS

    protocol: Protocol = "ot"
    reuse_key: bool = False

    # Rounded from libsodium on a 2.6 GHz x86 core; benchmarks/diagnosis_query.py measures them.
    power_cycles: Cycles = 250_000
    base_power_cycles: Cycles = 50_000
    product_cycles: Cycles = 40_000
    check_cycles: Cycles = 110_000
    hash_to_group_cycles: Cycles = 150_000
    pad_cycles: Cycles = 5_000
    lookup_cycles: Cycles = 1_000

    def measure(self, rng: np.random.Generator) -> Measurement:
        setting = TreeSetting(self.epsilon, self.specializations, self.utility, self.max_cells)
        cases = self._cases()
        training, test = cases.split(rng, self.test_share)
        model = grow(training, setting, rng)
        cell = int(pack(model.index.symptoms, test.symptoms[:1])[0])
        answer = fetch(model, cell, self.protocol, self.reuse_key)
        cost = CostRecord(
            local_cycles=None,
            # A cost record has no work after the download, so opening the answer counts here too.
            prepare_cycles=self._cycles(answer.client_operations),
            upload_bits=8 * answer.upload_bytes,
            edge_cycles=self._cycles(answer.server_operations),
            download_bits=8 * answer.download_bytes,
        )
        figures = {
            "accuracy": model.accuracy(test),
            "majority_accuracy": majority_accuracy(training, test),
            "epsilon": self.epsilon,
            "cells": model.index.cells,
        }
        return Measurement(cost, figures, (f"Trained on {cases.source}.", *cases.caveats))

    def _cycles(self, operations: Mapping[str, int]) -> float:
        counted = sum(count * getattr(self, f"{kind}_cycles") for kind, count in operations.items())
        return float(self.lookup_cycles + counted)

    def _cases(self) -> Cases:
        data = as_stored(self.data)
        files = [require(path).stat() for path in (data, self.domains) if isinstance(path, Path)]
        return _cached_cases(
            tuple((file.st_mtime_ns, file.st_size, file.st_ino) for file in files),
            data,
            labels=_hashable(self.labels),
            domains=self.domains,
            names=self.names and tuple(self.names),
            ignore=_hashable(self.ignore),
            encoding=self.encoding,
            decimal=self.decimal,
            skip=self.skip,
            skip_footer=self.skip_footer,
        )


def _hashable(columns: tuple[str, ...] | str) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


@lru_cache(maxsize=4)
def _cached_cases(file_versions: object, data: Path | None, **options: Any) -> Cases:
    """Read a table once for a whole sweep, and again if its files change."""
    return load_cases(data, **options)
