"""The policies that know of a modem's tail."""

import numpy as np
import pytest
from engine.test_modem import PHONES, WAKING
from recording import run

SENDING = 2e5 * 438.39e-9


def rows(policies, settings=None):
    usual = {"slots": 72_000, "devices.count": 30, "policies": policies}
    return run(usual | (settings or {}), PHONES).runs.set_index("policy")


@pytest.mark.parametrize(("rate", "deadline"), [(1 / 60, 60), (1 / 10, 60), (1 / 60, 20)])
def test_bundle_and_unison_come_near_their_ideals(rate, deadline):
    runs = rows(["bundle", "unison"], {"tasks.arrival_rate": rate, "tasks.deadline": deadline})
    energy = runs["modem_energy_per_task_j"]
    assert energy["bundle"] == pytest.approx(WAKING / (1 + rate * deadline), rel=0.1)
    assert energy["unison"] == pytest.approx(5 * WAKING / (1 + 5 * rate * deadline), rel=0.1)
    assert runs["miss_rate"].max() < 0.002


def test_without_gather_a_group_sends_at_once():
    energy = rows([{"use": "unison", "gather": False}])["modem_energy_per_task_j"]["unison"]
    idle = np.exp(10.12 / 12)
    expected = 5 * (1.21 * 0.26 + 1.06 * 12 * (idle - 1)) / (0.26 / 12 + idle)
    assert energy == pytest.approx(expected, rel=0.06)


def test_many_types_share_one_waking():
    tasks = {"tasks.types": 6, "tasks.size": 2e5, "tasks.cycles_per_bit": 1e9}
    runs = rows(["unison", "metronome"], tasks)
    assert runs["modem_energy_per_task_j"]["unison"] < 1.1 * 5 * WAKING / 6
    assert runs["modem_energy_per_task_j"]["metronome"] < 1.25 * WAKING
    assert runs["miss_rate"].max() < 0.01


def test_an_urgent_upload_takes_the_held_ones_along():
    photo = PHONES["tasks"]["types"]["photo"]
    types = {"urgent": photo | {"deadline": "0.5 s"}, "patient": photo | {"deadline": "1000 s"}}
    results = run({"slots": 72_000, "tasks.types": types, "policies": ["bundle"]}, PHONES)
    urgent, patient = results.types.itertuples()
    assert patient.latency_mean_s < 400
    assert results.runs["modem_energy_per_task_j"][0] < 1.1 * WAKING * urgent.tasks / (
        urgent.tasks + patient.tasks
    )


@pytest.mark.parametrize(("joules", "uploads"), [(0.5, False), (8, True)])
def test_bundle_weighs_computing_against_a_shared_waking(joules, uploads):
    capacitance = joules / (2e8 * (2e8 / 60) ** 2)
    tasks = {"tasks.types.photo.local": True, "devices.capacitance": capacitance}
    runs = rows(["greedy", "bundle"], tasks | {"devices.count": 10})
    assert runs["offload_rate"].tolist() == [0, uploads]


def test_without_a_modem_bundle_is_greedy():
    runs = rows(["greedy", "bundle"], {"devices.modem": None, "slots": 3000})
    assert runs.loc["greedy"].equals(runs.loc["bundle"])


@pytest.mark.parametrize("policy", ["bundle", "unison", "metronome"])
def test_the_margin_is_left_to_spare(policy):
    entry = {"use": policy, "deadline_margin": "20 s"}
    assert 35 < rows([entry], {"slots": 20_000})["latency_p99_s"][policy] < 41


@pytest.mark.parametrize(("devices", "k"), [(60, 5), (47, 4), (31, 3)])
def test_groups_are_as_many_as_can_be(devices, k):
    settings = {"slots": 2, "replications": 4, "devices.count": devices, "privacy.k": k}
    rows = run(settings | {"policies": ["unison"]}, PHONES).devices
    sizes = rows.groupby(["replication", "group"]).size()
    assert sizes.min() == k
    assert len(sizes) == 4 * (devices // k)


def test_the_groups_bursts_do_not_reach_the_node_together():
    edge = {"edge": {"cores": 1, "frequency": "4 GHz"}, "devices.count": 60, "slots": 12_000}
    assert rows(["metronome"], edge)["late_rate"]["metronome"] < 0.01


def test_a_group_uses_the_rare_slots_that_are_above_min_snr():
    weak = {"channel.mean_gain": "-115 dB", "channel.min_snr": "-3 dB", "devices.count": 5}
    assert rows(["unison"], weak | {"slots": 12_000})["miss_rate"]["unison"] < 0.05


def test_a_preparation_runs_while_its_upload_is_held():
    usual = {"tasks.arrival_rate": 0.05, "slots": 24_000}
    plain, prepared = (
        rows(["bundle"], usual | {"tasks.types.photo.prepare_cycles": cycles}).loc["bundle"]
        for cycles in (0, 4e9)
    )
    assert prepared["modem_energy_per_task_j"] < 1.1 * plain["modem_energy_per_task_j"]
    assert prepared["miss_rate"] < 0.005


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        ({"policies": ["bundle"], "tasks.latency_weight": 1}, "does not hurry"),
        ({"policies": ["unison"], "tasks.drop_cost": 30}, "waking a whole group"),
        ({"devices.battery": {"capacity": 4e4, "max_draw": 0.25}}, "max_draw is less"),
        ({"devices.battery": {"capacity": 10}}, "capacity is less"),
        ({"devices.classes": {"a": {"count": 10, "modem": {"tail": 5}}}}, "tail_power at 0"),
        ({"devices.classes": {"a": {"count": 10, "modem": "lte-2012"}}}, None),
        ({"devices.battery": {"capacity": 100}, "policies": ["bundle"]}, None),
    ],
)
def test_a_doubtful_setting_is_warned_of(settings, doubt):
    said = " ".join(run(settings | {"slots": 5}, PHONES).warnings)
    assert doubt in said if doubt else not said
