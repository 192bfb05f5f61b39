"""Opening a trace: of a sweep, of an older release, of both at once, and of none."""

import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from recording import run

import mecsim
from mecsim.engine.accounting.trace_columns import FAKE_COLUMNS, TASK_COLUMNS

RELEASED = ROOT / "tests" / "fixtures" / "released-d0c03d7" / "results"
SWEEP = {
    "slots": 6,
    "metrics": [],
    "policies": ["greedy", {"use": "cover", "sweep": {"hide_length": [False, True]}}],
    "sweep": {"slot": ["1 ms", "2 ms"], "devices.count": [3], "channel.fading": ["none", "rician"]},
}
KEYS = {"swept.slot": "slot", "devices.count": "devices.count", "channel.fading": "channel.fading"}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return run(SWEEP, out=tmp_path_factory.mktemp("swept"), trace=True, plots=False)


def assert_keys_are_the_runs(rows, runs):
    for column, key in (KEYS | {runs.columns[3]: runs.columns[3]}).items():
        expected = runs[key][rows["run"]].reset_index(drop=True)
        given = rows[column].astype(expected.dtype)
        pd.testing.assert_series_equal(given, expected, check_names=False)


def test_swept_keys_follow_the_columns_and_take_a_prefix_where_they_collide(swept):
    option = list(swept.axes)[3]
    without_variants = [name for name in TASK_COLUMNS if name not in ("variant", "quality")]
    assert list(swept.trace) == [*without_variants, *KEYS, option]
    assert list(swept.fakes) == [*FAKE_COLUMNS, *KEYS, option]
    assert swept.trace[["devices.count", option]].dtypes.tolist() == ["int64", "boolean"]
    assert swept.trace["time_s"].equals(swept.trace["slot"] * swept.trace["swept.slot"])
    assert_keys_are_the_runs(pd.read_parquet(swept.folder / "trace"), swept.runs)
    assert_keys_are_the_runs(swept.trace, swept.runs)


def test_the_keys_are_right_where_a_run_is_missing(swept, tmp_path):
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    (folder / "trace" / "run-000000.parquet").unlink()
    header, _, *rest = (folder / "runs.csv").read_text().splitlines(keepends=True)
    (folder / "runs.csv").write_text("".join([header, *rest]))
    rows = mecsim.read_results(folder).trace
    assert_keys_are_the_runs(rows, swept.runs)
    assert rows["devices.count"].dtype == "int64"


def test_a_released_trace_opens_and_gains_its_swept_keys():
    results, stored = mecsim.read_results(RELEASED), pd.read_parquet(RELEASED / "trace")
    pd.testing.assert_frame_equal(results.trace[list(stored)], stored)
    tasks = results.trace.groupby(["channel.bandwidth", "policy"], observed=True).size()
    assert dict(tasks) == dict(results.runs.groupby(["channel.bandwidth", "policy"])["tasks"].sum())
    assert len(results.fakes) == len(pd.read_parquet(RELEASED / "trace" / "_fakes")) > 0


def test_files_of_two_releases_open_as_one(swept, tmp_path):
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    released = pq.read_schema(RELEASED / "trace" / "run-000000.parquet")
    first = folder / "trace" / "run-000000.parquet"
    pq.write_table(pq.read_table(first, columns=released.names).cast(released), first)
    rows = mecsim.read_results(folder).trace
    assert list(rows) == list(swept.trace)
    assert rows["time_s"].isna().equals(rows["run"] == 0)
    assert_keys_are_the_runs(rows, swept.runs)


@pytest.mark.parametrize("saved", [False, True])
def test_without_a_trace_it_says_how_to_get_one(tmp_path, saved):
    results = run({"slots": 5, "metrics": []}, out=tmp_path if saved else None, plots=False)
    for table in ("trace", "fakes"):
        with pytest.raises(mecsim.InputError, match=r"no trace.*--trace"):
            getattr(results, table)


def test_a_damaged_file_is_named(swept, tmp_path):
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    (folder / "trace" / "run-000002.parquet").write_text("not Parquet")
    with pytest.raises(mecsim.InputError, match=r"run-000002\.parquet: cannot be read"):
        _ = mecsim.read_results(folder).trace
