"""Commuters and check-ins: where people are, and where they live."""

import re

import numpy as np
import pandas as pd
import pytest
from recording import run
from scipy import spatial, stats

import mecsim
from mecsim.engine.city.mobilities import Commute, Speeds, Trace
from mecsim.inputs.datasets.places import Tracks

QUIET = {"replications": 1, "policies": ["greedy"], "metrics": [], "privacy": {"k": 1}}
HOUR, DAY, SIDE = 3600, 86_400, 1000.0


def terrain_of(count, seed=0, side=SIDE, **given):
    rng = np.random.default_rng(seed)
    usual = {"low": np.zeros(2), "high": np.full(2, side), "homes": rng.random((count, 2)) * side}
    unused = dict.fromkeys(["sites", "device_class", "tracks", "warn"])
    return mecsim.Terrain(
        **usual | unused | {"homes_are_given": False, "duration": 9 * DAY, "rng": rng} | given
    )


def commuters(count, seed=0, side=SIDE, **options):
    people, terrain = Commute(**options), terrain_of(count, seed, side)
    people.setup(terrain)
    return people, people.home_positions(terrain)


def paths(people, times):
    return np.array([people.positions(time) for time in times])


def test_people_sleep_at_home_and_go_to_the_same_work_each_day():
    people, homes = commuters(500)
    nights, noons = (paths(people, np.arange(4) * DAY + hour * HOUR) for hour in (3, 12.5))
    assert (nights == homes).all()
    assert (noons == noons[0]).all(axis=2).mean() > 0.99
    assert (noons[0] != homes).all()


def test_workplaces_cluster_more_than_homes():
    people, homes = commuters(2000)
    work = people.positions(12.5 * HOUR)
    gaps = [np.median(spatial.KDTree(p).query(p, 2)[0][:, 1]) for p in (work, homes)]
    assert gaps[0] < 0.6 * gaps[1]
    one_centre = commuters(5000, centres=1, spread=0.03)[0].positions(12.5 * HOUR)
    assert one_centre.std(axis=0) == pytest.approx(0.03 * SIDE, rel=0.1)


def test_people_keep_their_own_hours_up_to_the_jitter():
    people, homes = commuters(300, jitter=600)
    clock = np.arange(5 * HOUR, 11 * HOUR, 30)
    away = [(paths(people, day * DAY + clock) != homes).any(axis=2) for day in range(8)]
    leaves = clock[np.argmax(away, axis=1)]  # days × people
    assert np.sqrt(leaves.var(axis=0, ddof=1).mean()) == pytest.approx(600, rel=0.05)
    assert stats.kstest(leaves.mean(axis=0), "uniform", (6.5 * HOUR, 3 * HOUR)).pvalue > 0.001


