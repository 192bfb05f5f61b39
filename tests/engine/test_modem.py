"""The modem, against a plain state machine and closed forms."""

import math

import numpy as np
import pytest
from recording import random_settings, record, run
from scipy.optimize import minimize_scalar

import mecsim
from mecsim import Action, Decision

LTE = {"promotion": 0.26, "promotion_power": 1.21, "tail": 10.12, "tail_power": 1.06}
WAKING = 0.26 * 1.21 + 10.12 * 1.06
PHONES = {
    "slot": "50 ms",
    "slots": 2000,
    "replications": 1,
    "devices": {"count": 10, "max_power": 0.2, "modem": {"preset": "lte-2012"}},
    "channel": {"bandwidth": "10 MHz"},
    "tasks": {
        "arrival_rate": 1 / 60,
        "deadline": "60 s",
        "types": {"photo": {"size": 2e5, "local": False}},
    },
    "policies": ["greedy"],
    "metrics": [],
}


def states_of(releases, sending, promotion, tail):
    """The spans of one radio's states, for uploads of one length that go in order of release."""
    spans, quiet = [], -math.inf
    for release in sorted(releases):
        start = max(release, quiet)
        if release > quiet + tail:
            spans += [("tail", quiet, quiet + tail)] * bool(spans)
            spans.append(("promotion", release, start := release + promotion))
        else:
            spans.append(("tail", quiet, start))
        spans.append(("sending", start, quiet := start + sending))
    return spans + [("tail", quiet, quiet + tail)] * bool(spans)


def seconds_in(spans, *states, within=(-math.inf, math.inf)):
    ends = np.array([span[1:] for span in spans if span[0] in states]).reshape(-1, 2)
    return np.diff(ends.clip(*within)).sum()


class Scheduled(mecsim.Policy):
    """Releases each upload after a random delay, and sends at full power."""

    steers_drain = True

    def setup(self, context):
        self.rng, self.context = context.rng, context
        type(self).releases = [[] for _ in range(context.device_count)]

    def decide(self, window):
        delay = self.rng.integers(30, size=window.shape) * (self.rng.random(window.shape) < 0.5)
        for device in np.flatnonzero(window.type[0] >= 0):
            self.releases[device].append((window.start + delay[0, device]) * self.context.slot)
        return Decision(action=Action.OFFLOAD, delay=delay, power=self.context.max_power)


@pytest.mark.parametrize("seed", range(8))
def test_the_charges_add_up_to_a_plain_state_machine(seed):
    rng = np.random.default_rng(seed)
    modem = {
        "promotion": rng.choice([0, 0.013, 0.26]),
        "tail": rng.choice([0, 0.021, 0.33, 1.71]),
        "promotion_power": rng.uniform(0.5, 2),
        "tail_power": rng.uniform(0.5, 2),
        "bit_energy": rng.uniform(0, 1e-6),
    }
    bits, warm_up = rng.choice([2e5, 1.3e7]), 3.0 * (seed % 2)
    settings = {
        "seed": seed,
        "slots": 400,
        "warmup": warm_up,
        "policies": [Scheduled],
        "devices.modem": modem,
        "devices.circuit_power": 0.7,
        "channel.fading": "none",
        "tasks.arrival_rate": rng.choice([0.3, 3]),
        "tasks.types.photo.size": bits,
        "devices.battery": {"capacity": 1e4} if seed % 4 == 0 else None,
    }
    devices = run(settings, PHONES).devices
    sending = bits / (1e7 * math.log2(1 + 0.2 * 1e-9 / 1e-12))
    assert devices["miss_rate"].max() == 0
    for own, releases in zip(devices.itertuples(), Scheduled.releases, strict=True):
        spans = states_of(releases, sending, modem["promotion"], modem["tail"])
        awake = seconds_in(spans, "promotion", "sending", "tail", within=(warm_up, 20))
        assert own.awake_share == pytest.approx(awake / (20 - warm_up))
        if warm_up and own.tasks:
            rest = own.energy_per_task_j - own.modem_energy_per_task_j
            assert rest == pytest.approx(0.9 * sending + bits * modem["bit_energy"])
        if warm_up:
            continue
        waking = sum(seconds_in(spans, s) * modem[f"{s}_power"] for s in ("promotion", "tail"))
        whole = waking + len(releases) * (0.9 * sending + bits * modem["bit_energy"])
        assert own.modem_energy_per_task_j * own.tasks == pytest.approx(waking)
        assert own.energy_per_task_j * own.tasks == pytest.approx(whole)
        if seed % 4 == 0:
            assert own.battery_final_j == pytest.approx(1e4 - whole)


