"""Figures that can go into a journal as they are."""

import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from legibility import drawn_texts, faults
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text
from recording import record, run
from releases.test_stored_results import STORED

import mecsim
from mecsim.report.figures import breakdowns, gallery
from mecsim.report.figures.style import Design, styled


class Noting(mecsim.policies.Greedy):
    def decide(self, window):
        window.record("slot_number", window.start)
        return super().decide(window)


class Own(mecsim.Metric):
    def setup(self, context):
        self.by_slot = []

    def observe(self, outcomes):
        self.by_slot += list(outcomes.energy.sum(axis=1))

    def result(self):
        return {"total_j": sum(self.by_slot), "slot_j": self.by_slot, "ramp": np.arange(7) * 2}


@pytest.fixture(scope="module")
def point():
    policies = [Noting, {"use": "cover", "label": "cover, with a rather long label of its own"}]
    settings = {"policies": policies, "metrics": ["frequency", "linking", "sequence", Own]}
    return run(settings | {"replications": 2, "slots": 205})


@pytest.fixture(scope="module")
def grid():
    sweep = {"privacy.k": [2, 3, 5], "devices.count": [10, 20]}
    # Against an observer that none of them stops, greedy alone would be the whole front.
    settings = {"policies": ["greedy", "pcosa", "cover"], "metrics": ["linking"]}
    return run(settings | {"sweep": sweep, "replications": 2})


def test_the_check_of_legibility_can_fail():
    figure = Figure(figsize=(2, 1))
    for x, text, size in ((0.1, "one", 9), (0.15, "two", 9), (0.5, "fine", 5), (0.95, "edge", 9)):
        figure.text(x, 0.5, text, fontsize=size)
    assert faults(figure) == ["small: fine", "cut off: edge", "one over two"]


def test_each_kind_of_figure_is_legible_in_one_column(point, grid):
    wishes = [(None, None), ("energy_per_task_j", "reid_strongest"), ("privacy.k", "devices.count")]
    with styled(Design(width="3.5")):
        pictures = [*gallery.usual(point, skipped := [])]
        pictures += [gallery.requested(grid, x, y) for x, y in wishes]
        for name, figure in pictures:
            figure.set_layout_engine(None)
            assert (name, figure.get_figwidth(), faults(figure)) == (name, 3.5, [])
    assert skipped == []
    names = {picture.name for picture in pictures}
    assert names >= {
        "latency",
        "exposure",
        "fairness",
        "series",
        "total_j-by-policy",
        "ramp-by-index",
    }


def test_each_population_gets_a_panel_and_a_front_of_its_own(grid):
    figure = mecsim.plot.panels(grid, "energy_per_task_j", "reid_strongest")
    assert [ax.get_title() for ax in figure.axes] == ["devices = 10", "devices = 20"]
    assert len(figure.legends[0].texts) <= 5
    for ax, count in zip(figure.axes, (10, 20), strict=True):
        (front,) = (line for line in ax.lines if line.get_label() == "Pareto front")
        own = grid.summary.loc[grid.summary["devices.count"] == count, "energy_per_task_j"] * 1e6
        assert np.isclose(front.get_xdata()[:, None], own).any(axis=1).all()
    together = mecsim.plot.tradeoff(grid, Figure().subplots())
    assert "Pareto front" not in [text.get_text() for text in together.get_legend().texts]


@pytest.mark.parametrize("layout", ["constrained", None])
def test_the_callers_settings_hold_throughout(grid, layout):
    cycler = matplotlib.rcsetup.cycler(color=["0.1", "0.4", "0.6"])
    settings = {"font.family": "serif", "font.size": 7, "axes.prop_cycle": cycler}
    with matplotlib.rc_context(settings):
        ax = Figure(figsize=(3.5, 2.8), layout=layout).subplots()
        mecsim.plot.tradeoff(grid, ax, where={"devices.count": 10})
        assert {size for _, size, _ in drawn_texts(ax.figure)} == {7}
        assert faults(ax.figure) == []
    assert {text.get_fontfamily()[0] for text in ax.figure.findobj(Text)} == {"serif"}
    assert ax.lines[0].get_color() == "0.1"
    assert ax.bbox.width > 0.75 * ax.figure.bbox.width


