"""Writes the synthetic log: python examples/make_replay.py > scenarios/replay.csv"""

import numpy as np

APPS = {"assistant": (200, 0.5), "camera": (2000, 2), "translate": (400, 1)}  # kbit and seconds
START = np.datetime64("2024-05-06T09:00:00.000")

rng, rows = np.random.default_rng(1), []
for user in range(1, 13):
    taste = rng.dirichlet(np.ones(len(APPS)))
    # A session is a burst of requests to one app.
    for start in rng.uniform(0, 3400, 8):
        app = rng.choice(list(APPS), p=taste)
        size, deadline = APPS[app]
        for second in start + rng.exponential(20, rng.geometric(0.25)).cumsum():
            time = START + np.timedelta64(int(second * 1000), "ms")
            rows.append(
                f"{time},synthetic-{user:02},{app},{size * rng.lognormal(0, 0.3):.0f},{deadline}"
            )
print("time,user,task,size (kbit),deadline (s)", *sorted(rows), sep="\n")
