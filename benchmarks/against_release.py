"""`mecsim run scenarios/k5.yaml` side by side with an earlier release.

In each round, each side gets a fresh copy of its code, and runs its own k5.yaml on all cores: first
with nothing compiled, and then a few times more. The sides take turns, and the medians count.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from targets import finish, held

HERE = Path(__file__).parent
LATER_RUNS = 3  # in each round
# Each of these would change what is kept from one run to the next, or which code is run.
UNSET = ("NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONSAFEPATH")


def fresh_copy(checkout, folder):
    for part in ("mecsim", "scenarios"):
        shutil.copytree(
            checkout / part, folder / part, ignore=shutil.ignore_patterns("__pycache__")
        )
    return folder


def k5_seconds(copy):
    settings = {name: value for name, value in os.environ.items() if name not in UNSET}
    command = [sys.executable, "-m", "mecsim", "run", "scenarios/k5.yaml"]
    start = time.perf_counter()
    subprocess.run(command, cwd=copy, env=settings, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the release")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    checkouts = {"before": options.release, "now": HERE.parent}
    times = {run: {side: [] for side in checkouts} for run in ("First", "Later")}
    for number in range(options.rounds):
        with TemporaryDirectory() as scratch:
            copies = {side: fresh_copy(checkouts[side], Path(scratch, side)) for side in checkouts}
            for turn in range(1 + LATER_RUNS):
                for side in sorted(copies, reverse=(number + turn) % 2):
                    times["Later" if turn else "First"][side].append(k5_seconds(copies[side]))
    for run, sides in times.items():
        before, now = median(sides["before"]), median(sides["now"])
        print(
            f"{run} run: {now:.1f} s against {before:.1f} s, {now / before:.2f} ×",
            held(now / before, at_most=2 / 3),
        )


if __name__ == "__main__":
    main()
    finish()
