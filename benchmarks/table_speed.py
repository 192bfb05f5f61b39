"""Ten million rows of a usage log, read into profiles, beside pandas.read_csv of the same file."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from targets import finish, held

from mecsim.inputs.datasets.replay_log import Replay, read_log
from mecsim.inputs.datasets.usage import read_usage
from mecsim.inputs.schema.profiles import Profiles

USERS, TYPES = 5000, 20
MOST_TIMES_PANDAS = 3


def write_log(path, rows, *, timed, quoting):
    rng = np.random.default_rng(0)
    users, tasks = rng.integers(USERS, size=rows), rng.integers(TYPES, size=rows)
    columns = {
        "user": pa.array([f"u{n}" for n in range(USERS)]).take(users),
        "task": pa.array([f"app{n}" for n in range(TYPES)]).take(tasks),
    }
    if timed:
        seconds = 1_700_000_000 + rng.integers(30 * 86_400, size=rows)
        columns["time"] = pc.cast(seconds.astype("datetime64[s]"), pa.string())
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        options = csv.WriteOptions(include_header=False, quoting_style=quoting)
        csv.write_csv(pa.table(columns), file, options)


def by_pandas(path, timed):
    """What a user would write, with none of the checks."""
    log = pd.read_csv(path, parse_dates=["time"] if timed else None)
    log = log.sort_values("time", kind="stable") if timed else log
    return log.groupby(["user", "task"]).size().unstack()


def by_mecsim(path, timed):
    return read_log(path, Replay(file=path)).usage if timed else read_usage(path, Profiles())


def measure(reader, path, timed):
    """CPU seconds and peak megabytes, in a process of its own."""
    command = [sys.executable, __file__, "--read", reader, path, str(timed)]
    return map(float, subprocess.check_output(command).split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--read", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        path, timed, quoting = options.write
        return write_log(Path(path), options.rows, timed=timed == "True", quoting=quoting)
    if options.read:
        reader, path, timed = options.read
        start = time.process_time()
        {"pandas": by_pandas, "mecsim": by_mecsim}[reader](path, timed == "True")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        return print(time.process_time() - start, peak)

    logs = {"usage": (False, "none"), "quoted": (False, "all_valid"), "replay": (True, "none")}
    for name, (timed, quoting) in logs.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "log.csv"
            # A child starts with its parent's peak memory, so the parent holds no log.
            write = ["--rows", str(options.rows), "--write", path, str(timed), quoting]
            subprocess.run([sys.executable, __file__, *write], check=True)
            seconds, megabytes = measure("mecsim", path, timed)
            reference, _ = measure("pandas", path, timed)
            print(
                f"{name}: {options.rows:,} rows, {path.stat().st_size / 1e6:.0f} MB: "
                f"{seconds:.1f} s and {megabytes:.0f} MB; pandas {reference:.1f} s; "
                f"ratio {seconds / reference:.1f}",
                held(seconds / reference, at_most=MOST_TIMES_PANDAS),
            )
    return None


if __name__ == "__main__":
    main()
    finish()
