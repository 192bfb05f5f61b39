"""`opportunistic` against a dynamic programme that searches every amount in every slot."""

import numpy as np
import pytest
from recording import record, run

import mecsim
from mecsim.policies.opportunistic import Opportunistic

SLOT, NOISE, DROP_COST = 1e-3, 1e-13, 4e-3


def least_cost(slots, bits, mean_gain, circuit=0.0, amounts=120):
    """The optimum for one upload under Rayleigh fading, at 1 MHz and 1 W."""
    edges = np.concatenate([[0], np.geomspace(1e-7, 25, 300)])
    chances, gains = -np.diff(np.exp(-edges)), mean_gain * (edges[:-1] + edges[1:]) / 2
    sent = np.linspace(0, bits, amounts + 1)[:, None, None]
    seconds = SLOT * np.geomspace(0.01, 1, 60)
    power = np.expm1(np.minimum(sent / (1e6 * seconds), 99) * np.log(2)) * NOISE / gains[:, None]
    energy = np.where(power <= 1, (power + circuit) * seconds, np.inf)
    energy[0] = 0
    whole_slot, finishing = energy[..., -1], energy.min(axis=2)  # only the end can come early
    cost = np.where(np.arange(amounts + 1) > 0, DROP_COST, 0)
    for _ in range(slots):
        options = (whole_slot[: left + 1] + cost[left::-1, None] for left in range(amounts + 1))
        cost = np.minimum([option.min(axis=0) for option in options], finishing) @ chances
    return cost[-1]


class OneAtATime(Opportunistic):
    """Takes the tasks of every nth slot, whatever their gain."""

    def __init__(self, every: int):
        self.every = every

    def decide(self, window):
        class Spaced:
            local_energy = np.full(window.shape, np.inf)
            offload_energy = np.where(
                (window.type < 0) | bool(window.start % self.every), np.inf, 0
            )

            def __getattr__(self, name):
                return getattr(window, name)

        return super().decide(Spaced())


def mean_cost(slots, bits, mean_gain, circuit=0.0, tasks=20_000):
    rounds = max(200 // slots, 4)
    settings = {
        "slots": slots * rounds,
        "devices": {"count": tasks // rounds, "circuit_power": circuit},
        "channel": {"mean_gain": mean_gain, "gain_steps": None},
        "tasks": {"size": bits, "deadline": slots * SLOT, "drop_cost": DROP_COST, "types": 1},
    }
    seen = record({"use": OneAtATime, "every": slots}, settings)
    late = seen.outcome[::slots] == mecsim.Outcome.LATE
    return (seen.energy[::slots] + DROP_COST * late).mean()


@pytest.mark.parametrize(
    ("slots", "bits", "mean_gain", "circuit"),
    [
        (4, 1000, 1e-9, 0),
        (20, 1000, 1e-9, 0),
        (10, 30_000, 1e-9, 0),
        (5, 4000, 1e-12, 0),
        (10, 5000, 1e-11, 0.1),
    ],
)
def test_one_upload_costs_within_a_tenth_of_the_optimum(slots, bits, mean_gain, circuit):
    ratio = mean_cost(slots, bits, mean_gain, circuit) / least_cost(slots, bits, mean_gain, circuit)
    assert 0.95 < ratio < 1.1


def both(settings):
    runs = run({"policies": ["greedy", "opportunistic"], "metrics": [], **settings}).runs
    return runs.iloc[0], runs.iloc[1]


def test_it_is_greedy_when_no_task_waits():
    greedy, opportunistic = both({})
    assert opportunistic.energy_per_task_j == greedy.energy_per_task_j


def test_without_fading_it_keeps_the_pace():
    waiting = {"tasks.deadline": "8 ms", "tasks.arrival_probability": 0.2}
    greedy, opportunistic = both({"channel.fading": "none", **waiting})
    assert opportunistic.miss_rate == 0
    assert opportunistic.energy_per_task_j == pytest.approx(greedy.energy_per_task_j, rel=0.02)


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"tasks.size": {"exponential": 1500}, "channel.fading": "rician"},
        {"tasks.types": {"a": {"prepare_cycles": 2e4, "local": False}, "b": {"local": False}}},
        {"devices.distance": {"min": 10, "max": 20}, "edge": {"queue_margin": "0.5 ms"}},
        {"channel.sharing": "active", "tasks.arrival_probability": 0.02},
    ],
)
def test_with_many_uploads_waiting_it_saves_energy_and_misses_no_more(more):
    waiting = {"tasks.deadline": {"min": "3 ms", "max": "20 ms"}, "tasks.arrival_probability": 0.4}
    greedy, opportunistic = both(waiting | more)
    assert opportunistic.energy_per_task_j < 0.85 * greedy.energy_per_task_j
    assert opportunistic.miss_rate <= greedy.miss_rate + 0.002


def test_it_warns_of_a_channel_that_changes_slowly():
    slow = {"slots": 5, "tasks": {"deadline": "5 ms"}, "channel": {"correlation": 0.99}}
    with pytest.warns(mecsim.MecsimWarning, match="independent from slot to slot"):
        mecsim.run(slow | {"policies": ["opportunistic"], "replications": 1})
