"""Graphs of steps, against a plain list scheduler and with the rest of the model."""

import math
import warnings
from dataclasses import dataclass

import graph_reference as plain
import numpy as np
import pandas as pd
import pytest
from graph_reference import SLOT, WORLD, Task, random_graph, random_order
from recording import record, run

import mecsim
from mecsim import Action, Decision, Outcome, Placement

CHAIN = {
    "grab": {"cycles": 3e6, "pinned": True},
    "detect": {"cycles": 5e7, "after": {"grab": "20 kbit"}},
    "show": {"cycles": 1e6, "after": {"detect": "9 kbit"}, "pinned": True},
}
BUSY = {"slots": 600, "devices.count": 4, "tasks.arrival_probability": 0.01}


def of(graph=CHAIN, deadline="100 ms", **others):
    return {"tasks.types": {"g": {"graph": graph, "deadline": deadline}, **others}}


def submitting(*tasks):
    """A process that submits each (slot, type) on device 0."""

    def process(run):
        for slot, task_type in tasks:
            yield run.env.timeout(slot - run.env.now)
            run.submit(0, task_type)

    return {"processes": [process], "slots": tasks[-1][0] + 1}


ONE = submitting((0, "g"))


def placing(choose):
    class Placing(mecsim.policies.Local):
        def place(self, task):
            return choose(task)

    return Placing


def traced(settings, folder):
    run(settings, WORLD, out=folder, trace=True, plots=False)
    return pd.read_parquet(folder / "trace")


def assert_as_scheduled(tasks, cores, discipline):
    types = {f"g{n}": {"graph": task.graph, "deadline": 5} for n, task in enumerate(tasks)}
    placements = [Placement(t.at_node, t.order, t.frequency, t.power) for t in tasks]
    settings = submitting(*((task.slot, n) for n, task in enumerate(tasks)))
    settings |= {"tasks.types": types, "edge.cores": cores, "edge.discipline": discipline}
    seen = record(placing(lambda task: placements[task.type]), settings, WORLD)
    slots = [task.slot for task in plain.schedule(tasks, cores, discipline == "edf")]
    np.testing.assert_allclose(seen.latency[slots, 0], [t.latency for t in tasks], 1e-7, 1e-12)
    np.testing.assert_allclose(seen.energy[slots, 0], [t.energy for t in tasks], 1e-7)
    outcomes = [Outcome.OFFLOAD if task.at_node else Outcome.LOCAL for task in tasks]
    np.testing.assert_array_equal(seen.outcome[slots, 0], outcomes)


def random_task(rng, slot, **settings):
    graph = random_graph(rng, rng.integers(1, 10))
    at_node = {step for step, pinned in graph.nodes("pinned") if not pinned and rng.random() < 0.6}
    return Task(graph, at_node, random_order(rng, graph), slot, **settings)


@pytest.mark.parametrize("cores", [1, 3])
def test_lone_graphs_run_as_a_plain_list_scheduler_has_them(cores):
    rng = np.random.default_rng(cores)
    tasks = [
        random_task(rng, 250 * n, frequency=rng.uniform(1e9, 2e9), power=rng.uniform(0.1, 0.4))
        for n in range(15)
    ]
    assert_as_scheduled(tasks, cores, "fifo")


@pytest.mark.parametrize("seed", range(4))
def test_graphs_that_overlap_share_the_queues_as_it_does(seed):
    rng = np.random.default_rng([seed, 1])
    slots = np.cumsum(rng.integers(1, 15, 20)).tolist()
    assert_as_scheduled([random_task(rng, slot) for slot in slots], 1 + seed % 2, "edf")


def test_the_estimate_is_exact_for_a_lone_graph_on_a_steady_channel_with_cores_to_spare():
    rng, estimates = np.random.default_rng(5), []
    tasks = [random_task(rng, 250 * n) for n in range(25)]

    def choose(task):
        own = tasks[task.type]
        placement = Placement(own.at_node, own.order, *rng.choice([(None, None), (1.1e9, 0.1)]))
        estimates.append(task.estimate(placement))
        return placement

    types = {f"g{n}": {"graph": task.graph, "deadline": 5} for n, task in enumerate(tasks)}
    settings = submitting(*((task.slot, n) for n, task in enumerate(tasks)))
    settings |= {"tasks.types": types, "edge.cores": 10, "devices.frequency_levels": [1.3e9, 2e9]}
    seen = record(placing(choose), settings, WORLD)
    found = np.column_stack([seen.latency[::250, 0], seen.energy[::250, 0]])
    np.testing.assert_allclose(found, estimates, 1e-7, 1e-12)


