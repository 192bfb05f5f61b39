"""Tasks a second of CPU time with four variants, against one, on 100 busy devices.

The sides take turns, and the median of the turns' ratios counts. For a scenario with no variants,
see busy_speed.py.
"""

import statistics
import time
import warnings

from targets import finish, held

import mecsim

ROUNDS, DEVICES = 7, 100
SIZES = [{"size": size, "quality": size / 1000} for size in (1000, 800, 600, 400)]
CUTS = [
    {"size": size, "prepare_cycles": cycles, "edge_cycles": 1e6 - cycles}
    for size, cycles in ((1000, 2e4), (600, 6e4), (300, 1.5e5), (100, 3e5))
]
ONE_SLOT = {"slots": 20_000, "tasks.quality_weight": "3 µJ"}
WAITING = {"slots": 3000, "tasks.deadline": "20 ms", "channel.mean_gain": "-100 dB"}
CONTESTANTS = {
    "sizes": (SIZES, ONE_SLOT),
    "cuts": (CUTS, ONE_SLOT),
    "cuts, the first with nothing to prepare": ([{"size": 1000}, *CUTS[1:]], ONE_SLOT),
    "cuts, tasks that wait": (CUTS, WAITING),
    "cuts, under weighted": (CUTS, {"slots": 500, "policies": ["weighted"]}),
    "cuts, under fastest": (CUTS, {"slots": 5000, "policies": ["fastest"]}),
}


def seconds(task, settings):
    base = {"replications": 1, "devices": {"count": DEVICES}, "policies": ["greedy"]}
    types = {"tasks.types": {f"t{number}": task for number in range(10)}}
    start = time.process_time()
    mecsim.run(mecsim.load(base, settings | types))
    return time.process_time() - start


def main():
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    for name, (variants, settings) in CONTESTANTS.items():
        plain = {key: value for key, value in variants[0].items() if key != "quality"}
        sides = {"variants": variants}, {"variants": variants[:1]}, plain
        _, *turns = ([seconds(side, settings) for side in sides] for _ in range(ROUNDS + 1))
        one, none = (statistics.median(turn[n] / turn[0] for turn in turns) for n in (1, 2))
        rate = settings["slots"] * DEVICES / min(turn[0] for turn in turns) / 1e6
        print(
            f"{name:40}{rate:5.2f} million a second: {one:.2f} × one variant {held(one, 1 / 3)}, "
            f"{none:.2f} × a plain type"
        )


if __name__ == "__main__":
    main()
    finish()
