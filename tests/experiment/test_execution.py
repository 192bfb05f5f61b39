"""One runs.csv, whatever runs it and whatever goes wrong on the way."""

import errno
import gc
import linecache
import os
import runpy
import signal
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest

import mecsim
from mecsim.experiment.plan import Plan
from mecsim.experiment.plugins import snapshots
from mecsim.experiment.running import finished_runs, transport

POLICY = """
import os, time
from pathlib import Path
import mecsim

class Gated(mecsim.policies.Cover):
    def __init__(self, table: Path):
        self.table = table

    def setup(self, context):
        assert self.table.read_text().strip() == "weights"
        super().setup(context)
        if context.privacy.k == 3:
            if os.environ.get("DIE"):
                os._exit(1)
            gate = Path(os.environ.get("GATE", "open"))
            while gate.exists():
                Path(f"{gate}-held-{os.getpid()}").touch()
                time.sleep(0.05)
"""
SCENARIO = """
slots: 100
replications: 3
tasks: {profiles: {file: usage.csv}}
policies: [greedy, {use: gated.py:Gated, table: table.txt}]
sweep: {privacy.k: [2, 3, 4]}
"""
SCRIPT = """
import numpy as np
import mecsim

LIMIT = 1

def cheap(energy):
    return energy < LIMIT

class Mine(mecsim.Policy):
    def decide(self, window):
        go = [cheap(energy) for energy in window.offload_energy]
        return mecsim.Decision(action=np.where(go, mecsim.Action.OFFLOAD, mecsim.Action.DROP))
# end
"""
USAGE = "user,a,b\nu,1,2\nv,3,1\nw,1,1\nx,0,5\n"
SWEEP = ("sweep", "source/s.yaml", "--no-plots", "--out", "out")


@pytest.fixture
def expected(cli, tmp_path):
    """Lays the sources out, and returns runs.csv as one job writes it."""
    (tmp_path / "source").mkdir()
    files = {"gated.py": POLICY, "s.yaml": SCENARIO, "usage.csv": USAGE, "table.txt": "weights"}
    for name, text in files.items():
        (tmp_path / "source" / name).write_text(text)
    assert cli(*SWEEP[:-1], "expected", "--jobs", 1).status == 0
    return (tmp_path / "expected" / "runs.csv").read_bytes()


def written():
    return Path("out/runs.csv").read_bytes()


def wait_for(condition):
    limit = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < limit, "gave up waiting"
        time.sleep(0.05)
    return found


def start(stack, *arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    process = stack.enter_context(subprocess.Popen(command, start_new_session=True, **options))
    stack.callback(process.kill)
    return process


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_two_jobs(cli, expected):
    assert cli(*SWEEP, "--jobs", 2).status == 0
    assert written() == expected


def test_any_executor(expected):
    with ThreadPoolExecutor(2) as executor:
        mecsim.sweep("source/s.yaml", executor=executor, out="out", plots=False)
    assert written() == expected


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_an_interrupted_sweep_resumes(cli, expected, tmp_path, how):
    (gate := tmp_path / "gate").touch()
    with ExitStack() as stack:
        options = {"env": os.environ | {"GATE": str(gate)}, "stderr": subprocess.PIPE, "text": True}
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        sweep = start(stack, "mecsim", *SWEEP, "--jobs", 2, **options)
        wait_for(lambda: len(list(tmp_path.glob("gate-held-*"))) == 2)
        wait_for(lambda: len(list(tmp_path.glob("out/.runs/*.jsonl"))) == 9)
        assert "another mecsim command" in cli(*SWEEP, "--resume").err
        if how == "kill":
            sweep.kill()
        else:
            os.killpg(sweep.pid, signal.SIGINT)
            said = sweep.communicate()[1]
            assert sweep.returncode == 130
            assert "--resume" in said
            assert "Traceback" not in said
        workers = [int(path.name.rpartition("-")[2]) for path in tmp_path.glob("gate-held-*")]
        wait_for(lambda: not any(map(is_running, workers)))
    assert "unfinished" in cli("plot", "out").err
    steps = []
    mecsim.run(
        "source/s.yaml", out="out", resume=True, plots=False, progress=lambda *s: steps.append(s)
    )
    assert [done for stage, done, _ in steps if stage == "Running"] == list(range(9, 19))
    assert written() == expected


def test_a_full_disk_loses_nothing(cli, expected, monkeypatch):
    def fill_up(path, text):
        if path.stem == "000005":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_text(path, text)

    write_text = finished_runs.write_text
    with monkeypatch.context() as patch:
        patch.setattr(finished_runs, "write_text", fill_up)
        result = cli(*SWEEP, "--jobs", 1)
    assert result.status == 1
    assert "No space left" in result.err
    assert "--resume" in result.err
    assert len(list(Path("out/.runs").iterdir())) == 5
    assert cli(*SWEEP, "--jobs", 1, "--resume").status == 0
    assert written() == expected


def test_an_input_edited_mid_sweep_does_not_reach_the_runs(expected):
    def edit(stage, done, total):
        if stage == "Running" and done == 1:
            Path("source/table.txt").write_text("others")

    mecsim.sweep("source/s.yaml", jobs=1, out="out", plots=False, progress=edit)
    assert written() == expected


@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [("LIMIT = 1", "LIMIT = 2", True), ("< LIMIT", "<= LIMIT", True), ("# end", "x = 1", False)],
)
def test_resume_notices_what_a_scripts_policy_uses(tmp_path, old, new, refused):
    script, out = tmp_path / "script.py", tmp_path / "out"

    def execute(text):
        script.write_text(text)
        linecache.clearcache()
        policy = runpy.run_path(str(script), run_name="__main__")["Mine"]
        scenario = {"slots": 2, "replications": 1, "policies": [policy]}
        return mecsim.run(scenario, jobs=1, out=out, resume=out.exists(), plots=False)

    execute(SCRIPT)
    if refused:
        with pytest.raises(mecsim.InputError, match="Mine has changed"):
            execute(SCRIPT.replace(old, new))
    else:
        assert len(execute(SCRIPT.replace(old, new)).runs) == 1