def test_a_policy_with_no_place_computes_all_or_offloads_all_that_is_not_pinned():
    local, offload = (record(name, of() | ONE, WORLD) for name in ("local", "offload"))
    assert local.latency[0, 0] == pytest.approx(0.0275) and not local.air["bits"].any()
    assert local.energy[0, 0] == pytest.approx(4e-10 * 5.4e7)
    up, down = 2e4 / plain.rate(0.4), 9e3 / plain.rate(1)
    slots = 2 + math.ceil(up / SLOT) + math.ceil((5e7 / 7e9 + down) / SLOT) + 0.5
    assert offload.latency[0, 0] == pytest.approx(slots * SLOT)
    assert offload.energy[0, 0] == pytest.approx(4e-10 * 4e6 + 0.45 * up + 0.1 * down)
    assert offload.row[["tasks", "offload_rate"]].tolist() == [1, 1]


def test_a_window_quotes_those_two_ways():
    quotes = []

    class Looks(mecsim.policies.Local):
        def decide(self, window):
            quotes.append((window.local_energy.item(), window.offload_energy.item()))
            return super().decide(window)

    spent = [record(name, of() | ONE, WORLD).energy[0, 0] for name in (Looks, "offload")]
    record(Looks, of(deadline="27 ms") | ONE, WORLD)
    np.testing.assert_allclose(quotes, [spent, (math.inf, spent[1])])


def test_observers_see_each_edge_that_goes_up_and_nothing_else():
    graph = CHAIN | {"mood": {"cycles": 1e6, "after": {"show": "3 kbit", "detect": "1 Mbit"}}}
    air = record("offload", of(graph) | ONE | {"slots": 60}, WORLD).air
    assert air["first"].sum() == 2 and air["bits"].sum() == pytest.approx(23_000)


def test_a_graph_that_ends_just_at_its_deadline_is_in_time():
    graph = {"a": {"cycles": 4e6}, "b": {"cycles": 6e6, "after": {"a": 0}}}
    trying = placing(lambda task: Placement())
    outcomes = [record(trying, of(graph, d) | ONE, WORLD).outcome[0, 0] for d in (5e-3, 4.99e-3)]
    assert outcomes == [Outcome.LOCAL, Outcome.LATE]


@pytest.mark.parametrize("first", "ab")
def test_of_two_steps_that_do_not_both_fit_the_device_takes_on_the_first_in_order(first):
    graph = {"a": {"cycles": 6e6}, "b": {"cycles": 8e6}}
    seen = record(placing(lambda task: Placement(order=first)), of(graph, 5e-3) | ONE, WORLD)
    assert seen.energy[0, 0] == pytest.approx(4e-10 * graph[first]["cycles"])


@pytest.mark.parametrize(
    ("settings", "reason", "last_step"),
    [
        (of(deadline="1 ms"), "cpu", "cpu"),
        (of(deadline="4 ms"), "upload", "upload"),
        (of(deadline="9 ms"), "node", "node"),
        (of(deadline="9 ms") | {"edge.late_jobs": "finish"}, "node", "node"),
        (of() | {"events": [{"at": 0, "set": {"edge.cores": 0}}]}, "node", "node"),
        (of(deadline="14 ms"), "upload", "answer"),
        (of() | {"devices.battery.capacity": 2e-3}, "battery", "upload"),
        (of() | {"devices.battery.capacity": 2.9e-3}, "battery", "answer"),
    ],
)
def test_a_late_graph_says_what_held_it_up(settings, reason, last_step, tmp_path):
    policies = {"policies": [placing(lambda task: Placement(["detect"]))]}
    (task,) = traced(settings | ONE | policies, tmp_path).itertuples()
    assert (task.outcome, task.miss_reason, task.last_step) == ("late", reason, last_step)
    assert task.elapsed_s <= task.deadline_s * (1 + 1e-9) and task.progress < 1


def test_a_trace_divides_the_latency_along_the_longest_path(tmp_path):
    side = {"side": {"cycles": 1e5, "after": {"grab": 0}, "pinned": True}}
    city = {"cloud": {"latency": "3 ms", "frequency": 7e9}, "routing": "cloud"}
    settings = of(CHAIN | side) | ONE | city | {"policies": ["offload"]}
    (task,) = traced(settings, tmp_path).itertuples()
    parts = task.device_compute_s, task.upload_s, task.backhaul_s, task.node_compute_s
    expected = 2e-3, 2e4 / plain.rate(0.4), 6e-3, 5e7 / 7e9
    assert (*parts, task.answer_s) == pytest.approx((*expected, 9e3 / plain.rate(1)))
    assert task.elapsed_s == pytest.approx(task.latency_s)
    assert (task.heard_by, task.run_by, task.sent_bits) == (0, 1, 2e4)


