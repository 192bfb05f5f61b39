"""Random sizes, replayed logs, fading laws, the warm-up and the parts of cost and energy."""

import numpy as np
import pandas as pd
import pytest
from recording import record, run
from scipy import stats

import mecsim
from mecsim import Action, Decision, Outcome

LARGE = {"slots": 2000, "devices.count": 20}
REPLAY = {"replications": 1, "policies": ["greedy"], "privacy": {"k": 1}}


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ({"min": "1 kbit", "max": "1 kB"}, stats.uniform(1000, 7000)),
        ({"exponential": 900}, stats.expon(scale=900)),
        ({"median": 700, "sigma": 0.8}, stats.lognorm(0.8, scale=700)),
    ],
)
def test_sizes_follow_their_law_and_each_task_pays_for_its_own(law, expected):
    settings = {"tasks.size": law, "tasks.cycles_per_bit": {"min": 100, "max": 300}}
    settings["tasks.types"] = {"drawn": {}, "fixed": {"size": 50, "edge_cycles": 7}}
    seen = record("greedy", LARGE | settings | {"channel.mean_gain": "-112 dB"})
    drawn = seen.type == 0
    assert stats.kstest(seen.size[drawn], expected.cdf).pvalue > 0.001
    assert (
        stats.kstest((seen.cycles / seen.size).ravel(), stats.uniform(100, 200).cdf).pvalue > 0.001
    )
    assert (seen.size[~drawn] == 50).all()
    assert seen.context.costs[0].upload_bits == pytest.approx(expected.mean())
    local, sent = seen.outcome == Outcome.LOCAL, seen.outcome == Outcome.OFFLOAD
    np.testing.assert_allclose(
        seen.energy[local], (1e-28 * seen.cycles**3 / seen.deadline**2)[local]
    )
    size, seconds = seen.size[sent], seen.deadline[sent]
    expected = np.expm1(np.log(2) * size / 1e6 / seconds) * 1e-13 / seen.gain[sent] * seconds
    np.testing.assert_allclose(seen.energy[sent], expected)
    np.testing.assert_array_equal(seen.air["bits"][sent], size)


def test_the_node_serves_each_tasks_own_cycles():
    settings = {
        "tasks.size": {"exponential": 1000},
        "edge": {"cores": 11},
        "tasks.deadline": "1 ms",
    }
    seen = record("pcosa", settings | {"devices.phase": "aligned"})
    real, fakes = seen.cycles[seen.outcome == Outcome.OFFLOAD].sum(), 1e6 * (seen.fake >= 0).sum()
    assert seen.row.late_rate == 0 < fakes
    assert seen.row.utilisation == pytest.approx((real + fakes) / (1e10 * 11 * 0.3))
    assert seen.row.fake_load_share == pytest.approx(fakes / (real + fakes))


def test_an_arrival_rate_is_a_chance_for_each_slot():
    by_rate = record("greedy", {"tasks.arrival_rate": "250 Hz"})
    np.testing.assert_array_equal(
        by_rate.type, record("greedy", {"tasks.arrival_probability": 0.25}).type
    )
    events = [{"at": 0.1, "set": {"tasks.arrival_probability": 0}}]
    stopped = record("greedy", {"tasks.arrival_rate": 250, "events": events})
    assert (stopped.type[:100] >= 0).any() and (stopped.type[100:] < 0).all()


@pytest.mark.parametrize("correlation", [0, 0.9])
@pytest.mark.parametrize("points", [1, 3])
@pytest.mark.parametrize("k", [0, 6])
def test_gains_follow_their_law_and_quantiles_stay_uniform(k, points, correlation):
    quantiles = []

    class Watching(mecsim.Policy):
        windowed = True

        def decide(self, window):
            quantiles.append(window.gain_quantile)
            return Decision(action=Action.DROP)

    channel = {"fading": "rician", "rician_k": k, "correlation": correlation, "gain_steps": None}
    seen = record(Watching, LARGE | {"channel": channel | {"access_points": points}})
    law = stats.rice(np.sqrt(2 * k), scale=np.sqrt(0.5 / (k + 1)))
    quantile = np.concatenate(quantiles)
    np.testing.assert_allclose(law.cdf(np.sqrt(seen.gain / 1e-9)) ** points, quantile, atol=1e-5)
    assert stats.kstest(quantile[:: 40 if correlation else 1].ravel(), "uniform").pvalue > 0.001
    np.testing.assert_allclose(seen.context.chance_below(seen.gain.T), quantile.T, atol=1e-9)


