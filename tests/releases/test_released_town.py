"""A city's results folder with its plug-ins, as release d0c03d7 wrote it from synthetic data."""

import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

import mecsim
from releases.test_released_files import assert_holds, written

RESULTS = ROOT / "tests" / "fixtures" / "released-d0c03d7" / "results"
TABLES = sorted(path.stem for path in RESULTS.glob("*.csv"))


@pytest.fixture(scope="module")
def run_again(tmp_path_factory):
    out = tmp_path_factory.mktemp("again") / "results"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mecsim.MecsimWarning)
        return mecsim.run(RESULTS / "scenario.yaml", out=out, trace=True, plots=False)


@pytest.mark.parametrize("name", TABLES)
def test_the_folder_opens_whole(name):
    table = getattr(mecsim.read_results(RESULTS), name)
    assert_holds(table() if callable(table) else table, written(RESULTS, name))


def test_the_folder_keeps_its_warnings_and_the_titles_of_its_metrics(cli):
    results = mecsim.read_results(RESULTS)
    assert any("the orbits start at random" in text for text in results.warnings)
    assert "Slack" in cli("table", RESULTS, "--metric", "slack_s").out
    assert "unison" in cli("compare", RESULTS).out


def test_the_folder_can_be_plotted(cli):
    shutil.copytree(RESULTS, "stored")
    assert cli("plot", "stored", "--x", "channel.bandwidth", "--y", "slack_s").status == 0
    assert list(Path("stored/figures").glob("*.png"))
    assert mecsim.plot.map(mecsim.read_results(RESULTS)).collections


@pytest.mark.parametrize("name", TABLES)
def test_its_scenario_gives_every_released_column_and_value(run_again, name):
    assert_holds(written(run_again.folder, name), written(RESULTS, name))


@pytest.mark.parametrize("part", ["trace", "trace/_fakes"])
def test_its_scenario_gives_the_released_trace(run_again, part):
    now, then = (pd.read_parquet(folder / part) for folder in (run_again.folder, RESULTS))
    labels = dict.fromkeys(then.select_dtypes(exclude="number"), str)
    assert_holds(now.astype(labels), then.astype(labels))
