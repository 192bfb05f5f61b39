"""The two randomised steps, which are the only way from the cases to a model."""

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers


def exponential_choice(
    utilities: Floats,
    weights: Floats,
    *,
    epsilon: float,
    sensitivity: float,
    rng: np.random.Generator,
) -> int:
    """Pick a candidate with probability proportional to weight·exp(ε·utility / (2·sensitivity)).

    The largest log-probability plus Gumbel noise has that law, and cannot overflow.
    """
    logits = np.log(weights) + (utilities - utilities.max()) * (epsilon / (2 * sensitivity))
    return int(np.argmax(logits + rng.gumbel(size=len(logits))))


def noisy_counts(counts: Integers, *, epsilon: float, rng: np.random.Generator) -> Integers:
    """Add two-sided geometric noise, P(z) ∝ exp(−ε·|z|), to the counts of disjoint sets."""
    success = -np.expm1(-epsilon)
    return counts + rng.geometric(success, counts.shape) - rng.geometric(success, counts.shape)
