"""Phones that are mostly idle: tasks a second of CPU time, against a lean SimPy model.

200 devices have a task of 200 kbit a minute for two hours, in slots of 50 ms. It cannot run locally
and is due in 2 s. Each figure is a whole `mecsim.run` with the default observers. Rounds alternate
between the contestants, and the best round of each counts.
"""

import random
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import simpy
from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim

DEVICES, SLOT, SLOTS, BITS, DEADLINE, GAP, ROUNDS = 200, 0.05, 144_000, 2e5, 2, 60, 5
PHONES = {
    "slot": SLOT,
    "slots": SLOTS,
    "replications": 1,
    "devices": {"count": DEVICES},
    "tasks": {
        "arrival_rate": 1 / GAP,
        "deadline": DEADLINE,
        "types": {"photo": {"size": BITS, "local": False}},
    },
}
MODEM = {"devices.modem.preset": "lte-2012"}
CITY = {
    "nodes.grid": [8, 8],
    "devices.mobility": "waypoint",
    "handover.step": "1 s",
}


def yardstick():
    """A process for each device, which sleeps between tasks and steps through an upload's slots."""
    env, rng, totals = simpy.Environment(), random.Random(1), {"tasks": 0, "energy": 0.0}

    def device():
        exponential, timeout, slots = rng.expovariate, env.timeout, round(DEADLINE / SLOT)
        while True:
            yield timeout(exponential(1 / (GAP - DEADLINE)))
            totals["tasks"] += 1
            left = BITS
            for slots_left in range(slots, 0, -1):
                bits = left / slots_left
                power = (2 ** (bits / SLOT / 1e6) - 1) * 1e-13 / (exponential(1) * 1e-9)
                if power <= 1:
                    left -= bits
                    totals["energy"] += power * SLOT
                yield timeout(SLOT)

    for _ in range(DEVICES):
        env.process(device())
    env.run(SLOTS * SLOT)
    return totals["tasks"]


def engine(policy, changes=None, base=PHONES):
    scenario = mecsim.load(base, {"policies": [policy], **(changes or {})})
    return mecsim.run(scenario).runs["tasks"][0]


def replayed(mean_gap):
    """A synthetic log of 30,000 tasks of 100 users, in slots of 1 ms."""
    rng = np.random.default_rng(0)
    times = rng.exponential(mean_gap, (100, 300)).cumsum(axis=1).ravel()
    log = {
        "user": np.arange(100).repeat(300),
        "task": rng.integers(5, size=len(times)),
        "time": times,
    }
    scenario = {"replications": 1, "tasks": {"replay": {"file": pd.DataFrame(log)}}}
    return partial(engine, "greedy", base=scenario)


CONTESTANTS = {  # each with its target over the yardstick
    "yardstick": (yardstick, None),
    "greedy": (partial(engine, "greedy"), 10),
    "unison": (partial(engine, "unison"), 2),
    "greedy among 8 × 8 nodes": (partial(engine, "greedy", CITY), 3),
    "greedy with a modem": (partial(engine, "greedy", MODEM), None),
    "bundle with a modem": (partial(engine, "bundle", MODEM), None),
    "unison with a modem": (partial(engine, "unison", MODEM), None),
    "a log with gaps of 1 s": (replayed(1), None),
    "a log with gaps of 10 s": (replayed(10), None),
}


def peak_memory(policy, changes):
    tracemalloc.start()
    engine(policy, changes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    rates = dict.fromkeys(CONTESTANTS, 0.0)
    for _ in range(ROUNDS):
        for name, (simulate, _) in CONTESTANTS.items():
            start = time.process_time()
            tasks = simulate()
            rates[name] = max(rates[name], tasks / (time.process_time() - start))
    for name, (_, target) in CONTESTANTS.items():
        ratio = rates[name] / rates["yardstick"]
        against = f"{ratio:7.1f} × {held(ratio, target)}" if target else ""
        print(f"{name:28}{rates[name]:10,.0f} tasks/s{against}")
    added = rates["greedy"] / rates["greedy with a modem"] - 1
    print(f"The modem adds {added:.2f} of the time {held(added, at_most=0.25)}")
    ratio = rates["bundle with a modem"] / max(rates["greedy"], rates["greedy with a modem"])
    print(f"bundle runs at {ratio:.2f} of greedy's better rate {held(ratio, 0.5)}")
    slower = rates["a log with gaps of 1 s"] / rates["a log with gaps of 10 s"]
    print(f"Ten times the gaps take {slower:.2f} × as long {held(slower, at_most=1.5)}")
    for name, policy, changes in (
        ("greedy", "greedy", {}),
        ("unison", "unison", {}),
        ("the city", "greedy", CITY),
    ):
        short, long = (peak_memory(policy, changes | {"slots": n}) for n in (SLOTS, 10 * SLOTS))
        ratio = long / short
        print(f"Ten times the slots, {name}: {ratio:.2f} × the memory {held(ratio, at_most=1.1)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    with threadpool_limits(1):
        main()
    finish()
