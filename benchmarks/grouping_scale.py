"""Time and memory of grouping synthetic profiles, from a run's start to 100,000 devices."""

import resource
import time

import numpy as np
from targets import finish, held

from mecsim.grouping import group, quick_steps, total_cost

COSTS = ("squared", "l1", "pcosa")
# Devices, types, and the most seconds for the quick and the default effort.
CASES = ((100, 10, 0.025, None), (323, 17, 0.1, None), (100_000, 10, 20, 60))


def measure(points, cost, **options):
    started = time.process_time()
    labels = group(points, 5, cost, **options)
    return time.process_time() - started, total_cost(points, labels, cost)


def main():
    rng = np.random.default_rng(0)
    group(rng.random((50, 2)), steps=100)  # compile before timing
    print(f"{'points':<13}{'cost':<9}{'effort':<9}{'CPU s':>8}{'cost/MDAV':>11}")
    for count, types, quick_target, default_target in CASES:
        points = rng.dirichlet(np.ones(types), count)
        standard = group(points, 5, method="mdav")
        efforts = ("quick", quick_steps(count), quick_target), ("default", None, default_target)
        for cost in COSTS:
            for effort, steps, target in efforts:
                seconds, found = measure(points, cost, steps=steps)
                print(
                    f"{f'{count} x {types}':<13}{cost:<9}{effort:<9}{seconds:>8.3f}"
                    f"{found / total_cost(points, standard, cost):>11.3f}",
                    held(seconds, at_most=target or np.inf),
                    flush=True,
                )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # as Linux counts it
    print(f"Peak memory: {megabytes:.0f} MB {held(megabytes, at_most=1000)}")


if __name__ == "__main__":
    main()
    finish()
