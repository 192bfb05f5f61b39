"""The window's best durations and shares, against fine searches over its own prices."""

import numpy as np
import pytest
from recording import run

import mecsim
from mecsim import Action, Decision

WORLDS = {
    "paper": {},
    "weak": {"channel.mean_gain": "-118 dB", "tasks.size": {"min": 200, "max": 2000}},
    "circuit": {"devices.circuit_power": "50 mW", "channel.mean_gain": "-105 dB"},
    "levels": {"devices.frequency_levels": [1.07e9, 1.5e9, 2e9], "channel.mean_gain": "-115 dB"},
    "stages": {
        "tasks.types": {"a": {"prepare_cycles": 1e5}, "b": {"download_size": 100}},
        "channel.mean_gain": "-112 dB",
        "edge": {"queue_margin": "20 us", "frequency": "50 GHz"},
    },
    "waiting": {
        "tasks.deadline": {"min": "0.5 ms", "max": "9 ms"},
        "devices.circuit_power": "5 mW",
        "channel.mean_gain": "-108 dB",
    },
    "battery": {"devices.battery": {"capacity": "0.15 mJ"}, "channel.mean_gain": "-115 dB"},
}


@pytest.fixture(scope="module", params=WORLDS)
def window(request):
    """The first slot of 150 devices. Nothing is spent, so it still holds after the run."""
    seen = []

    class Keeper(mecsim.Policy):
        def decide(self, window):
            seen.append(window)
            return Decision(action=Action.DROP)

    own = {"slots": 1, "devices.count": 150, "policies": [Keeper], "metrics": []}
    run(WORLDS[request.param] | own)
    return seen[0]


@pytest.mark.parametrize("option", ["local", "offload"])
@pytest.mark.parametrize(
    ("on_energy", "on_time", "least", "most"),
    [(1, 0, 0, np.inf), (1, 0.05, 0, np.inf), (0, 1, 0, 1.2e-4), (1, 0.01, 1.1e-4, 3e-4)],
)
def test_no_duration_beats_the_best(window, option, on_energy, on_time, least, most):
    price = getattr(window, f"price_{option}")
    best = getattr(window, f"best_{option}")(on_energy, on_time, min_energy=least, max_energy=most)
    found = np.isfinite(best.energy)
    assert found.any()
    assert price(np.where(found, best.duration, 1))[found] == pytest.approx(best.energy[found])
    assert (best.energy[found] >= least * (1 - 1e-8)).all()
    assert (best.energy[found] <= most * (1 + 1e-8)).all()

    durations = np.geomspace(0.01, 1, 300)[:, None, None] * window.deadline
    energy = np.array([price(duration) for duration in durations])
    allowed = (least <= energy) & (energy <= most) & np.isfinite(energy)
    scores = on_energy * np.where(allowed, energy, 0) + on_time * durations
    lowest = np.where(allowed, scores, np.inf).min(axis=0)
    assert found[np.isfinite(lowest)].all()
    ours = on_energy * best.energy[found] + on_time * best.duration[found]
    assert (ours <= lowest[found] * 1.001).all()


def test_no_share_beats_the_best(window):
    share, energy = window.best_split()
    assert ((share > 0) & (share < 1)).any()
    assert window.price_offload(window.deadline, share=share) == pytest.approx(energy)
    prices = [window.price_offload(window.deadline, share=s) for s in np.linspace(0, 1, 400)]
    assert (energy <= np.min(prices, axis=0) * 1.0001).all()
