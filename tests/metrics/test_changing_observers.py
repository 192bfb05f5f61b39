"""The naming observers, where pseudonyms change."""

import numpy as np
import pandas as pd
import pytest
from recording import random_settings, run

import mecsim
from mecsim.metrics import observers, roster, timing
from mecsim.model.plugins import verdicts
from metrics import test_continuity
from metrics.test_pseudonyms import listen

OBSERVERS = [
    "frequency",
    "linking",
    "sequence",
    "length",
    "timing",
    "places",
    "learned",
    "continuity",
]
CITY = {
    "nodes": {"grid": [3, 3]},
    "area": {"width": 90, "height": 90},
    "devices.mobility": {"use": "waypoint", "speed": 100},
    "handover.step": "10 ms",
}


def scores(settings, metrics=OBSERVERS):
    return run({"policies": ["greedy"], "metrics": metrics} | settings).runs.iloc[0]


def keep_few(monkeypatch, count):
    for module in (roster, timing):
        monkeypatch.setattr(module, "most_pseudonyms", lambda devices: count)


def test_one_change_at_half_time_is_what_the_halves_always_assumed():
    halves = ["linking", "sequence", "length", "places"]
    settings = CITY | {"slots": 120, "devices.count": 60, "tasks.arrival_probability": 0.5}
    steady, changed = (
        scores(settings | {"privacy.pseudonym_life": v}, halves) for v in (None, 0.06)
    )
    for name in halves:
        assert 0.04 < changed[f"reid_{name}"] == pytest.approx(steady[f"reid_{name}"])


def test_a_life_as_long_as_the_run_changes_nothing():
    pd.testing.assert_series_equal(scores({"privacy.pseudonym_life": "300 ms"}), scores({}))


@pytest.mark.parametrize("most", [40, 10_000])
@pytest.mark.parametrize("life", ["upload", "25 ms"])
def test_places_matches_a_plain_count_for_each_pseudonym(life, most, monkeypatch):
    keep_few(monkeypatch, most)
    settings = CITY | {"privacy.pseudonym_life": life, "window": 11}
    heard = listen(settings).heard
    before, after = (
        pd.crosstab(half[key], half["node"]).reindex(columns=range(9), fill_value=0)
        for half, key in (
            (heard.query("slot < 150"), "device"),
            (heard.query("slot >= 150"), "pseudonym"),
        )
    )
    after, law = after.iloc[:most], (before + 0.5).div((before + 0.5).sum(axis=1), axis=0)
    fits = after @ np.log(law).T
    best = fits.ge(fits.max(axis=1) - 1e-9, axis=0)
    owners = heard.groupby("pseudonym")["device"].first()[after.index]
    named = pd.Series([best.loc[p, d] for p, d in owners.items()], owners.index) / best.sum(axis=1)
    results = run(settings | {"policies": ["greedy"], "metrics": ["places"]})
    assert results.runs["reid_places"][0] == pytest.approx(named.mean())
    by_device = named.groupby(owners).mean().reindex(range(11)).to_numpy()
    assert results.devices["named_places"].to_numpy() == pytest.approx(by_device, nan_ok=True)


