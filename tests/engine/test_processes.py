"""What a SimPy process can do: submit a task, wait for it or a handover, and move a node."""

import math
import runpy
import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import FIELDS, SMALL, record, run

import mecsim
from mecsim import Outcome
from mecsim.engine.processes import door
from mecsim.policies import Greedy

QUIET = {"tasks.arrival_probability": 0, "tasks.types": {"a": {}, "b": {"size": 3000}}}
CITY = {"nodes.grid": [3, 3], "area": {"width": 90, "height": 90}}
MOVING = CITY | {"devices.mobility": {"use": "waypoint", "speed": 900}, "handover.step": "7 ms"}


def refusal(process, settings=QUIET):
    with pytest.raises(mecsim.RunsFailed) as failure:
        run(settings | {"processes": [process], "policies": ["greedy"]})
    return str(failure.value)


@pytest.mark.parametrize(("count", "saturated"), [(3, False), (24, True)])
def test_the_players_obey_the_response_time_law(count, saturated):
    players, waits = runpy.run_path(ROOT / "examples" / "players.py")["players"], []

    def timed(run):
        submit = run.submit

        def timing(*task):
            event, start = submit(*task), run.env.now
            event.callbacks.append(lambda _: waits.append(run.env.now - start))
            return event

        run.submit = timing
        yield from players(run)

    settings = {"devices.count": count, "slots": 3000, "replications": 1, "processes": [timed]}
    row = run(settings, ROOT / "examples" / "players.yaml").runs.iloc[0]
    rate, wait = row.tasks / 15, np.mean(waits) * 5e-3
    assert rate == pytest.approx(count / (0.05 + wait), rel=0.04)
    # Two cores serve 200 frames a second.
    assert (rate == pytest.approx(200, rel=0.02)) == saturated


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tasks.deadline": {"min": "0.1 ms", "max": "6 ms"}, "channel.mean_gain": "-128 dB"},
        {"tasks.deadline": "1.4 ms", "edge": {"cores": 1, "frequency": "4 GHz"}},
        {"tasks.deadline": "4 ms", "devices.battery": {"capacity": "20 uJ"}},
    ],
)
@pytest.mark.parametrize("policy", ["greedy", "fastest"])
def test_the_event_tells_the_fate_at_the_first_boundary_after_it(settings, policy):
    told = []

    def client(run, device):
        while True:
            start, fate = run.env.now, (yield run.submit(device, "ab"[device % 2]))
            told.append((device, start, run.env.now, fate))

    def clients(run):
        yield run.env.all_of([run.env.process(client(run, device)) for device in range(6)])

    own = {"processes": [clients], "slots": 100, "devices.phase": "aligned"}
    seen = record(policy, QUIET | settings | own)
    assert 0 <= seen.row.tasks - len(told) <= 6
    assert len({int(fate.outcome) for *_, fate in told}) > 1
    for device, start, end, fate in told:
        cell = start, device
        assert (fate.slot, fate.outcome) == (start, seen.outcome[cell])
        np.testing.assert_equal(
            (fate.latency, fate.energy), (seen.latency[cell], seen.energy[cell])
        )
        over = {Outcome.DROP: 0, Outcome.LATE: seen.deadline[cell]}.get(fate.outcome, fate.latency)
        in_doubt = "edge" in settings and fate.outcome == Outcome.LATE  # while it is in the queue
        assert 0 <= end - start - max(math.ceil(over / 1e-3 - 1e-6), 1) <= in_doubt


def test_a_task_that_no_core_ever_takes_up_is_late_and_wakes_its_process():
    told = []

    def client(run):
        told.append((yield run.submit(0, "a")))
        told.append(run.env.now)

    edge = {"edge": {"cores": 0, "late_jobs": "finish"}, "tasks.deadline": "5 ms"}
    assert record("offload", QUIET | edge | {"processes": [client]}).row.late_rate == 1
    assert (told[0].outcome, told[1]) == (Outcome.LATE, 6)


