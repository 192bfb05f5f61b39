"""The finite node, against queueing theory and a plain simpy.Resource."""

import math

import numpy as np
import pandas as pd
import pytest
import simpy
from recording import record, run
from scipy import stats

import mecsim
from mecsim import Action, Decision, Outcome
from mecsim.engine.nodes import single
from mecsim.engine.nodes.core_queues import Stations
from mecsim.engine.stages import JOB
from mecsim.engine.streams import stream


def waits(arrivals, service, cores, step, allowance=np.inf, priority=0, by_deadline=False):
    """Feed one station window by window. A job that it discards has a wait of NaN."""
    jobs = np.zeros(len(arrivals), JOB)
    jobs["arrival"], jobs["allowance"], jobs["cycles"] = arrivals, allowance, service
    jobs["task"], jobs["priority"] = np.arange(len(jobs)), priority
    state, result = Stations.idle(1, 1, 1.0, range(10**9)), np.full(len(jobs), -1.0)
    state.nodes[["rate", "cores", "discards", "by_deadline"]] = 1, cores, True, by_deadline
    horizons = [*np.arange(step, arrivals.max() + step, step, float), np.inf]
    parts = np.split(jobs, np.searchsorted(arrivals, horizons[:-1]))
    for horizon, part in zip(horizons, parts, strict=True):
        state = state.ready_for(len(part))
        single._take_in_order(
            state, part[:0], part, np.arange(len(part)), horizon, bool(np.any(priority))
        )
        answers = state.answered()
        result[answers["task"]] = np.where(answers["late"], np.nan, answers["latency"])
    return result - service


def assert_mean(samples, expected):
    batches = samples.reshape(40, -1).mean(axis=1)
    assert abs(batches.mean() - expected) < 4 * stats.sem(batches) < 0.15 * expected


@pytest.mark.parametrize(("cores", "load"), [(1, 0.6), (4, 3.0), (12, 9.5)])
def test_erlang_c(cores, load):
    rng = np.random.default_rng(cores)
    arrivals, service = rng.exponential(1 / load, 400_000).cumsum(), rng.exponential(1, 400_000)
    queued = load**cores / math.factorial(cores) / (1 - load / cores)
    chance = queued / (queued + sum(load**n / math.factorial(n) for n in range(cores)))
    waited = waits(arrivals, service, cores, step=1000)
    assert_mean(waited > 1e-9, chance)
    assert_mean(waited, chance / (cores - load))


@pytest.mark.parametrize("times", [[1.0], [0.2, 0.2, 2.6]])
def test_pollaczek_khinchine(times):
    rng, rate = np.random.default_rng(1), 0.7
    arrivals, service = rng.exponential(1 / rate, 400_000).cumsum(), rng.choice(times, 400_000)
    expected = rate * np.mean(np.square(times)) / (2 * (1 - rate * np.mean(times)))
    assert_mean(waits(arrivals, service, 1, step=1000), expected)


def resource_finishes(arrivals, service, cores, deadlines, ranks=None):
    env, finishes = simpy.Environment(), np.full(len(arrivals), np.nan)
    cpus = simpy.PriorityResource(env, cores)

    def job(index):
        yield env.timeout(arrivals[index])
        with cpus.request(0 if ranks is None else ranks[index]) as core:
            yield core
            if env.now + service[index] <= deadlines[index] + 1e-12:
                yield env.timeout(service[index])
                finishes[index] = env.now

    for index in range(len(arrivals)):
        env.process(job(index))
    env.run()
    return finishes


@pytest.mark.parametrize("allowance", [np.inf, 2.5])
@pytest.mark.parametrize(("cores", "step"), [(1, 1), (3, 7), (8, 1000), (40, 3)])
def test_the_queue_finishes_jobs_when_a_simpy_resource_does(cores, step, allowance):
    rng = np.random.default_rng(cores)
    arrivals, service = rng.exponential(1 / cores, 3000).cumsum(), rng.exponential(1, 3000)
    ours = arrivals + waits(arrivals, service, cores, step, allowance) + service
    np.testing.assert_allclose(
        ours, resource_finishes(arrivals, service, cores, arrivals + allowance)
    )


@pytest.mark.parametrize("by_deadline", [False, True])
@pytest.mark.parametrize(("cores", "step"), [(1, 1), (3, 7), (8, 1000)])
def test_priorities_and_deadlines_order_jobs_as_a_priority_resource_does(cores, step, by_deadline):
    rng = np.random.default_rng(cores)
    arrivals, service = rng.exponential(0.8 / cores, 3000).cumsum(), rng.exponential(1, 3000)
    allowance, priority = rng.uniform(1, 20, 3000), rng.integers(0, 3, 3000)
    ours = waits(arrivals, service, cores, step, allowance, priority, by_deadline)
    ranks = list(zip(-priority, arrivals + allowance * by_deadline, strict=True))
    theirs = resource_finishes(arrivals, service, cores, arrivals + allowance, ranks)
    assert 0.02 < np.isnan(theirs).mean() < 0.5
    np.testing.assert_allclose(arrivals + ours + service, theirs)


