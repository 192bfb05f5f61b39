"""Servers, against the compiled nodes and against closed forms."""

import math
import re
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest
import simpy
from conftest import ROOT
from recording import picker, record, run
from scipy.optimize import brentq

import mecsim
from mecsim import Action, Decision, Outcome

EXAMPLES = ROOT / "examples" / "servers.py"
# Uploads take next to no time, and all tasks make one.
QUICK = {
    "replications": 1,
    "metrics": [],
    "policies": ["fastest"],
    "channel": {"fading": "none", "bandwidth": "1 GHz", "noise_density": 1e-24},
    "tasks": {"types": {"a": {"local": False}}, "size": 1, "deadline": "2 s"},
}


class Computes(mecsim.Server):
    def serve(self, job):
        yield from self.nodes[job.node].compute(job)


@dataclass
class Slow(mecsim.Server):
    start: mecsim.Seconds = 0.3

    def serve(self, job):
        yield self.wait(self.start)
        yield from self.nodes[job.node].compute(job)


class Meddler(mecsim.Policy):
    """Gives priorities, nodes and fakes that depend on nothing but the cell."""

    def setup(self, context):
        self.nodes = context.node_count

    def decide(self, window):
        mixed, uploads = window.slot * 7 + window.device * 3, np.isfinite(window.offload_energy)
        fakes = (window.type < 0) & (mixed % 5 == 0) & np.isfinite(window.price_fake(0))
        return Decision(
            action=np.where(uploads, Action.OFFLOAD, Action.DROP),
            duration=np.maximum(0.7 * window.deadline, window.shortest_offload).clip(
                max=window.deadline
            ),
            fake=np.where(fakes, 0, -1),
            priority=mixed % 2,
            node=np.where(mixed % 3, -1, mixed % self.nodes),
        )


def crowded(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    settings = {
        "seed": seed,
        "slots": 200,
        "warmup": pick(0, "20 ms"),
        "devices.phase": pick("random", "aligned"),
        "tasks.arrival_probability": 0.7,
        "tasks.deadline": pick("1 ms", {"min": "1 ms", "max": "6 ms"}),
        "tasks.size": pick(1000, {"min": 300, "max": 2000}),
        "tasks.types": {"a": {"download_size": 100}, "b": {"cycles_per_bit": 300}},
        "edge": {
            "cores": pick(1, 2),
            "frequency": "3.1 GHz",
            "queue_margin": "0.21 ms",
            "discipline": pick("fifo", "edf"),
            "late_jobs": pick("discard", "finish"),
        },
        "events": [
            {"at": "60 ms", "set": {"edge.cores": 0}},
            {"at": "64 ms", "set": {"edge.cores": 4}},
            {"at": "120 ms", "set": {"edge.cores": 2, "edge.frequency": "3.7 GHz"}},
        ],
    }
    if settings["edge"]["discipline"] == "edf":  # or else rounding would order equal deadlines
        settings["devices.phase"] = "random"
    if seed % 3:
        settings |= {
            "area": {"width": 150, "height": 150},
            "nodes": {"grid": [2, 1]},
            "backhaul": {"latency": "0.03 ms", "rate": "0.3 Gbit/s"},
            "cloud": {"latency": "0.1 ms"},
            "routing": pick("attached", "attached", "random", "cloud"),
            "devices.mobility": {"use": "waypoint", "speed": 900},
            "handover.step": "3 ms",
        }
    return settings


@pytest.mark.parametrize("seed", range(18))
def test_a_server_that_only_computes_is_the_compiled_node_job_for_job(seed):
    policy = Meddler if seed % 2 else "offload"
    compiled = record(policy, crowded(seed))
    served = record(policy, crowded(seed) | {"server": Computes, "window": 1 + seed * 11})
    assert (compiled.outcome == Outcome.OFFLOAD).sum() > 100
    np.testing.assert_array_equal(served.outcome, compiled.outcome)
    np.testing.assert_allclose(served.latency, compiled.latency, rtol=1e-9)
    for name in ("runs", "devices", "types", "series", "nodes", "node_series"):
        ours, theirs = (getattr(own.results, name) for own in (served, compiled))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-8, atol=1e-12, check_dtype=False)


