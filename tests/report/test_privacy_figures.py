"""The headline figure, axes of the time to be named, and the figure of exposure."""

from dataclasses import replace

import numpy as np
import pytest
from legibility import drawn_texts, faults
from matplotlib.figure import Figure
from recording import run
from releases.test_stored_results import STORED

import mecsim
from mecsim.report.figures import gallery
from mecsim.report.figures.exposure import exposure
from mecsim.report.figures.style import Design, styled

ENERGY = "energy_per_task_j"
QUICK = {"replications": 3, "devices.count": 12, "metrics": ["linking", "timing"]}


@pytest.fixture(scope="module")
def study():
    policies = [
        "greedy",
        {"use": "pcosa", "sweep": {"tolerance": [0, 0.1]}},
        {"use": "pcosa", "label": "strict pcosa", "strict": True},
        {"use": "cover", "sweep": {"k": [2, 3, 4]}},
        {"use": "unison", "sweep": {"k": [3, 4]}},
    ]
    return run(QUICK | {"policies": policies})


@pytest.fixture(scope="module")
def trio():
    return run(QUICK | {"policies": ["greedy", "offload", "unison"]})


def altered(results, **tables):
    """The same results, with some tables replaced."""
    return replace(results, _read=lambda n: tables.get(n, getattr(results, n)).copy())


def with_times(results, times):
    return altered(results, runs=results.runs.assign(watch_s=times))


def words(figure):
    return " ".join(text for text, _, _ in drawn_texts(figure))


def band_of(ax):
    (band,) = ax.patches
    return band.get_window_extent().padded(0.1)


def is_in_band(ax, line):
    return [band_of(ax).contains(*point) for point in ax.transData.transform(line.get_xydata())]


def curves(ax):
    return [line for line in ax.lines if line.get_zorder() == 3]


def test_the_headline_names_every_policy_in_both_panels_of_one_column(study):
    with styled(Design(width="3.5")):
        name, figure = gallery.requested(study, ENERGY, "reid_strongest")
        figure.set_layout_engine(None)
        assert (name, figure.get_figwidth(), faults(figure)) == ("tradeoff", 3.5, [])
    share, time = figure.axes
    assert share.get_xlim() == time.get_xlim()
    for ax in (share, time):
        labels = [text.get_text().replace("\n", " ") for text in ax.texts]
        for policy in study.runs["policy"].unique():
            assert any(label.startswith(policy) for label in labels), policy
    *named, unison = curves(time)
    assert is_in_band(time, unison) == [True, True]
    shown = np.concatenate([line.get_ydata() for line in named])
    np.testing.assert_allclose(shown, 1e3 * study.summary["watch_s"].dropna())
    assert max(time.get_yticks()) < time.patches[0].get_y()
    assert "not in this run of 300 ms" in words(figure)
    assert "observer, timing," in words(figure)


@pytest.mark.parametrize(("y", "sign"), [("reid_strongest", 1), ("watch_s", -1)])
def test_only_unbeaten_points_are_marked_as_the_front(study, y, sign):
    ax = mecsim.plot.tradeoff(study, Figure().subplots(), y=y)
    (front,) = (line for line in ax.lines if line.get_label() == "Pareto front")
    points = np.vstack([line.get_xydata() for line in curves(ax)])
    better = points * [1, sign]
    beaten = [((better <= p).all(axis=1) & (better < p).any(axis=1)).any() for p in better]
    assert front.get_linestyle() == "None"
    assert set(map(tuple, front.get_xydata())) == set(map(tuple, points[~np.array(beaten)]))


@pytest.mark.parametrize(
    ("x", "y"), [(ENERGY, "watch_s"), ("watch_s", ENERGY), ("policy", "watch_s")]
)
def test_a_time_that_only_some_runs_reached_is_a_bound_and_not_their_mean(trio, x, y):
    times = {"greedy": [0.01] * 3, "offload": [0.03, np.nan, 0.03], "unison": [np.nan] * 3}
    results = with_times(
        trio, [times[p][r] for p, r in trio.runs[["policy", "replication"]].values]
    )
    with styled():
        (ax,) = gallery.requested(results, x, y).figure.axes
        assert faults(ax.figure) == []
    greedy, offload, unison = ax.lines[:3]
    side = int(y == "watch_s")
    assert greedy.get_xydata()[0, side] == pytest.approx(10)
    assert offload.get_xydata()[0, side] == pytest.approx((30 + 300 + 30) / 3)
    assert [is_in_band(ax, line) for line in (greedy, offload, unison)] == [
        [False],
        [False],
        [True],
    ]
    (arrow,) = (text for text in ax.texts if not text.get_text())
    assert tuple(arrow.xy) == tuple(offload.get_xydata()[0])
    assert "lower bound" in words(ax.figure)


