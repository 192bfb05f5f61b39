"""A results folder and both kinds of model, as release 0.1.0 wrote them from synthetic data."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

import mecsim
from mecsim.diagnosis import Model, query

RELEASED = ROOT / "tests" / "fixtures" / "released-0.1.0"
RESULTS = RELEASED / "results"
TABLES = ["runs", "summary", "differences", "devices", "types", "series", "shares"]


@pytest.fixture(scope="module")
def run_again(tmp_path_factory):
    out = tmp_path_factory.mktemp("again") / "results"
    return mecsim.run(RESULTS / "scenario.yaml", out=out, trace=True, plots=False)


def written(folder, name):
    path = folder / f"{name}.csv"
    table = pd.read_csv(path, dtype={"user": str}, keep_default_na=False, na_values=[""])
    return table.replace({"user": {"'=4": "=4"}})


def assert_holds(table, released):
    """Columns may be added, but every released one keeps its values."""
    assert len(released) > 0
    numbers = dict.fromkeys(released.select_dtypes("number"), float)
    pd.testing.assert_frame_equal(
        table[released.columns].astype(numbers),
        released.astype(numbers),
        check_dtype=False,
        rtol=1e-9,
        atol=1e-18,
    )


@pytest.mark.parametrize("name", TABLES)
def test_the_folder_opens_whole(name):
    table = getattr(mecsim.read_results(RESULTS), name)
    assert_holds(table() if callable(table) else table, written(RESULTS, name))


def test_the_folder_keeps_its_name_notes_and_scenario():
    results = mecsim.read_results(RESULTS)
    assert (results.name, results.scenario["edge"]["cores"]) == ("clinic", 2)
    assert "checkup: Trained on patients.csv." in results.notes


def test_the_folder_can_be_plotted(cli):
    shutil.copytree(RESULTS, "stored")
    done = cli("plot", "stored", "--x", "channel.bandwidth", "--y", "energy_per_task_j")
    assert done.status == 0
    assert list(Path("stored/figures").glob("*.png"))


@pytest.mark.parametrize("name", TABLES)
def test_its_scenario_gives_every_released_column_and_value(run_again, name):
    assert_holds(written(run_again.folder, name), written(RESULTS, name))


@pytest.mark.parametrize("part", ["trace", "trace/_fakes"])
def test_its_scenario_gives_the_released_trace(run_again, part):
    now, then = (pd.read_parquet(folder / part) for folder in (run_again.folder, RESULTS))
    labels = dict.fromkeys(then.select_dtypes(exclude="number"), str)
    assert_holds(now.astype(labels), then.astype(labels))


def test_the_diagnosis_model_gives_the_same_tree_and_answers():
    model = Model.load(RELEASED / "diagnosis.json")
    assert str(model) == (RELEASED / "tree.txt").read_text("utf-8")
    for row in pd.read_csv(RELEASED / "answers.csv").to_dict("records"):
        diagnosis = {name: row.pop(name) for name in ("flu", "pneumonia")}
        assert model.lookup(row) == diagnosis
    assert query(model, row).diagnosis == diagnosis


def test_the_projection_model_gives_the_same_uploads(cli):
    model, rows = RELEASED / "projection.npz", RELEASED / "sensors.csv"
    assert (
        cli("projection", "apply", model, rows, "--keep", "activity", "--out", "y.csv").status == 0
    )
    assert_holds(pd.read_csv("y.csv"), pd.read_csv(RELEASED / "uploads.csv"))
