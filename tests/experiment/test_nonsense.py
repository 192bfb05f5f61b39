"""Scenarios that would run, and give an answer that means nothing."""

import json
from pathlib import Path

import pytest
from conftest import ROOT
from recording import run

from mecsim.experiment.plan import Plan
from mecsim.inputs.loading import load

FAR = "devices: {classes: {near: {count: 5}, far: {count: 5, distance: 9 km}}}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tasks: {size: 1 MB}", ["line 2: tasks.size", "all are dropped", "8 kbit meant"]),
        ("channel: {bandwidth: 20}", ["channel.bandwidth", "shows no privacy", "20 MHz meant"]),
        ("devices: {distance: 5000 m}", ["devices.distance", "shows no privacy", "50 m meant"]),
        ("devices: {max_frequency: 2.4}", ["devices.max_frequency", "2.4 GHz meant"]),
        ("edge: {frequency: 10}", ["edge.frequency", "10 GHz"]),
        ("edge: {queue_margin: 5}", ["edge.queue_margin is 5 s"]),
        ("channel: {noise_density: 174 dBm/Hz}", ["noise_density", "-174 dBm/Hz meant"]),
        ("channel: {reference_gain: 40 dB}\ndevices: {distance: 30}", ["reference_gain", "minus"]),
        ("channel: {mean_gain: 90 dB}", ["channel.mean_gain", "minus sign"]),
        ("events: [{at: 500, set: {channel.bandwidth: 2 MHz}}]", ["events.0.at", "after the end"]),
        ("edge:", ["line 2: edge: nothing follows"]),
        ("devices:\n  distance:", ["line 3: devices.distance: nothing follows"]),
        (FAR, ["devices.classes.far.distance", "of class far"]),
        ("tasks: {types: {a: , b: {size: 2 MB}}}", ["tasks.types.b.size", "of type b"]),
        ("tasks: {cycles_per_bit: 1e9}", ["tasks.cycles_per_bit"]),
        ("tasks: {deadline: 1 us}", ["tasks.deadline", "1 ms"]),
        ("tasks: {arrival_probability: 0}", ["arrival_probability", "no task ever arrives"]),
        ("channel: {bandwidth: 2}\ndevices: {max_frequency: 3}", ["2 MHz meant", "3 GHz meant"]),
        ("sweep: {channel.bandwidth: [1 MHz, 2, 3 MHz]}", ["line 2", "2 MHz meant"]),
    ],
)
def test_validate_names_the_key_and_the_likely_meaning(cli, text, said):
    Path("s.yaml").write_text(f"slots: 100\n{text}\n")
    result = cli("validate", "s.yaml")
    assert result.status == 0
    assert result.err.count("warning:") == 1
    assert [words for words in said if words not in result.err] == [], result.err


@pytest.mark.parametrize(
    "text",
    [
        "edge: null",
        "edge: {}",
        "sweep: {tasks.size: [1 kbit, 30 kbit]}",  # up to the edge of what is possible
        "tasks: {types: {a: , b: {local: false}}}",
        "tasks: {cycles_per_bit: 20000}",  # too heavy for the device, which is why one offloads
        "slot: 2 s\ntasks: {size: 1 Mbit, deadline: 2 s}",
        "channel: {mean_gain: -130 dB}",
    ],
)
def test_an_unusual_scenario_that_makes_sense_gets_no_warning(cli, text):
    Path("s.yaml").write_text(text)
    assert cli("validate", "s.yaml").err == ""


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("examples/*.yaml")],
    ids=lambda path: path.stem,
)
def test_no_shipped_scenario_gets_a_warning(path):
    plan = Plan(load(path, {"replications": 1}))
    plan.prepare()
    # These take a policy past what it plans for, and are told so.
    warned = {"anonymity": ["cover"], "everything": ["unison"], "phones": ["opportunistic"]}
    warned |= {"lte": ["metronome"], "urban": ["cover"] * 2 + ["metronome"] * 2}
    warned |= {"commuters": ["unison"]}
    assert [text.partition(":")[0] for text in plan.warnings] == warned.get(path.stem, [])


def test_the_warning_comes_once_before_the_runs_and_stays_with_the_results(cli):
    Path("s.yaml").write_text("slots: 10\nchannel: {bandwidth: 20}")
    result = cli("run", "s.yaml", "--jobs", 1, "--no-plots", "--out", "out")
    assert result.err.count("20 MHz meant") == 1
    assert "20 MHz meant" in json.loads(Path("out/manifest.json").read_text())["warnings"][0]


def test_a_wait_of_zero_beside_late_tasks_is_explained():
    settings = {"devices.count": 50, "policies": ["greedy"], "edge": {"cores": 8}}
    results = run(settings)
    assert results.runs["wait_mean_s"][0] == 0 < results.runs["late_rate"][0]
    assert "Set edge.queue_margin" in results.warnings[0]
    assert not run(settings | {"edge": {"cores": 8, "queue_margin": "0.1 ms"}}).warnings
