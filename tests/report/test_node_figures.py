"""The heat map of the nodes over time, and one node's curves."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from legibility import faults
from matplotlib.figure import Figure
from recording import run

import mecsim
from mecsim.report.figures import gallery
from mecsim.report.figures.node_series import figure_of_nodes
from mecsim.report.figures.style import Design, styled

TOWN = {
    "slots": 200,
    "warmup": "21 ms",
    "replications": 2,
    "area": {"width": 100, "height": 100},
    "nodes": {"grid": [3, 1]},
    "edge": {"cores": 1, "queue_margin": "0.2 ms"},
    "cloud": {"latency": "0.05 ms"},
    "events": [{"at": "100 ms", "set": {"nodes.1.cores": 0}}],
    "policies": ["greedy"],
    "metrics": [],
    "sweep": {"routing": ["attached", "least_work"]},
}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return run(TOWN, out=tmp_path_factory.mktemp("town"), plots=False)


@pytest.mark.parametrize(
    ("column", "scale", "last"), [("utilisation", 100, "2"), ("busy_cores", 1, "cloud")]
)
def test_the_heat_map_holds_the_first_replication(town, column, scale, last):
    ax = figure_of_nodes(town, "all", column, {"routing": "least_work"}).axes[0]
    rows = town.node_series.query("routing == 'least_work' and replication == 0")
    cells = ax.collections[0].get_array().filled(np.nan)
    np.testing.assert_allclose(cells.ravel(), scale * rows[column][: cells.size])
    assert ax.get_xlim() == pytest.approx((21, 200))
    shown = [label for label in ax.get_yticklabels() if label.get_position()[1] < len(cells)]
    assert shown[-1].get_text() == last
    assert bool(ax.get_legend()) == (column == "utilisation")


@pytest.mark.parametrize(("node", "number"), [(1, 1), ("cloud", 3)])
def test_one_nodes_curve_is_its_mean_over_the_replications(town, node, number):
    ax = figure_of_nodes(town, node, "busy_cores", {"routing": "least_work"}).axes[0]
    rows = town.node_series.query(f"routing == 'least_work' and node == {number}")
    means = rows.groupby("time_s")["busy_cores"].mean()
    assert means.max() > 0
    np.testing.assert_allclose(ax.lines[0].get_ydata(), means)


@pytest.mark.parametrize("width", ["3.5", None])
@pytest.mark.parametrize("node", ["all", "cloud"])
def test_they_are_legible(town, node, width):
    with styled(Design(width=width)):
        assert not faults(figure_of_nodes(town, node, None, None))


def test_the_command_saves_one_node(cli, town):
    shutil.copytree(town.folder, "own")
    done = cli("plot", "own", "--node", 2, "--y", "queue_length", "--format", "svg")
    assert (done.status, done.out) == (0, "own/figures/node-2-queue_length.svg\n")
    assert "node 2" in Path(done.out.strip()).read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--node 4", "numbered from 0 to 3"),
        ("--node first", "no node 'first'"),
        ("--node all --y queue_lenght", "queue_length"),
        ("--node cloud --y utilisation", "Try busy_cores"),
        ("--node 1 --x routing", "with --y alone"),
    ],
)
def test_a_bad_choice_is_refused(cli, town, options, message):
    done = cli("plot", town.folder, *options.split())
    assert done.status == 2 and message in " ".join(done.err.split())


def test_an_older_folder_says_how_to_get_the_table(cli):
    shutil.copytree(ROOT / "tests" / "fixtures" / "released-d0c03d7" / "results", "own")
    done = cli("plot", "own", "--node", "all")
    assert done.status == 2 and "run it again" in " ".join(done.err.split())


def test_a_city_gets_the_heat_map_unasked_and_python_draws_both(town):
    assert "nodes" in [picture.name for picture in gallery.usual(town, [])]
    assert mecsim.plot.nodes(town, ax=Figure().subplots()).get_ylabel() == "Node"
    curves = mecsim.plot.node(town, 1, "queue_length", Figure().subplots())
    assert (curves.get_ylabel(), len(curves.lines)) == ("Jobs waiting", 2)
