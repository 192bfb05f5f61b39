"""The observers of people who move: sightings, tracking, home and usage."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from recording import record, run

import mecsim
from mecsim.metrics import sightings
from mecsim.metrics.following import dossiers, links
from mecsim.metrics.usage import Usage
from metrics.test_pseudonyms import listen

# A row of nodes. Every task is uploaded, in its own slot.
ROW = {
    "slot": "1 s",
    "slots": 200,
    "replications": 1,
    "area": {"width": 400, "height": 10},
    "nodes": {"grid": [4, 1]},
    "handover": {"step": "1 s", "hysteresis": "0 dB"},
    "channel": {"fading": "none"},
    "devices": {"count": 40},
    "tasks": {"deadline": "1 s", "cycles_per_bit": 1e9},
    "policies": ["greedy"],
}
COMMUTERS = ROW | {
    "slot": "10 s",
    "slots": 2 * 8640,
    "area": {"width": 4000, "height": 4000},
    "nodes": {"grid": [8, 8]},
    "handover": {"step": "10 s", "hysteresis": "0 dB"},
    "devices": {"count": 40, "mobility": "commute"},
    "tasks": {"deadline": "10 s", "cycles_per_bit": 1e9, "arrival_probability": 0.05},
}
ALL = ["sightings", "tracking", "home", "usage"]


@dataclass
class Hopping(mecsim.Mobility):
    """Each device stands by a uniform node for a while, or by its own for `at_home` of the time."""

    every: float = 10
    at_home: float = 0

    def setup(self, terrain):
        shape = int(terrain.duration // self.every) + 1, len(terrain.homes)
        own = np.arange(shape[1]) % len(terrain.sites)
        drawn = terrain.rng.integers(len(terrain.sites), size=shape)
        self.places = terrain.sites[np.where(terrain.rng.random(shape) < self.at_home, own, drawn)]

    def positions(self, time):
        return self.places[int(time // self.every)] + [0, 3]


def hopping(**options):
    return {"devices.mobility": {"use": Hopping, **options}}


def means(settings, metrics, base=ROW):
    return run(settings | {"metrics": metrics}, base).runs.mean(numeric_only=True)


@pytest.mark.parametrize(("moments", "life"), [(1, None), (2, None), (3, None), (2, 50)])
def test_sightings_follows_the_closed_form(moments, life):
    settings = hopping() | {"replications": 12, "privacy.pseudonym_life": life}
    found = means(settings, [{"use": "sightings", "moments": moments, "resolution": 10}])
    alike = 4.0**-moments
    assert found["reid_sightings"] == pytest.approx(
        (1 - (1 - alike) ** 40) / (40 * alike), rel=0.07
    )


@pytest.mark.parametrize("life", [None, 30, "upload"])
def test_with_every_period_known_sightings_matches_a_plain_search(life, monkeypatch):
    monkeypatch.setattr(sightings, "_LEAST_BATCH", 0)
    settings = hopping() | {"slots": 60, "tasks.arrival_probability": 0.1, "window": 7}
    settings |= {"privacy.pseudonym_life": life}
    heard = listen(ROW | settings | {"devices.count": 40}).heard
    heard["spot"] = list(zip(heard["slot"] // 10, heard["node"], strict=True))
    spots, owners = (
        heard.groupby("pseudonym")["spot"].agg(set),
        heard.groupby("pseudonym")["device"],
    )
    expected = np.mean([1 / owners.first()[spots.map(own.issubset)].nunique() for own in spots])
    found = means(settings, [{"use": "sightings", "moments": 6, "resolution": 10}])
    assert found["reid_sightings"] == pytest.approx(expected)


def test_sightings_names_those_whom_places_loses_between_home_and_work():
    settings = hopping(every=100) | {"nodes.grid": [10, 10], "area.height": 400}
    row = run(settings, ROW).runs.iloc[0]
    assert row["reid_places"] < 0.1 and row["reid_sightings"] > 0.9


@pytest.mark.parametrize("pairs", [links.MOST_PAIRS, 30])
@pytest.mark.parametrize("each", [1, 2, 10])
def test_still_devices_that_are_alike_are_tracked_one_time_in_n(each, pairs, monkeypatch):
    monkeypatch.setattr(links, "MOST_PAIRS", pairs)
    settings = hopping(every=1e6, at_home=1) | {"devices.count": 4 * each, "slots": 1500}
    settings |= {"privacy.pseudonym_life": 10, "channel.fading": "rayleigh"}
    settings |= {"tasks.profiles.dirichlet": 1e6, "replications": 4}
    found = means(settings, ["tracking"])
    assert found["tracked_share"] == pytest.approx(1 / each, rel=0.08)
    until_it_errs = 1500 if each == 1 else 10 / (1 - 1 / each)
    assert found["tracked_s"] == pytest.approx(until_it_errs, rel=0.3 if each == 2 else 0.1)


@pytest.mark.parametrize(("pairs", "least"), [(links.MOST_PAIRS, 0.95), (30, 0.6)])
def test_what_they_send_tells_apart_the_devices_of_one_cell(pairs, least, monkeypatch):
    monkeypatch.setattr(links, "MOST_PAIRS", pairs)
    settings = hopping(every=1e6, at_home=1) | {"slots": 1000, "privacy.pseudonym_life": 100}
    assert means(settings, ["tracking"])["tracked_share"] > least


def test_with_nothing_to_link_a_device_is_tracked_throughout():
    found = means({"warmup": "50 s"}, ["tracking"])
    assert np.isnan(found["tracked_share"]) and found["tracked_s"] == 150


def test_moving_as_all_change_leaves_the_tracker_to_chance():
    settings = hopping() | {"privacy.pseudonym_life": 10, "tasks.types": 1, "replications": 4}
    assert means(settings, ["tracking"])["tracked_share"] == pytest.approx(1 / 40, abs=0.01)


def test_home_is_found_by_following_and_lost_with_the_track():
    settings = hopping(at_home=0.6) | {"slots": 1000, "tasks.types": 1}
    followed, lost = (means(settings | {"privacy.pseudonym_life": v}, ["home"]) for v in (None, 10))
    assert (followed["home_found"], followed["home_error_m"]) == (1, 0)
    # Only the node of the sighting is ruled out.
    assert lost["home_found"] == pytest.approx(1 / 3, abs=0.06)
    assert 100 < lost["home_error_m"] / (1 - lost["home_found"]) < 300


def test_a_hole_in_the_uploads_gives_a_home_away():
    policies = [{"use": "geofence", "label": f"{r} m", "radius": r} for r in (50, 1000)]
    told = {"use": "home", "label": "told", "radius": 1000}
    settings = {"policies": ["greedy", *policies], "metrics": ["home", told], "devices.count": 100}
    runs = run(settings | {"tasks.arrival_probability": 0.5}, COMMUTERS).runs
    plain, small, large = runs["home_found"]
    assert plain > 0.95 and small > 0.5 and large < 0.05
    assert runs["home_error_m"][2] > 1000 > runs["told.home_error_m"][2]
    assert runs["told.home_found"][2] > 8 / 64  # eight times a blind guess


def test_usage_solves_the_least_squares_that_a_plain_table_gives():
    kept = []

    class Telling(Usage):
        honours_pseudonyms = True

        def _rates(self):
            kept.append(super()._rates())
            return kept[-1]

    settings = hopping(every=7) | {"tasks.arrival_probability": 0.3, "warmup": 10, "window": 16}
    row = means(settings, [Telling])
    attached = record("greedy", settings | {"tasks.arrival_probability": 1}, ROW).air["node"]
    sent = record("greedy", settings, ROW)
    there = np.vstack([attached == node for node in range(4)]).astype(float)
    heard = np.vstack(
        [
            (
                (sent.air["type"] == np.arange(sent.context.type_count)[:, None, None])
                & (attached == node)
            )
            .sum(axis=2)
            .T
            for node in range(4)
        ]
    )
    usual = heard.sum(axis=0) / there.sum()
    ridge = (there.sum(axis=1) ** 2).sum() / there.sum() / usual.mean()
    table = np.vstack([there, np.sqrt(ridge) * np.eye(40)])
    wanted = np.vstack([heard, np.sqrt(ridge) * np.tile(usual, (40, 1))])
    rates = np.linalg.lstsq(table, wanted, rcond=None)[0]
    assert kept[0] == pytest.approx(rates)
    commonest, overall = sent.context.profiles.argmax(axis=1), sent.context.profiles.sum(axis=0)
    assert row["usage_found"] == pytest.approx((rates.argmax(axis=1) == commonest).mean())
    assert row["usage_blind"] == pytest.approx((commonest == overall.argmax()).mean())


def test_changing_company_gives_usage_away_and_keeping_it_does_not():
    changing, keeping = (
        means(hopping(every=every) | {"slots": 8000}, ["usage"])["usage_found"]
        for every in (10, 1e6)
    )
    assert changing > 0.8 and keeping < 0.4


def test_tallies_are_a_plain_count_when_every_path_is_unique():
    settings = hopping() | {"tasks.arrival_probability": 0.4, "slots": 300, "window": 7}
    sent = record("greedy", settings, ROW)
    counts = (sent.air["type"][..., None] == np.arange(sent.context.type_count)).sum(axis=0)
    is_highest = counts == counts.max(axis=1, keepdims=True)
    right = is_highest[np.arange(40), sent.context.profiles.argmax(axis=1)] / is_highest.sum(axis=1)
    tallies = [f"{ROOT / 'examples' / 'tallies.py'}:Tallies"]
    assert means(settings, tallies)["tally_found"] == pytest.approx(right.mean())
    unison = {"policies": [{"use": "unison", "regroup": 10}], "tasks.deadline": 3}
    assert means(settings | unison, tallies)["tally_found"] < right.mean() / 2


@pytest.mark.parametrize("life", [None, 17, "upload"])
def test_no_result_depends_on_the_block(life, monkeypatch):
    monkeypatch.setattr(sightings, "_LEAST_BATCH", 0)
    monkeypatch.setattr(sightings, "most_pseudonyms", lambda devices: 25)
    settings = hopping(at_home=0.5, every=6) | {"tasks.arrival_probability": 0.2, "warmup": 13}
    settings |= {"tasks.deadline": 4, "handover.step": 3, "privacy.pseudonym_life": life}
    whole, stepped = (run(settings | {"window": w, "metrics": ALL}, ROW) for w in (None, 5))
    pd.testing.assert_frame_equal(whole.runs, stepped.runs)
    pd.testing.assert_frame_equal(whole.tracks, stepped.tracks)


@pytest.mark.parametrize("life", [None, 10, "upload"])
def test_silence_leaves_the_scores_empty(life):
    row = means(
        {"policies": ["local"], "privacy.pseudonym_life": life} | hopping(),
        [*ALL, "timing", "places"],
    )
    assert row[["reid_sightings", "tracked_share", "tracked_s", "home_found"]].isna().all()
    assert row["usage_found"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("metric", "settings", "advice"),
    [
        (
            "tracking",
            {"privacy.pseudonym_life": "upload", "slots": 10**6},
            "privacy.pseudonym_life",
        ),
        ("home", {"privacy.pseudonym_life": 2, "slots": 10**6}, "20,000,000.*pseudonym_life"),
        ("home", {"privacy.pseudonym_life": "upload", "devices.count": 10**4}, "uploads × devices"),
        ("usage", {"devices.count": 5001}, "Lower devices.count"),
        ("home", {"nodes": None, "area": None}, "needs a city"),
    ],
)
def test_too_much_is_refused_before_any_run(metric, settings, advice):
    with pytest.raises(mecsim.InputError, match=advice):
        means(settings, [metric])


def test_a_limit_that_cannot_be_foreseen_stops_the_run(monkeypatch):
    monkeypatch.setattr(dossiers, "MAX_STAYS", 100)
    with pytest.raises(mecsim.RunsFailed, match=r"100 changes of node.*Lower slots"):
        means(hopping() | {"window": 10}, ["tracking"])