@pytest.mark.parametrize("rate", [1 / 60, 1 / 10, 1 / 3])
def test_sending_at_once_meets_its_closed_form(rate):
    settings = {"slots": round(4000 / rate), "devices.count": 40, "tasks.arrival_rate": rate}
    row = run(settings | {"tasks.types.photo.size": 100}, PHONES).runs.iloc[0]
    idle = math.exp(rate * 10.12)
    expected = (1.21 * 0.26 + 1.06 * (idle - 1) / rate) / (rate * 0.26 + idle)
    assert row["energy_per_task_j"] == pytest.approx(expected, rel=0.03)


class Fixed(mecsim.Policy):
    """The first upload waits for 30 s, and the others join it until it leaves."""

    windowed = takes_lists = True

    def setup(self, context):
        self.leaves = np.full(context.device_count, -100)

    def decide(self, window):
        delay = np.zeros(window.shape)
        for entry, (slot, device) in enumerate(zip(window.slot, window.device, strict=True)):
            if slot > self.leaves[device] + 5:
                self.leaves[device] = slot + 600
            delay[entry] = max(self.leaves[device] - slot, 0)
        return Decision(action=Action.OFFLOAD, delay=delay)


def test_waiting_for_company_meets_its_closed_form():
    settings = {"slots": 200_000, "devices.count": 30, "tasks.arrival_rate": 0.05}
    row = run(settings | {"tasks.types.photo.size": 100, "policies": [Fixed]}, PHONES).runs.iloc[0]
    assert row["energy_per_task_j"] == pytest.approx(WAKING / (1 + 0.05 * 30.26), rel=0.02)


class Looking(mecsim.Policy):
    """Uploads at once, and keeps what it was told."""

    def setup(self, context):
        type(self).told, type(self).context = [], context

    def decide(self, window):
        now = window.offload_energy_now
        self.told.append([window.offload_energy[0], now[0], window.tail_left[0]])
        return Decision(action=np.where(np.isfinite(now), Action.OFFLOAD, Action.DROP))


def test_quotes_are_what_an_upload_then_costs():
    settings = {"channel.fading": "none", "tasks.arrival_rate": 0.1, "slots": 600}
    seen = record(Looking, settings, PHONES)
    sleeping, now, left = np.moveaxis(Looking.told, 1, 0)
    asleep = (seen.type >= 0) & (left == 0)
    awake = (seen.type >= 0) & (left > 0) & (left <= 10.12)
    assert asleep.sum() > 5 < awake.sum()
    np.testing.assert_allclose(seen.energy[asleep], sleeping[asleep])
    np.testing.assert_allclose(seen.energy[asleep | awake], now[asleep | awake])
    assert (sleeping[awake] > WAKING).all()
    np.testing.assert_allclose(seen.latency[asleep], seen.latency[awake].min() + 0.26)


def test_a_radio_that_is_awake_can_meet_a_deadline_below_the_promotion():
    types = {"slow": {"deadline": "2 s"}, "quick": {"deadline": "0.1 s"}}
    settings = {"tasks.types": types, "tasks.cycles_per_bit": 1e9, "tasks.arrival_rate": 1}
    by_policy = run(settings | {"slots": 400, "policies": ["greedy", Looking]}, PHONES).types
    offloaded = by_policy.query("type == 'quick'")["offload_rate"].tolist()
    assert offloaded[0] == 0 < 0.5 < offloaded[1]


@pytest.mark.parametrize("gain", [1e-12, 1e-10, 1e-7])
def test_the_pace_is_that_of_least_energy_for_a_bit(gain):
    settings = {"channel.fading": "none", "channel.mean_gain": gain, "devices.max_power": 1}
    air = record("greedy", settings | {"slots": 1000}, PHONES).air

    def joules_per_bit(rate):
        return ((2 ** (rate / 1e7) - 1) * 1e-12 / gain + 1.2) / rate

    fastest = 1e7 * math.log2(1 + gain / 1e-12)
    best = minimize_scalar(joules_per_bit, bounds=(1, fastest), options={"xatol": 1}).x
    assert air["bits"].sum() / air["length"].sum() == pytest.approx(best, rel=1e-4)


