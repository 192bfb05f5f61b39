"""The usual way to write this simulation in SimPy: a process for each device, in scalar Python.

It is the yardstick of engine_speed.py, so it is lean. It runs greedy at the paper's parameters
and keeps totals and upload counts, with no observers, percentiles or time series.
"""

import math
import random
from bisect import bisect
from itertools import accumulate

import simpy

SLOT, TYPES = 1e-3, 10


def simulate(devices, slots, cores=None, service=1e-4, margin=1e-4):
    env, rng = simpy.Environment(), random.Random(1)
    node = simpy.Resource(env, cores) if cores else None
    set_aside = service + margin if node else 0
    totals = {"energy": 0.0, "dropped": 0, "late": 0, "uploaded": 0}

    def job(sent):
        yield env.timeout(sent)
        arrival = env.now
        with node.request() as core:
            yield core
            if env.now - arrival > margin:
                totals["late"] += 1
            else:
                yield env.timeout(service)

    def device():
        uniform, exponential, timeout = rng.random, rng.expovariate, env.timeout
        weights = list(accumulate(exponential(1) for _ in range(TYPES)))
        uploads = [0] * TYPES
        yield timeout(uniform() * SLOT)
        for _ in range(slots):
            task = bisect(weights, uniform() * weights[-1])
            deadline = (int(uniform() * 100) + 1) * 1e-5
            gain = max(round(exponential(1) * 1000), 1) * 1e-12
            frequency = 1e6 / deadline
            local = 1e-22 * frequency * frequency if frequency <= 2.000001e9 else math.inf
            airtime = deadline - set_aside
            power = (2 ** (1e-3 / airtime) - 1) * 1e-13 / gain if airtime > 5e-6 else math.inf
            if power <= 1 and power * airtime < local:
                totals["energy"] += power * airtime
                uploads[task] += 1
                if node:
                    env.process(job(airtime))
            elif local < math.inf:
                totals["energy"] += local
            else:
                totals["dropped"] += 1
            yield timeout(SLOT)
        totals["uploaded"] += sum(uploads)

    for _ in range(devices):
        env.process(device())
    env.run()
    return {name: total / (devices * slots) for name, total in totals.items()}
