"""Random scenarios, and what a policy's automatic choice is held against in them."""

import numpy as np
from recording import picker, run

TASKS = 3000  # in a run, at least


def random_scenario(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    def between(low, high):
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    bits, longest = between(500, 10_000), pick(1, 3, 5, 10, 20, 20, 40, 60) / 1000
    spread = {"min": bits / 2, "max": 1.5 * bits}
    chance = between(0.01, 0.4)
    settings = {
        "seed": seed,
        "replications": 1,
        "metrics": [],
        "slots": 1500,
        "devices.count": max(20, 10 * round(TASKS / 1500 / chance / 10)),
        "privacy.k": pick(2, 5, 5, 10),
        "channel.fading": pick("rayleigh", "rayleigh", "rician", "none"),
        "tasks.types": pick(1, 2, 4, 10),
        "tasks.arrival_probability": chance,
        "tasks.size": pick(bits, spread, {"exponential": bits}, {"median": bits, "sigma": 0.7}),
        "tasks.cycles_per_bit": pick(1000, 10_000, 100_000),
        "tasks.deadline": pick(longest, longest, {"min": longest / 4, "max": longest}),
        **pick(
            {},
            {"channel.mean_gain": between(1e-12, 1e-8)},
            {"devices.distance": {"min": 20, "max": pick(60, 150)}},
        ),
    }
    cycles = bits * settings["tasks.cycles_per_bit"] * settings["devices.count"] / 1e-3  # a second
    unlike = {"a": {"size": bits / 4, "prepare_cycles": 1e5}, "b": {"download_size": bits / 10}}
    extras = [
        {"devices.circuit_power": between(1e-3, 0.1)},
        {"tasks.drop_cost": between(1e-5, 1e-2)},
        {"tasks.types": unlike},
        {"tasks.latency_weight": between(1e-3, 1)},
        {"tasks.repeat_probability": 0.3},
        {
            "channel.sharing": pick("equal", "active"),
            "channel.bandwidth": 1e6 * settings["devices.count"] * between(0.2, 1),
        },
        {
            "edge.cores": 10,
            "edge.frequency": cycles / 10 * between(0.1, 2),
            "edge.queue_margin": longest / 5,
        },
    ]
    for extra in extras:
        settings |= extra if rng.random() < 0.2 else {}
    return settings


def costs(settings, policies):
    """The mean cost per task of each of some entries of `policies`, in their order."""
    labelled = [entry | {"label": f"entry {n}"} for n, entry in enumerate(policies)]
    runs = run(settings | {"policies": labelled}, {}).runs
    return runs.groupby("policy", sort=False)["cost_per_task_j"].mean().to_numpy()


def with_periods(slots):
    return [{"use": "metronome", "period": period / 1000} for period in slots]


def random_upload(seed):
    """Slots, bits, mean gain, circuit power and E₀, from an easy upload to one not worth making."""
    rng = np.random.default_rng(seed)
    slots, gain = int(rng.choice([2, 3, 5, 10, 20])), 10 ** rng.uniform(-13, -9.5)
    bits = int(slots * 1000 * np.log2(1 + gain / 1e-13) * rng.uniform(0.3, 0.99))
    drop_cost = slots * 1e-3 * 10 ** rng.uniform(-1.7, 1)
    return slots, bits, gain, float(rng.choice([0, 0, 0.01, 0.1])), drop_cost
