"""geofence and blur, against their closed forms and against greedy."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import record, run
from scipy import stats

import mecsim
from mecsim import Outcome
from mecsim.policies.privacy.blur import planar_laplace

TOWN = {
    "slot": 0.1,
    "slots": 600,
    "replications": 1,
    "metrics": [],
    "area": {"width": 600, "height": 600},
    "nodes": {"grid": [3, 3]},
    "handover": {"step": 0.5},
    "channel": {"reference_gain": "-20 dB"},
    "devices": {"count": 20, "mobility": {"use": "commute", "day": 30, "speed": 0.05}},
    "tasks": {"size": "20 kbit", "cycles_per_bit": 1e5, "deadline": 3, "arrival_rate": 1},
}
HOLES = {"use": f"{ROOT / 'examples' / 'holes.py'}:Holes", "radius": 150, "silence": 5}


def followed(policy, settings=None):
    """A recorded run, with each slot's nodes and positions."""
    seen = []

    class Follower(mecsim.Metric):
        def observe(self, outcomes):
            seen.append(np.dstack([outcomes.node, outcomes.position]))

        def result(self):
            return {}

    run({**(settings or {}), "policies": [policy], "metrics": [Follower]}, TOWN)
    recorded, seen = record(policy, settings, TOWN), np.concatenate(seen)
    recorded.node, recorded.position = seen[..., 0].astype(int), seen[..., 1:]
    return recorded


@pytest.mark.parametrize(("deadline", "window"), [(0.1, None), (3, None), (3, 2)])
def test_nothing_is_on_the_air_within_the_fence(deadline, window):
    settings = {"tasks.deadline": deadline, "window": window}
    fenced = followed({"use": "geofence", "radius": 90}, settings)
    inside = np.linalg.norm(fenced.position - fenced.context.homes, axis=2) <= 90
    free = record("greedy", settings, TOWN)
    assert (free.air["type"][inside] >= 0).mean() > 0.05
    assert (fenced.air["type"][inside] == -1).all()
    tried = [np.isin(own.outcome, [Outcome.OFFLOAD, Outcome.LATE]) for own in (fenced, free)]
    np.testing.assert_array_equal(tried[0][~inside], tried[1][~inside])
    assert (fenced.upload[~inside] >= 0).any()


def test_the_hole_in_the_uploads_gives_homes_away():
    settings = {"policies": [{"use": "geofence", "radius": 150}], "metrics": [HOLES]}
    settings |= {"devices.count": 100, "nodes.grid": [4, 4], "tasks.arrival_rate": 5}
    found = [run(settings | {"window": n}, TOWN).runs["hole_found"][0] for n in (None, 3)]
    assert found[0] == found[1] > 3 / 16


def test_holes_are_sought_only_for_those_who_have_a_home():
    cars = {"count": 9, "mobility": "waypoint"}
    settings = {"metrics": [HOLES], "policies": ["greedy"], "slots": 20, "nodes.grid": [1, 2]}
    row = run(settings | {"devices": {"classes": {"cars": cars, "desks": {"count": 1}}}}, TOWN).runs
    assert row["hole_found"][0] in (0, 1)
    assert np.isfinite(row["hole_error_m"][0])
    with pytest.raises(mecsim.InputError, match="no device has a home"):
        run(settings | {"devices": cars}, TOWN)


def test_geofence_warns_if_nobody_leaves_home():
    settings = {"policies": ["geofence"], "devices.mobility": None, "slots": 5}
    with pytest.warns(mecsim.MecsimWarning, match="geofence uploads nothing"):
        mecsim.run(mecsim.load(TOWN | {"handover": {}}, settings))


def test_geofence_with_no_homes_names_the_cause():
    with pytest.raises(mecsim.InputError, match=r"policies.0: geofence .* no device has one"):
        run({"policies": ["geofence"], "devices.mobility": "waypoint"}, TOWN)


def test_blur_with_one_node_names_the_cause():
    with pytest.raises(mecsim.InputError, match=r"policies.0: blur .* Set nodes"):
        run({"policies": ["blur"]})


def test_the_planar_laplace_law():
    x, y = planar_laplace(50_000, 300, np.random.default_rng(0)).T
    epsilon, distances = 2 / 300, np.hypot(x, y)
    fit = stats.kstest(distances, lambda r: 1 - (1 + epsilon * r) * np.exp(-epsilon * r))
    assert fit.pvalue > 0.001
    assert distances.mean() == pytest.approx(300, rel=0.01)
    assert stats.kstest(np.arctan2(y, x), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.001


BORDER = {
    "area": None,
    "nodes": [{"x": 0, "y": 0}, {"x": 200, "y": 0}],
    "devices": {"positions": {"file": pd.DataFrame({"x": [60] * 1500, "y": 0})}},
    "slots": 30,
    "tasks.arrival_rate": 0.1,
}


@pytest.mark.parametrize("fresh", [False, True])
def test_a_false_position_crosses_a_border_as_the_law_says(fresh):
    blurred = followed({"use": "blur", "shift": 100, "fresh": fresh}, BORDER)
    nodes, angles = blurred.node[5::5], (np.arange(1000) + 0.5) / 1000 * np.pi / 2
    needed = 40 / np.cos(angles) * 2 / 100  # ε times the distance to the border, by direction
    chance = ((1 + needed) * np.exp(-needed)).mean() / 2
    assert nodes.mean() == pytest.approx(chance, abs=0.03)
    changes = (nodes[1:] != nodes[:-1]).mean()
    assert changes == pytest.approx(2 * chance * (1 - chance) * fresh, abs=0.02 * fresh)


def test_blur_uploads_nothing_before_it_has_left_its_true_node():
    blurred = followed("blur", {"slots": 10})
    on_the_air = (blurred.air["type"] >= 0).any(axis=1)
    assert on_the_air.tolist() == [False] * 5 + [True] * 5


def test_blur_draws_again_only_after_a_move_whatever_the_window():
    blurred, stepped = (followed("blur", {"window": window}) for window in (None, 3))
    np.testing.assert_array_equal(blurred.node, stepped.node)
    moved = (np.diff(blurred.position[::5], axis=0) != 0).any(axis=2)
    changed = np.diff(blurred.node[5::5], axis=0) != 0
    assert changed[moved[:-1]].mean() > 0.3
    assert not changed[~moved[:-1]].any()


@pytest.mark.parametrize("window", [None, 3])
def test_blur_among_one_node_uploads_after_its_first_step(window):
    settings = {"nodes.grid": [1, 1], "devices.mobility": None, "slots": 30, "window": window}
    blurred, free = (record(policy, settings, TOWN) for policy in ("blur", "greedy"))
    assert (free.upload[5:] >= 0).any()
    np.testing.assert_array_equal(blurred.upload[5:], free.upload[5:])


def test_blur_chooses_again_for_the_same_false_position_when_a_node_moves():
    swap = [{"at": 1.2, "set": {"nodes.0.x": 200, "nodes.1.x": 0}}]
    nodes = followed({"use": "blur", "shift": 100}, BORDER | {"events": swap}).node
    np.testing.assert_array_equal(nodes[20], 1 - nodes[10])


def test_blur_pays_in_path_loss():
    policies = ["greedy", *({"use": "blur", "label": f"s{s}", "shift": s} for s in (50, 200))]
    runs = run({"policies": policies}, TOWN).runs
    assert runs["distance_mean_m"].is_monotonic_increasing
    assert runs["energy_per_task_j"].is_monotonic_increasing
