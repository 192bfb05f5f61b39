"""What changing pseudonyms cost in memory and time. Each case has a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim
from mecsim.metrics import Tracking

NAMING = ["frequency", "linking", "sequence", "length", "timing", "places", "sightings"]
EVERY_OBSERVER = [*NAMING, "learned", "continuity", "tracking", "home", "usage"]


def commuters(devices, slots, life, metrics, side=4):
    """Synthetic people who upload three tasks a minute, in a day of two hours from 7 o'clock."""
    return {
        "slot": "1 s",
        "slots": slots,
        "replications": 1,
        "area": {"width": 250 * side, "height": 250 * side},
        "nodes": {"grid": [side, side]},
        "handover": {"step": "5 s"},
        "channel": {"reference_gain": "-30 dB"},
        "devices": {"count": devices, "mobility": {"use": "commute", "day": "2 h", "start": "7 h"}},
        "tasks": {"deadline": "2 s", "cycles_per_bit": 1e7, "arrival_rate": 0.05},
        "privacy": {"pseudonym_life": life},
        "policies": ["greedy"],
        "metrics": metrics,
    }


class TimedTracking(Tracking):
    """Counts its own CPU time, apart from the run's."""

    takes_lists = honours_pseudonyms = True
    seconds = 0.0

    def observe(self, uploads):
        start = time.process_time()
        super().observe(uploads)
        self.seconds += time.process_time() - start

    def result(self):
        start = time.process_time()
        return {**super().result(), "own_s": self.seconds + time.process_time() - start}


def simulate(scenario):
    """Return the CPU seconds of a run, once warm, its peak memory in MB, and its row."""
    with threadpool_limits(1):
        mecsim.run(scenario | {"slots": 200})
        start = time.process_time()
        row = mecsim.run(scenario).runs.iloc[0]
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, row


def alone(*arguments, **options):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(simulate, commuters(*arguments, **options)).result()


def main():
    steady = alone(200, 101_000, None, NAMING)[0]
    for name, metrics in (("a city's observers", NAMING), ("all twelve", EVERY_OBSERVER)):
        seconds, memory, row = alone(200, 101_000, "upload", metrics)
        print(
            f"{row['tasks'] * row['offload_rate']:,.0f} uploads with a pseudonym each, {name}:",
            f"{memory:.0f} MB {held(memory, at_most=1000)},",
            f"{seconds / steady:.1f} × the time of a city's observers with no changes",
        )
    few = alone(2000, 1200, "1 min", [TimedTracking])
    for name, side in (("the same 16 nodes", 4), ("169 nodes", 13)):
        many = alone(20_000, 1200, "1 min", [TimedTracking], side=side)
        own, whole = many[2]["own_s"] / few[2]["own_s"], many[0] / few[0]
        print(
            f"tracking, from 2,000 to 20,000 devices on {name}:",
            f"{own:.1f} × its time {held(own, at_most=20)},",
            f"{whole:.1f} × the run's {held(whole, at_most=20)}",
        )


if __name__ == "__main__":
    main()
    finish()
