"""Files as loggers, databases and regulators publish them."""

import numpy as np
import pandas as pd
import pytest

import mecsim
from mecsim.diagnosis import read_cases
from mecsim.errors import InputError, MecsimWarning
from mecsim.experiment.plan import Plan
from mecsim.inputs.datasets.harvest_file import HarvestFile, read_harvest
from mecsim.inputs.datasets.places import PointFile, TrackFile, read_points, read_tracks
from mecsim.inputs.datasets.replay_log import Replay, read_log
from mecsim.inputs.tables import read_table
from mecsim.projection import read_data

pytestmark = pytest.mark.filterwarnings("error")

SHANGHAI = "lat,lon\n31.23,121.47\n31.24,121.48\n31.22,121.46\n"
BOX = {"latitude": [31, 31.5], "longitude": [121, 122]}


@pytest.fixture
def file(tmp_path):
    def write(text, name="file.csv"):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        return path

    return write


def planned(**scenario):
    """Return the first run's world, and the warnings."""
    plan = Plan(mecsim.load({"policies": ["greedy"], "replications": 1, **scenario}))
    return next(plan.jobs()).case.world, " ".join(plan.warnings)


def noted(text):
    """Notes that are as wide as the table, with a stray quotation mark and an empty line."""
    header = text.partition("\n")[0]
    return f'{header}\nA 5" screen, "new\n\n{text}\nSource: us\nTotal,3\n\n'


NOTES = {"skip": 3, "skip_footer": 3}


def test_notes_are_skipped_and_lines_keep_their_numbers(file):
    table = read_table(file(noted("a,b\n1,2\n3,4\n")), **NOTES)
    assert (table.numbers("b").tolist(), table.lines.tolist()) == ([2, 4], [5, 6])


def test_a_workbooks_notes_are_skipped(tmp_path):
    rows = [["", ""], ["site", "roof"], ["a", "b"], [1, 2], [3, 4], ["", ""], ["Source", "us"]]
    pd.DataFrame(rows).to_excel(path := tmp_path / "f.xlsx", index=False, header=False)
    table = read_table(path, skip=2, skip_footer=1)
    assert (table.numbers("b").tolist(), table.lines.tolist()) == ([2, 4], [4, 5])


def test_every_section_skips_notes(file):
    def section(name, text):
        return {"file": file(noted(text), name), **NOTES}

    world, _ = planned(
        nodes=section("sites", "x,y\n0,0\n50,50\n"),
        tasks={"replay": section("log", "user,time\na,0\na,0.004\n")},
        devices={
            "mobility": {"use": "trace", **section("track", "time,x,y\n0,1,1\n9,20,1\n")},
            "battery": {"capacity": 1},
            "harvest": section("sun", "time,power\n0,1\n9,2\n"),
        },
    )
    assert world.city.sites.coordinates.tolist() == [[0, 0], [50, 50]]
    assert world.city.tracks.coordinates.tolist() == [[1, 1], [20, 1]]
    assert world.log.slot.tolist() == [0, 4]
    assert [record.watts.tolist() for record in world.harvests.values()] == [[1, 2]]
    world, _ = planned(tasks={"profiles": section("usage", "user,task\na,x\na,y\nb,y\n")})
    assert world.profiles.tolist() == [[0.5, 0.5], [0, 1]]


def test_diagnosis_and_projection_skip_notes(file, cli):
    rows = "".join(f"{n % 7}.5,{n % 5},{'ab'[n % 2]},{'xy'[n // 2 % 2]}\n" for n in range(40))
    path = file(noted(f"f,g,activity,subject\n{rows}"))
    assert len(read_cases(path, labels="activity", **NOTES)) == 40
    assert read_data(path, **NOTES).features.shape == (40, 2)
    flags = ["--skip", 3, "--skip-footer", 3]
    assert "40 cases" in cli("diagnosis", "train", path, "--labels", "activity", *flags).out
    assert cli("projection", "fit", path, "--out", "m.npz", *flags).status == 0
    assert "40 uploads" in cli("projection", "apply", "m.npz", path, "--out", "y", *flags).out


