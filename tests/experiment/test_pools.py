"""Workers that are copies of the command, and what a user sees while they compile."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numba
import pytest

import mecsim
from mecsim.engine.devices import queued
from mecsim.experiment.plan import Plan
from mecsim.experiment.running import head_start, pools
from mecsim.model.jit import compiling
from mecsim.report import console

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there is a process copied")

SCENARIO = "slots: 50\nreplications: 2\npolicies: [local, greedy]\n"


def python(script, *arguments):
    """In a process of its own, since one that has run tests has threads."""
    path = os.pathsep.join([str(Path(pools.__file__).parents[3]), "."])
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    options = {"env": os.environ | {"PYTHONPATH": path}, "capture_output": True, "text": True}
    done = subprocess.run(command, timeout=600, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_copies_write_what_one_process_does_even_if_one_dies(cli):
    Path("s.yaml").write_text(SCENARIO)
    script = """
        import os
        from pathlib import Path
        from mecsim.cli import main
        from mecsim.experiment.running import transport

        def dying_once(job, perform=transport.perform):
            if job.index == 1 and not Path("died").exists():
                Path("died").touch()
                os._exit(1)
            return perform(job)

        transport.perform = dying_once  # which only a copy inherits
        main()
    """
    python(script, "run", "s.yaml", "--jobs", "2", "--out", "two")
    assert Path("died").exists()
    assert cli("run", "s.yaml", "--jobs", 1, "--out", "one").status == 0
    one, two = (
        {p.relative_to(out): p.read_bytes() for p in Path(out).rglob("*.*") if p.suffix != ".json"}
        for out in ("one", "two")
    )
    assert one == two and Path("figures/tradeoff.png") in one


def test_only_a_process_with_no_threads_and_none_of_a_users_code_is_copied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text("import mecsim\nclass Own(mecsim.policies.Local): pass")
    script = """
        import threading
        import mecsim
        from mecsim.experiment.running.pools import allow_copies, can_copy

        print(can_copy())
        for policy in ("own.py:Own", "own:Own", "greedy"):
            allow_copies(allowed=True)
            mecsim.load({"policies": [policy]})
            print(can_copy())
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(can_copy())
    """
    assert python(script) == ["False", "False", "False", "True", "False"]


def test_a_loop_that_two_workers_need_is_compiled_once_and_told_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loops.py").write_text(
        "from mecsim.model.jit.arrays import compiled\n@compiled\ndef twice(x): return 2 * x"
    )
    script = """
        import multiprocessing
        from loops import twice
        from mecsim.experiment.running import execution, pools
        from mecsim.model.jit import compiling

        def together(job):
            barrier.wait(60)
            return twice(job)

        barrier = multiprocessing.get_context("fork").Barrier(2)
        execution.pack, execution.perform_parcel = lambda job, shared_disk: (job,), together
        pools.allow_copies(allowed=True)
        with compiling.heard_by(lambda: print("compiling")):
            print(sorted(execution._on_local_pool(iter([1, 2]), 2)))
    """
    assert python(script) == ["compiling", "[(1, 2), (2, 4)]"]


@pytest.mark.parametrize(
    ("policy", "workers", "starts"), [("cover", 2, 1), ("cover", 1, 0), ("baseline", 2, 0)]
)
def test_the_annealer_gets_one_head_start_where_it_helps(monkeypatch, policy, workers, starts):
    monkeypatch.setattr(head_start, "in_background", (started := []).append)
    with head_start.head_start(Plan(mecsim.load({"policies": ["local", policy]})), workers):
        assert not started
        compiling.announce()
        compiling.announce()
    assert len(started) == starts


def test_the_head_start_needs_the_very_loop_that_unison_does(monkeypatch):
    signatures, loop = [], queued.work_slots

    def noted(*arguments):
        signatures.append(tuple(map(numba.typeof, arguments)))
        return loop(*arguments)

    monkeypatch.setattr(queued, "work_slots", noted)
    scenario = mecsim.load({"slots": 20, "replications": 1, "policies": ["local", "unison"]})
    head_start._compile(Plan(scenario), anneals=False, steers=True)
    assert len(signatures) == 1
    mecsim.run(scenario)
    assert len(signatures) > 1 and len(set(signatures)) == 1


def test_a_terminal_is_told_once_why_it_waits(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    console._explain_compiling.cache_clear()
    for _ in range(2):
        with console.progress_bar() as advance:
            advance("Running", 0, 30)
            compiling.announce()
            compiling.announce()
    shown = capsys.readouterr().err
    assert shown.count("only this run waits") == 1 and "compiling loop 2" in shown
    assert not compiling.listeners
    before_note = shown.partition("note: ")[0].rpartition("\x1b[2K")[2]  # since the line was erased
    assert "Running" not in before_note
