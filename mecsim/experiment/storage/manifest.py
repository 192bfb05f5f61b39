"""`manifest.json`, and reading a results folder by it. Reading imports no plug-in."""

import json
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import csv
from pydantic import BaseModel, ValidationError

from mecsim.errors import InputError
from mecsim.experiment.analysis.glossary import Axis
from mecsim.experiment.storage.results import Results
from mecsim.experiment.storage.table_names import ALWAYS, TEXT_COLUMNS
from mecsim.experiment.storage.trace_files import TraceFiles
from mecsim.model.plugins.column import Column
from mecsim.outputs import as_typed, write_text

FORMAT_VERSION = 1
FILE_NAME = "manifest.json"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    created: str
    versions: dict[str, str]
    inputs: dict[str, str]  # the SHA-256 of each input file and plug-in
    axes: dict[str, Axis]
    columns: dict[str, Column] = {}  # as the metrics declare them
    trace: bool
    runs: int
    finished: int = 0  # the runs that the tables hold
    notes: list[str]
    warnings: list[str] = []
    files: list[str] = []  # what mecsim wrote, and so what it may remove
    scenario: dict[str, Any]

    def save(self, folder: Path) -> None:
        write_text(folder / FILE_NAME, self.model_dump_json(indent=2) + "\n")


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder}: this is not a results folder. It has no {FILE_NAME}.")
    try:
        document = json.loads(path.read_bytes())
        if (version := document["format_version"]) <= FORMAT_VERSION:
            return Manifest.model_validate(document)
    except (ValueError, KeyError, TypeError, ValidationError):
        raise InputError(f"{path}: this is not a manifest of mecsim's, or it is damaged.") from None
    raise InputError(f"{path}: format {version} needs a newer mecsim than this one.")


def read_results(folder: str | PathLike[str]) -> Results:
    """Open a results folder."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    if not manifest.finished:
        raise InputError(f"{folder}: the experiment is unfinished. Run it again with --resume.")
    return results_in(folder, manifest)


def results_in(folder: Path, manifest: Manifest) -> Results:
    read = partial(_read_table, folder.resolve(), manifest.created, manifest.axes)
    return Results(
        manifest.scenario,
        manifest.axes,
        manifest.notes,
        manifest.warnings,
        folder,
        read,
        manifest.columns,
        partial(_open_trace, folder.resolve(), manifest.created),
    )


def _unchanged_manifest(folder: Path, created: str) -> Manifest:
    if (manifest := read_manifest(folder)).created != created:
        raise InputError(f"{folder}: these results have been overwritten since they were opened.")
    return manifest


def _open_trace(folder: Path, created: str, fakes: bool) -> TraceFiles:
    return TraceFiles.of(folder, _unchanged_manifest(folder, created).runs, fakes=fakes)


def _read_table(folder: Path, created: str, axes: Mapping[str, Axis], name: str) -> pd.DataFrame:
    manifest, path = _unchanged_manifest(folder, created), folder / f"{name}.csv"
    if name not in ALWAYS and path.name not in manifest.files:
        return pd.DataFrame(columns=[*axes, "policy", "replication"])
    text = [*TEXT_COLUMNS, *(key for key, axis in axes.items() if axis.kind == "text")]
    # Unlike pandas' own reader, Arrow's gives every float back exactly.
    conversion = csv.ConvertOptions(
        column_types=dict.fromkeys(text, "string"), null_values=[""], strings_can_be_null=True
    )
    try:
        arrow = csv.read_csv(path, None, csv.ParseOptions(newlines_in_values=True), conversion)
        table: pd.DataFrame = arrow.to_pandas().rename(columns=as_typed)
        if not {*axes, "policy", "replication"} <= set(table):
            raise ValueError("its columns have been changed")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {error}.") from None
    for column in set(text) & set(table):
        table[column] = table[column].map(as_typed, na_action="ignore")
    return table
