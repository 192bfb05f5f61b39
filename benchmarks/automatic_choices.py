"""What each policy's automatic choice costs, over the best that a sweep finds.

The scenarios are random and synthetic. Give their number, and the first seed, to try others. A few
missed tasks can decide a short run, so a ratio above its target is measured again on ten times as
many tasks, and that figure counts.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from targets import finish, held

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from policies.test_opportunistic import least_cost, mean_cost
from sweeping import costs, random_scenario, random_upload, with_periods

PERIODS = (*range(1, 11), 12, 14, 17, 20, 25, 30, 40, 55, 80, 150, 1000)  # in slots
QUARTER, TENTH = 1.25, 1.1
EITHER = (True, False)


def over_the_best(settings, name, plain):
    own, *others = costs(settings, [{"use": name}, *plain])
    if own > QUARTER * min(others):
        best = [plain[position] for position in np.argsort(others)[:3]]
        own, *others = costs(settings | {"replications": 10}, [{"use": name}, *best])
    return own / min(others)


def metronome(seed):
    return over_the_best(random_scenario(seed), "metronome", with_periods(PERIODS))


def opportunistic(seed):
    upload = random_upload(seed)
    optimum = least_cost(*upload, amounts=60 + 4 * upload[0])
    ratio = mean_cost(*upload, tasks=4000) / optimum
    return ratio if ratio <= TENTH else mean_cost(*upload, tasks=40_000) / optimum


def unison(seed):
    plain = [{"use": "unison", "gather": g, "good_slots": s} for g, s in product(EITHER, EITHER)]
    return over_the_best(random_scenario(seed), "unison", plain)


def cover(seed):
    plain = [{"use": "cover", "grouping": method} for method in ("mdav", "paper", "random")]
    return over_the_best(random_scenario(seed) | {"tasks.deadline": "1 ms"}, "cover", plain)


CHOICES = {
    "metronome's period, over the best whole one": (metronome, QUARTER),
    "opportunistic's rates, over the optimum for one upload": (opportunistic, TENTH),
    "unison's gather and good_slots, over the best of the four": (unison, QUARTER),
    "cover's groups, over the best of the other methods": (cover, QUARTER),
}


def main(count=100, first=3000):
    seeds = np.arange(first, first + count)
    for title, (ratio_at, target) in CHOICES.items():
        ratios = np.array([ratio_at(int(seed)) for seed in seeds])
        print(f"{title}: median {np.median(ratios):.2f}, worst {ratios.max():.2f}", end=" ")
        print(held(ratios.max(), at_most=target), flush=True)
        for seed, ratio in zip(seeds[ratios > target], ratios[ratios > target], strict=True):
            print(f"  seed {seed}: {ratio:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    finish()
