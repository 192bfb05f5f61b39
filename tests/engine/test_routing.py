"""Routed nodes, against queueing theory, plain Python and a SimPy model."""

import numpy as np
import pandas as pd
import pytest
import simpy
from recording import picker, record, run

import mecsim
from engine.test_city import QUIET, TWO_NODES, drive
from mecsim import Action, Decision, Outcome
from mecsim.engine.city import routings

ROUTINGS = ["attached", "random", "two_choices", "least_work", "cloud"]


class Rush(mecsim.Policy):
    """Uploads at full power."""

    windowed = True

    def decide(self, window):
        return Decision(action=Action.OFFLOAD, power=1.0)


def exponential_jobs(nodes, slots, **settings):
    """One-core nodes at load 0.9. A service takes 1 s on average, and an upload next to nothing."""
    devices = 5 * nodes
    return {
        **QUIET,
        "policies": [Rush],
        "slot": 0.25,
        "slots": slots,
        "devices": {"count": devices},
        "area": {"width": 1, "height": 1},
        "nodes": {"random": nodes},
        "edge": {"cores": 1, "frequency": 1e9},
        "channel": {"bandwidth": 1e9},
        "tasks": {
            "types": 1,
            "size": 1000,
            "cycles_per_bit": {"exponential": 1e6},
            "deadline": 200,
            "arrival_rate": 0.9 * nodes / devices,
        },
        **settings,
    }


@pytest.mark.parametrize(
    ("routing", "stay", "within"), [("random", 10, 0.1), ("two_choices", 2.61, 0.04)]
)
def test_time_in_system_among_many_nodes(routing, stay, within):
    row = run({}, exponential_jobs(200, 12_000, routing=routing, warmup=600)).runs.iloc[0]
    assert row["latency_mean_s"] == pytest.approx(stay, rel=within)
    assert row["utilisation"] == pytest.approx(0.9, rel=0.01)
    assert row["forwarded_rate"] == pytest.approx(199 / 200, abs=0.002)


def test_least_work_is_one_node_with_all_the_cores():
    apart = record(Rush, {}, exponential_jobs(6, 3000, routing="least_work"))
    together = {"nodes.random": 1, "edge.cores": 6}
    together = record(Rush, together, exponential_jobs(6, 3000))
    assert together.row["wait_mean_s"] > 0.5
    np.testing.assert_allclose(apart.latency, together.latency, atol=1e-6)


def busy_city(seed):
    """Overloaded, with many features at once."""
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    late_jobs = pick("discard", "discard", "finish")
    return {
        "seed": seed,
        "slots": 150,
        "warmup": pick(0, "13 ms"),
        "area": {"width": 120, "height": 120},
        "nodes": {"grid": [2, 2], 1: {"cores": 1, "frequency": pick("2 GHz", "4 GHz")}},
        "edge": {
            "cores": 2,
            "frequency": "2 GHz" if late_jobs == "discard" else "4 GHz",
            "queue_margin": "0.1 ms",
            "discipline": pick("fifo", "edf"),
            "late_jobs": late_jobs,
        },
        "cloud": {"latency": "0.12 ms", "frequency": "3 GHz"},
        "backhaul": pick({}, {"latency": "0.03 ms"}, {"latency": "0.01 ms", "rate": "50 Mbps"}),
        "handover": {"step": "7 ms", "interruption": pick(0, "2 ms")},
        "devices": {
            "count": 30,
            "phase": pick("random", "aligned"),
            "mobility": {"use": "waypoint", "speed": 900},
            **pick({}, {}, {"battery": {"capacity": "2 mJ"}, "harvest": {"power": "5 mW"}}),
        },
        "channel": {"sharing": pick("none", "equal", "active"), "bandwidth": "10 MHz"},
        "tasks": {
            "types": {"a": {"local": False}, "b": {"download_size": 500}},
            "size": pick(1000, {"min": 500, "max": 1200}),
            "deadline": pick("1 ms", {"min": "1 ms", "max": "40 ms"}),
            "arrival_probability": 0.7,
        },
        "events": [
            {"at": "40 ms", "set": {"nodes.2.cores": 0}},
            {"at": "73 ms", "set": {"nodes.2.cores": 3, "cloud.latency": "0.05 ms"}},
            {"at": "90 ms", "set": {"edge.cores": 1}},
        ],
    }


