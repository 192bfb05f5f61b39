"""Users' own policies, metrics and workloads."""

import runpy
import subprocess
import sys
from dataclasses import dataclass

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import record, run

import mecsim
from mecsim import Action, Decision, Outcome

PLUGINS = """
from dataclasses import dataclass
import numpy as np
import mecsim
from mecsim import Action, Decision

@dataclass
class Thrifty(mecsim.Policy):
    budget: "mecsim.Joules" = 1e-6

    def decide(self, window):
        if self.budget == 0:
            raise ArithmeticError("no " + "budget")
        cheap = window.offload_energy < self.budget
        return Decision(action=np.where(cheap, Action.OFFLOAD, Action.DROP))

class Dearest(mecsim.Metric):
    most = 0
    def observe(self, outcomes):
        self.most = max(self.most, outcomes.energy.max())
    def result(self):
        return {"dearest_j": self.most}

class Tiny(mecsim.Workload):
    def __init__(self, bits: mecsim.Bits):
        self.bits = bits
    def measure(self, rng):
        cost = mecsim.CostRecord(local_cycles=None, upload_bits=self.bits)
        return mecsim.Measurement(cost, {"bits": self.bits})
"""
EXPERIMENT = """
scenario = {
    "slots": 50, "replications": 1, "policies": [Thrifty], "metrics": [Dearest],
    "tasks": {"types": {"t": {"workload": Tiny, "bits": "125 B"}}},
}
results = mecsim.sweep(scenario, {"policies.Thrifty.budget": ["1 uJ", "5 uJ"]}, jobs=2)
assert list(results.runs["type.t.bits"]) == [1000, 1000]
assert (results.runs["dearest_j"] / results.runs["policies.Thrifty.budget"]).between(0.9, 1).all()
try:
    mecsim.sweep(scenario, {"policies.Thrifty.budget": [0, 1]}, jobs=2)
except mecsim.RunsFailed as error:
    print(error)
results
"""
USERS_LINE = 'raise ArithmeticError("no " + "budget")'


def test_from_a_file_with_the_users_own_traceback(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "s.yaml").write_text(
        "slots: 50\nreplications: 1\nmetrics: [mine.py:Dearest]\n"
        "tasks: {types: {t: {workload: mine.py:Tiny, bits: 100}}}\n"
        "policies: [{use: mine.py:Thrifty, sweep: {budget: [1 uJ, 0, 2 uJ]}}]\n"
    )
    result = cli("sweep", "s.yaml", "--jobs", 2, "--no-plots")
    assert result.status == 1
    assert "1 of 3 runs failed" in result.err
    assert "At policies.Thrifty.budget=0.0, policy=Thrifty, replication=0" in result.err
    assert 'mine.py", line 13, in decide' in result.err
    assert USERS_LINE in result.err
    assert "simulation.py" not in result.err
    assert "dearest" in result.out
    assert list(mecsim.read_results("results/s").runs["policies.Thrifty.budget"]) == [1e-6, 2e-6]
    assert (
        "not a unit of an energy"
        in cli("run", "s.yaml", "--set", "policies.Thrifty.budget=1 s").err
    )
    assert (
        "Did you mean 'Thrifty'?" in cli("run", "s.yaml", "--set", "policies=[mine.py:Thrift]").err
    )


def test_from_a_module(tmp_path, monkeypatch):
    (tmp_path / "installed_plugins.py").write_text(PLUGINS)
    monkeypatch.syspath_prepend(tmp_path)
    assert record({"use": "installed_plugins:Thrifty", "budget": "1 nJ"}).row.drop_rate == 1


