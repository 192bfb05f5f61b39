"""The trace's account of each task, against cases worked by hand and a plain SimPy model."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import queued_reference
from recording import SMALL, record

import mecsim
from engine import test_waiting_reference as reference
from engine.test_city import QUIET, TWO_NODES, drive
from engine.test_combinations import combination
from engine.test_routing import busy_city
from mecsim import Action, Decision
from mecsim.engine.accounting import traced_book
from mecsim.engine.accounting.journal import Journal
from mecsim.engine.accounting.latency_parts import PARTS
from mecsim.engine.accounting.trace import trace_paths
from mecsim.experiment.plan import Plan
from mecsim.experiment.running.job import FinishedRun, perform

MS = 1e-3
# A task takes 1 ms at the node and 2 ms at the device's fastest. The radio could send it at once.
PLAIN = {
    **QUIET,
    "slots": 1,
    "devices": {"count": 1, "phase": "aligned", "max_frequency": "1 GHz"},
    "channel": {"fading": "none", "mean_gain": "-60 dB", "gain_steps": None},
    "tasks": {"types": 1, "size": 1000, "cycles_per_bit": 2000, "deadline": "10 ms"},
    "edge": {"cores": 1, "frequency": "2 GHz"},
}
SEND = {"action": Action.OFFLOAD, "duration": 3 * MS}  # so 2 ms on the air


def traced(settings, base=SMALL, trace=True):
    """One run's trace and columns. A whole results folder takes many times as long to write."""
    plan = Plan(mecsim.load(base, settings))
    plan.prepare()
    with TemporaryDirectory() as folder:
        done = perform(replace(next(plan.jobs()), trace=Path(folder) if trace else None))
        assert isinstance(done, FinishedRun), done
        files = dict(zip(("trace", "fakes"), trace_paths(Path(folder), 0), strict=True))
        rows = {name: pd.read_parquet(path) for name, path in files.items() if trace}
    return SimpleNamespace(tables=done.tables, **rows)


def deciding(**fields):
    class Scripted(mecsim.Policy):
        steers_drain = True

        def decide(self, window):
            return Decision(**fields)

    return {"policies": [Scripted]}


def in_ms(rows, *columns):
    return (rows[list(columns or PARTS)].to_numpy(float) / MS).round(6).tolist()


def told(rows):
    """The reason, the last step and the progress of each task."""
    cells = rows[["miss_reason", "last_step", "progress"]].round(6).astype(object)
    return cells.where(cells.notna(), None).to_numpy().tolist()


def test_a_local_task_waits_for_the_one_before():
    tasks = traced({"slots": 2, **deciding(action=Action.LOCAL, frequency=1e9)}, PLAIN).trace
    assert in_ms(tasks) == [[0, 2, 0, 0, 0, 0, 0], [1, 2, 0, 0, 0, 0, 0]]
    assert in_ms(tasks, "time_s", "compute_start_s", "compute_end_s") == [[0, 0, 2], [1, 2, 4]]
    assert tasks[["heard_by", "run_by", "upload_start_s", "miss_reason"]].isna().all(axis=None)


def test_jobs_that_come_together_wait_in_turn_and_the_last_finish_late():
    settings = {"devices.count": 10, "edge.late_jobs": "finish", **deciding(**SEND)}
    tasks = traced(settings, PLAIN).trace.sort_values("node_wait_s")
    assert in_ms(tasks) == [[0, 0, 2, 0, wait, 1, 0] for wait in range(10)]
    assert in_ms(tasks[8:], "elapsed_s", "lateness_s") == [[11, 1], [12, 2]]
    assert told(tasks[7:]) == [[None] * 3, *[["node", "answer", 1]] * 2]
    assert tasks["latency_s"].isna().tolist() == [False] * 8 + [True] * 2
    assert (tasks[["heard_by", "run_by"]] == 0).all(axis=None)