@pytest.mark.parametrize(("time", "bands"), [(np.nan, 1), (0.002, 0)])
def test_the_axis_holds_when_all_times_are_alike(trio, time, bands):
    ax = mecsim.plot.metric(with_times(trio, time), y="watch_s", ax=Figure().subplots())
    low, high = ax.get_ylim()
    assert all(low < line.get_ydata()[0] < high for line in ax.lines[:3])
    assert len(ax.patches) == bands
    assert 0 <= min(ax.get_yticks()) < max(ax.get_yticks()) <= 300  # the run's milliseconds


def test_an_interval_stops_short_of_the_band(trio):
    times = np.where(
        trio.runs["policy"] == "unison", np.nan, 0.01 * 3.0 ** trio.runs["replication"]
    )
    ax = mecsim.plot.metric(with_times(trio, times), y="watch_s", ax=Figure().subplots())
    (interval,) = ax.collections[0].get_segments()
    assert interval[:, 1] == pytest.approx([0, ax.patches[0].get_y()])


def test_a_heat_map_of_times_explains_its_blank_cells(study):
    where = {"policy": "unison"}
    ax = mecsim.plot.heatmap(
        study, "policies.unison.k", "policy", "watch_s", Figure().subplots(), where=where
    )
    assert ax.images[0].get_array().mask.all()
    assert "A blank cell has no mean" in words(ax.figure)


def test_the_headline_of_one_observer_keeps_the_callers_figure(trio):
    figure = Figure(figsize=(4, 5))
    assert mecsim.plot.headline(trio, figure, observer="linking") is figure
    assert list(figure.get_size_inches()) == [4, 5]
    shares = [line.get_ydata()[0] for line in curves(figure.axes[0])]
    np.testing.assert_allclose(shares, 100 * trio.summary["reid_linking"])
    assert "by linking" in figure.axes[1].get_ylabel().replace("\n", " ")
    for draw in (mecsim.plot.headline, mecsim.plot.exposure):
        with pytest.raises(mecsim.InputError, match=r"Did you mean '(reid_)?linking'"):
            draw(trio, Figure(), observer="linkin")


def test_an_older_folder_has_one_panel_and_is_told_how_to_get_exposure():
    old = mecsim.read_results(STORED)
    assert len(mecsim.plot.headline(old, Figure()).axes) == 1
    with pytest.raises(mecsim.InputError, match="Run the scenario again"):
        mecsim.plot.exposure(old, Figure())


def height(line, x):
    return line.get_ydata()[np.searchsorted(line.get_xdata(), x, "right") - 1]


def test_exposure_tells_apart_two_policies_with_a_mean_of_one_in_k(trio):
    devices = trio.devices
    turn = devices["replication"].where(devices["policy"] == "unison", 0)
    ranks = (devices["device"] + turn) % 3 + 1
    results = altered(
        trio, devices=devices.assign(rank_timing=ranks, named_timing=1.0 * (ranks == 1))
    )
    where = {"policy": ["greedy", "unison"]}
    by_rank, by_device = mecsim.plot.exposure(
        results, Figure(), observer="timing", where=where
    ).axes
    for line in by_rank.lines:  # both policies, and chance
        assert [height(line, r) for r in (1, 2, 3)] == pytest.approx([100 / 3, 200 / 3, 100])
    always, in_turn, chance = (
        [height(line, x) for x in (2, 20, 40, 90)] for line in by_device.lines
    )
    assert always == [100, 100, 0, 0]
    assert in_turn == pytest.approx([100 / 3] * 4)
    # Of three tries at a third, 1 device in 27 is named in all, 7 in two or more, and 19 in any.
    assert chance == pytest.approx([100, 200 / 3, 100 / 3, 0])


def test_exposure_is_legible_in_one_column_and_says_what_overlaps(trio):
    with styled(Design(width="3.5")):
        figure = exposure(trio)
        assert faults(figure) == []
    assert "greedy and offload overlap." in words(figure)


def test_one_panel_of_exposure_is_drawn_by_its_column_for_each_swept_value(study):
    name, figure = gallery.requested(study, None, "rank_timing", where={"policy": "unison"})
    assert name == "rank_timing-policy-unison"
    firsts = [line.get_ydata()[0] for line in figure.axes[0].lines]
    own = study.devices.query("policy == 'unison'")
    exact = own["rank_timing"].eq(1).groupby(own["policies.unison.k"]).mean()
    assert firsts == pytest.approx([*(100 * exact), 100 / 3, 100 / 4])


@pytest.mark.parametrize("value", [0, 1])
def test_a_share_that_never_changes_shows_none_that_cannot_be(study, value):
    results = altered(study, runs=study.runs.assign(miss_rate=float(value)))
    ax = mecsim.plot.metric(results, "policies.cover.k", "miss_rate", Figure().subplots())
    assert ax.get_ylim() == (0, 104 if value else 1)
    assert "overlap." in words(ax.figure)
    ax = mecsim.plot.tradeoff(results, Figure().subplots(), x="miss_rate", y=ENERGY)
    assert ax.get_xlim() == (0, 104 if value else 1)