def test_frequency_names_a_lone_upload_as_whoever_sends_most_of_that_type():
    shares = []

    class Asking(mecsim.Metric):
        def setup(self, context):
            shares.append(context.upload_shares)

        def observe(self, outcomes): ...

        def result(self):
            return {}

    settings = {"privacy.pseudonym_life": "upload"}
    row, heard = scores(settings, ["frequency", Asking]), listen(settings).heard
    expected = (shares[0].argmax(axis=0)[heard["type"]] == heard["device"]).mean()
    assert row["reid_frequency"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_no_score_or_time_depends_on_the_block(seed, monkeypatch):
    keep_few(monkeypatch, 30)
    settings = random_settings(seed) | {"privacy.pseudonym_life": ["upload", "13 ms"][seed % 2]}
    settings |= {"tasks.deadline": "3 ms"} if seed > 1 else {}
    whole, stepped = (
        scores(settings | {"window": w}).filter(regex="reid|watch") for w in (None, 3)
    )
    pd.testing.assert_series_equal(whole.astype(float), stepped.astype(float))


def test_rare_pairs_give_the_same_score(monkeypatch):
    keep_few(monkeypatch, 50)
    settings = {"privacy.pseudonym_life": "20 ms", "window": 9}
    dense = scores(settings, ["sequence"])["reid_sequence"]
    monkeypatch.setattr(observers, "_SMALL_TABLE", 0)
    assert scores(settings, ["sequence"])["reid_sequence"] == pytest.approx(dense)


def test_nobody_is_named_where_all_are_alike():
    """Each observer has the truth within reach, so this would show one that peeked."""
    alike = {
        "tasks.types": 1,
        "slots": 2000,
        "devices.count": 10,
        "privacy.pseudonym_life": "10 ms",
    }
    row = scores(alike, [name for name in OBSERVERS if name != "timing"])
    assert row.filter(like="reid_").to_numpy(float) == pytest.approx(0.1, abs=0.04)
    assert np.isnan(row["watch_s"])


def test_longer_lives_give_more_away():
    settings = {"slots": 2000, "tasks.arrival_probability": 0.3}
    short, long = (scores(settings | {"privacy.pseudonym_life": v}) for v in ("upload", "250 ms"))
    for name in ("frequency", "linking", "sequence", "length", "timing", "learned"):
        assert long[f"reid_{name}"] > short[f"reid_{name}"] + 0.25, name


def test_timing_names_nearly_every_upload_that_it_is_told_of():
    told = {"use": "timing", "moments": 3000}
    settings = {"slots": 3000, "tasks.arrival_probability": 0.01, "tasks.cycles_per_bit": 5000}
    assert scores(settings | {"privacy.pseudonym_life": "upload"}, [told])["reid_timing"] > 0.9


def test_continuity_follows_a_lasting_fade_over_a_change_at_half_time():
    half = test_continuity.BASE["slots"] / 2000
    settings = {"channel.correlation": 0.9999, "privacy.pseudonym_life": half}
    assert test_continuity.named(settings) > test_continuity.CHANCE


@pytest.mark.parametrize(
    ("life", "expected"),
    [(None, 0.91), (604_800, 0.81), (86_400, 0.57), (3600, 0.37), ("upload", 0.34)],
)
def test_places_on_real_check_ins_agrees_with_a_separate_prototype(real_data, life, expected):
    file = str(real_data / "checkins.csv")
    scenario = {
        "slot": "60 s",
        "replications": 1,
        "nodes": {"grid": [16, 16]},
        "handover": {"step": "60 s", "hysteresis": "0 dB"},
        "channel": {"fading": "none"},
        "devices": {"mobility": {"use": "trace", "file": file, "between": "stay"}},
        "tasks": {"replay": {"file": file}, "deadline": "60 s", "cycles_per_bit": 1e9},
    }
    settings = {"policies": ["greedy"], "metrics": ["places"], "privacy.pseudonym_life": life}
    assert run(settings, scenario).runs["reid_places"][0] == pytest.approx(expected, abs=0.07)


def test_one_lucky_guess_is_not_three_in_four():
    class Lucky(mecsim.NamingObserver):
        honours_pseudonyms = takes_lists = True
        heard = ()

        def observe(self, uploads):
            self.heard = [*self.heard, *uploads.pseudonym][:2]

        def guess(self, slots):
            right = np.eye(11)[self.knowledge.truth.devices(self.heard)]
            return mecsim.Guesses(right, pseudonyms=self.heard)

    row = scores({"privacy.pseudonym_life": "upload"}, [Lucky])
    assert row["reid_lucky"] == 1 and np.isnan(row["watch_lucky_s"])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (None, "must list each row's pseudonym"),
        ([1.0] * 11, "no pseudonyms"),
        (range(11), "no pseudonyms"),
    ],
)
def test_guesses_about_anything_but_pseudonyms_are_refused(names, message):
    class Muddled(mecsim.NamingObserver):
        honours_pseudonyms = True

        def observe(self, uploads): ...

        def guess(self, slots):
            return verdicts.Guesses(np.eye(11), pseudonyms=names)

    with pytest.raises(mecsim.RunsFailed, match=message):
        scores({"privacy.pseudonym_life": "upload"}, [Muddled])
