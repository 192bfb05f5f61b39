"""A measured uplink takes the place of fading and distance."""

import warnings

import numpy as np
import pandas as pd
import pytest
from recording import record, run

import mecsim
from mecsim import Action, Decision
from mecsim.errors import InputError

RATES = np.array([2e6, 0, 0, 5e5, 2e6, 6e6, 1e6, 2e6, 0, 3e6])  # a tenth of a second each
FRAME = pd.DataFrame({"time": np.arange(10) / 10, "rate (bit/s)": RATES})
BASE = {
    "slot": "50 ms",
    "slots": 100,
    "replications": 1,
    "devices": {"count": 6},
    "channel": {"bandwidth": "2 MHz", "trace": {"file": FRAME}},
    "tasks": {"types": 2, "size": "50 kbit", "deadline": "0.5 s", "arrival_probability": 0.1},
    "policies": ["greedy"],
}
UNLIKE = {
    "devices.classes": {"weak": {"count": 3, "max_power": "20 mW"}, "strong": {"count": 3}},
    "channel.efficiency": 0.4,
}
ENDLESS = {"tasks.size": "1 Gbit", "tasks.arrival_probability": 1, "tasks.deadline": "1 s"}
REAL = {"Verizon-LTE-short.up": 5.946e6, "ATT-LTE-driving.up": 0.834e6}


class FlatOut(mecsim.Policy):
    windowed = True

    def setup(self, context):
        self.power = context.max_power

    def decide(self, window):
        return Decision(action=Action.OFFLOAD, airtime=window.deadline, power=self.power)


def sent(settings):
    """The bits of devices that always have work, as slots × devices."""
    return record(FlatOut, {**ENDLESS, **settings}, BASE).air["bits"]


def doubts(settings):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        mecsim.run(mecsim.load(BASE, {"slots": 4, "metrics": [], **settings}))
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("settings", [{}, UNLIKE, {"channel.correlation": 0.9}])
def test_a_device_at_full_power_sends_what_the_trace_carries(settings):
    bits = sent({**settings, "channel.trace.start": "0.3 s"})
    looped = np.resize(np.roll(RATES, -3).repeat(2), 100)
    np.testing.assert_allclose(bits, np.tile(looped[:, None] * 0.05, 6), rtol=1e-8)


