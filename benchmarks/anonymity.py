"""The tables of docs/privacy.md. Give the folder of lab.csv and msnbc323.csv to include those.

It fails if unison or metronome lets an observer beat 1/k by more than chance, or offloads less than
half of what greedy does.
"""

import math
import sys
import warnings
from pathlib import Path

import numpy as np

import mecsim
from mecsim.model.plugins.city import Mobility

OBSERVERS = ["frequency", "linking", "sequence", "length", "timing", "learned"]
PADDED = {"use": "cover", "label": "hide_length", "hide_length": True}
POLICIES = ["greedy", "pcosa", "cover", PADDED, "unison", "metronome"]
WAITING = {"cycles_per_bit": 1e6, "deadline": "20 ms", "arrival_probability": 0.05}


def table(title, scenario, columns):
    results = mecsim.run({"replications": 1} | scenario)
    summary = results.summary.assign(microjoules=1e6 * results.summary["energy_per_task_j"])
    shown = summary[[*scenario.get("sweep", ()), "policy", "microjoules", *columns]]
    print(f"\n{title}\n{shown.round(4).to_string(index=False)}", flush=True)
    return results


def holds(title, scenario):
    scores = [f"reid_{name}" for name in OBSERVERS]
    scenario |= {"policies": POLICIES, "metrics": OBSERVERS}
    results = table(title, scenario, ["offload_rate", *scores])
    summary = results.summary.set_index("policy")
    limit = 0.2 + 3 * math.sqrt(0.16 * len(POLICIES) / len(results.devices))
    ours = summary.loc[["unison", "metronome"]]
    enough = ours["offload_rate"].min() >= summary["offload_rate"]["greedy"] / 2
    print(f"chance allows {limit:.2f}")
    return enough and ours[scores].max(axis=None) <= limit


def on_any_traffic(data):
    cases = {
        "bursts": {
            "slots": 5000,
            "replications": 3,
            "tasks": WAITING | {"repeat_probability": 0.27},
        },
        "20-150 m": {
            "slots": 5000,
            "replications": 3,
            "tasks": WAITING,
            "devices": {"distance": {"min": 20, "max": 150}},
        },
    }
    if data:
        logs = {"lab": {"speed": 1000}, "msnbc323": {"columns": {"time": "step"}, "speed": 100}}
        for name, how in logs.items():
            replay = {"file": data / f"{name}.csv", **how}
            cases[name] = {"tasks": {"cycles_per_bit": 1e6, "deadline": "60 ms", "replay": replay}}
    held = [holds(title, scenario) for title, scenario in cases.items()]
    return all(held)


def energy_of_unison():
    options = {
        "neither": {"gather": False, "good_slots": False},
        "gather": {"good_slots": False},
        "good_slots": {"gather": False},
        "both": {},
        "signal of 10 nJ": {"signal_energy": "10 nJ"},
        "signal of 1 µJ": {"signal_energy": "1 µJ"},
        "signal of 5 ms": {"signal_delay": "5 ms"},
    }
    policies = [{"use": "unison", "label": label, **own} for label, own in options.items()]
    scenario = {"slots": 10_000, "tasks": WAITING, "metrics": []}
    scenario["policies"] = ["greedy", "opportunistic", *policies]
    table("unison", scenario, ["drop_rate", "late_rate", "fake_rate"])


def load_on_a_node():
    scenario = {
        "slots": 1000,
        "tasks": WAITING | {"cycles_per_bit": 50_000},
        "edge": {"cores": 50, "frequency": "50 GHz", "queue_margin": "4 ms"},
        "policies": ["greedy", PADDED, "unison", "metronome"],
        "metrics": [],
    }
    for policy, counts in {
        "greedy": [900, 1000, 1100],
        "hide_length": [500, 600, 700],
        "unison": [200, 225, 250, 275],
        "metronome": [45, 50, 55],
    }.items():
        own = {"policies": [PADDED if policy == "hide_length" else policy]}
        own["sweep"] = {"devices.count": counts}
        table("one node", scenario | own, ["drop_rate", "late_rate"])


class Commute(Mobility):
    """Each device goes to a random place of its own and home again, twice in a run."""

    def setup(self, terrain):
        self.terrain = terrain
        self.work = terrain.rng.uniform(terrain.low, terrain.high, terrain.homes.shape)

    def positions(self, time):
        away = np.sin(2 * np.pi * time / self.terrain.duration) ** 2
        return self.terrain.homes + away * (self.work - self.terrain.homes)


def movement():
    scenario = {
        "slot": "100 ms",
        "slots": 600,
        "area": {"width": "600 m", "height": "600 m"},
        "nodes": {"grid": [4, 4]},
        "tasks": {"cycles_per_bit": 1e6, "deadline": "100 ms", "arrival_probability": 0.1},
        "policies": ["unison"],
        "metrics": ["places", "linking", "length", "timing"],
    }
    scores = [f"reid_{name}" for name in scenario["metrics"]]
    wandering = {"use": "waypoint", "speed": {"min": 10, "max": 10}}
    for name, moving in {"still": None, "commuting": Commute, "wandering": wandering}.items():
        devices = {"devices": {"count": 200, "mobility": moving}}
        table(name, scenario | devices, ["offload_rate", *scores])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    held = on_any_traffic(Path(sys.argv[1]) if sys.argv[1:] else None)
    energy_of_unison()
    movement()
    load_on_a_node()
    sys.exit(not held)
