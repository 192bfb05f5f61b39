"""The terminal, the figures and the page."""

import csv
import os
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import ROOT
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from recording import run

import mecsim
from mecsim.report.figures.tradeoff import pareto_front

NAMES = ["<b>", "=1+1", "$x$", "../a", "视频", "[bold]", "_x", "$\\frac$"]


@pytest.fixture(scope="module")
def grid():
    sweep = {"privacy.k": [2, 3, 5], "channel.bandwidth": ["1 MHz", "2 MHz"]}
    return run({"sweep": sweep, "replications": 3, "policies": ["greedy", "pcosa", "cover"]})


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.mark.parametrize("name", ["k5", "outage"])
def test_the_table_fits_80_columns_unbroken(cli, name):
    quick = ("--set", "slots=7500", "--set", "devices.count=5", "--jobs", 1, "--no-plots")
    result = cli("run", ROOT / "scenarios" / f"{name}.yaml", *quick)
    assert result.err == ""
    assert max(map(len, result.out.splitlines())) <= 80
    service, privacy, _ = (line for line in result.out.splitlines() if line.startswith("cover"))
    assert len(re.findall(r"[\d.]+ (±[\d.]+|\[.*?\])", service)) == (5 if name == "k5" else 6)
    assert " 20 " in privacy


def test_a_metric_is_drawn_in_its_units_with_its_band(grid, ax):
    where = {"channel.bandwidth": "2 MHz", "policy": "cover"}
    assert mecsim.plot.metric(grid, "privacy.k", "energy_per_task_j", ax, where=where) is ax
    rows = grid.summary.query("policy == 'cover' and `channel.bandwidth` == 2e6")
    assert ax.get_ylabel() == "Energy per task (µJ)"
    np.testing.assert_allclose(
        ax.lines[0].get_xydata().T, [[2, 3, 5], rows.energy_per_task_j * 1e6]
    )
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(rows.energy_per_task_j_high.max() * 1e6)


def test_a_heat_map_holds_the_means(grid, ax):
    mecsim.plot.heatmap(grid, value="drop_rate", ax=ax, where={"policy": "pcosa"})
    means = grid.summary.query("policy == 'pcosa'")["drop_rate"].to_numpy().reshape(3, 2)
    np.testing.assert_allclose(ax.images[0].get_array(), 100 * means.T)
    assert (ax.get_title(), ax.get_ylabel()) == ("pcosa", "Bandwidth (MHz)")


def test_labels_cover_nothing_and_colours_do_not_move(grid, ax):
    mecsim.plot.tradeoff(grid, ax=ax, where={"channel.bandwidth": 1e6})
    ax.figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(boxes) >= 7
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.count_contains(box.corners()) == 4 for box in boxes)
    alone = mecsim.plot.metric(run({"policies": ["cover"]}), ax=Figure().subplots())
    assert same_color(alone.lines[0].get_color(), ax.get_legend().legend_handles[2].get_color())


@pytest.mark.parametrize("seed", range(5))
def test_the_pareto_front_is_the_undominated_points(seed):
    points = np.random.default_rng(seed).integers(0, 8, (20, 2))
    beaten = [((points <= p).all(axis=1) & (points < p).any(axis=1)).any() for p in points]
    np.testing.assert_array_equal(
        pareto_front(points), np.unique(points[~np.array(beaten)], axis=0)
    )


def test_plot_draws_from_saved_results_in_each_format(cli):
    run({"sweep": {"privacy.k": [2, 3], "slot": [1e-3, 2e-3]}}, out="out", plots=False)
    for suffix, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
        path = cli("plot", "out", "--x", "slot", "--y", "reid_linking", "--format", suffix).out
        assert Path(path.strip()).read_bytes().startswith(start)
    assert "by-slot-and-privacy.k" in cli("plot", "out", "--x", "slot", "--y", "privacy.k").out
    assert "Did you mean 'drop_rate'?" in cli("plot", "out", "--y", "drop_rte").err
    assert "Did you mean 'privacy.k'?" in cli("plot", "out", "--x", "privacy_k").err
    assert "no run has slot" in cli("plot", "out", "--where", "slot=3 ms").err
    assert cli("plot", "nowhere").status == 2