def test_a_gps_loggers_file_is_read(file):
    top = "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,Mine,0,0,2,842\n0\n"
    rows = "39.9847,116.3184,0,492,39744.12,2008-10-23,02:53:04\n"
    path = file(top + rows + rows.replace("53:04", "53:10"))
    names = ["lat", "lon", "zero", "altitude", "days", "date", "time"]
    with pytest.raises(InputError, match="option skip "):
        read_tracks(path, TrackFile(file=path, names=names))
    tracks = read_tracks(path, TrackFile(file=path, names=names, skip=6))
    assert (len(tracks.users), tracks.seconds.tolist()) == (1, [0, 6])


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("time,power\n0,1\n1,2\nSource: us\n", {}, "line 4.*skip_footer"),
        ("time,power\n0,1\n1,2\nP: power, in W\n", {}, "line 4.*skip_footer"),
        ("time,power\n0,1\n1,2\nTotal,3\n", {}, "line 4.*skip_footer"),
        ("site,roof\nwhen,what\n0,1\n", {}, "option skip "),
        ("time,power\n0,1\n", {"skip": 1, "skip_footer": 1}, "none of its 2 lines"),
        ("time,power\n0,1\n", {"skip": 10**30}, "none of its 2 lines"),
    ],
)
def test_a_message_about_notes_names_the_option(file, text, options, said):
    with pytest.raises(InputError, match=said):
        read_harvest(file(text), HarvestFile(file="f", **options))


def test_a_row_of_data_is_not_taken_for_the_header(file):
    sites = read_points(file("x_m,y_m,active\n1,2,N\n3,4,Y\n5,6,N\n"), PointFile(file="f"))
    assert sites.coordinates.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_a_frame_has_no_notes():
    with pytest.warns(MecsimWarning, match="no lines of notes"):
        assert len(read_table(pd.DataFrame({"a": [1, 2]}), skip=1)) == 2


@pytest.mark.parametrize("title", ["", "Exported,today\n"])
def test_a_log_with_no_task_has_one_type(file, title):
    log = read_log(file(f"{title}user,time\nb,0\na,1\nb,2\n"), Replay(file="f"))
    assert (log.types, log.type.tolist(), log.user.tolist()) == (("task",), [0] * 3, [1, 0, 1])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("user,service,time\na,maps,0\na,mail,1\n", "one type.*'service'.*columns.task"),
        ("id,task,time\n1,x,0\n2,x,1\n3,x,2\n", "each row has its own 'id'.*deal"),
    ],
)
def test_a_log_that_may_be_misnamed_is_warned_of(file, text, said):
    with pytest.warns(MecsimWarning, match=said):
        read_log(file(text), Replay(file="f"))


def test_a_log_with_no_user_is_dealt_if_asked(file):
    path = file("time\n" + "".join(f"2024-05-01 10:00:{s:02}\n" for s in range(20, 0, -1)))
    with pytest.raises(InputError, match=r"no column 'user'.*deal: true"):
        planned(tasks={"replay": {"file": path}})
    tasks = {"replay": {"file": path, "deal": True, "speed": 1000}}
    plan = Plan(mecsim.load({"tasks": tasks, "sweep": {"devices.count": [5, 7]}}))
    for world in (job.case.world for job in plan.jobs()):
        assert world.log.slot.tolist() == list(range(20))
        assert world.log.device.tolist() == [n % world.scenario.devices.count for n in range(20)]
    assert planned(tasks=tasks)[0].device_count == 20
    with pytest.raises(InputError, match="at most 20 devices"):
        planned(tasks=tasks, devices={"count": 21})


def test_a_track_with_no_user_is_one_device(file):
    path = file("time,lat,lon,ele\n10,48.851,2.35,31\n0,48.85,2.35,30\n")
    world, warnings = planned(slots=10_000, devices={"mobility": {"use": "trace", "file": path}})
    assert (world.device_count, warnings) == (1, "")
    np.testing.assert_allclose(world.layout.movement()([5])[0], [[0, 55.6]], atol=0.01)


