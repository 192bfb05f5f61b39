"""How much the chosen variant tells the node, in scenarios/split.yaml with phones at any distance.

All phones have the same traffic, so only their channels set them apart. Besides the observers that
name them, a regression guesses each one's distance. It learns from the other replications, as a
node could from a survey with phones of its own.
"""

from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold, cross_val_predict

import mecsim

SCENARIO = Path(__file__).parent.parent / "scenarios" / "split.yaml"
NEAREST, FURTHEST, REPLICATIONS = 20, 130, 30
VARIANTS = ("image", "pool1", "pool5", "thumbnail")
NAMERS = ("linking", "length", "learned")
POLICIES = [
    {"use": "greedy", "label": "adaptive"},
    *({"use": "greedy", "variant": name, "label": f"{name} only"} for name in VARIANTS),
    "fastest",
    "unison",
]
FEATURES = ("uploads", "mean_log_bits", "spread_of_log_bits", "mean_log_length")


class Surveyor(mecsim.Observer):
    """Sums up each pseudonym's uploads."""

    def setup(self, knowledge):
        self.sums = np.zeros((4, knowledge.device_count))

    def observe(self, uploads):
        sent = uploads.type >= 0
        bits, length = (np.log(np.where(sent, v, 1)) for v in (uploads.bits, uploads.length))
        self.sums += np.sum([sent, bits, bits**2, length], axis=1)

    def result(self):
        count, (bits, squares, length) = self.sums[0], self.sums[1:] / self.sums[0].clip(1)
        features = count, bits, np.sqrt(np.abs(squares - bits**2)), length
        return dict(zip(FEATURES, np.round(features, 4), strict=True))


def distance_error(features, metres, replication):
    forest = ExtraTreesRegressor(100, min_samples_leaf=5, random_state=0)
    guesses = cross_val_predict(forest, features, metres, groups=replication, cv=GroupKFold(5))
    return np.abs(guesses - metres).mean()


def main():
    settings = {"sweep": {}, "figures": [], "policies": POLICIES, "metrics": [*NAMERS, Surveyor]}
    settings |= {"devices.distance": {"min": NEAREST, "max": FURTHEST}}
    scenario = mecsim.load(SCENARIO, settings | {"replications": REPLICATIONS})
    results, channel = mecsim.run(scenario), scenario.channel
    seen = results.arrays.rename(columns={"index": "device"}).merge(results.devices)
    seen["metres"] = (channel.reference_gain / seen["mean_gain"]) ** (
        1 / channel.path_loss_exponent
    )
    assert seen["metres"].between(NEAREST, FURTHEST).all()
    blind = (seen["metres"] - seen["metres"].median()).abs().mean()
    print(f"A blind guess names {1 / scenario.devices.count:.0%}, and is {blind:.1f} m out.")
    print("| Policy | Cost | Missed | Named | By | Error of distance |")
    for name, runs in results.runs.groupby("policy", sort=False):
        own, named = seen[seen["policy"] == name], runs[[f"reid_{n}" for n in NAMERS]]
        error = distance_error(own[list(FEATURES)], own["metres"], own["replication"])
        best = named.mean().idxmax()
        print(
            f"| {name} | {runs['cost_per_task_j'].mean() * 1e3:.0f} mJ",
            f"{runs['miss_rate'].mean():.1%}",
            f"{named[best].mean():.0%} ± {2.05 * named[best].sem():.0%}",
            f"`{best.removeprefix('reid_')}`",
            f"{error:.1f} m |",
            sep=" | ",
        )


if __name__ == "__main__":
    main()