def test_a_large_input_file_travels_to_a_worker_elsewhere(expected, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_COPIED_BYTES", 1000)
    Path("source/table.txt").write_text("weights" + " " * 2000)
    job = next(job for job in Plan(mecsim.load("source/s.yaml")).jobs() if job.case.policy.files)
    parcel = transport.pack(job, shared_disk=False)
    Path("source").rename("hidden")
    assert transport.perform_parcel(*parcel).identity == job.identity


def test_a_worker_that_dies_fails_only_its_own_run(cli, expected, monkeypatch):
    single = (*SWEEP, "--set", "replications=1")
    with monkeypatch.context() as patch:
        patch.setenv("DIE", "1")
        result = cli(*single, "--jobs", 2)
    assert result.status == 1
    assert "1 of 6 runs failed" in result.err
    assert "privacy.k=3, policy=Gated" in result.err
    assert cli(*single, "--jobs", 1, "--resume").status == 0
    first = pd.read_csv("expected/runs.csv").query("replication == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("out/runs.csv"), first)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("s.yaml", "slots: 100", "slots: 101", "slots was 100 and is now 101"),
        ("s.yaml", "[2, 3, 4]", "[2, 4]", "sweep.privacy.k was"),
        ("usage.csv", "u,1", "u,2", "usage.csv has changed"),
        ("gated.py", "0.05", "0.06", "gated.py has changed"),
        ("table.txt", "weights", "others", "table.txt has changed"),
    ],
)
def test_resume_refuses_a_change_by_name(cli, expected, file, old, new, said):
    path = Path("source", file)
    path.write_text(path.read_text().replace(old, new))
    result = cli(*SWEEP[:-1], "expected", "--resume")
    assert result.status == 2
    assert said in result.err
    assert Path("expected/runs.csv").read_bytes() == expected


def test_dask_with_no_shared_files_and_a_worker_killed(cli, expected, tmp_path):
    from distributed import Client

    (gate := tmp_path / "gate").touch()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    quiet = {
        "cwd": elsewhere,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"GATE": str(gate)},
    }
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    local += ("--scheduler-file", tmp_path / "scheduler.json")
    with ExitStack() as stack:
        start(stack, "distributed.cli.dask_scheduler", "--port", 0, *local, **quiet)
        for _ in range(2):
            start(
                stack, "distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *local, **quiet
            )
        wait_for((tmp_path / "scheduler.json").exists)
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        sweep = start(stack, "mecsim", *SWEEP, "--trace", "--scheduler", address)
        held = wait_for(lambda: list(tmp_path.glob("gate-held-*")))[0]
        os.kill(int(held.name.rpartition("-")[2]), signal.SIGKILL)
        wait_for(lambda: list(tmp_path.glob("out/.runs/*.jsonl")))
        Path("source").rename("hidden")  # the runs still to come must carry their own inputs
        gate.unlink()
        assert sweep.wait(120) == 0
    assert written() == expected
    assert len(pd.read_parquet("out/trace")) == 18 * 400


def test_a_large_run_is_freed_as_it_ends():
    observers = []

    class Remembered(mecsim.Observer):
        def observe(self, uploads):
            observers.append(weakref.ref(self))

        def result(self):
            return {}

    scenario = {"slots": 1, "replications": 1, "devices": {"count": 20_000}}
    gc.disable()
    try:
        mecsim.run(scenario | {"policies": ["greedy"], "metrics": [Remembered]})
        assert [observer() for observer in observers] == [None]
    finally:
        gc.enable()