@pytest.mark.parametrize("policy", ["greedy", "fastest", "lyapunov", "weighted"])
def test_submitting_a_logs_tasks_gives_its_replay(policy):
    rng = np.random.default_rng(1)
    log = pd.DataFrame(
        {
            "user": np.append(np.arange(4), rng.integers(4, size=76)),
            "task": np.append(["a", "b"], rng.choice(["a", "b"], 78)),
            "time": np.append(np.zeros(4), np.sort(rng.integers(90, size=76))) * 1e-3,
            "size": rng.uniform(500, 4000, 80),
            "deadline": rng.uniform(5e-4, 8e-3, 80),
        }
    )

    def replay(run):
        for user, task, time, size, deadline in log.itertuples(index=False):
            yield run.env.timeout(round(time * 1e3) - run.env.now)
            run.submit(user, task, size=size, deadline=deadline)

    common = {"devices.count": 4, "slots": 100, "edge.cores": 1, "tasks.types": {"a": {}, "b": {}}}
    replayed = record(policy, common | {"tasks.replay.file": log})
    own = {"tasks.deadline": "8 ms", "tasks.arrival_probability": 0, "processes": [replay]}
    submitted = record(policy, common | own)
    assert submitted.row.slipped_rate == replayed.row.slipped_rate > 0
    for name in ("type", "size", "deadline") if policy == "lyapunov" else (*FIELDS, "cycles"):
        np.testing.assert_allclose(getattr(submitted, name), getattr(replayed, name), rtol=1e-9)


def test_a_submitted_task_takes_a_free_slot_and_leaves_the_others_their_luck():
    def burst(run):
        yield run.env.timeout(9.5)
        yield run.env.all_of([run.submit(2, 0, size=777, cycles="2 Mcycles") for _ in range(5)])

    settings = {"tasks.arrival_probability": 0.5, "slots": 40}
    plain, seen = record("greedy", settings), record("greedy", settings | {"processes": [burst]})
    added = seen.size == 777
    free = 10 + np.flatnonzero(plain.type[10:, 2] < 0)[:5]
    assert np.argwhere(added).tolist() == [[slot, 2] for slot in free]
    assert (seen.cycles[added] == 2e6).all()
    for name in FIELDS:
        np.testing.assert_allclose(getattr(seen, name)[~added], getattr(plain, name)[~added])


@pytest.mark.parametrize("edge", [None, {"cores": 1}])
def test_a_deadline_may_be_longer_than_any_of_the_scenarios(edge):
    def client(run):
        for deadline in (None, "50 ms", "200 ms"):
            yield run.submit(0, "a", deadline=deadline)

    settings = QUIET | {"processes": [client], "edge": edge, "tasks.deadline": "1 ms"}
    row = record("offload", settings).row
    assert (row.tasks, row.miss_rate) == (3, 0)
    assert (row.latency_mean_s, row.latency_p99_s) == pytest.approx((0.251 / 3, 0.2))


def test_unison_stays_exact_in_a_closed_loop():
    def client(run):
        while True:
            yield run.submit(0, "a", deadline=run.rng.uniform(1e-3, 2e-2))

    settings = {"processes": [client], "tasks.deadline": "5 ms", "channel.fading": "none"}
    seen = record("unison", QUIET | settings | {"devices.count": 3, "slots": 100})
    assert seen.row.offload_rate > 0.9
    for values in seen.air.values():
        assert (values == values[:, :1]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"device": 11}, "device must be a whole number from 0 to 10, not 11"),
        ({"device": 1.0}, "device must be a whole number"),
        ({"type": "A"}, "there is no type 'A'"),
        ({"type": -1}, "type must be a whole number from 0 to 1"),
        ({"size": 0}, "size: must be greater than 0"),
        ({"size": "3 ms"}, "size: 'ms' is not a unit of a size"),
        ({"cycles": math.nan}, "cycles: must be a finite number"),
        ({"deadline": 1e9}, "above the limit"),
    ],
)
def test_a_wrong_task_is_refused_in_the_users_own_frame(arguments, message):
    def wrong(run):
        yield run.submit(**{"device": 0, "type": "a"} | arguments)

    text = refusal(wrong)
    assert message in text
    assert "in wrong" in text


