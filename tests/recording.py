"""Runs scenarios through the public interface and keeps every slot's outcomes."""

import warnings
from types import SimpleNamespace

import numpy as np

import mecsim
from mecsim.inputs.loading import load

FIELDS = (
    *("type", "deadline", "gain", "outcome", "energy", "latency"),
    *("fake", "fake_energy", "upload"),
)
LATER_FIELDS = ("size", "cycles", "share", "starved")
RECORDED = (*FIELDS, *LATER_FIELDS, "variant", "quality")
AIR = ("type", "length", "bits", "first", "node")
SMALL = {"slots": 300, "replications": 1, "devices": {"count": 11}, "privacy": {"k": 3}}


def run(settings=None, base=SMALL, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mecsim.MecsimWarning)
        return mecsim.run(load(base, settings), **options)  # mecsim.load would check it twice


def record(policy, settings=None, base=SMALL):
    """One run's arrays of slots × devices, with its context, its row and its results."""
    seen, heard, contexts = [], [], []

    class Recorder(mecsim.Metric):
        def setup(self, context):
            contexts.append(context)

        def observe(self, outcomes):
            seen.append({name: getattr(outcomes, name).copy() for name in RECORDED})

        def result(self):
            return {}

    class Listener(mecsim.Observer):
        def observe(self, uploads):
            heard.append({name: getattr(uploads, name) for name in AIR})

        def result(self):
            return {}

    own = {"policies": [policy], "replications": 1}
    metrics = [Recorder, Listener, "frequency", "linking", "sequence"]
    results = run({**(settings or {}), **own, "metrics": metrics}, base)
    arrays = {name: np.concatenate([part[name] for part in seen]) for name in seen[0]}
    arrays["air"] = {name: np.concatenate([part[name] for part in heard]) for name in AIR}
    del seen[:], heard[:]  # the two classes would hold them until Python's next full collection
    return SimpleNamespace(**arrays, context=contexts[0], row=results.runs.iloc[0], results=results)


def picker(rng):
    """A function that draws one of its arguments."""
    return lambda *choices: choices[rng.integers(len(choices))]


def random_settings(seed):
    """A valid scenario that uses many features at once."""
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    settings = {
        "seed": seed,
        "slots": 120,
        "devices.classes": {
            "near": {"count": int(rng.integers(2, 7)), "max_power": pick(1, 0.05)},
            "far": {
                "count": int(rng.integers(2, 7)),
                "distance": {"min": 40, "max": 120},
                "max_frequency": pick("1.5 GHz", "2 GHz"),
                "arrival_probability": pick(None, 0.4),
            },
        },
        "devices.frequency_levels": pick(None, ["0.6 GHz", "1.2 GHz", "2 GHz"]),
        "devices.phase": pick("random", "aligned"),
        "channel.access_points": pick(1, 3),
        "channel.gain_steps": pick(None, 10, 1000),
        "channel.sharing": pick("none", "none", "equal"),
        "tasks.arrival_probability": pick(1, 0.7),
        "tasks.repeat_probability": pick(0, 0.3),
        "tasks.types": pick(
            4,
            {"a": {}, "b": {"size": 2000, "cycles_per_bit": 200}, "c": {"deadline": "1 ms"}},
            {"a": {"prepare_cycles": 1e5}, "b": {"local": False, "download_size": 300}},
        ),
        "privacy.k": pick(1, 2, 4),
        "events": [
            {"at": "17.5 ms", "set": {"channel.mean_gain": "-115 dB"}},
            {"at": "40 ms", "set": {"tasks.arrival_probability": 0.5}},
            {"at": "41 ms", "set": {"tasks.repeat_probability": 0.1}},
        ],
    }
    if seed % 2:
        settings["edge"] = {
            "cores": pick(1, 2),
            "frequency": "4 GHz",
            "queue_margin": pick(0, "0.2 ms"),
            "late_jobs": pick("discard", "finish"),
        }
        for at, cores in (("60 ms", 0), ("66 ms", 4), ("90 ms", 1)):
            settings["events"].append({"at": at, "set": {"edge.cores": cores}})
        settings["events"].append({"at": "100 ms", "set": {"edge.frequency": "3 GHz"}})
    return settings
