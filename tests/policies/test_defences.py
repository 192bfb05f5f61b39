"""What unison, metronome and cover with `hide_length` hide, and what they cost."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import SMALL, random_settings, record, run

import mecsim
from mecsim import Outcome
from mecsim.model.plugins.city import Mobility

K5 = ROOT / "scenarios" / "k5.yaml"
PADDED = {"use": "cover", "label": "padded", "hide_length": True}
PLAIN_UNISON = {"use": "unison", "label": "plain", "gather": False, "good_slots": False}
DEFENCES = ["cover", PADDED, "unison", "metronome"]
OBSERVERS = ["frequency", "linking", "sequence", "length", "timing", "learned"]
WAITING = {
    "tasks.cycles_per_bit": 100_000,  # too many for the device
    "tasks.deadline": "20 ms",
    "tasks.arrival_probability": 0.05,
    "replications": 1,
}


def summary(settings, base=K5):
    results = run(settings, base)
    limit = 0.2 + 3 * math.sqrt(0.16 * len(results.summary) / len(results.devices))
    return results.summary.set_index("policy"), limit


def replay(tmp_path, tasks, policy, settings=None):
    """Play (device, slot, type, bits, deadline in slots) to three equal devices, with no fading."""
    rows = [*tasks, *((device, 200 + 50 * device, "z", 1000, 1) for device in range(3))]
    log = pd.DataFrame(rows, columns=["user", "time", "task", "size", "deadline"])
    log[["time", "deadline"]] /= 1000
    log.to_csv(tmp_path / "log.csv", index=False)
    base = {
        "privacy": {"k": 3},
        "channel": {"fading": "none"},
        "tasks": {"cycles_per_bit": 1e6, "replay": {"file": tmp_path / "log.csv"}},
    }
    return record(policy, settings, base)


@pytest.mark.parametrize(
    "traffic",
    [
        {"tasks.repeat_probability": 0.27},
        {"devices.distance": {"min": 20, "max": 150}, "tasks.size": {"min": 500, "max": 1500}},
    ],
    ids=["bursts", "near and far"],
)
def test_unison_and_metronome_hold_where_pcosa_and_cover_do_not(traffic):
    policies = ["pcosa", "cover", "unison", "metronome"]
    settings = WAITING | traffic | {"slots": 4000, "policies": policies, "metrics": OBSERVERS}
    table, limit = summary(settings)
    strongest = table[[f"reid_{name}" for name in OBSERVERS]].max(axis=1)
    assert strongest[["unison", "metronome"]].max() < limit < 0.9 < strongest[:2].min()
    assert table["offload_rate"].min() > 0.5


@pytest.mark.parametrize("log", ["lab", "msnbc323"])
def test_they_hold_on_real_logs(real_data, log):
    replayed = {"file": real_data / f"{log}.csv"}
    replayed |= {"speed": 4000} if log == "lab" else {"columns": {"time": "step"}, "speed": 100}
    scenario = {"replications": 1, "policies": ["greedy", "cover", "unison", "metronome"]}
    scenario["tasks"] = {"replay": replayed, "cycles_per_bit": 1e6, "deadline": "60 ms"}
    table, limit = summary({"metrics": OBSERVERS}, scenario)
    strongest = table[[f"reid_{name}" for name in OBSERVERS]].max(axis=1)
    assert strongest[2:].max() < limit < strongest[:2].min()
    assert table["offload_rate"].min() > table["offload_rate"]["greedy"] / 2


def test_hide_length_stops_the_stopwatch_and_not_the_informer():
    settings = {"policies": ["greedy", "cover", PADDED], "metrics": OBSERVERS, "replications": 2}
    table, limit = summary(settings)
    greedy, cover, padded = table.itertuples()
    assert min(cover.reid_length, cover.reid_learned, padded.reid_timing) > 0.95
    assert all(getattr(padded, f"reid_{name}") < limit for name in OBSERVERS if name != "timing")
    assert padded.energy_per_task_j < 56e-6
    assert padded.drop_rate + padded.late_rate < greedy.drop_rate + 0.003


def test_hide_length_holds_with_unlike_devices_sizes_and_a_node():
    settings = {
        "devices.count": None,
        "devices.classes": {
            "slow": {"count": 23, "max_frequency": "1 GHz", "max_power": 0.3},
            "fast": {"count": 27, "arrival_probability": 0.5},
        },
        "devices.distance": {"min": 20, "max": 100},
        "devices.capacitance": 1e-26,
        "tasks.types": {"a": {"prepare_cycles": 5e4}, "b": {"download_size": 200}, "c": {}},
        "tasks.size": {"exponential": 800},
        "tasks.deadline": {"min": "0.2 ms", "max": "3 ms"},
        "edge": {"cores": 30, "frequency": "20 GHz"},
    }
    metrics = ["linking", "sequence", "length", "learned"]
    table, limit = summary(
        settings | {"policies": [PADDED], "metrics": metrics, "slots": 3000, "replications": 2}
    )
    assert table[[f"reid_{name}" for name in metrics]].max(axis=None) < limit
    assert table["offload_rate"]["padded"] > 0.3


def test_waiting_makes_unison_miss_nothing_and_good_slots_make_it_cheap():
    policies = [
        "greedy",
        PLAIN_UNISON,
        PLAIN_UNISON | {"label": "gather", "gather": True},
        "unison",
    ]
    table, _ = summary(WAITING | {"policies": policies, "metrics": [], "slots": 10_000})
    energy = table["energy_per_task_j"] / table["energy_per_task_j"]["greedy"]
    assert energy["unison"] < 0.6 and energy["gather"] < 0.9 * energy["plain"] < 0.9 * 5.5
    assert (table["drop_rate"] + table["late_rate"]).max() < 0.001


@pytest.mark.parametrize("deadline", [0.4, 1, 7.5])
def test_with_nothing_to_share_unison_costs_k_times_offload(tmp_path, deadline):
    tasks = [(n % 3, 10 * n, "a", 500 + 100 * n, deadline) for n in range(15)]
    alone, together = (replay(tmp_path, tasks, policy).row for policy in ("offload", "unison"))
    assert together.energy_per_task_j == pytest.approx(3 * alone.energy_per_task_j, rel=1e-9)
    assert (together.offload_rate, together.fake_rate) == (1, 2)


def test_the_signal_is_paid_by_every_member_and_comes_off_the_deadline(tmp_path):
    policy = {"use": "unison", "signal_energy": "3 µJ", "signal_delay": "1.25 ms"}
    seen = replay(tmp_path, [(0, 0, "a", 1000, 4)], policy)
    sending = (2 ** (1 / 2.75) - 1) * 1e-4 * 2.75e-3
    assert seen.energy[0, 0] == pytest.approx(3e-6 + sending)
    assert seen.fake_energy[1] == pytest.approx([0, 3e-6 + sending, 3e-6 + sending])
    assert seen.row.drop_rate == 0.75  # the signal alone outlasts a deadline of one slot


def test_a_member_that_stays_silent_pays_only_for_the_signal_and_may_compute():
    settings = {"channel.mean_gain": "-128 dB", "tasks.deadline": "1 ms", "devices.count": 3}
    free = record("unison", settings | {"tasks.types": 1, "devices.capacitance": 1e-26})
    hopeless = free.gain < 1e-13
    assert 0.3 < hopeless.mean() < 0.7 and ((free.outcome == Outcome.LOCAL) == hopeless).all()
    paid = record(
        {"use": "unison", "signal_energy": 1e-6}, settings | {"tasks.cycles_per_bit": 1e4}
    )
    assert paid.fake_energy[hopeless] == pytest.approx(1e-6)
    assert (paid.outcome[hopeless] == Outcome.DROP).all()


@pytest.mark.parametrize(
    ("second", "uploads"),
    [
        ((1, 1, "a", 1000, 9), 1),
        ((1, 1, "a", 400, 20), 1),
        ((1, 0, "a", 2000, 20), 1),  # announced together: the larger size and the sooner end
        ((1, 1, "b", 1000, 9), 2),
        ((1, 1, "a", 1001, 9), 2),
        ((1, 1, "a", 1000, 8), 2),  # due before the upload ends
        ((1, 4, "a", 1000, 20), 2),  # it has started
        ((0, 1, "a", 1000, 9), 2),  # its member's seat is taken
    ],
)
def test_a_task_rides_on_a_booked_upload_only_if_it_fits(tmp_path, second, uploads):
    policy = {"use": "unison", "signal_delay": "3 ms", "gather": False}
    seen = replay(tmp_path, [(0, 0, "a", 1000, 10), second], policy)
    assert (seen.outcome == Outcome.OFFLOAD).sum() == 2
    assert (seen.fake >= 0).sum() + 2 == 3 * uploads


def test_the_largest_saving_takes_the_only_start_and_a_loss_is_not_announced(tmp_path):
    seen = replay(
        tmp_path, [(0, 0, "a", 1000, 1), (1, 0, "b", 1000, 1), (2, 0, "b", 900, 1)], "unison"
    )
    assert seen.outcome[0].tolist() == [Outcome.DROP, Outcome.OFFLOAD, Outcome.OFFLOAD]
    # An upload takes 0.1 µJ. Computing takes 0.2 µJ, which is more than one and less than three.
    cheap = {"tasks.cycles_per_bit": 1000, "devices.capacitance": 2e-31}
    seen = replay(
        tmp_path,
        [(0, 0, "a", 1000, 1), (0, 1, "a", 1000, 1), (1, 1, "a", 1000, 1)],
        "unison",
        cheap,
    )
    assert seen.outcome[:2, 0].tolist() == [Outcome.LOCAL, Outcome.OFFLOAD]


def test_metronome_keeps_its_period_and_its_own_choice_is_near_the_best():
    settings = WAITING | {"tasks.types": 2, "tasks.deadline": "40 ms", "devices.count": 5}
    settings |= {"tasks.arrival_probability": 0.01, "tasks.drop_cost": "20 µJ", "metrics": []}
    periods = [1, 2, 4, 6, 9, 13, 20, 30]
    policies = [{"use": "metronome", "label": str(n), "period": n / 1000} for n in periods]
    table, _ = summary(settings | {"policies": [*policies, "metronome"], "slots": 9360})
    uploads = table["tasks"] * (table["fake_rate"] + table["offload_rate"] + table["late_rate"])
    assert uploads[:-1].tolist() == pytest.approx([5 * 9360 / n for n in periods])
    cost = table["cost_per_task_j"]
    assert cost["metronome"] < 1.3 * cost[:-1].min() < min(cost["1"], cost["30"])


@pytest.mark.parametrize("policy", DEFENCES[1:], ids=["padded", "unison", "metronome"])
@pytest.mark.parametrize("seed", range(4))
def test_results_do_not_depend_on_the_window(policy, seed):
    settings = random_settings(seed)
    if seed > 1:
        settings["tasks.deadline"] = {"min": "0.5 ms", "max": "9 ms"}
    one, other = (record(policy, settings | {"window": window}) for window in (3, None))
    np.testing.assert_array_equal(one.outcome, other.outcome)
    np.testing.assert_allclose(one.energy + one.fake_energy, other.energy + other.fake_energy)


CITY = {"area": {"width": 300, "height": 300}, "nodes": {"grid": [2, 2]}, "devices.count": 40}
MOVING = CITY | {
    "devices.mobility": {"use": "waypoint", "speed": {"min": 500, "max": 900}},
    "handover": {"step": "10 ms", "interruption": "3 ms"},
}


@pytest.mark.parametrize("deadline", ["1 ms", "8 ms"])
@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"devices.battery": {"capacity": "20 µJ"}}, "battery runs out"),
        ({"channel.sharing": "active"}, "sharing: active"),
        (MOVING, "move apart"),
        (MOVING | {"channel.sharing": "equal", "edge": {"cores": 2}}, "move apart"),
        (CITY | {"devices.count": 7}, "fewer than k = 3"),
    ],
    ids=["battery", "band", "moving", "moving on a shared band", "small cells"],
)
def test_each_runs_and_warns_where_its_proof_stops(settings, warning, deadline):
    scenario = SMALL | {"slots": 100, "policies": DEFENCES, "metrics": []}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mecsim.MecsimWarning)
        results = mecsim.run(mecsim.load(scenario, settings | {"tasks.deadline": deadline}))
    for name in ("cover", "unison", "metronome"):
        assert any(name in text and warning in text for text in results.warnings), name


class Commute(Mobility):
    def setup(self, terrain):
        self.homes, self.duration = terrain.homes, terrain.duration
        self.work = terrain.rng.uniform(terrain.low, terrain.high, terrain.homes.shape)

    def positions(self, time):
        away = np.sin(2 * np.pi * time / self.duration) ** 2
        return self.homes + away * (self.work - self.homes)


def test_groups_form_within_a_cell_so_places_names_nobody_until_they_move():
    scenario = {"slots": 600, "policies": ["unison"], "metrics": ["places"]}
    commuting = MOVING | {"devices.mobility": Commute, "nodes": {"grid": [4, 4]}}
    still, moving = (run(scenario | city) for city in (CITY, commuting))
    assert (still.devices.groupby("group")["node"].nunique() == 1).all()
    assert still.runs["reid_places"][0] <= 4 / 40 + 1e-9
    assert moving.runs["reid_places"][0] > 0.6


def test_pcosa_groups_within_a_cell_too():
    devices = run({"slots": 5, "policies": ["pcosa", "baseline"]} | CITY).devices
    assert (devices.groupby(["policy", "group"])["node"].nunique() == 1).all()


def test_a_period_is_a_whole_number_of_slots():
    with pytest.raises(mecsim.InputError, match="whole number of slots"):
        run({"policies": [{"use": "metronome", "period": "2.5 ms"}]})


def test_metronome_says_when_nothing_is_worth_sending():
    results = run({"policies": ["metronome"], "tasks.deadline": "50 ms", "tasks.cycles_per_bit": 1})
    assert results.runs["local_rate"][0] > 0 == results.runs["fake_rate"][0]
    assert any("send nothing" in text for text in results.warnings)