@pytest.mark.parametrize("late_jobs", ["discard", "finish"])
def test_a_whole_run_has_the_latencies_of_a_simpy_resource(late_jobs):
    service, margin = 0.2e-3, 0.15e-3
    edge = {"cores": 2, "frequency": "5 GHz", "queue_margin": margin, "late_jobs": late_jobs}
    seen = record("pcosa", {"edge": edge, "devices.count": 14, "window": 16})
    slots, devices = np.nonzero(seen.upload >= 0)
    fake = seen.fake[slots, devices] >= 0
    born = (slots + stream(1, 0, "phase").random(14)[devices]) * 1e-3
    due = born + np.where(fake, 1e-3, seen.deadline[slots, devices])
    arrivals = due - service - margin
    limits = np.where(fake | (late_jobs == "finish"), np.inf, due)
    finishes = resource_finishes(arrivals, np.full(len(born), service), 2, limits)
    expected = np.where(finishes <= due + 1e-12, finishes - born, np.nan)[~fake]
    assert 0.02 < np.isnan(expected).mean() < 0.98
    np.testing.assert_allclose(seen.latency[slots, devices][~fake], expected, rtol=1e-7)
    waited = (finishes - service - arrivals)[~fake]
    assert seen.row.wait_mean_s == pytest.approx(np.nanmean(waited))
    busy = np.clip(0.3 - (finishes - service), 0, service)
    assert seen.row.utilisation == pytest.approx(np.nansum(busy) / (2 * 0.3))
    assert seen.row.fake_load_share == pytest.approx(fake.mean())


def test_fakes_take_capacity():
    settings = {"edge.cores": 4, "tasks.arrival_probability": 0.4, "policies": ["greedy", "cover"]}
    greedy, cover = run(settings | {"slots": 2000}).runs.itertuples()
    assert greedy.fake_load_share == 0
    real_part = cover.utilisation * (1 - cover.fake_load_share)
    assert cover.utilisation > 1.3 * greedy.utilisation > 1.3 * 0.95 * real_part


def test_aligned_identical_devices_are_late_equally_often():
    settings = {"devices.phase": "aligned", "tasks.deadline": "1 ms", "slots": 4000}
    edge = {"edge": {"cores": 2, "queue_margin": "0.2 ms"}}
    late = record("offload", settings | edge).outcome == Outcome.LATE
    assert late.mean() == pytest.approx(5 / 11, abs=0.002)  # two cores serve three each in time
    assert stats.chisquare(late.sum(axis=0)).pvalue > 0.001
    shifted = record("offload", settings | edge | {"devices.phase": "random"})
    assert shifted.row.late_rate < 0.1


def test_with_random_phases_lateness_does_not_depend_on_the_index():
    edge = {"cores": 1, "queue_margin": "0.05 ms"}
    settings = {"edge": edge, "policies": ["offload"], "replications": 60, "slots": 100}
    devices = run(settings | {"tasks.deadline": "1 ms"}).devices
    assert devices["late_rate"].mean() > 0.1
    assert (
        stats.kruskal(*(rows for _, rows in devices.groupby("device")["late_rate"])).pvalue > 0.001
    )


@pytest.mark.parametrize("late_jobs", ["discard", "finish"])
@pytest.mark.parametrize("policy", ["greedy", "cover"])
def test_zero_cores_make_every_upload_late(policy, late_jobs):
    row = record(policy, {"edge": {"cores": 0, "late_jobs": late_jobs}}).row
    assert row.offload_rate == 0
    assert row.late_rate > 0.5
    assert pd.isna(row.utilisation)


def test_an_outage_is_felt_only_around_its_slots():
    events = [{"at": 0.1, "set": {"edge.cores": 0}}, {"at": 0.2, "set": {"edge.cores": 20}}]
    seen = record("greedy", {"edge.cores": 20, "events": events})
    assert set(np.nonzero(seen.outcome == Outcome.LATE)[0]) == set(range(99, 200))
    assert not (seen.outcome[100:199] == Outcome.OFFLOAD).any()
    series = seen.results.series
    assert len(series) == 100
    assert series["cores"].iloc[[0, 50, 99]].tolist() == [20, 0, 20]


def test_a_one_slot_policy_sees_the_backlog_whatever_the_window():
    class Wary(mecsim.Policy):
        def decide(self, window):
            window.record("backlog", window.backlog)
            go = np.isfinite(window.offload_energy) & (window.backlog < 1e-3)
            return Decision(action=np.where(go, Action.OFFLOAD, Action.DROP))

    settings = {"edge": {"cores": 1, "frequency": "3 GHz", "late_jobs": "finish"}}
    first, second = (record(Wary, settings | {"window": w}) for w in (None, 3))
    np.testing.assert_array_equal(first.outcome, second.outcome)
    assert 0 < first.results.series["policy.backlog"].max() < 1e-3 + 2 * 11 / 3000
    assert first.row.wait_mean_s < record("offload", settings).row.wait_mean_s / 10


@pytest.mark.parametrize("late_jobs", ["discard", "finish"])
def test_a_backlog_that_outlives_the_run_changes_no_other_task(late_jobs):
    settings = {"slots": 1000, "devices.count": 50, "edge": {"cores": 1, "late_jobs": late_jobs}}
    local = record("greedy", settings | {"edge": None}).outcome == Outcome.LOCAL
    whole, *others = (record("greedy", settings | {"window": w}) for w in (None, 1, 100))
    assert (whole.outcome[local] == Outcome.LOCAL).all()
    assert (whole.upload[whole.outcome == Outcome.LATE] >= 0).all()
    for other in others:
        np.testing.assert_array_equal(other.outcome, whole.outcome)


@pytest.mark.parametrize("window", [None, 1])
def test_overdue_jobs_leave_the_backlog_even_from_behind_a_fake(window):
    backlogs = []

    def watch(run):
        yield run.env.timeout(250)
        backlogs.append(run.backlog)

    seen = record("pcosa", {"edge.cores": 0, "processes": [watch], "window": window})
    fakes = (seen.fake[:250] >= 0).sum()
    assert 100 < fakes < (seen.upload[:250] >= 0).sum() / 2
    assert backlogs[0] / 1e-4 == pytest.approx(fakes, abs=11)  # give or take the last slot's jobs