@pytest.fixture
def odd_names(cli, tmp_path, request):
    names = getattr(request, "param", NAMES)
    scenario = {
        "name": "../<b>$x$",
        "description": "<script>document.title = 'ran'</script>",
        "slots": 50,
        "replications": 2,
        "devices": {"classes": {name: {"count": 1} for name in NAMES}},
        "tasks": {"types": {name: {} for name in NAMES}},
        "policies": [
            {"use": "pcosa" if "$" in name else "greedy", "label": name} for name in names
        ],
    }
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(scenario, sort_keys=False))
    result = cli("run", "s.yaml", "--jobs", 1)
    assert result.status == 0
    (folder,) = (tmp_path / "results").iterdir()
    return folder, result.out


def test_names_stay_text(cli, tmp_path, odd_names):
    folder, printed = odd_names
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "s.yaml"]
    cli("plot", folder, "--format", "svg")
    drawn = (folder / "figures" / "tradeoff.svg").read_text(encoding="utf-8")
    for name in NAMES:
        assert f"\n{name} " in printed
        assert f">{name.replace('<', '&lt;').replace('>', '&gt;')}</text>" in drawn
    for path in folder.glob("*.csv"):
        with path.open(encoding="utf-8") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    results = mecsim.read_results(folder)
    for column in (results.runs["policy"], results.types["type"], results.devices["class"]):
        assert list(column.unique()) == NAMES
    for html in ((folder / "report.html").read_text(encoding="utf-8"), results._repr_html_()):
        assert not re.search(r"<b>|<script|https?:", html)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("odd_names", [["视频"]], indirect=True)
def test_the_page_opens_alone_in_chromium(tmp_path, odd_names):
    page = shutil.copy(odd_names[0] / "report.html", tmp_path / "alone.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/c",
    ]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, timeout=120
    ).stdout.decode()
    assert "<title>../&lt;b&gt;$x$ · mecsim</title>" in dom
    assert '<td class="label">视频</td>' in dom
    assert (
        dom.count('src="data:image/png;base64,iVBOR')
        == len(list(odd_names[0].glob("figures/*")))
        >= 5
    )
    assert "max_frequency: 2000000000.0" in dom


def test_a_picture_of_a_workloads_score_carries_its_notes(ax):
    class MadeUp(mecsim.Workload):
        def measure(self, rng):
            cost = mecsim.CostRecord(local_cycles=1e6, upload_bits=1e3, edge_cycles=1e6)
            return mecsim.Measurement(cost, {"quality": 0.5}, notes=["Synthetic data."])

    results = run({"tasks": {"types": {"a.b": {"workload": MadeUp}}}, "policies": ["greedy"]})
    assert not mecsim.plot.metric(results, ax=ax).texts
    mecsim.plot.metric(results, y="type.a.b.quality", ax=ax)
    assert [text.get_text() for text in ax.texts] == ["a.b: Synthetic data."]


def test_variants_of_one_policy_can_be_told_apart_without_lines(grid, ax):
    mecsim.plot.metric(grid, "policy", "energy_per_task_j", ax=ax)
    points = [line for line in ax.lines if len(line.get_xdata()) == 1]
    looks = {(line.get_marker(), line.get_fillstyle()) for line in points}
    assert len(points) == len(looks) == len({line.get_xdata()[0] for line in points}) == 18


def test_policies_that_all_drop_everything_do_not_look_free(ax):
    mecsim.plot.tradeoff(run({"tasks.size": "1 MB"}), ax=ax)
    assert {text.get_text() for text in ax.texts} >= {"greedy (100% missed)"}
