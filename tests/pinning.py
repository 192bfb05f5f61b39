"""Reduces a run to the figures that every later release must repeat.

To pin a release, run this file with that release installed and a new file's name as its argument.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from recording import FIELDS, random_settings, record

import mecsim
from mecsim import Action, Decision, Outcome

POLICIES = ["local", "offload", "random", "fastest", "greedy", "baseline", "pcosa", "cover"]
WORKLOADS = {
    "slot": "50 ms",
    "devices.distance": {"min": 10, "max": 60},
    "tasks.deadline": "50 ms",
    "tasks.arrival_probability": 0.4,
    "tasks.types": {
        "vision": {"size": "20 kbit", "deadline": {"min": "25 ms", "max": "50 ms"}},
        "checkup": {"workload": "diagnosis", "epsilon": 1, "specializations": 4},
        "activity": {"workload": "projection", "method": "pca"},
    },
}


class Wary(mecsim.Policy):
    """Acts on all that a one-slot policy can learn of the run so far."""

    def decide(self, window):
        local, offload = window.local_energy, window.offload_energy
        window.record("backlog", window.backlog)
        if window.previous is not None:
            waiting = np.isin(window.previous.outcome, [Outcome.PENDING, Outcome.LATE])
            offload = np.where(waiting & (window.backlog > 2e-4), np.inf, offload)
        staying = np.where(np.isfinite(local), Action.LOCAL, Action.DROP)
        return Decision(action=np.where(offload < local, Action.OFFLOAD, staying))


def storms(run):
    while True:
        yield run.env.timeout(run.rng.exponential(20))
        run.set({"channel.bandwidth": 5e5 if run.backlog > 1e-4 else run.rng.uniform(1e6, 2e6)})


def figures_of(policy, settings):
    """Whole numbers as a hash, and the others as sums that weigh each cell differently."""
    processes = [storms] * settings.get("processes", 0)
    seen = record(Wary if policy == "wary" else policy, settings | {"processes": processes})
    arrays = {name: getattr(seen, name) for name in FIELDS}
    for table in ("devices", "types", "series", "shares"):
        numbers = getattr(seen.results, table).select_dtypes("number")
        arrays |= {f"{table}.{n}": c.to_numpy(float, na_value=np.nan) for n, c in numbers.items()}
    figures = {name: float(seen.row[name]) for name in seen.results.metrics}
    for name, values in arrays.items():
        if values.dtype.kind == "i":
            figures[name] = hashlib.sha256(values.astype("<i2").tobytes()).hexdigest()[:16]
        else:
            weights = 2 + np.sin(np.arange(values.size))
            figures[name] = float(weights @ np.nan_to_num(values.ravel(), nan=0))
    return {name: None if value != value else value for name, value in figures.items()}


if __name__ == "__main__":
    scenarios = [random_settings(seed) | {"processes": int(seed % 4 > 1)} for seed in range(12)]
    scenarios += [{}, {"edge": {"cores": 1, "queue_margin": "0.1 ms"}}, WORKLOADS]
    scenarios += [WORKLOADS | {"edge": {"cores": 1, "frequency": "3 GHz", "queue_margin": "8 ms"}}]
    pins = [
        {"settings": s, "figures": {p: figures_of(p, s) for p in (*POLICIES, "wary")}}
        for s in scenarios
    ]
    Path(sys.argv[1]).write_text("[\n" + ",\n".join(map(json.dumps, pins)) + "\n]\n")
