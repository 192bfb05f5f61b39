"""What holds for every policy on seeded random scenarios."""

import numpy as np
import pandas as pd
import pytest
from recording import FIELDS, random_settings, record, run

from mecsim import Outcome

POLICIES = ["local", "offload", "random", "fastest", "greedy", "baseline", "pcosa", "cover"]
seeds = pytest.mark.parametrize("seed", range(10))


@seeds
def test_every_task_has_one_outcome_and_the_books_balance(seed):
    for policy in POLICIES:
        seen = record(policy, random_settings(seed))
        real, row = seen.type >= 0, seen.row
        assert ((seen.outcome == Outcome.IDLE) == ~real).all()
        names = ("local", "offload", "drop", "late")
        counts = [np.sum(seen.outcome == getattr(Outcome, name.upper())) for name in names]
        assert sum(counts) == real.sum() == row.tasks
        assert [row[f"{name}_rate"] * row.tasks for name in names] == pytest.approx(counts)
        uploaded = np.isin(seen.outcome, [Outcome.OFFLOAD, Outcome.LATE])
        assert not (uploaded & (seen.fake >= 0)).any()
        assert (seen.upload == np.where(uploaded, seen.type, seen.fake)).all()

        energy = seen.energy.sum() + seen.fake_energy.sum()
        slots, devices = np.nonzero(np.isin(seen.outcome, [Outcome.DROP, Outcome.LATE]))
        penalty = seen.context.drop_cost[devices, seen.type[slots, devices]].sum()
        assert row.cost_per_task_j * row.tasks == pytest.approx(energy + penalty)
        for table in (seen.results.runs, seen.results.devices, seen.results.types):
            assert (table["energy_per_task_j"] * table["tasks"]).sum() == pytest.approx(energy)

        finished = np.isin(seen.outcome, [Outcome.LOCAL, Outcome.OFFLOAD])
        assert (np.isnan(seen.latency) == ~finished).all()
        if finished.any():
            assert row.latency_mean_s == pytest.approx(seen.latency[finished].mean())
            for percent in (95, 99):
                exact = np.percentile(seen.latency[finished], percent, method="inverted_cdf")
                assert exact <= row[f"latency_p{percent}_s"] <= exact * 1.008


@seeds
def test_no_decision_exceeds_a_limit(seed):
    types = {"a": {}, "b": {"size": 2000, "cycles_per_bit": 200}}
    settings = random_settings(seed) | {"tasks.types": types, "edge": None}
    settings["events"] = settings["events"][:3]
    for policy in POLICIES:
        seen = record(policy, settings)
        context, slack = seen.context, 1 + 1e-8
        assert not (seen.latency > seen.deadline * slack).any()
        cycles = np.array([cost.local_cycles for cost in context.costs])[seen.type]
        frequency = np.where(seen.outcome == Outcome.LOCAL, cycles / seen.latency, 0)
        assert (frequency <= context.max_frequency * slack).all()
        computed = context.capacitance * cycles * frequency**2
        np.testing.assert_allclose(seen.energy[frequency > 0], computed[frequency > 0])
        power = np.where(seen.outcome == Outcome.OFFLOAD, seen.energy / seen.latency, 0)
        assert (np.maximum(power, seen.fake_energy / 1e-3) <= context.max_power * slack).all()


@seeds
def test_the_window_length_changes_nothing(seed):
    for policy in ("random", "fastest", "pcosa", "cover"):
        whole, *others = (
            record(policy, random_settings(seed) | {"window": w}) for w in (None, 1, 7)
        )
        for other in others:
            for name in FIELDS:
                np.testing.assert_array_equal(getattr(whole, name), getattr(other, name))
            for table in ("runs", "devices", "types", "series"):
                ours, theirs = getattr(whole.results, table), getattr(other.results, table)
                pd.testing.assert_frame_equal(ours, theirs, rtol=1e-10, atol=0)


@pytest.mark.parametrize("seed", range(3))
def test_other_policies_and_their_order_change_nothing(seed):
    def runs(policies):
        table = run(random_settings(seed) | {"policies": policies, "replications": 2}).runs
        return table.set_index(["policy", "replication"]).sort_index()

    everyone = runs(POLICIES)
    pd.testing.assert_frame_equal(everyone, runs(POLICIES[::-1]), check_exact=True)
    pd.testing.assert_frame_equal(everyone.loc[["cover"]], runs(["cover"]), check_exact=True)
    assert everyone.groupby("replication")["tasks"].nunique().eq(1).all()


@pytest.mark.parametrize(("devices", "k"), [(1, 1), (5, 5), (9, 5), (23, 4), (40, 7)])
def test_every_group_has_k_to_2k_minus_1_members(devices, k):
    settings = {"devices.count": devices, "privacy.k": k, "slots": 2, "replications": 2}
    table = run(settings | {"policies": ["baseline", "pcosa", "cover"]}).devices
    sizes = table.groupby(["policy", "replication", "group"]).size()
    assert sizes.between(k, 2 * k - 1).all()
    assert sizes.sum() == 6 * devices


def test_fastest_runs_flat_out_and_is_never_slower_than_greedy():
    fastest, greedy = (record(p, {"channel.mean_gain": "-125 dB"}) for p in ("fastest", "greedy"))
    assert ((fastest.outcome == Outcome.DROP) == (greedy.outcome == Outcome.DROP)).all()
    at_full_power = 1000 / (1e6 * np.log2(1 + fastest.gain / 1e-13))
    finished = fastest.outcome != Outcome.DROP
    np.testing.assert_allclose(fastest.latency[finished], np.minimum(at_full_power, 5e-4)[finished])


@pytest.mark.parametrize(
    "extreme",
    [
        {"channel.mean_gain": "-500 dB"},
        {"channel.mean_gain": "250 dB"},
        {"channel.bandwidth": "1e-20 Hz"},
        {"channel.bandwidth": 1e25, "channel.gain_steps": None},
        {"tasks.size": 1e25},
        {"tasks.size": 1e-30},
        {"tasks.deadline": 1e-40},
        {"devices.distance": {"min": 1e-50, "max": 1e25}, "channel.path_loss_exponent": 10},
        {"devices.max_power": 1e-50, "devices.max_frequency": 1e-20},
        {"devices.capacitance": 1e20, "channel.noise_density": 1e20},
        {"edge": {"frequency": 1e-10}},
        {"edge": {"queue_margin": "1 s"}},
        {"tasks.profiles.dirichlet": 0.001, "tasks.drop_cost": 0},
    ],
)
@pytest.mark.parametrize("types", [1, {"a": {"prepare_cycles": 1e4, "download_size": 8}, "b": {}}])
def test_extreme_physics_gives_drops_and_not_nan(extreme, types):
    runs = run(extreme | {"tasks.types": types, "slots": 20, "policies": POLICIES}).runs
    assert np.isfinite(runs[["energy_per_task_j", "cost_per_task_j", "reid_linking"]]).all(
        axis=None
    )
    np.testing.assert_allclose(runs[["local_rate", "offload_rate", "miss_rate"]].sum(axis=1), 1)


def test_a_run_with_no_tasks_has_empty_rates():
    runs = run({"tasks.arrival_probability": 0, "policies": POLICIES}).runs
    assert (runs["tasks"] == 0).all()
    assert runs["drop_rate"].isna().all()
