"""The time to be named, and who is named."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from recording import random_settings, run
from scipy.stats import rankdata

import mecsim
from mecsim.engine.watching import audience
from mecsim.metrics import Frequency, Learned, Length, Linking, Places, Sequence, Timing, observers
from mecsim.model.plugins.verdicts import evenly, judge

OBSERVERS = ["frequency", "linking", "sequence", "length", "timing", "learned"]
WAITING = {"tasks.arrival_probability": 0.1, "tasks.deadline": "20 ms", "tasks.cycles_per_bit": 1e5}
CITY = {
    "slot": "100 ms",
    "area": {"width": "1 km", "height": "1 km"},
    "nodes": {"grid": [5, 5]},
    "devices.mobility": {"use": "waypoint", "speed": "30 m/s"},
    "tasks.deadline": "100 ms",
    "tasks.cycles_per_bit": 1e6,
}


@dataclass
class Scripted(mecsim.NamingObserver):
    """Is right about one more device for each doubling of the run, from `start` at one slot."""

    start: int = 0

    def observe(self, uploads):
        self.seen = uploads.stop

    def guess(self, slots):
        assert slots == self.seen
        devices = np.arange(self.knowledge.device_count)
        right = devices < self.start + int(math.log2(slots))
        return mecsim.Guesses(np.diag(np.where(right, 1.0, -1.0)))


def scripted(settings, **options):
    metrics = [{"use": Scripted, **options}]
    base = {"devices.count": 10, "policies": ["greedy"], "metrics": metrics}
    return run(base | settings)


@pytest.mark.parametrize("settings", [{}, {"warmup": "77 ms", "slots": 1101}, {"window": 7}])
def test_the_time_is_interpolated_between_lengths_that_double(settings):
    row = scripted({"slots": 1024, **settings}).runs.iloc[0]
    assert row["watch_scripted_s"] == pytest.approx(2**7.5 * 1e-3)
    assert (row["watch_s"], row["watched_s"]) == (row["watch_scripted_s"], 1.024)
    assert row["reid_scripted"] == row["reid_strongest"] == 1


def test_the_ends_of_the_run():
    assert scripted({"slots": 256}).runs["watch_s"][0] == pytest.approx(2**7.5 * 1e-3)
    assert math.isnan(scripted({"slots": 255}).runs["watch_s"][0])
    assert scripted({"slots": 256}, start=9).runs["watch_s"][0] == 1e-3
    assert scripted({"slots": 1}, start=9).runs["watch_s"][0] == 1e-3


@pytest.mark.parametrize(
    ("observer", "policy", "settings"),
    [
        *((name, "greedy", {}) for name in OBSERVERS if name != "timing"),
        ("linking", "pcosa", {}),
        ("length", "cover", {}),
        ("timing", "greedy", {"tasks.arrival_probability": 0.01}),
        ("timing", "greedy", WAITING),
    ],
)
def test_a_separate_run_of_that_length_names_three_in_four(observer, policy, settings):
    settings = settings | {"devices.count": 60, "privacy.k": 5, "replications": 3}
    settings |= {"policies": [policy], "metrics": [observer]}
    seconds = run(settings | {"slots": 3000}).summary[f"watch_{observer}_s"][0]
    separate = run(settings | {"slots": round(seconds / 1e-3), "seed": 5})
    named = separate.devices[f"named_{observer}"].fillna(0)
    assert named.mean() == pytest.approx(0.75, abs=0.12)


def spied(observer, shares):
    class Spy(observer):
        def guess(self, slots):
            guesses = super().guess(slots)
            shares[slots] = judge(guesses, self.knowledge.device_count, evenly(99), "").share
            return

    return Spy


@pytest.mark.parametrize(
    ("observer", "settings", "tolerance"),
    [
        (Frequency, {}, 1e-12),
        (Linking, {}, 1e-12),
        (Linking, {"tasks.arrival_probability": 0.02}, 1e-12),
        (Places, CITY, 1e-12),
        (Length, {"slots": 300}, 1e-12),
        (Learned, {}, 0.1),  # its jitter differs
        (Sequence, {}, 0.1),  # the pair across half-time counts too
    ],
)
def test_an_early_guess_is_that_of_a_shorter_run(observer, settings, tolerance):
    shares = {}
    settings = {"slots": 1027, "devices.count": 40, "policies": ["greedy"]} | settings
    run(settings | {"metrics": [spied(observer, shares)]})
    for slots in (settings["slots"] >> 1, settings["slots"] >> 3):
        short = run(settings | {"slots": slots, "metrics": [observer]}).runs
        assert shares[slots] == pytest.approx(short["reid_strongest"][0], abs=tolerance)


def test_rare_pairs_give_the_same_time(monkeypatch):
    settings = {"slots": 3000, "tasks.types": 60, "policies": ["greedy"], "metrics": ["sequence"]}
    dense = run(settings).runs["watch_s"][0]
    monkeypatch.setattr(observers, "_SMALL_TABLE", 0)
    assert run(settings).runs["watch_s"][0] == pytest.approx(dense)


@pytest.mark.parametrize("seed", range(6))
def test_guessing_early_changes_no_score(seed, monkeypatch):
    settings = random_settings(seed) | {"policies": ["greedy"], "metrics": OBSERVERS}
    scores = [f"reid_{name}" for name in OBSERVERS]
    watched = run(settings).runs[scores]
    monkeypatch.setattr(audience, "guesses_early", lambda observer: False)
    plain = run(settings).runs
    assert "watch_s" not in plain
    assert plain[scores].equals(watched)


@pytest.mark.parametrize("seed", range(5))
def test_marks_match_a_plain_ranking(seed):
    rng = np.random.default_rng(seed)
    scores = rng.choice([-np.inf, 0, 1, 2, 3], (30, 6))
    scores[0] = -np.inf
    targets = rng.integers(6, size=30)
    verdict = judge(mecsim.Guesses(scores, targets), 6, evenly(30), "")
    own = np.arange(30), targets
    best = scores == scores.max(axis=1, keepdims=True)
    assert verdict.rank == pytest.approx(rankdata(-scores, axis=1)[own])
    assert verdict.named == pytest.approx(best[own] / best.sum(axis=1))


def test_devices_show_whom_a_mean_hides():
    results = run({"devices.count": 31, "policies": ["greedy", "unison"], "replications": 2})
    by_run = results.devices.groupby(["policy", "replication"], sort=False)
    runs = results.runs.set_index(["policy", "replication"])
    for name in OBSERVERS[:-1]:
        named = by_run[f"named_{name}"].mean()
        assert named.to_numpy() == pytest.approx(runs[f"reid_{name}"][named.index].to_numpy())
        alone = results.devices[f"named_{name}"] == 1
        assert alone.equals(results.devices[f"rank_{name}"] == 1)
    devices = scripted({"slots": 8}).devices
    assert devices["named_scripted"].tolist() == [1] * 3 + [0] * 7
    assert devices["rank_scripted"].tolist() == [1] * 3 + [10] * 7


def test_a_device_that_was_no_target_has_no_marks():
    settings = {"tasks.arrival_probability": 0.002, "devices.count": 30, "policies": ["greedy"]}
    results = run(settings | {"metrics": ["timing"]})
    idle = results.devices["tasks"] == 0
    assert idle.any()
    assert results.devices.loc[idle, ["named_timing", "rank_timing"]].isna().all(axis=None)


def test_the_strongest_column_follows_the_best_mean(tmp_path):
    settings = {"replications": 4, "policies": ["unison", "cover"], "slots": 100}
    results = run(settings, out=tmp_path / "out", plots=False)
    scores = [f"reid_{name}" for name in OBSERVERS[:-1]]
    for _, runs in results.runs.groupby("policy"):
        assert runs["reid_strongest"].equals(runs[runs[scores].mean().idxmax()])
    assert (results.runs["reid_strongest"] < results.runs[scores].max(axis=1)).any()
    assert run(settings).runs["reid_strongest"].equals(results.runs["reid_strongest"])


def test_a_mean_never_passes_over_a_run_that_was_too_short():
    settings = {"slots": 40, "replications": 12, "metrics": ["linking"]}
    results = run(settings | {"policies": ["greedy", "offload"]})
    times, row = results.runs.query("policy == 'greedy'")["watch_s"], results.summary.iloc[0]
    assert 0 < times.count() < 12
    assert row[["watch_s", "watch_s_low", "watch_s_high"]].isna().all()
    assert row["watch_s_reached"] == times.count() / 12
    assert row["watch_s_at_least"] == pytest.approx(times.fillna(0.04).mean())
    assert results.differences()["watch_s"].isna().all()
    assert results.compare(metrics="watch_s").empty
    assert f"> {1e3 * row['watch_s_at_least']:.3g}" in repr(results)


def test_an_observer_that_only_reports_goes_without():
    class Retold(Timing):
        columns: ClassVar = {"reid_retold": mecsim.Column("Retold", "%")}

        def result(self):
            return {"reid_retold": super().result()["reid_timing"]}

    runs = run({"policies": ["greedy"], "metrics": [Retold, "timing"]}).runs
    assert runs["reid_retold"].equals(runs["reid_timing"])
    assert [name for name in runs if "watch" in name] == ["watch_timing_s", "watch_s", "watched_s"]


def test_a_users_columns_keep_their_names():
    class Stopwatch(mecsim.Metric):
        def observe(self, outcomes):
            pass

        def result(self):
            return {"watch_s": 7, "watched_s": 8}

    twice = [{"use": "timing", "label": "few", "moments": 1}, "timing"]
    results = run({"devices.count": 20, "policies": ["greedy"], "metrics": [Stopwatch, *twice]})
    row = results.summary.iloc[0]
    assert (row["watch_s"], row["watched_s"], row["mecsim.watched_s"]) == (7, 8, 0.3)
    assert "watch_s_reached" not in row
    assert row["mecsim.watch_s"] == row["timing.watch_timing_s"] != row["watch_timing_s"]
    assert row["mecsim.watch_s_reached"] == row["timing.watch_timing_s_reached"] == 1


@pytest.mark.parametrize(
    ("guesses", "message"),
    [
        (np.eye(11), "must return Guesses"),
        (mecsim.Guesses(np.eye(3)), r"targets × devices, \(11, 11\)"),
        (mecsim.Guesses(lambda rows: rows), "targets × devices"),
        (mecsim.Guesses(np.full((11, 11), np.nan)), "NaN"),
        (mecsim.Guesses(np.ones((1, 11)), [11]), "must list devices"),
    ],
)
def test_a_bad_guess_is_refused(guesses, message):
    class Wrong(Scripted):
        def guess(self, slots):
            return guesses

    with pytest.raises(mecsim.RunsFailed, match=message):
        run({"policies": ["greedy"], "metrics": [Wrong]})


def test_the_time_does_not_follow_the_length_of_the_run_where_tasks_are_rare():
    settings = {"tasks.arrival_probability": 0.002, "devices.count": 200, "metrics": ["timing"]}
    short, long = (run(settings | {"policies": ["greedy"], "slots": n}).runs for n in (300, 4800))
    assert short["reid_timing"][0] > 0.75 and math.isnan(short["watch_s"][0])
    assert 0.6 < long["watch_s"][0] < 1.2  # three in four have had a task after 0.69 s
