"""Steps of graphs a second of CPU time, against the jobs of a lean SimPy model with a `Resource`.

Both run 100 busy devices at one node. They take turns, and the median of the turns' ratios counts.
Then a run of a million steps is set beside one of a tenth as many.
"""

import statistics
import time
import warnings
from functools import partial

from server_speed import DEVICES, EDGE, ROUNDS, growth, plain, rate
from targets import finish, held

import mecsim

SLOTS, SLOTS_OF_A_MILLION = 2000, 20_000
GRAPH = {  # on each device, a new one comes about as the one before ends
    "grab": {"cycles": 2e5, "pinned": True},
    "detect": {"cycles": 1e6, "after": {"grab": "2 kbit"}},
    "identify": {"cycles": 1e6, "after": {"detect": 500}},
    "mood": {"cycles": 1e6, "after": {"detect": 500}},
    "show": {"cycles": 2e5, "after": {"identify": 100, "mood": 100}, "pinned": True},
}
TASKS = {"arrival_probability": 0.1, "types": {"faces": {"graph": GRAPH, "deadline": "100 ms"}}}
POLICIES = ("offload", "local", "greedy", "heft")


def stepped(policy, slots):
    """The steps of a whole run's finished graphs, and its CPU seconds."""
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    scenario = {"slots": slots, "replications": 1, "devices": {"count": DEVICES}, "edge": EDGE}
    start = time.process_time()
    results = mecsim.run(scenario | {"tasks": TASKS, "policies": [policy], "metrics": []})
    seconds, row = time.process_time() - start, results.runs.iloc[0]
    return row["tasks"] * (1 - row["miss_rate"]) * len(GRAPH), seconds


def speed():
    for policy in POLICIES:
        stepped(policy, 10)
        turns = [(rate(*stepped(policy, SLOTS)), rate(*plain(SLOTS // 2))) for _ in range(ROUNDS)]
        ratio = statistics.median(ours / theirs for ours, theirs in turns)
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(
            f"{policy:8}{ours:9,.0f} steps a second: {ratio:.2f} × the yardstick's {theirs:,.0f}",
            held(ratio, 1 / 3),
            flush=True,
        )


if __name__ == "__main__":
    growth(partial(stepped, "offload"), SLOTS_OF_A_MILLION, "steps")
    speed()
    finish()
