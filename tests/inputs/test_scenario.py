"""Scenario files as people type them, and the messages for those that are wrong."""

import json
import os

import jsonschema
import numpy as np
import pytest
import yaml
from conftest import ROOT

import mecsim
from mecsim.inputs import documents

SHIPPED = sorted([*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("examples/*.yaml")])
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
ONE_CLASS = "devices: {classes: {a: {count: 5, max_power: 2, arrival_probability: 0.5}}}"
UNLIKE = json.dumps({f"t{size}": {"size": size} for size in range(1, 202)})
FINE = "{min: 1 us, max: 1 ms, step: 1 us}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seed: 1\ndevices:\n  cuont: 5", ["line 3", "devices.cuont", "Did you mean 'count'?"]),
        ("Slots: 5", ["Did you mean 'slots'?"]),
        ("slots: 5\nseed: 1\nslots: 6", ["line 3", "'slots' is repeated from line 1"]),
        ("slot: 1 W", ["slot", "'W' is not a unit of a time"]),
        ("slot:", ["slot", "empty"]),
        ("privacy: {k: 51}", ["privacy.k", "above the number of devices (50)"]),
        ("devices: {count: 3}", ["privacy.k", "above the number of devices (3)"]),
        ("policies: [{use: cover, k: 99}]", ["k = 99"]),
        ("tasks: {deadline: 2000 s}", ["tasks.deadline", "limit of 20,000,000 open tasks"]),
        ("tasks: {arrival_rate: 4000}", ["tasks.arrival_rate", "Shorten slot to 0.25 ms"]),
        ("tasks: {size: {min: 1 kbit}}", ["tasks.size", "{min, max}, {exponential"]),
        ("tasks: {size: {min: 2 kB, max: 1 kB}}", ["tasks.size", "above max"]),
        ("warmup: 20 s", ["warmup", "leaves nothing"]),
        ("devices: {harvest: {power: 1 mW}}", ["devices.harvest", "no battery"]),
        (
            "devices: {battery: {capacity: 1, initial: 2}}",
            ["battery.initial", "above the capacity"],
        ),
        ("tasks: {deadline: {min: 1 ms, max: 0.5 ms}}", ["min", "above max"]),
        ("tasks: {deadline: {min: 1 us, max: 1 ms, step: 1 ns}}", ["limit of 1,000"]),
        ("tasks: {profiles: {file: nowhere.csv}}", ["nowhere.csv: no such file"]),
        ("tasks: {types: {a: {sise: 1}}}", ["tasks.types.a.sise", "Did you mean 'size'?"]),
        ("tasks: {types: {a: {workload: diagnoses}}}", ["Did you mean 'diagnosis'?"]),
        ("tasks: {types: {a: {workload: diagnosis, epsilon: -1}}}", ["a.epsilon", "greater"]),
        ("tasks: {size: 1 kb}", ["ambiguous", "kbit"]),
        ("tasks: {size: 1 KB}", ["ambiguous", "KiB"]),
        ("channel: {bandwidth: 1 mhz}", ["ambiguous", "MHz"]),
        ("devices: {max_power: 1 MW}", ["ambiguous", "mW"]),
        ("slot: 1,5 ms", ["'1,5 ms' is not a time"]),
        ("channel: {mean_gain: -90}", ["negative", "-90 dB"]),
        ("channel: {bandwidth: .nan}", ["channel.bandwidth", "finite"]),
        ("devices: {capacitance: .inf}", ["devices.capacitance", "finite"]),
        ("tasks: {drop_cost: -1 mJ}", ["tasks.drop_cost", "greater than or equal to 0"]),
        ("tasks: {arrival_probability: 1.5}", ["less than or equal to 1"]),
        ("slots: 2.5", ["slots", "integer"]),
        ("slots: true", ["whole number"]),
        ("policies: greedy", ["must be a list"]),
        ("policies: [{pcosa: {strict: true}}]", ["as in {use: pcosa, strict: true}"]),
        ("policies: [{use: local, lazy: true}]", ["policies.local.lazy", "has no options"]),
        ("policies: [{use: greedy, lazy: true}]", ["policies.greedy.lazy", "from: variant"]),
        ("tasks: {types: [a, b]}", ["tasks.types", "must be a mapping"]),
        ("policies: []", ["must not be empty"]),
        ("policies: [gredy]", ["Did you mean 'greedy'?"]),
        ("policies: [greedy, greedy]", ["Give each a label"]),
        ("policies: [{use: pcosa, strikt: true}]", ["policies.pcosa.strikt", "'strict'"]),
        ("policies: [nowhere.py:Mine]", ["no such file"]),
        ("policies: [nowhere:Mine]", ["no module 'nowhere'"]),
        ("policies: [json:JSONDecoder]", ["not a subclass of mecsim.Policy"]),
        ("devices: {count: 5, classes: {a: {count: 6}}}", ["add up to 6"]),
        ("devices: {frequency_levels: [1 GHz, 3 GHz]}", ["above max_frequency"]),
        ("devices: {count: 1000000}", ["limit of 5,000,000"]),
        ("devices: {count: 1000}\ntasks: {types: 1000}", ["sequence observer's limit"]),
        ("events: [{at: 1, set: {slots: 5}}]", ["cannot change during a run"]),
        ("events: [{at: 1, set: {edge.cores: 5}}]", ["no edge section"]),
        ("seed: 1\nevents: [{at: 1, set: {channel.mean_gian: 1}}]", ["line 2", "'mean_gain'"]),
        ("devices: {distance: 9}\nsweep: {channel.mean_gain: [1]}", ["does nothing"]),
        ("sweep: {channel.path_loss_exponent: [3]}", ["no device has a distance"]),
        ("events: [{at: 1, set: {channel.reference_gain: 1}}]", ["no device has a distance"]),
        (f"{ONE_CLASS}\nsweep: {{devices.max_power: [1]}}", ["every class has its own"]),
        (f"{ONE_CLASS}\nsweep: {{tasks.arrival_probability: [1]}}", ["every class has its own"]),
        ("tasks: {types: {a: {size: 5}}}\nsweep: {tasks.size: [1]}", ["every type has its own"]),
        ("policies: [{use: cover, k: 2}]\nsweep: {privacy.k: [3]}", ["every policy has its own"]),
        ("sweep: {policies.pcosa.use: [cover]}", ["would rename"]),
        ("sweep: {policies.pcosa.label: [a]}", ["would rename"]),
        ("sweep: {policies.greedy: [local]}", ["would rename"]),
        ("sweep: {privacy.k: [2], privacy: [{k: 3}]}", ["privacy is swept too"]),
        (
            "policies: [{use: cover, sweep: {k: [2]}}]\nsweep: {policies.cover.k: [3]}",
            ["swept too"],
        ),
        ("tasks: {profiles: {file: ''}}", ["tasks.profiles.file", "at least 1 character"]),
        (f"policies: [cover]\ntasks: {{types: {UNLIKE}, deadline: {FINE}}}", ["cover's limit"]),
        ("seed: 1\nsweep: {privacy.k: [2, 60]}", ["line 2", "at the point privacy.k=60"]),
        ("sweep: {privacy.kk: [2]}", ["Did you mean 'k'?"]),
        ("sweep: {slot: [1 ms, 1000 us]}", ["comes twice"]),
        ("sweep: {seed: 3}", ["must be a list"]),
        ("sweep: {seed: {from: 1, to: 1e9, step: 1}}", ["limit of 100,000"]),
        ("sweep: {seed: &r {from: 1, to: 999, step: 1}, slots: *r}", ["limit of 100,000"]),
        ("figures: [{x: policy, y: enrgy_per_task_j}]", ["'energy_per_task_j'"]),
        ("seed: !!python/object/apply:os.getpid []", ["tags are not supported"]),
        ("devices:\n\tcount: 5", ["line 2", "tab"]),
        ("seed: " + "[" * 5000, ["nested deeper"]),
        (BOMB, ["aliases expand"]),
        ("a: &a [*a]", ["aliases expand"]),
        ("# " + "x" * 1_100_000, ["limit of 1 MB"]),
        ("", ["empty"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, text, said):
    (tmp_path / "s.yaml").write_text(text + "\n")
    result = cli("run", "s.yaml")
    assert result.status == 2
    assert result.err.startswith("error: s.yaml")
    assert result.err.count("error:") == 1
    for words in said:
        assert words in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["s.yaml"]


def test_a_missing_scenario_and_a_bad_setting(cli, tmp_path):
    (tmp_path / "k5.yaml").write_text("seed: 1\n")
    assert "Did you mean 'k5.yaml'?" in cli("run", "k6.yaml").err
    assert "KEY=VALUE" in cli("run", "k5.yaml", "--set", "slots").err
    assert "has no value" in cli("run", "k5.yaml", "--set", "tasks.profiles.file=").err
    assert "as overridden: slots" in cli("validate", "k5.yaml", "--set", "slots=-1").err
    assert "'pcosa'" in cli("validate", "k5.yaml", "--set", "policies.pcsa.k=2").err
    assert "both --set" in cli("sweep", "k5.yaml", "--set", "seed=1", "--vary", "seed=2,3").err
    assert "nothing to sweep" in cli("sweep", "k5.yaml").err
    assert "10 runs" in cli("validate", "k5.yaml").out


@pytest.mark.parametrize(
    ("key", "typed", "si"),
    [
        ("devices.capacitance", "1e-28", 1e-28),
        ("devices.max_frequency", "2GHz", 2e9),
        ("devices.max_frequency", "1.5 ghz", 1.5e9),
        ("devices.max_power", "30 dBm", 1),
        ("devices.max_power", "200 mW", 0.2),
        ("tasks.size", "1 kB", 8000),
        ("tasks.size", "1 kbit", 1000),
        ("tasks.size", "1 KiB", 8192),
        ("tasks.arrival_probability", "50%", 0.5),
        ("channel.noise_density", "-174 dBm/Hz", 10**-20.4),
        ("channel.mean_gain", "−90\u00a0dB", 1e-9),
        ("edge.queue_margin", "500 us", 5e-4),
        ("edge.queue_margin", "500 µs", 5e-4),
        ("edge.queue_margin", "500 μs", 5e-4),
        ("edge.queue_margin", ".5e-3", 5e-4),
    ],
)
def test_units(tmp_path, key, typed, si):
    section, name = key.split(".")
    (tmp_path / "s.yaml").write_text(f"{section}:\n  {name}: {typed}\n", encoding="utf-8")
    value = getattr(getattr(mecsim.load(tmp_path / "s.yaml"), section), name)
    assert value == pytest.approx(si, rel=1e-12, abs=0)


def test_k5_holds_the_defaults_and_scenarios_are_frozen():
    k5 = mecsim.load(ROOT / "scenarios" / "k5.yaml")
    spelt_out = {"devices.count": 50, "tasks.drop_cost": 4e-3, "tasks.profiles.dirichlet": 1}
    assert mecsim.load({"name": "k5", "policies": k5.policies}, spelt_out) == k5
    with pytest.raises(ValueError, match="frozen"):
        k5.privacy.k = 2


def test_overrides_reach_into_defaults_and_leave_the_source_alone():
    source = {"sweep": {"privacy.k": [2, 3]}}
    overrides = {"tasks.deadline.max": "0.5 ms", "policies.pcosa.k": np.int64(2), "privacy.k": 4}
    scenario = mecsim.load(source, overrides)
    assert scenario.tasks.deadline.count == 50
    assert (scenario.policies[1].k, scenario.privacy.k, scenario.sweep) == (2, 4, {})
    assert source == {"sweep": {"privacy.k": [2, 3]}}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "devices: {distance: 20 m}\nchannel: {mean_gain: -120 dB}",
            "mean_gain: this does nothing",
        ),
        ("channel: {path_loss_exponent: 2}", "no device has a distance"),
        ("channel: {mean_gain: 90 dB}", "minus sign"),
        ("sweep: {tasks.size: [1, 2, 4 kbit]}", "only the last value has a unit"),
        ("sweep: {edge.queue_margin: [0, 0.1 ms]}", None),
    ],
)
def test_a_likely_slip_gets_a_warning(cli, tmp_path, text, said):
    (tmp_path / "s.yaml").write_text(text)
    result = cli("validate", "s.yaml")
    assert result.status == 0
    assert said in result.err if said else not result.err


