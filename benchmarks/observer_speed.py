"""What `length` and `timing` add to a `greedy` run that has the three other default observers.

Times are CPU times of a whole `mecsim.run`, and the best of some alternating rounds counts.
"""

import resource
import time

from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim

OF_TYPES = ["frequency", "linking", "sequence"]
WAITING = {"deadline": "20 ms", "arrival_probability": 0.05, "cycles_per_bit": 1e5}
CASES = {  # devices, slots, tasks, rounds
    "50 devices": (50, 20_000, {}, 9),
    "100 devices": (100, 100_000, {}, 3),
    "100 devices, waiting tasks": (100, 50_000, WAITING, 3),
    "2,000 devices": (2000, 5000, {}, 3),
    "100,000 devices": (100_000, 200, {}, 1),
}
MOST_ADDED, MOST_MEGABYTES = 0.5, 1000


def seconds(devices, slots, tasks, metrics):
    scenario = {"slots": slots, "replications": 1, "devices": {"count": devices}, "tasks": tasks}
    start = time.process_time()
    mecsim.run(scenario | {"policies": ["greedy"], "metrics": metrics})
    return time.process_time() - start


def main():
    for name, (*case, rounds) in CASES.items():
        contestants = OF_TYPES, [*OF_TYPES, "length", "timing"]
        times = [[seconds(*case, metrics) for metrics in contestants] for _ in range(rounds)]
        three, five = map(min, zip(*times, strict=True))
        added = five / three - 1
        print(f"{name:28}{three:6.2f} s, plus {added:.2f} of it", held(added, at_most=MOST_ADDED))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"peak memory {peak:.0f} MB", held(peak, at_most=MOST_MEGABYTES))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