def test_the_preset_fills_only_what_is_not_given(tmp_path):
    def context(settings):
        run({"slots": 2, "policies": [Looking]} | settings, PHONES)
        return Looking.context

    own = context({"devices.modem.tail": "5 s"})
    assert (own.tail[0], own.promotion[0], own.circuit_power[0]) == (5, 0.26, 1.2)
    assert own.drop_cost[0, 0] >= 50 * own.waking_energy[0]
    assert context({"devices.circuit_power": 0}).circuit_power[0] == 0
    assert context({"devices.modem": {"tail": 1}}).circuit_power[0] == 0
    assert context({"tasks.deadline": "1 s"}).drop_cost[0, 0] == pytest.approx(50 * WAKING)
    assert context({"tasks.drop_cost": 3}).drop_cost[0, 0] == 3
    classes = {"phone": {"count": 1, "modem": "lte-2012"}, "sensor": {"count": 1}}
    mixed = context({"devices": {"classes": classes}})
    assert (mixed.circuit_power.tolist(), mixed.has_modem.tolist()) == ([1.2, 0], [True, False])

    sweep = {"devices.modem": None, "sweep": {"devices.modem.preset": ["lte-2012"]}}
    swept = run(sweep, PHONES, out=tmp_path / "out", plots=False).runs["energy_per_task_j"]
    assert swept.equals(run(base=PHONES).runs["energy_per_task_j"])
    assert swept.equals(run(base=tmp_path / "out" / "scenario.yaml").runs["energy_per_task_j"])


@pytest.mark.parametrize(
    ("modem", "message"),
    [({}, "give preset"), ("5g", "lte-2012"), ({"tail": -1}, "tail"), ({"tale": 1}, "'tail'")],
)
def test_a_bad_modem_is_refused(modem, message):
    with pytest.raises(mecsim.InputError, match=message):
        mecsim.load(PHONES, {"devices.modem": modem})


def test_a_battery_that_cannot_pay_for_a_waking_starves():
    settings = {"devices.battery": {"capacity": 30}, "tasks.deadline": "2 s", "slots": 20_000}
    devices = run(settings, PHONES).devices
    spent = devices["energy_per_task_j"] * devices["tasks"]
    np.testing.assert_allclose(devices["battery_final_j"], 30 - spent, atol=1e-9)
    assert (devices["battery_final_j"] < WAKING).all()
    np.testing.assert_allclose(devices["starved_rate"], devices["miss_rate"])


def test_a_radio_that_is_waking_leaves_the_band_to_others():
    settings = {"channel.fading": "none", "tasks.arrival_rate": 0.03, "slots": 3000}
    alone, shared = (
        record("greedy", settings | {"channel.sharing": sharing}, PHONES).air["length"]
        for sharing in ("none", "active")
    )
    single = (alone > 0).sum(axis=1) == 1
    assert single.sum() > 20
    np.testing.assert_allclose(shared[single], alone[single])


class Piggybacking(mecsim.Policy):
    windowed = True

    def decide(self, window):
        return Decision(action=Action.OFFLOAD, delay=1000 * window.type.clip(0), piggyback=True)


def test_a_held_upload_rides_on_an_earlier_one():
    settings = {"tasks.types": 2, "tasks.arrival_rate": 0.2, "devices.count": 1}
    settings["tasks.profiles"] = {"dirichlet": 1000}
    seen = record(Piggybacking, settings, PHONES)
    urgent, held = (np.flatnonzero(seen.type[:, 0] == kind) for kind in (0, 1))
    held = held[held < urgent[-1]]
    waits = (urgent[urgent.searchsorted(held)] - held) * 0.05
    assert len(held) > 3
    assert (seen.latency[held, 0] < waits + 0.4).all()
    with pytest.raises(mecsim.RunsFailed, match=r"piggyback needs devices\.modem"):
        record(Piggybacking, settings | {"devices.modem": None}, PHONES)


SMALL_MODEM = {"promotion": 1.3e-4, "promotion_power": 0.02, "tail": 3.3e-3, "tail_power": 0.01}
POLICIES = [
    *("greedy", "bundle", "random", "fastest", "weighted", "partial", "opportunistic", "lyapunov"),
    *("pcosa", "cover", {"use": "cover", "hide_length": True, "label": "hide"}),
    *("unison", "metronome"),
]


@pytest.mark.parametrize("seed", range(4))
def test_every_policy_keeps_its_books_whatever_the_block(seed):
    settings = random_settings(seed) | {"policies": POLICIES, "metrics": []}
    settings["devices.classes"]["near"]["modem"] = SMALL_MODEM | {"bit_energy": 1e-9}
    settings["channel.bandwidth"] = "10 MHz"
    settings |= {"tasks.deadline": "1 ms" if seed < 2 else "8 ms", "devices.circuit_power": 0.01}
    settings |= {"channel.min_snr": "-5 dB", "channel.max_snr": "25 dB"} if seed % 3 == 0 else {}
    whole, cut = (run(settings | {"window": window}).runs for window in (None, 7))
    np.testing.assert_allclose(whole.select_dtypes(float), cut.select_dtypes(float), rtol=1e-9)
    assert (whole["modem_energy_per_task_j"] < whole["energy_per_task_j"]).all()
    assert whole["awake_share"].between(0, 1 + 1e-9).all()
    assert whole["awake_share"].median() > 0
