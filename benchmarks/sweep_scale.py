"""What a second job gains on a sweep of about a minute, and the coordinator's memory."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import psutil
from targets import finish, held

import mecsim


def wall_seconds(points, jobs):
    scenario = {"slots": 100_000, "replications": 2, "policies": ["greedy", "pcosa", "cover"]}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        mecsim.sweep(scenario, {"seed": range(points)}, jobs, out=folder, plots=False)
        return time.perf_counter() - start


def two_cores_over_one():
    """What this machine's second core adds to runs that need no coordinating at all."""
    with ProcessPoolExecutor(2) as pool:
        alone = pool.submit(wall_seconds, 6, 1).result()
        return 2 * alone / max(pool.map(wall_seconds, [6, 6], [1, 1]))


def coordinator_megabytes():
    """Resident memory after each thousand of 10,000 runs, and once the tables are written."""
    process, sizes = psutil.Process(), {}

    def note(stage, done, total):
        if stage == "Running" and done and done % 1000 == 0:
            sizes[done] = process.memory_info().rss / 2**20

    scenario = {"slots": 20, "replications": 2, "policies": ["greedy"]}
    with tempfile.TemporaryDirectory() as folder:
        mecsim.sweep(scenario, {"seed": range(5000)}, 2, out=folder, plots=False, progress=note)
    return sizes, process.memory_info().rss / 2**20


def main():
    sizes, final = coordinator_megabytes()
    print(
        f"Coordinator: {sizes[1000]:.0f} MB after 1,000 runs and {sizes[10_000]:.0f} MB after "
        f"10,000 {held(sizes[10_000], at_most=round(1.1 * sizes[1000]))}; "
        f"{final:.0f} MB with the results loaded"
    )
    wall_seconds(1, 1)
    points = round(60 * 3 / wall_seconds(3, 1))
    one, two = wall_seconds(points, 1), wall_seconds(points, 2)
    print(f"One job {one:.0f} s, two jobs {two:.0f} s: {one / two:.2f} × {held(one / two, 1.7)}")
    print(f"The machine's ceiling, from two unrelated processes: {two_cores_over_one():.2f} ×")


if __name__ == "__main__":
    main()
    finish()
