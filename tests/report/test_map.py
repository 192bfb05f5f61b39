"""The numbers on a city's map."""

from itertools import combinations

import pytest
from legibility import faults
from recording import run

from mecsim.report.figures.city_map import city_map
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
