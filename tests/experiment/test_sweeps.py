"""Grids, statistics and the results folder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import SMALL, random_settings, run
from scipy import stats

import mecsim
from mecsim.experiment.storage.folder import locked

TABLES = ("runs", "summary", "devices", "types", "series", "shares")
QUICK = ("--set", "slots=20", "--set", "replications=2", "--jobs", 1, "--no-plots")
K5 = ROOT / "scenarios" / "k5.yaml"


@pytest.mark.parametrize(
    ("key", "given", "column"),
    [
        ("slot", ["1 ms", 0.002], [1e-3, 2e-3]),
        (
            "tasks.deadline",
            {"from": "500 us", "to": "1 ms", "step": "0.25 ms"},
            [5e-4, 7.5e-4, 1e-3],
        ),
        (
            "channel.mean_gain",
            {"from": "-90 dB", "to": "-110 dB", "count": 3},
            [1e-9, 1e-10, 1e-11],
        ),
        ("devices.max_power", {"from": "10 dBm", "to": "30 dBm", "step": "10 dB"}, [0.01, 0.1, 1]),
        ("privacy.tolerance", {"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3]),
        ("devices.count", {"from": 3, "to": 30, "count": 3, "scale": "log"}, [3, 9, 30]),
        (
            "tasks.size",
            {"from": "1 kB", "to": "100 kB", "count": 3, "scale": "log"},
            [8e3, 8e4, 8e5],
        ),
        ("seed", np.arange(2), [0, 1]),
        ("edge.late_jobs", ["discard", "finish"], ["discard", "finish"]),
        ("channel.gain_steps", [10, None], ["10", "null"]),
        ("devices.frequency_levels", [["1 GHz"]], ["[1000000000.0]"]),
        ("events.0.set.channel.mean_gain", ["-100 dB"], [1e-10]),
    ],
)
def test_swept_values_are_columns_in_si(key, given, column):
    events = [{"at": 0, "set": {"channel.mean_gain": 1}}]
    scenario = SMALL | {"slots": 2, "policies": ["greedy"], "events": events}
    runs = mecsim.sweep(scenario, {key: given}, jobs=1).runs
    is_text = isinstance(column[0], str)
    assert list(runs[key]) == (column if is_text else pytest.approx(column, rel=1e-12, abs=0))


def test_a_point_of_a_sweep_is_the_run_that_it_names(cli):
    grid = (
        "--vary",
        "privacy.k=2,5",
        "--vary",
        "channel.bandwidth={from: 1MHz, to: 2MHz, count: 2}",
    )
    assert cli("sweep", K5, *grid, *QUICK, "--out", "grid").status == 0
    cli(
        "run",
        K5,
        "--set",
        "privacy.k=2",
        "--set",
        "channel.bandwidth=2 MHz",
        *QUICK,
        "--out",
        "one",
    )
    swept, one = mecsim.read_results("grid").runs, mecsim.read_results("one").runs
    point = swept[(swept["privacy.k"] == 2) & (swept["channel.bandwidth"] == 2e6)]
    assert len(swept) == 4 * len(one)
    pd.testing.assert_frame_equal(point[one.columns].reset_index(drop=True), one, check_exact=True)


def test_a_policy_can_have_a_curve_of_its_own():
    policies = [
        "greedy",
        {"use": "pcosa", "sweep": {"tolerance": [0, 0.1], "strict": [True, False]}},
    ]
    results = run({"policies": policies, "sweep": {"privacy.k": [2, 3]}, "replications": 2})
    assert results.summary["policy"].value_counts().to_dict() == {"pcosa": 8, "greedy": 2}
    assert results.runs.query("policy == 'greedy'")["policies.pcosa.tolerance"].isna().all()
    assert len(results.differences("greedy")) == len(results.differences("pcosa")) == 8


def test_intervals_and_paired_differences_match_scipy():
    results = run({"replications": 4})
    greedy, pcosa = (
        rows.to_numpy() for _, rows in results.runs.groupby("policy")["cost_per_task_j"]
    )
    columns = ["cost_per_task_j_low", "cost_per_task_j_high"]
    expected = stats.ttest_1samp(pcosa, 0).confidence_interval()
    np.testing.assert_allclose(results.summary.loc[1, columns].astype(float), expected)
    paired = stats.ttest_rel(pcosa, greedy).confidence_interval()
    np.testing.assert_allclose(results.differences().loc[0, columns].astype(float), paired)


def test_one_replication_has_an_empty_interval(tmp_path):
    run(out=tmp_path, plots=False)
    summary = pd.read_csv(tmp_path / "summary.csv", keep_default_na=False)
    assert (summary["energy_per_task_j_low"] == "").all()


def test_results_are_the_same_in_memory_and_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = {"use": "pcosa", "label": "007", "sweep": {"strict": [True, False]}}
    settings = {"policies": [{"use": "greedy", "label": "NA"}, own], "replications": 2}
    settings["sweep"] = {"channel.gain_steps": [None, 10], "slot": ["1 ms"]}
    in_memory = run(settings)
    assert not list(tmp_path.iterdir())
    run(settings, out="saved", plots=False)
    for name in TABLES:
        ours, theirs = getattr(in_memory, name), getattr(mecsim.read_results("saved"), name)
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_the_resolved_scenario_runs_again_anywhere(cli, tmp_path):
    cli("examples", "source")
    policy = ("--set", "policies=[cover, source/examples/virtual_queues.py:VirtualQueues]")
    extra = (
        "--set",
        "channel.gain_steps=null",
        "--vary",
        "tasks.profiles.file=source/scenarios/usage.csv",
    )
    assert (
        cli("sweep", "source/scenarios/usage.yaml", *policy, *extra, *QUICK, "--out", "a").status
        == 0
    )
    shutil.rmtree("source")
    shutil.move("a", "moved")
    first = Path("moved/runs.csv").read_bytes()
    for out in (("--out", "again"), ("--out", "moved", "--overwrite")):
        assert cli("run", "moved/scenario.yaml", "--jobs", 1, "--no-plots", *out).status == 0
        assert Path(out[1], "runs.csv").read_bytes() == first


@pytest.mark.parametrize("seed", range(4))
def test_any_resolved_scenario_gives_the_same_runs(tmp_path, seed):
    run(random_settings(seed), out=tmp_path / "a", plots=False)
    run(base=tmp_path / "a/scenario.yaml", out=tmp_path / "b", plots=False)
    assert (tmp_path / "a/runs.csv").read_bytes() == (tmp_path / "b/runs.csv").read_bytes()


def test_nothing_of_the_users_is_overwritten(cli):
    assert "results/k5\n" in cli("run", K5, *QUICK, "--trace").out
    assert "results/k5-2\n" in cli("run", K5, *QUICK).out
    assert "results/k5-2\n" in cli("run", K5, *QUICK, "--resume").out
    assert cli("run", K5, *QUICK, "--out", "results/k5").status == 2
    opened = mecsim.read_results("results/k5")
    mine = [Path("results/k5/notes.txt"), Path("results/k5/trace/mine.parquet"), Path("runs.csv")]
    for path in mine:
        path.write_text("mine")
    manifest = json.loads(Path("results/k5/manifest.json").read_text())
    manifest["files"].append("../../runs.csv")
    Path("results/k5/manifest.json").write_text(json.dumps(manifest))
    assert cli("run", K5, *QUICK, "--overwrite").status == 0
    assert "did not write" in cli("run", K5, *QUICK, "--out", ".", "--overwrite").err
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert list(Path("results/k5/trace").iterdir()) == [mine[1]]
    with pytest.raises(mecsim.InputError, match="overwritten since"):
        _ = opened.devices


def test_two_scenarios_of_one_name_are_refused_before_either_runs(cli):
    Path("all").mkdir()
    Path("all/a.yaml").write_text("name: Trial\n")
    Path("all/b.yaml").write_text("name: trial\n")
    assert "share a results folder" in cli("run", "all", *QUICK, "--overwrite").err
    assert not Path("results").exists()


def test_two_commands_cannot_write_one_folder(cli, tmp_path):
    with locked(tmp_path):
        assert "another mecsim command" in cli("run", K5, *QUICK, "--out", ".", "--overwrite").err


def test_the_trace_adds_up(tmp_path):
    settings = random_settings(1) | {"policies": ["greedy", "cover"], "replications": 2}
    runs = run(settings, out=tmp_path, trace=True, plots=False).runs
    tasks, fakes = pd.read_parquet(tmp_path / "trace"), pd.read_parquet(tmp_path / "trace/_fakes")
    assert list(tasks.groupby("run").size()) == list(runs["tasks"])
    energy = pd.concat([tasks, fakes]).groupby("run")["energy_j"].sum()
    np.testing.assert_allclose(energy, runs["energy_per_task_j"] * runs["tasks"])
    late = (tasks["outcome"] == "late").groupby(tasks["run"]).mean()
    np.testing.assert_allclose(late, runs["late_rate"])


def test_reading_imports_no_plugin_and_refuses_what_it_cannot_read(tmp_path):
    run(out=tmp_path, plots=False)
    check = (
        "import sys, mecsim; mecsim.read_results('.'); sys.exit('mecsim.policies' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check], cwd=tmp_path).returncode == 0
    for text, said in (('{"format_version": 99}', "newer mecsim"), ("[", "damaged")):
        (tmp_path / "manifest.json").write_text(text)
        with pytest.raises(mecsim.InputError, match=said):
            mecsim.read_results(tmp_path)


def test_keys_can_vary_one_at_a_time():
    sweep = {"slots": [5, 3, 7], "devices.count": [6, 8]}
    runs = run({"sweep": sweep, "one_at_a_time": True, "policies": ["greedy"]}).runs
    assert runs[list(sweep)].to_numpy().tolist() == [[5, 6], [3, 6], [7, 6], [5, 8]]