def test_from_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(PLUGINS + EXPERIMENT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert USERS_LINE in done.stdout


def test_from_a_jupyter_kernel(tmp_path):
    cells = [PLUGINS, EXPERIMENT, "mecsim.plot.metric(results);"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    *printed, shown = notebook.cells[1].outputs
    assert USERS_LINE in "".join(output.text for output in printed)
    assert "<td>5 µJ</td>" in shown.data["text/html"]
    assert "image/png" in notebook.cells[2].outputs[-1].data


@pytest.mark.parametrize(("code", "said"), [("x = 1 / 0", "line 1"), ("def f(:", "SyntaxError")])
def test_a_file_that_cannot_be_run(cli, tmp_path, code, said):
    (tmp_path / "broken.py").write_text(code)
    (tmp_path / "s.yaml").write_text("policies: [broken.py:Mine]")
    result = cli("run", "s.yaml")
    assert result.status == 1
    assert said in result.err
    assert "plugins.py" not in result.err


def only_at_device_3(value, elsewhere):
    return np.where(np.arange(11) == 3, value, elsewhere)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"action": only_at_device_3(Action.LOCAL, Action.DROP)}, "device 3: .*computed in .* s"),
        (
            {"action": only_at_device_3(Action.OFFLOAD, 2), "duration": 1e-9},
            "3: .*in 1e-09 s, with a deadline of",
        ),
        ({"action": only_at_device_3(256, np.int64(2))}, "device 3: the action must be"),
        ({"action": only_at_device_3(-1, Action.DROP)}, "device 3: the action must be"),
        ({"action": Action.OFFLOAD, "fake": only_at_device_3(0, -1)}, "3: .*at most one upload"),
        ({"action": Action.DROP, "fake": only_at_device_3(1, -1)}, "3: that fake is impossible"),
        ({"action": Action.DROP, "fake": only_at_device_3(65536, -1)}, "3: a fake's type"),
        (
            {"action": Action.OFFLOAD, "duration": only_at_device_3(1, 3e-4)},
            "3: the duration .*deadline of .* s, not 1",
        ),
        (
            {"action": Action.OFFLOAD, "duration": only_at_device_3(0, 3e-4)},
            "3: the duration must be above",
        ),
        (
            {"action": Action.DROP, "power": only_at_device_3(2, 1)},
            "3: the power .*at most 1, not 2",
        ),
        ({"action": Action.DROP, "frequency": only_at_device_3(-1, 0)}, "3: the frequency"),
        ({"action": Action.DROP, "band": only_at_device_3(1, np.nan)}, "3: .*sharing: active"),
        ({"action": Action.OFFLOAD, "share": only_at_device_3(1.5, 1)}, "3: the share"),
        ({"action": Action.OFFLOAD, "delay": only_at_device_3(0.5, 0)}, "3: delay must be a whole"),
        ({"action": Action.OFFLOAD, "delay": only_at_device_3(1, 0)}, "3: .*cannot be offloaded"),
        ({"action": Action.OFFLOAD, "padded_size": only_at_device_3(1, 1e9)}, "3: .*own size"),
        ({"action": Action.OFFLOAD, "node": only_at_device_3(1, 0)}, "3: the node .*at most 0"),
        ({"action": np.zeros(11)}, "must hold integers"),
        ({"action": np.zeros(4, int)}, "broadcast"),
    ],
)
def test_an_impossible_decision_names_the_policy_slot_and_device(fields, said):
    class Rash(mecsim.Policy):
        def decide(self, window):
            return Decision(**fields) if window.start == 7 else Decision(action=Action.DROP)

    types = {"small": {"size": 100, "cycles_per_bit": 1e4}, "huge": {"size": 1e6, "weight": 1e-9}}
    with pytest.raises(mecsim.RunsFailed, match=f"policy 'Rash', slot 7.*{said}"):
        record(Rash, {"tasks.deadline": "0.3 ms", "tasks.types": types})


def test_a_new_rule_gets_one_read_only_slot_and_sees_the_last():
    windows = []

    class Curious(mecsim.policies.Pcosa):
        def decide(self, window):
            previous = window.previous
            windows.append((window.shape, None if previous is None else previous.energy[0]))
            with pytest.raises(ValueError, match="read-only"):
                window.offload_energy[0] = 0
            return super().decide(window)

    seen = record(Curious, {"window": 8})
    shapes, previous = zip(*windows, strict=True)
    assert set(shapes) == {(1, 11)}
    assert previous[0] is None
    np.testing.assert_array_equal(previous[1:], seen.energy[:-1])
    np.testing.assert_array_equal(seen.energy, record("pcosa").energy)


def test_a_shorter_duration_is_priced():
    class Hasty(mecsim.Policy):
        def decide(self, window):
            return Decision(action=Action.LOCAL, duration=window.deadline / 2)

    row = record(Hasty, {"tasks.deadline": "1 ms"}).row
    assert (row.energy_per_task_j, row.latency_mean_s) == pytest.approx((4e-4, 5e-4))


def test_a_metric_keeps_a_name_that_the_engine_took_later():
    class Fair(mecsim.Metric):
        def observe(self, outcomes):
            pass

        def result(self):
            return {"fairness": 7}

    row = run({"metrics": [Fair, {"use": Fair, "label": "b"}], "policies": ["local"]}).runs.iloc[0]
    assert row["fairness"] == row["b.fairness"] == 7 > row["mecsim.fairness"] > 0.9


def test_an_observer_is_shown_only_uploads():
    shown = []

    class Counting(mecsim.Observer):
        def observe(self, uploads):
            shown.append(uploads)

        def result(self):
            return {"tasks": sum((uploads.type >= 0).sum() for uploads in shown)}

    row = run({"metrics": [Counting], "policies": ["pcosa"]}).runs.iloc[0]
    assert {name for name in dir(shown[0]) if name[0] != "_"} == {
        *("start", "stop", "slot", "pseudonym", "as_list"),
        *("type", "length", "bits", "first", "node"),
    }
    assert row["Counting.tasks"] == pytest.approx(row.tasks * (row.offload_rate + row.fake_rate))


@pytest.mark.parametrize(("random", "measurements"), [(False, 2), (True, 6)])
def test_a_workload_runs_once_for_each_setting(random, measurements):
    calls = []

    @dataclass
    class Counted(mecsim.Workload):
        bits: int = 10

        def measure(self, rng):
            calls.append(self.bits)
            cost = mecsim.CostRecord(local_cycles=1e6, upload_bits=self.bits, deadline=1e-4)
            return mecsim.Measurement(cost, {"draw": rng.random()})

    Counted.random = random
    sweep = {"tasks.types.t.bits": [10, 20], "privacy.k": [2, 3], "channel.bandwidth": [1e6, 2e6]}
    settings = {"tasks.types": {"t": {"workload": Counted}}, "replications": 3, "slots": 5}
    runs = run(settings | {"sweep": sweep}).runs
    assert len(calls) == measurements
    assert runs["type.t.draw"].nunique() == measurements // 2
    assert runs["latency_p99_s"].eq(1e-4).all()