def test_a_run_warns_when_rounding_is_over_a_twentieth_of_the_latency():
    def warnings_at(slot):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            mecsim.run(mecsim.load(WORLD, of() | ONE | {"policies": ["offload"], "slot": slot}))
        return [warning for warning in caught if "rounding" in str(warning.message)]

    assert warnings_at("2 ms") and not warnings_at("0.1 ms")


def test_the_modem_wakes_once_and_is_paid_for():
    modem = {"promotion": "5 ms", "promotion_power": 1, "tail": "50 ms", "tail_power": 0.2}
    without, fitted = (
        record("offload", of() | ONE | m, WORLD) for m in ({}, {"devices.modem": modem})
    )
    assert fitted.energy[0, 0] - without.energy[0, 0] == pytest.approx(0.005 + 0.01)
    assert fitted.latency[0, 0] - without.latency[0, 0] == pytest.approx(0.005)


def test_each_step_at_the_node_is_a_job_for_the_server():
    jobs = []

    class Slow(mecsim.Server):
        def serve(self, job):
            jobs.append((job.cycles, job.bits, job.answer_bits))
            yield self.wait(0.02)
            yield from self.nodes[job.node].compute(job)

    quick, slow = (record("offload", of() | ONE | s, WORLD) for s in ({}, {"server": Slow}))
    assert slow.latency[0, 0] - quick.latency[0, 0] == pytest.approx(0.02)
    assert jobs == [(5e7, 2e4, 9e3)]


def test_the_node_is_as_busy_as_the_steps_that_it_ran():
    seen = record("offload", of() | BUSY | {"slots": 3000}, WORLD)
    steps = seen.row["tasks"] * seen.row["offload_rate"]
    assert steps > 100 and seen.row["miss_rate"] == 0
    busy = steps * 5e7 / 7e9 / (2 * 3)
    assert seen.row["utilisation"] == pytest.approx(busy, rel=0.03)
    heard = seen.results.node_series["uploads_per_slot"].mean() * 3000
    assert heard == pytest.approx(steps, abs=3)


def test_a_submitted_graph_fires_at_the_first_boundary_at_which_it_is_over():
    times = []

    def client(run):
        for _ in range(3):
            fate = yield run.submit(0, "g")
            times.append((run.env.now, fate.latency))

    settings = of({"a": {"cycles": 3e6}, "b": {"cycles": 6e6, "after": {"a": 0}}})
    record("local", settings | {"processes": [client], "slots": 20}, WORLD)
    np.testing.assert_allclose(times, [(5, 5e-3), (10, 5e-3), (15, 5e-3)])


def test_place_is_called_in_the_slot_of_arrival_and_sees_the_queues():
    calls = []

    class Stepwise(mecsim.Policy):
        def decide(self, window):
            self.slot = window.start
            return Decision(action=Action.DROP)

        def place(self, task):
            calls.append((self.slot - task.slot, task.cpu_backlog, task.node_backlog))
            return Placement("detect" if len(calls) % 2 else ())

    record(Stepwise, of() | BUSY | {"tasks.arrival_probability": 0.03}, WORLD)
    lag, on_device, at_node = np.array(calls).T
    assert len(lag) > 40 and not lag.any() and on_device.any() and at_node.any()


def test_plain_tasks_beside_graphs_keep_their_numbers_while_no_graph_comes():
    def only_plain(run):
        for _ in range(30):
            run.submit(0, "p")
            yield run.env.timeout(3)

    kind = {"p": {"size": "4 kbit", "deadline": "20 ms", "local": False}}
    common = {"processes": [only_plain], "slots": 90, "channel.fading": "rayleigh"}
    beside = record("greedy", common | of(**kind), WORLD)
    alone = record("greedy", common | {"tasks.types": {"g": {"deadline": 0.1}, **kind}}, WORLD)
    assert (alone.outcome == Outcome.OFFLOAD).sum() > 20
    np.testing.assert_allclose([beside.energy, beside.latency], [alone.energy, alone.latency])