@pytest.mark.parametrize(("chance", "left"), [(1, 30), (0, 20)])
def test_tasks_that_find_no_free_slot_are_warned_of(chance, left):
    def flood(run):
        yield run.env.all_of([run.submit(0, 0) for _ in range(30)])

    settings = {"slots": 10, "tasks": {"arrival_probability": chance}, "processes": [flood]}
    with pytest.warns(mecsim.MecsimWarning, match=f"{left} submitted tasks found no free slot"):
        mecsim.run(SMALL | settings | {"policies": ["greedy"]})


@pytest.mark.parametrize(
    "policy", ["greedy", "fastest", "opportunistic", "joint", "lodco", "unison"]
)
def test_a_policy_that_plans_by_the_deadlines_warns_of_a_longer_one(policy):
    def client(run):
        yield run.submit(0, "a", deadline="8 ms")

    needs = {"channel.sharing": "active", "devices.battery.capacity": "1 J", "slots": 20}
    said = run(QUIET | needs | {"processes": [client], "policies": [policy]}).warnings
    assert any("submits longer ones" in text for text in said) == (policy != "greedy")


def test_when_a_process_starts_to_wait_changes_nothing():
    def client(run):
        while True:
            event = run.submit(0, 0)
            yield run.env.timeout(4.5)
            yield event
            yield run.env.timeout(0.5)

    edge = {"edge": {"cores": 1, "queue_margin": "1.1 ms"}, "tasks.deadline": "5 ms"}
    settings = QUIET | edge | {"processes": [client], "slots": 100}
    usual, stepped = (record("offload", settings | {"window": n}).type for n in (None, 1))
    np.testing.assert_array_equal(usual, stepped)


def test_given_cycles_leave_a_workload_its_own_work_at_the_node():
    class Offloaded(mecsim.Workload):
        def measure(self, rng):
            cost = mecsim.CostRecord(local_cycles=1e6, upload_bits=500, edge_cycles=3e6)
            return mecsim.Measurement(cost)

    def client(run):
        yield run.submit(0, "w", cycles=5)

    types = {"tasks.types": {"w": {"workload": Offloaded}}, "tasks.deadline": "1 ms", "slots": 10}
    edge = {"edge": {"cores": 1, "frequency": "10 GHz"}, "processes": [client]}
    seen = record("offload", QUIET | types | edge)
    assert (seen.cycles.max(), seen.row.utilisation) == (5, pytest.approx(3e-4 / 1e-2))


def test_reading_the_state_changes_nothing():
    def drone(run, looks: bool):
        while True:
            for axis in "xy":
                assert not looks or len(run.positions) == len(run.attached) > len(run.sites)
                run.set({f"nodes.0.{axis}": run.rng.uniform(0, 90)})
            yield run.env.timeout(7)

    blind, looking = (
        record("greedy", MOVING | {"processes": [{"use": drone, "looks": looks}]}).row
        for looks in (False, True)
    )
    pd.testing.assert_series_equal(blind, looking)


def test_cover_warns_that_submitted_tasks_are_not_in_its_plan():
    def client(run):
        yield run.submit(0, 0)

    settings = {"tasks.arrival_probability": 0.3, "processes": [client], "policies": ["cover"]}
    assert any("not in its plan" in text for text in run(settings).warnings)


def test_all_tasks_may_come_from_processes_with_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        path = ROOT / "examples" / "players.yaml"
        assert mecsim.run(mecsim.load(path, {"slots": 50})).runs["tasks"].min() > 0


def test_the_clock_shows_the_runs_time_with_no_event_at_all():
    clocks, times = [], []

    def note(run):
        clocks.append(run.env)
        yield run.env.event()

    class Watching(Greedy):
        windowed = True

        def decide(self, window):
            times.append((clocks[0].now, window.start))
            return super().decide(window)

    record(Watching, {"processes": [note], "window": 100})
    assert (times, clocks[0].now) == ([(0, 0), (100, 100), (200, 200)], 300)