@pytest.mark.parametrize("routing", ["two_choices", "least_work"])
def test_routings_that_look_at_the_loads_do_as_well_under_a_server(routing):
    city = {"area": {"width": 150, "height": 150}, "nodes": {"grid": [3, 1]}, "slots": 1500}
    city |= {"edge": {"cores": 1, "frequency": "4 GHz", "late_jobs": "finish"}}
    city |= {"tasks.deadline": "30 ms", "tasks.arrival_probability": 0.9, "policies": ["fastest"]}
    city |= {"tasks.types": {"a": {"local": False}}, "metrics": []}
    blind, compiled, served = (
        run(city | own).runs["wait_mean_s"][0]
        for own in (
            {"routing": "random"},
            {"routing": routing},
            {"routing": routing, "server": Computes},
        )
    )
    assert served == pytest.approx(compiled, rel=0.1) and served < 0.6 * blind


def test_the_trace_is_that_of_the_compiled_node(tmp_path):
    settings = crowded(4) | {"policies": ["offload"], "edge.late_jobs": "finish"}
    compiled, served = (
        pd.read_parquet(next((tmp_path / name / "trace").glob("*.parquet")))
        for name, server in (("a", None), ("b", Computes))
        if run(settings | {"server": server}, out=tmp_path / name, trace=True, plots=False)
    )
    assert compiled["miss_reason"].notna().any()
    pd.testing.assert_frame_equal(served, compiled, rtol=1e-7, atol=1e-12)


def test_a_wait_adds_to_the_latency_and_past_the_deadline_makes_a_job_late():
    settings = {"slots": 50, "devices.count": 2, "server": Slow}
    row = run(settings, QUICK).runs.iloc[0]
    assert row["latency_mean_s"] == pytest.approx(0.3, rel=1e-6) and row["late_rate"] == 0
    assert row["wait_mean_s"] == pytest.approx(0.3)
    assert run(settings | {"server.start": "2.1 s"}, QUICK).runs["late_rate"][0] == 1


def test_a_server_is_swept_by_its_options_and_given_as_an_object():
    sweep = {"slots": 20, "devices.count": 2, "server": Slow(0.5), "sweep": {"server.start": [1]}}
    assert run(sweep, QUICK).runs["latency_mean_s"][0] == pytest.approx(1, rel=1e-6)


def test_no_field_of_a_job_marks_a_fake_or_names_a_device():
    jobs = []

    class Nosy(Computes):
        def serve(self, job):
            jobs.append(job.pseudonym)
            yield from super().serve(job)

    settings = {"server": Nosy, "policies": ["pcosa"], "privacy.pseudonym_life": "upload"}
    row = run(settings | {"metrics": []}).runs.iloc[0]
    assert row["fake_rate"] > 0
    assert len(set(jobs)) == round(row["tasks"] * (row["offload_rate"] + row["fake_rate"]))
    assert not {"fake", "is_fake", "device", "task"} & {own.name for own in fields(mecsim.Job)}


def zipf(count, exponent):
    weights = np.arange(1, count + 1) ** -exponent
    return weights / weights.sum()


def cache_run(chances, jobs, **options):
    """One device asks for types at random, a slot apart."""
    types = np.random.default_rng(1).choice(len(chances), jobs, p=chances)
    log = pd.DataFrame({"user": "u", "task": [f"t{n}" for n in types], "time": np.arange(jobs)})
    base = QUICK | {"tasks": {"replay": {"file": log}, "size": 1, "cycles_per_bit": 1e12}}
    settings = {"slot": 1, "tasks.deadline": 1, "server": {"use": "cache", "fetch": 0, **options}}
    return types, run(settings, base).runs["cache_hit_rate"][0]


def test_lru_follows_che():
    chances = zipf(100, 0.8)
    time = brentq(lambda t: (1 - np.exp(-chances * t)).sum() - 40, 1, 1e5)
    expected = (chances * (1 - np.exp(-chances * time))).sum()
    assert cache_run(chances, 40_000, capacity=40)[1] == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("evict", ["lru", "lfu", "fifo"])
def test_each_eviction_is_a_plain_list_hit_for_hit(evict):
    types, hit_rate = cache_run(zipf(12, 0.8), 1500, capacity=4, evict=evict)
    held, uses, hits = [], [0] * 12, 0
    for wanted in types:
        uses[wanted] += 1
        if wanted in held:
            hits += 1
            if evict != "fifo":
                held.append(held.pop(held.index(wanted)))
            continue
        if len(held) == 4:
            held.remove(min(held, key=lambda own: uses[own]) if evict == "lfu" else held[0])
        held.append(wanted)
    assert hit_rate == pytest.approx(hits / len(types), abs=1e-12)


@pytest.mark.parametrize("keep_alive", [0.02, 0.1])
def test_a_service_that_is_kept_alive_misses_by_the_exponential_law(keep_alive):
    server = {"use": "cache", "fetch": 0, "keep_alive": keep_alive}
    settings = {"server": server, "slots": 500_000, "devices.count": 20, "tasks.arrival_rate": 1}
    settings |= {"policies": ["offload"], "tasks.deadline": "1 ms"}
    hit_rate = run(settings, QUICK).runs["cache_hit_rate"][0]
    assert 1 - hit_rate == pytest.approx(math.exp(-20 * keep_alive), abs=0.015)


