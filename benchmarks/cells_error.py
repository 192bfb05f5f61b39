"""What it loses to look for the best node among only the nearest, against trying every node."""

import numpy as np

import mecsim

NODES, PLACES = 900, 5000
SPACINGS = [("umi", 200), ("uma", 500), ("uma", 1000)]


def coverage_of(law, spacing):
    """A city of random sites, as a policy sees it."""
    seen = []

    class Surveyor(mecsim.Policy):
        def decide(self, window):
            seen.append(window.coverage)
            return mecsim.Decision(action=mecsim.Action.DROP)

    side = spacing * NODES**0.5
    city = {"area": {"width": side, "height": side}, "nodes": {"random": NODES}}
    run = {"slots": 1, "replications": 1, "policies": [Surveyor], "metrics": []}
    mecsim.run(city | run | {"channel": {"propagation": law}})
    return seen[0], side


def main():
    for name, spacing in SPACINGS:
        for candidates in (16, mecsim.Propagation.candidates, 256):
            law = type(name, (getattr(mecsim, name.title()),), {"candidates": candidates})
            coverage, side = coverage_of(law, spacing)
            places = side * np.random.default_rng(1).uniform(1 / 3, 2 / 3, (PLACES, 2))
            every = coverage.mean_gains(places, 0, np.tile(np.arange(NODES), (PLACES, 1)))
            lost = 10 * np.log10(every.max(axis=1) / coverage.strongest(places, 0, 1)[1][:, 0])
            print(
                f"{name}, sites {spacing} m apart, {candidates} candidates: a farther node is "
                f"better in {(lost > 0).mean():.2%} of places, and the mean loss is "
                f"{lost.mean():.3f} dB"
            )


if __name__ == "__main__":
    main()
