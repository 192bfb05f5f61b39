"""Attachment by mean gain, and what users are told about a propagation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from covering import BARE, UNSHADOWED, coverage_of, in_db, nodes_at, to_every_node
from recording import record, run

import mecsim

TOWN = {
    "slots": 60,
    "area": {"width": 900, "height": 900},
    "nodes.grid": [3, 3],
    "channel.propagation": "uma",
    "devices.mobility": {"use": "waypoint", "speed": 3000},
    "handover": {"step": "2 ms", "hysteresis": "3 dB"},
    "metrics": [],
}
ONE = BARE | {"policies": ["local"]}


def plain_handovers(gains, attached, asked, hysteresis):
    """For gains as steps × devices × nodes, with NaN for the absent."""
    nodes = np.empty(gains.shape[:2], int)
    for step, device in np.ndindex(nodes.shape):
        heard, node = gains[step, device], nodes[step - 1, device] if step else attached[device]
        if np.isnan(heard[0]):
            node = -1
        elif asked[device] >= 0:
            node = asked[device]
        elif node < 0 or heard.max() > hysteresis * heard[node]:
            node = heard.argmax()
        nodes[step, device] = node
    return nodes


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("law", ["power_law", "umi"])
def test_devices_follow_the_best_gain_as_a_plain_loop_does(law, seed):
    rng = np.random.default_rng(seed)
    steps, count, hysteresis = 70, 20, 10 ** rng.choice([0, 0.3, 1])
    city = {"channel.propagation": law, "nodes.random": 25, "devices.count": count, "seed": seed}
    coverage, devices = coverage_of(city), np.tile(np.arange(count), steps)
    places = rng.uniform(0, 1000, (count, 2)) + rng.normal(0, 20, (steps, count, 2)).cumsum(axis=0)
    gains = to_every_node(coverage, places.reshape(-1, 2), devices).reshape(steps, count, -1)
    is_absent = rng.random((steps, count)) < 0.05
    places[is_absent], gains = np.nan, np.where(is_absent[..., None], np.nan, gains)
    attached, asked = rng.integers(-1, 25, (2, count), np.int32)
    asked[5:] = -1
    nodes, own = coverage.follow(places, attached, asked, hysteresis)
    assert (nodes == plain_handovers(gains, attached, asked, hysteresis)).all()
    expected = np.take_along_axis(gains, nodes[..., None], 2)[..., 0]
    assert own[~is_absent] == pytest.approx(expected[~is_absent], rel=1e-12, abs=0)
    strongest, heard = coverage.strongest(places[0], devices[:count], 4)
    here = ~is_absent[0]
    assert (strongest[here] == np.argsort(-gains[0, here])[:, :4]).all()
    assert (heard[here] == -np.sort(-gains[0, here])[:, :4]).all()
    assert (coverage.best(places[0], devices[:count]) == np.where(here, strongest[:, 0], -1)).all()


@pytest.mark.parametrize("law", ["power_law", "umi"])
def test_one_row_of_nodes_serves_all_places_and_a_row_of_none_is_refused(law):
    coverage = coverage_of({"channel.propagation": law, "nodes.grid": [3, 1]})
    places = [[10, 20], [700, 30]]
    assert (coverage.mean_gains(places, 0, [[0, 1, 2]]) == to_every_node(coverage, places)).all()
    with pytest.raises(ValueError, match="count of 1 or more, not 0"):
        coverage.strongest(places, 0, 0)


def test_hysteresis_keeps_a_node_that_is_no_longer_among_the_nearest():
    street = np.column_stack([100.0 * np.arange(120), np.zeros(120)])
    coverage = coverage_of({"nodes": nodes_at(street), "channel.node_height": 10})
    places, none = np.add(street, [7, 30])[:, None], np.array([-1], np.int32)
    gains = to_every_node(coverage, places[:, 0])[:, None]
    nodes = coverage.follow(places, none, none, 1e8)[0]
    assert (nodes == plain_handovers(gains, none, none, 1e8)).all()
    assert np.diff(np.unique(nodes)).min() > 30


@pytest.mark.parametrize("layout", ["even", "clustered"])
def test_no_node_that_is_near_is_overlooked(layout):
    rng = np.random.default_rng(3)
    sites, places = (rng.uniform(0, 5000, (count, 2)) for count in (400, 2000))
    if layout == "clustered":
        sites[100:], places[500:] = sites[100:] / 20, places[500:] / 20
    places[:20] -= 3000  # off the map
    coverage = coverage_of({"nodes": nodes_at(sites), "channel.propagation": "uma"})
    best = coverage.strongest(places, 0, 1)[1][:, 0]
    every = to_every_node(coverage, places)
    nearest = np.linalg.norm(places[:, None] - sites, axis=2).argsort(axis=1)[:, :20]
    assert (best >= np.take_along_axis(every, nearest, 1).max(axis=1)).all()
    assert (best < every.max(axis=1)).mean() < 0.05
    assert (coverage.strongest(places, 0, 400)[1][:, 0] == every.max(axis=1)).all()


def test_a_run_attaches_by_gain_and_not_by_distance():
    town = TOWN | {"channel.fading": "none", "channel.gain_steps": None, "devices.count": 40}
    town |= {"handover.hysteresis": "0 dB", "handover.step": "1 ms"}
    seen, coverage = record("greedy", town), coverage_of(town | {"slots": 2})
    paths, devices = seen.results.paths, seen.results.devices
    best = to_every_node(coverage, paths[["x_m", "y_m"]].to_numpy()).max(axis=1)
    slots = (paths["time_s"] * 1000).round().astype(int)
    assert seen.gain[slots, paths["device"]] == pytest.approx(best, rel=1e-12, abs=0)
    starts = devices[["x_m", "y_m"]].to_numpy()
    assert list(devices["node"]) == list(to_every_node(coverage, starts).argmax(axis=1))
    nearest = np.linalg.norm(starts[:, None] - coverage.sites, axis=2).argmin(axis=1)
    assert (devices["node"] != nearest).any()


def test_results_do_not_depend_on_the_block_or_on_events_that_change_no_gain():
    town = TOWN | {"policies": ["greedy"], "channel.propagation": "umi"}
    whole = run(town).runs
    assert whole["handover_rate"].iloc[0] > 0
    event = {"events": [{"at": "11 ms", "set": {"channel.downlink_power": 2}}]}
    for other in ({"window": 1}, {"window": 7}, event):
        pd.testing.assert_frame_equal(run(town | other).runs, whole, rtol=1e-9, atol=0)


def test_an_event_changes_the_power_law_under_the_same_shadowing():
    event = {"events": [{"at": "2 ms", "set": {"channel.reference_gain": "-50 dB"}}]}
    still = {"slots": 4, "channel.fading": "none", "channel.shadowing": {}}
    for where in ({"nodes.grid": [2, 2]}, {"devices.distance": 50}):
        gain = record("local", still | where | event).gain
        assert in_db(gain[0] / gain[3]) == pytest.approx(10)
        assert len(set(gain[0])) > 5


def test_a_moved_node_is_heard_from_its_new_place():
    law = {"channel.propagation": {"use": "uma", "carrier": "5 GHz", "sight": "nlos"}} | UNSHADOWED
    city = {
        "nodes": nodes_at([(100, 0)]),
        "devices.positions.file": pd.DataFrame({"x": [0], "y": [0]}),
    }
    event = {"events": [{"at": "1 ms", "set": {"nodes.0.x": 1000}}], "channel.fading": "none"}
    gain = record("local", law | city | event | {"slots": 2, "privacy.k": 1}, BARE).gain
    assert -in_db(gain[:, 0]) == pytest.approx([106.1356, 144.7641], abs=0.01)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"channel.propagation.carrier": "200 GHz"}, "carrier of 200 GHz .* 0.5 to 100 GHz"),
        ({"channel.propagation.carrier": 3.5}, "carrier of 3.5e-09 GHz .* 0.5 to 100 GHz"),
        ({"devices.height": 30}, "device's height of 30 m .* 1.5 to 22.5 m"),
        ({"devices.height": 0}, "device's height of 0 m .* 1.5 to 22.5 m"),
        ({"channel.node_height": 40}, "node's height of 40 m .* 25 m only"),
        ({"devices.distance": 5}, "within 10 m .* 10 to 5,000 m"),
        ({"devices.distance": "6 km"}, "over 5,000 m .* 10 to 5,000 m"),
        ({"channel.reference_gain": "-30 dB"}, "reference_gain: this does nothing, since uma has"),
        ({"devices.distance": None}, "propagation: this does nothing, since no device has a dist"),
        ({"channel.interference_reach": 3}, "does nothing, since there is no interference"),
    ],
)
def test_what_is_out_of_range_or_idle_warns(settings, words):
    base = ONE | {"channel": {"propagation": "uma"}, "devices": {"count": 1, "distance": 100}}
    assert pd.Series(run(settings, base).warnings, dtype=str).str.contains(words).sum() == 1


def test_a_device_that_later_leaves_the_range_warns():
    class Leaving(mecsim.Mobility):
        def positions(self, time):
            return [[100 + 1e6 * time, 0]]

    city = {"channel.propagation": "umi", "devices.mobility": Leaving, "handover.step": "1 ms"}
    for slots in (5, 7):
        warnings = run(
            city | {"slots": slots, "nodes": nodes_at([(0, 0)]), "area": {}}, ONE
        ).warnings
        assert any("over 5,000 m" in text for text in warnings) == (slots == 7)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"mean_gain": lambda _, links: 1e-9}, r"each link, in the shape \(\d+,\), not \(\)"),
        ({"mean_gain": lambda _, links: links.distance[:, None]}, r"not \(\d+, 1\)"),
        ({"mean_gain": lambda _, links: None}, "must return real numbers, not None"),
        ({"mean_gain": lambda _, links: links.x * np.nan}, "gave NaN for device 0 at .* node 0"),
        ({"mean_gain": lambda _, links: links.x * 0 + 2}, "gave 2 for device 0 .* from 0 to 1"),
        ({"mean_gain": lambda _, links: links.x * 0 - 90}, "gave -90 .* for a loss in dB"),
        ({"shadowing": lambda _, links: 8}, "a pair of a spread and a distance"),
        ({"shadowing": lambda _, links: (np.nan, 5)}, "shadowing gave NaN"),
        ({"shadowing": lambda _, links: (8, 0)}, "shadowing gave 0 .* above 0 m"),
        ({"masts": [0, 9]}, "masts must hold a node's number"),
        ({"valid_distances": 5}, "valid_distances must be a pair"),
        ({"candidates": 0}, "candidates must be a whole number"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_faulty_propagation_is_named(members, words):
    faulty = type("Mine", (mecsim.Uma,), members)
    with pytest.raises(mecsim.PluginError, match=f"channel.propagation 'Mine': .*{words}"):
        run({"channel.propagation": faulty, "nodes.grid": [2, 1]}, ONE)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"channel.propagation": "urban"}, "unknown propagation 'urban'"),
        ({"channel.propagation": {"use": "uma", "sight": "yes"}}, "propagation.sight: must be"),
        ({"channel.shadowing.sigma": "-3 dB"}, "shadowing.sigma: must be greater"),
        ({"nodes.7.height": 5}, "no such node"),
        ({"events": [{"at": 0, "set": {"channel.propagation": "umi"}}]}, "Sweep it instead"),
        ({"events": [{"at": 0, "set": {"channel.shadowing.sigma": 3}}]}, "Sweep it instead"),
        ({"events": [{"at": 0, "set": {"nodes.0.height": 3}}]}, "Sweep it instead"),
    ],
)
def test_bad_keys_are_refused(settings, words):
    with pytest.raises(mecsim.InputError, match=words):
        run({"nodes.grid": [2, 1]} | settings, ONE)


def test_a_propagations_traceback_starts_in_its_own_code():
    class Broken(mecsim.Propagation):
        def mean_gain(self, links):
            return links.altitude

    with pytest.raises(mecsim.PluginError, match=r"propagation failed.\n.*\n.*test_cells.py"):
        run({"channel.propagation": Broken, "nodes.grid": [2, 1]}, ONE)


@pytest.mark.parametrize("distance", [0, np.nan])
def test_a_pattern_with_no_correlation_distance_is_refused(distance):
    class Patchy(mecsim.Propagation):
        def mean_gain(self, links):
            return 1e-9 * links.uniform("trees", distance)

    with pytest.raises(mecsim.PluginError, match="distance of 'trees' must be above 0 m"):
        run({"channel.propagation": Patchy, "nodes.grid": [2, 1]}, ONE)


def test_models_and_their_options_can_be_swept_and_given_as_objects():
    @dataclass
    class Flat(mecsim.Propagation):
        gain: float

        def mean_gain(self, links):
            return np.full(len(links), self.gain)

    base = ONE | {"devices": {"count": 1, "distance": 100}, "channel": {"shadowing": {"sigma": 0}}}
    laws = [Flat(1e-7), mecsim.Umi(5e9, "los"), "power_law"]
    gains = run({"sweep": {"channel.propagation": laws}}, base).devices["mean_gain"]
    assert list(-in_db(gains)) == pytest.approx([70, 88.4122, 120], abs=0.01)
    carriers = {"sweep": {"channel.propagation.carrier": ["1 GHz", "10 GHz"]}}
    devices = run({"channel.propagation": {"use": "uma", "sight": "nlos"}} | carriers, base).devices
    assert list(devices["channel.propagation.carrier"]) == [1e9, 1e10]
    assert np.diff(in_db(devices["mean_gain"])) == pytest.approx(-20)


def test_a_margin_and_the_handovers_of_still_devices_raise_no_false_alarm():
    town = {"nodes.grid": [2, 1], "area": {"width": 100, "height": 50}}
    margin = {"sharing": "equal", "interference": True, "interference_margin": "3 dB"}
    assert run(town | {"channel": margin}, ONE).warnings == []
    for policy in ("greedy", "blur"):
        warnings = run(town | {"handover.step": "5 ms", "policies": [policy]}, ONE).warnings
        assert any("handover" in text for text in warnings) == (policy == "greedy")
