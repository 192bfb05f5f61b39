"""Where every slot is busy: tasks a second of CPU time, side by side with an earlier release.

Each side runs 100 devices in a process of its own. They take turns, and the median of the turns'
ratios counts, since a shared machine's speed drifts.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from targets import finish, held

ROUNDS = 15
WORKER = """
import json, sys, time, warnings, mecsim
warnings.simplefilter("ignore")
for line in sys.stdin:
    start = time.process_time()
    mecsim.run(mecsim.load({"replications": 1, "devices": {"count": 100}}, json.loads(line)))
    print(time.process_time() - start, flush=True)
"""
THREE = {"slots": 100_000, "metrics": ["frequency", "linking", "sequence"]}
WAITING = {"slots": 10_000, "tasks.deadline": "20 ms", "channel.mean_gain": "-100 dB"}
CONTESTANTS = {  # each with its policy, its settings and its target
    **{name: (name, THREE, 0.9) for name in ("greedy", "pcosa", "cover")},
    "greedy, default observers": ("greedy", {"slots": 100_000}, 0.9),
    "greedy, finite node": ("greedy", THREE | {"slots": 50_000, "edge.cores": 10}, 0.9),
    "greedy, tasks that wait": ("greedy", WAITING, 0.9),
    "lodco, a slot at a time": ("lodco", {"slots": 1500, "devices.battery.capacity": "17 mJ"}, 0),
    "hide_length, one-slot tasks": ({"use": "cover", "hide_length": True}, {"slots": 10_000}, 0),
    "unison, one-slot tasks": ("unison", {"slots": 10_000}, 0),
    "unison, tasks that wait": ("unison", WAITING | {"slots": 2000}, 0),
}


def worker(checkout):
    settings = {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WORKER]
    return subprocess.Popen(command, cwd=checkout, env=os.environ | settings, **pipes)


def seconds(side, settings):
    print(json.dumps(settings), file=side.stdin, flush=True)
    return float(side.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the release")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=CONTESTANTS)
    options = parser.parse_args()
    with (
        worker(options.release.resolve()) as theirs,
        worker(Path(__file__).resolve().parents[1]) as ours,
    ):
        for name in options.only:
            policy, settings, target = CONTESTANTS[name]
            settings = settings | {"policies": [policy]}
            _, *ratios = (
                seconds(theirs, settings) / seconds(ours, settings) for _ in range(ROUNDS + 1)
            )
            ratio = statistics.median(ratios)
            print(
                f"{name:28}{ratio:5.2f} × the release's speed",
                held(ratio, target) if target else "",
            )


if __name__ == "__main__":
    main()
    finish()
