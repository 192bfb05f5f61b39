"""When something goes wrong, its cause is shown and nothing is lost."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from recording import SMALL, run

import mecsim
from mecsim import outputs
from mecsim.experiment import plan
from mecsim.report import page
from mecsim.report.figures import breakdowns

BROKEN = """
from dataclasses import dataclass
import mecsim

@dataclass
class Broken(mecsim.Policy):
    level: int = 0

    def decide(self, window):
        raise LookupError("its own error")
"""
SHORT = SMALL | {"slots": 20, "replications": 3}


def test_a_swept_policy_that_always_fails_shows_its_error(cli):
    Path("b.py").write_text(BROKEN)
    Path("s.yaml").write_text(
        "slots: 9\nreplications: 1\npolicies: [greedy, {use: b.py:Broken, sweep: {level: [1, 2]}}]"
    )
    result = cli("run", "s.yaml", "--jobs", 1)
    assert result.status == 1
    assert "LookupError: its own error" in result.err
    assert "IndexError" not in result.err
    assert "with report.html" in result.out


@pytest.mark.parametrize(("module", "name"), [(breakdowns, "outcomes"), (page, "render")])
def test_a_fault_in_drawing_withholds_nothing(tmp_path, monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_: 1 / 0)
    with pytest.warns(mecsim.MecsimWarning, match="division by zero"):
        results = mecsim.run(SHORT | {"policies": ["greedy"], "metrics": []}, out=tmp_path)
    assert len(results.runs) == len(mecsim.read_results(tmp_path).runs) == 3


@pytest.fixture
def stopped(tmp_path):
    """A folder with five of six runs done, and the runs.csv that it should come to."""

    def stop(stage, done, total):
        if (stage, done) == ("Running", 5):
            raise KeyboardInterrupt

    mecsim.run(SHORT, out=tmp_path / "whole", plots=False)
    with pytest.raises(KeyboardInterrupt):
        mecsim.run(SHORT, out=tmp_path / "out", plots=False, progress=stop)
    return tmp_path / "out", (tmp_path / "whole/runs.csv").read_bytes()


def resume(folder, scenario=SHORT):
    """Return how many runs were taken up from the folder."""
    steps = []
    run(base=scenario, out=folder, resume=True, plots=False, progress=lambda *s: steps.append(s))
    return next(done for stage, done, _ in steps if stage == "Running")


def test_damaged_checkpoints_are_run_again(stopped):
    folder, expected = stopped
    damage = (
        lambda text: b"",
        lambda text: text.rpartition(b"\n")[0],
        lambda text: b"\xff\0" + text,
        lambda text: text.replace(b'"tasks": [220]', b'"tasks": [221]'),
    )
    for path, spoil in zip(sorted(folder.glob(".runs/*")), damage, strict=False):
        path.write_bytes(spoil(path.read_bytes()))
    (folder / ".runs/notes.jsonl").write_text("mine")
    assert resume(folder) == 1
    assert (folder / "runs.csv").read_bytes() == expected
    assert (folder / ".runs/notes.jsonl").read_text() == "mine"


@pytest.mark.parametrize(("change", "kept"), [({}, 5), ({"seed": 2}, 0)])
def test_checkpoints_alone_are_taken_up_only_by_their_own_experiment(stopped, change, kept):
    folder, expected = stopped
    for name in ("manifest.json", "scenario.yaml"):
        (folder / name).unlink()
    assert resume(folder, SHORT | change) == kept
    assert ((folder / "runs.csv").read_bytes() == expected) == (not change)


def test_checkpoints_without_checksums_and_a_manifest_without_later_keys_resume(stopped):
    folder, expected = stopped
    for path in folder.glob(".runs/*"):
        heading, *lines = path.read_text().splitlines()
        identity, warnings, names, _ = json.loads(heading)
        tables = [lines[names.index(n)] for n in ("runs", "devices", "types", "series", "shares")]
        path.write_text("\n".join([json.dumps([identity, warnings]), *tables]))
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["columns"], manifest["scenario"]["channel"]["sharing"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert resume(folder) == 5
    assert (folder / "runs.csv").read_bytes() == expected


@pytest.mark.parametrize("out", ["s.yaml/below", "x" * 300, "read-only/new"])
def test_an_unwritable_folder_is_refused_before_any_work(cli, monkeypatch, out):
    def refuse(**_):  # root may write anywhere, so permissions cannot show this
        raise PermissionError(errno.EACCES, "Permission denied")

    if out.startswith("read-only"):
        monkeypatch.setattr(outputs, "TemporaryDirectory", refuse)
    monkeypatch.delattr(plan.Plan, "__init__")
    Path("s.yaml").write_text("slots: 1")
    for arguments in (("run", "s.yaml"), ("sweep", ".")):
        result = cli(*arguments, "--out", out)
        assert (result.status, "Choose another --out" in result.err) == (2, True)
    with pytest.raises(mecsim.InputError, match="Choose another --out"):
        outputs.require_writable([Path(out, "model.json")], False, [])


def test_an_emoji_as_json_writes_it(cli):
    Path("s.json").write_text(json.dumps({"name": "a 😀", "tasks": {"types": {"📷": {}}}}))
    scenario = mecsim.load("s.json")
    assert (scenario.name, list(scenario.tasks.types)) == ("a 😀", ["📷"])
    Path("s.yaml").write_text('slots: 1\nname: "\\ud83d"')
    assert "line 2: a \\u escape here is only half" in cli("validate", "s.yaml").err


@pytest.mark.parametrize("scenario", [{"name": "\ud83d"}, {"tasks": {"\ud83d": 1}}])
def test_half_a_character_from_python_is_named(scenario):
    with pytest.raises(mecsim.InputError, match="half of a character"):
        mecsim.load(scenario)


def test_a_sweep_shows_progress_before_it_checks_its_first_point():
    def stop(*step):
        raise KeyboardInterrupt(step)

    vary = {"seed": range(300), "slots": range(1, 301)}
    with pytest.raises(KeyboardInterrupt, match=r"'Checking', 0, 90000"):
        mecsim.sweep(SMALL, vary, progress=stop)


def test_two_jobs_end_cleanly_where_there_is_no_pgrep(tmp_path):
    (tmp_path / "s.yaml").write_text("slots: 5\nreplications: 2\npolicies: [local]\nmetrics: []")
    code = "import sys; sys.modules['psutil'] = None; from mecsim.cli import main; main()"
    command = [sys.executable, "-c", code, "run", "s.yaml", "--jobs", "2", "--no-plots"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": ""}, capture_output=True, timeout=240
    )
    assert (done.returncode, done.stderr) == (0, b"")
