"""The observers against their definitions, written with loops."""

import math
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from recording import record, run

from mecsim.metrics import halves, roster
from mecsim.metrics.observers import Linking
from mecsim.model.plugins import verdicts
from mecsim.model.plugins.lives import Lives


def share_named(scores):
    """`scores[target][candidate]`, with ties split."""
    named = 0
    for target, row in enumerate(scores):
        best = [candidate for candidate, score in enumerate(row) if score >= max(row) - 1e-9]
        named += (target in best) / len(best)
    return named / len(scores)


def linked(uploads, patterns_of, kinds):
    half = len(uploads[0]) // 2
    before = [Counter(patterns_of(device[:half])) for device in uploads]
    after = [Counter(patterns_of(device[half:])) for device in uploads]

    def likelihood(counts, known):
        total = known.total() + kinds / 2
        return sum(n * math.log((known[pattern] + 0.5) / total) for pattern, n in counts.items())

    return share_named([[likelihood(counts, known) for known in before] for counts in after])


@pytest.mark.parametrize("policy", ["greedy", "pcosa", "cover"])
@pytest.mark.parametrize("slots", [5, 41, 200])
def test_scores_match_the_definitions(policy, slots):
    settings = {"slots": slots, "tasks.types": 3, "tasks.arrival_probability": 0.6, "window": 9}
    seen = record(policy, settings | {"devices.count": 20})
    uploads = seen.upload.T.tolist()
    shares = [[d.count(m) / max(len(d) - d.count(-1), 1) for m in range(3)] for d in uploads]
    nearness = [[-abs(known - own).sum() for known in seen.context.profiles] for own in shares]
    assert seen.row.reid_frequency == pytest.approx(share_named(nearness))
    assert seen.row.reid_linking == pytest.approx(linked(uploads, iter, 4))
    assert seen.row.reid_sequence == pytest.approx(linked(uploads, pairwise, 16))


def test_silent_devices_are_named_by_chance():
    row = record("local").row
    assert [row.reid_frequency, row.reid_linking, row.reid_sequence] == pytest.approx([1 / 11] * 3)


def test_a_run_too_short_to_split_has_no_score():
    runs = run({"sweep": {"slots": [1, 3, 4]}, "policies": ["greedy"]}).runs
    assert runs["reid_linking"].isna().tolist() == [True, False, False]
    assert runs["reid_sequence"].isna().tolist() == [True, True, False]


def test_a_sample_of_targets_estimates_the_whole(monkeypatch):
    settings = {"devices.count": 3000, "slots": 200, "policies": ["greedy"], "metrics": ["linking"]}
    sampled = run(settings).runs["reid_linking"][0]
    monkeypatch.setattr(verdicts, "MAX_TARGETS", 3000)
    whole = run(settings).runs["reid_linking"][0]
    assert 0.1 < whole < 0.9
    assert sampled == pytest.approx(whole, abs=0.02)
    assert sampled != whole


def test_scores_match_the_definitions_when_they_are_worked_out_in_parts(monkeypatch):
    monkeypatch.setattr(roster, "_MANY_DEVICES", 1)
    monkeypatch.setattr(halves, "_CHANCES_AT_ONCE", 1)
    monkeypatch.setattr(halves, "SCORES_AT_ONCE", 1)
    uploads = (seen := record("greedy", {"devices.count": 70, "tasks.types": 3})).upload.T.tolist()
    assert seen.row.reid_linking == pytest.approx(linked(uploads, iter, 4))
    assert seen.row.reid_sequence == pytest.approx(linked(uploads, pairwise, 16))


def test_frequency_names_the_nearest_among_many():
    seen = record("greedy", {"devices.count": 1100, "slots": 60, "tasks.types": 4})
    counts = (seen.upload[..., None] == np.arange(4)).sum(axis=0)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    nearest = abs(shares[:, None] - seen.context.profiles).sum(axis=2).argmin(axis=1)
    assert seen.row.reid_frequency == pytest.approx((nearest == np.arange(1100)).mean())


def test_counts_are_narrow_only_where_they_cannot_overflow():
    class Heir(Linking):
        pass

    def most_counted(observer, slots):
        known = SimpleNamespace(device_count=10**5, slots=slots, lives=Lives())
        return np.iinfo(roster.count_type(observer, known)).max

    assert most_counted(Linking(), 32_767) == 32_767
    assert most_counted(Linking(), 32_768) > 32_768
    assert most_counted(Heir(), 10) > 32_768
