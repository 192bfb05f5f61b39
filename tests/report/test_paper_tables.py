"""Comparisons and tables: right against SciPy, and safe to paste."""

import csv
import io
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recording import run
from releases.test_stored_results import STORED
from scipy import stats

import mecsim
from mecsim.experiment.analysis.comparison import holm
from mecsim.experiment.analysis.intervals import estimate
from mecsim.report.deadlines import whole_deadline_note
from mecsim.report.tables.terminal import print_results

POLICIES = ["greedy", "pcosa", "cover"]
LABELS = ["[a]_b&c", "*50% #1 $x$", r"\input{no}~^", '<|>"--`', "=1+1", "θ ≤ 2 µs é"]


@pytest.fixture(scope="module")
def swept():
    return run({"policies": POLICIES, "replications": 4, "sweep": {"privacy.k": [2, 3]}})


def test_every_pair_agrees_with_scipy(swept):
    metrics = ["energy_per_task_j", "fake_rate"]
    table = swept.compare(metrics=metrics)
    assert set(zip(table["reference"], table["policy"], strict=True)) == {
        *combinations(POLICIES, 2)
    }
    assert len(table) == 12
    for row in table.to_dict("records"):
        at = swept.runs[swept.runs["privacy.k"] == row["privacy.k"]]
        pair = (
            at.loc[at["policy"] == row[role], row["metric"]] for role in ("policy", "reference")
        )
        test = stats.ttest_rel(*(values.to_numpy() for values in pair))
        assert row["p_value"] == pytest.approx(test.pvalue)
        np.testing.assert_allclose([row["low"], row["high"]], test.confidence_interval())
        together = test.confidence_interval(1 - 0.05 / 12)
        np.testing.assert_allclose([row["low_adjusted"], row["high_adjusted"]], together)
    np.testing.assert_array_equal(table["p_adjusted"], holm(table["p_value"].to_numpy()))


@pytest.mark.parametrize("seed", range(5))
def test_holm_rejects_what_the_step_down_procedure_does(seed):
    p_values = np.random.default_rng(seed).random(9) ** 3
    adjusted = holm(np.append(p_values, np.nan))
    assert np.isnan(adjusted[-1])
    for alpha in (0.01, 0.05, 0.3, 0.9):
        left = sorted(p_values)
        while left and left[0] <= alpha / len(left):
            left.pop(0)
        np.testing.assert_array_equal(adjusted[:-1] > alpha, np.isin(p_values, left))


def test_a_reference_and_a_choice_of_points_narrow_the_family(swept):
    table = swept.compare("pcosa", "cost_per_task_j", where={"privacy.k": 3})
    assert table[["policy", "reference"]].values.tolist() == [
        ["greedy", "pcosa"],
        ["cover", "pcosa"],
    ]
    assert table["p_adjusted"].min() == pytest.approx(2 * table["p_value"].min())
    with pytest.raises(mecsim.InputError, match="Did you mean 'pcosa'"):
        swept.compare("pcsoa")


def test_what_cannot_be_tested_has_no_p_value():
    twins = ["greedy", {"use": "greedy", "label": "twin"}]
    assert run({"policies": twins, "replications": 3}).compare()["p_value"].isna().all()
    assert run().compare()["p_adjusted"].isna().all()
    with pytest.raises(mecsim.InputError, match="needs two policies"):
        run({"policies": ["greedy"]}).compare()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((102.46, 0.17), "102.5 ±0.2"),
        ((102.46, 0.0001), "102"),
        ((2.3317, 0.012), "2.33 ±0.01"),
        ((7.778, 0.021, 1, 0, 100), "7.78 ±0.02"),
        ((99.2, 2.2, 0, 0, 100), "99 [97, 100]"),
        ((0.4, 1.1, 1, 0, 100), "0.4 [0.0, 1.5]"),
        ((0.02, np.nan, 1, 0, 100), "0.02"),
        ((-0.001, 3), "0.00 ±3.00"),
        ((2e-9, 3e-10), "2e-09 ±3e-10"),
        ((np.nan, np.nan), "–"),
    ],
)
def test_digits(arguments, text):
    assert str(estimate(*arguments)) == text


def test_no_interval_reads_as_zero_or_leaves_a_shares_range():
    rng = np.random.default_rng(0)
    for mean, half in zip(
        100 * rng.beta(0.2, 0.2, 3000), 10 ** rng.uniform(-5, 2, 3000), strict=True
    ):
        cell = estimate(mean, half, int(rng.integers(2)), 0, 100)
        if cell.half:
            assert 0 < float(cell.half) <= min(float(cell.mean), 100 - float(cell.mean)) + 1e-9
        elif cell.low:
            assert 0 <= float(cell.low) <= float(cell.mean) <= float(cell.high) <= 100


def scorer(**scores):
    class Scorer(mecsim.Observer):
        def observe(self, uploads):
            pass

        def result(self):
            return {f"reid_{name}": score for name, score in scores.items()}

    return Scorer


@pytest.mark.parametrize(("score", "starred"), [(0.319, False), (0.321, True)])
def test_seven_observers_fit_and_a_star_needs_more_than_chance(capsys, monkeypatch, score, starred):
    # With the default 50 devices, 1/5 + 3·√(0.2·0.8/100) = 0.32.
    weaker = dict.fromkeys(["frequency", "linking", "sequence", "length", "places", "learned"], 0.2)
    scenario = {"slots": 20, "replications": 2, "metrics": [scorer(timing=score, **weaker)]}
    monkeypatch.setenv("COLUMNS", "80")
    print_results(run(base=scenario))
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 80
    assert re.search(r"greedy +32(\*?) +timing +20\n", out)[1] == "*" * starred
    assert re.search(r"greedy +32( +20){6}\n", out)


