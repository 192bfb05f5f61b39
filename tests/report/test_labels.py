"""Labels beside points, and notes on curves that hide each other."""

import numpy as np
import pytest
from legibility import faults
from matplotlib.figure import Figure

from mecsim.report.figures.arranging import Label
from mecsim.report.figures.chart import Drawn, tell_overlaps
from mecsim.report.figures.labels import place_labels
from mecsim.report.figures.style import styled


@pytest.fixture
def ax():
    with styled():
        ax = Figure(figsize=(3.5, 2.6)).subplots()
        ax.set(xlim=(0, 1), ylim=(0, 1))
        yield ax


def labelled(ax, labels):
    ax.plot(*np.transpose([label[:2] for label in labels]), "o")
    place_labels(ax, labels)
    ax.figure.draw_without_rendering()
    return {text.get_text().replace("\n", " "): text for text in ax.texts}


def distances(text, points):
    box = text.get_bbox_patch().get_window_extent()
    pixels = text.axes.transData.transform(points)
    return np.hypot(*(pixels - pixels.clip(box.min, box.max)).T)


@pytest.mark.parametrize("seed", range(3))
def test_in_a_crowd_every_policy_is_named_and_no_label_could_be_anothers(ax, seed):
    points = np.random.default_rng(seed).uniform([0.55, 0.75], [0.98, 0.97], (20, 2))
    labels = [Label(*point, f"policy {n}", "C0") for n, point in enumerate(points[:9])]
    labels += [Label(*point, f"k = {n}", "C0", f"a, k = {n}") for n, point in enumerate(points[9:])]
    texts = labelled(ax, labels)
    assert texts.keys() >= {label.text for label in labels[:9]}
    assert faults(ax.figure) == []
    led = {text.xy for text in texts.values() if text.arrow_patch}  # merged labels share a leader
    for text in texts.values():
        nearest = points[distances(text, points).argmin()]
        assert text.xy in led or np.allclose(nearest, text.xy, atol=0.015)
    assert led


def test_labels_of_a_steep_curve_keep_the_order_of_its_points(ax):
    heights = [0.05, 0.12, 0.19, 0.26]
    ax.plot([0.68] * 40, np.linspace(0, 0.5, 40), "o")  # so that none has room on the left
    labels = [Label(0.74, y, f"k = {n} (26% missed)", "C0") for n, y in enumerate(heights)]
    bottoms = [
        text.get_bbox_patch().get_window_extent().y0 for text in labelled(ax, labels).values()
    ]
    assert bottoms == sorted(bottoms)


def test_a_minor_label_is_left_out_rather_than_led_through_another_point(ax):
    ring = 0.5 + np.array([0.025, 0.034]) * np.array([(np.cos(a), np.sin(a)) for a in range(12)])
    ax.plot(*ring.T, "o")
    assert labelled(ax, [Label(0.5, 0.5, "k = 5", "C0", "cover, k = 5")]) == {}
    assert list(labelled(ax, [Label(0.5, 0.5, "cover", "C0")])) == ["cover"]


def test_a_lone_point_needs_no_leader_even_in_a_corner(ax):
    texts = labelled(ax, [Label(0.99, 0.99, "a long name, in a corner", "C0")])
    (text,) = texts.values()
    assert text.arrow_patch is None
    assert ax.bbox.count_contains(text.get_window_extent().corners()) == 4


def test_points_in_one_place_share_a_label_that_names_each_policy(ax):
    labels = [Label(0.5, 0.5, "greedy", "C0"), Label(0.501, 0.5, "k = 2", "C1", "cover, k = 2")]
    upper, lower = (text.get_window_extent() for text in labelled(ax, labels).values())
    assert [text.get_text() for text in ax.texts] == ["greedy", "cover, k = 2"]
    assert upper.y0 == pytest.approx(lower.y1, abs=3)


def test_very_many_in_one_place_run_on_as_a_paragraph(ax):
    texts = labelled(ax, [Label(0.5, 0.5, f"p{n}", f"C{n}") for n in range(40)])
    assert " ".join(texts).split("; ") == [f"p{n}" for n in range(40)]
    assert faults(ax.figure) == []


def panel(**curves):
    ax, xs = Figure().subplots(), np.linspace(0, 1, 21)
    return ax, Drawn(curves={name: ax.plot(xs, ys(xs))[0] for name, ys in curves.items()})


def test_the_note_names_the_curves_that_overlap_and_no_others():
    ax, drawn = panel(
        a=np.sin,
        flat=np.zeros_like,
        b=lambda xs: np.sin(xs) + 0.001,
        spike=lambda xs: 0.5 * (xs == 0.5),
        level=np.zeros_like,
        c=np.sin,
    )
    assert tell_overlaps({"": (ax, drawn)}) == "a, b and c overlap. So do flat and level."
    a, b, c = (drawn.curves[name].get_linewidth() for name in "abc")
    assert a > b > c == drawn.curves["spike"].get_linewidth()


def test_the_note_says_in_which_panels():
    panels = {"k = 2": panel(a=np.sin, b=np.sin), "k = 5": panel(a=np.sin, b=np.cos)}
    assert tell_overlaps(panels) == "k = 2: a and b overlap."
    assert tell_overlaps({"": panel(a=np.sin, b=np.sin, c=np.sin)}) == "All 3 curves overlap."


def test_overlap_is_judged_on_the_axes_own_scale():
    ax, drawn = panel(a=lambda xs: xs + 1, b=lambda xs: xs + 2, c=lambda xs: xs + 1000)
    assert tell_overlaps({"": (ax, drawn)}) == "a and b overlap."
    ax.set_yscale("log")
    assert tell_overlaps({"": (ax, drawn)}) == ""
