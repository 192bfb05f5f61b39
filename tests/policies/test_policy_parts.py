"""Each built-in policy honours each part of a scenario, or refuses it or warns of it by name."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from recording import run

import mecsim
from mecsim.experiment.plugins.resolver import POLICY

PADDED = {"use": "cover", "label": "padded", "hide_length": True}
DEFENCES = {"cover", "padded", "unison", "metronome"}
# Uploading a task is far cheaper and quicker than computing it, so all that may upload do.
BASE = {
    "slots": 60,
    "replications": 1,
    "metrics": [],
    "privacy": {"k": 2},
    "devices": {"count": 4, "capacitance": 1e-27, "max_frequency": "1.25 GHz"},
    "channel": {"mean_gain": "-80 dB"},
    "tasks": {"types": 1, "deadline": "1 ms", "arrival_probability": 0.3, "drop_cost": 4e-2},
}
ALWAYS_FULL = {
    "devices.battery.capacity": "17.5 mJ",
    "devices.harvest": {"power": "10 W", "law": "constant"},
}
APART = (
    "joint",
    "lodco",
    "blur",
    "geofence",
)  # test_place_defences.py holds the last two to greedy
# The policies that can run together, with what they need.
CASTS = [
    ([*(name for name in POLICY.built_in if name not in APART), PADDED], {}),
    (["joint"], {"channel.sharing": "active"}),
    (["lodco"], ALWAYS_FULL),
]
WAITING = {"tasks.deadline": "6 ms", "tasks.arrival_probability": 0.1}
CITY = {"nodes": {"grid": [2, 1]}, "area": {"width": 20, "height": 10}}
MOVING = {"devices.mobility": {"use": "waypoint", "speed": 500}, "handover.step": "5 ms"}
LOG = pd.DataFrame({"user": np.arange(40) % 4, "task": "a", "time": np.arange(40) / 1000})


class Part(NamedTuple):
    settings: dict[str, Any]
    honoured: Any  # by a run's row
    named: str = ""  # in a refusal or a warning
    refuse: Any = ()
    warn: Any = ()


def finishes(row):
    return row.miss_rate < 0.1


def uploads(row):
    """All that it tries ends in time, and it does upload unless it is `local`."""
    return row.late_rate < 0.1 and (row.offload_rate > 0) == (row.policy != "local")


def forwards(least, most):
    def check(row):
        sent = row.offload_rate + row.late_rate
        return uploads(row) and least * sent <= row.forwarded_rate <= most * sent

    return check


def computes_at(joules):
    return lambda row: (
        row.local_rate == (row.policy != "offload")
        and (row.energy_per_task_j == pytest.approx(joules * row.local_rate))
    )


def pays_for_latency(row):
    missed = 4e-2 * row.miss_rate
    weighted = row.energy_per_task_j + missed + 3 * row.latency_mean_s * (1 - row.miss_rate)
    hurries = row.policy != "weighted" or row.latency_mean_s < 5e-4
    return hurries and row.cost_per_task_j == pytest.approx(weighted)


ONE_SLOT_ONLY = {"joint", "lodco"}
NO_LINK = {"channel.mean_gain": "-200 dB"}
PARTS = {
    "tasks that wait": Part(
        WAITING | {"tasks.cycles_per_bit": 2500}, finishes, "deadline", ONE_SLOT_ONLY
    ),
    "random sizes": Part({"tasks.size": {"min": 200, "max": 1800}}, uploads),
    "preparing and answers": Part(
        {"tasks.types": {"a": {"prepare_cycles": 1e5, "download_size": 500}}}, uploads
    ),
    "no local run": Part(
        {"tasks.types": {"a": {"local": False}}}, lambda row: uploads(row) and not row.local_rate
    ),
    "no splitting": Part(
        {"tasks.types": {"a": {"divisible": False}}}, lambda row: not row.offload_share < 1
    ),
    "a log": Part(
        {"tasks.replay.file": LOG, "tasks.arrival_probability": 1},
        lambda row: row.tasks == 40 and uploads(row),
        "replayed log",
        warn={"cover", "padded"},
    ),
    "bursts": Part(
        {"tasks.types": 2, "tasks.repeat_probability": 0.5},
        uploads,
        "tasks repeat",
        warn={"cover", "padded"},
    ),
    "a price on latency": Part(
        {"tasks.latency_weight": 3}, pays_for_latency, "latency_weight", warn={"joint", *DEFENCES}
    ),
    "DVFS levels": Part(NO_LINK | {"devices.frequency_levels": [1.2e9]}, computes_at(1.44e-3)),
    "circuit power": Part(
        {"devices.circuit_power": 0.01}, uploads, "circuit_power", warn={"lyapunov"}
    ),
    "one class's circuit power": Part(
        {"devices.classes": {"a": {"count": 2}, "b": {"count": 2, "circuit_power": 0.01}}},
        uploads,
        "circuit_power",
        warn={"lyapunov"},
    ),
    "a battery too weak to compute": Part(
        {"devices.battery": {"capacity": "1 J", "max_draw": "0.1 mJ"}},
        lambda row: not row.local_rate and (row.policy == "local" or row.starved_rate < 0.1),
        "battery",
        warn=DEFENCES,
    ),
    "a divided band": Part({"channel.sharing": "equal"}, uploads, "channel.sharing", {"joint"}),
    "a shared band": Part(
        WAITING | {"channel.sharing": "active"},
        uploads,
        "sharing: active|deadline",
        ONE_SLOT_ONLY,
        {"opportunistic", "lyapunov", *DEFENCES},
    ),
    "correlated fading": Part(
        {"channel.correlation": 0.5}, uploads, "channel.correlation", warn=DEFENCES
    ),
    "slow fading": Part(
        WAITING | {"channel.correlation": 0.9999},
        uploads,
        "channel.correlation|deadline",
        ONE_SLOT_ONLY,
        {"opportunistic", *DEFENCES},
    ),
    "no fading to correlate": Part(
        {"channel.correlation": 0.9999, "channel.fading": "none"}, uploads, "channel.correlation"
    ),
    "an event": Part(
        {"events": [{"at": "1 ms", "set": NO_LINK}], "warmup": "1 ms"},
        lambda row: row.local_rate == (row.policy != "offload") and not row.late_rate,
    ),
    "a finite node": Part({"edge": {"cores": 4, "queue_margin": "0.2 ms"}}, uploads),
    "several nodes": Part(CITY, forwards(0, 0)),
    "movement": Part(CITY | MOVING, uploads, "move apart", warn=DEFENCES),
    **{
        f"routing: {routing}": Part(
            CITY | {"routing": routing, "backhaul.latency": "0.1 ms"},
            forwards(0.2, 0.8),
            "routing",
            {"joint"},
        )
        for routing in ("random", "two_choices")
    },
    "routing: least_work": Part(
        {"routing": "least_work", "edge": {"frequency": 3e9}, "cloud": {"latency": "0.01 ms"}},
        forwards(1, 1),
        "routing",
        {"joint"},
    ),
    "routing: cloud": Part(
        {"routing": "cloud", "cloud": {"latency": "0.2 ms"}}, forwards(1, 1), "routing", {"joint"}
    ),
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_every_policy_honours_a_part_or_names_it(part):
    for policies, needs in CASTS:
        settings = needs | part.settings | {"policies": policies}
        if policies[0] in part.refuse:
            with pytest.raises(mecsim.InputError, match=f"{policies[0]}.*({part.named})"):
                run(settings, BASE)
            continue
        results = run(settings, BASE)
        said = pd.Series(results.warnings, dtype=str)
        for row in results.runs.itertuples():
            name = "cover|padded" if row.policy == "padded" else row.policy
            warned = bool(part.named) and said.str.match(f"(?:{name}): .*(?:{part.named})").any()
            assert warned == (row.policy in part.warn), (row.policy, results.warnings)
            assert warned or part.honoured(row), row


def test_joint_runs_under_any_routing_where_there_is_only_one_node():
    settings = {"channel.sharing": "active", "policies": ["joint"]}
    routed, plain = (run(settings | more, BASE).runs for more in ({"routing": "random"}, {}))
    assert routed["energy_per_task_j"][0] == plain["energy_per_task_j"][0]


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({}, True),
        (CITY | {"routing": "two_choices"}, True),
        ({"routing": "least_work"}, False),
        ({"sweep": {"routing": ["attached", "cloud"]}}, False),
        ({"policies": [mecsim.policies.Greedy]}, False),  # a user's class may choose the node
    ],
)
def test_a_cloud_that_nothing_can_reach_is_named(settings, unused):
    scenario = mecsim.load(BASE, {"cloud": {"latency": 0}, "policies": ["greedy"]} | settings)
    results = run(None, scenario)
    assert any(text.startswith("cloud: no job") for text in results.warnings) == unused