@pytest.mark.parametrize("late_jobs", ["discard", "finish"])
@pytest.mark.parametrize("window", [1, None])
def test_a_job_that_is_never_served_waits_until_its_deadline(late_jobs, window):
    outage = {"events": [{"at": "1 ms", "set": {"edge.cores": 0}}], "edge.late_jobs": late_jobs}
    timed = deciding(action=Action.OFFLOAD, airtime=MS)
    tasks = traced({"slots": 30, "window": window, **outage, **timed}, PLAIN).trace
    assert in_ms(tasks) == [[0, 0, 1, 0, 9, 0, 0]] * 30
    assert told(tasks) == [["node", "node", 0]] * 30
    assert np.allclose(tasks["elapsed_s"], 10 * MS) and tasks["lateness_s"].isna().all()


@pytest.mark.parametrize(
    ("decision", "parts", "why"),
    [
        ({"action": Action.LOCAL, "frequency": 5e7}, [0, 10, 0], ["cpu", "cpu", 0.25]),
        ({**SEND, "max_rate": 5e4}, [0, 0, 9], ["upload", "upload", 0.45]),
        ({**SEND, "max_rate": 0}, [9, 0, 0], ["upload", "upload", 0]),
        # Of a split task, the branch that fails counts, though the other was in time.
        ({**SEND, "share": 0.5, "frequency": 5e7}, [0, 10, 0], ["cpu", "cpu", 0.5]),
        ({**SEND, "share": 0.5, "max_rate": 2e4}, [0, 0, 9.5], ["upload", "upload", 0.38]),
        (
            {**SEND, "share": 0.5, "max_rate": 2e4, "frequency": 5e7},
            [0, 0, 9.5],
            ["upload", "upload", 0.38],
        ),
    ],
)
def test_a_task_that_its_device_gives_up_shows_how_far_it_got(decision, parts, why):
    tasks = traced(deciding(**decision), PLAIN).trace
    assert (in_ms(tasks), told(tasks)) == ([[*parts, 0, 0, 0, 0]], [why])


@pytest.mark.parametrize(
    ("frequency", "parts"), [(1e9, [0, 0, 2.5, 0, 0, 0.5, 0]), (2e8, [0, 5, 0, 0, 0, 0, 0])]
)
def test_a_split_task_takes_the_parts_of_the_branch_that_ends_last(frequency, parts):
    tasks = traced(deciding(**SEND, share=0.5, frequency=frequency), PLAIN).trace
    assert in_ms(tasks) == [parts]
    assert in_ms(tasks, "upload_start_s", "upload_end_s") == [[0, 2.5]]


def test_an_upload_timed_past_the_deadline_is_to_blame():
    decision = deciding(action=Action.OFFLOAD, delay=9, airtime=2 * MS, padded_size=1500)
    tasks = traced({"edge": None, **decision}, PLAIN).trace
    assert (in_ms(tasks), told(tasks)) == ([[9, 0, 2, 0, 0, 0, 0]], [["upload", "answer", 1]])
    assert tasks[["lateness_s", "sent_bits"]].iloc[0].tolist() == pytest.approx([MS, 1500])


@pytest.mark.parametrize(
    ("latency", "parts", "why"),
    [
        (2, [0, 0, 2, 4, 0, 1, 0], [None] * 3),
        (3.75, [0, 0, 2, 3.75, 0, 0, 0], ["backhaul", "node", 0]),
        (6, [0, 0, 2, 6, 0, 0, 0], ["backhaul", "node", 0]),
    ],
)
def test_the_cloud_is_two_hops_away(latency, parts, why):
    cloud = {"cloud": {"latency": latency * MS, "frequency": "2 GHz"}}
    results = traced({**cloud, **deciding(**SEND, node=1)}, PLAIN)
    assert (in_ms(results.trace), told(results.trace)) == ([parts], [why])
    assert results.trace[["heard_by", "run_by"]].iloc[0].tolist() == [0, 1]
    assert results.tables["nodes"]["is_cloud"] == [False, True]