def test_several_tracks_do_not_pass_for_one(file):
    with pytest.raises(InputError, match=r"not of one device.*'bus'.*columns.user"):
        read_tracks(file("bus,time,x,y\n1,0,0,5\n2,1,900,5\n1,2,5,5\n"), TrackFile(file="f"))
    with pytest.warns(MecsimWarning, match=r"one device's.*'bus'"):
        read_tracks(file("bus,time,x,y\n1,0,0,5\n2,60,900,5\n"), TrackFile(file="f"))
    with pytest.warns(MecsimWarning, match=r"own 'id'.*ignore"):
        read_tracks(file("id,time,x,y\n1,0,0,5\n2,1,1,5\n3,2,2,5\n"), TrackFile(file="f"))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("GHI (W/m^2)", "800"), ("GHI", "800"), ("G(h)", "800"), ("Solar [W/m²]", "800"),
        ("ghi_wm2", "800"), ("sun kW/m2", "0.8"), ("light (mW cm-2)", "80"), ("sun", "0.8 kW/m^2"),
        ("DNI (W/m^2),GHI (W/m^2),power (W)", "5,800,7"),
    ],
)  # fmt: skip
def test_sunlight_becomes_power(file, header, cells):
    path = file(f"time,{header}\n0,{cells}\n")
    record = read_harvest(path, HarvestFile(file="f", area="25 cm²", efficiency="20%"))
    assert record.watts == pytest.approx([800 * 0.0025 * 0.2])


def test_a_solar_databases_file_charges_a_battery(file):
    top = "Source,Location ID,Latitude,Longitude,Time Zone,Height,GHI Units\nX,1,40,-9,0,9,w/m2\n"
    path = file(top + "Year,Month,Day,Hour,Minute,GHI\n2020,6,1,12,0,500\n2020,6,1,12,30,900\n")
    harvest = {"file": path, "area": "10 cm^2", "efficiency": 0.1}
    devices = {"count": 1, "battery": {"capacity": 1}, "harvest": harvest}
    (record,) = planned(devices=devices)[0].harvests.values()
    assert (record.seconds.tolist(), record.watts) == ([0, 1800], pytest.approx([0.05, 0.09]))
    devices["harvest"] = {"file": path, "power": "1 mW"}  # which needs only the shape
    assert [r.watts.tolist() for r in planned(devices=devices)[0].harvests.values()] == [[500, 900]]


PANEL = {"area": 1, "efficiency": 0.2}


@pytest.mark.parametrize(
    ("header", "options", "said"),
    [
        ("GHI (W/m^2)", {}, "sunlight.*area and efficiency"),
        ("GHI", {"columns": {"power": "GHI"}}, "sunlight.*area and efficiency"),
        ("GHI (Wh/m2)", PANEL, "energy over some period"),
        ("power", PANEL, "holds power"),
        ("out (mW)", {"columns": {"power": "out (mW)"}, **PANEL}, "holds power"),
        ("GHI", {"area": 1}, "efficiency: a panel needs"),
        ("GHI", {"area": 1, "efficiency": 20}, "efficiency: must be less"),
    ],
)
def test_doubtful_sunlight_is_refused(file, header, options, said):
    harvest = {"file": file(f"time,{header}\n0,1\n"), **options}
    with pytest.raises(InputError, match=said):
        planned(devices={"battery": {"capacity": 1}, "harvest": harvest})


@pytest.mark.parametrize(
    ("header", "cells"),
    [("frequency", "1800 MHz"), ("Frequency (GHz)", "3.5"), ("band,frequency", "n78,3.41 GHz")],
)
def test_a_carrier_is_warned_of_and_can_be_ignored(file, header, cells):
    path, name = file(f"x,y,{header}\n0,0,{cells}\n9,9,{cells}\n"), header.rpartition(",")[2]
    edge = {"frequency": "5 GHz"}
    with pytest.warns(MecsimWarning, match=r"looks like a carrier.*ignore"):
        read_points(path, PointFile(file=path))
    _, said = planned(nodes={"file": path, "columns": {"frequency": name}}, edge=edge)
    assert "edge.frequency: a column of file.csv replaces this for 2 of the 2 nodes" in said
    world, said = planned(nodes={"file": path, "ignore": name}, edge=edge)
    assert (np.isnan(world.city.sites.frequency).all(), said) == (True, "")
    assert planned(devices={"positions": {"file": path}})[1] == ""


def test_a_carrier_with_no_unit_names_ignore(file):
    with pytest.raises(InputError, match=r"line 2.*carrier, set ignore: \['frequency'\]"):
        read_points(file("x,y,frequency\n0,0,1800\n"), PointFile(file="f"))


