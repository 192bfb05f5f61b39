"""Devices that come and go, against closed forms, plain references and real files."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from recording import record, run

import mecsim
from mecsim import Action, Decision, Outcome
from mecsim.experiment.plugins.resolver import POLICY

QUIET = {"replications": 1, "policies": ["greedy"], "metrics": [], "privacy": {"k": 1}}
SLOTS, STEP, COUNT = 200, 5, 12
TOWN = QUIET | {
    "slots": SLOTS,
    "area": {"width": 120, "height": 60},
    "nodes": {"grid": [2, 1]},
    "handover": {"step": "5 ms"},
    "devices": {"count": COUNT},
}
MODEM = {"promotion": 2e-4, "promotion_power": 0.02, "tail": 0.012, "tail_power": 0.005}


def timetable(seed):
    """Steps × devices: who is present. Each is there for a few steps at a time."""
    present = np.random.default_rng(seed).random((SLOTS // STEP // 2, COUNT)) < 0.6
    return present.repeat(2, axis=0)


@dataclass
class Visitors(mecsim.Mobility):
    """They drive east at 2 km/s, round and round."""

    seed: int = 0

    def setup(self, terrain):
        self.homes, self.present = terrain.homes, timetable(self.seed)

    def positions(self, time):
        return (self.homes + np.array([2000 * time, 0])) % 120

    def is_present(self, time):
        return self.present[round(time * 1000) // STEP]


def visitors(seed=0):
    return {"devices.mobility": {"use": Visitors, "seed": seed}}, timetable(seed).repeat(STEP, 0)


def test_tasks_are_the_rate_times_the_vehicle_seconds():
    rng = np.random.default_rng(0)
    enters, stays = rng.uniform(0, 100, 130), rng.uniform(5, 25, 130)
    times = np.column_stack([enters - enters.min(), enters - enters.min() + stays]).ravel()
    fixes = pd.DataFrame({"user": np.arange(260) // 2, "time": times, "x": [0, 99] * 130, "y": 0})
    mobility = {"use": "trace", "file": fixes, "outside": "absent"}
    settings = {"slot": 0.05, "slots": 2600, "devices.mobility": mobility}
    every_slot = run(settings, QUIET)
    np.testing.assert_allclose(every_slot.devices["tasks"], stays / 0.05, atol=2)
    assert every_slot.runs["speed_mean_m_s"][0] == pytest.approx(99 / stays.mean(), rel=0.01)
    expected = 4 * stays.sum()
    tasks = run(settings | {"tasks.arrival_rate": 4}, QUIET).runs["tasks"][0]
    assert abs(tasks - expected) < 3 * np.sqrt(expected)


def test_those_present_have_the_tasks_that_they_would_have_had():
    (settings, present), sparse = visitors(), {"tasks.arrival_probability": 0.3}
    some, everybody = record("greedy", settings | sparse, TOWN), record("greedy", sparse, TOWN)
    np.testing.assert_array_equal(some.type, np.where(present, everybody.type, -1))


@pytest.mark.parametrize(("seed", "warmup"), [(0, 0), (1, 23), (2, 40)])
def test_means_over_time_leave_the_absent_out(seed, warmup):
    seen = []

    class Watcher(mecsim.Policy):
        def decide(self, window):
            seen.append([window.node[0], *window.position[0].T, window.bandwidth[0]])
            return Decision(action=Action.DROP)

    settings, present = visitors(seed)
    settings |= {"channel.sharing": "equal", "devices.idle_power": 2, "warmup": warmup / 1000}
    results = run(settings | {"policies": [Watcher]}, TOWN)
    node, x, y, band = np.stack(seen, axis=1)[:, warmup:]
    row, present = results.runs.iloc[0], present[warmup:]
    np.testing.assert_array_equal([node >= 0, np.isfinite(x)], [present, present])
    crowds = np.array([(node == n).sum(axis=1) for n in (0, 1)])
    own_crowd = np.where(node == 0, crowds[0][:, None], crowds[1][:, None])
    np.testing.assert_allclose((band * own_crowd)[present], 1e6)
    np.testing.assert_allclose(results.nodes["devices_mean"], crowds.mean(axis=1))
    distances = np.hypot(x - 30 - 60 * node, y - 30).clip(1)
    assert row["distance_mean_m"] == pytest.approx(distances[present].mean())
    whole = np.stack(seen, axis=1)[0]
    changes = ((whole[1:] != whole[:-1]) & (whole[1:] >= 0) & (whole[:-1] >= 0))[
        max(warmup - 1, 0) :
    ]
    assert row["handover_rate"] == pytest.approx(changes.sum() / present.sum() * 1000)
    hops = np.abs(np.diff(x[-warmup % STEP :: STEP], axis=0))
    assert row["speed_mean_m_s"] == pytest.approx(np.nanmean(hops) / 0.005)
    assert row["tasks"] == present.sum()
    assert row["idle_energy_per_task_j"] == pytest.approx(2e-3)


def test_a_node_that_moves_at_a_step_changes_no_speed():
    def chaser(run):
        while True:
            yield run.handover(0)
            run.set({"nodes.0.y": run.rng.uniform(0, 60)})

    plain, chased = (run(visitors()[0] | {"processes": own}, TOWN) for own in ([], [chaser]))
    np.testing.assert_allclose(chased.devices["speed_mean_m_s"], plain.devices["speed_mean_m_s"])


def test_an_absent_battery_stands_still_and_is_in_no_mean():
    settings, present = visitors()
    power = {"battery": {"capacity": 9, "initial": 1}, "harvest": {"power": 5, "law": "constant"}}
    settings = {"devices": power | {"count": COUNT, "idle_power": 2}} | settings
    results = run(settings | {"tasks.arrival_probability": 0}, TOWN)
    levels = np.where(present, 1 + 3e-3 * (present.cumsum(axis=0) - 1), np.nan)
    assert results.runs["battery_mean_j"][0] == pytest.approx(np.nanmean(levels))
    np.testing.assert_allclose(results.devices["battery_mean_j"], np.nanmean(levels, axis=0))
    np.testing.assert_allclose(results.devices["battery_final_j"], 1 + 3e-3 * present.sum(axis=0))
    by_point = np.nanmean(levels.reshape(100, -1), axis=1)
    np.testing.assert_allclose(results.series["battery_mean_j"], by_point)


@pytest.mark.parametrize("window", [None, 3])
def test_a_radio_that_is_always_used_is_awake_for_all_of_its_presence(window):
    settings = visitors()[0] | {"devices.modem": MODEM, "policies": ["offload"], "window": window}
    settings |= {"channel.fading": "none", "channel.reference_gain": 1, "tasks.deadline": 1e-3}
    np.testing.assert_allclose(run(settings, TOWN).devices["awake_share"], 1)


def test_an_upload_that_is_unfinished_when_its_device_leaves_is_late():
    fixes = pd.DataFrame({"user": "a", "time": [0, 0.01], "x": 5, "y": 0})
    log = pd.DataFrame({"user": "a", "task": "t", "time": [0, 0.008, 0.015]})
    settings = {"slots": 30, "nodes": [{"x": 0, "y": 0}], "handover.step": "1 ms"}
    settings |= {"tasks": {"replay": {"file": log}, "deadline": "5 ms"}, "policies": ["offload"]}
    settings["devices.mobility"] = {"use": "trace", "file": fixes, "outside": "absent"}
    with pytest.warns(mecsim.MecsimWarning, match="1 of the log's tasks came while .* absent"):
        row = mecsim.run(mecsim.load(QUIET, settings)).runs.iloc[0]
    assert row[["tasks", "offload_rate", "late_rate"]].tolist() == [2, 0.5, 0.5]


def test_a_task_that_is_submitted_to_an_absent_device_comes_back_as_idle():
    fates = []

    def player(run):
        while True:
            fates.append((yield run.submit(0, 0)))

    settings, present = visitors()
    results = run(settings | {"processes": [player], "tasks.arrival_probability": 0}, TOWN)
    idle = np.array([fate.outcome == Outcome.IDLE for fate in fates])
    np.testing.assert_array_equal(idle, ~present[[fate.slot for fate in fates], 0])
    assert min(idle.sum(), (~idle).sum()) > 20
    assert results.runs["tasks"][0] == (~idle).sum()


NEEDS = {
    "joint": {"channel.sharing": "active", "tasks.deadline": "1 ms"},
    "lodco": {"devices.battery.capacity": "18 mJ", "tasks.deadline": "1 ms"},
    "bundle": {"devices.modem": MODEM},
    "geofence": {"devices.positions.file": pd.DataFrame({"x": np.arange(COUNT) * 9, "y": 7})},
}


@pytest.mark.parametrize("name", sorted(POLICY.built_in))
def test_no_policy_sends_or_pays_for_the_absent_whatever_the_window(name):
    settings, present = visitors(1)
    settings |= {"tasks": {"deadline": "4 ms", "arrival_probability": 0.2, "cycles_per_bit": 4000}}
    settings |= {"privacy.k": 2, "channel.sharing": "equal", "slots": 80, **NEEDS.get(name, {})}
    policy = {"use": name, "radius": 20} if name == "geofence" else name
    whole, stepped = (record(policy, settings | {"window": n}, TOWN) for n in (None, 2))
    absent = ~present[:80]
    assert (whole.air["type"] >= 0).any() == (name != "local")
    assert (whole.air["type"][absent] == -1).all()
    assert not (whole.energy + whole.fake_energy)[absent].any()
    assert np.isfinite(whole.row["energy_per_task_j"])
    np.testing.assert_array_equal(whole.outcome, stepped.outcome)


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("positions", np.full((COUNT, 2), np.nan), "device 0 is at .nan, nan.. If it is absent"),
        ("is_present", np.arange(COUNT), "is_present must return 12 booleans, not int"),
        ("is_present", [True], "is_present must return 12 booleans"),
        ("home_positions", [1, 2], "home_positions must return None or an array"),
    ],
)
def test_a_mobility_that_answers_wrongly_is_told(method, answer, message):
    faulty = type("Faulty", (Visitors,), {method: lambda self, _: answer})
    with pytest.raises(mecsim.PluginError, match=message):
        run({"devices.mobility": faulty}, TOWN)


def test_buses_have_tasks_only_while_they_report(real_data):
    file = real_data / "buses" / "2017-04-18.csv"
    mobility = {"use": "trace", "file": file, "outside": "absent"}
    settings = {"slot": 10, "slots": 1600, "nodes.grid": [3, 3], "devices.mobility": mobility}
    fixes = pd.read_csv(file).query("latitude != 0")
    times = pd.to_datetime(fixes["timestamp"]).groupby(fixes["vehicle_id"])
    seconds = (times.max() - times.min()).dt.total_seconds()
    devices = run(settings | {"policies": ["local"]}, QUIET).devices
    assert seconds.sum() < 0.85 * 16_000 * len(seconds)
    np.testing.assert_allclose(devices["tasks"], seconds[devices["user"].astype(int)] / 10, atol=1)


def test_each_real_check_in_is_sent_from_its_own_place(real_data):
    file, seen = real_data / "checkins.csv", []

    class Places(mecsim.Metric):
        takes_lists = True

        def observe(self, outcomes):
            seen.append(np.column_stack([outcomes.device, outcomes.position]))

        def result(self):
            return {}

    mobility = {"use": "trace", "file": file, "between": "stay", "outside": "absent"}
    settings = {"slot": 60, "tasks.replay.file": file, "devices.mobility": mobility}
    results = run(settings | {"nodes.grid": [4, 4], "metrics": [Places]}, QUIET)
    sent = pd.DataFrame(np.vstack(seen), columns=["device", "x", "y"])
    sent["user"] = results.devices["user"].to_numpy()[sent["device"].astype(int)]
    checkins = pd.read_csv(file).sort_values(["user", "time"], kind="stable")
    sent = sent.sort_values("user", kind="stable")
    assert len(sent) == len(checkins)
    degrees = np.column_stack([checkins[["lat", "lon"]], np.ones(len(checkins))])
    metres = degrees @ np.linalg.lstsq(degrees, sent[["x", "y"]], rcond=None)[0]
    assert (np.abs(metres - sent[["x", "y"]].to_numpy()).max(axis=1) < 150).mean() > 0.995


def test_a_device_that_starts_absent_is_planned_for_at_its_first_node():
    (settings, present), slow = visitors(), {"edge.frequency": 9e9, "nodes.1.frequency": 1e9}
    context = record("greedy", settings | slow, TOWN).context
    assert (context.node[~present[0]] == 0).any()
    np.testing.assert_allclose(1 / context.seconds_per_edge_cycle, np.where(context.node, 1e9, 9e9))
