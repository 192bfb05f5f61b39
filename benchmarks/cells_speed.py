"""What 3GPP's cells cost beside the power law, in the city of city_scale.py."""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import city_scale
from targets import finish, held

import mecsim

UMA = {"propagation": "uma"}  # with its own shadowing, and sight drawn for each place
ROUNDS = 7
MOSTLY_IDLE = {
    "slots": 20_000,
    "slot": "50 ms",
    "replications": 1,
    "policies": ["greedy"],
    "metrics": [],
    "area": {"width": "4 km", "height": "4 km"},
    "nodes": {"grid": [8, 8]},
    "handover": {"step": "1 s"},
    "devices": {"count": 200, "mobility": "waypoint"},
    "tasks": {"arrival_rate": 1 / 60, "deadline": "2 s"},
}


def scenario(devices=2000, nodes=64, **channel):
    return city_scale.scenario(devices, nodes, "attached") | {"channel": channel}


def seconds(*scenarios, rounds=ROUNDS):
    """The least CPU time of each. They take turns, so a busy machine slows all of them alike."""
    least = [float("inf")] * len(scenarios)
    for _ in range(rounds):
        for position, settings in enumerate(scenarios):
            start = time.process_time()
            mecsim.run(settings)
            least[position] = min(least[position], time.process_time() - start)
    return least


def main():
    warnings.simplefilter("ignore", mecsim.MecsimWarning)  # devices pass within 10 m of nodes
    wide = scenario(nodes=125, **UMA) | {"area": {"width": "5 km", "height": "5 km"}}
    with ProcessPoolExecutor(1) as pool:
        memory = pool.submit(city_scale.simulate, wide).result()[1]
    print(f"125 nodes over 5 km × 5 km: {memory:.0f} MB {held(memory, at_most=500)}")

    plain, uma = seconds(scenario(), scenario(**UMA))
    print(f"The power law, 2,000 devices and 64 nodes: {1 / plain:.1f} million tasks a second")
    print(f"uma with shadowing: {plain / uma:.2f} × its rate {held(plain / uma, 0.5)}")
    plain, uma = seconds(MOSTLY_IDLE, MOSTLY_IDLE | {"channel": UMA}, rounds=3)
    print(f"The same with a task a minute, and a step a second: {plain / uma:.2f} × its rate")
    for sharing in ("equal", "active"):  # interference needs a shared band
        heard = scenario(**UMA, sharing=sharing, interference=True)
        plain, shared, heard = seconds(scenario(), scenario(sharing=sharing), heard)
        print(
            f"With interference too, and sharing: {sharing}: {shared / heard:.2f} × the power "
            f"law's rate on that band {held(shared / heard, 0.2)}, and {plain / heard:.2f} × its "
            "rate with no sharing"
        )
    for name, more in (("uma", {}), ("interference", {"sharing": "active", "interference": True})):
        sizes = (scenario(2000 * n, 64 * n, **UMA, **more) for n in (1, 10))
        small, large = seconds(*sizes, rounds=2)
        growth = large / small
        print(f"Ten times the city, {name}: {growth:.1f} × the time {held(growth, at_most=15)}")


if __name__ == "__main__":
    main()
    finish()
