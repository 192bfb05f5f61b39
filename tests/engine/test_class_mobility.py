"""Classes of devices that move in ways of their own."""

import numpy as np
import pandas as pd
import pytest
from recording import run

import mecsim
from mecsim.engine.city.mobilities import Speeds, Waypoint

TOWN = {
    "slot": 0.1,
    "slots": 40,
    "replications": 1,
    "policies": ["local"],
    "metrics": [],
    "privacy": {"k": 1},
    "area": {"width": 5000, "height": 5000},
    "nodes": {"grid": [2, 2]},
}
CARS = {"count": 3, "mobility": {"use": "waypoint", "speed": 20}}
FIXES = pd.DataFrame({"user": list("aabb"), "time": [0, 9, 0, 9], "x": [0, 27, 5, 50], "y": 1})
BUSES = {"count": 2, "mobility": {"use": "trace", "file": FIXES}}


def speeds(devices, **settings):
    return run({"devices": devices, **settings}, TOWN).devices["speed_mean_m_s"].tolist()


def test_a_class_has_its_own_mobility_or_that_of_all_or_none():
    classes = {"still": {"count": 1}, "cars": CARS, "buses": BUSES, "rest": {"count": 1}}
    assert speeds({"classes": classes}) == pytest.approx([0, 20, 20, 20, 3, 5, 0], rel=0.02)
    walking = {"classes": classes, "mobility": {"use": "waypoint", "speed": 1}}
    assert speeds(walking) == pytest.approx([1, 20, 20, 20, 3, 5, 1], rel=0.02)


def test_the_tracks_of_all_go_to_the_classes_that_have_no_mobility():
    devices = {"mobility": BUSES["mobility"], "classes": {"cars": CARS, "buses": {"count": 2}}}
    assert speeds(devices) == pytest.approx([20, 20, 20, 3, 5], rel=0.02)


def test_like_classes_do_not_move_alike():
    devices = run({"devices.classes": {"a": CARS, "b": CARS}}, TOWN).devices
    assert devices["x_m"].is_unique


def test_positions_go_to_the_devices_that_have_no_track_and_are_their_homes():
    seen = []

    class Homes(mecsim.Metric):
        def setup(self, context):
            seen.append(context.homes)

        def observe(self, outcomes):
            pass

        def result(self):
            return {}

    devices = {"classes": {"buses": BUSES, "desks": {"count": 2}}}
    devices["positions"] = {"file": pd.DataFrame({"x": [70, 80], "y": 2})}
    results = run({"devices": devices, "metrics": [Homes]}, TOWN)
    assert results.devices["x_m"].tolist() == [0, 5, 70, 80]
    np.testing.assert_array_equal(seen[0], [[np.nan] * 2, [np.nan] * 2, [70, 2], [80, 2]])


def test_a_log_names_the_tracks_of_a_class():
    log = pd.DataFrame({"user": ["a", "b"], "task": "t", "time": [0, 3.9]})
    classes = {"desk": {"count": 1}, "bus": BUSES | {"count": 1}}
    assert speeds({"classes": classes}, **{"tasks.replay.file": log}) == pytest.approx([0, 5])


def test_classes_with_one_file_share_its_tracks_out():
    one = BUSES | {"count": 1}
    assert speeds({"classes": {"old": one, "new": one}}) == pytest.approx([3, 5])
    later = {"count": 1, "mobility": BUSES["mobility"] | {"start": 1}}
    assert speeds({"classes": {"old": one, "later": later}}) == pytest.approx([3, 3])
    with pytest.raises(mecsim.InputError, match=r"new.mobility: .* 1 in .* earlier classes"):
        speeds({"classes": {"old": one, "new": BUSES}})


def test_a_class_whose_users_have_no_tracks_warns():
    log = pd.DataFrame({"user": ["b", "c"], "task": "t", "time": [0, 3.9]})
    settings = {"devices.classes": {"bus": BUSES}, "tasks.replay.file": log, "area": None}
    with pytest.warns(mecsim.MecsimWarning, match="bus.mobility: .* paired in order"):
        mecsim.run(mecsim.load(TOWN, settings))


def test_a_classs_mobility_can_be_an_object_and_can_be_swept():
    cars = {"count": 2, "mobility": Waypoint(Speeds(min=7, max=7))}
    assert speeds({"classes": {"cars": cars}}) == pytest.approx([7, 7], rel=0.02)
    settings = {"devices.classes": {"cars": {"count": 2, "mobility": "waypoint"}}}
    runs = run(settings | {"sweep": {"devices.classes.cars.mobility.speed": [2, 4]}}, TOWN).runs
    assert runs["devices.classes.cars.mobility.speed"].tolist() == [2, 4]
    assert runs["speed_mean_m_s"].tolist() == pytest.approx([2, 4], rel=0.02)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (BUSES | {"count": 3}, "classes.own.mobility: its 3 devices are more than the 2 in"),
        ({"count": 1, "mobility": "comute"}, "classes.own.mobility: unknown .* 'commute'"),
        (CARS | {"mobility": {"use": "commute", "errands": 9}}, "classes.own.mobility.errands"),
    ],
    ids=["too few tracks", "misspelt", "bad option"],
)
def test_a_refusal_names_the_class(members, message):
    with pytest.raises(mecsim.InputError, match=message):
        run({"devices.classes": {"own": members}}, TOWN)