@pytest.mark.parametrize("name", REAL)
def test_it_sends_what_a_real_trace_carries(real_data, name):
    packets = np.loadtxt(file := real_data / "uplink" / name)
    steps = int(packets[-1] // 100)
    trace = {"file": file, "packet": "1500 B", "start": 0}
    settings = {"slot": 0.1, "slots": steps, "devices.count": 1, "channel.bandwidth": "10 MHz"}
    bits = sent({**settings, "channel.trace": trace})[:, 0]
    carried = 12_000 * np.bincount(packets.astype(int) // 100)
    np.testing.assert_allclose(bits[:-1], carried[: steps - 1], rtol=1e-8)
    assert bits.mean() / 0.1 == pytest.approx(REAL[name], rel=1e-3)


def test_each_device_starts_at_its_own_step_and_loops():
    bits = sent({"devices.count": 60})
    shifts = [np.resize(np.roll(RATES, -n).repeat(2), 100) * 0.05 for n in range(10)]
    starts = [next(n for n in range(10) if np.allclose(own, shifts[n])) for own in bits.T]
    assert set(starts) == set(range(10))
    assert not np.allclose(bits, sent({"devices.count": 60, "seed": 2}))


def test_devices_take_the_users_by_name_or_else_in_turn():
    users = pd.DataFrame({"user": list("aabbcc"), "time": [0, 1] * 3})
    trace = {"channel.trace.file": users.assign(rate_Mbps=[1, 1, 2, 2, 3, 3])}
    assert sent(trace)[0] / 5e4 == pytest.approx([1, 2, 3, 1, 2, 3])
    named = {"tasks.profiles.file": pd.DataFrame({"user": ["c", "b"], "task": ["x", "y"]})}
    seen = record(FlatOut, {**ENDLESS, **trace, **named, "devices.count": 2}, BASE)
    by_name = dict(zip(seen.results.devices["user"], seen.air["bits"][0] / 5e4, strict=True))
    assert by_name == pytest.approx({"b": 2, "c": 3})
    assert "only 2 of its 3 users" in doubts({**trace, "devices.count": 2})


def test_the_quantile_gives_the_gain_and_is_uniform():
    seen = []

    class Looking(mecsim.Policy):
        windowed = True

        def setup(self, context):
            self.context = context

        def decide(self, window):
            quantile = window.gain_quantile_at(window.slot.ravel(), window.device.ravel())
            gain = self.context.relative_gain(quantile) * window.mean_gain.ravel()
            seen.append((quantile, gain, window.gain.ravel(), self.context))
            return Decision(action=Action.DROP)

    run({**UNLIKE, "slots": 1000, "policies": [Looking]}, BASE)
    ((quantile, gain, true_gain, context),) = seen
    assert np.array_equal(gain, true_gain)
    assert np.sort(quantile) == pytest.approx(np.linspace(0, 1, 6000), abs=0.02)
    assert (gain == 0).mean() == pytest.approx(0.3)
    assert context.chance_below(np.full((6, 1), 1e-40)) == pytest.approx(0.3)
    at_mean = context.bandwidth * np.log2(
        1 + context.max_power * context.mean_gain / context.noise_power
    )
    assert at_mean == pytest.approx(RATES.mean())


def test_a_quote_charges_nothing_for_an_outage():
    gapped = pd.DataFrame({"time": [0, 0.1, 0.2, 0.3], "rate (Mbps)": [1, 1, 1, 0]})
    settings = {"channel.trace.file": gapped, "channel.bandwidth": "1 GHz", "slots": 400}
    seen = record("offload", {**settings, "tasks.deadline": 4, "tasks.size": 1e4}, BASE)
    gain = seen.context.gain_at(0, np.array([0.9]))
    quote = seen.context.price_offload(0, 0, np.array([4.0]), gain).item()
    assert quote == pytest.approx(0.01, rel=1e-3)  # 10 kbit at 1 Mbit/s and 1 W
    assert seen.row["energy_per_task_j"] == pytest.approx(quote, rel=0.1)


@pytest.mark.parametrize(
    "policy", ["offload", {"use": "unison", "lockstep": False}, {"use": "unison", "k": 2}], ids=str
)
def test_the_block_length_changes_nothing(policy):
    settings = {"policies": [policy], "tasks.cycles_per_bit": 1e5}
    whole, parts = (run({**settings, "window": w}, BASE).runs for w in (None, 7))
    assert whole["offload_rate"][0] > 0.5
    pd.testing.assert_frame_equal(whole.select_dtypes("number"), parts.select_dtypes("number"))


def test_a_group_that_outages_mostly_silence_is_warned_of():
    def said(k):
        return " ".join(run({"policies": ["unison"], "privacy.k": k}, BASE).warnings)

    assert "nothing for about 88% of the time" in said(6)  # 1 − 0.7⁶
    assert "outage" not in said(1)


ONE_SLOT = {"tasks.deadline": "50 ms", "tasks.size": "10 kbit"}
NEEDS = {
    "unison": {"privacy.k": 2},  # or one member or another is always in an outage
    "joint": {**ONE_SLOT, "channel.sharing": "active"},
    "lodco": {**ONE_SLOT, "devices.battery.capacity": "5 J", "devices.harvest.power": "0.1 W"},
}
LEFT_OUT = ("GroupedPolicy", "Blur", "Geofence")  # the last two need a city, which takes no trace
POLICIES = [name.lower() for name in mecsim.policies.__all__ if name not in LEFT_OUT]


@pytest.mark.parametrize("policy", [*POLICIES, {"use": "cover", "hide_length": True}], ids=str)
def test_every_policy_gets_through_real_outages(real_data, policy):
    trace = {"file": real_data / "uplink" / "ATT-LTE-driving.up", "packet": "1500 B"}
    settings = {"channel.trace": trace, "tasks.cycles_per_bit": 30_000, "metrics": []}
    settings |= {"policies": [policy], **NEEDS.get(str(policy), {})}
    with np.errstate(divide="raise", invalid="raise"):
        row = run(settings, BASE).runs.iloc[0]
    assert np.isfinite([row["energy_per_task_j"], row["cost_per_task_j"]]).all()
    assert row["offload_rate"] > 0 or policy == "local"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodes.grid": [2, 2]}, "channel.trace: in a city"),
        ({"channel.bandwidth": "10 kHz"}, "6 Mbit/s in 0.01 MHz.*perhaps 2 MHz"),
        ({"sweep.channel.correlation": [0, 0.5]}, "does nothing, since channel.trace"),
        ({"sweep.devices.distance": [10, 20]}, "does nothing, since channel.trace"),
        ({"events": [{"at": 1, "set": {"channel.mean_gain": 1}}]}, "does nothing"),
        ({"events": [{"at": 1, "set": {"channel.trace.start": 1}}]}, "cannot change"),
        ({"events": [{"at": 1, "set": {"channel.trace": None}}]}, "cannot change"),
        ({"events": [{"at": 1, "set": {"channel.bandwidth": 1e7}}]}, "cannot change"),
    ],
)
def test_what_cannot_go_with_a_trace_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(settings, BASE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel.access_points": 2}, "channel.access_points: this does nothing"),
        ({"devices.classes.far": {"count": 6, "distance": 90}}, "far.distance: this does nothing"),
        ({"channel.bandwidth": "200 kHz"}, "ratio of 90 dB"),
        ({"channel.trace.step": "10 ms"}, "it lasts 0.05 s"),
        ({"channel.trace.step": 100}, "never changes"),
        ({"channel.trace.start": 500}, "has looped"),
        ({"policies": ["opportunistic"]}, "good slot that does not come"),
    ],
)
def test_doubts_are_warned_of(settings, message):
    assert message in doubts(settings)


def test_an_event_leaves_the_trace_running():
    event = {"events": [{"at": 1.3, "set": {"channel.downlink_power": 2}}]}
    assert np.array_equal(sent(event), sent({}))


def test_a_swept_trace_runs_again_from_its_results_folder(tmp_path):
    FRAME.to_csv(file := tmp_path / "drive.csv", index=False)
    settings = {"channel.trace.file": file, "sweep.channel.trace.step": ["100 ms", "500 ms"]}
    first = run({**settings, "policies": ["offload"]}, BASE, out=tmp_path / "out", plots=False).runs
    file.unlink()
    again = run(base=tmp_path / "out" / "scenario.yaml").runs
    assert first["energy_per_task_j"].nunique() == 2
    assert first["energy_per_task_j"].tolist() == again["energy_per_task_j"].tolist()
    assert again["reid_continuity"].notna().all()
