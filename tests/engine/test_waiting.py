"""Tasks that outlive a slot, against closed forms, queueing theory and the one-slot devices."""

import numpy as np
import pandas as pd
import pytest
from recording import AIR, FIELDS, random_settings, record, run
from scipy import special, stats

import mecsim
from mecsim import Action, Decision, Outcome
from mecsim.policies import Greedy, Pcosa

STEADY = {"channel.fading": "none"}


def always(**fields):
    class Always(mecsim.Policy):
        windowed = True

        def decide(self, window):
            return Decision(**fields)

    return Always


def log_of(times, **columns):
    rows = {"user": "a", "task": "t", "time": times} | columns
    return {"tasks.replay.file": pd.DataFrame(rows), "devices.count": None, "privacy.k": 1}


@pytest.mark.parametrize("deadline", [0.6e-3, 1e-3, 2.5e-3, 0.02, 1.7])
def test_a_lone_local_task_costs_the_same_however_many_slots_it_spans(deadline):
    row = record("local", log_of([0]) | {"tasks.deadline": deadline, "slots": 1}).row
    assert row.energy_per_task_j == pytest.approx(1e-28 * 1e18 / deadline**2, rel=1e-9)
    assert row.latency_mean_s == row.latency_p99_s == pytest.approx(deadline, rel=1e-9)


@pytest.mark.parametrize(("service", "chance"), [(2, 0.3), (5, 0.15)])
def test_the_mean_wait_is_that_of_a_queue_with_fixed_service(service, chance):
    settings = {"tasks.deadline": "2 s", "tasks.arrival_probability": chance, "slots": 20_000}
    settings |= {"devices.count": 40, "devices.frequency_levels": [1e9 / service]}
    waits = run(settings | {"policies": ["local"]}).devices["latency_mean_s"] / 1e-3 - service
    expected = chance * service * (service - 1) / (2 * (1 - chance * service))
    assert abs(waits.mean() - expected) < 4 * stats.sem(waits) < 0.1 * expected


def offline_optimum(jobs):
    """Yao, Demers and Shenker: run the densest interval at its density, cut it out, and repeat."""
    energy = 0
    while jobs:
        spans = [(a, b) for a, _, _ in jobs for _, b, _ in jobs if a < b]
        inside = {s: [job for job in jobs if s[0] <= job[0] and job[1] <= s[1]] for s in spans}
        density, (a, b) = max((sum(j[2] for j in inside[s]) / (s[1] - s[0]), s) for s in spans)
        energy += 1e-28 * density**3 * (b - a)
        rest = [job for job in jobs if job not in inside[a, b]]
        jobs = [(*(t - np.clip(t - a, 0, b - a) for t in job[:2]), job[2]) for job in rest]
    return energy


@pytest.mark.parametrize("seed", range(5))
def test_the_pace_lies_between_the_offline_optimum_and_its_proven_multiple(seed):
    settings = {"seed": seed, "slots": 30, "devices.count": 1, "privacy.k": 1}
    settings |= {
        "tasks.deadline": {"min": "2 ms", "max": "15 ms"},
        "tasks.arrival_probability": 0.5,
    }
    seen = record("local", settings | {"tasks.size": {"min": 100, "max": 1500}})
    slots = np.flatnonzero(seen.type >= 0)
    assert (seen.outcome[slots] == Outcome.LOCAL).all()
    born, cycles = slots * 1e-3, seen.cycles[slots, 0]
    best = offline_optimum(list(zip(born, born + seen.deadline[slots, 0], cycles, strict=True)))
    assert best < seen.energy.sum() < 27 * best