def test_the_split_inference_example():
    example = runpy.run_path(ROOT / "examples" / "split_inference.py")
    plain = sum(stage.multiply_adds for stage in example["stages"](224, 1000, attention=False))
    assert plain == pytest.approx(4.1e9, rel=0.01)
    cost = example["SplitInference"](cut="layer2").measure(None).cost
    assert cost.upload_bits == 256 * 64 * 64 * 8
    assert cost.prepare_cycles + cost.edge_cycles == pytest.approx(cost.local_cycles)


def test_the_virtual_queues_example_keeps_groups_and_meets_its_constraint():
    path = ROOT / "examples" / "virtual_queues.py"
    assert len(path.read_text().splitlines()) < 50
    seen, pcosa = record(f"{path}:VirtualQueues", {"slots": 4000}), record("pcosa")
    groups = seen.results.devices["group"]
    pd.testing.assert_series_equal(groups, pcosa.results.devices["group"])
    target = pd.DataFrame(seen.context.profiles).groupby(groups).transform("mean").to_numpy()
    counts = np.array([np.bincount(column + 1, minlength=11)[1:] for column in seen.upload.T])
    assert (seen.context.profiles - target).max() > 0.1
    assert (counts / counts.sum(axis=1, keepdims=True) - target).max() < 0.03
    assert np.mean(seen.outcome == Outcome.DROP) < 0.085


def test_every_public_name_resolves_and_the_command_starts_light():
    assert all(getattr(mecsim, name) is not None for name in mecsim.__all__)
    check = "import sys, mecsim.cli; sys.exit('numpy' in sys.modules or 'pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_run_cannot_pass_state_to_the_next_through_its_options():
    @dataclass
    class Hoarder(mecsim.policies.Greedy):
        memory: dict

        def setup(self, context):
            assert self.memory == {"seen": []}
            self.memory["seen"].append(1)

    policy = {"use": Hoarder, "memory": {"seen": []}}
    assert len(run({"policies": [policy], "replications": 3}, jobs=1).runs) == 3


@pytest.mark.parametrize("hint", [np.ndarray, np.typing.NDArray[np.float64]])
def test_an_option_can_be_an_array(hint):
    @dataclass
    class Weighted(mecsim.policies.Greedy):
        weights: hint

        def setup(self, context):
            assert self.weights.shape == (2,)

    policy = {"use": Weighted, "sweep": {"weights": [np.array([0.5, 1]), [2, 3]]}}
    column = run({"policies": [policy]}, jobs=1).runs["policies.Weighted.weights"]
    assert list(column) == ["[0.5, 1.0]", "[2, 3]"]


@pytest.mark.parametrize("task_type", [-1, 10])
def test_the_context_prices_only_types_that_exist(task_type):
    context, some = record("greedy", {"slots": 1}).context, np.ones(1)
    with pytest.raises(IndexError, match="0 to 9"):
        context.price_local(0, task_type, some)
    with pytest.raises(IndexError, match="0 to 9"):
        context.price_offload(0, task_type, some, some)


class Free(mecsim.Workload):
    def __init__(self, due: float | None = None):
        self.due = due

    def measure(self, rng):
        cost = mecsim.CostRecord(local_cycles=0, upload_bits=100, deadline=self.due)
        return mecsim.Measurement(cost, {})


@pytest.mark.parametrize("policy", ["fastest", "greedy", "baseline", "random", "pcosa", "cover"])
def test_a_task_may_take_no_work(policy):
    row = record(policy, {"tasks.types": {"free": {"workload": Free}}}).row
    assert row.drop_rate == 0
    assert np.isfinite(row.energy_per_task_j)


def test_a_workload_sets_its_deadline_within_the_limit():
    def with_due(due):
        return {"slot": "0.1 ms", "tasks.types": {"free": {"workload": Free, "due": due}}}

    assert (record("local", with_due(1e-4)).deadline == 1e-4).all()
    assert (record("local", with_due(2e-4)).deadline == 2e-4).all()
    with pytest.raises(mecsim.InputError, match="open tasks"):
        run(with_due(1e4))


def test_a_default_may_have_a_unit():
    @dataclass
    class Capped(mecsim.policies.Greedy):
        limit: mecsim.Joules = "10 uJ"

        def setup(self, context):
            assert self.limit == pytest.approx(1e-5)

    assert len(run({"policies": [Capped]}).runs) == 1


def test_an_option_that_hides_a_privacy_value_gets_a_warning():
    @dataclass
    class Own(mecsim.policies.Greedy):
        k: int = 2

    assert "its option k is 2" in run({"policies": [Own]}).warnings[0]
    assert not run({"policies": [{"use": Own, "k": 4}]}).warnings
