"""The numbers on a city's map."""

from itertools import combinations

import numpy as np
import pytest
from conftest import ROOT
from covering import coverage_of, in_db, to_every_node
from legibility import faults
from recording import run

import mecsim
from mecsim.report.figures.city_map import city_map
from mecsim.report.figures.coverage_map import coverage_map
from mecsim.report.figures.style import Design, styled


@pytest.mark.parametrize("side", [4, 20])
def test_nodes_carry_their_numbers_and_in_a_crowd_the_busiest_do(side):
    city = {"nodes.grid": [side, side], "area": {"width": 300, "height": 300}, "slots": 20}
    results = run(city | {"policies": ["greedy"], "metrics": []})
    with styled(Design(width="3.5")):
        figure = city_map(results)
        assert faults(figure) == []
    nodes, texts = results.nodes.set_index("node"), figure.axes[0].texts
    places = {int(text.get_text()): text.get_position() for text in texts}
    assert all(place == tuple(nodes.loc[n, ["x_m", "y_m"]]) for n, place in places.items())
    assert nodes["jobs"].idxmax() in places
    assert len(places) == 16 if side == 4 else 8 < len(places) < 60
    badges = [text.get_bbox_patch().get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in combinations(badges, 2))


def test_the_coverage_map_shows_the_best_gain_and_is_drawn_again_from_a_folder(tmp_path):
    city = {"nodes.grid": [3, 2], "area": {"width": 900, "height": 400}, "slots": 20}
    city |= {"devices.mobility": "waypoint", "handover.step": "2 ms", "channel.propagation": "uma"}
    run(city | {"metrics": [], "replications": 2}, out=tmp_path / "out", plots=False)
    stored = mecsim.read_results(tmp_path / "out")
    with styled(Design(width="3.5")):
        figure = coverage_map(stored)
        assert faults(figure) == []
    mesh, sites = figure.axes[0].collections
    corners = np.asarray(mesh.get_coordinates())
    middles = (corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
    best = to_every_node(coverage := coverage_of(city), middles).max(axis=1)
    assert np.asarray(mesh.get_array()).ravel() == pytest.approx(in_db(best), abs=0.006)
    assert (corners[-1, -1] - corners[0, 0]).tolist() == pytest.approx([900, 400])
    assert (sites.get_offsets() == coverage.sites).all()
    assert len(figure.axes[0].lines) == 6


def test_results_with_no_coverage_say_how_to_get_it():
    with pytest.raises(mecsim.InputError, match="run the scenario again"):
        mecsim.plot.coverage(mecsim.read_results(ROOT / "tests" / "fixtures" / "results-v1"))


def test_only_keys_that_change_the_coverage_get_a_map_of_their_own():
    sweep = {"channel.propagation": ["power_law", "umi"], "routing": ["attached", "random"]}
    line = {"nodes": [{"x": 0, "y": 0}, {"x": 500, "y": 0}], "slots": 2, "metrics": []}
    results = run(line | {"sweep": sweep})
    assert len(results.coverage.drop_duplicates([*sweep, "policy"])) == 2
    with styled():
        figure = coverage_map(results)
        assert faults(figure) == []
    assert [ax.get_title() for ax in figure.axes[:-1]] == ["power_law", "umi"]