@pytest.mark.parametrize("policy", ["local", "offload"])
@pytest.mark.parametrize("task", [{}, {"prepare_cycles": 4e5, "download_size": 500}])
def test_halving_the_slot_changes_nothing(policy, task):
    times = np.sort(np.random.default_rng(1).choice(400, 150, replace=False)) * 1e-3
    settings = log_of(times - times[0]) | STEADY | {"channel.mean_gain": "-120 dB"}
    settings |= {"tasks.deadline": {"min": "0.8 ms", "max": "9 ms"}, "tasks.types": {"t": task}}
    settings |= {"tasks.size": {"min": 500, "max": 4000}}
    whole, half = (
        record(policy, settings | {"slot": slot, "slots": round(0.4 / slot)})
        for slot in (1e-3, 5e-4)
    )
    np.testing.assert_array_equal(half.outcome[::2], whole.outcome)
    np.testing.assert_allclose(half.energy[::2], whole.energy, rtol=1e-6)
    np.testing.assert_allclose(half.latency[::2], whole.latency, rtol=1e-6)
    assert whole.row.miss_rate < 0.5


def on_queues(policy):
    class OnQueues(policy):
        windowed = True

        def decide(self, window):
            decision = super().decide(window)
            decision.share = 1  # which changes nothing, but needs queues
            return decision

    return OnQueues


class Timed(mecsim.Policy):
    """Some of its uploads are too fast for their gain, capped, silent or past their deadline."""

    def setup(self, context):
        self.rng, self.windowed = context.rng, True

    def decide(self, window):
        real, lead, airtime, cap = np.moveaxis(self.rng.random((*window.shape, 4)), 2, 0)
        timing = {"lead": 3e-4 * lead, "airtime": 7e-4 * airtime, "padded_size": 2500}
        fakes = dict(zip(("fake_lead", "fake_duration", "fake_size"), timing.values(), strict=True))
        return Decision(
            action=np.where(real < 0.6, Action.OFFLOAD, Action.DROP),
            fake=np.where(real > 0.7, 1, -1),
            max_rate=np.where(cap < 0.1, 0, 5e7 * cap),
            signal_energy=1e-7 * (lead < 0.5),
            **timing | fakes,
        )


@pytest.mark.parametrize("seed", range(12))
def test_one_slot_devices_are_a_case_of_queued_ones(seed):
    settings = random_settings(seed) | {"devices.circuit_power": 0.01 * (seed % 3)}
    for policy in (Greedy, Pcosa, Timed):
        quick, queued = record(policy, settings), record(on_queues(policy), settings)
        for name in FIELDS:
            np.testing.assert_allclose(getattr(queued, name), getattr(quick, name), rtol=1e-7)
        for name in AIR:
            np.testing.assert_allclose(queued.air[name], quick.air[name], rtol=1e-7)
        pd.testing.assert_frame_equal(
            *(seen.results.types.drop(columns="policy") for seen in (queued, quick)), rtol=0.01
        )


def test_a_long_task_is_priced_at_this_gain_and_then_at_the_expected_energy():
    class Quoting(mecsim.Policy):
        windowed = True

        def decide(self, window):
            quotes.append((window.gain, window.offload_energy))
            return Decision(action=Action.DROP)

    quotes, settings = [], {"channel.mean_gain": "-125 dB", "channel.gain_steps": None}
    record(Quoting, settings | {"tasks.deadline": "10 ms", "tasks.size": "5 kbit"})
    gain, quoted = quotes[0]
    at_mean = (2**0.5 - 1) * 1e-13 / 10**-12.5
    expected = 1 - np.exp(-at_mean) + at_mean * special.exp1(at_mean)  # of min(1 W, at_mean/g)
    now = np.minimum(at_mean * 10**-12.5 / gain, 1)
    np.testing.assert_allclose(quoted, 1e-3 * now + 9e-3 * expected, rtol=2e-3)

    quotes.clear()
    record(Quoting, settings | {"tasks.deadline": "10 ms", "tasks.size": "30 kbit"})
    gain, quoted = quotes[0]
    np.testing.assert_array_equal(np.isfinite(quoted), gain >= 7e-13)


