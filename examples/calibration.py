"""3GPP's large-scale calibration at 6 GHz. `python calibration.py` writes calibration.png.

The coupling gain is a user's mean gain to its best sector, antenna included. The geometry is that
gain over the sum of those to the other 56 sectors.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sectors import BEARINGS, Macro, Micro

import mecsim

# Each model's class, the metres between its sites, and the least from a user to one.
MODELS = {"uma": (Macro, 500, 35), "umi": (Micro, 200, 10)}
PERCENTILES = [5, 25, 50, 75, 95]
# 3GPP R1-165974, in dB, as QuaDRiGa quotes it.
PUBLISHED = {
    ("uma", "Coupling gain"): [-150.4, -133.9, -120.3, -106.1, -86.0],
    ("umi", "Coupling gain"): [-142.3, -125.8, -112.2, -96.2, -74.8],
    ("uma", "Geometry"): [-1.0, 2.9, 8.6, 16.5, 25.6],
    ("umi", "Geometry"): [-1.7, 2.1, 7.3, 14.9, 24.9],
}


def measure(model, users=3000, replications=20):
    """Both figures, in dB, for users in the middle one of 19 hexagonal cells."""
    law, spacing, least = MODELS[model]
    steps = [i + j * np.exp(1j * np.pi / 3) for i in range(-2, 3) for j in range(-2, 3)]
    facing = np.exp(1j * np.radians(BEARINGS[0]))  # each sector points at a neighbouring site
    sites = spacing * facing * np.array([step for step in steps if abs(step) < 2.1])
    spots = spacing * np.random.default_rng(1).uniform(-0.6, 0.6, (3 * users, 2)) @ [1, 1j]
    is_in_middle = np.abs(spots) <= np.abs(spots[:, None] - sites).min(axis=1) + 1e-6
    spots = spots[is_in_middle & (np.abs(spots) >= least)][:users]
    places, heard = np.column_stack([spots.real, spots.imag]), []

    class Survey(mecsim.Policy):
        def decide(self, window):
            heard.append(window.coverage.strongest(places, np.arange(users), 57)[1])
            return mecsim.Decision(action=mecsim.Action.DROP)

    scenario = {
        "nodes": [{"x": site.real, "y": site.imag} for site in sites.repeat(3)],
        "devices": {"positions": {"file": pd.DataFrame(places, columns=["x", "y"])}},
        "channel": {"propagation": {"use": law, "carrier": "6 GHz"}},
    }
    run = {"slots": 1, "replications": replications, "policies": [Survey], "metrics": []}
    mecsim.run(scenario | run)
    best, others = np.vstack(heard)[:, 0], np.vstack(heard)[:, 1:].sum(axis=1)
    return {"Coupling gain": 10 * np.log10(best), "Geometry": 10 * np.log10(best / others)}


def main():
    figure = Figure(figsize=(6.4, 2.9), layout="constrained")
    axes = dict(zip(("Coupling gain", "Geometry"), figure.subplots(1, 2, sharey=True), strict=True))
    shares = np.linspace(0.5, 99.5, 199)
    for model, colour, marker in (("uma", "#0072B2", "o"), ("umi", "#D55E00", "s")):
        for name, values in measure(model).items():
            ax, published = axes[name], PUBLISHED[model, name]
            errors = np.percentile(values, PERCENTILES) - published
            print(f"{model}, {name.lower()}, ours less 3GPP's in dB:", *errors.round(1))
            ax.plot(np.percentile(values, shares), shares, color=colour, label=f"{model}, mecsim")
            ax.plot(
                published, PERCENTILES, marker, color=colour, mfc="none", label=f"{model}, 3GPP"
            )
            ax.set(xlabel=f"{name} (dB)", ylim=(0, 100))
            ax.spines[["top", "right"]].set_visible(False)
    axes["Coupling gain"].set_ylabel("Users below (%)")
    axes["Geometry"].legend(frameon=False, loc="lower right")
    figure.savefig("calibration.png", dpi=160)


if __name__ == "__main__":
    main()
