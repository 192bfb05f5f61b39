"""LODCO against its paper, and against a search over frequency and power."""

import numpy as np
import pytest
from recording import record, run

import mecsim
from mecsim import Outcome
from mecsim.policies.offloading.lodco import Lodco

SETTING = {
    "slot": "2 ms",
    "devices": {
        "count": 200,
        "max_frequency": "1.5 GHz",
        "distance": "50 m",
        "battery": {"capacity": "18 mJ", "initial": "16.5 mJ", "max_draw": "2 mJ"},
        "harvest": {"power": "12 mW"},
    },
    "channel": {"gain_steps": None},
    "tasks": {"deadline": "2 ms", "arrival_probability": 0.6, "cycles_per_bit": 737.5},
    "replications": 1,
    "metrics": [],
}


def execution_cost(policy, more):
    row = run({"policies": [policy], **more}, SETTING).runs.iloc[0]
    return row.latency_mean_s * (1 - row.miss_rate) + 2e-3 * row.miss_rate


def test_its_gains_are_within_a_point_of_those_published():
    ours = execution_cost("lodco", {"slots": 900, "warmup": "1 s"})
    flat = {"slots": 400, "warmup": "0.1 s", "devices.battery.initial": 0}
    for only, published in (("local", 0.744), ("offload", 0.518), (None, 0.463)):
        theirs = execution_cost({"use": "fastest", "only": only}, flat)
        assert 1 - ours / theirs == pytest.approx(published, abs=0.01)


@pytest.mark.parametrize(("distance", "max_draw"), [(50, 2e-3), (110, 2e-3), (90, 1.2e-4)])
def test_its_choice_equals_a_fine_search(distance, max_draw):
    levels = []

    class Watched(Lodco):
        def decide(self, window):
            levels.append(window.battery[0])
            return super().decide(window)

    # The level rises from flat to beyond θ.
    battery = {"capacity": "25 mJ", "initial": 0, "max_draw": max_draw}
    devices = {"count": 12, "distance": distance, "battery": battery, "harvest.power": 0.25}
    seen = record(Watched, {f"devices.{k}": v for k, v in devices.items()} | {"slots": 60}, SETTING)
    tasks = seen.type >= 0
    weight = (max_draw + 16e-3 - np.array(levels))[tasks, None]
    assert weight.min() < 0

    frequency, power = np.linspace(1e8, 1.5e9, 4000), np.geomspace(1e-5, 1, 4000)
    sending = 1e-3 / np.log2(1 + power * seen.gain[tasks, None] / 1e-13)
    delay = np.hstack([737_500 / frequency + 0 * weight, sending])
    energy = delay * np.concatenate([1e-28 * frequency**3, power])
    allowed = (delay <= 2e-3) & (energy >= 2e-5) & (energy <= max_draw)
    lowest = np.where(allowed, weight * energy + 1.6e-4 * delay, np.inf).min(axis=1)
    lowest = np.minimum(lowest, 1.6e-4 * 2e-3)

    latency = np.nan_to_num(seen.latency[tasks], nan=2e-3)
    ours = weight[:, 0] * seen.energy[tasks] + 1.6e-4 * latency
    assert (ours <= lowest + 1e-14).all()
    assert ours == pytest.approx(lowest, rel=0.005, abs=1e-9)
    assert {Outcome.DROP, Outcome.OFFLOAD} <= set(seen.outcome[tasks])
    assert seen.row.late_rate == 0


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"devices": {}}, "lodco .*Add devices.battery"),
        ({"tasks": {"deadline": "3 ms"}}, "lodco .*longer than a slot"),
    ],
)
def test_it_refuses_what_it_cannot_steer(change, said):
    with pytest.raises(mecsim.InputError, match=said):
        mecsim.run(SETTING | change | {"policies": ["lodco"]})


def test_it_warns_of_a_battery_that_is_too_small_for_v():
    with pytest.warns(mecsim.MecsimWarning, match="aims at a level of 34 mJ"):
        mecsim.run(SETTING | {"slots": 2, "policies": [{"use": "lodco", "v": 3.2e-4}]})
