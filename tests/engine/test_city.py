"""Places, movement and handover, against closed forms and plain references."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from legibility import faults
from matplotlib.figure import Figure
from recording import record, run
from scipy import stats

import mecsim
from mecsim import Action, Decision
from mecsim.engine.city.mobilities import Speeds, Waypoint
from mecsim.experiment.plugins.resolver import POLICY
from mecsim.report.figures.city_map import city_map
from mecsim.report.figures.style import styled

QUIET = {"replications": 1, "policies": ["greedy"], "metrics": [], "privacy": {"k": 1}}


@dataclass
class Straight(mecsim.Mobility):
    """From a part of the area's middle, each in its own direction."""

    speed: float = 10
    spread: float = 1

    def setup(self, terrain):
        middle = (terrain.low + terrain.high) / 2
        self.start = middle + (terrain.homes - middle) * self.spread
        angle = terrain.rng.uniform(0, 2 * np.pi, len(self.start))
        self.velocity = self.speed * np.column_stack([np.cos(angle), np.sin(angle)])

    def positions(self, time):
        return self.start + self.velocity * time


def watched(settings):
    """Each slot's nodes, mean gains, gains and bands as a policy sees them, and the results."""
    seen = []

    class Watcher(mecsim.Policy):
        windowed = True

        def decide(self, window):
            seen.append(np.array([window.node, window.mean_gain, window.gain, window.bandwidth]))
            return Decision(action=Action.DROP)

    results = run({**settings, "policies": [Watcher]}, QUIET)
    return *np.concatenate(seen, axis=1), results


def drive(*xs, seconds=1.0):
    """A track along the x axis."""
    times = seconds * np.arange(len(xs))
    return {"use": "trace", "file": pd.DataFrame({"user": "a", "time": times, "x": xs, "y": 0})}


TWO_NODES = [{"x": 0, "y": 0}, {"x": 100, "y": 0}]


@pytest.mark.parametrize("edge", [None, {"cores": 2, "queue_margin": "0.1 ms"}])
@pytest.mark.parametrize("policy", ["greedy", "pcosa"])
def test_one_node_and_fixed_devices_are_the_same_as_distances(policy, edge):
    distances = [20, 35, 50, 65, 80, 110]
    base = {
        **QUIET,
        "slots": 400,
        "edge": edge,
        "privacy": {"k": 3},
        "channel": {"sharing": "equal"},
    }
    classes = {str(d): {"count": 1, "distance": d} for d in distances}
    places = pd.DataFrame({"x": 0.6 * np.array(distances), "y": -0.8 * np.array(distances)})
    plain = record(policy, {"devices.classes": classes}, base)
    city = record(policy, {"nodes": [{"x": 0, "y": 0}], "devices.positions.file": places}, base)
    assert (plain.outcome == mecsim.Outcome.OFFLOAD).mean() > 0.02
    np.testing.assert_array_equal(city.outcome, plain.outcome)
    for name in ("energy", "latency", "fake_energy"):
        np.testing.assert_allclose(getattr(city, name), getattr(plain, name), rtol=1e-9)
    shared = plain.results.metrics
    np.testing.assert_allclose(*(r.row[shared].astype(float) for r in (city, plain)), rtol=1e-9)
    assert city.row["distance_mean_m"] == pytest.approx(np.mean(distances))


