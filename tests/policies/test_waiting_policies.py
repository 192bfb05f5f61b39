"""`lyapunov`, and the other policies where tasks wait, sizes vary and batteries run out."""

import numpy as np
import pytest
from recording import record, run

from mecsim import Outcome
from mecsim.policies.privacy.pcosa import Pcosa

WAITING = {"tasks.deadline": {"min": "0.5 ms", "max": "12 ms"}, "tasks.arrival_probability": 0.3}
BATTERY = {"devices.battery": {"capacity": "0.4 mJ"}, "devices.harvest": {"power": "20 mW"}}


@pytest.mark.parametrize(
    ("price", "energy", "latency"),
    [(1e-6, 218.7e-9, 2.47e-3), (1e-7, 119.0e-9, 5.71e-3), (1e-8, 94.6e-9, 37.5e-3)],
)
def test_lyapunov_matches_an_independent_prototype(price, energy, latency):
    settings = {"slots": 1200, "warmup": "0.4 s", "devices.count": 100, "tasks.deadline": "1 s"}
    own = {"policies": [{"use": "lyapunov", "price": price}], "metrics": []}
    row = run(settings | own | {"channel.gain_steps": None}).runs.iloc[0]
    assert (row.energy_per_task_j, row.latency_mean_s) == pytest.approx((energy, latency), rel=0.03)
    assert row.miss_rate == 0


@pytest.mark.parametrize("types", [2, {"a": {"prepare_cycles": 5e4}, "b": {"local": False}}])
def test_lyapunov_meets_deadlines_at_a_price_that_would_never_finish(types):
    settings = {"tasks.deadline": "30 ms", "tasks.arrival_probability": 0.1, "tasks.types": types}
    seen = record({"use": "lyapunov", "price": 1e-15}, settings | {"channel.fading": "none"})
    assert seen.row.miss_rate == 0
    assert np.nanmedian(seen.latency) > 26e-3


def test_fastest_runs_flat_out_over_several_slots():
    lone = {"tasks": {"size": 6e4, "cycles_per_bit": 100, "deadline": "40 ms"}, "slots": 1}
    local = record({"use": "fastest", "only": "local"}, lone)
    assert local.latency == pytest.approx(np.full((1, 11), 6e6 / 2e9))
    sent = record({"use": "fastest", "only": "offload"}, lone)
    assert sent.latency.min() > 3e-3
    assert sent.energy == pytest.approx(sent.latency * 1.0)


def test_fastest_does_not_judge_a_long_upload_by_one_fade():
    tasks = {"size": 1e5, "cycles_per_bit": 200, "deadline": "40 ms"}  # 7.5 ms up, or 10 locally
    seen = record("fastest", {"tasks": tasks, "slots": 1, "devices.count": 400})
    assert seen.gain.min() < 0.02 * 1e-9
    assert (seen.outcome == Outcome.OFFLOAD).all()


def test_fastest_spends_what_the_battery_holds():
    battery = {"devices.battery": {"capacity": "0.2 mJ"}, "tasks.deadline": "1 ms", "slots": 1}
    seen = record({"use": "fastest", "only": "local"}, battery)
    assert seen.energy == pytest.approx(np.full((1, 11), 2e-4))
    assert seen.latency == pytest.approx(np.full((1, 11), np.sqrt(1e-10 / 2e-4)))


def test_a_fake_of_a_type_that_waits_has_its_deadline():
    tasks = {"size": 3e4, "cycles_per_bit": 10, "deadline": "20 ms", "arrival_probability": 0.002}
    seen = record("pcosa", {"tasks": tasks, "channel.fading": "none", "slots": 8000})
    real, fake = seen.energy[seen.outcome == Outcome.OFFLOAD], seen.fake_energy[seen.fake >= 0]
    assert len(fake) > 10  # in one slot, 30 kbit would be impossible
    assert np.median(fake) == pytest.approx(np.median(real))


def test_pcosa_counts_only_the_uploads_that_its_battery_pays_for():
    policies = []

    class Kept(Pcosa):
        def finish(self):
            policies.append(self)

    seen = record(Kept, BATTERY | {"channel.mean_gain": "-118 dB"})
    sent = [np.bincount(column + 1, minlength=11)[1:] for column in seen.upload.T]
    assert seen.row.fake_rate > 0
    assert seen.row.starved_rate > 0.1
    np.testing.assert_array_equal(policies[0]._uploads_by_type, sent)


EVERY = ["local", "offload", "random", "fastest", "greedy", "baseline", "pcosa"]
EVERY += ["opportunistic", "lyapunov", "weighted", "partial"]


@pytest.mark.parametrize(
    "more",
    [
        {"tasks.latency_weight": 0.01, "devices.circuit_power": 0.01},
        BATTERY | {"devices.frequency_levels": [5e8, 2e9], "edge": {"queue_margin": "0.2 ms"}},
        {
            "tasks.types": {
                "a": {"prepare_cycles": 1e5, "download_size": 90},
                "b": {"local": False},
            },
            "channel.sharing": "active",
            "nodes": {"grid": [2, 1]},
            "area": {"width": 100, "height": 50},
            "devices.mobility": {"use": "waypoint", "speed": {"min": 500, "max": 900}},
            "handover": {"step": "10 ms", "interruption": "2 ms"},
        },
    ],
)
def test_every_policy_works_whatever_the_window(more):
    sizes = {"tasks.size": {"median": 800, "sigma": 0.7}, "slots": 50}
    settings = WAITING | sizes | more | {"policies": EVERY, "metrics": []}
    whole, stepped = run(settings).runs, run(settings | {"window": 3}).runs
    assert (whole.miss_rate < 0.8).all()
    for column in ("cost_per_task_j", "latency_mean_s", "miss_rate", "fake_rate"):
        assert stepped[column].to_numpy() == pytest.approx(whole[column].to_numpy())
