"""The timeline draws what the trace holds, and on the right only what the node can see."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from legibility import drawn_texts, faults
from matplotlib.collections import PolyCollection
from recording import run

import mecsim
from mecsim.report.figures.style import Design, styled
from mecsim.report.figures.timeline import timeline_of

ODD = r"$\cover_$"
GROUPS = {
    "slots": 200,
    "replications": 2,
    "devices.count": 9,
    "tasks.types": {"maps": {}, "$a$": {}},
    "tasks.deadline": "0.8 ms",
    "tasks.arrival_probability": 0.3,
    "policies": ["greedy", {"use": "cover", "label": ODD}, "unison"],
    "metrics": [],
    "sweep": {"slot": ["1 ms", "2 ms"]},
}


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    return run(GROUPS, out=tmp_path_factory.mktemp("groups"), trace=True, plots=False)


def bars(ax):
    """Each bar's lane, ends and colour, which is None if it is hollow."""
    found = []
    for own in filter(lambda c: isinstance(c, PolyCollection), ax.collections):
        faces = [tuple(face) for face in own.get_facecolor()] or [None]
        for number, path in enumerate(own.get_paths()):
            box = path.get_extents()
            place = round((box.y0 + box.y1) / 2), round(box.x0, 6), round(box.x1, 6)
            found.append((*place, faces[number % len(faces)]))
    return found


def lanes(ax):
    return [int(label.get_text()) for label in ax.get_yticklabels()]


def test_the_bars_are_the_traces_uploads_and_the_node_cannot_tell_the_fakes(groups):
    where = {"policy": "unison", "slot": "2 ms"}
    truth, seen = timeline_of(groups, [4, 0], "100.9 ms", 0.03, 1, where).axes

    def uploads(table):
        rows = table.query("policy == 'unison' and replication == 1 and `swept.slot` == 0.002")
        rows = rows.query("device in (4, 0) and 0.1 <= upload_start_s < 0.1309")
        ends = ((rows[["upload_start_s", "upload_end_s"]] - 0.1009) * 1000).round(6)
        return sorted(zip(rows["device"].map({4: 0, 0: 1}), *ends.to_numpy().T, strict=True))

    real, fakes = uploads(groups.trace), uploads(groups.fakes)
    assert real and fakes and lanes(truth) == [4, 0]
    assert sorted(bar[:3] for bar in bars(truth) if bar[3] is None) == fakes
    assert set(real) <= {bar[:3] for bar in bars(truth) if bar[3]}
    assert sorted(bar[:3] for bar in bars(seen) if bar[3]) == sorted(real + fakes)


@pytest.mark.parametrize("width", ["3.5", None])
def test_by_default_it_shows_a_group_in_the_middle_of_the_run(groups, width):
    with styled(Design(width=width)):
        figure = timeline_of(groups)
        assert not faults(figure)
        texts = [text for text, *_ in drawn_texts(figure)]
    assert {"At slot = 1 ms", "upload: $a$"} <= set(texts)
    assert any(text.startswith(f"{ODD}:") for text in texts)
    assert any(text.startswith("Time after 0.1") for text in texts)

    own = groups.devices.query("policy == 'unison' and replication == 0 and slot == 0.001")
    members = own["device"][own["group"] == own["group"].iloc[0]].tolist()
    assert lanes(figure.axes[4]) == members and lanes(figure.axes[0]) == lanes(figure.axes[2])
    for ax, are_alike in ((figure.axes[1], False), (figure.axes[5], True)):
        views = {tuple(bar[1:] for bar in bars(ax) if bar[0] == lane) for lane in range(3)}
        assert (len(views) == 1) == are_alike and any(views)


def test_a_queue_at_the_node_follows_the_upload_and_a_miss_is_marked(tmp_path):
    settings = {"slots": 20, "edge.cores": 1, "policies": ["offload"], "metrics": []}
    results = run(settings, out=tmp_path, trace=True, plots=False)
    truth = timeline_of(results, [2], 0, "21 ms").axes[0]
    tasks = results.trace.query("device == 2")
    waited = tasks.query("node_wait_s > 0")
    starts, waits = 1000 * waited[["upload_end_s", "node_wait_s"]].to_numpy().T
    queued = set(zip(starts.round(6), (starts + waits).round(6), strict=True))
    assert queued and queued <= {bar[1:3] for bar in bars(truth)}
    (crosses,) = (line for line in truth.lines if line.get_marker() == "x")
    assert np.isfinite(crosses.get_xdata()).sum() == tasks["miss_reason"].notna().sum() > 0


def test_the_command_saves_it_and_names_the_file_after_the_choices(cli, groups):
    shutil.copytree(groups.folder, "own")
    done = cli("timeline", "own", "--devices", "1,2", "--where", f"policy={ODD}", "--format", "svg")
    assert (done.status, done.out) == (0, "own/figures/timeline-devices-1-2-policy-cover_.svg\n")
    assert "what happened" in Path(done.out.strip()).read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--devices 9", "no device 9. They go from 0 to 8"),
        ("--devices 1,x", "give whole numbers"),
        ("--replication 2", "no replication 2"),
        ("--start 5min", "last task is over by"),
        ("--span 0", "span: "),
        ("--span 3kg", "span: "),
        ("--where policy=pcosa", "no run has policy = pcosa"),
    ],
)
def test_a_bad_choice_is_refused(cli, groups, options, message):
    done = cli("timeline", groups.folder, *options.split())
    assert done.status == 2 and message in " ".join(done.err.split())


def test_too_much_to_draw_is_refused(groups, monkeypatch):
    monkeypatch.setattr("mecsim.report.figures.timeline_scenes._MAX_ROWS", 100)
    with pytest.raises(mecsim.InputError, match="shorter span"):
        timeline_of(groups, start=0, span=1)


@pytest.mark.parametrize(
    ("stored", "problem"),
    [("results-v1", "have no trace"), ("released-d0c03d7/results", "earlier release")],
)
def test_without_a_trace_of_todays_it_says_how_to_get_one(cli, stored, problem):
    shutil.copytree(ROOT / "tests" / "fixtures" / stored, "own")
    done = cli("timeline", "own")
    assert done.status == 2 and problem in (said := " ".join(done.err.split()))
    assert "--trace" in said
