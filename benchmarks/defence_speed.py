"""Uploads a second of CPU time, real or fake, under each defence and under `greedy`.

Each figure is a whole `mecsim.run` with 100 devices and the default observers. Rounds alternate
between the policies, and the best round of each counts.
"""

import time
import warnings

from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim

POLICIES = {
    "greedy": "greedy",
    "cover, hide_length": {"use": "cover", "hide_length": True},
    "unison": "unison",
    "metronome": "metronome",
}
TASKS = {
    "tasks of one slot": {},
    "waiting tasks": {"cycles_per_bit": 1e5, "deadline": "20 ms", "arrival_probability": 0.05},
}
# One-slot tasks have no target, since only a defence takes them through the queues.
TARGETS = {"waiting tasks": 1 / 3}


def uploads_a_second(policy, tasks, slots):
    scenario = {"slots": slots, "replications": 1, "devices": {"count": 100}, "tasks": tasks}
    start = time.process_time()
    row = mecsim.run(scenario | {"policies": [policy]}).runs.iloc[0]
    uploads = row["tasks"] * (row["offload_rate"] + row["late_rate"] + row["fake_rate"])
    return uploads / (time.process_time() - start)


def main(slots=20_000, rounds=3):
    for case, tasks in TASKS.items():
        rates = dict.fromkeys(POLICIES, 0.0)
        for _ in range(rounds):
            for name, policy in POLICIES.items():
                rates[name] = max(rates[name], uploads_a_second(policy, tasks, slots))
        for name, rate in rates.items():
            ratio = rate / rates["greedy"]
            line = f"{case:20}{name:20}{rate / 1e6:6.2f} M uploads/s{ratio:6.2f} × greedy"
            print(line, held(ratio, TARGETS[case]) if case in TARGETS else "")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    with threadpool_limits(1):
        main()
    finish()
