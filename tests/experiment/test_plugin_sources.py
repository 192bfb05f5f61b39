"""Plug-ins that are objects, that import the files beside them, and that declare columns."""

import json
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recording import SMALL, run

import mecsim
from mecsim.model.plugins.column import Column

SHORT = {"slots": 40, "replications": 2}


@dataclass
class Capped(mecsim.Policy):
    limit: mecsim.Joules
    label: str = "a field that an entry has too"

    def __post_init__(self):
        self.doubled = 2 * self.limit

    def setup(self, context):
        self.history.append("setup")
        assert self.history == ["trained", "setup"]

    def decide(self, window):
        cheap = 2 * window.offload_energy < self.doubled
        return mecsim.Decision(action=np.where(cheap, mecsim.Action.OFFLOAD, mecsim.Action.DROP))


class Dearest(mecsim.Metric):
    columns = {"most": Column("Dearest task", "J", short="top"), "tasks": Column("Seen")}  # noqa: RUF012

    def __init__(self, most=0):
        self.most = most

    def observe(self, outcomes):
        self.most = max(self.most, outcomes.energy.max())

    def result(self):
        return {"most": self.most, "tasks": 1}


@dataclass
class Sized(mecsim.Workload):
    bits: int

    def measure(self, rng):
        cost = mecsim.CostRecord(local_cycles=1e6, upload_bits=self.bits)
        return mecsim.Measurement(cost, {"bits": self.bits})


def trained(limit):
    policy = Capped(limit)
    policy.history = ["trained"]
    return policy


def test_each_run_gets_its_own_copy_of_an_instance(tmp_path):
    policy = trained(1e-6)
    settings = SHORT | {"policies": [policy], "metrics": [Dearest(1e-9)]}
    settings |= {"tasks.types": {"t": {"workload": Sized(900)}}}
    settings |= {"sweep": {"policies.Capped.limit": ["1 uJ", "3 uJ"], "tasks.types.t.bits": [800]}}
    runs = run(settings).runs
    assert policy.history == ["trained"]
    assert (runs["most"] / runs["policies.Capped.limit"]).between(0.7, 1).all()
    assert set(runs["type.t.bits"]) == {800}
    pd.testing.assert_frame_equal(run(settings, jobs=2, out=tmp_path, plots=False).runs, runs)
    with pytest.raises(mecsim.InputError, match="an instance of Capped"):
        mecsim.run(tmp_path / "scenario.yaml")


def test_a_built_in_instance_is_its_entry_and_is_written_as_one(tmp_path):
    entry = run(SHORT | {"policies": [{"use": "pcosa", "label": "Pcosa", "strict": True}]}).runs
    run(SHORT | {"policies": [mecsim.policies.Pcosa(strict=True)]}, out=tmp_path, plots=False)
    pd.testing.assert_frame_equal(mecsim.read_results(tmp_path).runs, entry)
    pd.testing.assert_frame_equal(run(base=tmp_path / "scenario.yaml").runs, entry)


def test_a_built_in_class_is_stored_and_found_under_its_released_name(tmp_path):
    stored = run(SHORT | {"policies": [mecsim.policies.Greedy]}, out=tmp_path, plots=False)
    assert "mecsim.policies.simple:Greedy" in (tmp_path / "scenario.yaml").read_text("utf-8")
    pd.testing.assert_frame_equal(run(base=tmp_path / "scenario.yaml").runs, stored.runs)


def test_resume_notices_an_instances_state(tmp_path):
    def resume(policy):
        return run(SHORT | {"policies": [policy]}, out=tmp_path, resume=True, plots=False)

    resume(trained(1e-6))
    assert len(resume(trained(1e-6)).runs) == 2
    with pytest.raises(mecsim.InputError, match=r"\(Capped\) has changed"):
        resume(trained(2e-6))