def test_a_policys_own_series_is_drawn_over_time(point):
    ax = mecsim.plot.series(point, "policy.slot_number", Figure().subplots())
    (line,) = ax.lines
    np.testing.assert_allclose(line.get_ydata(), line.get_xdata() - 0.5)  # slots of 1 ms


def test_a_metrics_arrays_reach_the_series_and_their_own_table(point):
    series = point.series.query("policy == 'Noting'")
    np.testing.assert_allclose(series["slot_j"], 11 * series["energy_per_task_j"])
    assert list(point.arrays["ramp"]) == list(2 * point.arrays["index"]) == [*range(0, 14, 2)] * 4


def test_each_member_has_a_bar_for_each_type_at_its_share(point):
    before, after = breakdowns.shares(point).axes
    for ax, column in ((before, "share_before"), (after, "share_after")):
        corners = np.array([path.vertices[:4] for path in ax.collections[0].get_paths()])
        np.testing.assert_allclose(corners[:, 1, 1], 100 * point.shares[column])
        types = [ax.get_xticklabels()[round(x)].get_text() for x in corners[..., 0].mean(axis=1)]
        assert types == list(point.shares["type"])
        assert ax.get_ylim()[0] == 0 < corners.max(axis=(0, 1))[1] < ax.get_ylim()[1]


def test_the_latency_curve_is_the_tasks_own_law():
    seen = record("fastest", {"slots": 1000})
    ax = mecsim.plot.latency(seen.results, Figure().subplots())
    latencies = np.sort(seen.latency[np.isfinite(seen.latency)])
    assert ax.get_xlabel() == "Latency (µs)"
    steps, shares = ax.lines[0].get_data()
    exact = 100 * np.searchsorted(latencies, steps * 1e-6 * (1 + 1e-9), "right") / len(latencies)
    assert len(steps) > 20
    np.testing.assert_allclose(shares, exact, atol=1)


def test_the_command_gives_the_exact_size_font_and_scale_from_a_stored_folder(cli):
    shutil.copytree(STORED, "old")
    size = ("--width", "88.9mm", "--dpi", 100, "--style", "grayscale")
    image = imread(cli("plot", "old", "--x", "time_s", "--y", "drop_rate", *size).out.strip())
    assert image.shape[1] == 350
    assert np.ptp(image[..., :3], axis=2).max() == 0
    options = ("--font", "dejavu serif", "--font-size", 11, "--log-y", "--format", "svg")
    drawn = Path(cli("plot", "old", "--y", "latency_mean_s", *options).out.strip()).read_text()
    assert "dejavu serif" in drawn.lower()
    assert "11px" in drawn
    assert "DejaVu Sans" not in drawn
    for wrong, said in (
        (("--x", "latency_s"), "Run the scenario again"),
        (("--x", "time_s", "--y", "drop_rat"), "Did you mean 'drop_rate'?"),
        (("--width", "350"), "2 to 20 inches"),
        (("--font", "DejaVu Serf"), "Did you mean 'DejaVu Serif'?"),
        (("--style", "greyscale"), "Did you mean 'grayscale'?"),
    ):
        result = cli("plot", "old", *wrong)
        assert (result.status, said in result.err) == (2, True), result.err


@pytest.mark.parametrize("x", ["privacy.k", "latency_mean_s"])
def test_a_bound_is_drawn_on_the_curves_scale_and_within_sight(grid, x):
    where = {"devices.count": 10, "policy": "greedy"}
    (ax,) = gallery.requested(
        grid, x, "energy_per_task_j", None, where, "cost_per_task_j"
    ).figure.axes
    cost = grid.summary.query("policy == 'greedy' and `devices.count` == 10")["cost_per_task_j"]
    (level,) = (line.get_ydata()[0] for line in ax.lines if line.is_dashed())
    assert level == pytest.approx(1e6 * cost.mean())
    assert ax.get_ylim()[0] < level < ax.get_ylim()[1]


def test_an_axis_is_logarithmic_as_asked(grid):
    for log in (True, False):
        with styled(Design(log_x=log, log_y=log)):
            ax = gallery.requested(grid, "privacy.k", "energy_per_task_j").figure.axes[0]
        assert {ax.get_xscale(), ax.get_yscale()} == {"log" if log else "linear"}
