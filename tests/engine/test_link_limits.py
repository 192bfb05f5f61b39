"""`channel.efficiency`, `min_snr` and `max_snr`."""

import numpy as np
import pytest
from recording import record, run

import mecsim
from mecsim import Action, Decision

LIMITS = {"channel.efficiency": 0.4, "channel.min_snr": "-3 dB", "channel.max_snr": "12 dB"}
SLOWEST, FASTEST = 0.4e6 * np.log2(1 + 10 ** np.array([-0.3, 1.2]))
POLICIES = [
    *("greedy", "offload", "random", "fastest", "weighted", "partial", "opportunistic", "lyapunov"),
    *("bundle", "baseline", "pcosa", "cover", {"use": "cover", "hide_length": True}),
    *("unison", {"use": "unison", "lockstep": True}, {"use": "metronome", "period": "2 ms"}),
]


@pytest.mark.parametrize("deadline", ["1 ms", {"min": "1 ms", "max": "12 ms"}])
@pytest.mark.parametrize("policy", POLICIES, ids=str)
def test_every_policy_sends_within_the_limits(policy, deadline):
    tasks = {"size": {"min": 50, "max": 2500}, "cycles_per_bit": 3000, "arrival_probability": 0.2}
    settings = LIMITS | {"tasks": tasks | {"deadline": deadline, "types": 2}, "slots": 150}
    air = record(policy, settings | {"channel.mean_gain": "-115 dB"}).air
    rates = air["bits"][air["type"] >= 0] / air["length"][air["type"] >= 0]
    assert len(rates) > 20
    assert SLOWEST * (1 - 1e-6) < rates.min() <= rates.max() < FASTEST * (1 + 1e-6)


@pytest.mark.parametrize("policy", ["greedy", "pcosa", "cover", "unison", "opportunistic"])
@pytest.mark.parametrize("deadline", ["1 ms", "5 ms"])
def test_an_efficiency_is_a_narrower_band_with_the_same_noise(policy, deadline):
    settings = {"policies": [policy], "tasks.deadline": deadline, "tasks.cycles_per_bit": 1e4}
    half = run(settings | {"channel.efficiency": 0.5}).runs
    narrow = run(settings | {"channel.bandwidth": 5e5, "channel.noise_density": 2e-19}).runs
    np.testing.assert_allclose(half.select_dtypes(float), narrow.select_dtypes(float))


def test_one_slot_tasks_meet_the_formulas():
    settings = LIMITS | {"channel.mean_gain": "-120 dB", "devices.circuit_power": 0.05}
    seen = record("offload", settings | {"tasks.size": 150})
    rate = np.maximum(150 / seen.deadline, SLOWEST)
    with np.errstate(over="ignore"):
        power = (2 ** (rate / 0.4e6) - 1) * 1e-13 / seen.gain
    possible = (rate <= FASTEST) & (power <= 1)
    assert (rate == SLOWEST).any() and (rate > FASTEST).any() and (power > 1).any()
    np.testing.assert_array_equal(seen.outcome == mecsim.Outcome.OFFLOAD, possible)
    np.testing.assert_allclose(seen.energy[possible], ((power + 0.05) * 150 / rate)[possible])
    np.testing.assert_allclose(seen.latency[possible], 150 / rate[possible])


def steered(**controls):
    class Steered(mecsim.Policy):
        windowed = steers_drain = True

        def decide(self, window):
            return Decision(action=Action.OFFLOAD, **controls)

    settings = {"channel.fading": "none", "tasks.deadline": "30 ms", "tasks.size": 500}
    return record(Steered, LIMITS | settings | {"tasks.arrival_probability": 0.02})


def test_more_power_buys_nothing_and_too_little_sends_nothing():
    assert steered(power=1).row["energy_per_task_j"] == pytest.approx(10**-2.8 * 500 / FASTEST)
    silent = steered(power=4e-5).row
    assert (silent["late_rate"], silent["energy_per_task_j"]) == (1, 0)


def test_a_limit_under_the_slowest_rate_goes_in_bursts():
    seen = steered(power=1, max_rate=1e5)
    assert seen.air["bits"].max() == pytest.approx(100)
    assert seen.row["energy_per_task_j"] == pytest.approx(10**-4.3 * 500 / SLOWEST)


def test_a_device_under_min_snr_on_average_still_uses_its_good_slots():
    settings = {"channel.mean_gain": "-130 dB", "channel.min_snr": "3 dB", "policies": ["offload"]}
    settings |= {"tasks.arrival_probability": 0.005, "slots": 2000}
    patient, hurried = (run(settings | {"tasks.deadline": due}).runs for due in (0.1, 0.003))
    assert patient["miss_rate"][0] == 0 < 0.8 < hurried["drop_rate"][0]


def test_an_event_can_bring_a_limit():
    settings = {"tasks.deadline": "1 ms", "tasks.size": 50}
    event = {"at": "100 ms", "set": {"channel.min_snr": "0 dB"}}
    length = record("offload", settings | {"events": [event]}).air["length"]
    assert (length[:100].max(), length[100:].max()) == pytest.approx((1e-3, 5e-5))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel.min_snr": -10}, "min_snr"),
        ({"channel.min_snr": 10, "channel.max_snr": "3 dB"}, "above max_snr"),
        ({"channel.efficiency": 0}, "efficiency"),
        ({"channel.efficiency": 40}, "efficiency"),
        (
            {"channel.max_snr": 9, "channel.sharing": "active", "policies": ["joint"]},
            "joint prices",
        ),
    ],
)
def test_what_cannot_be_is_refused(settings, message):
    with pytest.raises(mecsim.InputError, match=message):
        run(settings)