def assert_same(one, other):
    np.testing.assert_array_equal(one.outcome, other.outcome)
    np.testing.assert_allclose(one.latency, other.latency, rtol=1e-9)
    for table in ("runs", "nodes", "devices"):
        pd.testing.assert_frame_equal(getattr(one.results, table), getattr(other.results, table))


@pytest.mark.parametrize("seed", range(15))
def test_the_window_changes_nothing_and_no_task_is_lost(seed):
    settings = {**busy_city(seed), "routing": ROUTINGS[seed % 5]}
    whole = record("offload", settings, QUIET)
    assert_same(whole, record("offload", {**settings, "window": 1 + seed % 2}, QUIET))
    row, nodes = whole.row, whole.results.nodes
    assert row["handover_rate"] > 1
    assert row["tasks"] == (whole.type >= 0).sum()
    answered = (whole.outcome == Outcome.OFFLOAD).sum()
    assert answered > 50
    assert nodes["jobs"].sum() == nodes["uploads"].sum()
    assert (nodes["jobs"] * (1 - nodes["late_rate"])).sum() == pytest.approx(answered, abs=0.1)
    forwarded = (nodes["jobs"] * nodes["forwarded_rate"]).sum()
    assert forwarded == pytest.approx(row["forwarded_rate"] * row["tasks"])


@pytest.mark.parametrize("seed", range(10))
def test_compiled_routings_do_as_their_python_says(seed):
    name = ROUTINGS[seed % 5]
    uncompiled = type("Same", (getattr(routings, name.title().replace("_", "")),), {})
    settings = busy_city(100 + seed)
    assert_same(*(record("offload", {**settings, "routing": r}, QUIET) for r in (name, uncompiled)))


def test_against_simpy():
    """Jobs overtake one another on the backhaul, and the routing sees the true numbers of them."""
    log = []

    class Fewest(mecsim.Routing):
        def route(self, request, loads):
            node = 3 if len(log) % 7 == 0 else int(loads.jobs[:3].argmin())
            log.append((request, node, loads.jobs[:3].tolist()))
            return node

    wires = {"backhaul": {"latency": 0.1, "rate": 2000}, "cloud": {"latency": 2, "frequency": 4e9}}
    tasks = {"tasks.size": {"min": 10, "max": 2000}, "tasks.types": {"t": {"download_size": 100}}}
    seen = record(
        Rush, {**tasks, "nodes.1.cores": 2}, exponential_jobs(3, 800, routing=Fewest, **wires)
    )

    env, held, stays = simpy.Environment(), [0] * 4, []
    cpus = [simpy.Resource(env, cores) for cores in (1, 2, 1, 10**6)]

    def job(request, node, counts):
        yield env.timeout(request.time)
        assert held[:3] == counts
        held[node] += 1
        away, latency = node != request.attached, 2 if node == 3 else 0.1
        yield env.timeout(away * (latency + request.bits / 2000))
        with cpus[node].request() as core:
            yield core
            yield env.timeout(request.cycles / (4e9 if node == 3 else 1e9))
        held[node] -= 1
        stays.append(env.now + away * (latency + 100 / 2000) - request.time)

    for entry in log:
        env.process(job(*entry))
    env.run()
    assert len(stays) > 400
    np.testing.assert_allclose(np.sort(seen.latency[seen.type >= 0]), np.sort(stays), atol=1e-5)


NEAR = {"slots": 50, "nodes": TWO_NODES, "tasks.deadline": "1 ms", "channel.fading": "none"}
NEAR["devices.positions.file"] = pd.DataFrame({"x": [5], "y": [5]})


