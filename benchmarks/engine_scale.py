"""How time and memory grow with slots and devices. Each case runs in a process of its own."""

import argparse
import math
import resource
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

from targets import finish, held

import mecsim

OBSERVERS = ["frequency", "linking", "sequence"]
POLICIES = ["greedy", "pcosa", "cover"]


def simulate(devices, slots, policies, edge):
    """Return the CPU seconds of a run, once warm, and the process's peak memory in MB."""
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    scenario = {"replications": 1, "policies": policies, "edge": edge, "metrics": OBSERVERS}
    mecsim.run(scenario | {"slots": 10})
    start = time.process_time()
    mecsim.run(scenario | {"slots": slots, "devices": {"count": devices}})
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def alone(devices, slots, policies, edge=None):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(simulate, devices, slots, policies, edge).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=10_000, help="of the run of 100,000 devices")
    slots_of_many = parser.parse_args().slots
    for edge in (None, {"cores": 12}):
        alone(100, 50_000, POLICIES, edge)  # or compiling would count in the short run's peak
        (time_1, memory_1), (time_10, memory_10) = (
            alone(100, slots, POLICIES, edge) for slots in (50_000, 500_000)
        )
        print(
            f"Ten times the slots, {'finite' if edge else 'instant'} node: "
            f"{time_10 / time_1:.1f} × the time {held(time_10 / time_1, at_most=11)}, "
            f"{memory_10 / memory_1:.2f} × the memory {held(memory_10 / memory_1, at_most=1.1)}"
        )
    alone(100_000, 200, POLICIES)  # so many devices have loops of their own to compile
    for policy in POLICIES:
        few = alone(100, 500_000, [policy])[0] / 5e7
        seconds, memory = alone(100_000, slots_of_many, [policy])
        share = few / (seconds / (1e5 * slots_of_many))
        print(
            f"100,000 devices for {slots_of_many:,} slots, {policy}: {seconds:.0f} s, "
            f"{memory:.0f} MB {held(memory, at_most=1500)}, {share:.2f} of the rate of 100 "
            + held(share, 2 / 3 if policy == "greedy" else -math.inf),
            flush=True,
        )
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mecsim", "--help"], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    print(f"mecsim --help: {seconds:.2f} s {held(seconds, at_most=0.5)}")


if __name__ == "__main__":
    main()
    finish()
