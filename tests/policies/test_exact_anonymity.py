"""Under unison and metronome, what the node sees does not depend on who is who, by one bit."""

import numpy as np
import pandas as pd
import pytest
from recording import picker, run

import mecsim
from mecsim.policies.privacy.together import Together

FIELDS = ("type", "length", "bits", "first", "node")


class Camera(mecsim.Observer):
    def setup(self, knowledge):
        type(self).seen = []

    def observe(self, uploads):
        self.seen.append(np.array([getattr(uploads, name) for name in FIELDS], float))

    def result(self):
        return {}


class Group:
    """One group of unlike radios, with a log and a scenario that use many features at once."""

    def __init__(self, policy, seed):
        rng = np.random.default_rng(seed)
        pick = picker(rng)

        self.size, longest, count = pick(3, 4, 5), (1, 3, 12, 40)[seed % 4], 300
        cells = rng.choice(pick(100, 400) * self.size, count, replace=False)
        cells[0] = 0
        sizes = pick(rng.uniform(200, 3000, count), rng.choice([500, 1000], count))
        spans = pick(rng.uniform(0.2, 1, count), rng.choice([0.5, 1], count))
        self.log = pd.DataFrame(
            {
                "user": cells % self.size,
                "time": cells // self.size / 1000,
                "task": np.append(["a", "b"], rng.choice(["a", "b"], count - 2)),
                "size": sizes,
                "deadline": spans * longest / 1000,
            }
        ).drop_duplicates(["user", "time"])
        self.radios = [
            {"count": 1, "distance": rng.uniform(20, 130), "max_power": rng.uniform(0.2, 1)}
            for _ in range(self.size)
        ]
        options = {"good_slots": pick(True, True, False)}
        if policy == "unison":
            options |= {
                "signal_delay": pick(0, 1e-4, longest * 3e-4),
                "signal_energy": pick(0, 1e-8),
            }
        else:
            options |= {"period": pick(None, "1 ms", "2 ms")}
        extras = {"prepare_cycles": pick(0, 1e5, longest * 2e5), "download_size": pick(0, 50)}
        self.scenario = {
            "seed": seed,
            "replications": 1,
            "privacy": {"k": 3},
            "policies": [{"use": policy, **options}],
            "metrics": [Camera],
            "devices": {"circuit_power": pick(0, 0, 0.01)},
            "channel": {
                "fading": pick("rayleigh", "rayleigh", "rician", "none"),
                "correlation": pick(0, 0.8),
                "gain_steps": pick(None, 20),
            },
            "tasks": {"types": {"a": {"local": False, **extras}, "b": {"cycles_per_bit": 500}}},
            "edge": pick(None, {"cores": pick(1, 4), "frequency": "50 GHz", "queue_margin": 2e-5}),
        }
        self.others = [np.roll(np.arange(self.size), 1), rng.permutation(self.size)]

    def view(self, folder, owners=None, places=None, **settings):
        """What the node sees, with the streams of tasks or the radios dealt to other members."""
        log = self.log if owners is None else self.log.assign(user=owners[self.log["user"]])
        log.to_csv(folder / "log.csv", index=False)
        radios = [self.radios[n] for n in (range(self.size) if places is None else places)]
        settings["devices.classes"] = {f"member {n}": own for n, own in enumerate(radios)}
        self.row = run(settings | {"tasks.replay.file": folder / "log.csv"}, self.scenario).runs
        return np.concatenate(Camera.seen, axis=1)


@pytest.mark.parametrize("policy", ["unison", "metronome"])
@pytest.mark.parametrize("seed", range(8))
def test_the_view_is_the_same_whoever_owns_the_tasks_or_the_radios(tmp_path, policy, seed):
    group = Group(policy, seed)
    seen = group.view(tmp_path)
    assert seen[FIELDS.index("first")].sum() > 50 and group.row["offload_rate"][0] > 0
    for order in group.others:
        np.testing.assert_array_equal(group.view(tmp_path, owners=order), seen)
        np.testing.assert_array_equal(group.view(tmp_path, places=order, window=7), seen)


@pytest.mark.parametrize("policy", ["unison", "metronome"])
def test_without_the_limit_on_the_rate_the_radios_show(tmp_path, monkeypatch, policy):
    decide = Together.decide

    def unlimited(self, window):
        decision = decide(self, window)
        decision.controls.max_rate = None
        return decision

    monkeypatch.setattr(Together, "decide", unlimited)
    group = Group(policy, 3)
    group.scenario["policies"] = [{"use": policy, "good_slots": False}]
    settings = {"channel.fading": "rayleigh", "channel.gain_steps": None}
    moved = group.view(tmp_path, places=group.others[0], **settings)
    assert not np.array_equal(moved, group.view(tmp_path, **settings))


def test_under_cover_the_owners_show(tmp_path):
    group = Group("unison", 0)
    group.scenario["policies"] = [{"use": "cover", "hide_length": True}]
    assert not np.array_equal(group.view(tmp_path, owners=group.others[0]), group.view(tmp_path))