def test_jobs_that_miss_together_share_one_fetch():
    settings = {"slots": 200, "devices.count": 1, "server": {"use": "cache", "fetch": "99.5 ms"}}
    seen = record("fastest", settings, QUICK | {"privacy": {"k": 1}})
    expected = np.maximum(0.0995 - np.arange(200) * 1e-3, 0)
    np.testing.assert_allclose(seen.latency[:, 0], expected, atol=1e-8)
    assert seen.row["cache_hit_rate"] == 0.5


def test_each_node_has_a_cache_of_its_own_and_the_cloud_needs_none():
    city = {"nodes": {"grid": [3, 1]}, "devices.count": 30, "slots": 10, "cloud.latency": 0}
    city |= {"server": {"use": "cache", "fetch": 0}, "channel.noise_density": 1e-30}
    assert run(city, QUICK).runs["cache_hit_rate"][0] == pytest.approx(1 - 3 / 300)
    slow = run(city | {"routing": "cloud", "server.fetch": 1}, QUICK).runs.iloc[0]
    assert math.isnan(slow["cache_hit_rate"]) and slow["latency_mean_s"] < 1e-3


def test_the_hit_rate_leaves_out_the_warm_up():
    settings = {"slots": 30, "server": {"use": "cache", "fetch": "5 ms"}, "warmup": "10 ms"}
    assert run(settings, QUICK).runs["cache_hit_rate"][0] == 1


class Shuttle(mecsim.Mobility):
    """One device changes between two nodes every 100 ms."""

    def positions(self, time):
        return [[100 if round(time / 0.1) % 2 else 0, 1]]


SHUTTLING = {
    "slots": 40,
    "slot": "10 ms",
    "devices": {"count": 1, "mobility": Shuttle},
    "privacy.k": 1,
    "nodes": [{"x": 0, "y": 0}, {"x": 100, "y": 0}],
    "backhaul": {"latency": "1 ms", "rate": "1 Gbit/s"},
}


def shuttling(**options):
    return record("fastest", SHUTTLING | {"server": {"use": "follow", **options}}, QUICK)


def test_always_migrates_once_for_each_change_of_node_between_a_devices_jobs():
    settings = {"area": {"width": 300, "height": 300}, "nodes": {"grid": [3, 3]}, "slots": 600}
    settings |= {"devices": {"count": 8, "mobility": {"use": "waypoint", "speed": 500}}}
    settings |= {"handover.step": "10 ms", "tasks.arrival_probability": 0.05}
    settings |= {"server": {"use": "follow", "migrate": "always"}, "backhaul.rate": "1 Gbit/s"}
    seen = record("fastest", settings, QUICK)
    nodes = [seen.air["node"][seen.air["first"][:, device], device] for device in range(8)]
    changes = sum(np.count_nonzero(np.diff(own)) for own in nodes)
    assert changes > 20
    assert seen.row["migration_rate"] * seen.row["tasks"] == pytest.approx(changes)


def test_a_service_that_never_moves_costs_a_round_trip_from_elsewhere():
    seen, away = shuttling(migrate="never"), np.arange(40) // 10 % 2
    np.testing.assert_allclose(seen.latency[:, 0], 0.002 * away, atol=1e-7)
    assert (seen.row["migration_rate"], seen.row["forwarded_rate"]) == (0, 0.5)


def test_a_service_serves_nothing_while_it_moves():
    seen = shuttling(migrate="always", state="24 Mbit")
    expected = np.maximum(0.025 - np.arange(40) % 10 * 0.01, 0) * (np.arange(40) >= 10)
    np.testing.assert_allclose(seen.latency[:, 0], expected, atol=1e-7)


def test_by_default_it_moves_once_the_detours_have_cost_as_much_as_a_move():
    seen = shuttling(state="5 Mbit")  # 6 ms, which is three round trips
    np.testing.assert_allclose(seen.latency[10:16, 0], [2e-3] * 3 + [6e-3, 0, 0], atol=1e-7)
    assert seen.row["migration_rate"] == 3 / 40


def test_a_new_pseudonym_starts_a_new_service():
    settings = SHUTTLING | {"server": "follow", "privacy.pseudonym_life": "100 ms"}
    row = run(settings, QUICK).runs.iloc[0]
    assert row["migration_rate"] == row["forwarded_rate"] == 0