@pytest.mark.parametrize("errands", [0, 1.5, 4])
def test_errands_are_further_stops(errands):
    people, _ = commuters(1000, errands=errands)
    path = paths(people, np.arange(0, DAY, 240))
    stands = (path[1:] == path[:-1]).all(axis=2)
    stops = [len(np.unique(path[1:, n][stands[:, n]], axis=0)) for n in range(1000)]
    assert np.mean(stops) == pytest.approx(2 + errands, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_commuters_stay_in_the_area_and_never_outrun_their_speed(seed):
    people, _ = commuters(50, seed, speed=Speeds(min=2, max=3), spread=0.3 * seed, errands=seed)
    path = paths(people, np.arange(0, 2 * DAY, 60))
    assert path.min() >= 0
    assert path.max() <= SIDE
    assert 2.5 < np.linalg.norm(np.diff(path, axis=0), axis=2).max() / 60 <= 3


def test_a_day_that_is_too_long_is_hurried_and_nobody_leaps_home():
    people, homes = commuters(100, side=200_000.0, speed=Speeds(min=1, max=1))
    assert np.abs(people.positions(DAY - 1e-3) - homes).max() < 1


def test_no_commute_depends_on_when_it_is_asked_for_or_on_the_length_of_the_day():
    often, once = commuters(40)[0], commuters(40)[0]
    lapse = commuters(40, day=600, start=8 * HOUR)[0]
    times = np.arange(8 * HOUR, 3 * DAY, 1800)
    path = paths(often, times)
    np.testing.assert_array_equal(once.positions(times[-14]), path[-14])
    np.testing.assert_allclose(paths(lapse, (times - 8 * HOUR) / 144), path, atol=1e-6)


def test_a_run_in_which_no_commuter_stirs_warns():
    settings = {"slots": 5, "devices.mobility": {"use": Commute, "day": "24 h"}}
    with pytest.warns(mecsim.MecsimWarning, match="nobody sets out.*Shorten day"):
        mecsim.run(mecsim.load(QUIET, settings))


def random_checkins(rng, users=6):
    """Whole seconds and few places, so that people come back."""
    times = [np.sort(rng.choice(60, rng.integers(1, 9), replace=False)) for _ in range(users)]
    user = np.repeat(np.arange(users, dtype=np.int32), list(map(len, times)))
    return Tracks(
        path=None,
        in_degrees=False,
        coordinates=rng.integers(2, size=(len(user), 2)) * 100.0,
        users=tuple(map(str, range(users))),
        user=user,
        seconds=np.concatenate(times) * 1.0,
    )


@pytest.mark.parametrize("step", [0.1, 1, 7])
@pytest.mark.parametrize("seed", range(3))
def test_a_check_in_counts_from_its_step_until_the_next(seed, step):
    tracks = random_checkins(np.random.default_rng(seed))
    terrain = terrain_of(6, tracks=tracks, duration=60, step=step)
    trace = Trace(None, between="stay", outside="absent")
    trace.setup(terrain)
    steps = np.round(tracks.seconds * 10) // round(step * 10)
    for number in range(int(60 / step)):
        places, present = trace.positions(number * step), trace.is_present(number * step)
        for user in range(6):
            own = np.flatnonzero(tracks.user == user)
            latest = max(own[steps[own] <= number], default=own[0])
            assert places[user].tolist() == tracks.coordinates[latest].tolist()
            assert present[user] == (steps[own[0]] <= number <= steps[own[-1]])


@pytest.mark.parametrize("seed", range(5))
def test_the_home_among_check_ins_is_where_most_time_is_spent(seed):
    tracks = random_checkins(np.random.default_rng(seed))
    homes = Trace(None, between="stay")
    homes.setup(terrain := terrain_of(6, tracks=tracks, warn=print))
    fixes = pd.DataFrame(tracks.coordinates).assign(user=tracks.user, time=tracks.seconds)
    fixes["stay"] = -fixes.groupby("user")["time"].diff(-1).fillna(0)
    spent = fixes.groupby(["user", 0, 1])["stay"].sum()
    for user, home in enumerate(homes.home_positions(terrain)):
        assert spent[user, *home] == spent[user].max()


def test_a_device_stays_at_its_fix():
    fixes = pd.DataFrame({"user": "a", "time": [0, 1, 3, 4], "x": [10, 70, 40, 40], "y": 0})
    mobility = {"use": "trace", "file": fixes, "between": "stay"}
    settings = {"slot": 0.1, "slots": 40, "nodes": [{"x": 0, "y": 0}], "devices.mobility": mobility}
    assert run(settings, QUIET).runs["distance_mean_m"][0] == pytest.approx((10 + 140 + 40) / 4)


def test_much_time_outside_the_fixes_warns():
    fixes = pd.DataFrame({"user": list("aabb"), "time": [0, 4, 0, 3], "x": [0, 9, 0, 9], "y": 0})
    settings = {"slot": 0.1, "slots": 40, "devices.mobility": {"use": "trace", "file": fixes}}
    with pytest.warns(mecsim.MecsimWarning, match="12% of the devices' time.*outside: absent"):
        mecsim.run(mecsim.load(QUIET, settings))


LOG = pd.DataFrame(
    {
        "user": list("aababa"),
        "task": "t",
        "time": [0, 3, 4, 5, 7, 9],
        "x": range(10, 70, 10),
        "y": 1,
    }
)


def replaying(log, **options):
    mobility = {"use": "trace", "file": log, "between": "stay", **options}
    return {"slot": 1, "area": {}, "devices.mobility": mobility, "tasks.replay.file": log}


@pytest.mark.parametrize("lost_by", ["a gap", "a box"])
def test_a_first_check_in_with_no_place_moves_no_other_in_time(lost_by):
    seen = []

    class Places(mecsim.Metric):
        takes_lists = True

        def observe(self, outcomes):
            seen.extend(outcomes.position[:, 0])

        def result(self):
            return {}

    gap, box = LOG.assign(x=LOG["x"].where(LOG["time"] > 0)), {"x": [15, 99], "y": [0, 9]}
    settings = replaying(gap) if lost_by == "a gap" else replaying(LOG, within=box)
    run(settings | {"metrics": [Places]}, QUIET)
    assert seen == [20, 20, 30, 40, 50, 60]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (replaying(LOG) | {"tasks.replay.speed": 2}, "tasks.replay.speed changes the pace"),
        (replaying(LOG, start=2), "run 2 s ahead of the log.*Remove start"),
        (replaying(LOG.replace({"x": {10: None}}), between="straight"), "3 s ahead.*the rows"),
    ],
    ids=["speed", "start", "gap"],
)
def test_a_log_that_is_out_of_step_with_its_tracks_warns(settings, message, recwarn):
    mecsim.run(mecsim.load(QUIET, settings))
    assert any(re.search(message, str(warning.message)) for warning in recwarn)