@pytest.mark.parametrize("correlation", [0.5, 0.95])
def test_rayleigh_power_correlates_as_rho_to_twice_the_lag(correlation):
    gain = record(
        "local", {"slots": 3000, "devices.count": 100, "channel.correlation": correlation}
    ).gain
    for lag in (1, 2, 10):
        found = np.corrcoef(gain[lag:].ravel(), gain[:-lag].ravel())[0, 1]
        assert found == pytest.approx(correlation ** (2 * lag), abs=0.02)


def test_with_no_fading_every_gain_is_the_mean():
    assert (record("greedy", {"channel.fading": "none"}).gain == 1e-9).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_task_slips_to_its_devices_next_free_slot(seed):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"user": rng.choice([*"cab"], 200), "task": rng.choice([*"xy"], 200)})
    log["time"], log["size"] = 100 + rng.integers(0, 90, 200) * 0.06, 1 + np.arange(200)
    settings = {"tasks.replay": {"file": log, "speed": 60}, "tasks.deadline": "3 ms"}
    seen = record("greedy", settings, REPLAY)
    expected, slipped = {}, 0
    for row in log.sort_values("time", kind="stable").itertuples():
        slot = wanted = round((row.time - log["time"].min()) / 0.06)
        while (slot, "abc".index(row.user)) in expected:
            slot += 1
        expected[slot, "abc".index(row.user)] = "xy".index(row.task), row.size
        slipped += slot > wanted
    cells = zip(*np.nonzero(seen.type >= 0), strict=True)
    assert {cell: (seen.type[cell], seen.size[cell]) for cell in cells} == expected
    assert len(seen.type) == 1 + max(expected)[0]
    assert seen.row.slipped_rate == pytest.approx(slipped / 200)
    shares = pd.crosstab(log["user"], log["task"], normalize="index")
    np.testing.assert_allclose(seen.context.profiles, shares)
    assert list(seen.results.devices["user"]) == [*"abc"]


def test_the_log_sets_the_slots_at_every_point_and_in_the_saved_scenario(tmp_path):
    (log := tmp_path / "log.csv").write_text("user,task,time\na,x,0\nb,x,1\n")
    scenario = mecsim.load(REPLAY, {"tasks.replay.file": log})
    assert scenario.slots == 1001
    swept = mecsim.sweep(
        scenario, {"slot": ["0.1 ms", "10 ms"]}, 1, out=tmp_path / "r", plots=False
    )
    assert list(swept.runs["tasks"]) == [2, 2]
    pd.testing.assert_frame_equal(mecsim.run(tmp_path / "r" / "scenario.yaml").runs, swept.runs)
    with pytest.warns(mecsim.MecsimWarning, match="ends before 1 of the log's tasks.*1,001 slots"):
        mecsim.run(mecsim.load(scenario, {"slots": 5}))


def test_a_log_of_too_many_slots_is_refused_with_a_speed_that_works():
    log = pd.DataFrame({"user": "a", "task": "x", "time": ["2020-01-01", "2024-01-01"]})
    with pytest.raises(mecsim.InputError, match=r"speed to 200000, or slot to 200 s"):
        mecsim.load(REPLAY, {"tasks.replay.file": log})
    assert mecsim.load(REPLAY, {"tasks.replay": {"file": log, "speed": 2e5}}).slots < 1e6