def test_an_instance_that_cannot_work_is_refused_with_the_reason():
    locked = trained(1)
    locked.lock = threading.Lock()
    for settings, said in (
        ({"policies": [locked]}, "deepcopy failed"),
        ({"policies": [Dearest()]}, "not a subclass of mecsim.Policy"),
        ({"metrics": [{"use": Dearest(), "most": 1}]}, "only if it is a dataclass"),
        ({"policies": [{"use": trained(1), "limt": 1}]}, "Did you mean 'limit'"),
    ):
        with pytest.raises(mecsim.InputError, match=said):
            mecsim.load(SMALL, settings)


MINE = """
import random
import mecsim
import helpers

class Mine(mecsim.Metric):
    def observe(self, outcomes):
        pass

    def result(self):
        from parts.deep import twice
        assert random.random() < 1
        return {"value": twice(helpers.value())}
"""


@pytest.fixture
def two_folders(cli):
    for folder, value in (("a", 1), ("b", 10)):
        files = {
            "mine.py": MINE,
            "helpers.py": f"def value():\n    return {value} / 1\n",
            "parts/deep.py": "from . import factor\ntwice = lambda x: factor.TWO * x\n",
            "parts/factor.py": "TWO = 2\n",
            "random.py": "raise SystemExit('this is not the random module')",
            "unused.py": "",
        }
        for name, text in files.items():
            Path("source", folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path("source", folder, name).write_text(text)
    Path("source/s.yaml").write_text(
        "slots: 5\nreplications: 2\npolicies: [local]\n"
        "metrics: [a/mine.py:Mine, {use: b/mine.py:Mine, label: b}]"
    )
    return lambda path, *more: cli("run", path, "--no-plots", *more)


def test_the_files_beside_a_plugin_reach_workers_and_stay_with_the_results(two_folders):
    assert two_folders("source/s.yaml", "--jobs", 2, "--out", "out").status == 0
    shutil.rmtree("source")
    assert two_folders("out/scenario.yaml", "--jobs", 1, "--out", "again").status == 0
    for folder in ("out", "again"):
        assert (
            pd.read_csv(f"{folder}/runs.csv")[["value", "b.value"]].values.tolist() == [[2, 20]] * 2
        )
    kept = {path.name for path in Path("out/inputs").rglob("*.py")}
    assert kept == {"mine.py", "helpers.py", "deep.py", "factor.py"}


def test_an_edit_to_an_imported_file_is_noticed_and_its_error_is_shown(two_folders):
    two_folders("source/s.yaml", "--jobs", 1, "--out", "out")
    Path("source/b/helpers.py").write_text("def value():\n    return 10 / 0\n")
    refused = two_folders("source/s.yaml", "--resume", "--out", "out").err
    assert "helpers.py (imported by b/mine.py) has changed" in refused
    assert "return 10 / 0" in two_folders("source/s.yaml", "--jobs", 1).err
    Path("source/b/helpers.py").write_text("import not_installed")
    shown = two_folders("source/s.yaml", "--jobs", 1).err
    assert 'helpers.py", line 1' in shown
    assert "importlib" not in shown
    assert "scripts.py" not in shown


def test_a_metrics_declarations_stay_with_the_results(tmp_path):
    run(SHORT | {"metrics": [Dearest], "policies": ["greedy"]}, out=tmp_path, plots=False)
    assert "most" in json.loads((tmp_path / "manifest.json").read_text())["columns"]
    results = mecsim.read_results(tmp_path)
    assert results.glossary.scale("most", results.runs["most"]).label == "Dearest task (µJ)"
    assert results.glossary["Dearest.tasks"].title == "Dearest: Seen"
    assert results.glossary["tasks"].title == "Tasks"


def test_a_table_with_no_rows_is_not_written_and_reads_as_empty(tmp_path):
    in_memory = run(SHORT | {"policies": ["greedy"]})
    saved = run(SHORT | {"policies": ["greedy"]}, out=tmp_path, plots=False)
    assert (tmp_path / "shares.csv").exists()
    assert not (tmp_path / "arrays.csv").exists()
    assert saved.arrays.empty
    pd.testing.assert_frame_equal(saved.arrays, in_memory.arrays)
