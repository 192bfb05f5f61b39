"""Sites, positions and GPS traces."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.datasets.coordinates import on_one_plane
from mecsim.inputs.datasets.places import PointFile, TrackFile, read_points, read_tracks

pytestmark = pytest.mark.filterwarnings("error")

PARIS = "lat,lon\n48.85,2.35\n48.86,2.34\n48.87,2.36\n"


@pytest.fixture
def points(tmp_path):
    def read(text, **settings):
        (path := tmp_path / "sites.csv").write_text(text, encoding="utf-8")
        return read_points(path, PointFile(file=path, **settings))

    return read


@pytest.mark.parametrize("middle", [(-37.8, 145), (0.3, 0.3), (-17, 180), (78, 15), (30, -97)])
def test_the_plane_keeps_great_circle_distances(middle):
    places = middle + np.random.default_rng(0).uniform(-0.2, 0.2, (40, 2))
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    frames = (pd.DataFrame(part, columns=["Latitude", "lng"]) for part in np.split(places, 2))
    plane = np.vstack(on_one_plane(*(read_points(f, PointFile(file=f)) for f in frames)))
    on_the_globe = 6_371_000 * haversine_distances(np.radians(places))
    np.testing.assert_allclose(cdist(plane, plane), on_the_globe, rtol=1e-5)
    assert plane.min(axis=0).tolist() == [0, 0]


def test_x_is_east_and_y_is_north(points):
    (plane,) = on_one_plane(points("lat,lon\n60,10\n60,10.002\n60.001,10\n"))
    np.testing.assert_allclose(plane, [[0, 0], [111.19, 0], [0, 111.19]], atol=0.01)


def test_metres_stay_as_they_are_and_sites_may_differ(points):
    sites = points("X (km);y;Cores;frequency\n0;0;4;2,5 GHz\n1,5;-20;;\n")
    assert on_one_plane(sites)[0].tolist() == [[0, 0], [1500, -20]]
    np.testing.assert_equal([sites.cores, sites.frequency], [[4, np.nan], [2.5e9, np.nan]])


def test_columns_can_be_mapped(points):
    sites = points("X,Y\n2.35,48.85\n", columns={"longitude": "X", "latitude": "Y"})
    assert (sites.in_degrees, sites.coordinates.tolist()) == (True, [[2.35, 48.85]])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lat,lon\n144.97,-37.81\n", "line 2, column 'lat'.*swapped"),
        (PARIS + "2.35,48.85\n", "line 5.*swapped"),
        ("lat,lon\n2.35,48.85\n" + PARIS[8:], "line 2.*swapped"),
        ("lat,lon\n9.05,7.49\n9.06,7.48\n9.07,7.5\n7.49,9.05\n", "line 5.*swapped"),
        (PARIS + "-48.85,2.35\n", "line 5.*km from the other places.*mistyped"),
        (PARIS + "48.85,400\n", "line 5, column 'lon'.*out of range"),
        ("lat,lon\n5812000,320000\n", "line 2.*If these are metres"),
        ("x,y\n144.9747,-37.8151\n144.9525,-37.8152\n", "line 2.*looks like degrees"),
        ("x,y\n320000,5812000\n320100,5812100\n144.97,-37.81\n", "line 4.*km from"),
        (PARIS + "48.85,\n", "line 5, column 'lon'.*missing"),
        ("lat,lon\n0,0\n", "missing data"),
        ("lat,east\n48,2\n", "no column 'longitude'"),
        ("a,b\n48,2\n", "x and y in metres, or latitude and longitude"),
        ("x,y,cores\n0,0,1.5\n", "line 2.*whole number"),
        ("x,y,frequency\n0,0,2.4\n", "line 2.*Add the unit"),
    ],
)
def test_bad_places_are_refused_by_row(points, text, said):
    with pytest.raises(InputError, match=said):
        points(text)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ("x,y\n0,0\n", "Give both in one form"),
        (PARIS.replace("lat,lon", "lon,lat"), "swapped"),
        ("lat,lon\n40.7,-74\n", "one area"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(points, other, said):
    with pytest.raises(InputError, match=said):
        on_one_plane(points(PARIS), points(other))


def test_a_trace_is_sorted_and_cleaned():
    rows = [
        ("bus10", 30, 48.83, 2.3),
        ("bus9", 20, 48.82, 2.3),
        ("bus9", 15, 0, 0),
        ("bus9", 10, 48.81, 2.3),
        ("bus9", 20, 48.82, 2.3),
        ("bus9", 25, None, None),
        ("bus10", 30, 48.84, 2.3),
        ("bus11", 5, 0, 0),
    ]
    frame = pd.DataFrame(rows, columns=["vehicle_id", "time", "lat", "lon"])
    with pytest.warns(MecsimWarning) as caught:
        tracks = read_tracks(frame, TrackFile(file=frame))
    assert (tracks.users, tracks.starts.tolist()) == (("bus9", "bus10"), [0, 2, 3])
    assert tracks.seconds.tolist() == [0, 10, 20]
    assert tracks.coordinates[:, 1].tolist() == [48.81, 48.82, 48.84]
    gap, zeros, lost, moved = (str(warning.message) for warning in caught)
    assert "row 6" in gap
    assert "2 row(s) at (0, 0)" in zeros
    assert "'bus11'" in lost
    assert "row 1." in moved


def test_melbourne_as_published(real_data):
    files = sorted((real_data / "melbourne").glob("*.csv"))
    sites, users = on_one_plane(*(read_points(file, PointFile(file=file)) for file in files))
    distances = cdist(users, sites)
    nearest, load = distances.min(axis=1), np.bincount(distances.argmin(axis=1))
    assert distances.shape == (816, 125)
    assert (nearest.mean(), nearest.max()) == pytest.approx((65.18, 184.63), abs=0.005)
    assert (np.count_nonzero(load), load.max()) == (120, 24)


def test_the_buses_as_published(real_data):
    file = real_data / "buses" / "2017-04-18.csv"
    with pytest.warns(MecsimWarning, match=r"21 row\(s\) at \(0, 0\)"):
        tracks = read_tracks(file, TrackFile(file=file))
    rows = pd.read_csv(file).query("latitude != 0")
    rows["time"] = pd.to_datetime(rows["timestamp"])
    rows = rows.sort_values(["vehicle_id", "time"])
    assert len(tracks.users) == 320
    assert np.array_equal(tracks.seconds, (rows["time"] - rows["time"].min()).dt.total_seconds())
    np.testing.assert_allclose(tracks.coordinates, rows[["longitude", "latitude"]], rtol=1e-14)