@pytest.mark.parametrize("edge", [None, {"frequency": "10 GHz"}])
def test_a_policy_can_name_the_node(edge):
    class Far(mecsim.Policy):
        def decide(self, window):
            return Decision(action=Action.OFFLOAD, duration=5e-4, node=window.start % 4 - 1)

    wires = {
        "backhaul": {"latency": 1e-4, "rate": 1e8},
        "cloud": {"latency": 2e-4, "frequency": 1e11},
    }
    seen = record(Far, {**NEAR, **wires, "edge": edge}, QUIET)
    in_cloud = 5e-4 + 4e-4 + 1e-5 + 1e-5 - (1e-4 if edge else 0)
    assert seen.latency[:4, 0] == pytest.approx([5e-4, 5e-4, 7.1e-4, in_cloud])
    assert seen.results.nodes["jobs"].tolist() == [26, 12, 12]
    assert seen.context.node_count == 3
    assert seen.context.network.round_trip(1000) == pytest.approx([2.1e-4, 2.1e-4, 4.1e-4])


@pytest.mark.parametrize(
    ("routing", "latencies"),
    [("attached", [1e-3]), ("random", [1e-3 - 3.1e-4, 1e-3]), ("cloud", [1e-3])],
)
def test_a_device_sets_aside_enough_for_wherever_it_may_be_routed(routing, latencies):
    wires = {"backhaul": {"latency": 1e-4, "rate": 1e8}, "cloud.latency": 2e-4, "edge": {}}
    seen = record("offload", {**NEAR, **wires, "nodes.1.frequency": 5e9, "routing": routing}, QUIET)
    assert seen.row["offload_rate"] == 1
    assert np.unique(seen.latency.round(12)) == pytest.approx(latencies)


def test_a_cloud_needs_no_places():
    results = run({"slots": 50, "cloud.latency": "0.1 ms", "routing": "cloud"}, QUIET)
    assert results.runs["forwarded_rate"][0] == results.runs["offload_rate"][0] > 0
    assert "distance_mean_m" not in results.runs


class Once(mecsim.Policy):
    def decide(self, window):
        if window.start:
            return Decision(action=Action.DROP)
        return Decision(action=Action.OFFLOAD, duration=self.duration)


@pytest.mark.parametrize(
    ("duration", "latency", "node"),
    [(0.050, 0.050, 0), (0.105, 0.105 + 0.004, 0), (0.199, np.nan, 1), (0.180, 0.180, 1)],
)
def test_uploads_and_answers_cross_a_handover(duration, latency, node):
    """The handover is at 100 ms and service takes 10 ms. The new node fails at 185 ms."""
    policy = type("Once", (Once,), {"duration": duration})
    settings = {
        "slots": 200,
        "nodes": TWO_NODES,
        "edge.frequency": 1e8,
        "backhaul.latency": "4 ms",
        "tasks.deadline": "200 ms",
        "channel.fading": "none",
        "devices.phase": "aligned",
        "devices.mobility": drive(40, 60, seconds=0.1),
        "events": [{"at": "185 ms", "set": {"nodes.1.cores": 0}}],
    }
    seen = record(policy, settings, QUIET)
    assert seen.latency[0, 0] == pytest.approx(latency, nan_ok=True)
    assert seen.results.nodes["jobs"].tolist() == [1 - node, node]


def test_a_failed_node_is_avoided_unless_jobs_stay_attached():
    events = [{"at": "20 ms", "set": {"nodes": {0: {"cores": 0}}}}]
    sweep = {"routing": ROUTINGS[:4]}
    runs = run({**NEAR, "edge": {}, "events": events, "sweep": sweep}, QUIET).runs
    assert runs["late_rate"].tolist() == pytest.approx([0.6, 0, 0, 0], abs=0.021)


@pytest.mark.parametrize("given", [2, -1, 0.0, None])
def test_a_routing_must_name_a_node(given):
    wrong = type("Wrong", (mecsim.Routing,), {"route": lambda *_: given})
    with pytest.raises(mecsim.PluginError, match=f"from 0 to 1, not {given}"):
        run({**NEAR, "routing": wrong}, QUIET)
