"""Random combinations of every feature are refused by name, or keep the books and repeat."""

import os
import re
import sys

import loky
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import SMALL, picker, run

import mecsim
from mecsim import Outcome
from mecsim.experiment.plugins.resolver import POLICY

DEVICES, SLOTS = 8, 90
POLICIES = list(POLICY.built_in)
TABLES = ("runs", "devices", "types", "series", "latency", "nodes", "variants")


class Books(mecsim.Metric):
    """The totals again, from the outcomes that a user's metric is shown."""

    def setup(self, context):
        self.totals = dict.fromkeys(("arrived", "ended", "joules", "overdue"), 0.0)

    def observe(self, outcomes):
        ends = [Outcome.LOCAL, Outcome.OFFLOAD, Outcome.DROP, Outcome.LATE]
        self.totals["arrived"] += (outcomes.type >= 0).sum()
        self.totals["ended"] += np.isin(outcomes.outcome, ends).sum()
        self.totals["joules"] += outcomes.energy.sum() + outcomes.fake_energy.sum()
        self.totals["overdue"] += (outcomes.latency > outcomes.deadline * (1 + 1e-8)).sum()

    def result(self):
        return self.totals


class Measured(mecsim.Workload):
    def measure(self, rng):
        cost = mecsim.CostRecord(
            local_cycles=None,
            prepare_cycles=5e4,
            upload_bits=600,
            edge_cycles=4e5,
            download_bits=80,
        )
        return mecsim.Measurement(cost)


