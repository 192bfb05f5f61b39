"""Cells that hear each other, against closed forms, ns-3 and a plain reference."""

import numpy as np
import pandas as pd
import pytest
from recording import record, run

import mecsim
from mecsim import Action, Decision
from mecsim.experiment.analysis.intervals import estimates

NOISE = 1e-19 * 1e6


class Steady(mecsim.Policy):
    """Uploads every task for its whole deadline, whatever its quote, at any given power."""

    windowed = True

    def __init__(self, power: float | None = None):
        self.power = power

    def decide(self, window):
        return Decision(action=Action.OFFLOAD, airtime=window.deadline, power=self.power)


def city(sites, places, **channel):
    """Every device uploads 1 kbit in every slot of 1 ms."""
    return {
        "slots": 20,
        "replications": 1,
        "metrics": [],
        "nodes": [{"x": x, "y": y} for x, y in sites],
        "devices": {"positions": {"file": pd.DataFrame(places, columns=["x", "y"])}},
        "tasks": {"types": 1, "deadline": "1 ms"},
        "channel": {"sharing": "equal", "interference": True, "fading": "none", **channel},
    }


def gain(metres):
    return 1e-4 * metres**-4.0


@pytest.mark.parametrize("sharing", ["equal", "active"])
@pytest.mark.parametrize("bits", [500, 2000, 3500])
def test_two_mirrored_cells_settle_at_the_closed_form(sharing, bits):
    base = city([(0, 0), (90, 0)], [(30, 0), (60, 0)], sharing=sharing)
    row = record("greedy", {"tasks.size": bits, "tasks.cycles_per_bit": 1e6}, base).row
    ratio = 2 ** (bits / 1000) - 1
    power = ratio * NOISE / (gain(30) - ratio * gain(60))
    assert row["offload_rate"] == 1
    assert row["energy_per_task_j"] == pytest.approx(power * 1e-3, rel=1e-5)
    assert row["sinr_mean_db"] == pytest.approx(10 * np.log10(ratio))
    rise = 10 * np.log10(1 + power * gain(60) / NOISE)
    assert row["interference_rise_db"] == pytest.approx(rise, rel=1e-5)


def test_where_no_powers_suffice_both_send_at_p_max_and_are_late():
    base = city([(0, 0), (90, 0)], [(30, 0), (60, 0)])
    row = record("greedy", {"tasks.size": 4500, "tasks.cycles_per_bit": 1e6}, base).row
    assert row["late_rate"] == 1 and row["energy_per_task_j"] == pytest.approx(1e-3)
    assert row["sinr_mean_db"] == pytest.approx(10 * np.log10(gain(30) / (NOISE + gain(60))))


@pytest.mark.parametrize("threshold", [0.5, 2, 8])
def test_the_ratio_under_rayleigh_fading_has_its_closed_law(threshold):
    sites, places = [(0, 0), (100, 0), (0, 130)], [(35, 0), (70, 0), (0, 75)]
    base = city(sites, places, fading="rayleigh", gain_steps=None)
    settings = {"slots": 20_000, "tasks.size": "1 Mbit"}
    bits = record({"use": Steady, "power": 0.01}, settings, base).air["bits"][:, 0]
    signal, others = 0.01 * gain(35), 0.01 * gain(np.array([70, 75]))
    chance = np.exp(-threshold * NOISE / signal) / np.prod(1 + threshold * others / signal)
    error = np.sqrt(chance * (1 - chance) / len(bits))
    assert np.mean(2 ** (bits / 1000) - 1 > threshold) == pytest.approx(chance, abs=4 * error)