def test_a_files_name_need_not_be_utf8(tmp_path):
    (path := tmp_path / os.fsdecode(b"\xe9tude.yaml")).write_text("seed: 1")
    assert mecsim.load(path).name == "\ufffdtude"


def test_an_override_that_does_nothing_gets_a_warning(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("devices: {distance: 50 m}\n")
    said = cli("validate", "s.yaml", "--set", "channel.mean_gain=-100 dB")
    assert (said.status, "channel.mean_gain: this does nothing" in said.err) == (0, True)
    assert not cli("validate", "s.yaml", "--set", "channel.reference_gain=-50 dB").err


@pytest.mark.parametrize(
    ("deadline", "count"), [("1 ms", 100), ({"min": "1 ms", "max": "1 ms", "step": "0.1 ms"}, 6)]
)
def test_one_end_of_a_single_value_can_be_moved(deadline, count):
    single = mecsim.load({"tasks": {"deadline": deadline}})
    span = mecsim.load(single, {"tasks.deadline.min": "0.5 ms"}).tasks.deadline
    assert (span.min, span.max, span.count) == (5e-4, 1e-3, count)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_stay_as_typed(tmp_path, encoding):
    text = "name: 007\r\ntasks:\r\n  types: {no: , 1e3: , Raë: , 视频: {<<: {size: 5}}}\r\n"
    (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
    scenario = mecsim.load(tmp_path / "s.yaml")
    assert (scenario.name, *scenario.tasks.types) == ("007", "no", "1e3", "Raë", "视频")
    assert scenario.tasks.types["视频"].size == 5


def test_documents_survive_being_written():
    texts = ["1e3", "007", "null", "", "true", "no", "a: b", "=1+1", "x\ny", "a\u00a0b", "1_0", "-"]
    document = {"texts": texts, "numbers": [1e-28, 2e9, -3, 1e22], "007": {"none": None}}
    assert documents.parse(documents.dump(document), "dumped")[0] == document


def test_the_schema_accepts_shipped_scenarios_and_refuses_a_misspelling(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").out))
    validator.check_schema(validator.schema)
    for path in SHIPPED:
        validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))
    for wrong in ({"devices": {"cuont": 5}}, {"slots": 0}, {"tasks": {"types": {"a": {"x": 1}}}}):
        assert not validator.is_valid(wrong)
