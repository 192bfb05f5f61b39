"""Information loss of each grouping method on the CASC reference sets, at k = 5."""

import argparse
import time
from pathlib import Path

import numpy as np
from targets import finish, held

from mecsim.grouping import group, quick_steps, total_cost
from mecsim.inputs.tables import read_table

TARGETS = {"census": 7.55, "tarragona": 20.35}


def standardised(path):
    table = read_table(path)
    points = np.column_stack([table.numbers(name) for name in table.columns])
    return (points - points.mean(axis=0)) / points.std(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds microaggregation/*.csv")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for method in ("anneal", "paper"):  # compile before timing
        group(np.arange(50), method=method, steps=100)

    print(f"{'set':<11}{'method':<15}{'mean loss':>10}{'worst':>9}{'CPU s':>8}  target")
    for name, target in TARGETS.items():
        points = standardised(arguments.data / "microaggregation" / f"{name}.csv")
        contenders = {
            "anneal": {},
            "anneal, quick": {"steps": quick_steps(len(points))},
            **{method: {"method": method} for method in ("paper", "mdav", "random")},
        }
        for label, options in contenders.items():
            started = time.process_time()
            groupings = [group(points, 5, seed=seed, **options) for seed in range(arguments.seeds)]
            seconds = (time.process_time() - started) / arguments.seeds
            losses = [100 * total_cost(points, labels) / points.size for labels in groupings]
            print(
                f"{name:<11}{label:<15}{np.mean(losses):>10.3f}{max(losses):>9.3f}{seconds:>8.2f}"
                + (f"  {held(np.mean(losses), at_most=target)}" if label == "anneal" else ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
    finish()
