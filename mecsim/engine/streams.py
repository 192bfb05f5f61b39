"""One tree of random streams, keyed by replication and purpose and by nothing else."""

import numpy as np

# A purpose's position is its key, so add only at the end.
_PURPOSES = (
    *("profiles", "distance", "phase", "arrival", "type", "repeat", "deadline", "gain", "ties"),
    *("policy", "metric", "process", "workload"),
    *("size", "cycles", "scatter", "harvest", "moments", "sites", "positions", "mobility"),
    *("routing", "submitted", "uplink", "propagation", "shadowing", "sightings", "interference"),
    *("pseudonym", "server"),
)


def stream(seed: int, replication: int, purpose: str, *more: int) -> np.random.Generator:
    """Return the generator for one drawn quantity."""
    key = (replication, _PURPOSES.index(purpose), *more)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