def test_every_row_of_a_real_log_becomes_a_task(real_data):
    settings = {"tasks.replay.file": real_data / "lab.csv", "slot": "1 s", "tasks.deadline": "5 s"}
    results, log = run(settings, REPLAY), pd.read_csv(real_data / "lab.csv", dtype=str)
    assert results.runs["tasks"].item() == len(log) == 35_127
    for table, name, column in ((results.devices, "user", "user"), (results.types, "type", "task")):
        assert table.set_index(name)["tasks"].to_dict() == log[column].value_counts().to_dict()


@pytest.mark.parametrize("deadline", ["1 ms", "5 ms"])
def test_the_warm_up_is_simulated_and_left_out(deadline):
    settings = {"tasks.deadline": deadline, "edge": {"cores": 2, "queue_margin": "0.1 ms"}}
    whole, later = record("pcosa", settings), record("pcosa", settings | {"warmup": "0.1 s"})
    np.testing.assert_array_equal(later.energy, whole.energy[100:])
    np.testing.assert_array_equal(later.air["bits"], whole.air["bits"][100:])
    assert later.row.tasks == 200 * 11
    spent = (whole.energy + whole.fake_energy)[100:].mean()
    assert later.row.energy_per_task_j == pytest.approx(spent)
    assert later.row.utilisation == pytest.approx(whole.row.utilisation, rel=0.05)
    assert later.results.series["time_s"].agg(["min", "max"]).tolist() == pytest.approx(
        [0.101, 0.299]
    )


def test_latency_circuit_and_idle_power_each_add_their_own_term():
    settings = {"tasks.deadline": "1 ms", "tasks.arrival_probability": 0.5}
    plain = record("offload", settings).row
    extra = {
        "tasks.latency_weight": 2,
        "devices.circuit_power": "0.1 W",
        "devices.idle_power": "3 mW",
    }
    row = record("offload", settings | extra).row
    assert row.energy_per_task_j == pytest.approx(plain.energy_per_task_j + 1e-4)
    assert row.cost_per_task_j == pytest.approx(row.energy_per_task_j + 2e-3)
    assert row.idle_energy_per_task_j == pytest.approx(3e-3 * 0.3 * 11 / row.tasks)


def test_fairness_is_jains_index_of_the_devices_costs():
    classes = {"near": {"count": 8, "distance": 10}, "far": {"count": 3, "distance": 900}}
    results = run({"devices.classes": classes, "policies": ["greedy"]})
    costs = results.devices["cost_per_task_j"]
    assert results.runs["fairness"].item() == pytest.approx(
        costs.sum() ** 2 / (11 * (costs**2).sum())
    )
    assert results.runs["fairness"].item() < 0.9


SIZED_LOG = pd.DataFrame({"user": "a", "task": "x", "time": [0, 0.01], "size": 5, "deadline": 1})
OWN_RATES = {"devices.classes": {"a": {"count": 3, "arrival_rate": 100}}}
FADES_LATER = [{"at": 0.01, "set": {"channel.fading": "none"}}]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (OWN_RATES | {"sweep.tasks.arrival_rate": [1, 2]}, "does nothing"),
        (OWN_RATES | {"sweep.tasks.arrival_probability": [0, 1]}, "does nothing"),
        ({"tasks.replay.file": SIZED_LOG, "sweep.tasks.size": [1, 2]}, "log has its own"),
        (
            {"tasks.replay.file": SIZED_LOG, "sweep.tasks.deadline.max": [1e-3, 2e-3]},
            "log has its own",
        ),
        ({"channel.correlation": 0.9, "events": FADES_LATER}, "cannot start or stop"),
    ],
)
def test_a_change_that_could_not_take_effect_is_refused(settings, said):
    with pytest.raises(mecsim.InputError, match=said):
        mecsim.load(REPLAY, settings)


def test_an_events_chance_replaces_the_rate():
    events = [{"at": 0.1, "set": {"tasks.arrival_probability": 1}}]
    assert (record("local", {"tasks.arrival_rate": 100, "events": events}).type[100:] >= 0).all()
