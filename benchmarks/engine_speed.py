"""Tasks a second of CPU time, against a plain SimPy model in the same process.

Each figure is a whole `mecsim.run` with 100 devices: grouping, the totals and three observers.
Rounds alternate between the contestants, and the best round of each counts.
"""

import time
from functools import partial

import numpy as np
import process_per_device
from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim
from mecsim import Action, Decision

DEVICES, ROUNDS = 100, 5
OBSERVERS = ["frequency", "linking", "sequence"]
EDGE = {"cores": 10, "frequency": "10 GHz", "queue_margin": "0.1 ms"}


class OneSlot(mecsim.Policy):
    """Greedy as a user would write it."""

    def decide(self, window):
        local, offload = window.local_energy, window.offload_energy
        staying = np.where(np.isfinite(local), Action.LOCAL, Action.DROP)
        return Decision(action=np.where(offload < local, Action.OFFLOAD, staying))


def engine(policy, slots, edge=None):
    scenario = {"slots": slots, "replications": 1, "devices": {"count": DEVICES}, "edge": edge}
    return slots, partial(mecsim.run, scenario | {"policies": [policy], "metrics": OBSERVERS})


def plain(slots, cores=None):
    return slots, partial(process_per_device.simulate, DEVICES, slots, cores)


CONTESTANTS = {  # each with its yardstick and target
    "process per device": (plain(3000), None, None),
    "greedy": (engine("greedy", 200_000), "process per device", 110),
    "pcosa": (engine("pcosa", 200_000), "process per device", 65),
    "cover": (engine("cover", 200_000), "process per device", 65),
    "one-slot NumPy policy": (engine(OneSlot, 20_000), "process per device", 20),
    "simpy.Resource": (plain(1000, EDGE["cores"]), None, None),
    "greedy, finite node": (engine("greedy", 100_000, EDGE), "simpy.Resource", 130),
}


def main():
    rates = dict.fromkeys(CONTESTANTS, 0.0)
    for _ in range(ROUNDS):
        for name, ((slots, simulate), _, _) in CONTESTANTS.items():
            start = time.process_time()
            simulate()
            rates[name] = max(rates[name], DEVICES * slots / (time.process_time() - start))
    for name, (_, yardstick, target) in CONTESTANTS.items():
        line = f"{name:24}{rates[name] / 1e6:7.2f} M tasks/s"
        if yardstick:
            ratio = rates[name] / rates[yardstick]
            line += f"{ratio:7.1f} × {yardstick} {held(ratio, target)}"
        print(line)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
