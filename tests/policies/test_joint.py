"""`joint` against every choice of senders, each with its best division of the band."""

import numpy as np
import pytest
from recording import record, run

import mecsim
from mecsim import Outcome
from mecsim.policies.offloading.joint import Joint

ACTIVE = {"channel.sharing": "active", "channel.gain_steps": None}
FINE = np.geomspace(1e-2, 1, 30_000)


def least_cost(bits, deadline, gain, room):
    """For each set, buy the band in small steps, in order of what each step saves."""
    local = np.where(bits * 1e3 <= 2e9 * deadline, 1e-28 * (bits * 1e3) ** 3 / deadline**2, np.inf)

    def power(share):
        rate = np.minimum((bits / 1e6 / deadline)[:, None] / share, 200)
        return np.expm1(rate * np.log(2)) * share * 1e-13 / gain[:, None]

    narrowest = FINE[(power(FINE) > 1).sum(axis=1).clip(max=len(FINE) - 1)]
    shares = np.geomspace(narrowest, 1 + 1e-9, 500).T
    energy = np.where(power(shares) <= 1, power(shares) * deadline[:, None], 1)
    owner = np.repeat(np.arange(len(bits)), 499)
    width, saving = np.diff(shares).ravel(), -np.diff(energy).ravel()
    order = np.argsort(-saving / width)
    owner, width, saving = owner[order], width[order], saving[order]

    sets = (np.arange(2 ** len(bits))[:, None] >> np.arange(len(bits)) & 1).astype(bool)
    sets = sets[(sets @ narrowest <= 1) & (sets @ bits * 1e3 <= room)]
    widths = sets[:, owner] * width
    unsold = 1 - (sets @ narrowest)[:, None] - (widths.cumsum(axis=1) - widths)
    saved = (np.clip(unsold, 0, widths) / width) @ saving
    return (np.where(sets, energy[:, 0], np.minimum(local, 4e-3)).sum(axis=1) - saved).min()


def excess_over_the_optimum(devices, slots, mean_gain, room=np.inf):
    sizes = []

    class Watched(Joint):
        def decide(self, window):
            sizes.append(window.size[0])
            return super().decide(window)

    tasks = {"size": {"min": 500, "max": 1500}, "drop_cost": 4e-3}
    settings = {"devices.count": devices, "slots": slots, "channel.mean_gain": mean_gain}
    if room < np.inf:  # so quick that nothing waits
        settings["edge"] = {"cores": 100, "frequency": 1e20, "queue_margin": 0}
    policy = {"use": Watched, "load": room / 1e19 if room < np.inf else 1}
    seen = record(policy, ACTIVE | settings | {"tasks": tasks})
    assert seen.row.late_rate == 0
    assert ((np.array(sizes) * (seen.outcome == Outcome.OFFLOAD)).sum(axis=1) <= room / 1e3).all()
    ours = (seen.energy + 4e-3 * (seen.outcome == Outcome.DROP)).sum(axis=1)
    slots = zip(sizes, seen.deadline, seen.gain, strict=True)
    return ours / [least_cost(*slot, room) for slot in slots] - 1


@pytest.mark.parametrize(
    ("devices", "slots", "mean_gain", "room"),
    [(5, 40, 1e-11, np.inf), (8, 25, 1e-9, 4e6), (13, 6, 1e-10, np.inf), (13, 6, 1e-9, 5e6)],
)
def test_it_is_within_one_percent_of_the_best_of_all_choices(devices, slots, mean_gain, room):
    excess = excess_over_the_optimum(devices, slots, mean_gain, room)
    assert abs(excess.mean()) < 0.01
    assert excess.min() > -0.01  # the reference's steps cost it a little


def test_a_lone_device_pays_what_greedy_does():
    alone = ACTIVE | {"devices.count": 1, "privacy.k": 1, "channel.mean_gain": "-115 dB"}
    assert record("joint", alone).energy == pytest.approx(record("greedy", alone).energy)


@pytest.mark.parametrize(
    "more",
    [
        {"devices.count": 60},
        {"devices.circuit_power": 0.02, "devices.idle_power": 0.001},
        {"devices.battery": {"capacity": "0.3 mJ"}, "devices.harvest": {"power": "30 mW"}},
        {"tasks.types": {"a": {"prepare_cycles": 1e5}, "b": {"download_size": 50}}},
        {"nodes": {"grid": [2, 1]}, "area": {"width": 100, "height": 50}, "devices.count": 24},
    ],
)
def test_its_uploads_are_never_late_and_it_beats_equal_shares(more):
    runs = run(ACTIVE | more | {"slots": 80, "policies": ["joint", "greedy"], "metrics": []}).runs
    assert runs.late_rate[0] == 0
    assert runs.cost_per_task_j[0] < 0.8 * runs.cost_per_task_j[1]


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "channel.sharing: active"), (ACTIVE | {"tasks.deadline": "2 ms"}, "longer than a slot")],
)
def test_it_refuses_what_it_cannot_plan(settings, said):
    with pytest.raises(mecsim.InputError, match=f"joint.*{said}"):
        run(settings | {"policies": ["joint"]})
