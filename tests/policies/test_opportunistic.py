"""`opportunistic` against a dynamic programme that searches every amount in every slot."""

import numpy as np
import pytest
from recording import record, run
from sweeping import random_upload

import mecsim
from mecsim.policies.offloading.opportunistic import Opportunistic

SLOT, NOISE, DROP_COST = 1e-3, 1e-13, 4e-3


def least_cost(slots, bits, mean_gain, circuit=0.0, drop_cost=DROP_COST, amounts=120):
    """The optimum for one upload under Rayleigh fading, at 1 MHz and 1 W."""
    edges = np.concatenate([[0], np.geomspace(1e-7, 25, 300)])
    chances, gains = -np.diff(np.exp(-edges)), mean_gain * (edges[:-1] + edges[1:]) / 2
    sent = np.linspace(0, bits, amounts + 1)[:, None, None]
    seconds = SLOT * np.geomspace(0.01, 1, 60)
    power = np.expm1(np.minimum(sent / (1e6 * seconds), 99) * np.log(2)) * NOISE / gains[:, None]
    energy = np.where(power <= 1, (power + circuit) * seconds, np.inf)
    energy[0] = 0
    whole_slot, finishing = energy[..., -1], energy.min(axis=2)  # only the end can come early
    cost = np.where(np.arange(amounts + 1) > 0, drop_cost, 0)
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


def mean_cost(slots, bits, mean_gain, circuit=0.0, drop_cost=DROP_COST, tasks=20_000):
    rounds = max(200 // slots, 4)
    settings = {
        "slots": slots * rounds,
        "devices": {"count": tasks // rounds, "circuit_power": circuit},
        "channel": {"mean_gain": mean_gain, "gain_steps": None},
        "tasks": {"size": bits, "deadline": slots * SLOT, "drop_cost": drop_cost, "types": 1},
    }
    seen = record({"use": OneAtATime, "every": slots}, settings)
    late = seen.outcome[::slots] == mecsim.Outcome.LATE
    # In the first round it has not yet seen that the slots are independent.
    return (seen.energy[::slots] + drop_cost * late)[1:].mean()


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


@pytest.mark.parametrize(
    "upload", [(5, 14_000, 1e-12, 0, DROP_COST), *map(random_upload, (0, 1, 2045, 2074))], ids=str
)
def test_so_does_one_that_may_be_worth_giving_up(upload):
    assert 0.9 < mean_cost(*upload, tasks=2000) / least_cost(*upload, amounts=40) < 1.1


def test_it_gives_up_nothing_that_a_lasting_good_channel_carries():
    """Half of the gains carry these uploads, which independent slots would seldom do."""
    tasks = {"size": 66_000, "deadline": "20 ms", "arrival_probability": 0.01, "drop_cost": 0.05}
    channel = {"mean_gain": 1e-12, "correlation": 0.999999}
    greedy, opportunistic = both({"tasks": tasks, "channel": channel, "devices.count": 60})
    assert opportunistic.offload_rate > 0.8 * greedy.offload_rate > 0.15


def test_an_upload_is_given_up_only_if_it_is_too_dear_for_its_own_type():
    """With no fading it takes 1.9 mJ, which only one of the types is worth."""
    types = {"cheap": {"drop_cost": 1e-4}, "dear": {"drop_cost": 1e-2}}
    tasks = {"size": 9000, "deadline": "4 ms", "arrival_probability": 0.02, "cycles_per_bit": 1e5}
    settings = {"tasks": tasks, "channel": {"mean_gain": 8e-13, "fading": "none"}, "warmup": 0.02}
    dear = record("opportunistic", settings | {"tasks.types": types}).results.types.iloc[1]
    cheap = record("opportunistic", settings | {"tasks.drop_cost": 1e-4}).row
    assert dear.offload_rate > 0.9 and cheap.late_rate > 0.9
    assert cheap.energy_per_task_j < 0.2 * dear.energy_per_task_j


@pytest.mark.parametrize("deadline", [2.02, 6.06, 6.2])
def test_a_prepared_upload_is_not_left_to_the_last_sliver_of_its_time(deadline):
    tasks = {"deadline": deadline / 1000, "arrival_probability": 0.01}
    tasks["types"] = {"a": {"prepare_cycles": 1e6, "local": False}}
    greedy, opportunistic = both(
        {"tasks": tasks, "channel.fading": "none", "devices.circuit_power": 0.01}
    )
    assert opportunistic.cost_per_task_j < 1.05 * greedy.cost_per_task_j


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