def combination(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    log = pd.DataFrame({"user": np.arange(300) % DEVICES, "task": rng.choice([*"ab"], 300)})
    log["time"] = rng.random(300) * 0.06
    log = pick(log, log.assign(size=rng.uniform(200, 3000, 300), deadline=pick(1e-3, 4e-3)))
    city = {
        "area": {"width": 150, "height": 150},
        "nodes": pick({"grid": [2, 1]}, {"random": 3}),
        "backhaul": {"latency": "0.05 ms", "rate": "1 Gbit/s"},
        "routing": pick("attached", "random", "two_choices", "least_work"),
        **pick({}, {"cloud": {"latency": "0.2 ms"}}),
    }
    moving = {
        "devices.mobility": {"use": "waypoint", "speed": {"min": 500, "max": 900}},
        "handover": {"step": "7 ms", "interruption": pick(0, "2 ms")},
    }
    battery = {"devices.battery.capacity": pick(2e-4, 5e-3), "devices.harvest.power": 0.02}
    edge = {"cores": 2, "queue_margin": "0.1 ms", "discipline": pick("fifo", "edf")}
    edge["late_jobs"] = pick("discard", "finish")
    features = [
        {"tasks.deadline": {"min": "0.6 ms", "max": pick("3 ms", "12 ms")}},
        {"tasks.size": pick({"min": 300, "max": 2000}, {"median": 800, "sigma": 0.7})},
        pick(
            {"tasks.replay.file": log}, {"tasks.arrival_rate": 300, "tasks.repeat_probability": 0.3}
        ),
        {"tasks.types": {"a": pick({"workload": Measured}, {"download_size": 200}), "b": {}}},
        {"channel.fading": pick("rician", "none")},
        {"channel.correlation": 0.8},
        {"channel.sharing": pick("equal", "active", "active")},
        {"devices.frequency_levels": ["0.7 GHz", "2 GHz"]},
        {"devices.circuit_power": 0.01, "devices.idle_power": 0.002, "tasks.latency_weight": 0.05},
        battery,
        battery,
        {"edge": edge, "events": [{"at": "30 ms", "set": {"edge.cores": pick(0, 1)}}]},
        pick(city, city | moving, city | moving),
        {"warmup": "10 ms"},
    ]
    settings = {"seed": seed, "slots": SLOTS, "devices.count": DEVICES, "privacy.k": 2}
    for feature in features:
        settings |= feature if rng.random() < 0.45 else {}
    modem = {"promotion": 2e-4, "promotion_power": 0.02, "tail": 4e-3, "tail_power": 0.005}
    limits = {"channel.efficiency": 0.8, "channel.min_snr": "-6 dB", "channel.max_snr": "22 dB"}
    settings |= pick({}, {"devices.modem": modem}, {}, limits | {"devices.modem": modem}, limits)
    hidden = {"use": "cover", "label": "hidden", "hide_length": True}
    entries = [*POLICIES, hidden]
    observers = ["frequency", "linking", "sequence", "length", "timing", "places"]
    policy = entries[seed % len(entries)]
    return settings | {"policies": [policy], "replications": 2, "metrics": [Books, *observers]}


class Visitors(mecsim.Mobility):
    """They circle the middle of the area, and each is away for a third of the time."""

    def positions(self, time):
        angles = np.arange(DEVICES) + 20 * time
        return 75 + 60 * np.column_stack([np.cos(angles), np.sin(angles)])

    def is_present(self, time):
        return (np.arange(DEVICES) + round(time / 0.007) // 3) % 3 > 0


def on_the_move(seed):
    """The same in a city, with real cells, people who move and pseudonyms that change."""
    rng, settings = np.random.default_rng([seed, 1]), combination(seed)
    pick = picker(rng)

    commute = {"use": "commute", "day": "90 ms"}
    settings |= {"area": {"width": 150, "height": 150}, "nodes": {"grid": [2, 2]}}
    settings |= {"handover": {"step": "7 ms", "interruption": pick(0, "2 ms")}}
    settings |= {"devices.mobility": pick(commute, commute, Visitors)}
    settings |= {"privacy.pseudonym_life": pick(None, "10 ms", "upload")}
    settings |= pick({}, {"channel.shadowing.sigma": "6 dB"}, {"channel.propagation": "umi"})
    if rng.random() < 0.6:
        settings |= {"channel.sharing": pick("equal", "active"), "channel.interference": True}
    if rng.random() < 0.5:
        settings["metrics"] = [Books, "sightings", "tracking", "home", "usage", "leak"]
    if seed >= len(POLICIES) and rng.random() < 0.8:
        settings["policies"] = [{"use": pick("unison", "metronome"), "regroup": "21 ms"}]
    return settings


def with_variants(seed):
    """Either of those, where one type can be uploaded in several ways."""
    rng = np.random.default_rng([seed, 2])
    settings = combination(seed) if seed % 3 else on_the_move(seed)
    ways = [
        {},
        {"size": 400, "prepare_cycles": 1e5, "edge_cycles": 5e5},
        {"size_ratio": 0.5, "prepare_cycles": 2e4, "quality": 0.9},
        {"size": 150, "download_size": 100, "quality": 0.6},
    ]
    types = settings.get("tasks.types", {"a": {}, "b": {}})
    varied = {"b": {"variants": [ways[n] for n in rng.permutation(4)[:3]]}}
    weight = [0, 3e-6, 3e-4][rng.integers(3)]
    return settings | {"tasks.types": types | varied, "tasks.quality_weight": weight}


def with_a_server(seed):
    """Any of those, where the nodes cache, follow, batch or share, and count their energy."""
    settings = (on_the_move, combination, with_variants)[seed % 3](seed + 5)
    examples = ROOT / "examples" / "servers.py"
    servers = [
        {"use": "cache", "capacity": 1, "fetch": "0.2 ms", "keep_alive": "3 ms"},
        {"use": "follow", "state": "100 kbit"},
        {"use": f"{examples}:Batching", "size": 2, "patience": "0.1 ms"},
        {"use": f"{examples}:Sharing", "turn": 4e5},
    ]
    edge = settings.get("edge", {}) | {"queue_margin": "0.25 ms", "core_power": 2}
    return settings | {"server": servers[seed % len(servers)], "edge": edge}


def with_a_graph(seed):
    """Any of those, where one type is a graph."""
    settings = (on_the_move, combination, with_a_server, with_variants)[seed % 4](seed + 7)
    graph = {
        "read": {"cycles": 3e5, "pinned": True},
        "one": {"cycles": 3e6, "after": {"read": 900}},
        "two": {"cycles": 2e6, "after": {"read": 2500}},
        "check": {"cycles": 2e5, "after": {"one": 300}, "pinned": True},
        "end": {"cycles": 1e6, "after": {"check": 200, "two": 0}},
    }
    own = {"a": {"graph": graph, "deadline": ["9 ms", "14.5 ms"][seed % 2]}}
    policy = ["greedy", "heft", "offload", "random", "fastest"][seed % 5]
    types = settings.get("tasks.types", {"b": {}}) | own
    rare = {} if "tasks.replay.file" in settings else {"tasks.arrival_rate": 250}
    return settings | rare | {"tasks.types": types, "policies": [policy]}


def on_a_measured_uplink(seed):
    """Any of those with one node, whose rates come from a file and have outages."""
    settings = (combination, with_variants, with_a_server, with_a_graph)[seed % 4](seed + 11)
    of_a_city = "area", "nodes", "backhaul", "routing", "cloud", "handover", "devices.mobility"
    of_its_radio = "channel.interference", "channel.propagation", "channel.shadowing.sigma"
    for key in (*of_a_city, *of_its_radio):
        settings.pop(key, None)
    rates = np.random.default_rng([seed, 3]).choice([0, 1e6, 4e6, 9e6], 40)
    frame = pd.DataFrame({"time": np.arange(40) * 0.003, "rate (bit/s)": rates})
    trace = {"file": frame, "step": "3 ms"}
    return settings | {"channel.trace": trace, "metrics": [Books, "length", "continuity"]}


def ask_and_wait(run):
    def user(device):
        while True:
            yield run.env.timeout(run.rng.integers(1, 9))
            yield run.submit(device, "b")

    yield run.env.all_of([run.env.process(user(device)) for device in range(0, DEVICES, 3)])


def with_a_closed_loop(seed):
    """Any of those, where some users also submit tasks and wait for each answer."""
    mixes = combination, on_the_move, with_a_server, with_a_graph, on_a_measured_uplink
    settings = mixes[seed % 5](seed + 13)
    return {"tasks.types": {"a": {}, "b": {}}} | settings | {"processes": [ask_and_wait]}


COUNT = int(os.environ.get("MECSIM_COMBINATIONS", 48))
CASES = [(combination, seed) for seed in range(COUNT)]
CASES += [(on_the_move, seed) for seed in range(COUNT * 2 // 3)]
CASES += [(with_variants, seed) for seed in range(COUNT // 2)]
CASES += [(with_a_server, seed) for seed in range(COUNT // 4)]
CASES += [(with_a_graph, seed) for seed in range(COUNT // 3)]
CASES += [(on_a_measured_uplink, seed) for seed in range(COUNT // 4)]
CASES += [(with_a_closed_loop, seed) for seed in range(COUNT // 4)]


@pytest.fixture(scope="module")
def workers():
    with loky.ProcessPoolExecutor(2, env={"PYTHONPATH": os.pathsep.join(sys.path)}) as pool:
        yield pool


def interrupted_and_resumed(settings, folder):
    def stop(stage, done, total):
        if stage == "Running" and done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(settings, out=folder, progress=stop)
    return run(settings, out=folder, resume=True, plots=False)


@pytest.mark.parametrize(("mixed", "seed"), CASES)
def test_it_is_refused_by_name_or_keeps_the_books_and_repeats(mixed, seed, workers, tmp_path):
    settings = mixed(seed)
    try:
        results = run(settings)
    except mecsim.InputError as refusal:
        (policy,) = settings["policies"]
        assert re.search(r"policies\.0: \w", str(refusal)), "only a policy may decline these"
        names = [policy] if isinstance(policy, str) else policy.keys() & {"hide_length", "regroup"}
        assert any(name in str(refusal) for name in names)
        return
    runs = results.runs
    assert (runs["tasks"] > 0).all() and not runs["overdue"].any()
    np.testing.assert_array_equal(runs[["arrived", "ended"]], runs[["tasks", "tasks"]])
    np.testing.assert_allclose(runs[["local_rate", "offload_rate", "miss_rate"]].sum(axis=1), 1)
    for table in (runs, results.devices, results.types):
        joules = (table["energy_per_task_j"] * table["tasks"]).groupby(table["replication"]).sum()
        np.testing.assert_allclose(joules, runs["joules"])
    if "battery_final_j" in runs and "warmup" not in settings:
        spent = (runs["joules"] + runs["idle_energy_per_task_j"] * runs["tasks"]) / DEVICES
        gained = runs["battery_initial_j"] + runs["harvested_j"] - runs["spilt_j"]
        np.testing.assert_allclose(gained - spent, runs["battery_final_j"], atol=1e-12)

    others = [
        run(settings | {"window": 1 + seed % 4}),
        run(settings, executor=workers),
        interrupted_and_resumed(settings, tmp_path / "results"),
    ]
    for other in others:
        for table in TABLES:
            ours, theirs = getattr(results, table), getattr(other, table)
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=1e-18, check_dtype=False)


def test_most_combinations_run():
    refused = 0
    for seed in range(48):
        try:
            mecsim.load(SMALL, combination(seed))
        except mecsim.InputError:
            refused += 1
    assert refused < 12


@pytest.mark.parametrize("policy", ["pcosa", "cover", "unison"])
def test_no_defence_asks_for_a_fake_that_a_fuller_cell_cannot_carry(policy):
    city = {"area": {"width": 300, "height": 300}, "nodes": {"random": 3}, "replications": 3}
    moving = {"devices.mobility": {"use": "waypoint", "speed": 900}, "handover.step": "7 ms"}
    settings = city | moving | {"channel.sharing": "equal", "privacy.tolerance": 0}
    settings["tasks.size"] = {"median": 800, "sigma": 0.7}  # so a task may fit where no fake does
    assert run(settings | {"policies": [policy], "tasks.types": 3}).runs["fake_rate"].max() > 0
