"""Time the kernel projections on HAR, or without --data on synthetic rows of its shape."""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from projection_har import read_har
from targets import finish, held
from threadpoolctl import threadpool_limits

from mecsim.projection import ConditionalProjection, KernelProjection, synthetic_data


def cost(projection, data):
    """Return the CPU seconds of a fit, and the most megabytes that it adds to the data's."""
    tracemalloc.start()
    start = time.process_time()
    projection.fit(data.features, data.intended, sensitive=data.sensitive)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds har/")
    folder = parser.parse_args().data
    data = read_har(folder) if folder else synthetic_data(people=30, windows=57, features=561)
    print(f"{'HAR' if folder else 'Synthetic data'}: {len(data):,} rows, one thread")
    seconds, megabytes = cost(KernelProjection(gamma=0.001), data)
    print(f"exact kp: {seconds:.1f} s {held(seconds, at_most=5)}, ", end="")
    print(f"{megabytes:.0f} MB {held(megabytes, at_most=300)}")
    tenfold = data.take(np.tile(np.arange(len(data)), 10))
    for projection in (KernelProjection(landmarks=1000), ConditionalProjection(landmarks=1000)):
        (once, small), (ten, large) = cost(projection, data), cost(projection, tenfold)
        print(
            f"{projection}: {once:.1f} s and {small:.0f} MB; each row ten times, {ten:.1f} s and "
            f"{large:.0f} MB: {ten / once:.1f} times as long {held(ten / once, at_most=12)}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
