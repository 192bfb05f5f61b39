"""The observers against their definitions, written with loops."""

import math
from collections import Counter
from itertools import pairwise

import pytest
from recording import record, run

from mecsim.model.plugins import verdicts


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
