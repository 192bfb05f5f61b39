"""From Python, a DataFrame works wherever a scenario takes a table."""

import numpy as np
import pandas as pd
import pytest

import mecsim
from mecsim.projection import synthetic_data

pytestmark = pytest.mark.filterwarnings("ignore::mecsim.MecsimWarning")

LOG = pd.DataFrame({"user": [*"aabb"], "task": ["maps", "mail"] * 2, "count": [1, 3, 5, 2]})
QUICK = {"slots": 20, "replications": 1, "policies": ["greedy"], "metrics": []}
FILE = "tasks.profiles.file"


def run_and_again(scenario, folder, **options):
    """Run a scenario, and check that the one saved with its results gives the same."""
    runs = mecsim.run(scenario, out=folder, plots=False, **options).runs
    pd.testing.assert_frame_equal(mecsim.run(folder / "scenario.yaml").runs, runs)
    return runs


def test_a_frame_gives_its_files_results_in_workers_and_from_the_folder(tmp_path):
    LOG.to_csv(tmp_path / "log.csv")
    frame = LOG.copy()
    scenario = mecsim.load(QUICK, {FILE: frame})
    frame["count"] = 1  # too late to matter
    sweep = {"sweep.channel.bandwidth": ["1 MHz", "2 MHz"]}
    from_file = mecsim.run(mecsim.load(QUICK, {FILE: tmp_path / "log.csv"} | sweep)).runs
    runs = run_and_again(mecsim.load(scenario.model_dump(), sweep), tmp_path / "out", jobs=2)
    pd.testing.assert_frame_equal(runs, from_file)


def test_frames_can_be_swept(tmp_path):
    scenario = mecsim.load(QUICK, {f"sweep.{FILE}": [LOG, LOG[:2]]})
    assert run_and_again(scenario, tmp_path / "out")["tasks"].tolist() == [40, 20]


def test_resuming_notices_another_frame(tmp_path):
    options = {"out": tmp_path / "out", "plots": False, "resume": True}
    for _ in range(2):
        mecsim.run(mecsim.load(QUICK, {FILE: LOG.copy()}), **options)
    with pytest.raises(mecsim.InputError, match="tasks"):
        mecsim.run(mecsim.load(QUICK, {FILE: LOG[:3]}), **options)


def test_workloads_take_frames(tmp_path):
    data = synthetic_data(people=3, windows=12, features=7)
    sensors = pd.DataFrame(data.features).assign(activity=data.intended, subject=data.sensitive)
    cases = pd.DataFrame({"age": np.arange(60) % 20, "flu": np.arange(60) % 20 > 9})
    types = {
        "checkup": {"workload": "diagnosis", "data": cases, "labels": "flu", "protocol": "plain"},
        "activity": {"workload": "projection", "data": sensors, "method": "lda"},
    }
    runs = run_and_again(QUICK | {"tasks": {"types": types}}, tmp_path / "out")
    assert runs["type.activity.sensitive_chance"].item() == pytest.approx(1 / 3)


def test_a_bad_frame_is_refused_by_row():
    with pytest.raises(mecsim.InputError, match="DataFrame, row 2, column 'count'"):
        mecsim.run(mecsim.load(QUICK, {FILE: LOG.assign(count=[1, -1, 1, 1])}))


def test_taking_only_some_of_a_files_users_is_told():
    with pytest.warns(mecsim.MecsimWarning, match="first 1 of the 2 users"):
        mecsim.run(mecsim.load(QUICK, {FILE: LOG, "devices.count": 1}))
