"""What a defence's fakes do to the cache's hits, in scenarios/caching.yaml.

A server cannot tell a fake, so the hits of real jobs come from the trace: one that missed has
waited for a fetch. There are cores enough that no job waits for anything else.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import mecsim

SCENARIO = Path(__file__).parent.parent / "scenarios" / "caching.yaml"
SETTINGS = {"sweep": {}, "figures": [], "replications": 20, "edge.cores": 100}
POLICIES = [
    "greedy",
    "pcosa",
    {"use": "cover", "hide_length": True},
    "unison",
    {"use": "metronome", "period": "200 ms"},
]


def hits_without_fakes(jobs, capacity, fetch):
    """The same real jobs at the same times, through a plain cache that evicts the least recent."""
    held, fetching, hits = [], {}, 0
    for time, service in sorted(zip(jobs["upload_end_s"], jobs["type"], strict=True)):
        for fetched in [other for other, end in fetching.items() if end <= time]:
            del fetching[fetched]
            held = [*held, fetched][-capacity:]
        if service in held:
            hits += 1
            held.append(held.pop(held.index(service)))
        else:
            fetching.setdefault(service, time + fetch)
    return hits / len(jobs)


def measured(capacity):
    """A row for each policy and replication."""
    scenario = mecsim.load(SCENARIO, SETTINGS | {"policies": POLICIES, "server.capacity": capacity})
    with tempfile.TemporaryDirectory() as folder:
        results = mecsim.run(scenario, out=Path(folder) / "out", trace=True, plots=False)
        jobs = results.trace.query("outcome == 'offload'")
    rows = results.runs.set_index(["policy", "replication"])
    for run, own in jobs.groupby(["policy", "replication"], observed=True):
        rows.loc[run, "real"] = (own["node_wait_s"] < 1e-9).mean()
        rows.loc[run, "alone"] = hits_without_fakes(own, capacity, fetch=0.1)
    return rows


def points(differences: pd.Series):
    half = stats.t.ppf(0.975, len(differences) - 1) * differences.sem()
    return f"{np.round(100 * differences.mean(), 1) + 0:+.1f} ± {100 * half:.1f}"


def main():
    for capacity in (3, 6, 9):
        print(f"\nRoom for {capacity} services")
        print("| Policy | Fakes | All jobs | Real jobs | Without fakes | The fakes' effect |")
        for name, own in measured(capacity).groupby("policy", sort=False):
            rates = (f"{own[column].mean():.1%}" for column in ("cache_hit_rate", "real", "alone"))
            cells = f"`{name}`", f"{own['fake_rate'].mean():.1f}", *rates
            print("", *cells, points(own["real"] - own["alone"]), "", sep=" | ")


if __name__ == "__main__":
    main()