@pytest.mark.parametrize(("deadline", "reason"), [(200, None), (107, "backhaul")])
def test_an_answer_follows_a_device_that_has_moved(deadline, reason):
    """The handover is at 100 ms, in the middle of the job's service."""
    settings = {
        "slots": 110,
        "nodes": TWO_NODES,
        "edge.frequency": 2e8,
        "backhaul.latency": "4 ms",
        "tasks.deadline": deadline * MS,
        "tasks.arrival_probability": 0,
        "channel": {"fading": "none"},
        "devices.mobility": drive(40, 60, seconds=0.1),
        "processes": [lambda run: (yield run.submit(0, 0))],
        **deciding(action=Action.OFFLOAD, duration=105 * MS),
    }
    tasks = traced(settings, PLAIN).trace
    assert in_ms(tasks) == [[0, 0, 95, 4, 0, 10, 0]]
    assert told(tasks)[0][0] == reason


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "dropped"),
        ({"tasks.deadline": "1 ms", "channel.mean_gain": "-150 dB"}, "hopeless"),
        ({"devices.battery": {"capacity": "1 J", "initial": 0}}, "battery"),
    ],
)
def test_a_drop_says_whether_there_was_a_choice(settings, reason):
    tasks = traced(settings | deciding(action=Action.DROP), PLAIN).trace
    assert told(tasks) == [[reason, None, None]]
    assert tasks[[*PARTS, "elapsed_s"]].isna().all(axis=None)


@pytest.mark.parametrize("seed", range(4))
def test_the_work_on_each_device_agrees_with_simpy(monkeypatch, seed):
    spells, catch_up = defaultdict(list), queued_reference.Queue.catch_up

    def noting(queue):
        if queue.plan and queue.env.now - queue.plan[1] > 1e-7:
            kind = "upload" if queue.worked else "compute"
            spells[id(queue.plan[0].task), kind].append((queue.plan[1], queue.env.now))
        catch_up(queue)

    monkeypatch.setattr(queued_reference.Queue, "catch_up", noting)
    log, fields = defaultdict(list), sum(reference.FIELDS, ())
    settings = reference.scenario(seed) | {"slots": 60}
    context = record(reference.erratic(fields, log), settings).context
    results = traced({**settings, "policies": [reference.erratic(fields, defaultdict(list))]})
    tasks, fakes, _ = reference.replay(log, settings, context)
    assert len(tasks) > 40 and len(fakes) > 5

    for theirs, rows, kinds in (
        (tasks, results.trace, ("compute", "upload")),
        (fakes, results.fakes, ("upload",)),
    ):
        rows = rows.set_index(["slot", "device"]).to_dict("index")
        for cell, task in theirs.items():
            row = defaultdict(lambda: np.nan, rows.get(cell, {}))
            for kind in kinds:
                times = MS * np.array(spells[id(task), kind] or [(np.nan, np.nan)])
                ours = row[f"{kind}_start_s"], row[f"{kind}_end_s"]
                assert ours == pytest.approx(times.flat[[0, -1]], abs=1e-7, nan_ok=True), cell
                if row["share"] in (0, 1) and not task.late:
                    part = row["upload_s" if kind == "upload" else "device_compute_s"]
                    assert part == pytest.approx(np.nansum(np.diff(times)), abs=1e-7), cell