def test_processor_sharing_gives_every_job_the_same_slowdown():
    types = {"short": {"edge_cycles": 1e7, "weight": 4}, "long": {"edge_cycles": 1e8}}
    settings = {
        "tasks.types": {name: own | {"local": False} for name, own in types.items()},
        "tasks.profiles.dirichlet": 1e6,
        "tasks.arrival_rate": 9,
        "devices.count": 20,
        "slots": 30_000,
        "edge": {"cores": 1, "frequency": "10 GHz"},
        "server": {"use": f"{EXAMPLES}:Sharing", "turn": 2.5e6},
    }
    shared, queued = run(settings, QUICK), run(settings | {"server": None}, QUICK)
    load = shared.runs["utilisation"][0]
    assert load == pytest.approx(queued.runs["utilisation"][0], rel=0.01)
    slowdowns = [own.types["latency_mean_s"] / [1e-3, 1e-2] for own in (shared, queued)]
    np.testing.assert_allclose(slowdowns[0], 1 / (1 - load), rtol=0.1)
    assert slowdowns[1][0] > 2 / (1 - load)


@pytest.mark.parametrize(("size", "batches", "latency"), [(4, 2, 0.0024), (9, 1, 0.0029)])
def test_a_batch_costs_its_largest_job_and_a_share_of_the_rest(size, batches, latency):
    server = {"use": f"{EXAMPLES}:Batching", "size": size, "patience": "0.5 ms"}
    settings = {"server": server, "slot": "10 ms", "slots": 5, "edge": {"cores": 1}}
    settings |= {"devices": {"count": 8, "phase": "aligned"}, "tasks.types.a.edge_cycles": 1e7}
    row = run(settings, QUICK).runs.iloc[0]
    assert row["utilisation"] == pytest.approx((batches + 0.2 * (8 - batches)) / 10)
    assert row["latency_mean_s"] == pytest.approx(latency, rel=1e-5)


def test_a_server_has_resources_processes_and_columns_of_its_own():
    class OneAtATime(mecsim.Server):
        columns = {"ticks": mecsim.Column("Ticks of the clock")}  # noqa: RUF012

        def setup(self, context):
            self.lock, self.ticks = simpy.Resource(self.env), 0
            self.env.process(self.tick())

        def tick(self):
            while True:
                yield self.wait(0.001)
                self.ticks += self.now < 0.0105

        def serve(self, job):
            with self.lock.request() as turn:
                yield turn
                yield self.wait(0.002)

        def result(self):
            return {"ticks": self.ticks}

    results = run({"server": OneAtATime, "slots": 11, "devices.count": 1}, QUICK)
    assert results.runs["latency_mean_s"][0] == pytest.approx(0.002 + 0.005, rel=1e-5)
    assert results.runs["ticks"][0] == 10


class Stuck(mecsim.Server):
    def serve(self, job):
        yield self.env.event()


class Circling(mecsim.Server):
    def serve(self, job):
        while True:
            yield self.wait(0.001)


class Asleep(mecsim.Server):
    def serve(self, job):
        yield self.wait(math.inf)


class Insatiable(mecsim.Server):
    def serve(self, job):
        while (yield from self.nodes[job.node].compute(job)):
            pass


@pytest.mark.parametrize("server", [Stuck, Circling, Asleep, Insatiable])
@pytest.mark.parametrize("late_jobs", ["discard", "finish"])
def test_a_job_that_never_ends_is_late_and_the_run_ends(server, late_jobs):
    settings = {"server": server, "slots": 400, "devices.count": 3, "tasks.deadline": "5 ms"}
    settings |= {"edge.late_jobs": late_jobs, "tasks.types.a.edge_cycles": 1e7}
    assert run(settings, QUICK).runs["late_rate"][0] == 1


def test_jobs_that_go_round_in_circles_do_not_take_quadratic_time():
    resumed = []

    class Counted(mecsim.Server):
        def serve(self, job):
            while True:
                resumed.append((yield self.wait(0.001)))

    settings = {"server": Counted, "slots": 4000, "devices.count": 1, "tasks.deadline": "2 ms"}
    with pytest.warns(mecsim.MecsimWarning, match="kept working on jobs that were late"):
        mecsim.run(mecsim.load(QUICK, settings | {"privacy.k": 1}))
    assert len(resumed) < 4000**2 / 2 / 8


def failure_of(server):
    with pytest.raises(mecsim.RunsFailed) as failed:
        run({"server": server, "slots": 3, "devices.count": 1}, QUICK)
    return str(failed.value)