def test_a_cpu_that_is_full_refuses_a_task_at_no_energy():
    seen = record(
        "local", log_of([0, 1e-3], deadline=[2e-3, 1e-3], size=[3000, 1000]) | {"slots": 2}
    )
    assert seen.outcome.ravel().tolist() == [Outcome.LOCAL, Outcome.LATE]
    assert seen.energy[1, 0] == 0
    assert (seen.row.offload_share != seen.row.offload_share) and (seen.upload == -1).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_timed_upload_and_a_fake_are_the_same_radio_job(seed):
    """Bit for bit, though the real one was decided earlier and others are on the air."""
    rng = np.random.default_rng(seed)
    airtime, size = rng.uniform(2e-4, 6e-3, (200, 1)), rng.uniform(1000, 9000, (200, 1))
    starts = (rng.random((200, 1)) < 0.4) & (np.arange(200)[:, None] >= 3)

    def sending(real):
        class Timed(mecsim.Policy):
            def decide(self, window):
                now, later = window.start, min(window.start + 3, 199)
                books = real & starts[later] & (window.start < 197)
                return Decision(
                    action=np.where(books, Action.OFFLOAD, Action.DROP),
                    fake=np.where(starts[now] & ~real, 0, -1),
                    delay=3,
                    airtime=airtime[later],
                    padded_size=size[later],
                    fake_duration=airtime[now],
                    fake_size=size[now],
                )

        return Timed

    settings = {"slots": 200, "channel.mean_gain": "-122 dB", "tasks.deadline": "20 ms"}
    settings["tasks.types"] = {"t": {"prepare_cycles": 2e5 * (seed % 2), "download_size": 100}}
    real, fake = (record(sending(np.bool_(flag)), settings) for flag in (True, False))
    assert real.row.offload_rate > 0.1 < fake.row.fake_rate
    for name in AIR:
        np.testing.assert_array_equal(real.air[name], fake.air[name])


def test_an_upload_that_outlasts_its_task_is_paid_in_full_and_late():
    policy = always(action=Action.OFFLOAD, airtime=0.05, signal_energy=1e-6)
    row = record(policy, log_of([0]) | STEADY | {"slots": 1, "tasks.deadline": "1 ms"}).row
    assert row.late_rate == 1
    assert row.energy_per_task_j == pytest.approx((2**0.02 - 1) * 1e-4 * 0.05 + 1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_latency_percentiles_are_right_at_any_scale(scale):
    deadline = {"min": 3e-3 * scale, "max": 0.1 * scale}
    settings = {"slot": 1e-3 * scale, "tasks.deadline": deadline, "tasks.arrival_probability": 0.05}
    seen = record("local", settings | {"tasks.cycles_per_bit": 100 * scale, "slots": 3000})
    latencies, curve = seen.latency[np.isfinite(seen.latency)], seen.results.latency
    for percent in (95, 99):
        exact = np.percentile(latencies, percent, method="inverted_cdf")
        assert exact <= seen.row[f"latency_p{percent}_s"] <= exact * 1.008
    exact = (latencies <= curve["latency_s"].to_numpy()[:, None]).mean(axis=1)
    np.testing.assert_allclose(curve["share"], exact)
    assert len(curve) > 50


def test_a_one_slot_policy_sees_its_queues_and_what_is_still_open():
    seen = []

    class Watching(mecsim.Policy):
        def decide(self, window):
            previous = window.previous and window.previous.outcome.item()
            backlogs = window.cpu_backlog.item(), window.radio_backlog.item()
            seen.append((*backlogs, previous, *np.ravel(window.cpu_queue)))
            return Decision(action=Action.OFFLOAD if window.start else Action.LOCAL)

    record(Watching, log_of([0, 1e-3]) | STEADY | {"tasks.deadline": "4 ms", "slots": 3})
    assert seen[0] == (0, 0, None)
    assert seen[1] == pytest.approx((7.5e5, 0, Outcome.PENDING, 7.5e5, 3e-3, 4e-3))
    assert seen[2] == pytest.approx((5e5, 750, Outcome.PENDING, 5e5, 2e-3, 4e-3))
    Watching.windowed = True
    with pytest.raises(mecsim.RunsFailed, match=r"cpu_backlog .* windowed = False"):
        record(Watching)