def test_the_note_names_the_policies_that_use_their_whole_deadline():
    policies = {"policies": ["greedy", "fastest", "cover"], "devices.count": 40}
    types = {"tasks.types": {"a": {"deadline": "0.6 ms"}, "b": {}}}
    for more in ({}, types, {"sweep": {"tasks.deadline": ["0.7 ms", "1 ms"]}}):
        assert whole_deadline_note(run(policies | more)).startswith("Under greedy, cover, devices")
    assert whole_deadline_note(run({"policies": ["fastest"]})) == ""


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    policies = [{"use": "pcosa", "label": label, "k": 2 + n % 3} for n, label in enumerate(LABELS)]
    run({"policies": policies, "replications": 3, "slots": 60}, out=folder, plots=False)
    return folder


def test_a_table_holds_the_summary_and_labels_stay_text(cli, labelled):
    printed = cli("table", labelled, "--format", "csv").out
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(printed)) for cell in row)
    table, summary = pd.read_csv(io.StringIO(printed)), mecsim.read_results(labelled).summary
    np.testing.assert_allclose(table["energy (µJ)"], summary["energy_per_task_j"] * 1e6, rtol=5e-3)
    lines = cli("table", labelled).out.splitlines()[2 : 2 + len(LABELS)]
    cells = [re.split(r"(?<!\\)\|", line)[1].strip() for line in lines]
    assert [re.sub(r"\\(.)", r"\1", cell) for cell in cells] == LABELS
    assert not any(re.search(r"[*_<$`\[]", re.sub(r"\\.", "", cell)) for cell in cells)
    assert "Did you mean 'drop_rate'?" in cli("table", labelled, "--metric", "drop_rte").err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_with_no_package(cli, labelled):
    tables = [
        cli(command, folder, "--format", "latex").out
        for command in ("table", "compare")
        for folder in (labelled, STORED)
    ]
    body = "\n".join(tables)
    Path("t.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}", encoding="utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "t.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in Path("t.log").read_text(errors="replace")


def test_a_stored_folder_works_with_each_command(cli):
    shown = cli("compare", STORED, "--reference", "cover", "--metric", "energy_per_task_j").out
    assert re.search(r"-100 dB +greedy +cover k=3 +-?[\d.]+ ±", shown)
    exported = pd.read_csv(io.StringIO(cli("compare", STORED, "--format", "csv").out))
    np.testing.assert_allclose(
        exported["p_value"], mecsim.read_results(STORED).compare()["p_value"]
    )
    devices = pd.read_csv(STORED / "devices.csv")
    own = devices[(devices["policy"] == "greedy") & (devices["channel.mean_gain"] > 5e-10)]
    costs = [rows.to_numpy() for _, rows in own.groupby("replication")["cost_per_task_j"]]
    jain = np.mean([x.sum() ** 2 / (len(x) * (x**2).sum()) for x in costs])
    where = ("--where", "policy=greedy", "--where", "channel.mean_gain=-90 dB")
    printed = cli("table", STORED, "--metric", "fairness", *where, "--format", "csv").out
    assert pd.read_csv(io.StringIO(printed))["fairness"].item() == pytest.approx(jain, abs=0.006)


def test_a_cost_says_what_it_holds_besides_energy(capsys):
    def note(settings):
        results = run({"policies": ["greedy"], "metrics": []} | settings)
        print_results(results)
        return " ".join(capsys.readouterr().out.split()), results.summary.iloc[0]

    text, row = note({"tasks.drop_cost": "2 mJ"})
    share = 100 * 2e-3 * row["drop_rate"] / row["cost_per_task_j"]
    assert "penalty of 2 mJ for each task" in text
    assert f"as much as {share:.3g}% of it" in text
    assert "a penalty for each" in note({"sweep": {"tasks.drop_cost": ["1 mJ", "2 mJ"]}})[0]
    assert "Cost is" not in note({"tasks.deadline": "1 ms"})[0]
    text, _ = note({"tasks.deadline": "1 ms", "tasks.latency_weight": 1})
    assert "Cost is energy plus a price on latency" in text


def test_a_sweep_tells_late_from_dropped_and_names_the_winner():
    busy = {"edge": {"cores": 1, "frequency": "8 GHz"}, "sweep": {"privacy.k": [2, 3]}}
    results = run(busy | {"policies": ["greedy"], "metrics": ["length", "timing"], "slots": 30})
    header, first = (line.split() for line in repr(results).splitlines()[1:3])
    assert {"dropped", "late", "by", "named"} <= set(header)
    assert "timing" in first
    assert "late" not in repr(run({"policies": ["greedy"]})).replace("latency", "")


@pytest.mark.parametrize(
    ("form", "cell"), [("latex", "${>}300$"), ("markdown", r"\> 300"), ("csv", "300,True")]
)
def test_a_lower_bound_is_marked_in_every_format(cli, tmp_path, form, cell):
    run({"policies": ["local"]}, out=tmp_path / "out", plots=False)
    assert cell in cli("table", tmp_path / "out", "--metrics", "watch_s", "--format", form).out


def test_runs_that_were_too_short_are_not_lost_in_silence(cli, tmp_path):
    settings = {
        "policies": ["local", "greedy", "offload"],
        "replications": 3,
        "metrics": ["linking"],
    }
    run(settings, out=tmp_path, plots=False)
    asked = tmp_path, "--metric", "watch_s"
    assert "local,300,300,,True" in cli("table", *asked, "--format", "csv").out
    assert "too short" in " ".join(cli("compare", *asked).out.split())
    assert "too short" in cli("compare", *asked, "--reference", "local").err
