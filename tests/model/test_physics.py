"""The whole cost record, priced, against a general optimiser."""

import numpy as np
import pytest
from recording import record
from scipy.optimize import minimize_scalar

from mecsim import Outcome

W, NOISE, KAPPA, F_MAX, P_MAX, RECEIVE, DOWNLINK = 1e6, 1e-13, 1e-28, 2e9, 1.0, 0.1, 1.0
EDGE = {"cores": 100, "frequency": 2e10, "queue_margin": 3e-5}


def least_energy(task, seconds, gain, levels):
    download = task["download_size"] / (W * np.log2(1 + DOWNLINK * gain / NOISE))
    left = seconds - download - task["edge_cycles"] / EDGE["frequency"] - EDGE["queue_margin"]
    cycles, bits = task["prepare_cycles"], task["size"]
    low, high = cycles / F_MAX, left - bits / (W * np.log2(1 + P_MAX * gain / NOISE))

    def energy(preparing):
        uploading = left - preparing
        sending = (2 ** (bits / (W * uploading)) - 1) * NOISE / gain * uploading
        return KAPPA * cycles**3 / preparing**2 + sending + RECEIVE * download

    if levels:
        return min((energy(cycles / f) for f in levels if cycles / f <= high), default=np.inf)
    if low > high:
        return np.inf
    best = minimize_scalar(energy, bounds=(low, high), method="bounded", options={"xatol": 1e-15})
    return min(best.fun, energy(low), energy(high))


@pytest.mark.parametrize("levels", [None, [3e8, 1e9, 2e9]])
@pytest.mark.parametrize("seed", range(8))
def test_the_split_between_preparing_and_uploading_is_the_optimum(seed, levels):
    rng = np.random.default_rng(seed)
    task = {
        "size": 10 ** rng.uniform(1, 3.3),
        "prepare_cycles": 10 ** rng.uniform(2, 6),
        "edge_cycles": 10 ** rng.uniform(4, 6),
        "download_size": rng.choice([0, 200]),
        "local": False,
    }
    settings = {
        "tasks.types": {"a": task},
        "channel.mean_gain": 10 ** rng.uniform(-13, -9),
        "devices.frequency_levels": levels,
        "edge": EDGE,
        "slots": 12,
    }
    seen = record("greedy", settings)
    cases = zip(seen.deadline.flat, seen.gain.flat, strict=True)
    expected = np.array([least_energy(task, *case, levels) for case in cases])
    found = np.where(seen.outcome == Outcome.OFFLOAD, seen.energy, np.inf).ravel()
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_fake_pays_for_the_whole_record_over_the_whole_slot():
    task = {"size": 500, "prepare_cycles": 2e5, "edge_cycles": 1e6, "download_size": 100}
    seen = record("pcosa", {"tasks.types": {"a": task, "b": task}, "edge": EDGE, "slots": 60})
    faked = seen.fake >= 0
    assert faked.any()
    expected = [least_energy(task, 1e-3, gain, None) for gain in seen.gain[faked]]
    np.testing.assert_allclose(seen.fake_energy[faked], expected, rtol=1e-7)


@pytest.mark.parametrize("policy", ["local", "random", "fastest", "baseline", "pcosa", "cover"])
def test_a_type_that_cannot_run_locally_never_does(policy):
    seen = record(policy, {"tasks.types": {"remote": {"local": False}, "plain": {}}})
    assert not (seen.outcome[seen.type == 0] == Outcome.LOCAL).any()


def test_equal_sharing_is_a_narrower_band():
    shared = record("greedy", {"channel.sharing": "equal", "channel.bandwidth": "11 MHz"})
    np.testing.assert_allclose(shared.energy, record("greedy").energy)


def test_the_default_drop_cost():
    types = {"paper": {}, "remote": {"local": False}, "own": {"drop_cost": "1 J"}}
    costs = record("greedy", {"tasks.types": types}).context.drop_cost[0]
    assert costs == pytest.approx([4e-3, 10 * P_MAX * 1e-3, 1])
