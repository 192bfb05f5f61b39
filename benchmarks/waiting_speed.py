"""Tasks that wait: `greedy` against the plain SimPy model that the tests hold it to, and memory.

Rates are tasks a second of CPU time, for 100 devices and deadlines of 20 slots.
"""

import math
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context
from pathlib import Path

import simpy
from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from queued_reference import Device, Task

DEVICES, DEADLINE, ROUNDS = 100, 20, 3
MEAN_GAIN = 3e-9  # at which greedy uses both of a device's queues
HARDWARE = {
    "slot": 1e-3,
    "max_frequency": 2e9,
    "levels": [],
    "capacitance": 1e-28,
    "max_power": 1,
    "circuit_power": 0,
    "receive_power": 0,
    "bandwidth": 1e6,
    "noise": 1e-13,
}


def plain(chance, slots):
    """Each device sleeps until its next task, and draws a gain only when it needs one."""
    env, rng, tasks = simpy.Environment(), random.Random(1), 0
    local, unit_power = 1e-10 / (DEADLINE * 1e-3) ** 2, (2 ** (1 / DEADLINE) - 1) * 1e-13

    def arrivals():
        nonlocal tasks
        gain = lru_cache(1)(lambda slot: max(rng.expovariate(1), 1e-3) * MEAN_GAIN)
        device = Device(env, HARDWARE, gain, lambda *job: None)
        while True:
            yield env.timeout(1 + (chance < 1 and int(rng.expovariate(-math.log1p(-chance)))))
            if (now := env.now) > slots:
                return
            tasks, task, due = tasks + 1, Task(now), now + DEADLINE
            if unit_power * 1e-3 * (1 / gain(now) + (DEADLINE - 1) * 8 / MEAN_GAIN) < local:
                device.upload(task, 0, 1000, (now, due, due), 0, 0)
            else:
                device.compute(task, 1e6, due, due)

    for _ in range(DEVICES):
        env.process(arrivals())
    env.run()
    return tasks


def engine(chance, slots):
    scenario = {
        "slots": slots,
        "replications": 1,
        "devices": {"count": DEVICES},
        "channel": {"mean_gain": MEAN_GAIN},
        "tasks": {"deadline": DEADLINE * 1e-3, "arrival_probability": chance},
        "policies": ["greedy"],
    }
    return mecsim.run(scenario).runs["tasks"].item()


def best_rates(*contestants):
    rates = [0.0] * len(contestants)
    for _ in range(ROUNDS):
        for position, (simulate, *arguments) in enumerate(contestants):
            start = time.process_time()
            tasks = simulate(*arguments)
            rates[position] = max(rates[position], tasks / (time.process_time() - start))
    return rates


def peak_memory(slots):
    engine(1, slots)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    for chance, slots, target in ((1, 300, 20), (0.01, 5000, 5)):
        theirs, ours = best_rates((plain, chance, slots), (engine, chance, 60 * slots))
        ratio = ours / theirs
        print(f"arrival chance {chance}: {ours:,.0f} tasks/s, {ratio:.1f} ×", held(ratio, target))
    # A spawned child would report its parent's peak as its own.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        short, long = pool.map(peak_memory, (10_000, 100_000))
    print(f"ten times the slots: {long / short:.2f} × the memory", held(long / short, at_most=1.1))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