def test_a_grid_has_a_node_at_each_cells_centre_and_devices_take_the_nearest():
    area = {"width": 600, "height": 200}
    results = run({"slots": 5, "area": area, "nodes.grid": [3, 2], "devices.count": 300}, QUIET)
    nodes, devices = results.nodes, results.devices
    assert nodes["x_m"].tolist() == [100, 300, 500] * 2
    assert nodes["y_m"].tolist() == [50] * 3 + [150] * 3
    assert (devices["node"] == devices["x_m"] // 200 + 3 * (devices["y_m"] // 100)).all()
    assert nodes["devices_mean"].tolist() == np.bincount(devices["node"]).tolist()
    assert stats.kstest(devices["x_m"] / 600, "uniform").pvalue > 0.001
    assert results.runs[["handover_rate", "speed_mean_m_s"]].values.tolist() == [[0, 0]]


def test_no_device_is_nearer_than_a_metre():
    places = pd.DataFrame({"x": [100, 100.2], "y": [0, 0]})
    results = run({"slots": 5, "nodes": TWO_NODES, "devices.positions.file": places}, QUIET)
    assert results.devices["mean_gain"].tolist() == pytest.approx([1e-4, 1e-4])


def walkers(count, pause, seed=0):
    corners, rng = {"low": np.zeros(2), "high": np.full(2, 100.0)}, np.random.default_rng(seed)
    unused = dict.fromkeys(["sites", "device_class", "tracks", "warn"])
    homes = {"homes": np.zeros((count, 2)), "homes_are_given": False}
    walker = Waypoint(Speeds(min=1, max=10), pause)
    walker.setup(mecsim.Terrain(**corners, **unused, **homes, duration=1, rng=rng))
    return walker


@pytest.mark.parametrize("pause", [0, 10])
def test_waypoint_is_stationary_from_the_start(pause):
    walker, leg = walkers(100_000, pause), 52.1405 * math.log(10) / 9
    moving = leg / (leg + pause)
    for time in (0, 3, 200):
        before, after = walker.positions(time), walker.positions(time + 1e-3)
        speed = np.hypot(*(after - before).T).mean() / 1e-3
        assert speed == pytest.approx(moving * 9 / math.log(10), rel=0.01)
        central = (np.abs(before - 50) < 25).all(axis=1).mean()
        assert central == pytest.approx(moving * 0.4546 + (1 - moving) / 4, abs=0.005)


def test_paths_do_not_depend_on_the_step():
    often, once = walkers(50, 1), walkers(50, 1)
    for time in np.arange(0, 300, 0.5):
        often.positions(time)
    np.testing.assert_array_equal(often.positions(300), once.positions(300))


def test_waypoint_starts_from_given_positions():
    places = pd.DataFrame({"x": [0, 500], "y": [10, 300]})
    mobility = {"use": "waypoint", "speed": "36 km/h", "pause": "1 min"}
    devices = {"positions": {"file": places}, "mobility": mobility}
    results = run({"slots": 500, "devices": devices}, QUIET)
    assert results.devices[["x_m", "y_m"]].values.tolist() == places.values.tolist()
    assert results.devices["speed_mean_m_s"].tolist() == pytest.approx([10, 10])


def test_handovers_among_random_nodes():
    city = {"area": {"width": 4000, "height": 4000}, "nodes.random": 6400, "slot": 0.05}
    devices = {"count": 2000, "mobility": {"use": Straight, "spread": 0.8}}
    row = run({**city, "slots": 400, "devices": devices, "handover.step": 0.05}, QUIET).runs.iloc[0]
    density = 6400 / 4000**2
    assert row["handover_rate"] == pytest.approx(4 * 10 * math.sqrt(density) / math.pi, rel=0.03)
    assert row["distance_mean_m"] == pytest.approx(0.5 / math.sqrt(density), rel=0.03)
    assert row["speed_mean_m_s"] == pytest.approx(10)


@pytest.mark.parametrize("decibels", [0, 6])
def test_hysteresis_and_interruption(decibels):
    handover = {"step": "2 ms", "hysteresis": f"{decibels} dB", "interruption": "4.5 ms"}
    mobility = drive(0.1, 100.1, 0.1, seconds=0.2)
    settings = {"slots": 450, "nodes": TWO_NODES, "handover": handover, "window": 3}
    node, mean, gain, _, results = watched({**settings, "devices.mobility": mobility})
    x = np.interp(np.arange(450) // 2 * 2, [0, 200, 400], [0.1, 100.1, 0.1])
    border = 100 / (1 + 10 ** (-decibels / 40))
    there = np.argmax(x > border)
    back = 200 + np.argmax(x[200:] < 100 - border)
    assert np.flatnonzero(node).tolist() == list(range(there, back))
    assert np.flatnonzero(gain == 0).tolist() == [*range(there, there + 5), *range(back, back + 5)]
    distance = np.maximum(np.abs(x - 100 * node[:, 0]), 1)
    np.testing.assert_allclose(mean[:, 0], 1e-4 * distance**-4.0)
    assert results.runs["handover_rate"][0] == pytest.approx(2 / 0.45)
    assert results.runs["distance_mean_m"][0] == pytest.approx(distance.mean())


def test_the_warm_up_is_left_out():
    settings = {"slots": 2000, "warmup": "1 s", "nodes": TWO_NODES}
    results = run({**settings, "devices.mobility": drive(0, 80, 90)}, QUIET)
    row = results.runs.iloc[0]
    assert (row["handover_rate"], row["speed_mean_m_s"]) == pytest.approx((0, 10))
    assert row["distance_mean_m"] == pytest.approx(15.5)
    assert results.nodes["devices_mean"].tolist() == [0, 1]


def test_equal_sharing_follows_the_devices():
    classes = {"a": {"count": 12}, "b": {"count": 8, "max_power": 0.5}}
    devices = {"classes": classes, "mobility": {"use": "waypoint", "speed": 3000}}
    settings = {"slots": 200, "nodes.grid": [2, 2], "handover.step": "10 ms", "devices": devices}
    node, _, _, band, _ = watched({**settings, "channel.sharing": "equal"})
    sharers = (node[:, :, None] == node[:, None, :]).sum(axis=2)
    assert len(np.unique(sharers)) > 5
    np.testing.assert_allclose(band, 1e6 / sharers)
    context = record("greedy", {**settings, "channel.sharing": "equal"}, QUIET).context
    assert context.device_class.tolist() == [0] * 12 + [1] * 8
    assert context.max_power.tolist() == [1] * 12 + [0.5] * 8
    np.testing.assert_allclose(context.bandwidth, band[0])


def test_an_event_changes_gains_where_devices_now_are():
    events = [{"at": "150 ms", "set": {"channel.reference_gain": "-50 dB"}}]
    settings = {"slots": 200, "nodes": TWO_NODES, "devices.mobility": drive(10, 110)}
    mean = watched({**settings, "events": events})[1][:, 0]
    assert mean[[0, 149, 150]] == pytest.approx([1e-4 / 10**4, 1e-4 / 20**4, 1e-5 / 20**4])


def test_tracks_are_interpolated_and_stand_still_outside_their_fixes():
    rows = [("b", 3, 30, 5), ("a", 4, 0, 80), ("b", 2, 10, 5), ("a", 0, 0, 0), ("b", 2, 10, 5)]
    fixes = pd.DataFrame(rows, columns=["car", "time", "x", "y"])
    mobility = {"use": "trace", "file": fixes, "columns": {"user": "car"}, "start": "1 s"}
    results = run({"slot": 0.5, "slots": 8, "devices.mobility": mobility}, QUIET)
    assert results.devices["user"].tolist() == ["a", "b"]
    paths = results.paths.groupby("device")
    assert paths.get_group(0)["y_m"].tolist() == [20, 30, 40, 50, 60, 70, 80, 80]
    assert paths.get_group(1)["x_m"].tolist() == [10, 10, 10, 20, 30, 30, 30, 30]


def test_a_replayed_log_and_tracks_are_matched_by_user():
    fixes = pd.DataFrame({"user": ["a", "b", "c"], "time": 0, "x": [10, 20, 30], "y": 5})
    log = pd.DataFrame({"user": ["c", "b", "c"], "time": [0, 0.001, 0.004], "task": "t"})
    settings = {"tasks.replay.file": log, "devices.mobility": {"use": "trace", "file": fixes}}
    devices = run(settings, QUIET).devices
    assert devices[["user", "x_m", "tasks"]].values.tolist() == [["b", 20, 1], ["c", 30, 2]]


def test_melbourne(real_data):
    sites, users = map(str, sorted((real_data / "melbourne").glob("*.csv")))
    results = run({"slots": 5, "nodes.file": sites, "devices.positions.file": users}, QUIET)
    distances, crowds = results.devices["distance_mean_m"], results.nodes["devices_mean"]
    assert (distances.mean(), distances.max()) == pytest.approx((65.18, 184.63), abs=0.006)
    assert (len(distances), len(crowds), (crowds > 0).sum(), crowds.max()) == (816, 125, 120, 24)


def test_buses(real_data):
    mobility = {"use": "trace", "file": str(real_data / "buses" / "2017-04-18.csv")}
    settings = {"slot": "1 min", "slots": 240, "nodes.grid": [8, 8], "devices.mobility": mobility}
    row = run(settings, QUIET).runs.iloc[0]
    assert 0.5 < row["speed_mean_m_s"] < 10
    assert row["handover_rate"] > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes": {"grid": [2, 2], "random": 3}}, "nodes: give one of grid, random and file"),
        ({"nodes": {"gird": [2, 2]}}, "nodes.gird: unknown key. Did you mean 'grid'"),
        ({"nodes": {"grid": [4]}}, r"nodes.grid: must be \[columns, rows\]"),
        ({"nodes": {"grid": [1000, 1000]}}, "more nodes than the limit"),
        ({"nodes.random": 100, "edge.cores": 10**6}, "nodes × the most cores"),
        ({"nodes": [{"x": 1}]}, "nodes.0.y: this key is required"),
        ({"nodes": [{"x": 1, "y": 1}]}, "area: this is needed"),
        ({"nodes": {"grid": [2, 2], 4: {"cores": 1}}}, "numbered from 0 to 3"),
        ({"nodes.random": 3, "events": [{"at": 0, "set": {"nodes.3.cores": 0}}]}, "no such node"),
        ({"nodes.random": 3, "events": [{"at": 0, "set": {"nodes.random": 4}}]}, "cannot change"),
        ({"nodes.random": 3, "events": [{"at": 0, "set": {"cloud.latency": 0}}]}, "no cloud"),
        ({"nodes.random": 3, "devices.distance": 40}, "devices.distance: in a city"),
        ({"nodes.random": 3, "routing": "two_choice"}, "Did you mean 'two_choices'"),
        ({"nodes.random": 3, "routing": "cloud"}, "routing: there is no cloud"),
        ({"nodes.random": 3, "backhaul.rate": "1 MBps"}, "ambiguous"),
        ({"nodes.random": 3, "sweep": {"handover.step": [1, 2]}}, "no device moves"),
        ({"sweep": {"routing": ["random", "attached"]}}, "only one node"),
        ({"devices.mobility": {"use": "waypoint", "sped": 1}}, "mobility.sped: unknown key"),
        ({"devices.mobility": {"use": "waypoint", "speed": {"min": 0, "max": 1}}}, "speed.min"),
        ({"devices.mobility": {"use": "waypoint", "speed": 1e15}}, "legs"),
        ({"devices.mobility": "trace"}, "mobility.file: this key is required"),
        ({"devices.mobility": drive(1, 2), "devices.count": 2}, "more than the 1 in"),
        ({"devices": {"mobility": drive(1), "positions": {"file": drive(1)["file"]}}}, "Remove"),
    ],
)
def test_bad_cities_are_refused_by_name(settings, message):
    with pytest.raises(mecsim.InputError, match=message):
        run({"slots": 5, **settings}, QUIET)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes": TWO_NODES, "area.width": 50}, "some places lie outside"),
        ({"devices.mobility": {**drive(1, 2), "start": 5}}, "only 0 of the 1 tracks overlap"),
        ({"routing": "random"}, "only one node"),
        ({"nodes": TWO_NODES, "channel.mean_gain": "-80 dB"}, "follows from a distance"),
        ({"nodes": TWO_NODES, "routing": "random", "backhaul.latency": "2 ms"}, "backhaul.latency"),
    ],
)
def test_doubtful_cities_are_warned_of(settings, message):
    assert message in " ".join(run({"slots": 5, **settings}, QUIET).warnings)