def test_a_server_that_raises_shows_the_users_own_frames():
    class Odd(Exception):
        def __init__(self, *, code):
            super().__init__(code)

    class Broken(mecsim.Server):
        def serve(self, job):
            yield self.env.process(self.deeper())

        def deeper(self):
            yield self.wait(0.001)
            raise Odd(code=7)

    message = failure_of(Broken)
    assert "raise Odd(code=7)" in message and "in deeper" in message
    assert not re.search(r"simpy|mecsim[/\\]engine", message)


def serving(body):
    return type("Own", (mecsim.Server,), {"serve": body})


def forgets_from(self, job):
    yield self.nodes[job.node].compute(job)


def waits_backwards(self, job):
    yield self.wait(-1)


def forwards_nowhere(self, job):
    yield from self.backhaul.forward(job, 3)


def computes_nonsense(self, job):
    yield from self.nodes[0].compute(job, math.nan)


def computes_too_late(self, job):
    self.env.process(self.nodes[0].compute(job))
    yield from ()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda self, job: None, "serve must yield events"),
        (forgets_from, "write 'yield from' before compute"),
        (waits_backwards, "at least 0 s, not -1"),
        (forwards_nowhere, "a node's number is 0 to 0, not 3"),
        (computes_nonsense, "cycles from 0 up, not nan"),
        (computes_too_late, "whose serve has not yet ended"),
    ],
)
def test_a_servers_mistake_is_named(body, message):
    assert message in failure_of(serving(body))


def test_a_wrong_result_is_blamed_on_the_server():
    class Wordy(Computes):
        def result(self):
            return {"mood": "fine"}

    assert "server: result must return names with numbers" in failure_of(Wordy)


def test_a_server_that_stops_time_is_told_so(monkeypatch):
    def stands_still(self, job):
        while True:
            yield self.wait(0)

    monkeypatch.setattr("mecsim.engine.servers.host._STEPS_IN_AN_INSTANT", 1000)
    assert "time stands still" in failure_of(serving(stands_still))


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ("cach", "unknown server 'cach'. Did you mean 'cache'"),
        ({"use": "cache", "capacity": 0}, "server.capacity"),
        ({"use": "cache", "evict": "mru"}, "server.evict"),
        ({"use": "follow", "migrate": "often"}, "server.migrate"),
        (mecsim.policies.Greedy, "not a subclass of mecsim.Server"),
    ],
)
def test_a_wrong_server_is_refused_by_name(server, message):
    with pytest.raises(mecsim.InputError, match=message):
        run({"server": server})


@pytest.mark.parametrize("server", [None, Computes])
@pytest.mark.parametrize("city", [{}, {"nodes": {"grid": [2, 1]}, "cloud.latency": 0}])
def test_the_nodes_energy_is_their_idling_and_their_busy_cores(server, city):
    settings = {
        "server": server,
        "policies": ["pcosa"],
        "area": {"width": 90, "height": 90},
        **city,
    }
    settings |= {"edge": {"cores": 20, "queue_margin": "0.2 ms"}, "metrics": []}
    plain = run(settings).runs.iloc[0]
    results = run(settings | {"edge.idle_power": "10 W", "edge.core_power": "3 W"})
    row = results.runs.iloc[0]
    jobs = row["tasks"] * (row["offload_rate"] + row["fake_rate"])
    expected = 10 * 0.3 * (2 if city else 1) + 3 * jobs * 1e-4
    assert row["fake_rate"] > 0.05 and "edge_energy_per_task_j" not in {
        *plain.index,
        *results.types,
    }
    # The last slot's jobs may end after the run.
    assert row["edge_energy_per_task_j"] * row["tasks"] == pytest.approx(expected, abs=3 * 11e-4)
    assert row["cost_per_task_j"] == plain["cost_per_task_j"]


@pytest.mark.parametrize("server", [None, Computes])
def test_the_nodes_energy_leaves_out_the_warm_up(server):
    settings = {"server": server, "slots": 50, "devices": {"count": 4, "phase": "aligned"}}
    settings |= {"edge": {"idle_power": 10, "core_power": 3}, "tasks.types.a.edge_cycles": 1e6}
    settings["events"] = [{"at": "20 ms", "set": {"edge.frequency": "2 GHz"}}]
    row = run(settings | {"warmup": "20 ms"}, QUICK).runs.iloc[0]
    assert row["edge_energy_per_task_j"] == pytest.approx(10 * 1e-3 / 4 + 3 * 0.5e-3)


def test_the_nodes_power_cannot_change_during_a_run():
    with pytest.raises(mecsim.InputError, match="cannot change during a run"):
        run({"edge.idle_power": 1, "events": [{"at": 0.1, "set": {"edge.idle_power": 2}}]})
