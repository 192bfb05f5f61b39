"""The observer continuity names devices where the channel has memory, and only there."""

import math

import numpy as np
import pandas as pd
import pytest
from recording import record, run

import mecsim
from mecsim.metrics import Continuity
from mecsim.metrics.in_step import Groups, blank_counts, count_starts
from mecsim.model.cells import Cells
from mecsim.model.plugins.uploads import Air, Knowledge, Uploads

UNISON = {"use": "unison", "lockstep": False}  # in which each member's own luck shows
DEVICES, K, REPLICATIONS = 60, 5, 3
CHANCE = 1 / K + 3 * math.sqrt((1 - 1 / K) / K / (DEVICES * REPLICATIONS))
TYPES = {f"t{number}": {"local": False} for number in range(8)}
BASE = {
    "slots": 2000,
    "replications": REPLICATIONS,
    "devices": {"count": DEVICES},
    "tasks": {"types": TYPES, "deadline": "10 ms", "arrival_probability": 0.05},
    "policies": [UNISON],
    "metrics": ["continuity"],
}


def named(settings):
    return run(settings, BASE).runs["reid_continuity"].mean()


def scores(air, slots=2000):
    """The observer's last guess from an air of slots × pseudonyms."""
    observer, cells = Continuity(), Cells.every(range(slots), DEVICES)
    known = {"device_count": DEVICES, "type_count": len(TYPES), "longest_deadline": 10}
    observer.setup(Knowledge(slots=slots, upload_shares=None, rng=None, **known))
    own = {name: values[:slots].ravel() for name, values in air.items()}
    heard = Air(cells, own["type"], own["first"], lambda: (own["length"], own["bits"]))
    observer.observe(Uploads(heard, None))
    return observer.guess(slots).scores


@pytest.fixture(scope="module")
def slow_fading():
    return record(UNISON, {"channel.correlation": 0.999}, BASE)


def test_it_names_members_where_fades_last():
    assert named({"channel.correlation": 0.9999}) > CHANCE


@pytest.mark.parametrize("policy", [UNISON, "metronome"], ids=str)
def test_it_does_no_better_than_chance_on_independent_fading(policy):
    assert named({"policies": [policy]}) < CHANCE


def test_without_its_gap_an_unfinished_upload_links_the_halves():
    assert named({"tasks.deadline": "20 ms", "metrics.continuity.gap": 0}) > CHANCE


@pytest.mark.parametrize(
    ("policy", "tasks"),
    [
        (UNISON, {}),
        ("metronome", {}),
        ({"use": "cover", "hide_length": True}, {"deadline": 0.05, "size": 2e5, "arrival_rate": 5}),
    ],
    ids=["unison", "metronome", "hide_length"],
)
def test_it_names_members_on_a_real_trace(real_data, policy, tasks):
    trace = {"file": real_data / "uplink" / "Verizon-LTE-short.up", "packet": "1500 B"}
    usual = {"types": TYPES, "size": "200 kbit", "deadline": "2 s", "arrival_rate": 0.1}
    settings = {"slot": "50 ms", "channel": {"bandwidth": "10 MHz", "trace": trace}}
    settings["slots"] = 6000  # enough uploads to know each group again
    assert named({**settings, "tasks": usual | tasks, "policies": [policy]}) > CHANCE


def test_lockstep_leaves_it_nothing(real_data):
    trace = {"file": real_data / "uplink" / "ATT-LTE-driving.up", "packet": "1500 B"}
    tasks = {"types": TYPES, "size": "50 kbit", "deadline": "2 s", "arrival_rate": 0.1}
    settings = {"slot": "50 ms", "channel": {"bandwidth": "10 MHz", "trace": trace}, "tasks": tasks}
    assert named(settings | {"policies": ["unison"], "metrics.continuity.gap": 0}) <= 1 / K + 1e-9


def test_it_finds_the_groups_from_the_air(slow_fading):
    air, counts = slow_fading.air, blank_counts(DEVICES, len(TYPES))
    slot, sender = np.nonzero(air["first"])
    count_starts(slot, sender, air["type"][slot, sender], air["first"][slot, sender], 36, counts)
    found, true = Groups(counts).label, slow_fading.results.devices["group"].to_numpy()
    assert np.array_equal(found[:, None] == found, true[:, None] == true)


def test_a_pseudonyms_number_tells_it_nothing(slow_fading):
    order = np.random.default_rng(0).permutation(DEVICES)
    dealt = {n: np.vstack([own[:1000], own[1000:, order]]) for n, own in slow_fading.air.items()}
    np.testing.assert_allclose(scores(dealt), scores(slow_fading.air)[order], atol=1e-6)


def test_members_with_the_same_air_are_a_tie():
    runs = run({"channel.fading": "none", "replications": 2}, BASE).runs
    assert runs["reid_continuity"].tolist() == pytest.approx([1 / K] * 2)


def test_it_guesses_early_whatever_the_block_length():
    settings = {"policies": ["greedy"], "tasks.arrival_probability": 0.5, "replications": 1}
    whole, parts = (run({**settings, "window": w}, BASE).runs.iloc[0] for w in (None, 37))
    assert whole["watch_continuity_s"] == parts["watch_continuity_s"] < 1


@pytest.mark.parametrize(("slots", "devices"), [(1, 5), (2, 5), (9, 1), (9, 3001)])
def test_the_smallest_and_largest_runs(slots, devices):
    settings = {"slots": slots, "devices.count": devices, "policies": ["local"], "replications": 1}
    expected = 1 / devices if slots > 1 and devices < 3001 else math.nan
    assert named(settings) == pytest.approx(expected, nan_ok=True)


def test_it_runs_by_default_only_with_a_trace():
    trace = {"file": pd.DataFrame({"time": [0], "rate (Mbps)": [1]})}
    for settings, expected in [
        ({"channel.correlation": 0.9}, False),
        ({"channel.trace": trace}, True),
        ({"sweep": {"channel.trace": [None, trace]}}, True),
        ({"channel.trace": trace, "metrics": ["linking"]}, False),
    ]:
        assert ("continuity" in [m.name for m in mecsim.load({}, settings).metrics]) == expected
