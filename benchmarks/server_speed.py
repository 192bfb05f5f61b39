"""Jobs a second of CPU time under a server, against a lean SimPy model with a `Resource`.

Both run 100 busy devices at a node of ten cores. They take turns, and the median of the turns'
ratios counts. Then a run of a million jobs is set beside one of a tenth as many.
"""

import resource
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import process_per_device
from targets import finish, held

import mecsim

DEVICES, ROUNDS, SLOTS = 100, 7, 1000
SLOTS_OF_A_MILLION = 14_000
EDGE = {"cores": 10, "frequency": "10 GHz", "queue_margin": "0.1 ms"}


class Computes(mecsim.Server):
    def serve(self, job):
        yield from self.nodes[job.node].compute(job)


SERVERS = {  # each with its target
    "only computes": (Computes, 0.5),
    "cache": ({"use": "cache", "capacity": 8, "fetch": "0.02 ms"}, 0),
    "follow": ("follow", 0),
    "none: the compiled node": (None, 0),
}


def served(server, slots):
    """The jobs of a whole run, and its CPU seconds."""
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    scenario = {"slots": slots, "replications": 1, "devices": {"count": DEVICES}, "edge": EDGE}
    start = time.process_time()
    results = mecsim.run(scenario | {"policies": ["greedy"], "metrics": [], "server": server})
    seconds, row = time.process_time() - start, results.runs.iloc[0]
    return row["tasks"] * (row["offload_rate"] + row["late_rate"]), seconds


def plain(slots):
    start = time.process_time()
    shares = process_per_device.simulate(DEVICES, slots, EDGE["cores"])
    return shares["uploaded"] * DEVICES * slots, time.process_time() - start


def rate(jobs, seconds):
    return jobs / seconds


def with_peak_memory(run, slots):
    run(10)
    return *run(slots), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def alone(run, slots):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(with_peak_memory, run, slots).result()


def growth(run, slots, noun):
    """`run` takes a number of slots, and gives a count and its CPU seconds."""
    alone(run, 10)  # or compiling would count in the short run's peak
    turns = [(alone(run, slots // 10), alone(run, slots)) for _ in range(3)]
    longer, larger = (statistics.median(b[n] / a[n] for a, b in turns) for n in (1, 2))
    few, many = turns[0]
    print(
        f"From {few[0]:,.0f} to {many[0]:,.0f} {noun}: "
        f"{longer:.1f} × the time {held(longer, at_most=11)}, "
        f"{larger:.2f} × the memory {held(larger, at_most=1.1)}"
    )


def speed():
    for name, (server, target) in SERVERS.items():
        served(server, 10)
        turns = [(rate(*served(server, SLOTS)), rate(*plain(SLOTS))) for _ in range(ROUNDS)]
        ratio = statistics.median(ours / theirs for ours, theirs in turns)
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(
            f"{name:24}{ours:10,.0f} jobs a second: {ratio:5.2f} × the yardstick's {theirs:,.0f}",
            held(ratio, target) if target else "",
            flush=True,
        )


if __name__ == "__main__":
    # First, since its processes would inherit what this one has used.
    growth(partial(served, Computes), SLOTS_OF_A_MILLION, "jobs")
    speed()
    finish()
