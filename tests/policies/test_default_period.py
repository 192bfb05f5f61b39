"""The period that `metronome` picks, against a sweep. benchmarks/automatic_choices.py has more."""

import numpy as np
import pytest
from numba import njit
from recording import run
from sweeping import costs, random_scenario, with_periods

from mecsim.policies.privacy.even_turns import loss_and_wait

HEAVY = {"deadline": "20 ms", "arrival_probability": 0.05, "cycles_per_bit": 100_000}
BASE = {"slots": 400, "replications": 1, "metrics": [], "devices.count": 20}
SHORT = {"slots": 300}
# Each is something that a turn's own price does not show.
CASES = {
    "a full radio": {"tasks": HEAVY | {"size": {"exponential": "5 kbit"}}},
    "a full radio that keeps the pace": {
        "tasks": HEAVY | {"size": 9000, "types": 2, "arrival_probability": 0.2},
        "channel": {"fading": "none", "mean_gain": "-110 dB"},
    },
    "a full node": {
        "tasks": HEAVY,
        "edge": {"cores": 4, "frequency": "200 GHz", "queue_margin": "3 ms"},
    },
    "a node that just keeps up": {
        "tasks": HEAVY,
        "edge": {"cores": 20, "frequency": "100 GHz", "queue_margin": "4 ms"},
    },
    "a CPU that is dear only because it is busy": {"tasks": {"deadline": "60 ms"}, "slots": 300},
    "a price on latency": random_scenario(1) | SHORT,
    "a shared band": random_scenario(10) | SHORT,
    **{f"random {seed}": random_scenario(seed) | SHORT for seed in (2, 3, 4)},
}


@pytest.mark.parametrize("settings", CASES.values(), ids=CASES)
def test_it_costs_within_a_quarter_of_the_best_period(settings):
    policies = [{"use": "metronome"}, *with_periods([1, 2, 3, 5, 10])]
    own, *plain = costs(BASE | settings, policies)
    assert own < 1.25 * min(plain)


def played(rate, period, patience, slots=400_000):
    """Give each task the next free turn, if that starts within its patience."""
    free, lost, waits = 0, 0, []
    arrivals = np.flatnonzero(np.random.default_rng(0).random(slots) < rate).tolist()
    for now in arrivals:
        turn = max(free, -(-now // period) * period)
        if turn - now < patience:
            free = turn + period
            waits.append(turn - now)
        else:
            lost += 1
    return lost / len(arrivals), np.mean(waits)


def test_the_formula_for_even_turns_is_near_a_queue_played_out():
    formula = njit(lambda *given: loss_and_wait(*given))
    for rate, period, patience in [(0.1, 8, 5), (0.05, 6, 12), (0.08, 10, 35), (0.3, 5, 20)]:
        expected = played(rate, period, patience)
        assert formula(rate, 1 / period, patience) == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize(("period", "is_warned"), [(None, True), ("5 ms", False)])
def test_it_warns_that_it_chose_the_period_without_the_server(period, is_warned):
    settings = {"tasks": HEAVY, "edge": {}, "server": "cache", "slots": 20}
    results = run(settings | {"policies": [{"use": "metronome", "period": period}]})
    assert any("what else the server does" in text for text in results.warnings) == is_warned
