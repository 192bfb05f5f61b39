"""In lockstep, a group's members have the same air to the last bit, on any channel."""

import numpy as np
import pytest
from recording import record, run

from policies.test_exact_anonymity import FIELDS, Group


def with_real_radios(policy, seed, **options):
    """Unlike modems, or none, and perhaps limits on the link."""
    group, rng = Group(policy, seed), np.random.default_rng([seed, 1])
    group.scenario["policies"][0] |= options
    for radio in group.radios[1:] if seed % 3 else ():
        times = {"promotion": rng.uniform(0, 3e-4), "tail": rng.choice([0, 1e-3, 8e-3])}
        radio["modem"] = times | {"promotion_power": 1e-3, "tail_power": rng.uniform(0, 1e-3)}
        radio["circuit_power"] = rng.uniform(0, 0.01)
    if seed % 5 < 2:
        group.scenario["channel"] |= {"efficiency": 0.8, "min_snr": "-4 dB", "max_snr": "20 dB"}
    return group


def members_alike(seen):
    return bool((seen == seen[:, :, :1]).all())


@pytest.mark.parametrize("seed", range(12))
def test_all_members_have_one_air_whoever_owns_the_tasks(tmp_path, seed):
    group = with_real_radios("unison", seed, lockstep=True)
    settings = {"channel.correlation": 0.99, "channel.sharing": ("none", "active")[seed // 2 % 2]}
    seen = group.view(tmp_path, **settings)
    assert seen[FIELDS.index("first")].sum() > 30 and group.row["offload_rate"][0] > 0
    assert members_alike(seen)
    for order in group.others:
        np.testing.assert_array_equal(group.view(tmp_path, order, window=7, **settings), seen)


@pytest.mark.parametrize("policy", ["unison", "metronome"])
@pytest.mark.parametrize("seed", [1, 2, 4, 5, 6, 7])
def test_without_it_neither_tasks_nor_modems_show(tmp_path, policy, seed):
    options = {"lockstep": False} if policy == "unison" else {"period": "2 ms"}
    group = with_real_radios(policy, seed, **options)
    seen = group.view(tmp_path)
    assert seen[FIELDS.index("first")].sum() > 30
    for order in group.others:
        np.testing.assert_array_equal(group.view(tmp_path, owners=order), seen)
        np.testing.assert_array_equal(group.view(tmp_path, places=order, window=7), seen)


def test_it_is_on_by_default_with_a_modem_and_not_with_correlation_alone(tmp_path):
    settings = {"channel.fading": "rayleigh", "channel.correlation": 0.9}
    assert members_alike(with_real_radios("unison", 2).view(tmp_path, **settings))
    assert not members_alike(with_real_radios("unison", 3).view(tmp_path, **settings))


def test_it_closes_the_leak_of_slow_fading():
    tasks = {"deadline": "10 ms", "arrival_probability": 0.05, "cycles_per_bit": 1e5}
    settings = {"slots": 2000, "devices.count": 100, "privacy.k": 5, "tasks": tasks}
    policies = ["unison", {"use": "unison", "lockstep": True, "label": "lockstep"}]
    settings |= {"channel.correlation": 0.9999, "metrics": ["continuity"], "policies": policies}
    free, locked = run(settings).runs["reid_continuity"]
    assert locked < 0.2 + 3 * np.sqrt(0.2 * 0.8 / 100) < free


@pytest.mark.parametrize(
    ("policy", "settings", "advice"),
    [
        ("unison", {"channel.correlation": 0.9}, "Set lockstep: true"),
        ({"use": "unison", "lockstep": False}, {"devices.modem.tail": 1}, "Set lockstep: true"),
        ("metronome", {"devices.modem.tail": 1}, "Use unison with lockstep"),
        ({"use": "cover", "hide_length": True}, {"devices.modem.tail": 1}, "Use unison"),
        ("unison", {"devices.modem.tail": 1, "channel.correlation": 0.9}, None),
        ({"use": "unison", "lockstep": True}, {"channel.sharing": "active"}, None),
    ],
)
def test_a_defence_without_it_warns(policy, settings, advice):
    said = run(settings | {"policies": [policy], "tasks.types": 1, "slots": 5}).warnings
    assert any("luck lasts" in text and advice in text for text in said) if advice else not said


@pytest.mark.parametrize("window", [None, 7])
@pytest.mark.parametrize("settings", [{"channel.correlation": 0.99}, {"devices.modem.tail": 0.01}])
def test_many_groups_on_the_air_at_once_each_have_one_air(settings, window):
    tasks = {"deadline": "20 ms", "arrival_probability": 0.05, "cycles_per_bit": 1e5}
    settings = settings | {"devices.count": 30, "tasks": tasks, "window": window}
    seen = record({"use": "unison", "lockstep": True}, settings)
    air, groups = np.array([seen.air[name] for name in FIELDS]), seen.results.devices["group"]
    assert groups.nunique() > 5 and (np.diff(groups) < 0).any()
    assert all(members_alike(air[:, :, groups == group]) for group in groups.unique())