def test_a_logs_column_says_what_it_replaces(file):
    replay = {"file": file("user,task,time,size\na,x,0,500\n")}
    assert planned(tasks={"replay": replay})[1] == ""
    assert "tasks.size: this does nothing" in planned(tasks={"replay": replay, "size": 70})[1]
    assert "x.size: this does" in planned(tasks={"replay": replay, "types": {"x": {"size": 7}}})[1]
    world, said = planned(tasks={"replay": replay | {"ignore": "size"}, "size": 70})
    assert (world.log.size, said) == (None, "")


@pytest.mark.parametrize("stray", ["46.78,131.81", "32.06,118.79"])
def test_the_box_that_a_message_gives_crops_the_strays(file, stray):
    path = file(f"{SHANGHAI}{stray}\n")
    with pytest.raises((InputError, MecsimWarning), match=r"line 5.*within: ") as caught:
        read_points(path, PointFile(file=path))
    box = str(caught.value).partition("within: ")[2].rstrip(".")
    scenario = file(f"nodes: {{file: file.csv, within: {box}}}", "s.yaml")
    cropped = read_points(path, mecsim.load(scenario).nodes)
    assert cropped.coordinates[:, 1].tolist() == [31.23, 31.24, 31.22]


@pytest.mark.parametrize(
    ("text", "within", "east"),
    [
        ("x,y\n5,5\n1000,7\n1001,5\n", {"x": [0, "1 km"]}, [5, 1000]),
        ("lat,lon\n-37.8,145\n-33.9,151\n0,0\n", {"lat": [-37, -38]}, [145]),
        (
            "lat,lon\n-17,179.9\n-17,-179.9\n-17,0\n",
            {"lon": {"min": 170, "max": 190}},
            [179.9, -179.9],
        ),
    ],
)
def test_a_box_keeps_what_is_in_it(file, text, within, east):
    points = read_points(file(text), PointFile(file="f", within=within))
    assert points.coordinates[:, 0].tolist() == east


def test_a_box_crops_traces(file):
    path = file("user,time,lat,lon\nfar,0,46,131\na,5,31.2,121.4\na,6,46,131\na,9,31.21,121.4\n")
    world, _ = planned(devices={"mobility": {"use": "trace", "file": path, "within": BOX}})
    assert (world.city.tracks.users, world.city.tracks.seconds.tolist()) == (("a",), [0, 4])


@pytest.mark.parametrize(
    ("within", "said"),
    [
        ({"latitude": [50, 51]}, r"no place lies in the box.*latitude: \[31.22"),
        ({"x": [0, 1]}, "not in the file's units"),
        ({"latitude": [121, 122]}, "within.latitude.0"),
        ({"latitude": 31}, "two ends"),
        ({"latitude": [31, 32], "x": [0, 1]}, "write it like"),
        ([31, 121, 32, 122], "write it like"),
    ],
)
def test_a_wrong_box_is_refused(file, within, said):
    with pytest.raises(InputError, match=said):
        planned(nodes={"file": file(SHANGHAI), "within": within})


@pytest.mark.parametrize("row", ["31.231;121.471;1", "31,231;121,471;1", "31.231;121.471;2,5"])
@pytest.mark.parametrize("separator", ";\t")
def test_the_range_of_degrees_settles_the_decimal_mark(file, row, separator):
    path = file(f"lat;lon;height\n{row}\n".replace(";", separator))
    assert read_points(path, PointFile(file=path)).coordinates.tolist() == [[121.471, 31.231]]


def test_the_new_keys_are_stored_only_if_given_and_run_again(file, tmp_path):
    log = file("Notes\non,at\n2024-05-01,23:59:59\n2024-05-02,00:00:01\n", "log.csv")
    replay = {"file": log, "skip": 1, "deal": True, "speed": 100, "columns": {"time": ["on", "at"]}}
    nodes = {"file": file(SHANGHAI + "46,131\n"), "within": BOX}
    scenario = {"nodes": nodes, "tasks": {"replay": replay}, "policies": ["greedy"], "metrics": []}
    scenario["channel"] = {"path_loss_exponent": 1}  # so that uploads cross the kilometres
    first = mecsim.run(scenario | {"replications": 1}, out=tmp_path / "a", plots=False)
    assert set(first.scenario["nodes"]) == set(nodes)
    assert set(first.scenario["tasks"]["replay"]) == set(replay)
    again = mecsim.run(tmp_path / "a" / "scenario.yaml", out=tmp_path / "b", plots=False)
    assert first.runs["tasks"].tolist() == again.runs["tasks"].tolist() == [2]
