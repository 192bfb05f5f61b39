"""The tracker's map, and the tables that keep who, what and where apart."""

import numpy as np
import pytest
from legibility import faults
from metrics.test_moving_observers import ROW, hopping
from recording import run

import mecsim
from mecsim.report.figures.style import Design, styled
from mecsim.report.figures.track_map import track_map
from mecsim.report.tables.terminal import print_results

POLICIES = ["greedy", {"use": "greedy", "label": "$changing$", "pseudonym_life": 10}]
SETTINGS = hopping() | {"policies": POLICIES, "metrics": ["linking", "tracking", "usage"]}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks") / "out"
    run(SETTINGS | {"replications": 2, "area.height": 300, "nodes.grid": [4, 3]}, ROW, out=folder)
    return mecsim.read_results(folder)


def test_with_one_pseudonym_the_track_is_the_true_path(stored):
    tracks, paths = (table.query("policy == 'greedy'") for table in (stored.tracks, stored.paths))
    assert set(tracks["replication"]) == {0} and tracks["is_right"].all()
    both = tracks.merge(paths, on=["device", "time_s"])
    sites = stored.nodes.drop_duplicates("node").set_index("node").loc[both["node"]]
    assert len(both) == len(tracks) > 200
    assert both["x_m"].tolist() == sites["x_m"].tolist()


def test_the_map_is_in_the_report_and_is_drawn_again_from_the_folder(stored):
    assert (stored.folder / "figures" / "tracks.png").exists()
    with styled(Design(width="7")):
        figure = track_map(stored)
        assert faults(figure) == []
    assert [len(ax.lines) for ax in figure.axes] == [3, 4]
    ax = mecsim.plot.tracks(stored, 3, where={"policy": "$changing$"})
    path = stored.paths.query("policy == 'greedy' and device == 3")[["x_m", "y_m"]]
    assert np.array_equal(ax.lines[1].get_xydata(), path)
    with pytest.raises(mecsim.InputError, match="device 30 has no track"):
        mecsim.plot.tracks(stored, 30)


def test_still_devices_get_no_map():
    with pytest.raises(mecsim.InputError, match="devices that move"):
        mecsim.plot.tracks(run({"metrics": ["tracking"], "slots": 5}, ROW))


def test_who_what_and_where_have_a_table_each(stored, capsys):
    print_results(stored)
    who, rest = capsys.readouterr().out.split("What people use")
    what, where = rest.split("Where people go")
    assert "linking" in who and "type found" in what and "links right" in where
    assert "type found" not in who and "links right" not in who + what
    assert "share of pseudonyms named" in " ".join(where.split())
    assert set(stored.overview["strongest_observer"]) == {"reid_linking"}