def test_a_process_wakes_at_each_handover_and_sees_where_everything_is():
    woken = []

    def watch(run):
        while True:
            node = yield run.handover(4)
            apart = np.linalg.norm(run.sites - run.positions[4], axis=1)
            assert node == run.attached[4] == apart.argmin()
            woken.append((run.env.now, node))

    seen = record("offload", MOVING | {"processes": [watch], "tasks.deadline": "1 ms"})
    nodes = seen.air["node"][:, 4]
    assert nodes.min() >= 0
    assert woken == [(slot + 1, nodes[slot + 1]) for slot in np.flatnonzero(np.diff(nodes))]
    assert len(woken) > 2
    unwatched = record("offload", MOVING | {"tasks.deadline": "1 ms"})
    pd.testing.assert_series_equal(seen.row, unwatched.row, rtol=1e-9)


def test_a_process_reads_each_nodes_load_as_a_policy_does():
    read, shown = [], []

    def watch(run):
        while True:
            read.append(run.node_backlogs)
            yield run.env.timeout(1)

    class Watching(Greedy):
        def decide(self, window):
            shown.append(window.node_backlogs)
            return super().decide(window)

    edge = {"edge": {"cores": 1, "frequency": "3 GHz"}, "slots": 30}
    record(Watching, CITY | edge | {"processes": [watch]})
    assert np.max(shown) > 0
    np.testing.assert_array_equal(read[:30], shown)


@pytest.mark.parametrize("by", ["process", "event"])
def test_a_node_that_moves_changes_the_gains_and_takes_over_devices(by, monkeypatch):
    def fly(run):
        for slot, east in ((10, 90), (20, 40)):
            yield run.env.timeout(slot - run.env.now)
            run.set({"nodes.1.x": east, "nodes": {"1": {"y": "0 km"}}})

    events = [
        {"at": at, "set": {"nodes.1.x": x, "nodes.1.y": 0}} for at, x in ((0.01, 90), (0.02, 40))
    ]
    settings = {
        "nodes": [{"x": 0, "y": 0}, {"x": 200, "y": 50}],
        "devices": {"count": 2, "positions": {"file": pd.DataFrame({"x": [10, 100], "y": 0})}},
        "channel": {"fading": "none"},
        "privacy.k": 1,
        "slots": 30,
    }
    monkeypatch.setattr(door, "after_event", None)  # a move validates no scenario
    seen = record(
        "offload", settings | ({"events": events} if by == "event" else {"processes": [fly]})
    )
    distances = np.repeat([[10, 100], [10, 10], [10, 60]], 10, axis=0)
    np.testing.assert_allclose(seen.gain, 1e-4 * distances**-4.0)
    assert seen.row.distance_mean_m == pytest.approx(distances.mean())
    assert seen.results.devices["handover_rate"].tolist() == pytest.approx([0, 1 / 0.03])


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        (CITY, {"nodes.9.x": 0}, "no such node to move. They are numbered from 0 to 8"),
        ({}, {"nodes.0.x": 0}, "no such node to move. Set nodes"),
        (CITY, {"nodes.0.y": "3 s"}, "nodes.0.y: 's' is not a unit of a distance"),
    ],
)
def test_a_wrong_move_is_refused_before_any_run(settings, change, message):
    with pytest.raises(mecsim.InputError, match=message):
        run(settings | {"events": [{"at": 0.1, "set": change}]})


def test_hysteresis_counts_where_only_nodes_move():
    events = [{"at": 0.1, "set": {"nodes.0.x": 80}}]
    results = run(CITY | {"events": events, "sweep": {"handover.hysteresis": [0, "90 dB"]}})
    assert (results.runs.groupby("handover.hysteresis")["handover_rate"].max() > 0).tolist() == [
        1,
        0,
    ]
    assert not any("does nothing" in text for text in results.warnings)


@pytest.mark.parametrize("ask", [lambda run: run.positions, lambda run: run.handover(0)])
def test_places_need_a_city(ask):
    def wrong(run):
        yield ask(run)

    assert "nothing has a place in this scenario" in refusal(wrong)
