"""What finding the time to be named adds to a run, and how well it agrees with separate runs.

Times are CPU times of a whole `mecsim.run`, and the best of three alternating rounds counts.
"""

import time
from pathlib import Path
from unittest.mock import patch

from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim
from mecsim.engine.watching import audience

K5 = Path(__file__).parents[1] / "scenarios" / "k5.yaml"
ONE_RUN = {"replications": 1, "policies": ["greedy"]}
CASES = {  # each with the most that may be added
    "k5.yaml": ({}, 0.25),
    "2,000 devices": (ONE_RUN | {"devices.count": 2000, "slots": 5000}, float("inf")),
    "100,000 idle devices": (
        ONE_RUN | {"devices.count": 100_000, "slots": 2000, "tasks.arrival_probability": 0.001},
        float("inf"),
    ),
}
OBSERVERS = ["frequency", "linking", "sequence", "length", "timing", "learned"]


def seconds(settings, early):
    with patch.object(audience, "guesses_early", lambda observer: early):
        start = time.process_time()
        mecsim.run(mecsim.load(K5, settings), jobs=1)
        return time.process_time() - start


def speed():
    for name, (settings, most) in CASES.items():
        times = [[seconds(settings, early) for early in (False, True)] for _ in range(3)]
        without, watched = map(min, zip(*times, strict=True))
        added = watched / without - 1
        print(f"{name:24}{without:6.2f} s, plus {added:.2f} of it", held(added, at_most=most))


def agreement():
    """The share that is named in separate runs of the mean length, which should be 75%."""
    for row in mecsim.run(mecsim.load(K5, {"metrics": OBSERVERS})).summary.itertuples():
        for observer in OBSERVERS:
            if (slots := 1000 * getattr(row, f"watch_{observer}_s")) > 0:
                own = {"slots": round(slots), "policies": [row.policy], "metrics": [observer]}
                named = mecsim.run(mecsim.load(K5, own)).summary[f"reid_{observer}"][0]
                verdict = held(abs(100 * named - 75), at_most=12)
                print(f"{row.policy:9}{observer:10}{slots:8.1f} slots name {named:4.0%}", verdict)


if __name__ == "__main__":
    with threadpool_limits(1):
        speed()
        agreement()
    finish()
