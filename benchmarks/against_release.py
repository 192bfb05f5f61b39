"""`mecsim run scenarios/k5.yaml` side by side with an earlier release.

Each side runs its own k5.yaml on all cores, first with nothing compiled and then again.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from targets import finish, held

HERE = Path(__file__).parent


def k5_seconds(checkout, scratch):
    settings = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(scratch / "compiled")}
    command = [sys.executable, "-m", "mecsim", "run", checkout / "scenarios" / "k5.yaml"]
    start = time.perf_counter()
    subprocess.run(command, cwd=scratch, env=os.environ | settings, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of the release")
    checkouts = parser.parse_args().release.resolve(), HERE.parent.resolve()
    with TemporaryDirectory() as theirs, TemporaryDirectory() as ours:
        sides = list(zip(checkouts, map(Path, (theirs, ours)), strict=True))
        first, *later = ([k5_seconds(*side) for side in sides] for _ in range(3))
    for name, (before, now) in (("First", first), ("Later", map(min, *later))):
        ratio = now / before
        print(
            f"{name} run: {now:.1f} s against {before:.1f} s, {ratio:.2f} ×",
            held(ratio, at_most=1.5),
        )


if __name__ == "__main__":
    main()
    finish()