@pytest.mark.parametrize(("other", "ratio"), [(100, 3.99852), (500, 99.0828), (1000, 385.718)])
def test_two_cells_give_the_ratios_of_ns3(other, ratio):
    """They stand at the corners of a rectangle. The published ratios take light at 3e8 m/s."""
    free_space = {"reference_gain": (3e8 / (4 * np.pi * 1930e6)) ** 2}
    radio = {"path_loss_exponent": 2, "bandwidth": "4.5 MHz", "noise_density": "-169 dBm/Hz"}
    base = city([(0, 0), (other, 50)], [(0, 50), (other, 0)], **free_space, **radio)
    row = record({"use": Steady, "power": 0.01}, {"tasks.size": "1 Mbit"}, base).row
    assert 10 ** (row["sinr_mean_db"] / 10) == pytest.approx(ratio, rel=2e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_city_takes_the_powers_of_a_plain_iteration(seed):
    rng, sharing = np.random.default_rng(seed), ("equal", "active")[seed % 2]
    sites, places = rng.uniform(0, 300, (5, 2)), rng.uniform(0, 300, (14, 2))
    tasks = {"tasks.deadline": {"min": "0.3 ms", "max": "1 ms"}, "tasks.arrival_probability": 0.6}
    seen = record(Steady, tasks | {"tasks.size": 200}, city(sites, places, sharing=sharing))
    gains = gain(np.linalg.norm(places[:, None] - sites, axis=2).clip(1))
    node = gains.argmax(axis=1)
    own, far = gains.max(axis=1), gains * (np.arange(5) != node[:, None])
    capped = 0
    for sends, deadline, energy in zip(seen.type >= 0, seen.deadline, seen.energy, strict=True):
        band = 1 / np.bincount(node, sends if sharing == "active" else None)[node].clip(1)
        needed, power = (2 ** (200 / (deadline * band * 1e6)) - 1) * sends, 0 * own
        for _ in range(500):
            heard = (power * deadline / 1e-3) @ far
            power = np.minimum(needed * band * (NOISE + heard[node]) / own, 1)
        np.testing.assert_allclose(energy, power * deadline, rtol=1e-5)
        capped += (power == 1).sum()
    assert capped < (seen.type >= 0).sum()


BUSY_TOWN = {
    "slots": 150,
    "replications": 1,
    "area": {"width": 300, "height": 300},
    "nodes": {"grid": [3, 3]},
    "devices": {"count": 60, "mobility": "waypoint"},
    "handover": {"step": "20 ms"},
    "privacy": {"k": 3},
    "tasks": {"deadline": "8 ms", "arrival_probability": 0.1, "cycles_per_bit": 2e4},
    "channel": {"sharing": "active", "interference": True},
}
MODEM = {"promotion": "1.5 ms", "tail": "3 ms", "tail_power": 1e-3}
RADIOS = {
    "paced": {},
    "modem": {"devices.modem": MODEM, "devices.circuit_power": 0.01},
    "limits": {"channel.min_snr": "-3 dB", "channel.max_snr": "12 dB"},
    "prepared": {"tasks.types": {"a": {"prepare_cycles": 2e6}, "b": {"deadline": "3 ms"}}},
}
RADIOS["modem with limits"] = RADIOS["modem"] | {"channel.min_snr": "6 dB"}
TRICKLE = {"devices.battery": {"capacity": 2e-5}, "devices.harvest": {"power": 2e-3}}
QUICK_MODEM = {"promotion": 0, "tail": "3 ms", "tail_power": 3e-3, "bit_energy": 1e-9}
STARVED = {
    "flat": {"devices.battery": {"capacity": 1e-6}, "devices.harvest": {"power": 2e-4}},
    "throttled": {"devices.battery": {"capacity": 1, "max_draw": 3e-7}},
    "flat with a modem": TRICKLE | RADIOS["modem"],
    "too flat to wake": TRICKLE | {"devices.modem": QUICK_MODEM, "devices.circuit_power": 0.01},
}


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("policy", ["greedy", "unison"])
def test_the_window_changes_nothing(policy, radio):
    whole, cut = (record(policy, RADIOS[radio] | {"window": w}, BUSY_TOWN) for w in (None, 7))
    assert whole.row["interference_rise_db"] > 0.1
    np.testing.assert_array_equal(whole.air["bits"], cut.air["bits"])
    np.testing.assert_array_equal(whole.energy, cut.energy)


@pytest.mark.parametrize("radio", RADIOS | STARVED)
def test_a_node_hears_the_power_that_its_neighbour_really_spends(radio):
    """Device 0 always sends at one power, so its bits tell what its node hears of device 1."""

    class Probe(mecsim.Policy):
        def decide(self, window):
            own = {"power": 0.05, "lead": 0, "airtime": 1e-3, "padded_size": 1e6}
            return Decision(action=Action.OFFLOAD, **{n: [v, np.nan] for n, v in own.items()})

    classes = {"a": {"count": 1}, "b": {"count": 1, "arrival_probability": 0.3}}
    settings = {"devices.classes": classes, "devices.capacitance": 1e-45, "slots": 400}
    given = (RADIOS | STARVED)[radio]
    settings |= {key.replace("devices", "devices.classes.b"): v for key, v in given.items()}
    settings |= {"tasks.deadline": "8 ms", "channel.max_snr": None}
    settings["events"] = [{"at": 0.39, "set": {"devices.classes.b.arrival_probability": 0}}]
    seen = record(Probe, settings, city([(0, 0), (60, 0)], [(10, 0), (40, 0)]))
    bits, length = seen.air["bits"].T, seen.air["length"].T
    heard = (0.05 * gain(10) / (2 ** (bits[0] / 1000) - 1) - NOISE) / gain(40)
    besides = seen.row.get("modem_energy_per_task_j", 0) * seen.row["tasks"]
    besides += given.get("devices.circuit_power", 0) * length[1].sum()
    besides += given.get("devices.modem", {}).get("bit_energy", 0) * bits[1].sum()
    assert bits[1].sum() > 5e3 and seen.starved.any() == (radio in STARVED)
    assert heard.sum() * 1e-3 == pytest.approx(seen.energy[:, 1].sum() - besides, rel=1e-6)


def test_a_margin_raises_the_quotes_and_not_the_noise():
    base, tasks = city([(0, 0), (90, 0)], [(30, 0), (60, 0)]), {"tasks.cycles_per_bit": 1e6}
    tasks["tasks.types"] = {"a": {"download_size": 500}}
    plain, careful = (
        record("greedy", tasks | {"channel.interference_margin": margin}, base) for margin in (1, 4)
    )
    np.testing.assert_allclose(careful.context.noise_power, 4 * plain.context.noise_power)
    np.testing.assert_allclose(careful.energy, plain.energy, rtol=1e-9)
    timid = record("greedy", tasks | {"channel.interference_margin": "40 dB"}, base)
    assert timid.row["drop_rate"] == 1 and plain.row["drop_rate"] == 0


def test_of_two_senders_that_drown_each_other_the_weaker_falls_silent_and_disturbs_nobody():
    seen = record(Steady, {}, city([(0, 0), (90, 0)], [(44, 0), (47, 0)], min_snr="6 dB"))
    assert not seen.energy[:, 0].any() and (seen.outcome[:, 1] == Action.OFFLOAD).all()
    assert seen.row["interference_rise_db"] == 0


@pytest.mark.parametrize(("own", "from_first"), [(20, 500), (1.9, 0)])
def test_a_sender_that_must_stay_silent_drowns_nobody(own, from_first):
    """The second device is drowned by the first, or by the noise alone. If it sent at p_max, it
    would drown the third."""
    snr_at_p_max = np.array([[1e3, from_first, 0], [0, own, 0.9 * own], [0, 0, 2.5]])

    class Listed(mecsim.Propagation):
        def mean_gain(self, links):
            return NOISE * snr_at_p_max[links.device, links.node]

    anywhere = [(0, 0), (1, 0), (2, 0)]
    base = city(anywhere, anywhere, min_snr="3 dB", propagation=Listed)
    seen = record({"use": Steady, "power": 1}, {"tasks.size": "1 Mbit"}, base)
    assert (seen.air["bits"] > 0).all(axis=0).tolist() == [True, False, True]


def test_the_warm_up_is_left_out_of_both_columns():
    base = city([(0, 0), (90, 0)], [(30, 0), (60, 0)])
    quieter = {"events": [{"at": "10 ms", "set": {"channel.noise_density": 1e-21}}]}
    settings = quieter | {"warmup": "10 ms", "tasks.size": "1 Mbit"}
    warmed = record({"use": Steady, "power": 0.01}, settings, base).row
    rise = 10 * np.log10(1 + 0.01 * gain(60) / (NOISE / 100))
    assert warmed["interference_rise_db"] == pytest.approx(rise)


def test_a_band_that_is_not_shared_is_refused_with_the_fix():
    with pytest.raises(mecsim.InputError, match=r"interference.*sharing to equal or active"):
        run({"nodes": {"grid": [2, 2]}, "channel.interference": True})


@pytest.mark.parametrize("policy", ["lyapunov", "opportunistic", "metronome"])
def test_a_policy_that_plans_for_silence_says_so(policy):
    said = run({"policies": [policy], "slots": 5}, BUSY_TOWN).warnings
    assert any(text.startswith(policy) and "interference_margin" in text for text in said)


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("sharing", ["equal", "active"])
def test_the_members_of_unison_keep_one_air(radio, sharing):
    still = {"devices.mobility": None, "handover.step": "100 ms", "channel.sharing": sharing}
    seen = record("unison", RADIOS[radio] | still | {"channel.bandwidth": "3 MHz"}, BUSY_TOWN)
    air, groups = np.array(list(seen.air.values())), seen.results.devices["group"]
    assert seen.row["interference_rise_db"] > 1
    for group in groups.unique():
        assert (air[..., groups == group] == air[..., [groups.eq(group).argmax()]]).all()


@pytest.mark.parametrize("column", ["sinr_mean_db", "interference_rise_db"])
def test_decibels_are_shown_as_they_are_stored(column):
    scenario = city([(0, 0), (200, 0)], [(80, 0), (120, 0)], fading="rayleigh")
    results = run({"policies": [Steady], "tasks.size": 100, "replications": 3}, scenario)
    summary = results.summary.iloc[0]
    assert summary["sinr_mean_db"] < 0 < summary["interference_rise_db"]
    (cell,), _ = estimates(results.summary, results.glossary, column)
    assert float(cell.mean.replace("−", "-")) == pytest.approx(summary[column], rel=0.05)