@pytest.mark.parametrize(
    ("given", "message"),
    [(np.zeros(2), r"shape \(3, 2\), not \(2,\)"), ([[0, 0], [np.nan, 0], [0, 0]], "device 1")],
)
def test_unsound_positions_are_refused(given, message):
    class Lost(mecsim.Mobility):
        def positions(self, time):
            return given if time else np.zeros((3, 2))

    with pytest.raises(mecsim.PluginError, match=f"at 0.1 s.*{message}"):
        run({"slots": 200, "devices": {"count": 3, "mobility": Lost}}, QUIET)


def test_a_city_is_swept_stored_and_run_again(tmp_path):
    sweep = {
        "nodes.random": [3],
        "nodes.1.cores": [0, 2],
        "devices.mobility.speed": [300],
        "routing": ["attached", "two_choices"],
    }
    city = {"slots": 200, "nodes.grid": [2, 2], "area": {"width": 99, "height": 99}, "edge": {}}
    settings = {**city, "devices.mobility": Straight(spread=0.5), "sweep": sweep}
    first = run(settings, QUIET, out=tmp_path / "first")
    assert first.runs["routing"].tolist() == ["attached", "two_choices"] * 2
    assert first.runs["speed_mean_m_s"].tolist() == pytest.approx([300] * 4)
    assert first.nodes["cores"].tolist() == [8, 0, 8] * 2 + [8, 2, 8] * 2
    again = run({}, tmp_path / "first" / "scenario.yaml")
    pd.testing.assert_frame_equal(again.runs, mecsim.read_results(tmp_path / "first").runs)


