"""What a city costs beside one node, and how that grows. Each case has a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from targets import finish, held

import mecsim

ROUTINGS = ["attached", "random", "two_choices", "least_work"]
CORES_FOR_A_DEVICE = 1 / 8  # a load of about 0.75, and whole cores in every case


def scenario(devices, nodes, routing):
    """Every device is about 40 m from a node, and nearly every task is uploaded."""
    common = {"slots": 500, "replications": 1, "policies": ["greedy"], "metrics": []}
    cores = max(round(devices * CORES_FOR_A_DEVICE / (nodes or 1)), 1)
    common["edge"] = {"cores": cores, "queue_margin": "0.1 ms"}
    common["tasks"] = {"deadline": {"min": "0.5 ms", "max": "1 ms"}}
    if not nodes:
        return common | {"devices": {"count": devices, "distance": {"min": 10, "max": 70}}}
    side = 80 * nodes**0.5
    return common | {
        "area": {"width": side, "height": side},
        "nodes": {"random": nodes},
        "devices": {"count": devices, "mobility": "waypoint"},
        "backhaul": {"latency": "0.01 ms", "rate": "1 Gbit/s"},
        "routing": routing,
    }


def simulate(settings):
    """Return the CPU seconds of a run, once warm, its peak memory in MB, and its row."""
    mecsim.run(settings | {"slots": 2})
    start = time.process_time()
    row = mecsim.run(settings).runs.iloc[0]
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, row


def alone(devices, nodes=None, routing="attached"):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(simulate, scenario(devices, nodes, routing)).result()


def main():
    one, _, row = alone(10_000)
    print(
        f"One node, 10,000 devices: {row['tasks'] / one / 1e6:.1f} million tasks a second, "
        f"{row['offload_rate'] + row['late_rate']:.0%} uploaded"
    )
    for routing in ROUTINGS:
        seconds, memory, row = alone(10_000, 125, routing)
        devices = seconds / alone(1000, 125, routing)[0]
        nodes = alone(10_000, 1250, routing)[0] / seconds
        print(
            f"125 nodes, {routing}, {row['offload_rate'] + row['late_rate']:.0%} uploaded:",
            f"{one / seconds:.2f} × the tasks a second {held(one / seconds, 0.5)}",
            f"{memory:.0f} MB {held(memory, at_most=1500)}",
            f"ten times the devices: {devices:.1f} × the time {held(devices, at_most=12)}",
            f"ten times the nodes: {nodes:.1f} × the time {held(nodes, at_most=12)}",
            sep="\n    ",
        )


if __name__ == "__main__":
    main()
    finish()