@pytest.mark.parametrize(
    ("placement", "problem"),
    [
        (Placement(["grab"]), "step 'grab' is pinned"),
        (Placement(["detct"]), "no step 'detct'. Did you mean 'detect'"),
        (Placement(order=["show", "show"]), "'show' comes twice"),
        (Placement(frequency=3e9), "frequency must be at most 2e"),
        (Placement(power=1), "power must be at most 0.4"),
        (["detect"], "must return a Placement or None, not list"),
    ],
)
def test_an_impossible_placement_names_the_policy_the_slot_and_the_device(placement, problem):
    with pytest.raises(mecsim.RunsFailed, match=f"policy 'Placing', slot 0, device 0: .*{problem}"):
        record(placing(lambda task: placement), of() | ONE, WORLD)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [({"share": 0.5}, "share is for a task of one piece"), ({"node": 4}, "node must be at least")],
)
def test_an_order_that_makes_no_sense_for_a_graph_is_refused(fields, problem):
    class Odd(mecsim.Policy):
        def decide(self, window):
            return Decision(action=Action.OFFLOAD, **fields)

    with pytest.raises(mecsim.RunsFailed, match=problem):
        record(Odd, of() | ONE, WORLD)


def test_place_cannot_reach_into_a_window():
    class Peeks(mecsim.policies.Local):
        def decide(self, window):
            self.window = window
            return super().decide(window)

        def place(self, task):
            return self.window.backlog

    with pytest.raises(mecsim.RunsFailed, match=r"Use task\.node_backlog"):
        record(Peeks, of() | ONE, WORLD)


def test_a_graph_cannot_be_submitted_with_another_size():
    def client(run):
        yield run.submit(0, "g", size=5)

    with pytest.raises(mecsim.RunsFailed, match="'g' is a graph, so it takes no size"):
        record("local", of() | {"processes": [client]}, WORLD)


@pytest.mark.parametrize("policy", ["pcosa", "cover", "unison", "metronome", "partial", "lodco"])
def test_defences_and_planners_of_single_tasks_refuse_graphs_by_name(policy):
    with pytest.raises(mecsim.InputError, match=f"{policy} .* cannot run the graph 'g'"):
        mecsim.load(WORLD, of() | {"policies": [policy]})


@pytest.mark.parametrize(
    ("choose", "problem"),
    [
        (lambda task: Placement({"detect": False}), "takes no dict"),
        (lambda task: task.estimate(["detect"]), "takes a mecsim.Placement, not list"),
        (lambda task: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_place_that_goes_wrong_shows_its_own_line(choose, problem):
    with pytest.raises(mecsim.RunsFailed, match=f"(?s)in <lambda>.*{problem}"):
        record(placing(choose), of() | ONE, WORLD)


def test_a_policy_may_mean_something_else_by_place_until_it_meets_a_graph():
    @dataclass
    class Option(mecsim.policies.Local):
        place: str
        floor: int

    class Helper(mecsim.policies.Local):
        def place(self, window, rule): ...

    for policy in ({"use": Option, "place": "home", "floor": 2}, Helper):
        assert record(policy, {"tasks.deadline": 0.1, "slots": 1}).row["local_rate"] == 1
        with pytest.raises(mecsim.RunsFailed, match="means something else by that name"):
            record(policy, of() | ONE, WORLD)
    with pytest.raises(mecsim.InputError, match="place"):
        mecsim.load(WORLD, {"policies": [{"use": Option, "floor": 2}]})


class Elsewhere(mecsim.Server):
    def serve(self, job):
        yield from self.backhaul.forward(job, 1)
        yield from self.nodes[1].compute(job)


@pytest.mark.parametrize(
    ("settings", "share"), [({}, 0), ({"routing": "cloud"}, 1), ({"server": Elsewhere}, 1)]
)
def test_a_graph_is_forwarded_once_whoever_sends_its_steps_on(settings, share, tmp_path):
    graph = CHAIN | {"mood": {"cycles": 1e6, "after": {"detect": 100}}}
    city = {"cloud.latency": "1 ms", "policies": ["offload"]}
    assert traced(of(graph) | ONE | city | settings, tmp_path)["run_by"].tolist() == [share]
    runs, nodes = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("runs", "nodes"))
    assert runs.loc[0, ["forwarded_rate", "miss_rate"]].tolist() == [share, 0]
    assert nodes["uploads"].tolist() == [1, 0] and nodes["jobs"][share] == 2


@pytest.mark.parametrize(("away", "outcome"), [(3e-3, Outcome.OFFLOAD), (8e-3, Outcome.LATE)])
def test_an_upload_waits_for_an_absent_device_and_a_download_does_not(away, outcome):
    class Leaves(mecsim.Mobility):
        def positions(self, time):
            return np.array([[10.0, 0.0]])

        def is_present(self, time):
            return np.array([not away <= time < 0.02])

    city = {"nodes": [{"x": 0, "y": 0}], "devices.mobility": Leaves, "handover.step": "1 ms"}
    city |= {"channel": {"fading": "none", "reference_gain": 1e-7}, "slots": 40}
    city |= {"area": {"width": 20, "height": 20}}
    assert record("offload", of() | ONE | city, WORLD).outcome[0, 0] == outcome