def test_the_map():
    city = {"nodes.grid": [3, 2], "edge": {}, "devices.mobility": "waypoint", "slots": 300}
    results = run({**city, "sweep": {"routing": ["attached", "random"]}}, QUIET)
    ax = mecsim.plot.map(results, Figure().subplots(), where={"routing": "random"})
    marks, borders = ax.collections
    nodes = results.nodes.query("routing == 'random'")
    assert marks.get_offsets().tolist() == nodes[["x_m", "y_m"]].values.tolist()
    assert marks.get_array().tolist() == pytest.approx(100 * nodes["utilisation"])
    assert (len(borders.get_segments()), len(ax.lines)) == (7, 1 + 20)
    with styled():
        assert not faults(city_map(results))
    with pytest.raises(mecsim.InputError, match="needs a city"):
        mecsim.plot.map(run({"slots": 5}, QUIET), Figure().subplots())


_TESTED_WITH_THE_DEFENCES = {"cover", "unison", "metronome"}


@pytest.mark.parametrize("policy", sorted(POLICY.built_in.keys() - _TESTED_WITH_THE_DEFENCES))
def test_policies_run_in_a_moving_city_whatever_the_window(policy):
    settings = {
        "slots": 60,
        "area": {"width": 150, "height": 150},
        "nodes": {"grid": [2, 1], 1: {"frequency": "20 GHz"}},
        "edge.queue_margin": "0.05 ms",
        "handover": {"step": "5 ms", "interruption": "2 ms"},
        "devices": {"count": 16, "mobility": {"use": "waypoint", "speed": 2000}},
        "privacy.k": 3,
        "channel.sharing": "active" if policy == "joint" else "equal",
        "channel.bandwidth": "8 MHz",
        "tasks.latency_weight": "1 mW",
    }
    if policy == "lodco":
        settings["devices"] |= {"battery": {"capacity": "18 mJ"}, "harvest": {"power": "12 mW"}}
    if policy == "geofence":
        policy = {"use": policy, "radius": 40}
        settings["devices"]["mobility"] = {"use": "commute", "day": 0.02, "speed": 0.02}
    whole, stepped = (record(policy, settings | {"window": n}, QUIET) for n in (None, 1))
    assert (whole.gain == 0).any()
    np.testing.assert_array_equal(whole.outcome, stepped.outcome)
    np.testing.assert_allclose(
        whole.energy + whole.fake_energy, stepped.energy + stepped.fake_energy
    )