def assert_adds_up(tasks):
    tried, late = tasks[tasks["outcome"] != "drop"], tasks[tasks["outcome"] == "late"]
    in_time = tried[tried["outcome"] != "late"]
    assert (tried[list(PARTS)] >= 0).all(axis=None)
    np.testing.assert_allclose(tried[list(PARTS)].sum(axis=1), tried["elapsed_s"], rtol=1e-8)
    np.testing.assert_allclose(in_time["elapsed_s"], in_time["latency_s"], rtol=1e-8)
    assert tasks["miss_reason"].notna().equals(tasks["outcome"].isin(["drop", "late"]))
    assert late["progress"].between(0, 1).all() and late["latency_s"].isna().all()
    assert (late["lateness_s"].dropna() > 0).all()
    assert late["lateness_s"].notna().equals(late["progress"] == 1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MECSIM_COMBINATIONS", 20))))
def test_parts_add_up_and_neither_the_trace_nor_the_window_changes_a_number(seed):
    settings = combination(seed) | {"replications": 1, "metrics": []}
    try:
        plain = traced(settings, trace=False)
    except mecsim.InputError:  # the policy declines these features
        plain = traced(settings := settings | {"policies": ["fastest"]}, trace=False)
    results, stepped = traced(settings), traced(settings | {"window": 1 + seed % 4})
    assert_adds_up(tasks := results.trace)
    assert repr(results.tables) == repr(plain.tables)
    pd.testing.assert_frame_equal(tasks, stepped.trace, rtol=1e-8, atol=1e-15)
    pd.testing.assert_frame_equal(results.fakes, stepped.fakes, rtol=1e-8, atol=1e-15)
    if nodes := results.tables.get("nodes"):
        sent_to = np.bincount(tasks["run_by"].dropna().astype(int), minlength=len(nodes["node"]))
        assert sent_to.tolist() == nodes["jobs"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MECSIM_COMBINATIONS", 4))))
def test_parts_add_up_in_an_overloaded_city(seed):
    routing = ("least_work", "random", "cloud", "two_choices")[seed % 4]
    settings = busy_city(seed) | {"routing": routing, "policies": ["fastest", "pcosa"][seed % 2 :]}
    tasks = traced(settings, QUIET).trace
    assert_adds_up(tasks)
    assert (tasks["run_by"] - tasks["heard_by"]).abs().max() > 0
    stepped = traced(settings | {"window": 7}, QUIET).trace
    pd.testing.assert_frame_equal(tasks, stepped, rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize("edge", [None, {"cores": 2, "queue_margin": "0.1 ms"}])
def test_one_slot_devices_and_queued_ones_tell_the_same(edge):
    class OnQueues(mecsim.policies.Pcosa):
        def decide(self, window):
            decision = super().decide(window)
            decision.signal_energy = 0.0
            return decision

    types = {"a": {"prepare_cycles": 1e5}, "b": {"local": False, "download_size": 300}}
    settings = {"slots": 80, "tasks.types": types, "edge": edge, "metrics": []}
    quick, queued = (traced(settings | {"policies": [p]}) for p in ("pcosa", OnQueues))
    assert_adds_up(quick.trace)
    assert (quick.trace[["device_compute_s", "answer_s"]].max() > 0).all() and len(quick.fakes)
    for ours, theirs in ((quick.trace, queued.trace), (quick.fakes, queued.fakes)):
        ours, theirs = (table.drop(columns="policy") for table in (ours, theirs))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6, atol=1e-12)


def test_a_backlog_is_followed_only_so_far_whatever_the_window(monkeypatch):
    """Each slot brings two jobs and serves one, so job n starts after n / 2 slots of waiting."""
    overload = {"slots": 200, "devices.count": 2, "edge.late_jobs": "finish"}
    settings = overload | deciding(action=Action.OFFLOAD, airtime=MS)
    whole = traced(settings, PLAIN).trace
    assert whole["lateness_s"].max() == pytest.approx(192 * MS)

    held, forget = [], Journal.forget
    monkeypatch.setattr(traced_book, "MAX_HELD", 100)
    monkeypatch.setattr(traced_book, "TASKS_AT_ONCE", 10)
    monkeypatch.setattr(
        Journal,
        "forget",
        lambda journal, count: (held.append(len(journal.rows)), forget(journal, count)),
    )
    stepped = traced(settings | {"window": 1}, PLAIN).trace
    assert max(held) <= 112
    pd.testing.assert_frame_equal(stepped, traced(settings, PLAIN).trace)
    assert_adds_up(stepped)
    # 100 further tasks take 50 slots to arrive, and the run's last 100 have none behind them.
    followed = (whole["node_wait_s"] < 48.5 * MS) | (whole.index >= 300)
    pd.testing.assert_frame_equal(stepped[followed], whole[followed])
    assert told(stepped[~followed]) == [["node", "node", 0]] * (~followed).sum() != []
