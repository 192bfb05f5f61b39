"""`partial` and `weighted`, against quadrature and against `greedy`."""

import numpy as np
import pytest
from recording import record, run

from mecsim import Outcome

DEADLINES = np.arange(1, 101)[:, None] * 1e-5


def by_quadrature(mean_gain):
    """The energy for each task and the share dropped, at the paper's parameters."""
    edges = np.concatenate([[0], np.geomspace(1e-7, 30, 1500)])
    chances, snr = -np.diff(np.exp(-edges)), (edges[:-1] + edges[1:]) / 2 * mean_gain / 1e-13

    def energy(share):
        sending = np.expm1(share * 1e-3 / DEADLINES * np.log(2)) / snr * DEADLINES
        return sending + 1e-28 * ((1 - share) * 1e6) ** 3 / DEADLINES**2

    low = np.maximum(1 - 2e9 * DEADLINES / 1e6, 0) + 0 * snr
    high = np.minimum(1e3 * DEADLINES * np.log2(1 + snr), 1)
    possible = low <= high
    for _ in range(25):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falls = energy(left) > energy(right)
        low, high = np.where(falls, left, low), np.where(falls, high, right)
    return (np.where(possible, energy(low), 0) @ chances).mean(), (~possible @ chances).mean()


@pytest.mark.parametrize(
    ("mean_gain", "energy", "dropped"), [(1e-9, 2.8468e-6, 0.06575), (1e-12, 104.23e-6, 0.2175)]
)
def test_partial_matches_quadrature(mean_gain, energy, dropped):
    assert by_quadrature(mean_gain) == pytest.approx((energy, dropped), rel=0.005)
    channel = {"mean_gain": mean_gain, "gain_steps": None}
    seen = record("partial", {"slots": 2000, "devices.count": 100, "channel": channel})
    for values, expected in ((seen.energy, energy), (seen.outcome == Outcome.DROP, dropped)):
        assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size)
    assert seen.row.late_rate == 0


@pytest.mark.parametrize("more", [{}, {"devices.frequency_levels": [5e8, 2e9]}])
def test_partial_is_never_dearer_on_a_task_that_greedy_finishes(more):
    weak = {"channel.mean_gain": "-118 dB", "tasks.size": {"exponential": 1000}} | more
    greedy, partial = record("greedy", weak), record("partial", weak)
    finished = greedy.outcome != Outcome.DROP
    assert (partial.outcome[finished] <= Outcome.OFFLOAD).all()
    assert (partial.energy[finished] <= greedy.energy[finished] * (1 + 1e-8)).all()
    assert partial.row.miss_rate < greedy.row.miss_rate - 0.05


def test_partial_is_greedy_on_tasks_that_cannot_be_split():
    whole = {"tasks.types": {"a": {"divisible": False}, "b": {"local": False}}}
    assert record("partial", whole).energy == pytest.approx(record("greedy", whole).energy)


def test_weighted_is_greedy_when_time_is_free():
    assert record("weighted").energy == pytest.approx(record("greedy").energy)


def test_weighted_computes_at_the_frequency_of_the_closed_form():
    """κ·C·f² + w·C/f is least at f³ = w/(2·κ), over however many slots."""
    tasks = {"deadline": "20 ms", "latency_weight": 0.025, "arrival_probability": 0.01}
    seen = record("weighted", {"tasks": tasks, "channel.mean_gain": "-200 dB", "slots": 100})
    assert np.nanmedian(seen.latency) == pytest.approx(1e6 / 5e8)
    assert np.median(seen.energy[seen.type >= 0]) == pytest.approx(1e-22 * 5e8**2)


@pytest.mark.parametrize("weight", [1e-3, 0.1, 10])
def test_weighted_costs_least_on_every_task(weight):
    settings = {"tasks.latency_weight": weight, "devices.circuit_power": 0.01}

    def cost(policy):
        seen = record(policy, settings | {"channel.mean_gain": "-112 dB", "slots": 60})
        return seen.energy + np.nan_to_num(weight * seen.latency, nan=4e-3)

    assert (cost("weighted") <= np.minimum(cost("greedy"), cost("fastest")) * (1 + 1e-8)).all()
    costs = run(settings | {"policies": ["weighted", "greedy", "fastest"]}).runs.cost_per_task_j
    assert costs[0] < costs[1:].min()
