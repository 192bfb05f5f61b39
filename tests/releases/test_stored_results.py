"""A results folder as format 1 wrote it. It must open, whole, in every later release."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import mecsim

STORED = Path(__file__).parents[1] / "fixtures" / "results-v1"


@pytest.mark.parametrize("table", ["runs", "summary", "devices", "types", "series", "shares"])
def test_every_table_opens(table):
    written = pd.read_csv(STORED / f"{table}.csv")
    opened = getattr(mecsim.read_results(STORED), table)[written.columns]
    assert len(opened) == len(written) > 0
    numbers = written.select_dtypes("number").columns
    pd.testing.assert_frame_equal(opened[numbers].astype(float), written[numbers].astype(float))
    assert list(opened["policy"]) == [name.removeprefix("'") for name in written["policy"]]


def test_it_can_be_plotted(cli):
    shutil.copytree(STORED, "stored")
    assert cli("plot", "stored").status == 0
    assert Path("stored/figures/tradeoff.png").exists()


def test_its_scenario_and_plug_in_still_run():
    stored = mecsim.read_results(STORED).runs
    again = mecsim.run(STORED / "scenario.yaml").runs
    assert set(stored.columns) <= set(again.columns)
    # A better grouping may change the other policies' figures, but nothing changes greedy's.
    greedy = stored["policy"] == "greedy"
    pd.testing.assert_frame_equal(again.loc[greedy, stored.columns], stored[greedy])
